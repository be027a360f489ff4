//! One step of the emitters that have a parent or a child. In each slot, the particle that is there moves for as long as it lives, and
//! then so does one that is born. Each notes its events. The twin of `shaders/particles/family.wgsl` and `events.wgsl`.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::TASK_BLOCKS;
use super::birth::{Cradle, any_born, order_of, spawn};
use super::step::{GROUP_BLOCKS, Group, varied};
use super::trajectory::{Impacts, SweepContext};
use crate::base::Result;
use crate::collision::SoftMeshes;
use crate::forces::Forces;
use crate::gpu::{Address, Arena};
use crate::kernel::CpuStep;
use crate::lanes::random::{Random, mix_one};
use crate::lanes::*;
use crate::particles::family::{Event, Family, MAX_CHILDREN};
use crate::particles::records::{
    Births, Block, CHILD, DIES, Emitter, FAMILY_OFFSET, KEEPS_SLOTS, SPAWNER_OFFSET, Spawner,
};
use crate::particles::{Particles, Tally, Trigger};

/// One emitter's step.
struct Relative<'a> {
    step: &'a CpuStep<'a>,
    soft_meshes: &'a SoftMeshes,
    cradle: Cradle<'a>,
    emitter: &'a Emitter,
    family: &'a Family,
    /// Those of its parent, summed.
    events: &'a [Event],
    children: Vec<&'a Family>,
}

/// What one task finds.
struct Found {
    /// For each emitter of children: the events of the particles that were there, and of those that were born.
    events: Vec<[Vec<Event>; 2]>,
    blocked: u64,
}

/// What became of a block's particles in their part of a step.
#[derive(Clone, Copy)]
struct Passage<S: Simd> {
    /// 0 in a lane that has none.
    traits: U<S>,
    start: V3<S>,
    start_age: F<S>,
    /// From their start to the step's end (s).
    left: F<S>,
    /// For how long they may move (s).
    duration: F<S>,
    dies: Mask<S>,
}

/// Gives the children of `events` their numbers and slots.
fn number_children(events: &mut [Event], slots: u32, births: &Births, tally: &mut Tally) -> Births {
    let mut sum = 0;
    for event in events {
        sum = MAX_CHILDREN.min(sum + event.end);
        event.end = sum;
    }
    let wanted = sum * births.takes_children;
    let count = wanted.min(slots);
    let numbered = Births { first_slot: tally.next_slot, count, first_number: tally.numbered as u32, ..*births };
    tally.next_slot = (tally.next_slot + count) % slots;
    tally.numbered += u64::from(count);
    tally.excess += u64::from(wanted - count);
    numbered
}

impl Particles {
    pub fn step_relatives(&mut self, step: &CpuStep<'_>, soft_meshes: &SoftMeshes) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let (tables, pool, tallies) = (self.tables.table(), self.pool.host_mut()?, self.tallies.host_mut()?);
        let family_of = |emitter: Address| Arena::get::<Family>(tables, emitter + FAMILY_OFFSET);
        let mut waiting = FxHashMap::<Address, Vec<Event>>::default();
        for run in layout.generations.iter().flat_map(|generation| &generation.runs).map(|&index| &layout.runs[index]) {
            let (emitter, family) = (Arena::get::<Emitter>(tables, run.emitter), family_of(run.emitter));
            let mut births: Births = *Arena::get(tables, emitter.births);
            let mut events = waiting.remove(&run.emitter).unwrap_or_default();
            let mut tally = tallies.get_mut(family.tally as usize).filter(|_| emitter.flags & CHILD != 0);
            if let Some(tally) = &mut tally {
                births = number_children(&mut events, emitter.count, &births, tally);
            }
            let children: &[[Address; 4]] = Arena::slice(tables, family.children, family.child_count);
            let relative = Relative {
                step,
                soft_meshes,
                cradle: Cradle { tables, address: run.emitter, births: &births },
                emitter,
                family,
                events: &events,
                children: children.iter().map(|&[child, ..]| family_of(child)).collect(),
            };
            let task = |(task, blocks): (usize, &mut [Block])| with_simd!(step.level, simd => relative.step_blocks(simd, (task * TASK_BLOCKS * LANES) as u32, blocks));
            let found: Vec<Found> =
                pool[run.blocks.clone()].par_chunks_mut(TASK_BLOCKS).enumerate().map(task).collect();
            for (index, &[child, ..]) in children.iter().enumerate() {
                let lists = (0..2).flat_map(|turn| found.iter().map(move |task| &task.events[index][turn][..]));
                waiting.insert(child, Vec::from_iter(lists).concat());
            }
            if let Some(tally) = tally {
                tally.blocked += found.iter().map(|task| task.blocked).sum::<u64>();
            }
        }
        Ok(())
    }
}

