//! Gets and sets a world's settings by the paths of `--set`.

use rustc_hash::FxHashSet;

use super::pending_edit::PendingEdit;
use super::{ThingId, World};
use crate::base::setting::{Access, Value, path};
use crate::base::{Editor, Error, Invalid, Result};

/// What a path starts with.
pub(super) enum Owner {
    World,
    /// One thing, or all the copies of a repeated one.
    Things(Vec<ThingId>),
}

/// A path whose first part has been found.
pub(super) struct Resolved<'a> {
    pub owner: Owner,
    pub name: &'a str,
    pub steps: Vec<&'a str>,
}

impl World {
    /// Changes one setting between steps, by the path that `--set` takes: `world.gravity`, `look.sun`, `ball#3.friction`,
    /// `jelly.support.pressure-gas.volume_ratio`, `axle.motor.speed`. The value is as a scene would give it, so angles
    /// are in degrees.
    ///
    /// The name of a repeated thing stands for all of its copies; their `position` is that of the first, and they move
    /// together. A rigid body's `position`, `rotation`, `velocity` and `spin` are its present ones.
    ///
    /// An unknown path, a bad value, or a setting of the class *structure* (one that sets a count, a topology or how a
    /// thing starts) gives [`Error::Invalid`], and changes nothing.
    ///
    /// ```
    /// let mut world = pliant::Scene::built_in("jellies", &[])?.build()?;
    /// world.set("world.gravity", [0, -3, 0])?;
    /// world.set("ball.stiffness", 250.0)?;
    /// assert_eq!(world.get("world.gravity.1")?.as_f64(), Some(-3.0));
    /// assert!(world.set("ball.shape.radius", 2.0).is_err());
    /// # Ok::<(), pliant::Error>(())
    /// ```
    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> Result<()> {
        let Resolved { owner, name, steps } = self.resolve(path)?;
        let outcome = match owner {
            Owner::World => self.set_in_world(&steps, &value.into()),
            Owner::Things(things) => self.set_in_things(&things, &steps, &value.into()),
        };
        self.timeline.is_overridden = true;
        outcome.map_err(|error| under(error, name))
    }

    /// The value of a setting, by a path of [`set`](Self::set). It is [`Value::Unset`] where the definition leaves the
    /// choice to the engine. For a repeated thing it is the first copy's.
    ///
    /// A world does not keep shapes, `repeat`, `duration`, a spring's ends or references to bodies in the form that a
    /// scene gives them, so those give [`Error::Invalid`].
    pub fn get(&self, path: &str) -> Result<Value> {
        let Resolved { owner, name, steps } = self.resolve(path)?;
        let value = match owner {
            Owner::World => PendingEdit::of_world(self, &steps).and_then(|edit| read(edit, &steps)),
            Owner::Things(things) => self.get_in_thing(things[0], &steps),
        };
        value.map_err(|error| under(error, name))
    }

    pub(crate) fn get_in_thing(&self, thing: ThingId, steps: &[&str]) -> Result<Value> {
        read(PendingEdit::of_thing(self, thing, steps)?, steps)
    }

    fn set_in_world(&mut self, steps: &[&str], value: &Value) -> Result<()> {
        let mut edit = PendingEdit::of_world(self, steps)?;
        edit.access(steps, Access::Set(value))?;
        edit.commit(self, Editor::Program)
    }

