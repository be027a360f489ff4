//! The value of a setting, in the form that a scene gives it.

use std::fmt::{self, Display};

use glam::{EulerRot, Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};
use toml_writer::{ToTomlKey, ToTomlValue};

use super::Parsed;
use crate::base::{Color, Invalid};

pub(super) const MISSING: &str = "is needed here";

/// What [`World::set`](crate::World::set) takes and [`World::get`](crate::World::get) gives: a value as a scene would
/// write it, so angles are in degrees. It prints as TOML.
///
/// Numbers, `bool`, text, [`Color`], glam's vectors and `Quat`, and arrays of those all convert to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Value {
    /// No value. A setting that is an `Option` in its definition then takes its default.
    #[default]
    Unset,
    /// A switch.
    Bool(bool),
    /// A whole number. It also stands for a decimal.
    Whole(i128),
    /// A decimal number.
    Number(f64),
    /// A word, a name, or a colour such as `#ff8800`.
    Text(String),
    /// A list or a vector.
    List(Vec<Value>),
    /// Keys and their values.
    Table(Vec<(String, Value)>),
}

impl Value {
    /// A table, such as a motor's: `Value::table([("speed", 2.0), ("torque", 50.0)])`.
    pub fn table<'a>(entries: impl IntoIterator<Item = (&'a str, impl Into<Self>)>) -> Self {
        Self::Table(entries.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect())
    }

    /// The number, whole or not, if it is one.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Whole(number) => Some(number as f64),
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The vector, if it is a list of three numbers.
    pub fn as_vec3(&self) -> Option<Vec3> {
        let [x, y, z] = self.items() else { return None };
        Some(glam::dvec3(x.as_f64()?, y.as_f64()?, z.as_f64()?).as_vec3())
    }

    /// The text, if it is that.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The value under `key`, if this is a table that has one.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Table(entries) = self else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The items of a list. Any other value stands for a list of one.
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub(super) fn items_mut(&mut self) -> &mut [Self] {
        match self {
            Self::List(items) => items,
            single => std::slice::from_mut(single),
        }
    }

    /// Reads the value under `key`, if there is one.
    pub(crate) fn read_key<T>(&self, key: &str, read: impl FnOnce(&Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose().map_err(|invalid| invalid.under(key))
    }

    /// Reads the value under `key`, which must be there.
    pub(crate) fn read_required<T>(&self, key: &str, read: impl FnOnce(&Self) -> Parsed<T>) -> Parsed<T> {
        self.read_key(key, read)?.ok_or_else(|| Invalid::new(key, MISSING))
    }

    /// Reads each of its [`items`](Self::items).
    pub(crate) fn read_items<T>(&self, mut read: impl FnMut(&Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let numbered = self.items().iter().enumerate();
        numbered.map(|(index, item)| read(item).map_err(|invalid| invalid.under(index))).collect()
    }

    /// Says that this is not the `wanted` kind of value.
    pub(crate) fn mismatch(&self, wanted: impl Display) -> Invalid {
        let found = match self {
            Self::Unset | Self::Bool(_) | Self::Whole(_) => self.to_string(),
            Self::Number(number) => format!("{number:?}"),
            Self::Text(text) => format!("the text {:?}", text.chars().take(40).collect::<String>()),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Table(_) => "a table".to_owned(),
        };
        Invalid::here(format_args!("must be {wanted}, not {found}"))
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("unset"),
            Self::Bool(on) => write!(f, "{on}"),
            Self::Whole(number) => write!(f, "{number}"),
            Self::Number(number) => f.write_str(&number.to_toml_value()),
            Self::Text(text) => f.write_str(&text.to_toml_value()),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Table(entries) => {
                let assignments = entries.iter().map(|(key, value)| format!("{} = {value}", key.to_toml_key()));
                write!(f, "{{ {} }}", assignments.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

macro_rules! conversions {
    ($($(#[$doc:meta])* |$name:ident: $type:ty| $value:expr,)*) => {
        $($(#[$doc])* impl From<$type> for Value {
            fn from($name: $type) -> Self {
                $value
            }
        })*
    };
}

conversions! {
    |on: bool| Self::Bool(on),
    |number: i32| Self::Whole(number.into()),
    |number: i64| Self::Whole(number.into()),
    |number: u32| Self::Whole(number.into()),
    |number: u64| Self::Whole(number.into()),
    |number: usize| Self::Whole(number as i128),
    |number: f64| Self::Number(number),
    /// The shortest decimal that reads back as the same `f32`, so `0.1f32` and `0.1` give equal values.
    |number: f32| {
        let decimal = number.to_string().parse().ok().filter(|&decimal: &f64| decimal as f32 == number);
        Self::Number(decimal.unwrap_or(number.into()))
    },
    |text: &str| Self::Text(text.to_owned()),
    |text: String| Self::Text(text),
    |color: Color| {
        let mut text = String::new();
        color.write_hex(&mut text);
        Self::Text(text)
    },
    |vector: Vec2| vector.to_array().into(),
    |vector: Vec3| vector.to_array().into(),
    /// Degrees about the world's x, then y, then z.
    |rotation: Quat| {
        let (z, y, x) = rotation.as_dquat().normalize().to_euler(EulerRot::ZYX);
        // Adding zero turns -0 into 0.
        [x, y, z].map(|angle| angle.to_degrees() + 0.0).into()
    },
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unset, T::into)
    }
}
