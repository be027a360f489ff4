//! Measures a task's contacts, eight of a kind at a time, and lists those that are active. The twin of
//! `shaders/contact/measure.wgsl`.
//!
//! Most contacts are open, and cannot close for many substeps. So a task adds up how far any two of its points may have closed, and
//! leaves a contact alone until that could have used up its gap.

use glam::{Vec2, Vec3, Vec3A};

use super::gaps::{self, Gaps};
use super::points::ContactPoints;
use super::states::{NO_POINT, POSITION, PointState, Push, Spread, States, VELOCITY};
use super::task::*;
use super::{buried, grazing};
use crate::collision::{BOUNCE_SPEED, TOUCH};
use crate::collision::{CYLINDER, Meridian};
use crate::contact::liquid::BODY_REACH;
use crate::contact::records::*;
use crate::gpu::Arena;
use crate::kernel::CpuStep;
use crate::lanes::*;

/// The least speed at which two sides may part (m/s). A gap may close within the substep, and an overlap must open.
#[inline(always)]
pub fn least_normal_speed<S: Simd>(gap: F<S>, h: f32) -> F<S> {
    (gap * (-1.0 / h)).at_most(MAX_SEPARATION_SPEED)
}

/// Whether a gap closes to a touch in this substep, fast enough to bounce. `speed` is negative as it closes.
#[inline(always)]
pub fn is_impact<S: Simd>(gap: F<S>, speed: F<S>, h: f32) -> Mask<S> {
    gap.simd_gt(TOUCH) & (gap + speed * h).simd_le(TOUCH) & speed.simd_lt(-BOUNCE_SPEED)
}

/// Whether a gap closes within the substep.
#[inline(always)]
pub fn closes<S: Simd>(gap: F<S>, speed: F<S>, h: f32) -> Mask<S> {
    speed.simd_lt(least_normal_speed(gap, h)) | is_impact(gap, speed, h)
}

/// All that measuring and solving read.
#[derive(Clone, Copy)]
pub struct Substep<'a> {
    pub step: &'a CpuStep<'a>,
    pub points: &'a ContactPoints<'a>,
    pub states: &'a States,
}

impl<'a> Substep<'a> {
    /// The state of one of the four points of each link.
    #[inline(always)]
    pub fn states_of(&self, links: &[&Link; LANES], corner: usize) -> [&'a PointState; LANES] {
        let states = &self.states.states[..];
        map_lanes(links, |link| &states[link.points[corner] as usize])
    }
}

/// The motion of a proxy in each lane.
struct ProxyLanes<S: Simd> {
    center: V3<S>,
    rotation: (V3<S>, F<S>),
    velocity: V3<S>,
    spin: V3<S>,
}

impl<S: Simd> ProxyLanes<S> {
    #[inline(always)]
    fn gather(simd: S, proxies: &[&Proxy; LANES]) -> Self {
        const SPIN: usize = std::mem::offset_of!(Proxy, spin) / size_of::<Row>();
        Self {
            center: gather_at(simd, proxies, 0).0,
            rotation: gather_at(simd, proxies, 1),
            velocity: gather_at(simd, proxies, 2).0,
            spin: gather_at(simd, proxies, SPIN).0,
        }
    }

    #[inline(always)]
    fn turned(&self, local: V3<S>) -> V3<S> {
        local + local.displacement(self.rotation.0, self.rotation.1)
    }
}

/// The two sides of eight contacts.
struct Sides<S: Simd> {
    against: Against,
    /// Of the links' points. A mesh's triangle takes the last three positions.
    positions: [V3<S>; 4],
    velocities: [V3<S>; 4],
    radius: F<S>,
    proxies: Option<ProxyLanes<S>>,
}

impl<S: Simd> Sides<S> {
    /// As `Push::weights`.
    #[inline(always)]
    fn weights(&self, gaps: &Gaps<S>) -> [F<S>; 4] {
        let ([u, v], zero) = (gaps.weights, F::splat(self.radius.token(), 0.0));
        match self.against {
            Against::SOFT_TRIANGLE => [zero + 1.0, -(1.0 - u - v).at_least(0.0), -u, -v],
            Against::SOFT_EDGE => [1.0 - u, u, v - 1.0, -v],
            _ => [zero + 1.0, zero, zero, zero],
        }
    }

