// Keeps a point out of the colliders, and moves it.

// Ends the substep that began `time` into the step.
fn collide_and_move(body: Body, origin: vec3f, time: f32, before: Point) -> Point {
    var point = collide(body, origin, time, before, has_colliders() & !has(body, SOLID));
    point.position += point.velocity * tick.h;
    return point;
}

fn collide(body: Body, origin: vec3f, time: f32, before: Point, wanted: bool) -> Point {
    var point = before;
    if wanted & has(body, COLLIDES) & (point.inverse_mass > 0.0) {
        let ball = Ball(body.thickness, body.grip, body.restitution, Sieve(body.layers, body.collides_with, NO_PARTY, 0u));
        let mover = press(ball, origin, time, point.position, point.velocity);
        point.position = mover.position - mover.rebound * tick.h;
        point.velocity = mover.velocity + mover.rebound;
    }
    return point;
}
