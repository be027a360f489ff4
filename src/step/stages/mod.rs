//! Every stage, in a file for each system. `order.rs` puts them in order.

mod contact;
mod host;
mod liquid;
mod particles;
mod soft;

pub use contact::*;
pub use host::*;
pub use liquid::*;
pub use particles::*;
pub use soft::*;