    /// Sets the same setting of each of `things`, or of none.
    pub(crate) fn set_in_things(&mut self, things: &[ThingId], steps: &[&str], value: &Value) -> Result<()> {
        self.finish_step();
        let edits = things.iter().map(|&thing| PendingEdit::of_thing(self, thing, steps));
        let mut after = edits.collect::<Result<Vec<_>>>()?;
        // One setter refuses before it changes anything. Several need checking ahead, and a way back.
        let mut before = if things.len() > 1 { after.clone() } else { Vec::new() };
        after.iter_mut().try_for_each(|edit| edit.access(steps, Access::Set(value)))?;
        if things.len() > 1 {
            if steps.first() == Some(&"position") {
                move_with_first(&mut before, &mut after);
            }
            after.iter().try_for_each(PendingEdit::validate)?;
        }
        for (done, edit) in after.into_iter().enumerate() {
            if let Err(refusal) = edit.commit(self, Editor::Program) {
                before.drain(..done).rev().try_for_each(|edit| edit.commit(self, Editor::Program))?;
                return Err(refusal);
            }
        }
        Ok(())
    }

    pub(super) fn resolve<'a>(&self, path: &'a str) -> Result<Resolved<'a>, Invalid> {
        let refuse = |invalid: Invalid| invalid.under(format_args!("{path:.200}"));
        let (owner, name) = self.find_owner(path).map_err(refuse)?;
        // The look is a part of the world, so its name is also the first step.
        let name_steps = usize::from(matches!(owner, Owner::World) && name == path::LOOK);
        let rest = path[name.len()..].split('.').skip(1).take(path::MAX_STEPS + 1);
        let steps = Vec::from_iter(std::iter::repeat_n(name, name_steps).chain(rest));
        match steps.len() - name_steps {
            0 => Err(refuse(path::names_no_key())),
            1..=path::MAX_STEPS => Ok(Resolved { owner, name, steps }),
            _ => Err(refuse(path::too_long())),
        }
    }

    /// What `path` starts with, and its name. A name may hold dots itself, so the longest that fits is taken.
    fn find_owner<'a>(&self, path: &'a str) -> Result<(Owner, &'a str), Invalid> {
        let first = path.split('.').next().unwrap_or_default();
        match first {
            path::WORLD => return Ok((Owner::World, first)),
            path::CAMERA => return Err(Invalid::here("a camera belongs to a scene, and is no part of a world")),
            _ => {}
        }
        let prefixes = path.rmatch_indices('.').take(path::MAX_STEPS).map(|(dot, _)| &path[..dot]);
        for name in prefixes.chain([first, path]) {
            let mut things = self.named(name);
            if things.len() > 1 {
                return Err(Invalid::here(format_args!("{} things are named `{name:.60}`", things.len())));
            }
            if things.is_empty() {
                things = self.copies_of(name);
            }
            if !things.is_empty() {
                return Ok((Owner::Things(things), name));
            }
        }
        if first == path::LOOK {
            return Ok((Owner::World, first));
        }
        Err(path::no_thing_named(first, &self.names_to_offer(first)))
    }

    /// For a hint: the copies of the family that `name` is in, and every other family once.
    fn names_to_offer(&self, name: &str) -> Vec<&str> {
        let names = self.all_names().map(|known| match path::family(known) {
            family if family == path::family(name) => known,
            family => family,
        });
        let mut seen = FxHashSet::default();
        [path::WORLD, path::LOOK].into_iter().chain(names).filter(|&known| seen.insert(known)).collect()
    }
}

fn read(mut edit: PendingEdit, steps: &[&str]) -> Result<Value> {
    let mut value = Value::Unset;
    edit.access(steps, Access::Get(&mut value))?;
    Ok(value)
}

/// Moves every copy as far as the first has moved, so that they keep their places around it.
fn move_with_first(before: &mut [PendingEdit], after: &mut [PendingEdit]) {
    let mut moves =
        before.iter_mut().zip(after).filter_map(|(old, new)| Some((*old.position_mut()?, new.position_mut()?)));
    let Some((first_old, &mut first_new)) = moves.next() else { return };
    for (old, new) in moves {
        *new = first_new + (old - first_old);
    }
}

/// Puts the name that a path starts with before the key of an error.
fn under(error: Error, name: &str) -> Error {
    match error {
        Error::Invalid(invalid) => invalid.under(name).into(),
        other => other,
    }
}
