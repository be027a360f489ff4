//! The bodies of one batch, as the solver sees them.

use glam::{Mat3, Vec3, Vec4};

use crate::lanes::*;
use crate::rigid::body::Body;

/// A linear part and an angular part.
pub type Screw = [Vec4; 2];

/// A body's place in a batch. Place 0 is all that does not move.
pub type Slot = u32;

#[derive(Default)]
pub struct Motions {
    pub velocities: Vec<Screw>,
    /// How far each has moved, and its rotation vector, since the step began.
    pub moves: Vec<Screw>,
    /// The velocities less what contacts have done to them in this substep; between substeps, what contacts did.
    marks: Vec<Screw>,
    /// The columns of the inverse inertia, with the inverse mass under the first.
    pub inertias: Vec<[Vec4; 3]>,
    accelerations: Vec<Vec4>,
}

/// One direction in which two bodies can be pushed against each other.
#[derive(Clone, Copy)]
pub struct Jacobian {
    pub linear: Vec3,
    pub angular: [Vec3; 2],
}

impl Jacobian {
    /// Along `direction`, at `arms` from the centres of mass.
    pub fn at(arms: [Vec3; 2], direction: Vec3) -> Self {
        Self { linear: direction, angular: arms.map(|arm| arm.cross(direction)) }
    }

    pub fn about(axis: Vec3) -> Self {
        Self { linear: Vec3::ZERO, angular: [axis; 2] }
    }

    /// The second's `values` less the first's, in this direction.
    pub fn of(&self, values: &[Screw], slots: [Slot; 2]) -> f32 {
        let side = |side: usize| {
            let [linear, angular] = values[slots[side] as usize].map(Vec4::truncate);
            self.linear.dot(linear) + self.angular[side].dot(angular)
        };
        side(1) - side(0)
    }
}

impl Motions {
    pub fn reset(&mut self) {
        [&mut self.velocities, &mut self.moves, &mut self.marks]
            .into_iter()
            .for_each(|screws| *screws = cleared(screws));
        (self.inertias, self.accelerations) = (cleared(&mut self.inertias), cleared(&mut self.accelerations));
    }

    pub fn add(&mut self, body: &Body) -> Slot {
        let inertia = body.tensor(body.inverse_moments);
        self.velocities.push([body.velocity.extend(0.0), body.spin.extend(0.0)]);
        self.moves.push(Screw::default());
        self.marks.push(Screw::default());
        self.inertias.push([
            inertia.x_axis.extend(body.inverse_mass),
            inertia.y_axis.extend(0.0),
            inertia.z_axis.extend(0.0),
        ]);
        self.accelerations.push(body.acceleration.extend(0.0));
        self.velocities.len() as Slot - 1
    }

    pub fn accelerate(&mut self, h: f32) {
        self.velocities
            .iter_mut()
            .zip(&self.accelerations)
            .for_each(|(velocity, acceleration)| velocity[0] += acceleration * h);
    }

    /// Gives each body again what contacts gave it in the last substep. That is the warm start of every contact,
    /// without a visit to any.
    pub fn repeat_contacts(&mut self) {
        for (velocity, mark) in self.velocities.iter_mut().zip(&mut self.marks) {
            (*velocity, *mark) = ([velocity[0] + mark[0], velocity[1] + mark[1]], *velocity);
        }
    }

    pub fn remember_contacts(&mut self) {
        for (velocity, mark) in self.velocities.iter().zip(&mut self.marks) {
            *mark = [velocity[0] - mark[0], velocity[1] - mark[1]];
        }
    }

    pub fn advance(&mut self, h: f32) {
        for (moved, velocity) in self.moves.iter_mut().zip(&self.velocities) {
            *moved = [moved[0] + velocity[0] * h, moved[1] + velocity[1] * h];
        }
    }

    fn inverses(&self, slot: Slot) -> (f32, Mat3) {
        let [x, y, z] = self.inertias[slot as usize];
        (x.w, Mat3::from_cols(x.truncate(), y.truncate(), z.truncate()))
    }

    /// The speed that one direction gains from a unit impulse in another.
    pub fn coupling(&self, slots: [Slot; 2], first: &Jacobian, second: &Jacobian) -> f32 {
        let side = |side: usize| {
            let (mass, inertia) = self.inverses(slots[side]);
            mass * first.linear.dot(second.linear) + first.angular[side].dot(inertia * second.angular[side])
        };
        side(0) + side(1)
    }

    /// Applies an impulse that is not a contact's.
    pub fn push(&mut self, slots: [Slot; 2], along: &Jacobian, impulse: f32) {
        for (side, impulse) in [(0, -impulse), (1, impulse)] {
            let (mass, inertia) = self.inverses(slots[side]);
            let change =
                [along.linear * (mass * impulse), inertia * along.angular[side] * impulse].map(|part| part.extend(0.0));
            for screw in [&mut self.velocities[slots[side] as usize], &mut self.marks[slots[side] as usize]] {
                *screw = [screw[0] + change[0], screw[1] + change[1]];
            }
        }
    }
}

/// The same memory, holding only slot 0.
fn cleared<T: Default>(items: &mut Vec<T>) -> Vec<T> {
    items.clear();
    items.push(T::default());
    std::mem::take(items)
}

/// The screws of eight pairs of bodies.
#[derive(Clone, Copy)]
pub struct Screws<S: Simd> {
    pub linear: [V3<S>; 2],
    pub angular: [V3<S>; 2],
}

/// Row `row` of the records in eight slots.
#[inline(always)]
pub fn gather_row<S: Simd, const N: usize>(
    simd: S,
    records: &[[Vec4; N]],
    slots: &[Slot; LANES],
    row: usize,
) -> (V3<S>, F<S>) {
    let mut rows = [&[0.0; 4]; LANES];
    for (found, &slot) in rows.iter_mut().zip(slots) {
        *found = records[slot as usize][row].as_ref();
    }
    gather(simd, rows)
}

impl<S: Simd> Screws<S> {
    #[inline(always)]
    pub fn gather(simd: S, screws: &[Screw], [first, second]: &[[Slot; LANES]; 2]) -> Self {
        Self {
            linear: [gather_row(simd, screws, first, 0).0, gather_row(simd, screws, second, 0).0],
            angular: [gather_row(simd, screws, first, 1).0, gather_row(simd, screws, second, 1).0],
        }
    }

    /// A slot that is in several lanes must be one that no impulse moves.
    #[inline(always)]
    pub fn scatter(&self, screws: &mut [Screw], slots: &[[Slot; LANES]; 2]) {
        for side in 0..2 {
            let (linear, angular, zero) = (self.linear[side], self.angular[side], F::splat(self.linear[0].simd(), 0.0));
            let rows =
                [transpose([linear.x, linear.y, linear.z, zero]), transpose([angular.x, angular.y, angular.z, zero])];
            for lane in 0..LANES / 2 {
                let ([low, high], [low_turn, high_turn]) = (split(rows[0][lane]), split(rows[1][lane]));
                screws[slots[side][lane] as usize] = [low.into(), low_turn.into()];
                screws[slots[side][lane + 4] as usize] = [high.into(), high_turn.into()];
            }
        }
    }
}
