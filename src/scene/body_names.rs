//! Finds the bodies and the emitters that a scene names.

use glam::Vec3;
use rustc_hash::FxHashMap;

use crate::base::Invalid;
use crate::base::setting::{Codec, Parsed, Text, Value, path, vector};
use crate::particles::EmitterId;
use crate::rigid::{BodyId, Target};

/// The things of one kind in a world that is being built, by name.
pub struct Names<Id> {
    kind: &'static str,
    ids: FxHashMap<String, Id>,
}

impl<Id: Copy> Names<Id> {
    fn of(kind: &'static str) -> Self {
        Self { kind, ids: FxHashMap::default() }
    }

    pub fn insert(&mut self, name: String, id: Id) {
        self.ids.insert(name, id);
    }

    /// The one called `name`, which is the value of `key`.
    pub fn find(&self, key: &str, name: &str) -> Result<Id, Invalid> {
        self.ids.get(name).copied().ok_or_else(|| {
            let mut known: Vec<&str> = self.ids.keys().map(String::as_str).collect();
            known.sort_unstable();
            Invalid::new(key, format!("no {} is named `{name:.60}`; {}", self.kind, path::hint(name, &known)))
        })
    }

    /// The same, for a key of the thing called `owner`. If both are repeated, each copy gets the copy of its own number.
    pub fn find_for(&self, owner: &str, key: &str, name: &str) -> Result<Id, Invalid> {
        let copy = path::split_copy(owner).and_then(|(_, number)| self.ids.get(&format!("{name}#{number}")));
        copy.map_or_else(|| self.find(key, name), |&id| Ok(id))
    }
}

pub type BodyNames = Names<BodyId>;

/// All that other things can name.
pub struct ThingNames {
    pub bodies: BodyNames,
    pub emitters: Names<EmitterId>,
}

impl Default for ThingNames {
    fn default() -> Self {
        Self { bodies: Names::of("body"), emitters: Names::of("emitter") }
    }
}

/// The body's name under `key` of a table, if it has one.
pub fn read_name(table: &Value, key: &str) -> Parsed<Option<String>> {
    table.read_key(key, |name| Text.read(name))
}

/// A [`Target`] as a scene gives it: a point, or a body's name.
#[derive(Clone)]
pub enum NamedTarget {
    Point(Vec3),
    Body(String),
}

impl NamedTarget {
    pub fn read(value: &Value) -> Parsed<Self> {
        match value {
            Value::Text(name) => Ok(Self::Body(name.clone())),
            point => vector().read(point).map(Self::Point),
        }
    }

    pub fn body(&self) -> Option<&str> {
        if let Self::Body(name) = self { Some(name) } else { None }
    }

    pub fn resolve(&self, key: &str, bodies: &BodyNames) -> Result<Target, Invalid> {
        match self {
            Self::Point(point) => Ok(Target::Point(*point)),
            Self::Body(name) => bodies.find(key, name).map(Target::Body),
        }
    }
}
