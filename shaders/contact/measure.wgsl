// Measures a contact of any kind.

// Sets a contact's gap, normal and weights, and gives its `urgency`, or 0 if it is not active in this substep.
fn measure(contact: ptr<function, Contact>, own: ContactBody, other: ContactBody) -> f32 {
    let is_new = all((*contact).normal == vec3f()) & remembers_side(own, other);
    (*contact).normal *= f32(remembers_side(own, other));
    let of_edges = is_edge(own, (*contact).point);
    // A closed body has only its outer side.
    let is_one_sided = ((*contact).body != (*contact).other) & is_soft(own);
    // An edge's third corner is loaded only to tell that side.
    let own_count = select(1u, select(2u, 3u, is_one_sided & has(own, CLOSED)), of_edges);
    let other_count = select(3u, select(2u, 3u, is_one_sided & has(other, CLOSED)), of_edges);
    let ends = load_points(own, own_side(*contact, own).indices, own_count, SUPPORTED);
    var corners = Corners();
    var proxy = Proxy();
    if other.kind != RIGID {
        corners = load_points(other, other_side(*contact, own, other).indices, other_count, SUPPORTED);
    } else {
        proxy = proxy_of(other);
        if other.shape == MESH {
            let local = mesh_corners(other.triangles + (*contact).piece);
            corners.positions[0] = proxy.center + rotate(proxy.rotation, local[0] + other.origin);
            corners.positions[1] = proxy.center + rotate(proxy.rotation, local[1] + other.origin);
            corners.positions[2] = proxy.center + rotate(proxy.rotation, local[2] + other.origin);
        }
    }

    let position = ends.positions[0];
    let thickness = ends.radius + other.radius;
    let is_box = (other.kind == RIGID) & (other.shape != MESH);
    var can_touch = true;
    // Whether the nearest part of the obstacle is an edge or a corner.
    var is_beside = is_box;
    if of_edges {
        can_touch = against_edge(contact, ends.positions, corners.positions, thickness);
        can_touch &= (own_count < 3u) | faces(ends.positions, -(*contact).normal);
        can_touch &= (other_count < 3u) | faces(corners.positions, (*contact).normal);
    } else if is_box {
        against_box(contact, position, other, proxy, thickness);
    } else if ((*contact).piece & BURIED) != 0u {
        toward_exit(contact, position, corners.positions, exit_direction(own, other), thickness);
    } else {
        is_beside = !against_triangle(contact, position, corners.positions, thickness, is_one_sided & has(other, CLOSED), is_new);
    }
    (*contact).gap = select((*contact).gap, FAR, ends.radius < 0.0);
    if is_new & (own.kind == RIGID) {
        keep_outside_box(contact, outward(own, (*contact).point), thickness);
    }
    allow_initial_overlap(contact);

    let at = (*contact).weights;
    let own_velocity = ends.velocities * select(vec3f(1.0, 0.0, 0.0), vec3f(1.0 - at.x, at.x, 0.0), of_edges);
    let arm = position - (*contact).normal * ends.radius - proxy.center;
    let past_proxy = own_velocity - (proxy.velocity + cross(proxy.spin.xyz, arm));
    var velocity = past_proxy - corners.velocities * select(barycentric(at), vec3f(1.0 - at.y, at.y, 0.0), of_edges);
    var is_active = can_touch & closes(*contact, velocity);
    if is_active & is_beside & may_graze(*contact, velocity * uniforms.h, thickness) {
        if is_box {
            past_box(contact, position, velocity * uniforms.h, other, proxy, thickness);
        } else {
            past_triangle(contact, position, velocity * uniforms.h, corners.positions, thickness);
        }
        velocity = past_proxy - corners.velocities * barycentric((*contact).weights);
        is_active = closes(*contact, velocity);
    }
    return select(0.0, urgency_of(*contact, own, other, velocity), is_active);
}
