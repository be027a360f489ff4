// Finds the colliders near a point, and the nearest surface of each.
//
// Every collider is convex, so the tangent plane at the nearest point has the whole of it on one side: a point that
// is kept from crossing that plane cannot pass through, however fast it goes.

// A walk over the colliders whose bounds meet a box.
struct Walk {
    cursor: u32,
    low: vec3f,
    high: vec3f,
}

// To be asked before any thread has branched off. It reads the table, and not only its length: Mesa 26's software
// driver crashes if a buffer is first read in a loop that a vector's first thread does not enter.
fn has_colliders() -> bool {
    return min(load_node(0u).skip, tick.collider_end) > 0u;
}

fn walk_new(low: vec3f, high: vec3f, margin: f32) -> Walk {
    return Walk(0u, low - margin, high + margin);
}

// The address of the next collider, or 0 when there are no more.
fn next_collider(walk: ptr<function, Walk>) -> u32 {
    while (*walk).cursor < tick.collider_end {
        let node = load_node((*walk).cursor);
        let inside = (*walk).cursor + NODE_QUADS;
        (*walk).cursor = node.skip;
        if all((*walk).low <= node.high) && all((*walk).high >= node.low) {
            if node.leaf != 0u {
                return inside;
            }
            (*walk).cursor = inside;
        }
    }
    return 0u;
}

struct Surface {
    // Negative inside (m).
    distance: f32,
    normal: vec3f,
    velocity: vec3f,
}

// The surface nearest a point at `offset` from where the collider began the step, `time` into it.
fn nearest_surface(collider: Collider, offset: vec3f, time: f32) -> Surface {
    if collider.kind == PLANE {
        return Surface(dot(offset, collider.extent), collider.extent, vec3f());
    }
    let arm = offset - collider.velocity * time;
    var rotation = collider.rotation;
    if collider.kind == SPINNING_BOX {
        rotation = compose(small_rotation(collider.spin * time), rotation);
    }
    let local = rotate(conjugate(rotation), arm);
    let beyond = abs(local) - collider.extent;
    let deepest = max(max(beyond.x, beyond.y), beyond.z);
    var face = select(vec3f(0.0, 0.0, 1.0), vec3f(1.0, 0.0, 0.0), beyond.x == deepest);
    face = select(face, vec3f(0.0, 1.0, 0.0), beyond.y == deepest);
    let outside = max(beyond, vec3f());
    let clearance = safe_length(outside);
    // Just past a sharp edge the face goes on, so that a point slides over the seam between two boxes.
    let past_face = collider.rounding > 0.0 || clearance - deepest > SEAM;
    let away = select(face, outside * (1.0 / clearance), deepest > 1e-9 && past_face);
    let normal = rotate(rotation, select(away, -away, local < vec3f()));
    let distance = clearance + min(deepest, 0.0) - collider.rounding;
    return Surface(distance, normal, collider.velocity + cross(collider.spin, arm - normal * distance));
}

// The part of `velocity` along the surface, after Coulomb friction has taken up to `budget` (m/s) from it.
fn slide(velocity: vec3f, normal: vec3f, budget: f32) -> vec3f {
    let along = velocity - normal * dot(velocity, normal);
    return along * max(1.0 - budget / safe_length(along), 0.0);
}
