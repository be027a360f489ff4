//! How a field is read from a [`Value`], written as one, and checked.

use super::{Form, Parsed, Value, path};
use crate::base::check::{self, Checked};

/// What is done to the setting at the end of a path.
pub enum Access<'a> {
    /// Its value is written here.
    Get(&'a mut Value),
    Set(&'a Value),
    /// Its path is appended here, with every item of a list by its index. This fails wherever `Set` would for every value.
    Spell(&'a mut Vec<String>),
}

impl Access<'_> {
    /// To be called with each step that is taken along the path.
    pub fn enter(mut self, step: impl ToString) -> Self {
        if let Self::Spell(steps) = &mut self {
            steps.push(step.to_string());
        }
        self
    }
}

/// The type and range of a setting.
pub trait Codec: Send + Sync + Sized + 'static {
    /// Its type in the definition.
    type Field: 'static;

    fn form(&self) -> Form;

    /// Checks the value's type, but leaves its range to [`check`](Self::check).
    fn read(&self, value: &Value) -> Parsed<Self::Field>;

    fn write(&self, field: &Self::Field) -> Value;

    fn check(&self, _field: &Self::Field) -> Checked {
        Ok(())
    }

    fn read_checked(&self, value: &Value) -> Parsed<Self::Field> {
        let field = self.read(value)?;
        self.check(&field).map(|()| field)
    }

    /// Whether `step` of a path names this item of a list.
    fn is_named(&self, _field: &Self::Field, _step: &str) -> bool {
        false
    }

    /// Whether `step` of a path is one of this item's own keys.
    fn has_key(&self, _field: &Self::Field, _step: &str) -> bool {
        false
    }

    /// Gets or sets the part of `field` that `steps` lead to. By default they are indices into its written form.
    fn access(&self, field: &mut Self::Field, steps: &[&str], mut access: Access<'_>) -> Checked {
        let mut whole = self.write(field);
        let mut part = &mut whole;
        for step in steps {
            let index = step.parse().map_err(|_| path::no_item_named(step))?;
            let count = part.items().len();
            part = part.items_mut().get_mut(index).ok_or_else(|| path::no_item(index, count))?;
            access = access.enter(index);
        }
        match access {
            Access::Get(out) => *out = std::mem::take(part),
            Access::Set(value) => {
                *part = value.clone();
                *field = self.read(&whole)?;
            }
            Access::Spell(_) => {}
        }
        Ok(())
    }

    /// The same values, kept in a field of another type.
    fn map<T: 'static>(self, to: fn(Self::Field) -> T, from: fn(&T) -> Self::Field) -> impl Codec<Field = T> {
        Mapped { inner: self, to, from }
    }

    /// Only those values for which `holds` is true. Any other has this `problem`.
    fn only_if(self, holds: fn(&Self::Field) -> bool, problem: &'static str) -> impl Codec<Field = Self::Field> {
        Restricted { inner: self, holds, problem }
    }
}

struct Mapped<C: Codec, T> {
    inner: C,
    to: fn(C::Field) -> T,
    from: fn(&T) -> C::Field,
}

impl<C: Codec, T: 'static> Codec for Mapped<C, T> {
    type Field = T;

    fn form(&self) -> Form {
        self.inner.form()
    }

    fn read(&self, value: &Value) -> Parsed<T> {
        self.inner.read(value).map(self.to)
    }

    fn write(&self, field: &T) -> Value {
        self.inner.write(&(self.from)(field))
    }

    fn check(&self, field: &T) -> Checked {
        self.inner.check(&(self.from)(field))
    }

    fn access(&self, field: &mut T, steps: &[&str], access: Access<'_>) -> Checked {
        let mut inner = (self.from)(field);
        self.inner.access(&mut inner, steps, access)?;
        *field = (self.to)(inner);
        Ok(())
    }
}

struct Restricted<C: Codec> {
    inner: C,
    holds: fn(&C::Field) -> bool,
    problem: &'static str,
}

impl<C: Codec> Codec for Restricted<C> {
    type Field = C::Field;

    fn form(&self) -> Form {
        self.inner.form()
    }

    fn read(&self, value: &Value) -> Parsed<C::Field> {
        self.inner.read(value)
    }

    fn write(&self, field: &C::Field) -> Value {
        self.inner.write(field)
    }

    fn check(&self, field: &C::Field) -> Checked {
        self.inner.check(field)?;
        check::that((self.holds)(field), "", self.problem)
    }

    fn access(&self, field: &mut C::Field, steps: &[&str], access: Access<'_>) -> Checked {
        self.inner.access(field, steps, access)
    }
}