    /// Of the first side against the second.
    #[inline(always)]
    fn velocity(&self, gaps: &Gaps<S>) -> V3<S> {
        if let Some(proxies) = &self.proxies {
            let arm = self.positions[0] - gaps.normal * self.radius - proxies.center;
            return self.velocities[0] - (proxies.velocity + proxies.spin.cross(arm));
        }
        let ([a, b, c, d], weights) = (self.velocities, self.weights(gaps));
        (a * weights[0] + b * weights[1]) + (c * weights[2] + d * weights[3])
    }

    #[inline(always)]
    fn corners(&self, lane: usize) -> [Vec3; 3] {
        [self.positions[1].lane(lane), self.positions[2].lane(lane), self.positions[3].lane(lane)]
    }
}

/// What eight contacts come to in a substep.
struct Measures<S: Simd> {
    gaps: Gaps<S>,
    weights: [F<S>; 4],
    is_active: Mask<S>,
    urgency: F<S>,
}

#[inline(always)]
fn measure<S: Simd>(
    simd: S,
    substep: &Substep<'_>,
    against: Against,
    contacts: &[&Contact; LANES],
    links: &[&Link; LANES],
    pairings: &[&Pairing; LANES],
) -> Measures<S> {
    let (points, h, zero) = (substep.points, substep.step.uniforms.h, V3::zero(simd));
    let (constants, flags) = gather_at(simd, pairings, 0);
    let flags: U<S> = flags.to_bits();
    let remembers_side = has_bits(flags, REMEMBERS_SIDE);
    let normal = gather_at(simd, contacts, 2).0.only(remembers_side);
    let is_new = normal.dot(normal).simd_eq(0.0) & remembers_side;
    let allowed_overlap = gather_at(simd, contacts, 1).1;
    let mut gaps = Gaps { normal, gap: zero.x, weights: [zero.x; 2], allowed_overlap, clearance: zero.x };

    let is_soft = matches!(against, Against::SOFT_TRIANGLE | Against::SOFT_EDGE);
    let mut sides = Sides { against, positions: [zero; 4], velocities: [zero; 4], radius: zero.x, proxies: None };
    for corner in (0..if is_soft { 4 } else { 1 }).rev() {
        let states = substep.states_of(links, corner);
        (sides.positions[corner], sides.radius) = gather_at(simd, &states, POSITION);
        sides.velocities[corner] = gather_at(simd, &states, VELOCITY).0;
    }
    let (position, thickness) = (sides.positions[0], sides.radius + constants.x);
    let mut may_touch = sides.radius.simd_ge(0.0);
    // Whether the nearest part of the obstacle is an edge or a corner.
    let mut is_beside = Mask::splat(simd, against == Against::ROUNDED_BOX);
    if !is_soft {
        let proxies = ProxyLanes::gather(simd, &map_lanes(pairings, |own| &points.proxies.records[own.proxy as usize]));
        let bodies = map_lanes(contacts, |contact| points.body(contact.other));
        let origin = gather_at(simd, &bodies, std::mem::offset_of!(ContactBody, origin) / size_of::<Row>()).0;
        if against == Against::ROUNDED_BOX {
            let extent = gather_at(simd, &bodies, std::mem::offset_of!(ContactBody, extent) / size_of::<Row>()).0;
            let arm = position - proxies.center;
            let local = arm + arm.displacement(proxies.rotation.0, -proxies.rotation.1) - origin;
            let cylinders = U::load_array(simd, map_lanes(&bodies, |body| body.shape)).simd_eq(CYLINDER);
            if cylinders.any_true() {
                let meridian = Meridian::through(local, cylinders);
                gaps.against_box(meridian.enter(local), extent, thickness);
                gaps.normal = meridian.leave(gaps.normal);
            } else {
                gaps.against_box(local, extent, thickness);
            }
            gaps.normal = proxies.turned(gaps.normal);
        } else {
            let triangles: [&[Row; 3]; LANES] = map_lanes(contacts, |contact| {
                Arena::get(substep.step.colliders, points.body(contact.other).triangles + contact.piece)
            });
            for corner in 0..3 {
                sides.positions[1 + corner] =
                    proxies.center + proxies.turned(gather_at(simd, &triangles, corner).0 + origin);
            }
        }
        sides.proxies = Some(proxies);
    }
    let [a, b, c, d] = sides.positions;
    if against == Against::SOFT_EDGE {
        may_touch &= gaps.against_edge(sides.positions, thickness);
        if (may_touch & has_bits(flags, OWN_CLOSED | OTHER_CLOSED)).any_true() {
            let states = &substep.states.states[..];
            let own = gather_at(simd, &map_lanes(links, |link| &states[link.thirds[0] as usize]), POSITION).0;
            let other = gather_at(simd, &map_lanes(links, |link| &states[link.thirds[1] as usize]), POSITION).0;
            may_touch &= !has_bits(flags, OWN_CLOSED) | gaps::faces([a, b, own], -gaps.normal);
            may_touch &= !has_bits(flags, OTHER_CLOSED) | gaps::faces([c, d, other], gaps.normal);
        }
    } else if against != Against::ROUNDED_BOX {
        let is_exiting = has_bits(flags, EXITING);
        is_beside =
            !(gaps.against_triangle(a, [b, c, d], thickness, has_bits(flags, OTHER_CLOSED), is_new) | is_exiting);
        for lane in each_lane(is_exiting) {
            let (own, other) = (points.body(contacts[lane].body), points.body(contacts[lane].other));
            let (direction, sizes) =
                (buried::exit_direction(points, own, other), [thickness[lane], INITIAL_OVERLAP_SPEED * h]);
            gaps.amend(lane, |contact| gaps::toward_exit(contact, a.lane(lane), sides.corners(lane), direction, sizes));
        }
    }
    let is_absent = sides.radius.simd_lt(0.0);
    gaps.normal = normal.or(is_absent, gaps.normal);
    gaps.gap = is_absent.select(F::splat(simd, FAR), gaps.gap);
    // A liquid's density needs the gap before that closes.
    gaps.clearance = (gaps.clearance - (sides.radius * BODY_REACH).only(has_bits(flags, VISCOUS))).only(!is_absent);
    for lane in each_lane(is_new & has_bits(flags, OWN_RIGID) & gaps.gap.simd_lt(thickness * -0.5)) {
        let outward = points.outward(points.body(contacts[lane].body), contacts[lane].point);
        gaps.amend(lane, |contact| gaps::keep_outside_box(contact, outward, thickness[lane]));
    }
    gaps.allow_initial_overlap(h);

    let velocity = sides.velocity(&gaps);
    let (mut speed, shift) = (velocity.dot(gaps.normal), velocity * h);
    let mut is_active = may_touch & closes(gaps.gap, speed, h);
    let grazes = is_active & is_beside & grazing::may_graze(&gaps, shift, thickness);
    if grazes.any_true() {
        for lane in each_lane(grazes) {
            let (position, shift, thickness) = (position.lane(lane), shift.lane(lane), thickness[lane]);
            gaps.amend(lane, |contact| {
                if against != Against::ROUNDED_BOX {
                    return grazing::past_triangle(contact, position, shift, sides.corners(lane), thickness);
                }
                let (body, proxy) =
                    (points.body(contacts[lane].other), &points.proxies.records[pairings[lane].proxy as usize]);
                grazing::past_box(contact, position, shift, body, proxy, thickness);
            });
        }
        speed = sides.velocity(&gaps).dot(gaps.normal);
        is_active = may_touch & closes(gaps.gap, speed, h);
    }
    let closing = (least_normal_speed(gaps.gap, h) - speed).only(has_bits(flags, URGENT));
    let urgency = (closing * (1.0 / URGENT_SPEED)).at_least(1.0).at_most(MAX_URGENCY);
    Measures { weights: sides.weights(&gaps), gaps, is_active, urgency }
}

