//! Unconstrained motion: the accelerations from gravity, the air and force generators, and the rotation of a free body.

use glam::{Mat3, Quat, Vec3};

use super::body::{Body, are_in_range, displacement_by, tensor};
use super::pair::Move;
use super::{BodyId, Store};
use crate::forces::Forces;
use crate::lanes::*;

/// An asymmetric body's rotation is integrated in parts of at most this angle (rad), in up to `MAX_TURNS` parts.
const MAX_TURN: f32 = 0.1;
const MAX_TURNS: f32 = 64.0;

/// The force generators, sampled for one body at the middle of the step.
#[derive(Clone, Copy, Default)]
struct ForceSample {
    acceleration: Vec3,
    /// The wind's velocity (m/s).
    air: Vec3,
    /// The change of velocity from bursts (m/s).
    burst: Vec3,
}

#[inline(always)]
fn sample_forces<S: Simd>(
    simd: S,
    forces: &Forces<'_>,
    bodies: &Store,
    ids: &[BodyId],
    dt: f32,
) -> [ForceSample; LANES] {
    let mut starts = [[0.0; LANES]; 3];
    let mut velocities = [[0.0; LANES]; 3];
    let mut numbers = [0; LANES];
    for (lane, &id) in ids.iter().enumerate() {
        numbers[lane] = super::broad::number(id);
        for axis in 0..3 {
            starts[axis][lane] = bodies[id].center[axis];
            velocities[axis][lane] = bodies[id].velocity[axis];
        }
    }
    let start = V3::load(simd, &starts);
    let middle = [start + V3::load(simd, &velocities) * (dt * 0.5)];
    let (mut acceleration, mut air) = ([V3::zero(simd)], [V3::zero(simd)]);
    forces.add_acceleration(&middle, &mut acceleration);
    forces.add_wind(&middle, &mut air);
    let burst = forces.timed_bursts(start, F::splat(simd, dt), U::load_array(simd, numbers));
    let custom = forces.custom(middle[0], V3::load(simd, &velocities));
    let rows = [(acceleration[0] + custom).to_arrays(), air[0].to_arrays(), burst.to_arrays()];
    std::array::from_fn(|lane| {
        let [acceleration, air, burst] = rows.map(|[x, y, z]| Vec3::new(x[lane], y[lane], z[lane]));
        ForceSample { acceleration, air, burst }
    })
}

/// Sets the acceleration for this step of each dynamic body among `ids`, of which there are at most eight.
pub fn accelerate(level: Level, forces: &Forces<'_>, bodies: &mut Store, ids: &[BodyId], dt: f32) {
    let sample = if forces.is_empty() {
        [ForceSample::default(); LANES]
    } else {
        with_simd!(level, simd => sample_forces(simd, forces, bodies, ids, dt))
    };
    for (&id, mut sample) in ids.iter().zip(sample) {
        let body = &mut bodies[id];
        if !(body.is_dynamic() && body.is_enabled) {
            continue;
        }
        if let Some([force, torque]) = body.load.take().as_deref() {
            sample.acceleration += force * body.inverse_mass;
            body.spin += body.tensor(body.inverse_moments) * torque * dt;
        }
        body.velocity += sample.burst;
        body.spin *= body.air.spin_kept;
        // Drag is implicit, as a particle's is.
        let (air, through_air) = (body.air, body.velocity - sample.air);
        let drag = through_air.length() * air.quadratic_drag + air.drag;
        let gain = air.drag_gain / (drag * dt * air.drag_gain + 1.0);
        // The gain weakens every force, not only drag. That is undone for the part that contacts and joints support, so
        // that a body at rest presses with its whole weight.
        let pull = sample.acceleration + air.gravity;
        body.acceleration = (pull - through_air * drag) * gain
            + body.constraint_acceleration.clamp_length_max(pull.length()) * (gain - 1.0);
        if !are_in_range([body.velocity, body.spin, body.acceleration]) {
            body.stop();
        }
    }
}

impl Body {
    /// Integrates a body with no contacts or constraints over a whole step. Its path is an exact parabola.
    pub fn integrate_free(&mut self, dt: f32) -> Move {
        let gained = self.acceleration * dt;
        let moved = Move { shift: (self.velocity + gained * 0.5) * dt, arc: self.arc_in(dt) };
        self.center += moved.shift;
        self.velocity += gained;
        self.constraint_acceleration = Vec3::ZERO;
        match self.rotor() {
            _ if self.spin == Vec3::ZERO => {}
            None => self.rotation = (displacement_by(self.spin * dt) * self.rotation).normalize(),
            Some(rotor) => {
                let (turn, spin) = rotor.rotate(self.rotation, self.spin, dt);
                self.rotation = (turn * self.rotation).normalize();
                self.spin = spin;
            }
        }
        moved
    }

    /// Its inertia as a [`Rotor`]. None if that is isotropic, so that its spin is constant when no torque acts.
    pub fn rotor(&self) -> Option<Rotor> {
        (!self.isotropic)
            .then_some(Rotor { principal: self.properties.principal, inverse_moments: self.inverse_moments })
    }
}

/// The inertia of a body that has a gyroscopic effect: its spin changes as it rotates, even with no torque.
#[derive(Clone, Copy)]
pub struct Rotor {
    principal: Quat,
    inverse_moments: Vec3,
}

impl Rotor {
    pub fn inverse_inertia(&self, rotation: Quat) -> Mat3 {
        tensor(rotation * self.principal, self.inverse_moments)
    }

    /// Integrates torque-free rotation over `dt`. Returns the rotation made, about the world's axes, and the new spin.
    ///
    /// Euler's equations are solved by splitting (Touma and Wisdom 1994). With the angular momentum L (kg·m²/s) in the
    /// principal axes, and the moments I₁ ≥ I₂ ≥ I₃ (kg·m²), the kinetic energy is
    ///
    /// |L|²/2I₂ + L₁²·(1/I₁ − 1/I₂)/2 + L₃²·(1/I₃ − 1/I₂)/2.
    ///
    /// Each term alone gives a rotation about a fixed axis: L, axis 1 and axis 3. The last two are composed
    /// symmetrically, with half of axis 1 before and after axis 3. Angular momentum is exact, and energy does not
    /// drift.
    pub fn rotate(&self, rotation: Quat, spin: Vec3, dt: f32) -> (Quat, Vec3) {
        let axes = (rotation * self.principal).normalize();
        let inverse = self.inverse_moments;
        let (heavy, light) = (inverse.min_position(), inverse.max_position());
        let middle = inverse[3 - heavy - light];
        // With two equal moments the terms commute, so one part is exact.
        let is_symmetric = (middle - inverse[heavy]).min(inverse[light] - middle) <= 1e-5 * middle;
        let turns = if is_symmetric { 1.0 } else { (spin.length() * dt / MAX_TURN).ceil().clamp(1.0, MAX_TURNS) };
        // This works in the principal axes. In the world's, rounding would hide the momentum about a thin body's long
        // axis.
        let mut momentum = axes.conjugate() * spin / inverse;
        let mut whole = displacement_by(momentum * (middle * dt));
        for (axis, share) in (0..turns as u32).flat_map(|_| [(heavy, 0.5), (light, 1.0), (heavy, 0.5)]) {
            let rate = momentum[axis] * (inverse[axis] - middle);
            let part = displacement_by(Vec3::AXES[axis] * (rate * share * dt / turns));
            whole *= part;
            momentum = part.conjugate() * momentum;
        }
        let turn = Quat::from_vec4((axes * whole.xyz()).extend(whole.w));
        (turn, (axes * whole).normalize() * (momentum * inverse))
    }
}
