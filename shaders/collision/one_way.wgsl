// Keeps a point that takes substeps out of the colliders that it cannot move.

// What a point collides as.
struct Ball {
    radius: f32,
    sqrt_friction: f32,
    restitution: f32,
    query_filter: QueryFilter,
    // Whether it meets a one-sided face only from the front, as a soft body's point does.
    passes_backs: bool,
    // What the log of impulses calls its owner, or 0 if it is not to be logged; and its inverse mass (1/kg).
    log_name: u32,
    inverse_mass: f32,
}

struct MovingPoint {
    // From the origin.
    position: vec3f,
    velocity: vec3f,
    // What bounces add to that, after the move.
    rebound: vec3f,
    // The speed of its hardest impact, or 0 (m/s); then that impact's normal, and the name of what it struck.
    speed: f32,
    normal: vec3f,
    struck: u32,
    // The nearest surface, if one is within its radius, and its name.
    support: Support,
    bearer: u32,
}

fn moving_point(position: vec3f, velocity: vec3f) -> MovingPoint {
    return MovingPoint(position, velocity, vec3f(), 0.0, vec3f(), 0u, Support(), 0u);
}

// Whether a gap closes to a touch in this substep, fast enough to bounce.
fn is_impact(gap: f32, speed: f32) -> bool {
    return (gap > TOUCH) & (gap + speed * uniforms.h <= TOUCH) & (speed < -BOUNCE_SPEED);
}

// A one-sided face that is within a point's thickness.
struct Touch {
    facing: vec3f,
    velocity: vec3f,
    // From its nearest point (m).
    offset: vec3f,
}

// Whether two pinch the point: they face each other, or slide over each other.
fn pinches(first: Touch, second: Touch) -> bool {
    let sliding = distance(first.velocity, second.velocity);
    return (dot(first.facing, second.facing) < PINCH_COSINE) | (sliding > PINCH_SPEED + PINCH_RATE * distance(first.offset, second.offset));
}

// Gives the point a velocity that does not cross a collider in the substep that begins `time` into the step.
// Its support is found for when it has moved for `lookahead` seconds.
fn collide_one_way(ball: Ball, origin: vec3f, time: f32, lookahead: f32, position: vec3f, velocity: vec3f) -> MovingPoint {
    var moving = moving_point(position, velocity);
    var support_gap = ball.radius + TOUCH;
    // The box has a margin all round, since one collider may deflect the point into the next.
    let margin = dot(abs(velocity), vec3f(uniforms.h)) + (ball.radius + TOUCH);
    var walk = walk_new(position + origin, position + origin, margin, ball.query_filter, false);
    let start = walk;
    var obstacle = Obstacle();
    var touched = Touch();
    var is_pinched = false;
    while next_collider(&walk, &obstacle) {
        let collider = obstacle.collider;
        let surface = nearest_surface(obstacle, moving.position + bracketed(origin - collider.position), time);
        let face = obstacle.triangle;
        let facing = cross(face.first + face.first_rate * time, face.second + face.second_rate * time);
        let is_limb = ball.passes_backs & obstacle.is_one_sided;
        if is_limb & !is_pinched & (surface.distance < (1.0 + THICKNESS_SLACK) * ball.radius) {
            let own = Touch(facing / safe_length(facing), surface.velocity, surface.normal * surface.distance);
            if all(touched.facing == vec3f()) {
                touched = own;
            } else if pinches(touched, own) {
                // It starts again, keeps midway between the two, and passes through all such faces.
                let across = (own.facing - touched.facing) * 0.5;
                moving = moving_point(position, velocity + across * dot(0.5 * (own.velocity + touched.velocity) - velocity, across));
                support_gap = ball.radius + TOUCH;
                walk = start;
                is_pinched = true;
            }
        }
        if is_limb & (is_pinched | (dot(surface.normal, facing) < 0.0)) {
            continue;
        }
        let gap = surface.distance - ball.radius;
        // What a turning surface carries must follow the chord of its circle, and not the tangent.
        let centripetal = cross(collider.spin, surface.velocity - collider.velocity);
        let inward = dot(centripetal, surface.normal);
        // A face that turns closes on a point in straight flight with this acceleration, as the wall of a drum does.
        let closing = inward - 2.0 * dot(cross(collider.spin, surface.normal), moving.velocity - surface.velocity);
        let acceleration = centripetal - surface.normal * inward + surface.normal * select(0.0, max(closing, 0.0), collider.kind == MESH);
        let carrying = surface.velocity + acceleration * (0.5 * uniforms.h);
        let relative = moving.velocity - carrying;
        let speed = dot(relative, surface.normal);
        let later_gap = max(gap + speed * lookahead, 0.0);
        if later_gap < support_gap {
            support_gap = later_gap;
            let least_speed = dot(carrying, surface.normal) - later_gap * (1.0 / uniforms.h);
            moving.support = Support(surface.normal, least_speed, carrying, ball.sqrt_friction * collider.sqrt_friction);
            moving.bearer = collider.name;
        }
        let least_normal_speed = max(gap, 0.0) * (-1.0 / uniforms.h);
        let is_hit = is_impact(gap, speed);
        if is_hit | (speed < least_normal_speed) {
            let bounce = speed * (-0.5 * (ball.restitution + collider.restitution));
            let leaving = max(least_normal_speed, speed);
            let rebound = select(0.0, max(bounce - leaving - dot(moving.rebound, surface.normal), 0.0), is_hit & (bounce > 0.0));
            let friction = select(ball.sqrt_friction * collider.sqrt_friction, 0.0, is_limb & (gap < -THICKNESS_SLACK * ball.radius));
            let along = slide(relative, surface.normal, (leaving - speed + rebound) * friction);
            let given = (relative - along - surface.normal * (leaving + rebound)) / ball.inverse_mass;
            log_impulse(ball.log_name, collider.name, given, moving.position + origin - surface.normal * ball.radius);
            moving.velocity = along + surface.normal * leaving + carrying;
            moving.rebound += surface.normal * rebound;
            if is_hit & (-speed > max(moving.speed, HIT_SPEED)) {
                moving = MovingPoint(moving.position, moving.velocity, moving.rebound, -speed, surface.normal, collider.name, moving.support, moving.bearer);
            }
        }
        moving.position += surface.normal * clamp(-gap, 0.0, select(PUSH_OUT_SPEED, EASE_OUT_SPEED, is_limb) * uniforms.h);
    }
    return moving;
}
