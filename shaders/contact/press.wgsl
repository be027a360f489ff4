// Keeps a point that takes substeps out of the colliders that it cannot move.

// What a point collides as.
struct Ball {
    radius: f32,
    grip: f32,
    restitution: f32,
    sieve: Sieve,
}

struct Mover {
    // From the origin.
    position: vec3f,
    velocity: vec3f,
    // Of its hardest impact, or 0 (m/s).
    speed: f32,
    normal: vec3f,
    struck: u32,
}

// Gives the point a velocity that does not cross a collider in the substep that begins `time` into the step.
fn press(ball: Ball, origin: vec3f, time: f32, position: vec3f, velocity: vec3f) -> Mover {
    var mover = Mover(position, velocity, 0.0, vec3f(), 0u);
    // The box allows for a turn of the velocity by one collider into the next.
    let margin = dot(abs(velocity), vec3f(tick.h)) + (ball.radius + TOUCH);
    var walk = walk_new(position + origin, position + origin, margin, ball.sieve, false);
    var obstacle = Obstacle();
    while next_collider(&walk, &obstacle) {
        let collider = obstacle.collider;
        let surface = nearest_surface(obstacle, mover.position + (origin - collider.position), time);
        let gap = surface.distance - ball.radius;
        let relative = mover.velocity - surface.velocity;
        let speed = dot(relative, surface.normal);
        let slowest = max(gap, 0.0) * (-1.0 / tick.h);
        if speed < slowest {
            let rebound = speed * (-0.5 * (ball.restitution + collider.restitution));
            let leaving = select(slowest, rebound, (gap > TOUCH) & (speed < -BOUNCE_SPEED) & (rebound > 0.0));
            let along = slide(relative, surface.normal, (leaving - speed) * (ball.grip * collider.grip));
            mover.velocity = along + surface.normal * leaving + surface.velocity;
            if (gap > TOUCH) & (-speed > max(mover.speed, HIT_SPEED)) {
                mover = Mover(mover.position, mover.velocity, -speed, surface.normal, collider.name);
            }
        }
        mover.position += surface.normal * clamp(-gap, 0.0, PUSH_OUT_SPEED * tick.h);
    }
    return mover;
}
