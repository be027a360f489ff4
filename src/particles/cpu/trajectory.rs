//! Continuous collision for particles: follows each one's parabola through a step, and responds at each time of impact.
//!
//! The time of impact is found by conservative advancement (Mirtich 1996), here with a parabola. The gap to the tangent
//! plane at the nearest point is modelled as gap + speed·t + a·t²/2, where speed (m/s) and a (m/s²) are along the
//! normal. The particle advances to the first root, and the nearest point is found again.
//!
//! The twin of `shaders/particles/trajectory.wgsl`.

use crate::collision::{
    Ball, Obstacle, Piece, QueryBounds, SoftMeshes, Surface, TOUCH, Visitor, slide, visit_colliders, visit_soft_meshes,
};
use crate::kernel::{CpuStep, HIT_SPEED, HitRecord};
use crate::lanes::*;
use crate::particles::records::{Births, DIES, Emitter, REPORTS};

/// The most impacts in one step. After these a particle moves with the last surface until the step ends.
pub const MAX_BOUNCES: u32 = 4;
/// The most iterations in the search for one time of impact. A flat face needs one advance.
pub const MAX_ADVANCES: u32 = 6;
/// An obstacle rotates by at most this (rad) in one advance. The search gets eight more iterations for each such angle in
/// a step, up to `MAX_TURNS` of them.
pub const LARGEST_TURN: f32 = 0.2;
pub const MAX_TURNS: f32 = 32.0;
/// An advance toward a rotating obstacle may misjudge the gap by half the distance of the particle's centre, or by this
/// (m).
pub const MIN_SLACK: f32 = 1e-4;
/// A particle that rests on a rotating surface follows a parabola, with the surface's acceleration at this share of the
/// time left. Its errors of position and of velocity then cancel from step to step.
pub const RESTING_SAMPLE_TIME: f32 = 5.0 / 12.0;
/// A particle that moves with a surface is turned by at most this (rad), for which so many terms of a series are exact.
pub const MAX_FOLLOWED_TURN: f32 = 4.0;
pub const SERIES_TERMS: u32 = 9;
/// A path that dips into a surface by less than this share of its length does not hit: that much is rounding.
pub const GRAZE: f32 = 1e-5;

/// What a block of particles can hit, and what identifies them in the log of impacts.
pub struct SweepContext<'a> {
    pub step: &'a CpuStep<'a>,
    pub soft_meshes: &'a SoftMeshes,
    pub emitter: &'a Emitter,
    pub births: &'a Births,
    pub first_slot: u32,
}

/// A parabola, from the particle's current state.
#[derive(Clone, Copy)]
pub struct Trajectory<S: Simd> {
    pub position: V3<S>,
    pub velocity: V3<S>,
    pub acceleration: V3<S>,
    /// The time left in the step (s).
    pub time_left: F<S>,
}

impl<S: Simd> Trajectory<S> {
    #[inline(always)]
    pub fn advance(&mut self, time: F<S>) {
        let gained = self.acceleration * time;
        self.position += (self.velocity + gained * 0.5) * time;
        self.velocity += gained;
        self.time_left -= time;
    }

    /// The parabola's bounding box. It is a quadratic Bézier curve, so it lies within the triangle of its control
    /// points.
    #[inline(always)]
    fn bounds(&self) -> [V3<S>; 2] {
        let (start, half) = (self.position, self.time_left * 0.5);
        let apex = start + self.velocity * half;
        let end = apex + (self.velocity + self.acceleration * self.time_left) * half;
        [start.min(apex).min(end), start.max(apex).max(end)]
    }
}

/// The impacts of a step that are faster than `HIT_SPEED`.
#[derive(Clone, Copy)]
pub struct Impacts<S: Simd> {
    pub count: F<S>,
    /// The particle as it came to the first.
    pub position: V3<S>,
    pub velocity: V3<S>,
    pub time_left: F<S>,
}