impl Relative<'_> {
    #[inline(always)]
    fn step_blocks<S: Simd>(&self, simd: S, first_slot: u32, blocks: &mut [Block]) -> Found {
        let (Self { step, emitter, cradle, .. }, births) = (self, self.cradle.births);
        let forces = Forces::new(cradle.tables, emitter.forces, step.customs, step.uniforms.step, step.uniforms.time);
        let mut found = Found { events: vec![Default::default(); self.children.len()], blocked: 0 };
        let (dt, no_traits) = (F::splat(simd, step.uniforms.dt), U::splat(simd, 0));
        let mut group = Group::new(simd, &forces);
        let mut newborn = [Block::default(); GROUP_BLOCKS];
        // For each block, the lanes that get a birth, and how long before the step's end.
        let mut arrivals = [(Mask::splat(simd, false), dt); GROUP_BLOCKS];
        let mut passages = [self.begin(no_traits, &Block::default(), dt, dt); GROUP_BLOCKS];
        let mut cursor = 0;
        for (first, blocks) in (first_slot..).step_by(GROUP_BLOCKS * LANES).zip(blocks.chunks_mut(GROUP_BLOCKS)) {
            let has_births = any_born(emitter, births, first..first + (GROUP_BLOCKS * LANES) as u32);
            if has_births && self.is_all_new(simd, first, blocks) {
                vectorized!(simd, self.bear_all(&mut group, &forces, first, &mut cursor, blocks));
                continue;
            }
            let mut any_traits = no_traits;
            for (index, block) in (0..GROUP_BLOCKS).zip(&mut *blocks) {
                let mut traits = U::load_array_ref(simd, &block.traits);
                let age = F::load_array_ref(simd, &block.age);
                let survives = traits.simd_ne(0) & (age + dt).simd_lt(self.lifetime(traits));
                let (mut is_replaced, mut duration) = (Mask::splat(simd, false), dt);
                if has_births {
                    let slots = count_from(simd, first + (index * LANES) as u32);
                    let (order, mut is_due) = order_of(emitter, births, slots);
                    if emitter.flags & KEEPS_SLOTS != 0 && births.clear == 0 {
                        found.blocked += u64::from((is_due & survives).to_bitmask().count_ones());
                        is_due &= !survives;
                    }
                    let mut left = dt;
                    if is_due.any_true() {
                        left = vectorized!(simd, spawn(&forces, *cradle, slots, dt, &mut newborn[index]));
                        if emitter.flags & CHILD != 0 {
                            left = self.move_to_parents(order, is_due, &mut cursor, &mut newborn[index]);
                        }
                    }
                    arrivals[index] = (is_due, left);
                    is_replaced = is_due;
                    duration = (is_due & survives).select(dt - left, dt);
                }
                // A particle that is cleared has no events, and one that is replaced is followed only for the sake of those.
                let is_cleared = survives & Mask::splat(simd, births.clear != 0);
                traits =
                    (is_cleared | is_replaced & Mask::splat(simd, self.children.is_empty())).select(no_traits, traits);
                block.traits = traits.to_array();
                any_traits |= traits;
                passages[index] = self.begin(traits, block, dt, duration);
                passages[index].dies |= is_replaced & traits.simd_ne(0);
            }
            for turn in 0..1 + usize::from(has_births) {
                if turn == 1 {
                    for (index, block) in (0..GROUP_BLOCKS).zip(&mut *blocks) {
                        let (is_due, left) = arrivals[index];
                        let traits = is_due.select(U::load_array_ref(simd, &newborn[index].traits), no_traits);
                        place(is_due, &newborn[index], block);
                        passages[index] = self.begin(traits, block, left, left);
                    }
                } else if any_traits.simd_ne(0).all_false() {
                    continue;
                }
                // Those that were there have the numbers of before the births.
                let numbers = if turn == 0 { &Births { count: 0, ..*births } } else { births };
                let context =
                    SweepContext { step, soft_meshes: self.soft_meshes, emitter, births: numbers, first_slot: first };
                group.durations.iter_mut().zip(&passages).for_each(|(own, passage)| *own = passage.duration);
                let mut impacts = (!self.children.is_empty()).then(|| [Impacts::none(simd); GROUP_BLOCKS]);
                group.pass_through(&forces, context, blocks, impacts.as_mut());
                for (index, (block, passage)) in blocks.iter_mut().zip(&passages).enumerate() {
                    if let Some(impacts) = &impacts {
                        for (child, events) in self.children.iter().zip(&mut found.events) {
                            self.note_events(child, passage, &impacts[index], block, &mut events[turn]);
                        }
                    }
                    block.age = (passage.start_age + passage.duration).to_array();
                    block.traits = passage.dies.select(no_traits, U::load_array_ref(simd, &block.traits)).to_array();
                }
            }
        }
        found
    }

    /// Whether each slot of a group gets a child, and nothing is to be noted of that or of what it replaces.
    #[inline(always)]
    fn is_all_new<S: Simd>(&self, simd: S, first_slot: u32, blocks: &[Block]) -> bool {
        let mut is_new = Mask::splat(simd, self.children.is_empty() && self.emitter.flags & CHILD != 0);
        for (slot, block) in (first_slot..).step_by(LANES).zip(blocks) {
            is_new &= order_of(self.emitter, self.cradle.births, count_from(simd, slot)).1;
            if self.emitter.flags & KEEPS_SLOTS != 0 {
                is_new &= U::load_array_ref(simd, &block.traits).simd_eq(0);
            }
        }
        is_new.all_true()
    }

    /// The step of such a group, which is most of a large burst.
    #[inline(always)]
    fn bear_all<S: Simd>(
        &self,
        group: &mut Group<S>,
        forces: &Forces<'_>,
        first_slot: u32,
        cursor: &mut usize,
        blocks: &mut [Block],
    ) {
        let Self { step, soft_meshes, emitter, cradle, .. } = *self;
        let simd = group.durations[0].token();
        let dt = F::splat(simd, step.uniforms.dt);
        for (slot, block) in (first_slot..).step_by(LANES).zip(&mut *blocks) {
            spawn(forces, cradle, count_from(simd, slot), dt, block);
        }
        let mut deaths = [Mask::splat(simd, false); GROUP_BLOCKS];
        for (index, block) in (0..GROUP_BLOCKS).zip(&mut *blocks) {
            let (order, is_due) =
                order_of(emitter, cradle.births, count_from(simd, first_slot + (index * LANES) as u32));
            let left = self.move_to_parents(order, is_due, cursor, block);
            let passage = self.begin(U::load_array_ref(simd, &block.traits), block, left, left);
            (group.durations[index], deaths[index]) = (passage.duration, passage.dies);
        }
        group.pass_through(
            forces,
            SweepContext { step, soft_meshes, emitter, births: cradle.births, first_slot },
            blocks,
            None,
        );
        for (index, block) in (0..GROUP_BLOCKS).zip(blocks) {
            block.age = group.durations[index].to_array();
            block.traits = deaths[index].select(U::splat(simd, 0), U::load_array_ref(simd, &block.traits)).to_array();
        }
    }

    #[inline(always)]
    fn lifetime<S: Simd>(&self, traits: U<S>) -> F<S> {
        varied(traits & 0xffff, self.emitter.lifetime_variance) * self.emitter.lifetime
    }

    /// The passage of the particles that have `traits`, for `duration` or the rest of their lives.
    #[inline(always)]
    fn begin<S: Simd>(&self, traits: U<S>, block: &Block, left: F<S>, duration: F<S>) -> Passage<S> {
        let (simd, is_alive, lifetime) = (traits.token(), traits.simd_ne(0), self.lifetime(traits));
        let start_age = F::load_array_ref(simd, &block.age);
        let dies = is_alive & !(start_age + duration).simd_lt(lifetime);
        let duration = dies.select((lifetime - start_age).at_least(0.0).at_most(duration), duration).only(is_alive);
        Passage { traits, start: V3::load(simd, &block.position), start_age, left, duration, dies }
    }

    /// Puts the particles that have been spawned at their parents, and gives their ages. `cursor` is the event that was last used.
    #[inline(always)]
    fn move_to_parents<S: Simd>(&self, order: U<S>, is_due: Mask<S>, cursor: &mut usize, block: &mut Block) -> F<S> {
        let (simd, events) = (order.token(), self.events);
        let mut find = |order: u32| {
            let holds = |index: usize| {
                events.get(index).is_some_and(|own| own.end > order) && (index == 0 || events[index - 1].end <= order)
            };
            if !holds(*cursor) {
                *cursor = if holds(*cursor + 1) { *cursor + 1 } else { events.partition_point(|own| own.end <= order) };
            }
            &events[*cursor]
        };
        // Most blocks have the children of one event, or of two.
        let (zero, mut left) = (V3::zero(simd), is_due);
        let (mut position, mut velocity, mut age, mut end) = (zero, zero, zero.x, order);
        while left.any_true() {
            let first = order[left.to_bitmask().trailing_zeros() as usize];
            let event = find(first);
            let own = left & order.simd_ge(first) & order.simd_lt(event.end);
            position = V3::splat(simd, event.position).or(own, position);
            velocity = V3::splat(simd, event.velocity).or(own, velocity);
            age = own.select(F::splat(simd, event.age), age);
            end = own.select(U::splat(simd, event.end), end);
            left &= !own;
        }
        let mut born_ago = age;
        if self.family.trigger == Trigger::Flight as u32 {
            born_ago += to_float(end - 1 - order).only(is_due) / self.family.per_event.max(TINY);
        }
        born_ago = born_ago.at_most(self.step.uniforms.dt);
        let spawner: &Spawner = Arena::get(self.cradle.tables, self.cradle.address + SPAWNER_OFFSET);
        let shift = position - velocity * (born_ago - age) - spawner.position;
        block.position = (V3::load(simd, &block.position) + shift.only(is_due)).to_arrays();
        block.velocity = (V3::load(simd, &block.velocity) + velocity * self.family.inherit).to_arrays();
        born_ago
    }

    /// Adds the events for one `child` of the particles that have come to be as in `block`.
    #[inline(always)]
    fn note_events<S: Simd>(
        &self,
        child: &Family,
        passage: &Passage<S>,
        impacts: &Impacts<S>,
        block: &Block,
        events: &mut Vec<Event>,
    ) {
        let simd = passage.traits.token();
        let is_killed = impacts.count.simd_gt(0.0) & Mask::splat(simd, self.emitter.flags & DIES != 0);
        let lived = passage.duration - impacts.time_left.only(is_killed);
        let mut position = impacts.position.or(is_killed, V3::load(simd, &block.position));
        let mut velocity = impacts.velocity.or(is_killed, V3::load(simd, &block.velocity));
        let mut age = passage.left - lived;
        let mut count = F::splat(simd, 1.0).only(passage.dies | is_killed);
        if child.trigger == Trigger::Flight as u32 {
            let phase = Random::new(child.tally, passage.traits).uniform();
            let due = (passage.start_age + lived) * child.per_event + phase;
            count = (due.floor() - (passage.start_age * child.per_event + phase).floor()).at_most(MAX_CHILDREN as f32);
            let ago = ((due - due.floor()) / child.per_event.max(TINY)).at_most(lived);
            velocity = (position - passage.start) * (1.0 / lived.at_least(TINY));
            position -= velocity * ago;
            age += ago;
        } else {
            if child.trigger == Trigger::Hit as u32 {
                (position, velocity, count) = (impacts.position, impacts.velocity, impacts.count);
                age = passage.left - passage.duration + impacts.time_left;
            }
            if count.simd_gt(0.0).all_false() {
                return;
            }
            // A whole number that is right on average.
            let mean = count * child.per_event;
            let chance = Random::new(self.step.uniforms.step ^ mix_one(child.tally), passage.traits).uniform();
            count = mean.floor() + F::splat(simd, 1.0).only(chance.simd_lt(mean - mean.floor()));
        }
        events.extend(each_lane(count.simd_gt(0.0) & passage.traits.simd_ne(0)).map(|lane| Event {
            position: position.lane(lane),
            velocity: velocity.lane(lane),
            age: age[lane],
            end: count[lane] as u32,
        }));
    }
}

/// Copies the `lanes` of `newborn` into `block`.
#[inline(always)]
fn place<S: Simd>(lanes: Mask<S>, newborn: &Block, block: &mut Block) {
    let simd = lanes.token();
    block.position = V3::load(simd, &newborn.position).or(lanes, V3::load(simd, &block.position)).to_arrays();
    block.velocity = V3::load(simd, &newborn.velocity).or(lanes, V3::load(simd, &block.velocity)).to_arrays();
    block.age = F::load_array_ref(simd, &block.age).only(!lanes).to_array();
    let traits = [newborn.traits, block.traits].map(|traits| U::load_array(simd, traits));
    block.traits = lanes.select(traits[0], traits[1]).to_array();
}
