//! Finds the impulses of a task's active contacts, eight at a time. The twin of `solve_contact` in `shaders/contact/solve.wgsl`, and
//! of `side_motion` in `shaders/contact/sides.wgsl`.

use glam::{Vec3, Vec4};

use super::measure::{Substep, is_impact, least_normal_speed};
use super::states::{CONTACT_VELOCITY, NO_POINT, POSITION, SUPPORT, VELOCITY};
use super::task::*;
use crate::contact::records::*;
use crate::kernel::HIT_SPEED;
use crate::lanes::*;

/// What the contacts of a proxy add up to in a substep.
#[derive(Clone, Copy, Default)]
pub struct ProxyAccumulator {
    /// Of its active contacts, which its mass is split by.
    pub count: f32,
    pub linear: Vec3,
    pub angular: Vec3,
}

/// A proxy as one side of a contact or a pin.
pub struct ProxySide {
    pub velocity: Vec3,
    /// What is expected to be added to that in the substep: what contacts added in the last, and the difference between the chord
    /// of its point's arc and the tangent.
    pub expected_change: Vec3,
    /// The change of speed that a unit impulse gives, with the mass split (1/kg): along the normal, and at most.
    pub inverse_mass: f32,
    pub largest_inverse_mass: f32,
}

impl ProxySide {
    /// At `arm` from the centre of a proxy that has `count` active contacts, in a substep of `h` seconds.
    #[inline(always)]
    pub fn new(proxy: &Proxy, count: f32, arm: Vec3, normal: Vec3, h: f32) -> Self {
        let (spin, tangential) = (proxy.spin.truncate(), proxy.spin.truncate().cross(arm));
        let by_contacts = proxy.contact_velocity.truncate() + proxy.contact_spin.truncate().cross(arm);
        let angular = |direction: Vec3| {
            let lever = arm.cross(direction);
            lever.extend(0.0).dot(proxy.apply_inverse_inertia(lever))
        };
        Self {
            velocity: proxy.velocity + tangential,
            expected_change: by_contacts + spin.cross(tangential) * (0.5 * h),
            inverse_mass: count * (proxy.inverse_mass + angular(normal)),
            largest_inverse_mass: count * (proxy.inverse_mass + angular(Vec3::X) + angular(Vec3::Y) + angular(Vec3::Z)),
        }
    }
}

/// The friction impulse that goes on from the `last` against the expected slip, within Coulomb's cone of radius `limit`. The slip is
/// given over the inverse mass.
#[inline(always)]
pub fn friction_impulse<S: Simd>(last: V3<S>, slip: V3<S>, normal: V3<S>, limit: F<S>) -> V3<S> {
    let sticking = last - slip;
    let sticking = sticking - normal * sticking.dot(normal);
    sticking * (limit / (sticking.length() + 1e-30)).at_most(1.0)
}

/// Where a contact is, on its first side.
#[inline(always)]
fn position_of(substep: &Substep<'_>, contact: &Contact, link: &Link, pairing: &Pairing) -> Vec3 {
    let ball = |corner: usize| Vec4::from_array(substep.states.states[link.points[corner] as usize][POSITION]);
    let ball = if pairing.against == Against::SOFT_EDGE { ball(0).lerp(ball(1), contact.weights.x) } else { ball(0) };
    ball.truncate() - contact.normal * ball.w
}

impl Task {
    /// Logs what its contacts have just been solved for.
    pub fn log_impulses(&self, substep: &Substep<'_>) {
        let each = self.active.iter().zip(&self.pushes.list).map(|(&index, push)| {
            let (contact, link) = (&self.contacts[index as usize], &self.links[index as usize]);
            let names = [contact.body, contact.other].map(|address| substep.points.body(address).log_name);
            (names, -push.impulse, position_of(substep, contact, link, &self.pairings[link.pairing as usize]))
        });
        substep.step.impulses.add(each);
    }

