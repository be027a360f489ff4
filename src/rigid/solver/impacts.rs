//! The impact solver: each collision is resolved between its two bodies alone, at its time of impact within the
//! substep.
//!
//! Restitution is Newton's: a point that approaches at the speed v leaves at e·v. Impacts are solved before the resting
//! contacts, and their impulses are not kept for warm starting, which would throw a heavy body back from a light one.

use super::body_states::{BodyStates, WidePairs};
use super::contacts::load;
use super::wide::WideContact;
use crate::lanes::*;
use crate::rigid::narrow::MAX_POINTS;

/// The iterations that share an impact among a manifold's points. They end once one changes the total impulse by less
/// than the tolerance, as a share of it.
const MAX_ITERATIONS: usize = 12;
const TOLERANCE: f32 = 1e-5;
/// A point hits if it would arrive within this many substeps. At exactly 1, rounding would decide for one that arrives
/// just as the substep ends.
const LOOK_AHEAD: f32 = 1.01;

impl WideContact {
    /// Solves the points that would hit within this substep of `h` seconds, and returns whether there were any. Those
    /// with no restitution count only if `all` is set.
    ///
    /// Since each impact involves two bodies alone, it conserves energy at a restitution of 1, and passes down a row of
    /// balls as in Newton's cradle. The bodies' displacements are then offset, so that integrating the new velocities
    /// over the whole substep takes them through the point of impact at the right time.
    #[inline(always)]
    pub fn impact<S: Simd>(&mut self, simd: S, states: &mut BodyStates, h: f32, all: bool) -> bool {
        self.update_separations(simd, states);
        let before = WidePairs::gather(simd, &states.velocities, &self.slots);
        let zero = F::splat(simd, 0.0);
        let restitution = load(simd, &self.restitution);
        let normal_speed = before.along(&self.axes[0]);
        let counts = restitution.simd_gt(0.0) | Mask::splat(simd, all);
        let mut masses = [zero; MAX_POINTS];
        let mut targets = [zero; MAX_POINTS];
        let mut time_of_impact = F::splat(simd, h);
        let mut hitting = zero;
        for (index, point) in self.points[..self.count].iter().enumerate() {
            let speed = normal_speed + point.jacobian.of(&before);
            let gap = load(simd, &point.separation).at_least(0.0);
            let fast = counts & (-speed).simd_gt(load(simd, &self.bounce_speed));
            masses[index] = load(simd, &point.mass).only(fast & (gap + speed * (LOOK_AHEAD * h)).simd_lt(0.0));
            targets[index] = -speed * restitution;
            time_of_impact = masses[index].simd_gt(0.0).select(time_of_impact.at_most(gap / -speed), time_of_impact);
            hitting += masses[index];
        }
        if hitting.simd_gt(0.0).all_false() {
            return false;
        }
        for lane in (0..LANES).filter(|&lane| hitting[lane] > 0.0) {
            self.slots.iter().for_each(|slots| states.mark_struck(slots[lane]));
        }

        // A falling body has the velocity of the middle of the substep. `lead` corrects that to the time of impact.
        let falling = WidePairs::gather(simd, &states.fall_accelerations, &self.slots).along(&self.axes[0]);
        let lead = falling * (time_of_impact - 0.5 * h) * (restitution + 1.0);
        let mut bodies = before;
        let mut impulses = [zero; MAX_POINTS];
        let mut normal_impulse = zero;
        let mut unsettled = hitting.simd_gt(0.0);
        for _ in 0..MAX_ITERATIONS {
            let mut changes = zero;
            for (index, point) in self.points[..self.count].iter().enumerate() {
                let speed = bodies.along(&self.axes[0]) + point.jacobian.of(&bodies);
                let wanted = masses[index] * (targets[index] - lead - speed);
                let change = wanted.at_least(-impulses[index]).only(unsettled);
                bodies.apply_linear(&self.inverse_masses, V3::load(simd, &self.axes[0]) * change);
                bodies.apply_angular(&point.jacobian.response, change);
                impulses[index] += change;
                normal_impulse += change;
                changes += change.abs();
            }
            unsettled &= changes.simd_gt(normal_impulse * TOLERANCE);
            if unsettled.all_false() {
                break;
            }
        }
        let [first, second] = self.solve_friction(&mut bodies, [zero; 2], normal_impulse * load(simd, &self.friction));
        let sliding = V3::load(simd, &self.axes[1]) * first + V3::load(simd, &self.axes[2]) * second;
        self.impacts =
            (V3::load(simd, &self.impacts) + V3::load(simd, &self.axes[0]) * normal_impulse + sliding).to_arrays();
        bodies.scatter(&mut states.velocities, &self.slots);
        let mut displacements = WidePairs::gather(simd, &states.displacements, &self.slots);
        for side in 0..2 {
            displacements.linear[side] -= (bodies.linear[side] - before.linear[side]) * time_of_impact;
            displacements.angular[side] -= (bodies.angular[side] - before.angular[side]) * time_of_impact;
        }
        displacements.scatter(&mut states.displacements, &self.slots);
        true
    }
}
