//! The bodies of one batch, as the solver sees them.

use glam::{Mat3, Quat, Vec3, Vec4};

use crate::lanes::*;
use crate::rigid::body::{Body, turn_by};
use crate::rigid::flight::Top;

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
    /// The acceleration of each body that nothing bears at the start of the step, and zero for the others.
    pub falls: Vec<Screw>,
    tracks: Vec<Track>,
}

/// What only whole bodies need, and no contact.
#[derive(Clone, Copy, Default)]
struct Track {
    acceleration: Vec4,
    first_rotation: Quat,
    rotation: Quat,
    /// The part of its rotation vector that `rotation` has followed.
    followed: Vec4,
    top: Option<Top>,
    linked: bool,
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
        [&mut self.velocities, &mut self.moves, &mut self.marks, &mut self.falls]
            .into_iter()
            .for_each(|screws| *screws = cleared(screws));
        (self.inertias, self.tracks) = (cleared(&mut self.inertias), cleared(&mut self.tracks));
    }

    pub fn add(&mut self, body: &Body) -> Slot {
        let inertia = body.tensor(body.inverse_moments);
        self.velocities.push([body.velocity.extend(0.0), body.spin.extend(0.0)]);
        self.moves.push(Screw::default());
        self.marks.push(Screw::default());
        self.inertias.push(columns(inertia, body.inverse_mass));
        let (acceleration, rotation) = (body.acceleration.extend(0.0), body.rotation);
        self.falls.push([acceleration, Vec4::ZERO]);
        self.tracks.push(Track {
            acceleration,
            first_rotation: rotation,
            rotation,
            top: body.top(),
            ..Track::default()
        });
        self.velocities.len() as Slot - 1
    }

    /// Notes that a contact bears two bodies, or that they are `linked`.
    pub fn bear(&mut self, slots: [Slot; 2], linked: bool) {
        for slot in slots {
            self.falls[slot as usize] = Screw::default();
            self.tracks[slot as usize].linked |= linked;
        }
    }

    /// Takes from a body's `copy` in a seam whether that bears it, and its warm start, which is the copy's velocity.
    pub fn take_seam(&mut self, slot: Slot, seam: &Self, copy: usize) {
        (self.marks[slot as usize], self.falls[slot as usize][0]) = (
            seam.velocities[copy],
            if seam.falls[copy][0] == Vec4::ZERO { Vec4::ZERO } else { self.falls[slot as usize][0] },
        );
    }

    /// Within a step, a falling body has the velocity of the middle of each substep, which puts it on the same parabola
    /// as one in free flight. Otherwise every bounce would gain or lose energy.
    pub fn begin(&mut self, h: f32) {
        self.velocities.iter_mut().zip(&self.falls).for_each(|(velocity, fall)| velocity[0] -= fall[0] * (0.5 * h));
    }

    pub fn end(&mut self, h: f32) {
        for ((velocity, pushed), track) in self.velocities.iter_mut().zip(&self.marks).zip(&self.tracks) {
            if pushed[0] == Vec4::ZERO && !track.linked {
                velocity[0] += track.acceleration * (0.5 * h);
            }
        }
    }

    pub fn accelerate(&mut self, h: f32) {
        self.velocities
            .iter_mut()
            .zip(&self.tracks)
            .for_each(|(velocity, track)| velocity[0] += track.acceleration * h);
    }

    /// Applies an impulse from outside. To be called between substeps.
    pub fn kick(&mut self, slot: Slot, [linear, angular]: Screw) {
        let ((mass, inertia), velocity) = (self.inverses(slot), &mut self.velocities[slot as usize]);
        *velocity = [velocity[0] + linear * mass, velocity[1] + (inertia * angular.truncate()).extend(0.0)];
    }

    pub fn rotation(&self, slot: Slot) -> Quat {
        self.tracks[slot as usize].rotation
    }

    /// How a body has turned since the step began.
    pub fn turn(&self, slot: Slot) -> Quat {
        self.rotation(slot) * self.tracks[slot as usize].first_rotation.conjugate()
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

    /// Moves the bodies. One that tumbles takes its angular momentum and its inertia along, which is the gyroscopic effect.
    pub fn advance(&mut self, h: f32) {
        for (slot, track) in self.tracks.iter_mut().enumerate() {
            let (moved, velocity) = (&mut self.moves[slot], &mut self.velocities[slot]);
            let set_back = (moved[1] - track.followed).truncate();
            *moved = [moved[0] + velocity[0] * h, moved[1] + velocity[1] * h];
            track.followed = moved[1];
            let Some(top) = track.top else {
                track.rotation = turn_by(velocity[1].truncate() * h + set_back) * track.rotation;
                continue;
            };
            let (rotation, spin) = top.tumble(turn_by(set_back) * track.rotation, velocity[1].truncate(), h);
            self.marks[slot][1] += spin.extend(0.0) - velocity[1];
            (track.rotation, velocity[1]) = (rotation, spin.extend(0.0));
            if track.linked {
                self.inertias[slot] = columns(top.inverse_inertia(rotation), self.inertias[slot][0].w);
            }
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

fn columns(inverse_inertia: Mat3, inverse_mass: f32) -> [Vec4; 3] {
    let Mat3 { x_axis, y_axis, z_axis } = inverse_inertia;
    [x_axis.extend(inverse_mass), y_axis.extend(0.0), z_axis.extend(0.0)]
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
