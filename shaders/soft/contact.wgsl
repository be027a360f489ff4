// One-way collision of points with the colliders, and the position update that ends a substep.

// Collides, and integrates positions over the substep that began `time` seconds into the step. A solid's nodes do not
// collide: its surface has done so in `tetrahedra`.
fn collide_and_move(body: Body, origin: vec3f, time: f32, before: Point) -> Point {
    var point = collide(body, origin, time, before, has_colliders() & !has(body, SOLID));
    point.position += point.velocity * uniforms.h;
    return point;
}

fn collide(body: Body, origin: vec3f, time: f32, before: Point, wanted: bool) -> Point {
    return with_rebound(before, meet_colliders(body, body.log_name, origin, time, 0.0, before, wanted));
}

fn meet_colliders(body: Body, log_name: u32, origin: vec3f, time: f32, lookahead: f32, point: Point, wanted: bool) -> MovingPoint {
    var moving = moving_point(point.position, point.velocity);
    if wanted & has(body, COLLIDES) & (point.inverse_mass > 0.0) {
        let ball = Ball(
            body.thickness,
            body.sqrt_friction,
            body.restitution,
            QueryFilter(body.layers, body.collides_with, WITHOUT_PROXY, 0u),
            true,
            log_name,
            point.inverse_mass,
        );
        var start = mat2x3f(vec3f(), point.velocity);
        if (opaque(uniforms.has_deforming) != 0u) & (time == 0.0) {
            start = leave_deforming(ball.query_filter, point.position + origin, point.velocity, body.thickness);
        }
        moving = collide_one_way(ball, origin, time, lookahead, point.position + start[0], start[1]);
    }
    return moving;
}

// The rebound is added to the velocity, and its travel taken off the position, so that it only acts from the next
// substep.
fn with_rebound(before: Point, moving: MovingPoint) -> Point {
    return Point(moving.position - moving.rebound * uniforms.h, before.inverse_mass, moving.velocity + moving.rebound, 0.0);
}
