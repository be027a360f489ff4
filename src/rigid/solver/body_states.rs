//! The solver's copy of the bodies of one batch, as arrays indexed by slot.

use glam::{Mat3, Quat, Vec3, Vec4};

use crate::lanes::*;
use crate::rigid::body::{Body, displacement_by};
use crate::rigid::flight::Rotor;

/// A linear part and an angular part: of a velocity, a displacement or an impulse. `w` is padding.
pub type SpatialVector = [Vec4; 2];

/// A body's index in a batch. Slot 0 stands for every body that does not move.
pub type Slot = u32;

#[derive(Default)]
pub struct BodyStates {
    pub velocities: Vec<SpatialVector>,
    /// Each body's translation (m) and rotation vector (rad) since the step began.
    pub displacements: Vec<SpatialVector>,
    /// The change of velocity that steady contacts made in the last substep.
    contact_changes: Vec<SpatialVector>,
    /// The velocities without what steady contacts have done in this substep.
    pub without_contacts: Vec<SpatialVector>,
    /// The columns of the inverse inertia tensor in the world's axes, with the inverse mass in the first's `w`.
    pub inverse_inertias: Vec<[Vec4; 3]>,
    /// The acceleration of each body that is in free fall at the start of the step; zero for a supported one.
    pub fall_accelerations: Vec<SpatialVector>,
    integrators: Vec<Integrator>,
}

/// The state of a body that only integration needs. It is stored apart from what the contact solver gathers.
#[derive(Clone, Copy, Default)]
struct Integrator {
    acceleration: Vec4,
    first_rotation: Quat,
    rotation: Quat,
    /// Its displacement when positions were last integrated. Impacts offset the displacement, and `rotation` catches up
    /// at the next integration.
    integrated: SpatialVector,
    rotor: Option<Rotor>,
    /// Whether a spring, a wheel or proxy impulses act on it.
    always_supported: bool,
    /// Whether those or a contact support it: at the start of the step, and after `find_supported` at its end.
    supported: bool,
    /// Whether its inverse inertia is updated as it rotates.
    inertia_turns: bool,
    /// Whether an impact has changed its velocity since `take_struck`.
    struck: bool,
}

/// One row of a constraint's Jacobian. Its speed is `linear`·(v₁ − v₀) + `angular[1]`·ω₁ − `angular[0]`·ω₀.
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

    /// The row times the `values` of two bodies: their relative speed or displacement along it.
    pub fn of(&self, values: &[SpatialVector], slots: [Slot; 2]) -> f32 {
        let side = |side: usize| {
            let [linear, angular] = values[slots[side] as usize].map(Vec4::truncate);
            self.linear.dot(linear) + self.angular[side].dot(angular)
        };
        side(1) - side(0)
    }
}

impl BodyStates {
    pub fn reset(&mut self) {
        [
            &mut self.velocities,
            &mut self.displacements,
            &mut self.contact_changes,
            &mut self.without_contacts,
            &mut self.fall_accelerations,
        ]
        .into_iter()
        .for_each(|vectors| *vectors = cleared(vectors));
        self.inverse_inertias = cleared(&mut self.inverse_inertias);
        self.integrators = cleared(&mut self.integrators);
    }

    pub fn add(&mut self, body: &Body) -> Slot {
        let inertia = body.tensor(body.inverse_moments);
        self.velocities.push([body.velocity.extend(0.0), body.spin.extend(0.0)]);
        self.displacements.push(SpatialVector::default());
        self.contact_changes.push(SpatialVector::default());
        self.without_contacts.push(SpatialVector::default());
        self.inverse_inertias.push(columns(inertia, body.inverse_mass));
        let acceleration = body.acceleration.extend(0.0);
        let rotation = body.rotation;
        self.fall_accelerations.push([acceleration, Vec4::ZERO]);
        self.integrators.push(Integrator {
            acceleration,
            first_rotation: rotation,
            rotation,
            rotor: body.rotor(),
            ..Integrator::default()
        });
        self.velocities.len() as Slot - 1
    }

    /// Marks two bodies as not in free fall.
    pub fn mark_supported(&mut self, slots: [Slot; 2]) {
        for slot in slots {
            self.fall_accelerations[slot as usize] = SpatialVector::default();
            self.integrators[slot as usize].supported = true;
        }
    }

