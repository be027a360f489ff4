// Continuous collision for particles: follows each one's parabola through a step, and responds at each time of impact.
//
// The time of impact is found by conservative advancement (Mirtich 1996), here with a parabola. The gap to the tangent
// plane at the nearest point is modelled as gap + speed·t + a·t²/2, where speed (m/s) and a (m/s²) are along the
// normal. The particle advances to the first root, and the nearest point is found again.

// A parabola, from the particle's current state.
struct Trajectory {
    position: vec3f,
    velocity: vec3f,
    acceleration: vec3f,
    // The time left in the step (s).
    time_left: f32,
}

fn advance(trajectory: Trajectory, time: f32) -> Trajectory {
    let gained = trajectory.acceleration * time;
    let position = trajectory.position + (trajectory.velocity + gained * 0.5) * time;
    return Trajectory(position, trajectory.velocity + gained, trajectory.acceleration, trajectory.time_left - time);
}

struct Hit {
    found: bool,
    // The time of impact, from now (s). With no hit it is all the time left.
    time: f32,
    // Its `distance` is the gap: from the particle's surface, and not its centre.
    surface: Surface,
    friction: f32,
    restitution: f32,
    // The acceleration that a particle needs to stay on the surface as the collider rotates (m/s²).
    surface_acceleration: vec3f,
    // The surface's centripetal acceleration at the impact; 0 if the rotation leaves its shape in place (m/s²).
    centripetal: vec3f,
    // The collider's angular velocity (rad/s).
    spin: vec3f,
    // The collider's id, for the log of impacts.
    struck: u32,
}

// Sweeps the particle against `obstacle`, and replaces `hit` if the impact is earlier.
fn sweep(ball: Ball, trajectory: Trajectory, obstacle: Obstacle, hit: ptr<function, Hit>) {
    let collider = obstacle.collider;
    var offset = trajectory.position - collider.position;
    var velocity = trajectory.velocity;
    var time = 0.0;
    let turns = f32(collider.turn_rate > 0.0);
    let longest = LARGEST_TURN / max(collider.turn_rate, 1e-9);
    let most = MAX_ADVANCES + u32(8.0 * min(collider.turn_rate * uniforms.dt / LARGEST_TURN, MAX_TURNS));
    for (var advances = 1u; advances <= most; advances++) {
        let surface = nearest_surface(obstacle, offset, uniforms.dt - trajectory.time_left + time);
        let gap = surface.distance - ball.radius;
        let time_to_hit = (*hit).time - time;
        let relative = velocity - surface.velocity;
        let speed = dot(relative, surface.normal);
        // The Coriolis term: a normal that rotates changes the gap of a particle that moves along the surface.
        let coriolis = dot(relative, surface.tilt) * 2.0;
        let surface_acceleration = cross(collider.spin, surface.velocity - collider.velocity);
        let inward = dot(surface_acceleration, surface.normal) + dot(surface.tilt, surface.tilt) * surface.distance;
        let normal_acceleration = dot(trajectory.acceleration, surface.normal) + coriolis - inward * turns;
        // The parabola ignores the gap's third derivative, so a bound on that limits how far it may advance.
        let rates = length(relative) * collider.turn_rate + length(trajectory.acceleration);
        let jerk = length(surface.tilt) * (length(surface_acceleration) * 4.0 + rates * 3.0) * turns;
        let slack = max(surface.distance * 0.5, MIN_SLACK);
        let horizon = min(min(time_to_hit, longest), sqrt(slack * 6.0 / max(jerk * min(time_to_hit, longest), TINY)));
        let sizes = abs(relative) + abs(trajectory.acceleration) * horizon;
        // An error beyond the particle's radius would take its centre through a triangle.
        let error = jerk * horizon * horizon * horizon * (1.0 / 6.0);
        let sure_gap = max(gap - max(error - (ball.radius * 0.5 + MIN_SLACK), 0.0), 0.0);
        let clearance = sure_gap + (sizes.x + sizes.y + sizes.z) * horizon * GRAZE + 1e-9;
        let ends_inside = clearance + (speed + normal_acceleration * horizon * 0.5) * horizon < 0.0;
        let turns_inside = (speed < 0.0) & (speed + normal_acceleration * horizon > 0.0)
            & (speed * speed > normal_acceleration * clearance * 2.0);
        let overlaps = gap < -TOUCH;
        let meets = ends_inside | turns_inside | overlaps;
        if !(meets | (horizon < time_to_hit)) {
            return;
        }
        if meets & (overlaps | ((gap <= TOUCH) & (speed <= 0.0)) | (advances == most)) {
            let restitution = (ball.restitution + collider.restitution) * 0.5;
            let lead_time = min((trajectory.time_left - time) * RESTING_SAMPLE_TIME, longest) * turns;
            let mean_acceleration = surface_acceleration + cross(collider.spin, surface_acceleration) * lead_time
                - surface.normal * min(coriolis, 0.0);
            let met = Surface(gap, surface.normal, surface.velocity, surface.tilt);
            let friction = ball.sqrt_friction * collider.sqrt_friction;
            let centripetal = surface_acceleration * turns;
            *hit = Hit(
                true, time, met, friction, restitution, mean_acceleration, centripetal, collider.spin, collider.name,
            );
            return;
        }
        // The first root of the gap's parabola, in the form that avoids cancellation.
        let closing = speed < 0.0;
        let sum = abs(speed) + sqrt(max(speed * speed - normal_acceleration * sure_gap * 2.0, 0.0));
        let root = select(sum, sure_gap * 2.0, closing) / max(select(-normal_acceleration, sum, closing), TINY);
        let advance_time = select(horizon, min(root, horizon), meets);
        offset += (velocity + trajectory.acceleration * (advance_time * 0.5)) * advance_time;
        velocity += trajectory.acceleration * advance_time;
        time += advance_time;
    }
}