/// Takes out of a push the points that do not feel it.
#[inline(always)]
fn leave_out_unmoved(push: &mut Push, pairing: &Pairing) {
    let own_count = if pairing.against == Against::SOFT_EDGE { 2 } else { 1 };
    for (corner, (point, weight)) in push.points.iter_mut().zip(&mut push.weights).enumerate() {
        if (corner < own_count) == (pairing.flags & OWN_RIGID != 0) {
            *point = NO_POINT;
            *weight *= f32::from(corner >= own_count);
        }
    }
}

impl Task {
    /// Adds the previous substep to `travel`, and gives what that may come to by the end of this one (m).
    fn reach(&mut self, substep: &Substep<'_>) -> f32 {
        let h = substep.step.uniforms.h;
        let [mut moves, mut velocities] = substep.states.spreads(&self.pushes.chunks);
        for proxy in self.proxies.iter().map(|&number| &substep.points.proxies.records[number as usize]) {
            let (last_velocity, last_spin) = proxy.last_motion(h);
            let rim_speed = |spin: glam::Vec4| spin.length() * proxy.bounding_radius.min(FAR);
            moves.add(Spread::around(Vec3A::from(last_velocity) * h, rim_speed(last_spin) * h));
            velocities.add(Spread::around(proxy.velocity.into(), rim_speed(proxy.spin)));
        }
        let travel = self.travel.map_or(0.0, |travel| travel + moves.width());
        self.travel = Some(travel);
        travel + velocities.width() * h + 2.0 * TOUCH
    }