    pub fn is_supported(&self, slot: Slot) -> bool {
        self.integrators[slot as usize].supported
    }

    /// Marks two bodies on which a spring, a wheel or proxy impulses act throughout the step.
    pub fn mark_always_supported(&mut self, slots: [Slot; 2]) {
        self.mark_supported(slots);
        self.track_inertias(slots);
        slots.into_iter().for_each(|slot| self.integrators[slot as usize].always_supported = true);
    }

    /// Has two bodies' inverse inertias updated as they rotate.
    pub fn track_inertias(&mut self, slots: [Slot; 2]) {
        slots.into_iter().for_each(|slot| self.integrators[slot as usize].inertia_turns = true);
    }

    /// Takes over from a body's `copy` in the boundary of a split island: its flags, and its warm start, which is the
    /// copy's velocity.
    pub fn take_boundary(&mut self, slot: Slot, boundary: &Self, copy: usize) {
        self.contact_changes[slot as usize] = boundary.velocities[copy];
        self.integrators[slot as usize].inertia_turns |= boundary.integrators[copy].inertia_turns;
        if boundary.integrators[copy].supported {
            self.mark_supported([slot; 2]);
        }
    }

    /// Updates a body's `copy` in this boundary from the original, which is in `slot` of its `part`.
    pub fn copy_in(&mut self, copy: usize, part: &Self, slot: usize) {
        self.velocities[copy] = part.velocities[slot];
        self.displacements[copy] = part.displacements[slot];
        if self.integrators[copy].inertia_turns {
            self.without_contacts[copy] = part.without_contacts[slot];
            self.inverse_inertias[copy] = part.inverse_inertias[slot];
            self.integrators[copy].rotation = part.integrators[slot].rotation;
        }
    }

    /// Writes the velocity of a body's `copy` in this boundary back to the original.
    pub fn copy_out(&self, copy: usize, part: &mut Self, slot: usize) {
        part.velocities[slot] = self.velocities[copy];
        if self.integrators[copy].inertia_turns {
            part.without_contacts[slot] = self.without_contacts[copy];
        }
    }

    /// Sets the velocity of each falling body back by half a substep, as in leapfrog integration. It then follows the
    /// same parabola as a body outside the solver. Otherwise every bounce would gain or lose energy.
    pub fn begin(&mut self, h: f32) {
        self.velocities
            .iter_mut()
            .zip(&self.fall_accelerations)
            .for_each(|(velocity, fall)| velocity[0] -= fall[0] * (0.5 * h));
    }

    /// After the last substep, finds which bodies steady contacts or compliant constraints support.
    pub fn find_supported(&mut self) {
        for (integrator, change) in self.integrators.iter_mut().zip(&self.contact_changes) {
            integrator.supported = integrator.always_supported || change[0] != Vec4::ZERO;
        }
    }

    /// The velocity that a falling body gains in half a substep.
    pub fn half_fall(&self, slot: Slot, h: f32) -> SpatialVector {
        [self.integrators[slot as usize].acceleration * (0.5 * h), Vec4::ZERO]
    }

    /// Undoes [`begin`](Self::begin): adds half a substep of acceleration to each body that is now falling.
    pub fn end(&mut self, h: f32) {
        for (velocity, integrator) in
            self.velocities.iter_mut().zip(&self.integrators).filter(|(_, integrator)| !integrator.supported)
        {
            velocity[0] += integrator.acceleration * (0.5 * h);
        }
    }

    pub fn integrate_velocities(&mut self, h: f32) {
        self.velocities
            .iter_mut()
            .zip(&self.integrators)
            .for_each(|(velocity, integrator)| velocity[0] += integrator.acceleration * h);
    }

    /// Applies a proxy impulse. It must be called before the substep's warm start.
    pub fn apply_external_impulse(&mut self, slot: Slot, [linear, angular]: SpatialVector) {
        let (mass, inertia) = self.inverses(slot);
        let velocity = &mut self.velocities[slot as usize];
        *velocity = [velocity[0] + linear * mass, velocity[1] + (inertia * angular.truncate()).extend(0.0)];
    }

    pub fn rotation(&self, slot: Slot) -> Quat {
        self.integrators[slot as usize].rotation
    }

    /// A body's rotation since the step began.
    pub fn turn(&self, slot: Slot) -> Quat {
        self.rotation(slot) * self.integrators[slot as usize].first_rotation.conjugate()
    }

