//! Declarations of settings: the keys of a scene, and the fields of the definitions that they fill.
//!
//! A [`Setting`] gives a key's name, its field, its [`Codec`] (type and range), its [`EditClass`], its unit and its line
//! in the manual. A [`Table`] lists the settings of one definition. The scene reader, the range checks,
//! [`World::set`](crate::World::set), the JSON Schema, the sliders and the manual's tables all work from those.

mod codec;
mod containers;
mod declaration;
mod field;
mod outline;
pub mod path;
mod scalars;
mod table;
mod value;

pub use codec::{Access, Codec};
pub use containers::{List, Nested, Optional, OrInfinite, direction, pair, triple, vector};
pub use declaration::Setting;
pub use field::Field;
pub(crate) use field::field;
pub use outline::{Alternatives, EditClass, Form, Key, KeyDefault, KeySet, KindOutline, Outline, Slider};
pub use scalars::{
    ANY_NUMBER, AnyValue, Degrees, FRACTION, HexColor, INDEX, LENGTH, MASS, NOT_NEGATIVE, Number, PERIOD, Rotation,
    SIGNED, STRENGTH, Switch, TIME, Text, Words,
};
pub use table::{Kind, Table};
pub use value::Value;

/// A value that has been read, or the key at fault. That is empty if the fault is in the value itself.
pub type Parsed<T> = Result<T, super::Invalid>;
pub use declaration::user_data;
