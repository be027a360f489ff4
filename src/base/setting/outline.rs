//! What is declared about keys and tables, without their Rust types. The schema and the manual are made from this.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Value;

/// What changing a setting does to a running world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditClass {
    /// It changes only what is drawn.
    Looks,
    /// It changes the motion, but no count or topology.
    Strength,
    /// It changes a count, a topology or how a thing starts, so it is fixed once the world is built.
    Structure,
}

/// The values that a key takes.
#[derive(Clone, PartialEq)]
pub enum Form {
    Switch,
    Number(RangeInclusive<f64>),
    Whole(RangeInclusive<f64>),
    /// `inf`.
    Infinity,
    Text,
    Color,
    /// Whatever the setting that another key names takes.
    Any,
    /// One of these, in any letter case.
    Words(Vec<&'static str>),
    /// A list of exactly this many.
    Array(Box<Form>, usize),
    /// A list of so many. A value that is not itself a list stands for a list of one.
    List(Box<Form>, RangeInclusive<usize>),
    Either(Vec<Form>),
    Table(Arc<Outline>),
}

impl Form {
    /// The table that it is, or is a list of.
    pub fn table(&self) -> Option<&Outline> {
        match self {
            Self::Table(outline) => Some(outline),
            Self::List(item, _) => item.table(),
            Self::Either(forms) => forms.iter().find_map(Self::table),
            _ => None,
        }
    }
}

/// What holds if a scene leaves a key out.
#[derive(Clone, PartialEq)]
pub enum KeyDefault {
    /// It may not be left out.
    Required,
    /// The thing goes without.
    Absent,
    Value(Value),
    /// The value depends on others, as this says.
    Derived(String),
}

/// How far a slider reaches from a setting's first value.
#[derive(Clone, Copy, PartialEq)]
pub enum Slider {
    /// To three times that value and at least 10, on each side of zero that the setting's range has.
    Linear,
    /// From that value over this factor, to that value times it.
    Logarithmic(f32),
}

/// One key of a table.
#[derive(Clone, PartialEq)]
pub struct Key {
    pub name: &'static str,
    pub form: Form,
    /// Empty if it has none.
    pub unit: &'static str,
    /// Its line in the manual, in Markdown. Links are relative to `docs/`.
    pub doc: &'static str,
    pub default: KeyDefault,
    pub class: EditClass,
    pub slider: Option<Slider>,
}

/// Groups of keys that contradict each other. A group that is used must be given whole.
#[derive(Clone, Copy, PartialEq)]
pub struct Alternatives {
    pub groups: [&'static [&'static str]; 2],
    /// Whether one of the groups must be given.
    pub required: bool,
}

/// The keys that all of a table's kinds share, or those of one kind.
#[derive(Clone, PartialEq)]
pub struct KeySet {
    pub keys: Vec<Key>,
    pub alternatives: Vec<Alternatives>,
}

/// One kind of a table.
#[derive(Clone, PartialEq)]
pub struct KindOutline {
    pub word: &'static str,
    pub doc: &'static str,
    pub own: KeySet,
}

/// A table of a scene.
#[derive(Clone, PartialEq)]
pub struct Outline {
    pub name: &'static str,
    pub shared: KeySet,
    /// The key that chooses among `kinds`, if there are any. A bare word stands for a table with only this key.
    pub tag: Option<&'static str>,
    pub kinds: Vec<KindOutline>,
}
