//! A track, with the things that it drives and the time in a step at which it is read.

use glam::Vec3;
use smallvec::SmallVec;

use super::TrackDef;
use super::curve::{Curve, Place};
use crate::base::setting::{Access, Value, path};
use crate::base::{Error, Invalid, Result, check};
use crate::particles::LEAST_RATE;
use crate::world::by_name::{Owner, Resolved};
use crate::world::pending_edit::PendingEdit;
use crate::world::{ThingId, World};

/// A thing, or else the world itself.
pub type Subject = Option<ThingId>;

#[derive(Clone, Copy, PartialEq)]
pub enum Drive {
    /// Set for the end of each step.
    Look,
    /// Set for the middle of each step.
    Strength,
    /// An emitter's position, along one axis or all. It is a strength, and births are spread along its way.
    Source(Option<usize>),
    /// A body's velocity or spin, which is set even while the value holds.
    State,
    /// A body's position, along one axis or all.
    Position(Option<usize>),
    /// A body's rotation, or one of its three angles.
    Rotation(Option<usize>),
}

pub struct Track {
    pub def: TrackDef,
    pub curve: Curve,
    pub drive: Drive,
    /// Each with how far its position is from the first one's (m).
    pub subjects: SmallVec<[(Subject, Vec3); 1]>,
    /// Those of its path after the name, with every item of a list by its index.
    pub steps: Vec<String>,
    /// The world's steps when it was added.
    pub first_step: u64,
    /// Where on the curve the setting is, and its value there.
    pub place: Option<Place>,
    pub value: Value,
    /// The warning for the first value between two keys that its setting would not take.
    pub refusal: Option<String>,
}

/// Gives an error about a path the key `path`.
fn in_path(error: Error, name: &str) -> Error {
    match error {
        Error::Invalid(invalid) => Invalid::new("path", invalid.under(name)).into(),
        other => other,
    }
}

impl Track {
    pub fn new(world: &World, def: TrackDef) -> Result<Self> {
        def.validate()?;
        let path = def.path.clone();
        let Resolved { owner, name, steps } = world.resolve(&path).map_err(|invalid| Invalid::new("path", invalid))?;
        let subjects = match owner {
            Owner::World => vec![None],
            Owner::Things(things) => things.into_iter().map(Some).collect(),
        };
        Self::driving(world, def, subjects, name, &steps)
    }

    /// One whose things have all been removed.
    pub fn idle(def: TrackDef) -> Result<Self> {
        let curve = Curve::new(&TrackDef::new("", [(0.0, 0.0)]), |value| Ok(value.clone()))?;
        let (subjects, steps) = Default::default();
        Ok(Self {
            def,
            curve,
            drive: Drive::Look,
            subjects,
            steps,
            first_step: 0,
            place: None,
            value: Value::Unset,
            refusal: None,
        })
    }

    /// One of what `steps` lead to in each of `subjects`, which are called `name`.
    pub fn driving(
        world: &World,
        mut def: TrackDef,
        subjects: Vec<Subject>,
        name: &str,
        steps: &[&str],
    ) -> Result<Self> {
        let edits = subjects.iter().map(|&subject| PendingEdit::of(world, subject, steps));
        let mut edits = edits.collect::<Result<Vec<_>>>().map_err(|error| in_path(error, name))?;
        let spelled = edits[0].spell(steps).map_err(|invalid| in_path(invalid.into(), name))?;
        check::that(steps != ["name"], "path", "a name cannot be animated")?;

        let axis = steps.get(1).and_then(|step| step.parse().ok());
        let drive = match (&edits[0], steps[0]) {
            (PendingEdit::Pose(..), "position") => Drive::Position(axis),
            (PendingEdit::Pose(..), _) => Drive::Rotation(axis),
            (PendingEdit::Velocity(..), _) => Drive::State,
            (PendingEdit::Emitter(..), "position") => Drive::Source(axis),
            (edit, key) if edit.is_look(key) => Drive::Look,
            _ => Drive::Strength,
        };
        let is_routed =
            |edit: &PendingEdit| matches!(*edit, PendingEdit::Pose(id, _) if world.bodies.route(id).is_some());
        let is_free = !matches!(drive, Drive::Position(_)) || !edits.iter().any(is_routed);
        check::that(is_free, "path", "a body cannot follow both a `route` and a track of its `position`")?;

        // A track may stop an emitter, though a definition with no rate is one that bears all at once.
        let given = def.values.clone();
        if matches!((&edits[0], steps), (PendingEdit::Emitter(..), ["rate"])) {
            def.values.iter_mut().filter(|rate| rate.as_f64() == Some(0.0)).for_each(|rate| *rate = LEAST_RATE.into());
        }
        let curve = Curve::new(&def, |value| {
            let mut taken = Value::Unset;
            for mut edit in edits.iter().cloned() {
                let outcome = edit.access(steps, Access::Set(value)).and_then(|()| edit.validate_values());
                outcome
                    .and_then(|()| edit.access(steps, Access::Get(&mut taken)))
                    .map_err(|invalid| invalid.under(name))?;
            }
            Ok(taken)
        })?;

        let mut positions = edits.iter_mut().map(|edit| edit.position_mut().map_or(Vec3::ZERO, |at| *at)).peekable();
        let first = positions.peek().copied().unwrap_or_default();
        let offsets = positions.map(|position| match drive {
            Drive::Position(None) | Drive::Source(None) => position - first,
            Drive::Position(Some(axis)) | Drive::Source(Some(axis)) => (position - first) * Vec3::AXES[axis],
            _ => Vec3::ZERO,
        });
        Ok(Self {
            subjects: subjects.into_iter().zip(offsets).collect(),
            steps: spelled,
            def: TrackDef { values: given, ..def },
            curve,
            drive,
            first_step: world.steps,
            place: None,
            value: Value::Unset,
            refusal: None,
        })
    }

    pub fn steps(&self) -> SmallVec<[&str; path::MAX_STEPS / 4]> {
        self.steps.iter().map(String::as_str).collect()
    }

    /// Whether, on a thing that it drives, it sets what these `steps` do, or a part of that, or the whole that it is a part of.
    pub fn overlaps(&self, steps: &[String]) -> bool {
        self.steps.iter().zip(steps).all(|(own, other)| own == other)
    }
}