impl<S: Simd> Impacts<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let zero = F::splat(simd, 0.0);
        Self { count: zero, position: V3::zero(simd), velocity: V3::zero(simd), time_left: zero }
    }

    #[inline(always)]
    fn note(&mut self, hit: &Hit<S>, trajectory: &Trajectory<S>) {
        let is_hard =
            hit.found & (hit.surface.velocity - trajectory.velocity).dot(hit.surface.normal).simd_gt(HIT_SPEED);
        let is_first = is_hard & self.count.simd_eq(0.0);
        self.position = trajectory.position.or(is_first, self.position);
        self.velocity = trajectory.velocity.or(is_first, self.velocity);
        self.time_left = is_first.select(trajectory.time_left, self.time_left);
        self.count = is_hard.select(self.count + 1.0, self.count);
    }
}

struct Hit<S: Simd> {
    found: Mask<S>,
    /// The time of impact, from now (s). With no hit it is all the time left.
    time: F<S>,
    /// Its `distance` is the gap: from the particle's surface, and not its centre.
    surface: Surface<S>,
    friction: F<S>,
    restitution: F<S>,
    /// The acceleration that a particle needs to stay on the surface as the collider rotates (m/s²).
    surface_acceleration: V3<S>,
    /// The surface's centripetal acceleration at the impact; 0 if the rotation leaves its shape in place (m/s²).
    centripetal: V3<S>,
    /// The collider's angular velocity (rad/s).
    spin: V3<S>,
    /// The collider's id, for the log of impacts.
    struck: U<S>,
    /// The obstacles that the search visited. A triangle counts as two, so that it never passes for a lone obstacle.
    nearby_count: F<S>,
    /// The box that was searched.
    searched: [V3<S>; 2],
}

struct SweepVisitor<'a, S: Simd> {
    dt: f32,
    ball: &'a Ball<S>,
    trajectory: &'a Trajectory<S>,
    hit: Hit<S>,
}

impl<S: Simd> Visitor<S> for SweepVisitor<'_, S> {
    #[inline(always)]
    fn visit(&mut self, obstacle: &impl Obstacle, piece: Piece, lanes: Mask<S>) {
        self.hit.nearby_count += F::splat(lanes.token(), if piece.is_triangle { 2.0 } else { 1.0 }).only(lanes);
        sweep(self.dt, self.ball, self.trajectory, obstacle, lanes, &mut self.hit);
    }
}

