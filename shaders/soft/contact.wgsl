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
        // The box allows for a turn of the velocity by one collider into the next.
        let start = point.position + origin;
        var walk = walk_new(start, start, element_sum(abs(point.velocity)) * tick.h + (body.thickness + TOUCH));
        loop {
            let address = next_collider(&walk);
            if address == 0u {
                break;
            }
            let collider = load_collider(address);
            let surface = nearest_surface(collider, point.position + (origin - collider.position), time);
            let gap = surface.distance - body.thickness;
            let relative = point.velocity - surface.velocity;
            let speed = dot(relative, surface.normal);
            let slowest = max(gap, 0.0) * (-1.0 / tick.h);
            if speed < slowest {
                let rebound = speed * (-0.5 * (body.restitution + collider.restitution));
                let leaving = select(slowest, rebound, (gap > TOUCH) & (speed < -BOUNCE_SPEED) & (rebound > 0.0));
                let along = slide(relative, surface.normal, (leaving - speed) * (body.grip * collider.grip));
                point.velocity = along + surface.normal * leaving + surface.velocity;
            }
            point.position += surface.normal * clamp(-gap, 0.0, PUSH_OUT_SPEED * tick.h);
        }
    }
    return point;
}