    /// Warm starts all the steady contacts without visiting any: each body gets again the change of velocity that they
    /// gave it in the last substep.
    pub fn warm_start_contacts(&mut self) {
        self.without_contacts.copy_from_slice(&self.velocities);
        for (velocity, change) in self.velocities.iter_mut().zip(&self.contact_changes) {
            *velocity = [velocity[0] + change[0], velocity[1] + change[1]];
        }
    }

    pub fn store_contact_changes(&mut self) {
        for ((velocity, without_contacts), change) in
            self.velocities.iter().zip(&self.without_contacts).zip(&mut self.contact_changes)
        {
            *change = [velocity[0] - without_contacts[0], velocity[1] - without_contacts[1]];
        }
    }

    pub fn mark_struck(&mut self, slot: Slot) {
        self.integrators[slot as usize].struck = true;
    }

    pub fn take_struck(&mut self, slot: Slot) -> bool {
        std::mem::take(&mut self.integrators[slot as usize].struck)
    }

    /// How far this substep's impacts have offset a body's displacement.
    pub fn impact_offset(&self, slot: Slot) -> SpatialVector {
        let moved = self.displacements[slot as usize];
        let integrated = self.integrators[slot as usize].integrated;
        [moved[0] - integrated[0], moved[1] - integrated[1]]
    }

    pub fn set_impact_offset(&mut self, slot: Slot, impact_offset: SpatialVector) {
        let integrated = self.integrators[slot as usize].integrated;
        self.displacements[slot as usize] = [integrated[0] + impact_offset[0], integrated[1] + impact_offset[1]];
    }

    /// The translation and rotation that [`integrate_positions`](Self::integrate_positions) would give a body.
    pub fn displacement(&self, slot: Slot, h: f32) -> (Vec3, Quat) {
        let [linear, angular] = self.impact_offset(slot);
        let [velocity, spin] = self.velocities[slot as usize];
        let (turn, _) = self.integrators[slot as usize].turn(angular.truncate(), spin.truncate(), h);
        ((linear + velocity * h).truncate(), turn)
    }

    /// Moves the bodies by `h` seconds. One with an anisotropic inertia keeps its angular momentum, so its spin
    /// changes: the gyroscopic effect.
    pub fn integrate_positions(&mut self, h: f32) {
        for (slot, integrator) in self.integrators.iter_mut().enumerate() {
            let moved = &mut self.displacements[slot];
            let velocity = &mut self.velocities[slot];
            let (turn, spin) =
                integrator.turn((moved[1] - integrator.integrated[1]).truncate(), velocity[1].truncate(), h);
            *moved = [moved[0] + velocity[0] * h, moved[1] + velocity[1] * h];
            integrator.integrated = *moved;
            integrator.rotation = turn * integrator.rotation;
            let Some(rotor) = integrator.rotor else { continue };
            integrator.rotation = integrator.rotation.normalize();
            self.without_contacts[slot][1] += spin.extend(0.0) - velocity[1];
            velocity[1] = spin.extend(0.0);
            if integrator.inertia_turns {
                self.inverse_inertias[slot] =
                    columns(rotor.inverse_inertia(integrator.rotation), self.inverse_inertias[slot][0].w);
            }
        }
    }

    /// Applies a position correction. The body's spin rotates with it, so its kinetic energy is unchanged.
    pub fn displace(&mut self, slot: Slot, [linear, angular]: SpatialVector) {
        let integrator = &mut self.integrators[slot as usize];
        let moved = &mut self.displacements[slot as usize];
        let turn = displacement_by(angular.truncate());
        let spin = self.velocities[slot as usize][1];
        *moved = [moved[0] + linear, moved[1] + angular];
        integrator.integrated = *moved;
        integrator.rotation = (turn * integrator.rotation).normalize();
        if let Some(rotor) = integrator.rotor {
            self.inverse_inertias[slot as usize] =
                columns(rotor.inverse_inertia(integrator.rotation), self.inverse_inertias[slot as usize][0].w);
            self.add_velocity(slot, [Vec4::ZERO, (turn * spin.truncate()).extend(0.0) - spin]);
        }
    }

    /// Adds a change of velocity that does not come from a steady contact.
    pub fn add_velocity(&mut self, slot: Slot, change: SpatialVector) {
        for vector in [&mut self.velocities[slot as usize], &mut self.without_contacts[slot as usize]] {
            *vector = [vector[0] + change[0], vector[1] + change[1]];
        }
    }