/// Sweeps the particle against `obstacle`, and replaces `hit` if the impact is earlier.
#[inline(always)]
fn sweep<S: Simd>(
    dt: f32,
    ball: &Ball<S>,
    trajectory: &Trajectory<S>,
    obstacle: &impl Obstacle,
    mut lanes: Mask<S>,
    hit: &mut Hit<S>,
) {
    let (simd, material) = (lanes.token(), obstacle.material());
    let mut offset = trajectory.position - obstacle.position();
    let mut velocity = trajectory.velocity;
    let mut time = F::splat(simd, 0.0);
    let (spin, turn_rate) = obstacle.spin();
    let most = MAX_ADVANCES + (8.0 * (turn_rate * dt / LARGEST_TURN).min(MAX_TURNS)) as u32;
    for advances in 1..=most {
        let surface = obstacle.nearest(offset, dt - trajectory.time_left + time);
        let (gap, time_to_hit) = (surface.distance - ball.radius, hit.time - time);
        let relative = velocity - surface.velocity;
        // The Coriolis term: a normal that rotates changes the gap of a particle that moves along the surface.
        let speed = relative.dot(surface.normal);
        let coriolis = relative.dot(surface.tilt) * 2.0;
        let mut normal_acceleration = trajectory.acceleration.dot(surface.normal) + coriolis;
        let (mut horizon, mut sure_gap) = (time_to_hit, gap.at_least(0.0));
        if turn_rate > 0.0 {
            let surface_acceleration = obstacle.surface_acceleration(surface.velocity);
            let tilting = surface.tilt.dot(surface.tilt);
            normal_acceleration -= surface_acceleration.dot(surface.normal) + tilting * surface.distance;
            // The parabola ignores the gap's third derivative, so a bound on that limits how far it may advance.
            let rates = relative.safe_length() * turn_rate + trajectory.acceleration.safe_length();
            let jerk = tilting.sqrt() * (surface_acceleration.safe_length() * 4.0 + rates * 3.0);
            let slack = (surface.distance * 0.5).at_least(MIN_SLACK);
            horizon = time_to_hit.at_most(LARGEST_TURN / turn_rate);
            horizon = horizon.at_most((slack * 6.0 / (jerk * horizon).at_least(TINY)).sqrt());
            // An error beyond the particle's radius would take its centre through a triangle.
            let error = jerk * horizon * horizon * horizon * (1.0 / 6.0);
            sure_gap = (gap - (error - (ball.radius * 0.5 + MIN_SLACK)).at_least(0.0)).at_least(0.0);
        }
        let sizes = relative.abs() + trajectory.acceleration.abs() * horizon;
        let clearance = sure_gap + (sizes.x + sizes.y + sizes.z) * horizon * GRAZE + 1e-9;
        let ends_inside = (clearance + (speed + normal_acceleration * horizon * 0.5) * horizon).simd_lt(0.0);
        let turns_inside = speed.simd_lt(0.0)
            & (speed + normal_acceleration * horizon).simd_gt(0.0)
            & (speed * speed).simd_gt(normal_acceleration * clearance * 2.0);
        let overlaps = gap.simd_lt(-TOUCH);
        let meets = ends_inside | turns_inside | overlaps;
        lanes &= meets | horizon.simd_lt(time_to_hit);
        if lanes.all_false() {
            return;
        }
        let is_there = overlaps | (gap.simd_le(TOUCH) & speed.simd_le(0.0)) | Mask::splat(simd, advances == most);
        let arrived = lanes & meets & is_there;
        hit.found |= arrived;
        hit.time = arrived.select(time, hit.time);
        hit.surface.distance = arrived.select(gap, hit.surface.distance);
        hit.surface.normal = surface.normal.or(arrived, hit.surface.normal);
        hit.surface.velocity = surface.velocity.or(arrived, hit.surface.velocity);
        let mut surface_acceleration = obstacle.surface_acceleration(surface.velocity);
        hit.centripetal = surface_acceleration.only(Mask::splat(simd, turn_rate > 0.0)).or(arrived, hit.centripetal);
        hit.spin = V3::splat(simd, spin).or(arrived, hit.spin);
        if turn_rate > 0.0 {
            let lead_time = ((trajectory.time_left - time) * RESTING_SAMPLE_TIME).at_most(LARGEST_TURN / turn_rate);
            surface_acceleration += V3::splat(simd, spin).cross(surface_acceleration) * lead_time;
        }
        hit.surface_acceleration =
            (surface_acceleration - surface.normal * coriolis.at_most(0.0)).or(arrived, hit.surface_acceleration);
        hit.struck = arrived.select(U::splat(simd, material.name), hit.struck);
        hit.friction = arrived.select(F::splat(simd, ball.sqrt_friction * material.sqrt_friction), hit.friction);
        hit.restitution =
            arrived.select(F::splat(simd, (ball.restitution + material.restitution) * 0.5), hit.restitution);
        lanes &= !arrived;
        if lanes.all_false() {
            return;
        }
        // The first root of the gap's parabola, in the form that avoids cancellation.
        let (gap, closing) = (sure_gap, speed.simd_lt(0.0));
        let sum = speed.abs() + (speed * speed - normal_acceleration * gap * 2.0).at_least(0.0).sqrt();
        let root = closing.select(gap * 2.0, sum) / closing.select(sum, -normal_acceleration).at_least(TINY);
        let advance_time = meets.select(root.at_most(horizon), horizon).only(lanes);
        offset += (velocity + trajectory.acceleration * (advance_time * 0.5)) * advance_time;
        velocity += trajectory.acceleration * advance_time;
        time += advance_time;
    }
}

