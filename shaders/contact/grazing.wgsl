// Keeps a point that only passes an edge from bumping into it.
//
// A speculative contact stops its point at the tangent plane of the nearest point. Beside an edge that plane is tilted, so a
// point that slides over a seam, or flies past a triangle, would meet a wall that is not there. Any plane that has the obstacle
// on one side and the point on the other is as safe, so the contact takes the one that the substep's motion crosses least.

// Whether a point moves far enough sideways by `shift` for that to matter.
fn may_graze(contact: Contact, shift: vec3f, thickness: f32) -> bool {
    let size = contact.gap - contact.allowed_overlap + thickness;
    return (size > CLEARANCE * thickness) & (length(cross(shift, contact.normal)) > GRAZING * size);
}

// Takes the plane with this `normal`, which the point starts `size` from, if that is better. Says whether it did.
fn try_plane(contact: ptr<function, Contact>, normal: vec3f, size: f32, shift: vec3f, thickness: f32) -> bool {
    let gap = size - thickness + (*contact).allowed_overlap;
    let is_better = (size > CLEARANCE * thickness) & (gap + dot(shift, normal) > (*contact).gap + dot(shift, (*contact).normal));
    if is_better {
        (*contact).normal = normal;
        (*contact).gap = gap;
    }
    return is_better;
}

// Tries the triangle's own plane, and the one at the point's closest approach.
fn past_triangle(contact: ptr<function, Contact>, position: vec3f, shift: vec3f, corners: mat3x3f, thickness: f32) {
    let offset = position - corners[0];
    let sides = mat2x3f(corners[1] - corners[0], corners[2] - corners[0]);
    let at = (*contact).weights;
    let later_at = nearest_on_triangle(offset + shift, sides[0], sides[1]).xy;
    let away = offset - sides * at;
    let later_away = offset + shift - sides * later_at;
    let share = along_edge(away, away - later_away).x;
    let face = face_normal(sides[0], sides[1]);
    let closest = mix(away, later_away, share);
    var normal = face * sign(dot(face, offset));
    for (var plane = 0u; plane < 2u; plane++) {
        let heights = normal * sides;
        if try_plane(contact, normal, dot(offset, normal) - max(max(heights.x, heights.y), 0.0), shift, thickness) {
            (*contact).weights = mix(at, later_at, share);
        }
        normal = select(vec3f(), closest / safe_length(closest), dot(closest, closest) > 1e-18);
    }
}

// To a point from the nearest of a box or a cylinder, in its axes.
fn away_from(body: ContactBody, point: vec3f) -> vec3f {
    let meridian = meridian_through(point, body.shape);
    let turned = enter_meridian(meridian, point);
    return leave_meridian(meridian, turned - clamp(turned, -body.extent, body.extent));
}

// Tries the plane at the point's closest approach to a rounded box or a cylinder.
fn past_box(contact: ptr<function, Contact>, position: vec3f, shift: vec3f, body: ContactBody, proxy: Proxy, thickness: f32) {
    let local = in_box(position, body, proxy);
    let later = local + rotate(conjugate(proxy.rotation), shift);
    let away = away_from(body, local);
    let later_away = away_from(body, later);
    let closest = mix(away, later_away, along_edge(away, away - later_away).x);
    let normal = select(vec3f(), closest / safe_length(closest), dot(closest, closest) > 1e-18);
    let reach = dot(body.extent, abs(enter_meridian(meridian_through(normal, body.shape), normal)));
    _ = try_plane(contact, rotate(proxy.rotation, normal), dot(local, normal) - reach, shift, thickness);
}
