//! Codecs that hold others: options, vectors, lists and tables.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use glam::Vec3;

use super::scalars::Scalar;
use super::{Access, Codec, Form, Number, Parsed, SIGNED, Table, Value, path};
use crate::base::Invalid;
use crate::base::check::{self, Checked};

/// A value that may be left out.
pub struct Optional<C>(pub C);

impl<C: Codec> Codec for Optional<C> {
    type Field = Option<C::Field>;

    fn form(&self) -> Form {
        self.0.form()
    }

    fn read(&self, value: &Value) -> Parsed<Self::Field> {
        if let Value::Unset = value { Ok(None) } else { self.0.read(value).map(Some) }
    }

    fn write(&self, field: &Self::Field) -> Value {
        field.as_ref().map_or(Value::Unset, |field| self.0.write(field))
    }

    fn check(&self, field: &Self::Field) -> Checked {
        field.iter().try_for_each(|field| self.0.check(field))
    }

    fn access(&self, field: &mut Self::Field, steps: &[&str], access: Access<'_>) -> Checked {
        self.0.access(field.as_mut().ok_or_else(path::has_no_parts)?, steps, access)
    }
}

/// A limit that may be left out. `inf` means the same as leaving it out.
pub struct OrInfinite<T>(pub Number<T>);

impl<T: Scalar + Into<f64>> Codec for OrInfinite<T> {
    type Field = Option<T>;

    fn form(&self) -> Form {
        Form::Either(vec![self.0.form(), Form::Infinity])
    }

    fn read(&self, value: &Value) -> Parsed<Option<T>> {
        if let Value::Unset = value {
            return Ok(None);
        }
        let limit = self.0.read(value)?;
        Ok((Into::<f64>::into(limit) != f64::INFINITY).then_some(limit))
    }

    fn write(&self, field: &Option<T>) -> Value {
        (*field).into()
    }

    fn check(&self, field: &Option<T>) -> Checked {
        field.iter().try_for_each(|limit| self.0.check(limit))
    }
}

/// `N` numbers, kept in a `V`: an array, or one of glam's vectors.
pub struct Array<C, V, const N: usize> {
    item: C,
    takes_one: bool,
    field: PhantomData<fn() -> V>,
}

pub fn pair<C, V>(item: C) -> Array<C, V, 2> {
    Array { item, takes_one: false, field: PhantomData }
}

pub fn triple<C, V>(item: C) -> Array<C, V, 3> {
    Array { item, takes_one: false, field: PhantomData }
}

/// A point, a velocity or an acceleration.
pub fn vector() -> impl Codec<Field = Vec3> {
    triple::<_, Vec3>(SIGNED)
}

/// A vector that is not zero.
pub fn direction() -> impl Codec<Field = Vec3> {
    vector().only_if(|vector| check::is_direction(*vector), check::NO_DIRECTION)
}

impl<C, V, const N: usize> Array<C, V, N> {
    /// Lets one number stand for all `N`.
    pub fn or_one(self) -> Self {
        Self { takes_one: true, ..self }
    }
}

impl<C, V, const N: usize> Codec for Array<C, V, N>
where
    C: Codec<Field: Copy>,
    V: Copy + From<[C::Field; N]> + Into<[C::Field; N]> + 'static,
{
    type Field = V;

    fn form(&self) -> Form {
        let array = Form::Array(Box::new(self.item.form()), N);
        if self.takes_one { Form::Either(vec![self.item.form(), array]) } else { array }
    }

    fn read(&self, value: &Value) -> Parsed<V> {
        match value {
            Value::List(items) if items.len() == N => {
                let read = |index: usize| self.item.read(&items[index]).map_err(|invalid| invalid.under(index));
                let mut numbers = [read(0)?; N];
                for (index, number) in numbers.iter_mut().enumerate().skip(1) {
                    *number = read(index)?;
                }
                Ok(V::from(numbers))
            }
            single if self.takes_one && !matches!(single, Value::List(_)) => Ok(V::from([self.item.read(single)?; N])),
            _ => Err(value.mismatch(format_args!("a list of {N} numbers"))),
        }
    }

    fn write(&self, field: &V) -> Value {
        let numbers: [C::Field; N] = (*field).into();
        numbers.map(|number| self.item.write(&number)).into()
    }

    fn check(&self, field: &V) -> Checked {
        let numbers: [C::Field; N] = (*field).into();
        numbers.iter().try_for_each(|number| self.item.check(number))
    }
}

/// A list. One item stands for a list of one.
pub struct List<C> {
    item: C,
    count: RangeInclusive<usize>,
}

impl<C> List<C> {
    pub fn of(item: C) -> Self {
        Self { item, count: 0..=usize::MAX }
    }

    /// Limits how many items it has.
    pub fn count(self, count: RangeInclusive<usize>) -> Self {
        Self { count, ..self }
    }
}

impl<C: Codec> Codec for List<C> {
    type Field = Vec<C::Field>;

    fn form(&self) -> Form {
        Form::List(Box::new(self.item.form()), self.count.clone())
    }

    fn read(&self, value: &Value) -> Parsed<Self::Field> {
        value.read_items(|item| self.item.read(item))
    }

    fn write(&self, items: &Self::Field) -> Value {
        Value::List(items.iter().map(|item| self.item.write(item)).collect())
    }

    fn check(&self, items: &Self::Field) -> Checked {
        if !self.count.contains(&items.len()) {
            let allowed = match (*self.count.start(), *self.count.end()) {
                (fewest, usize::MAX) => format!("at least {fewest}"),
                (fewest, most) => format!("from {fewest} to {most}"),
            };
            return Err(Invalid::here(format_args!("must hold {allowed}, not {}", items.len())));
        }
        let mut numbered = items.iter().enumerate();
        numbered.try_for_each(|(index, item)| self.item.check(item).map_err(|invalid| invalid.under(index)))
    }

    /// The first step is an item's index or name. It may be left out if the list is of one table.
    fn access(&self, items: &mut Self::Field, steps: &[&str], access: Access<'_>) -> Checked {
        let (step, rest) = steps.split_first().ok_or_else(path::names_no_key)?;
        let count = items.len();
        let named = || items.iter().position(|item| self.item.is_named(item, step));
        let index = match step.parse().ok().or_else(named) {
            Some(index) => index,
            None if count == 1 && self.item.has_key(&items[0], step) => {
                return self.item.access(&mut items[0], steps, access.enter(0));
            }
            None => return Err(path::no_item_named(step).under(format_args!("{step:.60}"))),
        };
        let item = items.get_mut(index).ok_or_else(|| path::no_item(index, count).under(step))?;
        self.item.access(item, rest, access.enter(index)).map_err(|invalid| invalid.under(step))
    }
}

/// A table within another.
pub struct Nested<D: 'static>(pub &'static Table<D>);

impl<D: Clone + Send + Sync> Codec for Nested<D> {
    type Field = D;

    fn form(&self) -> Form {
        self.0.form()
    }

    fn read(&self, value: &Value) -> Parsed<D> {
        self.0.read(value)
    }

    fn write(&self, def: &D) -> Value {
        self.0.write(def)
    }

    fn check(&self, def: &D) -> Checked {
        self.0.check(def)
    }

    fn is_named(&self, def: &D, step: &str) -> bool {
        self.0.is_named(def, step)
    }

    fn has_key(&self, def: &D, step: &str) -> bool {
        self.0.keys_of(def).any(|key| key.name == step)
    }

    fn access(&self, def: &mut D, steps: &[&str], access: Access<'_>) -> Checked {
        self.0.access(def, steps, access)
    }
}
