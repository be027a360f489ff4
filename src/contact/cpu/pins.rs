//! The pins between soft bodies' nodes and proxies. The twin of `solve_pin` in `shaders/contact/solve.wgsl`.
//!
//! Each is a point constraint with a Baumgarte bias, solved once a substep and warm-started with most of its last impulse,
//! which makes it a damped spring.

use glam::Vec3;

use super::impulse::{ProxyAccumulator, ProxySide};
use super::measure::Substep;
use super::states::{CONTACT_VELOCITY, NO_POINT, POSITION, Push, Pushes, States, VELOCITY, chunk_of};
use super::task::ProxyPush;
use crate::contact::layout::contact_body;
use crate::contact::proxies::Proxies;
use crate::contact::records::{ASLEEP, PIN_BIAS, PIN_DYNAMIC_BIAS, PIN_WARM_START, Pin};
use crate::gpu::{Arena, Quad};
use crate::kernel::{BufferOffsets, StepUniforms};

/// Those that are awake, each with its push on its node and on its holder.
#[derive(Default)]
pub struct Pins {
    records: Vec<Pin>,
    pub pushes: Pushes,
    pub proxy_pushes: Vec<ProxyPush>,
}

impl Pins {
    pub fn link(&mut self, tables: &[Quad], proxies: &Proxies, states: &States, offsets: &BufferOffsets) {
        let all = Arena::slice::<Pin>(tables, offsets.pins, offsets.pin_count).iter();
        self.records.clear();
        self.records.extend(all.filter(|pin| pin.holds != 0 && !contact_body(tables, pin.body).has(ASLEEP)));
        self.pushes.list.clear();
        self.pushes.chunks.clear();
        self.proxy_pushes.clear();
        for pin in &self.records {
            let node = states.request(pin.body, contact_body(tables, pin.body), pin.node);
            let (points, zero) = ([node, NO_POINT, NO_POINT, NO_POINT], Vec3::ZERO);
            self.pushes.list.push(Push { points, weights: [1.0, 0.0, 0.0, 0.0], impulse: zero, urgency: 1.0 });
            self.pushes.chunks.push(chunk_of(node));
            let proxy = proxies.numbers[contact_body(tables, pin.holder).first as usize];
            self.proxy_pushes.push(ProxyPush { proxy, linear: zero, angular: zero });
        }
        self.pushes.chunks.sort_unstable();
    }

    /// Logs what they have just been solved for.
    pub fn log_impulses(&self, substep: &Substep<'_>) {
        substep.step.impulses.add(self.records.iter().zip(&self.proxy_pushes).map(|(pin, on_holder)| {
            let proxy = &substep.points.proxies.records[on_holder.proxy as usize];
            let names = [pin.body, pin.holder].map(|address| substep.points.body(address).log_name);
            (names, on_holder.linear, proxy.center + proxy.rotation * pin.arm)
        }));
    }

    /// `last_impulses` go by the pins' accumulators.
    pub fn solve(&mut self, substep: &Substep<'_>, proxy_sums: &[ProxyAccumulator], last_impulses: &mut [Vec3]) {
        let StepUniforms { h, substeps, .. } = substep.step.uniforms;
        for ((pin, push), on_holder) in self.records.iter().zip(&mut self.pushes.list).zip(&mut self.proxy_pushes) {
            let (proxy, node) = (&substep.points.proxies.records[on_holder.proxy as usize], push.points[0] as usize);
            let state = &substep.states.states[node];
            let [position, own_velocity, contact_velocity] =
                [POSITION, VELOCITY, CONTACT_VELOCITY].map(|row| Vec3::from_slice(&state[row]));
            let arm = proxy.rotation * pin.arm;
            let holder = ProxySide::new(proxy, proxy_sums[on_holder.proxy as usize].count, arm, Vec3::ZERO, h);
            let inverse_mass = state[VELOCITY][3] * substep.states.sums[node][3] + holder.largest_inverse_mass;
            let (velocity, last_impulse) =
                (own_velocity - holder.velocity, &mut last_impulses[pin.accumulator as usize]);

            let (direction, gap) = (position - (proxy.center + arm)).normalize_and_length();
            // The speed that makes up for the part of the load that is not warm-started.
            let sag_speed = (-last_impulse.dot(direction)).max(0.0) * inverse_mass * (1.0 - PIN_WARM_START);
            let bias_share = if proxy.inverse_mass > 0.0 { PIN_DYNAMIC_BIAS / substeps as f32 } else { PIN_BIAS };
            let bias = direction * (gap * PIN_BIAS / h).min(sag_speed + gap * bias_share / h);

            // Without the pin's last impulse, the proxy's constraint rows would not have answered it either.
            let by_constraints = proxy.constraint_velocity.truncate() + proxy.constraint_spin.truncate().cross(arm);
            let cold = -(velocity + bias + by_constraints) / inverse_mass;

            // A tether acts after the pin, and takes back what would overstretch it.
            let from_anchor = (position - pin.tether.truncate()) + (own_velocity + contact_velocity) * h;
            let (along, length) = from_anchor.normalize_and_length();
            let by_tether = along * ((length - pin.tether.w).max(0.0) / h);
            let expected_velocity = velocity + (contact_velocity - holder.expected_change) - by_tether;
            let warm = *last_impulse - (expected_velocity + bias) / inverse_mass;

            *last_impulse = if inverse_mass > 0.0 { cold.lerp(warm, PIN_WARM_START) } else { Vec3::ZERO };
            push.impulse = *last_impulse;
            on_holder.linear = -push.impulse;
            on_holder.angular = arm.cross(on_holder.linear);
        }
    }
}
