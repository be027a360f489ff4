//! A scene as a tree of values, each of which knows where it was written.

use std::fmt::Display;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::Invalid;

/// Where a value or key was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// At this byte of the scene's text.
    Byte(usize),
    /// On this line, from 1, of the string that starts at this byte.
    InText { byte: usize, line: usize },
    /// In the override of this number.
    Override(usize),
}

/// A mistake, on its way up to the scene. Each table that it passes adds to its key.
#[derive(Debug)]
pub struct Fault {
    pub place: Place,
    pub key: String,
    pub problem: String,
}

pub type Read<T> = Result<T, Fault>;

impl Fault {
    pub fn new(place: Place, problem: impl Display) -> Self {
        Self { place, key: String::new(), problem: problem.to_string() }
    }

    pub fn under(self, parent: impl Display) -> Self {
        let key = if self.key.is_empty() { parent.to_string() } else { format!("{parent}.{}", self.key) };
        Self { key, ..self }
    }
}

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Whole(i128),
    Decimal(f64),
    Text(String),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub place: Place,
    pub node: Node,
}

impl Node {
    /// Reads a whole TOML document.
    pub fn parse(text: &str) -> Read<Self> {
        let table = DeTable::parse(text).map_err(|error| {
            Fault::new(
                Place::Byte(error.span().map_or(0, |span| span.start)),
                format!("not valid TOML: {}", error.message()),
            )
        })?;
        Self::convert(Spanned::new(table.span(), DeValue::Table(table.into_inner())), &Place::Byte)
    }

    /// Reads one TOML value. Anything else is taken as text, which spares quoting twice in a shell.
    pub fn parse_value(text: &str, place: Place) -> Self {
        let parsed = DeValue::parse(text).ok().and_then(|value| Self::convert(value, &|_| place).ok());
        parsed.unwrap_or_else(|| Self { value: Value::Text(text.to_owned()), place })
    }

    fn convert(value: Spanned<DeValue<'_>>, place_of: &dyn Fn(usize) -> Place) -> Read<Self> {
        let place = place_of(value.span().start);
        let unreadable = |error: &dyn Display| Fault::new(place, format!("is not a number that can be held: {error}"));
        let value = match value.into_inner() {
            DeValue::Boolean(value) => Value::Bool(value),
            DeValue::Integer(whole) => {
                Value::Whole(i128::from_str_radix(whole.as_str(), whole.radix()).map_err(|error| unreadable(&error))?)
            }
            DeValue::Float(decimal) => Value::Decimal(decimal.as_str().parse().map_err(|error| unreadable(&error))?),
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Datetime(_) => return Err(Fault::new(place, "is a date or a time of day, which no key takes")),
            DeValue::Array(items) => {
                Value::List(items.into_iter().map(|item| Self::convert(item, place_of)).collect::<Read<_>>()?)
            }
            DeValue::Table(table) => {
                let entry = |(key, value): (Spanned<std::borrow::Cow<'_, str>>, _)| {
                    let (place, key) = (place_of(key.span().start), key.into_inner().into_owned());
                    Ok(Entry { node: Self::convert(value, place_of).map_err(|fault| fault.under(&key))?, key, place })
                };
                Value::Table(table.into_iter().map(entry).collect::<Read<_>>()?)
            }
        };
        Ok(Self { value, place })
    }

    pub fn fault(&self, problem: impl Display) -> Fault {
        Fault::new(self.place, problem)
    }

    /// Says that this is not the `wanted` kind of value.
    pub fn mismatch(&self, wanted: impl Display) -> Fault {
        let found = match &self.value {
            Value::Bool(value) => value.to_string(),
            Value::Whole(value) => value.to_string(),
            Value::Decimal(value) => format!("{value:?}"),
            Value::Text(text) => format!("the text {:?}", text.chars().take(40).collect::<String>()),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Table(_) => "a table".to_owned(),
        };
        self.fault(format!("must be {wanted}, not {found}"))
    }

    /// The value under `key`, if this is a table that has one.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Table(entries) = &self.value else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node)
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// The items of a list. Anything else is a list of itself.
    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    pub fn items_mut(&mut self) -> &mut [Self] {
        match self {
            Self { value: Value::List(items), .. } => items,
            single => std::slice::from_mut(single),
        }
    }

    /// Puts a fault in the definition that was read from this node at the value that it names, or as near as is written.
    pub fn blame(&self, Invalid { key, problem, line }: Invalid) -> Fault {
        let mut node = self;
        for step in key.split('.') {
            match step.parse().map_or_else(|_| node.get(step), |index: usize| node.items().get(index)) {
                Some(inner) => node = inner,
                None => break,
            }
        }
        // One number of a list may have been overridden, and is then the likelier culprit.
        let overridden = node.items().iter().find(|item| matches!(item.place, Place::Override(_)));
        let place = match (overridden.unwrap_or(node).place, line) {
            (Place::Byte(byte), Some(line)) => Place::InText { byte, line },
            (place, _) => place,
        };
        Fault { place, key, problem }
    }
}