    fn inverses(&self, slot: Slot) -> (f32, Mat3) {
        let [x, y, z] = self.inverse_inertias[slot as usize];
        (x.w, Mat3::from_cols(x.truncate(), y.truncate(), z.truncate()))
    }

    /// J₁·M⁻¹·J₂ᵀ: the speed along the `first` row from a unit impulse along the `second`. Of a row with itself, it is
    /// the inverse of the effective mass.
    pub fn mobility(&self, slots: [Slot; 2], first: &Jacobian, second: &Jacobian) -> f32 {
        let side = |side: usize| {
            let (mass, inertia) = self.inverses(slots[side]);
            mass * first.linear.dot(second.linear) + first.angular[side].dot(inertia * second.angular[side])
        };
        side(0) + side(1)
    }

    /// Applies an impulse along a row that is not a steady contact's.
    pub fn apply_impulse(&mut self, slots: [Slot; 2], jacobian: &Jacobian, impulse: f32) {
        for (side, impulse) in [(0, -impulse), (1, impulse)] {
            let (mass, inertia) = self.inverses(slots[side]);
            let change = [jacobian.linear * (mass * impulse), inertia * jacobian.angular[side] * impulse];
            self.add_velocity(slots[side], change.map(|part| part.extend(0.0)));
        }
    }

    /// All that an impulse changes of a body, for [`restore`](Self::restore).
    pub fn save(&self, slot: Slot) -> [SpatialVector; 2] {
        [self.velocities[slot as usize], self.without_contacts[slot as usize]]
    }

    /// Undoes every impulse on a body since it was [saved](Self::save).
    pub fn restore(&mut self, slot: Slot, [velocity, without_contacts]: [SpatialVector; 2]) {
        self.velocities[slot as usize] = velocity;
        self.without_contacts[slot as usize] = without_contacts;
    }
}

impl Integrator {
    /// Its rotation over `h` seconds, including an `impact_offset`; and its spin afterward.
    #[inline(always)]
    fn turn(&self, impact_offset: Vec3, spin: Vec3, h: f32) -> (Quat, Vec3) {
        match &self.rotor {
            Some(rotor) => self.precess(rotor, impact_offset, spin, h),
            None => (displacement_by(spin * h + impact_offset), spin),
        }
    }

    fn precess(&self, rotor: &Rotor, impact_offset: Vec3, spin: Vec3, h: f32) -> (Quat, Vec3) {
        if impact_offset == Vec3::ZERO {
            return rotor.rotate(self.rotation, spin, h);
        }
        let back = displacement_by(impact_offset);
        let (turn, spin) = rotor.rotate(back * self.rotation, back * spin, h);
        (turn * back, spin)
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

/// The spatial vectors of eight pairs of bodies, one pair in each SIMD lane.
#[derive(Clone, Copy)]
pub struct WidePairs<S: Simd> {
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

impl<S: Simd> WidePairs<S> {
    #[inline(always)]
    pub fn gather(simd: S, vectors: &[SpatialVector], [first, second]: &[[Slot; LANES]; 2]) -> Self {
        Self {
            linear: [gather_row(simd, vectors, first, 0).0, gather_row(simd, vectors, second, 0).0],
            angular: [gather_row(simd, vectors, first, 1).0, gather_row(simd, vectors, second, 1).0],
        }
    }

    /// Writes them back. A slot may be in several lanes only if no impulse changes it.
    #[inline(always)]
    pub fn scatter(&self, vectors: &mut [SpatialVector], slots: &[[Slot; LANES]; 2]) {
        for side in 0..2 {
            let linear = self.linear[side];
            let angular = self.angular[side];
            let zero = F::splat(self.linear[0].simd(), 0.0);
            let rows =
                [transpose([linear.x, linear.y, linear.z, zero]), transpose([angular.x, angular.y, angular.z, zero])];
            for lane in 0..LANES / 2 {
                let [low, high] = split(rows[0][lane]);
                let [low_turn, high_turn] = split(rows[1][lane]);
                vectors[slots[side][lane] as usize] = [low.into(), low_turn.into()];
                vectors[slots[side][lane + 4] as usize] = [high.into(), high_turn.into()];
            }
        }
    }
}
