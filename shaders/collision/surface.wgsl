// The nearest surface of a collider.
//
// Every obstacle is convex, so the tangent plane at the nearest point has the whole of it on one side: a point that
// is kept from crossing that plane cannot pass through, however fast it goes.

struct Surface {
    // Negative inside (m).
    distance: f32,
    normal: vec3f,
    velocity: vec3f,
    // How fast the normal of a triangle or of a turning collider turns (1/s).
    tilt: vec3f,
}

// The cosine and the sine of the turn about y that takes the x-y plane through a point, if the shape is a cylinder. One that is turned so
// meets the point as a box does.
fn meridian_through(point: vec3f, kind: u32) -> vec2f {
    let radius = length(point.xz);
    return select(vec2f(1.0, 0.0), point.xz / radius, (kind == CYLINDER) & (radius > 1e-9));
}

fn enter_meridian(meridian: vec2f, vector: vec3f) -> vec3f {
    return vec3f(dot(vector.xz, meridian), vector.y, vector.z * meridian.x - vector.x * meridian.y);
}

fn leave_meridian(meridian: vec2f, vector: vec3f) -> vec3f {
    return enter_meridian(vec2f(meridian.x, -meridian.y), vector);
}

// The surface nearest a point at `offset` from where the collider began the step, `time` into it.
fn nearest_on_collider(collider: Collider, offset: vec3f, time: f32) -> Surface {
    if collider.kind == PLANE {
        return Surface(dot(offset, collider.extent), collider.extent, vec3f(), vec3f());
    }
    let arm = offset - collider.velocity * time;
    let unturned = rotate(conjugate(collider.rotation), arm);
    let meridian = meridian_through(unturned, collider.kind);
    let local = enter_meridian(meridian, unturned);
    let beyond = abs(local) - collider.extent;
    let deepest = max(max(beyond.x, beyond.y), beyond.z);
    var face = select(vec3f(0.0, 0.0, 1.0), vec3f(1.0, 0.0, 0.0), beyond.x == deepest);
    face = select(face, vec3f(0.0, 1.0, 0.0), beyond.y == deepest);
    let outside = max(beyond, vec3f());
    let clearance = safe_length(outside);
    // Just past a sharp edge the face goes on, so that a point slides over the seam between two boxes.
    let past_face = collider.rounding > 0.0 || clearance - deepest > SEAM;
    let away = select(face, outside * (1.0 / clearance), deepest > 1e-9 && past_face);
    let normal = rotate(collider.rotation, leave_meridian(meridian, select(away, -away, local < vec3f())));
    let distance = clearance + min(deepest, 0.0) - collider.rounding;
    return Surface(distance, normal, collider.velocity + cross(collider.spin, arm - normal * distance), vec3f());
}

// The part of `velocity` along the surface, after Coulomb friction has taken up to `budget` (m/s) from it.
fn slide(velocity: vec3f, normal: vec3f, budget: f32) -> vec3f {
    let along = velocity - normal * dot(velocity, normal);
    return along * max(1.0 - budget / safe_length(along), 0.0);
}
