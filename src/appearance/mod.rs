//! How things look, apart from how they are drawn: textures, finishes, and the sky and the sun.

mod finish;
mod look;
mod pattern;
mod texture;

pub use finish::Finish;
pub(crate) use finish::opacity;
pub(crate) use look::{LOOK, Preset, look_form};
pub use look::{LookDef, LookKind};
pub use pattern::Pattern;
pub(crate) use pattern::{PATTERN, PatternTable};
pub use texture::Texture;
