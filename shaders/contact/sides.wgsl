// The two sides of a contact: how each moves, how it gives way, and how it takes an impulse.

// A proxy's sums are velocities, each in two words: units of 1/65536 m/s, and units of 1/65536 of those.
const WIDE_SCALE = 65536.0;
// Among a proxy's words in `atomics`: the first of its angular sum, and the count of its active contacts.
const PROXY_ANGULAR = 6u;
const PROXY_COUNT = 12u;
// One addition is clamped to this, which an `i32` holds.
const LARGEST_TERM = 2e9;

// Up to three contact points of a body, with their weights; or a rigid body's proxy.
struct Side {
    body: ContactBody,
    indices: vec3u,
    weights: vec3f,
}

// A side at the position of a contact.
struct SideMotion {
    velocity: vec3f,
    // What is expected to be added to that in this substep.
    expected_change: vec3f,
    // The change of speed that a unit impulse gives, with the mass split (1/kg): along the normal, and at most.
    inverse_mass: vec2f,
    // The parts of the first that supports do not take away, and that they do; and the speed at which it can give way before
    // those supports act (m/s).
    support: vec3f,
}

fn barycentric(at: vec2f) -> vec3f {
    return vec3f(max(1.0 - at.x - at.y, 0.0), at);
}

fn point_side(body: ContactBody, point: u32) -> Side {
    return Side(body, vec3u(point), vec3f(1.0, 0.0, 0.0));
}

fn edge_side(body: ContactBody, ends: vec3u, along: f32) -> Side {
    return Side(body, ends, vec3f(1.0 - along, along, 0.0));
}

fn own_side(contact: Contact, own: ContactBody) -> Side {
    if is_edge(own, contact.point) {
        return edge_side(own, edge_of(own, contact.point), contact.weights.x);
    }
    return point_side(own, contact.point);
}

fn other_side(contact: Contact, own: ContactBody, other: ContactBody) -> Side {
    if is_edge(own, contact.point) {
        return edge_side(other, side_of(other, contact.piece), contact.weights.y);
    }
    if is_soft(other) {
        return Side(other, tables[other.triangles + (contact.piece & ~(BURIED | TANGLED))].xyz, barycentric(contact.weights));
    }
    return point_side(other, contact.piece);
}

// Where the first side of a contact is, with its radius in `w`.
fn side_position(side: Side) -> vec4f {
    let corners = load_points(side.body, side.indices, select(1u, 2u, side.weights.y > 0.0), BARE);
    return vec4f(corners.positions * side.weights, corners.radius);
}

// Of the first copy of a proxy's sums.
fn proxy_sum_address(number: u32) -> u32 {
    return uniforms.offsets.proxy_sums + number * uniforms.offsets.proxy_copies * PROXY_SUM_WORDS;
}

// The copy that this thread adds to. Which that is changes no sum.
var<private> proxy_copy: u32;

fn proxy_contact_count(number: u32) -> f32 {
    var count = 0;
    for (var copy = 0u; copy < opaque(uniforms.offsets.proxy_copies); copy++) {
        count += atomicLoad(&atomics[proxy_sum_address(number) + copy * PROXY_SUM_WORDS + PROXY_COUNT]);
    }
    return f32(count);
}

// The spin that an angular impulse gives.
fn apply_inverse_inertia(proxy: Proxy, angular: vec3f) -> vec3f {
    return mat3x3f(proxy.inertia_x.xyz, proxy.inertia_y.xyz, proxy.inertia_z.xyz) * angular;
}

// What turning adds to a proxy's inverse mass along `direction`, at `arm` from its centre.
fn angular_inverse_mass(proxy: Proxy, arm: vec3f, direction: vec3f) -> f32 {
    return dot(cross(arm, direction), apply_inverse_inertia(proxy, cross(arm, direction)));
}

// The contact pushes the side along `normal`.
fn side_motion(side: Side, position: vec3f, normal: vec3f) -> SideMotion {
    var sum = SideMotion();
    if side.body.kind == RIGID {
        let proxy = proxy_of(side.body);
        let arm = position - proxy.center;
        let largest = angular_inverse_mass(proxy, arm, vec3f(1.0, 0.0, 0.0))
            + angular_inverse_mass(proxy, arm, vec3f(0.0, 1.0, 0.0))
            + angular_inverse_mass(proxy, arm, vec3f(0.0, 0.0, 1.0));
        let count = proxy_contact_count(proxy_number(side.body));
        let inverse_mass = (vec2f(angular_inverse_mass(proxy, arm, normal), largest) + proxy.inverse_mass) * count;
        let tangential = cross(proxy.spin.xyz, arm);
        let by_contacts = proxy.contact_velocity.xyz + cross(proxy.contact_spin.xyz, arm);
        // A point of a turning proxy goes along the chord of its arc, and not the tangent.
        return SideMotion(proxy.velocity + tangential, by_contacts + cross(proxy.spin.xyz, tangential) * (0.5 * uniforms.h), inverse_mass, vec3f(inverse_mass.x, 0.0, 0.0));
    }
    for (var corner = 0u; corner < 3u; corner++) {
        let weight = side.weights[corner];
        if weight > 0.0 {
            let point = load_contact_point(side.body, side.indices[corner], SPLIT);
            let cosine = -dot(point.support, normal);
            let pressing = select(0.0, min(cosine, 1.0), cosine > PRESSING);
            sum.velocity += point.velocity * weight;
            sum.expected_change += point.contact_velocity * weight;
            sum.inverse_mass += point.split_inverse_mass * weight;
            sum.support += vec3f(vec2f(1.0 - pressing * pressing, pressing * pressing) * point.split_inverse_mass, point.slack * pressing) * weight;
        }
    }
    return sum;
}

