//! Turning pairs: those whose narrow phase runs again in each substep, because a body rotates too far for the contacts
//! of the step's start to stay valid. `contact_mode` says which they are.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::StepContext;
use super::body_states::{BodyStates, Slot, WidePairs};
use super::coloring::{BatchSettings, ColoredContacts};
use super::constraint::Pass;
use super::wide::ContactSettings;
use crate::lanes::*;
use crate::rigid::BodyId;
use crate::rigid::body::displacement_by;
use crate::rigid::narrow::Manifold;
use crate::rigid::pair::{PosedPair, Scratch};

/// Pairs that have more convex pieces than this among them are worth several threads.
const BUSY_PIECES: usize = 256;

pub struct TurningPair {
    /// Its index in its batch's pairs.
    pub rank: u32,
    pub ids: [BodyId; 2],
    pub slots: [Slot; 2],
    /// Their impulses are scaled to the batch's substeps.
    pub manifolds: Vec<Manifold>,
    /// How much nearer the bodies may come before the narrow phase runs again (m).
    pub clearance: f32,
}

#[derive(Default)]
pub struct Turning {
    pub pairs: Vec<TurningPair>,
    pub colored: ColoredContacts,
    scratch: Scratch,
}

fn velocities(states: &BodyStates, slots: [Slot; 2]) -> [[Vec3; 2]; 2] {
    slots.map(|slot| states.velocities[slot as usize].map(Vec4::truncate))
}

/// The spin of the body that carries the other. That is taken to be the slower one, such as a turntable under a rolling
/// ball.
fn carrying_spin([[_, own], [_, other]]: [[Vec3; 2]; 2]) -> Vec3 {
    if own.length_squared() <= other.length_squared() { own } else { other }
}

impl TurningPair {
    fn find(&mut self, context: &StepContext<'_>, states: &BodyStates, h: f32, scratch: &mut Scratch) {
        let bodies @ [a, b] = self.ids.map(|id| &context.bodies[id]);
        let [[own, own_spin], [other, other_spin]] = velocities(states, self.slots);
        let arc = a.core_extent * (own_spin.length() * h).min(2.0) + b.core_extent * (other_spin.length() * h).min(2.0);
        let [from, to] = self.slots.map(|slot| states.displacements[slot as usize][0].truncate());
        let rotation = |side: usize| match self.slots[side] {
            0 => bodies[side].rotation,
            slot => states.rotation(slot),
        };
        let posed = PosedPair { bodies, offset: (b.center - a.center) + (to - from), rotations: [0, 1].map(rotation) };
        let lookahead = posed.lookahead((other - own) * h, arc, h);
        // Twice, to cover the last substep's motion as well as the next's.
        self.clearance -= 2.0 * (lookahead.travel.length() + lookahead.arc);
        if self.clearance <= 0.0 {
            let clearance = posed.collide(context.level, &lookahead, &mut self.manifolds, scratch);
            self.clearance = if self.manifolds.is_empty() { clearance - lookahead.margin } else { 0.0 };
        }
    }

    fn contact_settings(
        &self,
        batch_settings: &BatchSettings<'_>,
        context: &StepContext<'_>,
        states: &BodyStates,
        manifold: &Manifold,
        h: f32,
    ) -> ContactSettings {
        let [[own, own_spin], [other, other_spin]] = velocities(states, self.slots);
        let slip = || (other + other_spin.cross(manifold.arms[1])) - (own + own_spin.cross(manifold.arms[0]));
        // A body that is carried round must move along the chord of its circle in a substep, and not along the tangent.
        let drift = carrying_spin(velocities(states, self.slots)).cross(own - other) * (0.5 * h);
        ContactSettings {
            drift,
            ..batch_settings.contact_settings(self.ids.map(|id| &context.bodies[id]), manifold.normal, slip)
        }
    }
}

impl Turning {
    /// Writes the separations and impulses from the lanes back to the manifolds.
    pub fn unpack(&mut self) {
        for (wide, lane, [pair, manifold_index]) in self.colored.lanes() {
            wide.store(lane, &mut self.pairs[pair as usize].manifolds[manifold_index as usize]);
        }
    }

    /// Rotates each friction impulse with the carrying body over `h` seconds, so that its warm start points the right
    /// way.
    pub fn carry_friction(&mut self, states: &BodyStates, h: f32) {
        for pair in &mut self.pairs {
            let turn = displacement_by(carrying_spin(velocities(states, pair.slots)) * h);
            pair.manifolds.iter_mut().for_each(|manifold| manifold.friction_impulse = turn * manifold.friction_impulse);
        }
    }

    /// Finds, colours and prepares the contacts of the next `h` seconds. `members` is the batch's number of dynamic
    /// bodies.
    pub fn find(&mut self, context: &StepContext<'_>, states: &BodyStates, members: usize, h: f32) {
        self.colored.clear(members);
        let pieces = |pair: &TurningPair| {
            pair.ids.iter().map(|&id| context.bodies[id].collision_shape.piece_count()).sum::<usize>()
        };
        if self.pairs.len() > 1 && self.pairs.iter().map(pieces).sum::<usize>() > BUSY_PIECES {
            self.pairs
                .par_iter_mut()
                .for_each_init(Scratch::default, |scratch, pair| pair.find(context, states, h, scratch));
        } else {
            self.pairs.iter_mut().for_each(|pair| pair.find(context, states, h, &mut self.scratch));
        }
        for (number, pair) in (0..).zip(&self.pairs) {
            self.colored.add(number, 0..pair.manifolds.len(), pair.slots);
        }
        let batch_settings = BatchSettings::new(context, h);
        let manifold_of = |[pair, index]: [u32; 2]| &self.pairs[pair as usize].manifolds[index as usize];
        self.colored.fill(context.level, states, manifold_of, |pair, manifold| {
            self.pairs[pair as usize].contact_settings(&batch_settings, context, states, manifold, h)
        });
        for wide in &mut self.colored.wides {
            with_simd!(context.level, simd => wide.rebase(simd, states));
        }
    }

    /// The slots of each pair whose manifolds have an impulse.
    pub fn supporting(&self) -> impl Iterator<Item = [Slot; 2]> {
        self.pairs.iter().filter(|pair| pair.manifolds.iter().any(Manifold::has_impulse)).map(|pair| pair.slots)
    }

    /// One pass. Its effect is kept out of the steady contacts' warm start, since these contacts are warm started from
    /// their new normals.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, states: &mut BodyStates, pass: Pass, h: f32) {
        for wide in &mut self.colored.wides {
            vectorized!(simd, {
                let before = WidePairs::gather(simd, &states.velocities, &wide.slots);
                match pass {
                    Pass::WarmStart => wide.warm_start(simd, states),
                    _ => wide.solve(simd, states, h.recip(), pass == Pass::Solve),
                }
                let after = WidePairs::gather(simd, &states.velocities, &wide.slots);
                let mut without_contacts = WidePairs::gather(simd, &states.without_contacts, &wide.slots);
                for side in 0..2 {
                    without_contacts.linear[side] += after.linear[side] - before.linear[side];
                    without_contacts.angular[side] += after.angular[side] - before.angular[side];
                }
                without_contacts.scatter(&mut states.without_contacts, &wide.slots);
            });
        }
    }
}