/// The earliest impact in the time that is left.
#[inline(always)]
fn first_hit<S: Simd>(
    SweepContext { step, soft_meshes, .. }: &SweepContext<'_>,
    ball: &Ball<S>,
    trajectory: &Trajectory<S>,
    lanes: Mask<S>,
) -> Hit<S> {
    let (zero, nothing) = (F::splat(lanes.token(), 0.0), V3::zero(lanes.token()));
    let surface = Surface { distance: zero, normal: nothing, velocity: nothing, tilt: nothing };
    let [low, high] = trajectory.bounds();
    let hit = Hit {
        nearby_count: zero,
        searched: [low, high],
        found: Mask::splat(lanes.token(), false),
        time: trajectory.time_left,
        surface,
        friction: zero,
        restitution: zero,
        surface_acceleration: nothing,
        centripetal: nothing,
        spin: nothing,
        struck: U::splat(lanes.token(), 0),
    };
    let dt = step.uniforms.dt;
    let query = QueryBounds::new(low, high, ball.radius + TOUCH, lanes);
    let mut visitor = SweepVisitor { dt, ball, trajectory, hit };
    visit_colliders(step.colliders, dt, &query, &ball.query_filter, &mut visitor);
    if !soft_meshes.is_empty() {
        vectorized!(lanes.token(), visit_soft_meshes(soft_meshes, &query, &ball.query_filter, &mut visitor));
    }
    visitor.hit
}

/// Applies restitution and Coulomb friction. A particle that comes to rest is given the acceleration that slides it
/// along the surface for the rest of the step. `last_normal` is that of the last surface that it rested on.
#[inline(always)]
fn respond<S: Simd>(dt: f32, hit: &Hit<S>, trajectory: &mut Trajectory<S>, last_normal: &mut V3<S>) {
    let normal = hit.surface.normal;
    let relative = trajectory.velocity - hit.surface.velocity;
    let speed = relative.dot(normal);
    let leaving = speed.at_least(0.0) - speed.at_most(0.0) * hit.restitution;
    // A bounce that would land again within two steps becomes resting contact.
    let comes_to_rest = leaving.simd_le((trajectory.acceleration - hit.centripetal).dot(normal) * -dt);
    let leaving = leaving.only(!comes_to_rest);
    let mut start = slide(relative, normal, hit.friction * (leaving - speed).at_least(0.0)) + normal * leaving;

    let free = start + (trajectory.acceleration - hit.surface_acceleration) * trajectory.time_left;
    let mut end = slide(free, normal, hit.friction * (-free.dot(normal)).at_least(0.0));
    // Between two surfaces it can move only along their crease.
    let crease = normal.cross(*last_normal);
    let squared = crease.dot(crease);
    let wedged = comes_to_rest & squared.simd_gt(1e-4) & (start + end).dot(*last_normal).simd_lt(0.0);
    if wedged.any_true() {
        let scale = 1.0 / squared.at_least(1e-4);
        start = (crease * (start.dot(crease) * scale)).or(wedged, start);
        end = (crease * (end.dot(crease) * scale)).or(wedged, end);
    }
    let resting = hit.found & comes_to_rest;
    trajectory.position -= (normal * hit.surface.distance.at_most(0.0)).only(hit.found);
    trajectory.velocity = (start + hit.surface.velocity).or(hit.found, trajectory.velocity);
    trajectory.acceleration = ((end - start) * (1.0 / trajectory.time_left.at_least(1e-9)) + hit.surface_acceleration)
        .or(resting, trajectory.acceleration);
    *last_normal = normal.or(resting, *last_normal);
}

/// Moves a particle with the surface that it has hit, around the collider's axis, to the end of the step.
#[inline(always)]
fn follow_surface<S: Simd>(hit: &Hit<S>, radius: F<S>, trajectory: &mut Trajectory<S>) {
    // The particle's centre goes round with the surface, at its radius from that.
    let lever = hit.spin.cross(hit.surface.normal * radius).only(hit.centripetal.dot(hit.centripetal).simd_gt(0.0));
    let (time, centripetal) = (trajectory.time_left, hit.centripetal + hit.spin.cross(lever));
    let centripetal_rate = hit.spin.cross(centripetal) * time;
    // Rodrigues' rotation formula: sin θ/θ, (1 − cos θ)/θ² and (θ − sin θ)/θ³, from Taylor series in the squared angle.
    let squared = (hit.spin.dot(hit.spin) * time * time).at_most(MAX_FOLLOWED_TURN * MAX_FOLLOWED_TURN);
    let (mut second, mut third) = (F::splat(time.token(), 1.0), F::splat(time.token(), 1.0));
    for term in (2..=SERIES_TERMS).rev().map(|term| 2.0 * term as f32) {
        second = 1.0 - second * squared * (1.0 / (term * (term - 1.0)));
        third = 1.0 - third * squared * (1.0 / (term * (term + 1.0)));
    }
    let (first, second, third) = (1.0 - third * squared * (1.0 / 6.0), second * 0.5, third * (1.0 / 6.0));
    trajectory.position +=
        (hit.surface.velocity + lever + (centripetal * second + centripetal_rate * third) * time) * time;
    trajectory.velocity += (centripetal * first + centripetal_rate * second) * time;
}

