//! Graph colouring: sorts manifolds so that no two of a colour share a dynamic body, and can be solved in SIMD lanes.
//!
//! The colouring is greedy, with a bit set of colours for each body, as in Catto, "SIMD Matters" (2024). A manifold
//! that finds no free colour goes to an overflow set, which is solved one at a time.

use glam::Vec3;
use smallvec::SmallVec;

use super::body_states::{BodyStates, Slot};
use super::softness::Softness;
use super::wide::{ContactSettings, WideContact};
use super::{CONTACT_CYCLES, StepContext};
use crate::lanes::*;
use crate::rigid::body::Body;
use crate::rigid::narrow::Manifold;

/// A soft contact's damping ratio ζ.
const CONTACT_DAMPING: f32 = 10.0;
/// An approach bounces only if it is faster than this (m/s) plus the speed of two steps of free fall along the normal.
/// Without that second part, a body would end with hops too short for the steps to show.
const BOUNCE_SPEED: f32 = 0.03;
/// Static friction applies to a slip slower than this (m/s).
const SLIP_SPEED: f32 = 0.01;
const COLORS: usize = u64::BITS as usize;

/// The index of a pair in the caller's list, and that of a manifold in the pair.
pub type ManifoldIndex = [u32; 2];

#[derive(Default)]
pub struct ColoredContacts {
    pub wides: Vec<WideContact>,
    /// The manifold in each lane of each of `wides`.
    sources: Vec<SmallVec<[ManifoldIndex; LANES]>>,
    /// The manifolds of each colour, and then the overflow set.
    colors: Vec<Vec<(ManifoldIndex, [Slot; 2])>>,
    /// For each dynamic body, a bit for each colour that it is in.
    used: Vec<u64>,
}

/// What the contact settings of one batch are made from.
pub struct BatchSettings<'a> {
    context: &'a StepContext<'a>,
    /// Between two dynamic bodies, and against a static or kinematic one.
    softness: [Softness; 2],
}

impl<'a> BatchSettings<'a> {
    pub fn new(context: &'a StepContext<'a>, h: f32) -> Self {
        Self { context, softness: [1.0, 2.0].map(|times| Softness::new(times * CONTACT_CYCLES, CONTACT_DAMPING, h)) }
    }

    /// Combines two bodies' materials. `slip` gives the second's velocity minus the first's, at the manifold.
    pub fn contact_settings(&self, [a, b]: [&Body; 2], normal: Vec3, slip: impl FnOnce() -> Vec3) -> ContactSettings {
        let first = &a.properties.def;
        let second = &b.properties.def;
        let environment = self.context.environment;
        let mut frictions = [first.material.friction, second.material.friction];
        let can_stick = first.static_friction.or(second.static_friction).is_some();
        if can_stick && slip().reject_from_normalized(normal).length() < SLIP_SPEED {
            frictions = [first.static_friction.unwrap_or(frictions[0]), second.static_friction.unwrap_or(frictions[1])];
        }
        let friction_scale = f32::from(environment.effects.friction);
        let pull = a.acceleration.dot(normal).abs().max(b.acceleration.dot(normal).abs());
        ContactSettings {
            friction: (frictions[0] * frictions[1]).sqrt() * friction_scale,
            restitution: (first.material.restitution + second.material.restitution) / 2.0,
            bounce_speed: BOUNCE_SPEED + 2.0 * pull * environment.dt(),
            rolling_arm: a.properties.rolling_arm.max(b.properties.rolling_arm) * friction_scale,
            softness: self.softness[usize::from(!(a.is_dynamic() && b.is_dynamic()))],
            drift: Vec3::ZERO,
        }
    }
}

impl ColoredContacts {
    /// Empties it, for a batch whose dynamic bodies are in the slots from 1 to `members`.
    pub fn clear(&mut self, members: usize) {
        self.colors.resize_with(COLORS + 1, Vec::new);
        self.colors.iter_mut().for_each(Vec::clear);
        self.used.clear();
        self.used.resize(members + 1, 0);
        self.wides.clear();
        self.sources.clear();
    }

    /// Colours some of the manifolds of the pair numbered `pair`.
    pub fn add(&mut self, pair: u32, manifolds: std::ops::Range<usize>, slots: [Slot; 2]) {
        let used = &mut self.used;
        let [a, b] = slots.map(|slot| if (slot as usize) < used.len() { slot as usize } else { 0 });
        for manifold_index in manifolds.map(|index| index as u32) {
            // Contacts with static and kinematic bodies take the highest colours. They are solved last, so that other
            // contacts cannot push a body through a wall.
            let free = !(used[a] | used[b]);
            let color =
                if a == 0 || b == 0 { free.checked_ilog2().unwrap_or(COLORS as u32) } else { free.trailing_zeros() };
            let bit = 1u64.checked_shl(color).unwrap_or(0);
            used[a] |= bit;
            used[b] |= bit;
            used[0] = 0;
            self.colors[color as usize].push(([pair, manifold_index], slots));
        }
    }

    /// Packs the coloured manifolds into wide contacts, eight at a time, and prepares those.
    pub fn fill<'a>(
        &mut self,
        level: Level,
        states: &BodyStates,
        manifold_of: impl Fn(ManifoldIndex) -> &'a Manifold,
        mut settings_of: impl FnMut(u32, &Manifold) -> ContactSettings,
    ) {
        for (color, manifolds) in self.colors.iter().enumerate() {
            let mut ahead = manifolds.iter().skip(LANES);
            for together in manifolds.chunks(if color < COLORS { LANES } else { 1 }) {
                with_simd!(level, simd => ahead.by_ref().take(LANES).for_each(|own| prefetch(simd, manifold_of(own.0))));
                let wide = self.wides.push_mut(WideContact::default());
                for (lane, &(source, slots)) in together.iter().enumerate() {
                    let manifold = manifold_of(source);
                    wide.fill(lane, slots, manifold, &settings_of(source[0], manifold));
                }
                with_simd!(level, simd => wide.prepare(simd, states));
                self.sources.push(together.iter().map(|&(source, _)| source).collect());
            }
        }
    }

    /// Each lane that is in use: its wide contact, its index there, and its manifold.
    pub fn lanes(&self) -> impl Iterator<Item = (&WideContact, usize, ManifoldIndex)> {
        let both = self.wides.iter().zip(&self.sources);
        both.flat_map(|(wide, sources)| sources.iter().enumerate().map(move |(lane, &source)| (wide, lane, source)))
    }

    #[inline(always)]
    pub fn warm_start<S: Simd>(&self, simd: S, states: &mut BodyStates) {
        for wide in &self.wides {
            wide.warm_start(simd, states);
        }
    }
}