// The earliest impact in the time that is left.
fn first_hit(ball: Ball, trajectory: Trajectory, soft_meshes: bool) -> Hit {
    var hit = Hit(false, trajectory.time_left, Surface(), 0.0, 0.0, vec3f(), vec3f(), vec3f(), 0u);
    // A parabola is a quadratic Bézier curve, so it lies within the triangle of its control points.
    let start = trajectory.position;
    let apex = start + trajectory.velocity * (trajectory.time_left * 0.5);
    let end = apex + (trajectory.velocity + trajectory.acceleration * trajectory.time_left)
        * (trajectory.time_left * 0.5);
    var walk = walk_new(
        min(min(start, apex), end), max(max(start, apex), end), ball.radius + TOUCH, ball.query_filter, soft_meshes,
    );
    var obstacle = Obstacle();
    while next_obstacle(&walk, &obstacle) {
        sweep(ball, trajectory, obstacle, &hit);
    }
    return hit;
}

// Applies restitution and Coulomb friction. A particle that comes to rest is given the acceleration that slides it
// along the surface for the rest of the step. `last_normal` is that of the last surface that it rested on.
fn respond(hit: Hit, trajectory: Trajectory, last_normal: ptr<function, vec3f>) -> Trajectory {
    let normal = hit.surface.normal;
    let relative = trajectory.velocity - hit.surface.velocity;
    let speed = dot(relative, normal);
    var leaving = max(speed, 0.0) - min(speed, 0.0) * hit.restitution;
    // A bounce that would land again within two steps becomes resting contact.
    let comes_to_rest = leaving <= dot(trajectory.acceleration - hit.centripetal, normal) * -uniforms.dt;
    leaving = select(leaving, 0.0, comes_to_rest);
    var start = slide(relative, normal, hit.friction * max(leaving - speed, 0.0)) + normal * leaving;

    var acceleration = trajectory.acceleration;
    if comes_to_rest {
        let free = start + (trajectory.acceleration - hit.surface_acceleration) * trajectory.time_left;
        var end = slide(free, normal, hit.friction * max(-dot(free, normal), 0.0));
        // Between two surfaces it can move only along their crease.
        let crease = cross(normal, *last_normal);
        let squared = dot(crease, crease);
        if squared > 1e-4 && dot(start + end, *last_normal) < 0.0 {
            start = crease * (dot(start, crease) / squared);
            end = crease * (dot(end, crease) / squared);
        }
        acceleration = (end - start) * (1.0 / max(trajectory.time_left, 1e-9)) + hit.surface_acceleration;
        *last_normal = normal;
    }
    let position = trajectory.position - normal * min(hit.surface.distance, 0.0);
    return Trajectory(position, start + hit.surface.velocity, acceleration, trajectory.time_left);
}