    /// Finds which contacts are active in this substep, and their weights.
    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, substep: &Substep<'_>) {
        let reach = self.reach(substep);
        self.due.iter_mut().for_each(Vec::clear);
        for (block, clear_until) in self.clear_until.as_chunks::<LANES>().0.iter().enumerate() {
            for index in
                each_lane(!F::load_array_ref(simd, clear_until).simd_gt(reach)).map(|lane| block * LANES + lane)
            {
                let Some(against) = self.kinds.get(index) else { break };
                self.due[usize::from(*against)].push(index as u32);
                prefetch(simd, self.links.as_ptr().wrapping_add(index));
                prefetch(simd, self.contacts.as_ptr().wrapping_add(index));
            }
        }
        self.active.clear();
        self.pushes.list.clear();
        self.proxy_pushes.clear();
        vectorized!(simd, self.measure_due(simd, substep, Against::SOFT_TRIANGLE));
        vectorized!(simd, self.measure_due(simd, substep, Against::SOFT_EDGE));
        vectorized!(simd, self.measure_due(simd, substep, Against::MESH_TRIANGLE));
        vectorized!(simd, self.measure_due(simd, substep, Against::ROUNDED_BOX));
    }

    #[inline(always)]
    fn measure_due<S: Simd>(&mut self, simd: S, substep: &Substep<'_>, against: Against) {
        let (due, travel) = (&self.due[usize::from(against.index())], self.travel.unwrap_or(0.0));
        for first in (0..due.len()).step_by(LANES) {
            let (indices, lanes) = batch_at(simd, due, first);
            let links = map_lanes(&indices, |&index| &self.links[index as usize]);
            let pairings = map_lanes(&links, |link| &self.pairings[link.pairing as usize]);
            let contacts = map_lanes(&indices, |&index| &self.contacts[index as usize]);
            let Measures { gaps, weights: [a, b, c, d], is_active, urgency } =
                measure(simd, substep, against, &contacts, &links, &pairings);
            let clear_until = (gaps.clearance.only(!is_active) + travel).to_array();
            let planes = scatter(gaps.normal, gaps.gap);
            let rest = scatter(V3::new(gaps.weights[0], gaps.weights[1], gaps.allowed_overlap), urgency);
            let active_bits = is_active.to_bitmask();
            for (lane, &index) in due[first..].iter().take(LANES).enumerate() {
                let (contact, [x, y, z, gap], [u, v, allowed_overlap, _]) =
                    (&mut self.contacts[index as usize], planes[lane], rest[lane]);
                let is_active = active_bits >> lane & 1 == 1;
                self.clear_until[index as usize] = clear_until[lane];
                contact.normal = Vec3::new(x, y, z);
                contact.gap = gap;
                contact.weights = Vec2::new(u, v);
                contact.allowed_overlap = allowed_overlap;
                contact.friction_impulse = if is_active { contact.friction_impulse } else { Vec3::ZERO };
                let active_state = if contact.is_active() { ContactState::ACTIVE } else { ContactState::NEW };
                contact.state = if is_active { active_state } else { ContactState::INACTIVE };
            }
            let weights = scatter(V3::new(a, b, c), d);
            for lane in each_lane(lanes & is_active) {
                self.active.push(*indices[lane]);
                let (points, urgency) = (links[lane].points, rest[lane][3]);
                let push =
                    self.pushes.list.push_mut(Push { points, weights: weights[lane], impulse: Vec3::ZERO, urgency });
                if pairings[lane].flags & (OWN_RIGID | OTHER_RIGID | ONE_WAY) != 0 {
                    leave_out_unmoved(push, pairings[lane]);
                }
                if pairings[lane].flags & (OWN_RIGID | OTHER_RIGID) != 0 {
                    self.proxy_pushes.push(ProxyPush {
                        proxy: pairings[lane].proxy,
                        linear: Vec3::ZERO,
                        angular: Vec3::ZERO,
                    });
                }
            }
        }
    }
}