// Adds to three sums, and sets the flag if a term or a sum is out of range.
fn add_fixed_point(at: u32, values: vec3f) {
    let terms = vec3i(round(clamp(values, vec3f(-LARGEST_TERM), vec3f(LARGEST_TERM))));
    let before = vec3i(atomicAdd(&atomics[at], terms.x), atomicAdd(&atomics[at + 1u], terms.y), atomicAdd(&atomics[at + 2u], terms.z));
    // A sum has wrapped if its sign differs from that of both its parts.
    let after = before + terms;
    let has_wrapped = ((before ^ after) & (terms ^ after)) < vec3i();
    if any(has_wrapped | (abs(values) > vec3f(LARGEST_TERM))) {
        atomicStore(&atomics[OVERFLOWED], 1);
    }
}

fn add_wide(at: u32, velocity: vec3f) {
    let scaled = velocity * WIDE_SCALE;
    add_fixed_point(at, scaled);
    add_fixed_point(at + 3u, (scaled - round(scaled)) * WIDE_SCALE);
}

// Gives a velocity that `add_wide` has added up in all copies, and empties their sums.
fn take_wide(first: u32) -> vec3f {
    var coarse = vec3i();
    var fine = vec3i();
    var size = vec3f();
    for (var copy = 0u; copy < opaque(uniforms.offsets.proxy_copies); copy++) {
        let part = take_sums(first + copy * PROXY_SUM_WORDS);
        coarse += part;
        size += vec3f(part);
        fine += take_sums(first + copy * PROXY_SUM_WORDS + 3u);
    }
    if any(abs(size) > vec3f(LARGEST_TERM)) {
        atomicStore(&atomics[OVERFLOWED], 1);
    }
    return (vec3f(coarse) + vec3f(fine) * (1.0 / WIDE_SCALE)) * (1.0 / WIDE_SCALE);
}

// Adds to a side's sums a contact's weight, `urgency` times; or if that is 0, its impulse. A proxy's contacts all count once.
fn accumulate(side: Side, urgency: f32, position: vec3f, impulse: vec3f) {
    let is_counted = urgency > 0.0;
    let body = side.body;
    if body.kind == RIGID {
        let proxy = proxy_of(body);
        let at = proxy_sum_address(proxy_number(body)) + proxy_copy * PROXY_SUM_WORDS;
        if (proxy.inverse_mass > 0.0) & is_counted {
            atomicAdd(&atomics[at + PROXY_COUNT], 1);
        } else if proxy.inverse_mass > 0.0 {
            add_wide(at, impulse * proxy.inverse_mass);
            // Scaled to a velocity too, so that one range suits bodies of every size and mass.
            add_wide(at + PROXY_ANGULAR, cross(position - proxy.center, impulse) * (proxy.inverse_mass / proxy.bounding_radius));
        }
        return;
    }
    for (var corner = 0u; corner < 3u; corner++) {
        let point = side.indices[corner];
        for (var index = 0u; index < select(0u, node_count(body, point), side.weights[corner] > 0.0); index++) {
            let part = node_of(body, point, index);
            let weight = part.weight * side.weights[corner];
            let at = sum_address(body.first_accumulator + part.slot);
            if is_counted {
                atomicAdd(&atomics[at + 3u], i32(ceil(abs(weight) * urgency * WEIGHT_SCALE)));
            } else if body.kind == GRAINS {
                add_fixed_point(at, impulse * (load_grain(grain_address(body, point)).inverse_mass * SPEED_SCALE));
            } else {
                add_fixed_point(at, impulse * (weight * points[body.first + part.slot].inverse_mass * SPEED_SCALE));
            }
        }
    }
}

fn add_weight(side: Side, urgency: f32) {
    accumulate(side, urgency, vec3f(), vec3f());
}

fn add_impulse(side: Side, position: vec3f, impulse: vec3f) {
    accumulate(side, 0.0, position, impulse);
}