// Moves a particle with the surface that it has hit, around the collider's axis, to the end of the step.
fn follow_surface(hit: Hit, radius: f32, trajectory: Trajectory) -> Trajectory {
    // The particle's centre goes round with the surface, at its radius from that.
    let lever = select(vec3f(), cross(hit.spin, hit.surface.normal * radius), any(hit.centripetal != vec3f()));
    let time = trajectory.time_left;
    let centripetal = hit.centripetal + cross(hit.spin, lever);
    let centripetal_rate = cross(hit.spin, centripetal) * time;
    // Rodrigues' rotation formula: sin θ/θ, (1 − cos θ)/θ² and (θ − sin θ)/θ³, from Taylor series in the squared angle.
    let squared = min(dot(hit.spin, hit.spin) * time * time, MAX_FOLLOWED_TURN * MAX_FOLLOWED_TURN);
    var series = vec2f(1.0);
    for (var term = f32(2u * SERIES_TERMS); term > 2.0; term -= 2.0) {
        series = 1.0 - series * squared / (term * vec2f(term - 1.0, term + 1.0));
    }
    let terms = vec3f(1.0 - series.y * squared / 6.0, series / vec2f(2.0, 6.0));
    let position = trajectory.position
        + (hit.surface.velocity + lever + (centripetal * terms.y + centripetal_rate * terms.z) * time) * time;
    return Trajectory(
        position,
        trajectory.velocity + (centripetal * terms.x + centripetal_rate * terms.y) * time,
        trajectory.acceleration,
        time,
    );
}

// The impacts faster than `HIT_SPEED`, and the particle as it came to the first. Only `step_relatives` reads them.
var<private> impact_count: u32;
var<private> first_impact: Trajectory;

// Advances `trajectory` to the end of the step. Returns whether an impact killed the particle.
fn move_and_collide(
    emitter: Emitter,
    ball: Ball,
    number: u32,
    soft_meshes: bool,
    trajectory: ptr<function, Trajectory>,
) -> bool {
    var last_normal = vec3f();
    var hit = Hit();
    for (var bounce = 0u; bounce < MAX_BOUNCES; bounce++) {
        hit = first_hit(ball, *trajectory, soft_meshes);
        *trajectory = advance(*trajectory, hit.time);
        if !hit.found {
            return false;
        }
        let normal = hit.surface.normal;
        let speed = dot(hit.surface.velocity - (*trajectory).velocity, normal);
        if (speed > HIT_SPEED) & (impact_count == 0u) {
            first_impact = *trajectory;
        }
        impact_count += u32(speed > HIT_SPEED);
        if ((emitter.flags & REPORTS) != 0u) & (speed > HIT_SPEED) {
            log_hit(emitter.name, number, hit.struck, (*trajectory).position - normal * ball.radius, normal, speed);
        }
        if ((emitter.flags & DIES) != 0u) & (speed > HIT_SPEED) {
            return true;
        }
        *trajectory = respond(hit, *trajectory, &last_normal);
    }
    *trajectory = follow_surface(hit, ball.radius, *trajectory);
    return false;
}
