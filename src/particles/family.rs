//! Particles that are born of particles.
//!
//! An emitter with a parent or a child is a *relative*. Relatives are stepped a generation at a time. Each particle of a parent notes an
//! *event* for each emitter of its children: where, when and how many. A prefix sum numbers those children in the order of the parent's
//! slots, so a run repeats, and birth n takes slot n mod count as in any emitter. Only the kernels know n; they keep it in a [`Tally`].

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{EmitterDef, EmitterId, Particles};
use crate::base::check::{self, Checked};
use crate::base::setting::{Form, Number, Setting, Table, Words, field};
use crate::base::{Growth, Invalid, Result};
use crate::gpu::shared::shared;
use crate::gpu::{Address, WORKGROUP_SIZE};

/// The longest line of descent. Each generation takes three dispatches.
pub const MAX_GENERATIONS: u32 = 16;
/// A sum of children stops at this, which is more than any emitter has room for.
pub const MAX_CHILDREN: u32 = 1 << 30;
/// On the device, a workgroup sums the children of this many events.
pub const GROUP_EVENTS: u32 = 16 * WORKGROUP_SIZE;
/// The words before the sums in a child's part of the device's events: its `first_slot`, `count` and `first_number` in this step.
pub const HEADER_WORDS: u32 = 4;
pub const EVENT_WORDS: u32 = 7;

/// What makes a particle give birth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Trigger {
    /// Its lifetime ends, an impact kills it, or it gives way to a newer one.
    #[default]
    Death,
    /// It hits something faster than 0.5 m/s.
    Hit,
    /// It is alive.
    Flight,
}

/// The emitter whose particles give birth to those of another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parent {
    /// It must be in the world. Once it is removed there are no more births.
    pub emitter: EmitterId,
    /// What makes one of its particles give birth.
    pub on: Trigger,
    /// The children of each event, or of each second of flight. A fraction is a chance.
    pub count: f32,
    /// The share of the parent's velocity that is added to theirs.
    pub inherit: f32,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Parent {
    fn default() -> Self {
        Self { emitter: EmitterId::default(), on: Trigger::Death, count: 1.0, inherit: 0.0, _growth: Growth }
    }
}

pub static PARENT: LazyLock<Table<Parent>> = LazyLock::new(|| {
    type ParentSetting = Setting<Parent>;
    const TRIGGERS: [(&str, Trigger); 3] =
        [("death", Trigger::Death), ("hit", Trigger::Hit), ("flight", Trigger::Flight)];
    let settings = [
        ParentSetting::scene_only("emitter", Form::Text).required().doc("the one whose particles give birth"),
        ParentSetting::strength("on", field!(on), Words(&TRIGGERS)).doc("what makes one of those give birth"),
        ParentSetting::strength("count", field!(count), Number(0.0..=1e7))
            .doc("the children of each event, or of each second of flight; a fraction is a chance"),
        ParentSetting::strength("inherit", field!(inherit), Number(-10.0..=10.0))
            .doc("the share of the parent's velocity that is added to theirs"),
    ];
    Table::new("parent", Parent::default(), settings)
});

shared! {
    /// A relative's constants. In the tables it follows its `Carrier`.
    #[repr(align(16))]
    pub struct Family {
        /// A `Trigger`, if it has a parent.
        pub trigger: u32,
        pub per_event: f32,
        pub inherit: f32,
        /// Two for each of its parent's slots: that of the particle which was there, and that of one which is born.
        pub event_count: u32,
        /// Its first word among the device's events.
        pub events: u32,
        /// The index of its `Tally`.
        pub tally: u32,
        /// A quad for each emitter of its children, which starts with that one's address.
        pub children: Address,
        pub child_count: u32,
    }
}

impl Family {
    /// The same, with the strengths of `def`.
    pub fn with(self, def: &EmitterDef) -> Self {
        let Parent { on, count, inherit, .. } = def.parent.unwrap_or_default();
        Self { trigger: on as u32, per_event: count, inherit, ..self }
    }

    /// What a child with this many events takes on the device: a header, a sum for each group and for each event, and the events.
    pub fn words(event_count: u32) -> u64 {
        u64::from(HEADER_WORDS + event_count.div_ceil(GROUP_EVENTS))
            + u64::from(event_count) * u64::from(1 + EVENT_WORDS)
    }
}

