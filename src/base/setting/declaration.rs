//! The declaration of one setting.

use super::{Access, Codec, EditClass, Field, Form, Key, KeyDefault, Slider, Value, path};
use crate::base::Invalid;
use crate::base::check::Checked;

/// One key of a table, and the field of the definition `D` that it fills.
///
/// Unless it says otherwise, its default is what that field holds in the definition that the table starts from.
pub struct Setting<D> {
    pub key: Key,
    /// `None` if the scene reader takes the key itself.
    binding: Option<Box<dyn Binding<D>>>,
}

impl<D: 'static> Setting<D> {
    /// A setting of the class [`EditClass::Looks`].
    pub fn looks<C: Codec>(name: &'static str, field: Field<D, C::Field>, codec: C) -> Self {
        Self::new(name, EditClass::Looks, codec.form(), Some(Box::new(Direct { field, codec })))
    }

    /// A setting of the class [`EditClass::Strength`].
    pub fn strength<C: Codec>(name: &'static str, field: Field<D, C::Field>, codec: C) -> Self {
        Self::new(name, EditClass::Strength, codec.form(), Some(Box::new(Direct { field, codec })))
    }

    /// A setting of the class [`EditClass::Structure`]. If it is a table or a list of them, the keys inside keep their own classes.
    pub fn structure<C: Codec>(name: &'static str, field: Field<D, C::Field>, codec: C) -> Self {
        Self::new(name, EditClass::Structure, codec.form(), Some(Box::new(Direct { field, codec })))
    }

    /// A key that the scene reader takes itself, because it needs more than the table: a body's name, or a shape's file.
    pub fn scene_only(name: &'static str, form: Form) -> Self {
        Self::new(name, EditClass::Structure, form, None)
    }

    fn new(name: &'static str, class: EditClass, form: Form, binding: Option<Box<dyn Binding<D>>>) -> Self {
        Self { key: Key { name, form, unit: "", doc: "", default: KeyDefault::Absent, class, slider: None }, binding }
    }

    pub fn unit(mut self, unit: &'static str) -> Self {
        self.key.unit = unit;
        self
    }

    pub fn doc(mut self, doc: &'static str) -> Self {
        self.key.doc = doc;
        self
    }

    pub fn required(mut self) -> Self {
        self.key.default = KeyDefault::Required;
        self
    }

    /// States the value that the engine takes when the field is `None`.
    pub fn default_value(mut self, value: impl Into<Value>) -> Self {
        self.key.default = KeyDefault::Value(value.into());
        self
    }

    /// States how the default follows from other values.
    pub fn default_from(mut self, rule: impl Into<String>) -> Self {
        self.key.default = KeyDefault::Derived(rule.into());
        self
    }

    /// Gives it a slider in the window, which lists those of forces, soft bodies and support methods.
    pub fn slider(mut self, slider: Slider) -> Self {
        self.key.slider = Some(slider);
        self
    }

    /// The same setting, of a definition that holds a `D` in `field`.
    pub fn within<Outer: 'static>(self, field: Field<Outer, D>) -> Setting<Outer> {
        let binding = self.binding.map(|inner| Box::new(Within { field, inner }) as Box<dyn Binding<Outer>>);
        Setting { key: self.key, binding }
    }

    /// Its key, with the default that `start` gives it.
    pub(super) fn key_from(&self, start: &D) -> Key {
        let mut key = self.key.clone();
        let value = self.write(start);
        let is_empty = value == Value::Unset || value.items().is_empty() || value.as_str() == Some("");
        if key.default == KeyDefault::Absent && !is_empty {
            key.default = KeyDefault::Value(value);
        }
        key
    }

    pub(super) fn read(&self, def: &mut D, value: &Value) -> Checked {
        self.binding.as_ref().map_or(Ok(()), |binding| binding.read(def, value))
    }

    pub(super) fn write(&self, def: &D) -> Value {
        self.binding.as_ref().map_or(Value::Unset, |binding| binding.write(def))
    }

    pub(super) fn check(&self, def: &D) -> Checked {
        self.binding.as_ref().map_or(Ok(()), |binding| binding.check(def))
    }

    /// Gets or sets it, or the part of it that `steps` lead to. A refusal may leave `def` changed.
    pub(super) fn access(&self, def: &mut D, steps: &[&str], access: Access<'_>) -> Checked {
        let leads_into_table = self.binding.is_some() && self.key.form.table().is_some() && !steps.is_empty();
        if !matches!(access, Access::Get(_)) && self.key.class == EditClass::Structure && !leads_into_table {
            return Err(path::is_structure());
        }
        let not_kept = || Invalid::here("is not kept by a world in the form that a scene gives it");
        let binding = self.binding.as_ref().ok_or_else(not_kept)?;
        match access {
            Access::Get(out) if steps.is_empty() => *out = binding.write(def),
            Access::Set(value) if steps.is_empty() => binding.read(def, value)?,
            Access::Spell(_) if steps.is_empty() => {}
            access => binding.access(def, steps, access)?,
        }
        // The settings of an inner table have checked themselves.
        if leads_into_table { Ok(()) } else { binding.check(def) }
    }
}

/// A field and its codec, with their types erased. The methods are those of [`Codec`].
trait Binding<D>: Send + Sync {
    fn read(&self, def: &mut D, value: &Value) -> Checked;
    fn write(&self, def: &D) -> Value;
    fn check(&self, def: &D) -> Checked;
    fn access(&self, def: &mut D, steps: &[&str], access: Access<'_>) -> Checked;
}

struct Direct<D, C: Codec> {
    field: Field<D, C::Field>,
    codec: C,
}

impl<D, C: Codec> Binding<D> for Direct<D, C> {
    fn read(&self, def: &mut D, value: &Value) -> Checked {
        self.codec.read(value).map(|field| self.field.set(def, field))
    }

    fn write(&self, def: &D) -> Value {
        self.field.inspect(def, |field| self.codec.write(field)).unwrap_or_default()
    }

    fn check(&self, def: &D) -> Checked {
        self.field.inspect(def, |field| self.codec.check(field)).unwrap_or(Ok(()))
    }

    fn access(&self, def: &mut D, steps: &[&str], access: Access<'_>) -> Checked {
        self.field.modify(def, |field| self.codec.access(field, steps, access)).ok_or_else(path::has_no_parts)?
    }
}

struct Within<Outer, D> {
    field: Field<Outer, D>,
    inner: Box<dyn Binding<D>>,
}

impl<Outer, D> Binding<Outer> for Within<Outer, D> {
    fn read(&self, outer: &mut Outer, value: &Value) -> Checked {
        self.field.modify(outer, |def| self.inner.read(def, value)).unwrap_or(Ok(()))
    }

    fn write(&self, outer: &Outer) -> Value {
        self.field.inspect(outer, |def| self.inner.write(def)).unwrap_or_default()
    }

    fn check(&self, outer: &Outer) -> Checked {
        self.field.inspect(outer, |def| self.inner.check(def)).unwrap_or(Ok(()))
    }

    fn access(&self, outer: &mut Outer, steps: &[&str], access: Access<'_>) -> Checked {
        self.field.modify(outer, |def| self.inner.access(def, steps, access)).ok_or_else(path::has_no_parts)?
    }
}

/// The `user_data` of any thing.
pub fn user_data<D: 'static>(field: Field<D, u64>) -> Setting<D> {
    Setting::looks("user_data", field, super::Number(0..=u64::MAX))
        .doc("a number for a program's own use, which [events](games.md#events) carry")
}