/// Whether a particle cannot hit anything else after this impact: the obstacle was the only one near and does not
/// rotate, and the new parabola is within the box that was searched.
#[inline(always)]
fn can_skip_search<S: Simd>(hit: &Hit<S>, trajectory: &Trajectory<S>) -> Mask<S> {
    let [low, high] = trajectory.bounds();
    let beyond = (hit.searched[0] - low).max(high - hit.searched[1]);
    let is_within = beyond.x.at_least(beyond.y).at_least(beyond.z).simd_lt(0.5 * TOUCH);
    hit.nearby_count.simd_lt(1.5) & is_within & hit.surface_acceleration.dot(hit.surface_acceleration).simd_eq(0.0)
}

/// Logs the impacts that are faster than `HIT_SPEED`. Returns the lanes that those kill.
#[inline(always)]
fn report_impacts<S: Simd>(
    context: &SweepContext<'_>,
    ball: &Ball<S>,
    hit: &Hit<S>,
    trajectory: &Trajectory<S>,
) -> Mask<S> {
    let (emitter, normal) = (context.emitter, hit.surface.normal);
    let speeds = (hit.surface.velocity - trajectory.velocity).dot(normal).only(hit.found);
    let hard = speeds.simd_gt(HIT_SPEED);
    if emitter.flags & REPORTS != 0 && hard.any_true() {
        let points = trajectory.position - normal * ball.radius;
        for lane in (0..LANES).filter(|&lane| speeds[lane] > HIT_SPEED) {
            context.step.new_hits.add(HitRecord {
                point: points.lane(lane),
                speed: speeds[lane],
                normal: normal.lane(lane),
                struck: hit.struck[lane],
                step: context.step.uniforms.step,
                emitter: emitter.name,
                number: context.births.number_of(emitter, context.first_slot + lane as u32),
                spare: 0,
            });
        }
    }
    hard & Mask::splat(hard.token(), emitter.flags & DIES != 0)
}

/// Advances `trajectory` to the end of the step. Returns the lanes that an impact killed.
#[inline(always)]
pub fn move_and_collide<S: Simd>(
    context: &SweepContext<'_>,
    ball: &Ball<S>,
    trajectory: &mut Trajectory<S>,
    mut impacts: Option<&mut Impacts<S>>,
) -> Mask<S> {
    let mut lanes = trajectory.time_left.simd_gt(0.0);
    let mut last_normal = V3::zero(lanes.token());
    let mut killed = Mask::splat(lanes.token(), false);
    for bounce in 1..=MAX_BOUNCES {
        let hit = first_hit(context, ball, trajectory, lanes);
        trajectory.advance(hit.time);
        if hit.found.all_false() {
            break;
        }
        if let Some(impacts) = &mut impacts {
            impacts.note(&hit, trajectory);
        }
        if context.emitter.flags & (REPORTS | DIES) != 0 {
            killed |= report_impacts(context, ball, &hit, trajectory);
        }
        respond(context.step.uniforms.dt, &hit, trajectory, &mut last_normal);
        let skips_search = hit.found & can_skip_search(&hit, trajectory);
        trajectory.advance(trajectory.time_left.only(skips_search));
        lanes = hit.found & !killed & !skips_search;
        if lanes.all_false() {
            break;
        }
        if bounce == MAX_BOUNCES {
            follow_surface(&hit, ball.radius, trajectory);
        }
    }
    killed
}