/// The children that one particle has for one emitter in a step. Those of a flight are born along its way, and this is of the last.
#[derive(Clone, Copy)]
pub struct Event {
    pub position: Vec3,
    pub velocity: Vec3,
    /// How long before the step's end it happened (s).
    pub age: f32,
    /// How many they are; once they are summed, with those of all earlier events.
    pub end: u32,
}

/// What the kernels count of an emitter that has a parent. On the device each count is two words, low first.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Tally {
    /// The children that were given a number and a slot.
    pub numbered: u64,
    /// Those of them that were not born, since a particle lived in that slot.
    pub blocked: u64,
    /// The others: those of a step beyond the emitter's `count`.
    pub excess: u64,
    /// `numbered` mod `count`.
    pub next_slot: u32,
    pub spare: u32,
}

impl Tally {
    pub fn born(&self) -> u64 {
        self.numbered - self.blocked
    }

    pub fn dropped(&self) -> u64 {
        self.blocked.saturating_add(self.excess)
    }
}

const ONLY_FREE: &str = "particles that push, pile up or are a liquid";

impl EmitterDef {
    pub(super) fn validate_parent(&self) -> Checked {
        let clashes = [
            (self.spawn_delay > 0.0, "an emitter with a `rate` or a `spawn_delay`: set the `count` of its `parent`"),
            (self.count == 0, "an emitter with a `count` of 0: switch it off with `enabled`"),
            (self.on_demand, "an emitter that is `on_demand`"),
            (self.fill, "an emitter with `fill`"),
            (self.body.is_some(), "an emitter that rides on a `body`"),
            (self.is_granular() || self.liquid.is_some(), ONLY_FREE),
        ];
        let clash = clashes.into_iter().find(|(holds, _)| *holds && self.parent.is_some());
        clash.map_or(Ok(()), |(_, what)| Err(Invalid::new("parent", format!("is not for {what}"))))
    }
}

impl Particles {
    /// The number of ancestors that an emitter of `def` has.
    pub(super) fn generation_of(&self, def: &EmitterDef) -> Result<u32> {
        const KEY: &str = "parent.emitter";
        let Some(parent) = def.parent else { return Ok(0) };
        let parent =
            self.emitters.get(parent.emitter).ok_or_else(|| Invalid::new(KEY, "is no emitter of this world"))?;
        let problem = format_args!("`{}` has {ONLY_FREE}, which cannot have children", parent.def.name);
        check::that(!parent.def.is_granular(), KEY, problem)?;
        let problem = format_args!("makes more than {MAX_GENERATIONS} generations");
        check::that(parent.generation + 1 < MAX_GENERATIONS, KEY, problem)?;
        Ok(parent.generation + 1)
    }

    /// Fails if the emitter `id` could not keep its place in its family with `def`.
    pub(super) fn check_family(&self, id: EmitterId, def: &EmitterDef) -> Checked {
        let parent_of = |def: &EmitterDef| def.parent.map(|parent| parent.emitter);
        let old = &self.emitters[id].def;
        check::kept("parent", parent_of(def) == parent_of(old))?;
        let becomes_granular = def.is_granular() && !old.is_granular();
        let orphans = becomes_granular && self.emitters.values().any(|other| parent_of(&other.def) == Some(id));
        check::that(!orphans, "pushes", format_args!("{ONLY_FREE} cannot have children"))
    }

    /// An emitter's births. For one with a parent, on the GPU path, this waits.
    pub fn tally(&mut self, id: EmitterId) -> Result<Tally> {
        let state = &self.emitters[id];
        Ok(match state.def.parent {
            Some(_) => self.tallies.host()?[id.name() as usize],
            None => Tally { numbered: state.clock.born, ..Tally::default() },
        })
    }

    /// Of children that had found no room when the tallies were last read.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.emitters.iter().filter(|(_, state)| state.def.parent.is_some()).filter_map(|(id, state)| {
            let (name, dropped) = (&state.def.name, self.tallies.last_read()[id.name() as usize].dropped());
            let other = if state.def.looping { "" } else { ", or set `loop` so that the oldest give way" };
            (dropped > 0).then(|| format!("`{name}` had no room for {dropped} children: raise its `count`{other}"))
        })
    }
}