    /// The normal impulse is λ = max(v* − v, 0) / w, for the normal speed v, its target v* (m/s) and the inverse mass w
    /// (1/kg). Friction goes on from its last impulse against the expected slip, within Coulomb's cone |λₜ| ≤ μ·λ.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, substep: &Substep<'_>, proxy_sums: &[ProxyAccumulator]) {
        let (h, zero, sums) = (substep.step.uniforms.h, V3::zero(simd), &substep.states.sums[..]);
        let reports = substep.points.body(self.job.body).has(REPORTS | DIES);
        for &index in &self.active {
            prefetch(simd, self.links.as_ptr().wrapping_add(index as usize));
            prefetch(simd, self.contacts.as_ptr().wrapping_add(index as usize));
        }
        let mut proxy_pushes = self.proxy_pushes.iter_mut();
        for first in (0..self.active.len()).step_by(LANES) {
            let (indices, lanes) = batch_at(simd, &self.active, first);
            let (pushes, _) = batch_at(simd, &self.pushes.list, first);
            let links = map_lanes(&indices, |&index| &self.links[index as usize]);
            let pairings = map_lanes(&links, |link| &self.pairings[link.pairing as usize]);
            let contacts = map_lanes(&indices, |&index| &self.contacts[index as usize]);
            let (normal, gap) = gather_at(simd, &contacts, 2);
            let (constants, flags) = gather_at(simd, &pairings, 0);
            let (points, weights) = (gather_at(simd, &pushes, 0), gather_at(simd, &pushes, 1));
            let points = [points.0.x, points.0.y, points.0.z, points.1];
            let weights = [weights.0.x, weights.0.y, weights.0.z, weights.1];

            let (mut velocity, mut expected_change) = (zero, zero);
            // The inverse mass along the normal; the part of it that supports take away; and the speed at which the sides can
            // part before those act (m/s).
            let (mut inverse_mass, mut supported, mut slack) = (zero.x, zero.x, zero.x);
            for corner in 0..4 {
                let (states, weight) = (substep.states_of(&links, corner), weights[corner]);
                let (own_velocity, own_inverse_mass) = gather_at(simd, &states, VELOCITY);
                let (contact_velocity, neighbours) = gather_at(simd, &states, CONTACT_VELOCITY);
                let (support, own_slack) = gather_at(simd, &states, SUPPORT);
                let total = gather(simd, map_lanes(&links, |link| &sums[link.points[corner] as usize])).1;
                let point: U<S> = points[corner].to_bits();
                let share = weight.abs().only(!point.simd_eq(NO_POINT));
                let split = own_inverse_mass * (total + neighbours).at_least(MIN_WEIGHT) * share;
                let cosine = weight.simd_lt(0.0).select(support.dot(normal), -support.dot(normal));
                let pressing = cosine.at_most(1.0).only(cosine.simd_gt(PRESSING));
                velocity += own_velocity * weight;
                expected_change += contact_velocity * weight;
                inverse_mass += split;
                supported += split * (pressing * pressing);
                slack += own_slack * share * pressing;
            }
            let mut largest = inverse_mass;
            let has_proxy = lanes & has_bits(flags.to_bits(), OWN_RIGID | OTHER_RIGID);
            let mut arms = [Vec3::ZERO; LANES];
            if has_proxy.any_true() {
                let mut rows = [[[0.0; 4]; 2]; LANES];
                for lane in each_lane(has_proxy) {
                    let (contact, pairing) = (contacts[lane], pairings[lane]);
                    let (proxy, count) = (
                        &substep.points.proxies.records[pairing.proxy as usize],
                        proxy_sums[pairing.proxy as usize].count,
                    );
                    arms[lane] = position_of(substep, contact, links[lane], pairing) - proxy.center;
                    let side = ProxySide::new(proxy, count, arms[lane], contact.normal, h);
                    let sign = if pairing.flags & OWN_RIGID != 0 { 1.0 } else { -1.0 };
                    rows[lane][0] = (side.velocity * sign).extend(side.inverse_mass).into();
                    rows[lane][1] = (side.expected_change * sign).extend(side.largest_inverse_mass).into();
                }
                let (first, second) = (gather_at(simd, &rows.each_ref(), 0), gather_at(simd, &rows.each_ref(), 1));
                velocity += first.0;
                inverse_mass += first.1;
                expected_change += second.0;
                largest += second.1;
            }

            let (speed, urgency) = (velocity.dot(normal), gather_at(simd, &pushes, 2).1);
            let (is_hit, rebound) = (is_impact(gap, speed, h), -speed * constants.z);
            let state: U<S> = gather_at(simd, &contacts, 3).1.to_bits();
            // Bouncing again at once would work against stiff springs, and add energy.
            let bounces = state.simd_eq(bytemuck::cast::<_, u32>(ContactState::NEW)) & is_hit & rebound.simd_gt(0.0);
            let parting = (bounces.select(rebound, least_normal_speed(gap, h)) - speed).at_least(0.0);
            let give = (parting * (1.0 / MAX_SUPPORTED_PUSH)).at_least(1.0 / SUPPORT_GAIN).at_most(1.0);
            let on_supports = (parting - slack) / ((inverse_mass - supported) + supported * give);
            let normal_impulse = (parting / inverse_mass).at_least(on_supports) * urgency;
            let (last, slip) = (gather_at(simd, &contacts, 1).0, (velocity + expected_change) * (urgency / largest));
            let can_move = inverse_mass.simd_gt(0.0);
            let (mut load, is_viscous) = (normal_impulse, has_bits(flags.to_bits(), VISCOUS));
            if is_viscous.any_true() {
                load = is_viscous.select((velocity - normal * speed).length() * h, load);
            }
            let friction = friction_impulse(last, slip, normal, load * constants.y).or(can_move, last);
            let impulses = scatter((normal * normal_impulse + friction).only(can_move), urgency);

            for (lane, push) in each_lane(has_proxy).zip(&mut proxy_pushes) {
                push.linear =
                    Vec3::from_slice(&impulses[lane]) * if pairings[lane].flags & OWN_RIGID != 0 { 1.0 } else { -1.0 };
                push.angular = arms[lane].cross(push.linear);
            }
            if reports {
                let hits = each_lane(lanes & is_hit & speed.simd_lt(-HIT_SPEED));
                self.impacts.extend(hits.map(|lane| (*indices[lane], -speed[lane])));
            }
            let each = self.active[first..].iter().zip(&mut self.pushes.list[first..]);
            for ((&index, push), (impulse, friction)) in each.zip(impulses.iter().zip(&scatter(friction, gap))) {
                push.impulse = Vec3::from_slice(impulse);
                self.contacts[index as usize].friction_impulse = Vec3::from_slice(friction);
            }
        }
    }
}
