// The gap and the normal of a contact.

// A point stays on the side that it was first measured on, even if it is pressed through; it can change sides only by
// going round an edge. A triangle of a `closed` body has only its outer side, and takes a point that `is_new` and just behind
// it to be there. Says whether the point is over the face.
fn against_triangle(contact: ptr<function, Contact>, position: vec3f, corners: mat3x3f, thickness: f32, closed: bool, is_new: bool) -> bool {
    let offset = position - corners[0];
    let first = corners[1] - corners[0];
    let second = corners[2] - corners[0];
    let at = nearest_on_triangle(offset, first, second);
    let away = offset - first * at.x - second * at.y;
    let face = face_normal(first, second);
    let height = dot(offset, face);
    // Its sign is the side that the point was on; it is 0 for a new contact.
    let last_side = dot((*contact).normal, face);
    var size = safe_length(away);
    var normal = away / size;
    if at.z > 0.0 {
        let is_outside = closed & ((height >= 0.0) | (is_new & (size < 2.0 * thickness)));
        let side = select(-1.0, 1.0, is_outside | (select(last_side, height, last_side == 0.0) >= 0.0));
        normal = face * side;
        size = height * side;
    } else if (height * last_side < 0.0) & (size < CLEARANCE * thickness) {
        // It was pressed through just beside this triangle, so the neighbour brings it back. This one only keeps its side,
        // and its gap is less than `FAR` so that it will allow no overlap.
        normal = (*contact).normal;
        size = 0.25 * FAR;
    }
    (*contact).normal = normal;
    (*contact).weights = at.xy;
    (*contact).gap = select(size - thickness, FAR, closed & (dot(normal, face) < 0.0));
    return at.z > 0.0;
}

// The unit normal of the triangle with these two sides, or zero if it has no face.
fn face_normal(first: vec3f, second: vec3f) -> vec3f {
    return select(vec3f(), normalize(cross(first, second)), has_face(first, second));
}

// A vertex inside a closed body, against the triangle that it is to leave by: along `direction`, or if that is zero, along the
// triangle's normal. Only a substep's worth of its overlap is pushed against, so it leaves at a steady speed.
fn toward_exit(contact: ptr<function, Contact>, position: vec3f, corners: mat3x3f, direction: vec3f, thickness: f32) {
    let offset = position - corners[0];
    let sides = mat2x3f(corners[1] - corners[0], corners[2] - corners[0]);
    (*contact).normal = select(direction, face_normal(sides[0], sides[1]), all(direction == vec3f()));
    (*contact).weights = nearest_on_triangle(offset, sides[0], sides[1]).xy;
    (*contact).gap = max(dot(offset - sides * (*contact).weights, (*contact).normal) - thickness, -INITIAL_OVERLAP_SPEED * uniforms.h);
    (*contact).allowed_overlap = 0.0;
}

// Like a point, an edge stays on the side of the other that it was first measured on. Says whether they cross: where an end is
// nearest, that vertex's own contact acts instead. The edges are the first two columns.
fn against_edge(contact: ptr<function, Contact>, ends: mat3x3f, other_ends: mat3x3f, thickness: f32) -> bool {
    let offset = ends[0] - other_ends[0];
    let own = ends[1] - ends[0];
    let other = other_ends[1] - other_ends[0];
    let at = nearest_on_edges(offset, own, other);
    let away = offset + own * at.x - other * at.y;
    var size = safe_length(away);
    var normal = away / size;
    if at.z > 0.0 {
        let across = normalize(cross(own, other));
        let height = dot(offset, across);
        let last_side = dot((*contact).normal, across);
        let side = select(-1.0, 1.0, select(last_side, height, last_side == 0.0) >= 0.0);
        normal = across * side;
        size = height * side;
    } else if (dot(normal, (*contact).normal) < 0.0) & (size < CLEARANCE * thickness) {
        // It was pressed through beside this edge, and only keeps its side.
        normal = (*contact).normal;
    }
    (*contact).normal = normal;
    (*contact).weights = at.xy;
    (*contact).gap = size - thickness;
    return at.z > 0.0;
}

// Whether `direction` is not behind a triangle.
fn faces(corners: mat3x3f, direction: vec3f) -> bool {
    return dot(face_normal(corners[1] - corners[0], corners[2] - corners[0]), direction) > -GRAZING;
}

// Puts a surface that is first found just inside a box's corner or edge on the `outward` side of it.
fn keep_outside_box(contact: ptr<function, Contact>, outward: vec3f, thickness: f32) {
    if ((*contact).gap < -0.5 * thickness) & (dot((*contact).normal, outward) > PRESSING) {
        (*contact).normal = -(*contact).normal;
        (*contact).gap = -(*contact).gap - 2.0 * thickness;
    }
}

fn in_box(position: vec3f, body: ContactBody, proxy: Proxy) -> vec3f {
    return rotate(conjugate(proxy.rotation), position - proxy.center) - body.origin;
}

fn against_box(contact: ptr<function, Contact>, position: vec3f, body: ContactBody, proxy: Proxy, thickness: f32) {
    let unturned = in_box(position, body, proxy);
    let meridian = meridian_through(unturned, body.shape);
    let local = enter_meridian(meridian, unturned);
    let beyond = abs(local) - body.extent;
    let deepest = max(max(beyond.x, beyond.y), beyond.z);
    let outside = max(beyond, vec3f());
    var face = select(vec3f(0.0, 0.0, 1.0), vec3f(0.0, 1.0, 0.0), beyond.y == deepest);
    face = select(face, vec3f(1.0, 0.0, 0.0), beyond.x == deepest);
    let away = normalize(select(face, outside, deepest > 1e-9));
    (*contact).normal = rotate(proxy.rotation, leave_meridian(meridian, select(away, -away, local < vec3f())));
    (*contact).gap = length(outside) + min(deepest, 0.0) - thickness;
}

// Hides from the solver the overlap that the contact was found with, which shrinks in each substep.
fn allow_initial_overlap(contact: ptr<function, Contact>) {
    let gap = (*contact).gap;
    let left = max(min((*contact).allowed_overlap - INITIAL_OVERLAP_SPEED * uniforms.h, -gap), 0.0);
    (*contact).allowed_overlap = select(left, FAR, gap > 0.5 * FAR);
    (*contact).gap = gap + (*contact).allowed_overlap;
}
