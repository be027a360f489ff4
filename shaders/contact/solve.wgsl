// Measures and solves all the contacts and pins at once, with a thread to each.
//
// It is one Jacobi iteration a substep, with mass splitting (Tonge et al. 2012): each contact is solved as if it had only
// its share of each mass that it acts on, and its impulse is then applied to the whole mass, so together they cannot
// overshoot. The normal impulse starts from zero, which makes an overlap a stiff spring. Friction is warm-started, and so
// does not creep.

// The least speed at which two sides may part (m/s). A gap may close within the substep, and an overlap must open.
fn least_normal_speed(gap: f32) -> f32 {
    return min(gap * (-1.0 / uniforms.h), MAX_SEPARATION_SPEED);
}

// Whether the second side feels a contact.
fn is_mutual(own: ContactBody, other: ContactBody) -> bool {
    return has(own, PUSHES) & !has(other, ASLEEP);
}

fn contact_count() -> u32 {
    return after_first_reads(min(u32(atomicLoad(&atomics[this_list()])), uniforms.offsets.capacity));
}

// Whether a contact's gap closes within the substep, at this velocity of its point.
fn closes(contact: Contact, velocity: vec3f) -> bool {
    let speed = dot(velocity, contact.normal);
    return (speed < least_normal_speed(contact.gap)) | is_impact(contact.gap, speed);
}

// How many times a contact counts in the splitting of masses.
fn urgency_of(contact: Contact, own: ContactBody, other: ContactBody, velocity: vec3f) -> f32 {
    let closing = least_normal_speed(contact.gap) - dot(velocity, contact.normal);
    return select(1.0, clamp(closing * (1.0 / URGENT_SPEED), 1.0, MAX_URGENCY), (own.kind == GRAINS) & is_soft(other));
}

// Finds whether a contact is active in this substep, and if so adds its weight to its sides.
fn measure_contact(address: u32) {
    var contact = load_contact(address);
    let own = load_contact_body(contact.body);
    let other = load_contact_body(contact.other);
    if is_dormant(own, other) {
        return;
    }
    if is_tangled(contact, own, other) {
        store_contact(address, new_contact(arena[address], contact.next));
        return;
    }
    let urgency = measure(&contact, own, other);
    let is_active = urgency > 0.0;
    let active_state = select(CONTACT_ACTIVE, CONTACT_NEW, contact.state == CONTACT_INACTIVE);
    contact.state = select(CONTACT_INACTIVE, active_state, is_active);
    contact.friction_impulse *= f32(is_active);
    store_contact(address, contact);
    if !is_active {
        return;
    }
    add_weight(own_side(contact, own), urgency);
    if is_mutual(own, other) {
        add_weight(other_side(contact, own, other), urgency);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn measure_contacts(@builtin(global_invocation_id) id: vec3u) {
    let count = contact_count();
    proxy_copy = id.x % max(uniforms.offsets.proxy_copies, 1u);
    let stride = launch.job_count * WORKGROUP_SIZE;
    if id.x == 0u {
        atomicMax(&atomics[MAX_FOUND], atomicLoad(&atomics[this_list()]));
        // The next search fills the other list.
        atomicStore(&atomics[1u - this_list()], 0);
    }
    for (var index = id.x; index < count; index += stride) {
        measure_contact(contact_address(index));
    }
    for (var index = id.x; index < uniforms.offsets.pin_count; index += stride) {
        let pin = load_pin(uniforms.offsets.pins + index * PIN_QUADS);
        let body = load_contact_body(pin.body);
        if has(body, ASLEEP) | (pin.holds == 0u) {
            continue;
        }
        add_weight(point_side(body, pin.node), 1.0);
        atomicOr(&atomics[sum_address(body.first_accumulator + (pin.node & ~NODE)) + 3u], PINNED_WEIGHT);
        add_weight(point_side(load_contact_body(pin.holder), 0u), 1.0);
    }
}

// Logs a grain's impact, and marks it to die. It meets several triangles of a body at once, and only the one that its `shift`
// would pass farthest counts, and none while it is still in contact with another.
fn record_hit(own: ContactBody, other: ContactBody, contact: Contact, position: vec3f, speed: f32, shift: vec3f) {
    var least = FAR;
    var piece = 0u;
    for (var address = arena[own.first_list + contact.point].w; address != 0u; address = load_contact(address).next) {
        let rival = load_contact(address);
        if (rival.other == contact.other) & (rival.state == CONTACT_ACTIVE) {
            return;
        }
        let end_gap = rival.gap + dot(shift, rival.normal);
        let is_nearer = (end_gap < least) | ((end_gap == least) & (rival.piece < piece));
        if (rival.other == contact.other) & (rival.state != CONTACT_INACTIVE) & is_nearer {
            least = end_gap;
            piece = rival.piece;
        }
    }
    if piece != contact.piece {
        return;
    }
    let address = grain_address(own, contact.point);
    let grain = load_grain(address);
    store_fate(address, max(grain.fate, select(GRAIN_ALIVE, GRAIN_STRUCK, has(own, DIES))));
    if has(own, REPORTS) {
        log_hit(own.name, grain.number, other.name, position - contact.normal * contact.gap, contact.normal, speed);
    }
}

// The impulse that parts two sides by `speed` more (N·s). `support` is the sum of their `SideMotion::support`.
fn impulse_for(speed: f32, inverse_mass: f32, support: vec3f) -> f32 {
    let give = clamp(speed * (1.0 / MAX_SUPPORTED_PUSH), 1.0 / SUPPORT_GAIN, 1.0);
    return max(speed / inverse_mass, (speed - support.z) / (support.x + support.y * give));
}

// The friction impulse that goes on from the `last` against the expected slip, within Coulomb's cone of radius `limit`. The slip is
// given over the inverse mass.
fn next_friction_impulse(last: vec3f, slip: vec3f, normal: vec3f, limit: f32) -> vec3f {
    var sticking = last - slip;
    sticking -= normal * dot(sticking, normal);
    return sticking * min(limit / (length(sticking) + 1e-30), 1.0);
}

// The normal impulse is λ = max(v* − v, 0) / w, for the normal speed v, its target v* (m/s) and the inverse mass w (1/kg).
// Friction goes on from its last impulse against the expected slip, within Coulomb's cone |λₜ| ≤ μ·λ.
fn solve_contact(address: u32, contact: Contact) {
    let own = load_contact_body(contact.body);
    let other = load_contact_body(contact.other);
    if is_dormant(own, other) {
        return;
    }
    let sides = array(own_side(contact, own), other_side(contact, own, other));
    let normal = contact.normal;
    let ball = side_position(sides[0]);
    let position = ball.xyz - normal * ball.w;
    let first = side_motion(sides[0], position, normal);
    let second = side_motion(sides[1], position, -normal);
    let inverse_mass = first.inverse_mass + select(vec2f(), second.inverse_mass, is_mutual(own, other));
    if inverse_mass.x <= 0.0 {
        return;
    }
    let velocity = first.velocity - second.velocity;
    let speed = dot(velocity, normal);
    let is_hit = is_impact(contact.gap, speed);
    if has(own, REPORTS | DIES) & is_hit & (-speed > HIT_SPEED) {
        record_hit(own, other, contact, position, -speed, first.velocity * uniforms.h);
    }
    let rebound = speed * (-0.5 * (own.restitution + other.restitution));
    // Bouncing again at once would work against stiff springs, and add energy.
    let bounces = (contact.state == CONTACT_NEW) & is_hit & (rebound > 0.0);
    let target_speed = select(least_normal_speed(contact.gap), rebound, bounces);
    let support = first.support + select(vec3f(), second.support, is_mutual(own, other));
    let urgency = urgency_of(contact, own, other, velocity);
    let normal_impulse = impulse_for(max(target_speed - speed, 0.0), inverse_mass.x, support) * urgency;

    let expected_velocity = velocity + (first.expected_change - second.expected_change);
    let friction = select(0.0, own.sqrt_friction * other.sqrt_friction, (contact.piece & BURIED) == 0u);
    var limit = normal_impulse * friction;
    if has(own, LIQUID) & (other.sqrt_friction > 0.0) {
        limit = substance_of(contact.body).cling * length(velocity - normal * speed) * uniforms.h;
    }
    let friction_impulse = next_friction_impulse(contact.friction_impulse, expected_velocity * (urgency / inverse_mass.y), normal, limit);
    // Only this quad of the contact is stored, since other threads read the rest.
    arena[address + 1u] = bitcast<vec4u>(vec4f(friction_impulse, contact.allowed_overlap));

    let impulse = normal * normal_impulse + friction_impulse;
    add_impulse(sides[0], position, impulse);
    if is_mutual(own, other) {
        add_impulse(sides[1], position, -impulse);
    }
    log_impulse(own.log_name, other.log_name, -impulse, position);
}

// A pin is a point constraint with a Baumgarte bias, warm-started with most of its last impulse, which makes it a damped spring.
fn solve_pin(pin: Pin) {
    let sides = array(point_side(load_contact_body(pin.body), pin.node), point_side(load_contact_body(pin.holder), 0u));
    let proxy = proxy_of(sides[1].body);
    let position = proxy.center + rotate(proxy.rotation, pin.arm);
    let node = load_contact_point(sides[0].body, pin.node, SPLIT);
    let holder = side_motion(sides[1], position, vec3f());
    let inverse_mass = node.split_inverse_mass + holder.inverse_mass.y;
    if (inverse_mass > 0.0) & (pin.holds != 0u) & !has(sides[0].body, ASLEEP) {
        let last_impulse = arena_vector(pin.accumulator);
        let gap = length(node.position - position);
        let direction = (node.position - position) / (gap + 1e-30);
        // The speed that makes up for the part of the load that is not warm-started.
        let sag_speed = max(-dot(last_impulse, direction), 0.0) * inverse_mass * (1.0 - PIN_WARM_START);
        let bias_share = select(PIN_BIAS, PIN_DYNAMIC_BIAS / f32(uniforms.substeps), proxy.inverse_mass > 0.0);
        let bias = direction * min(gap * PIN_BIAS / uniforms.h, sag_speed + gap * bias_share / uniforms.h);
        let velocity = (node.velocity - holder.velocity) + bias;
        // A tether acts after the pin, and takes back what would overstretch it.
        let from_anchor = (node.position - pin.tether.xyz) + (node.velocity + node.contact_velocity) * uniforms.h;
        let by_tether = from_anchor / (length(from_anchor) + 1e-30) * (max(length(from_anchor) - pin.tether.w, 0.0) / uniforms.h);
        let warm = last_impulse - (node.contact_velocity - holder.expected_change - by_tether) / inverse_mass;
        // Without the pin's last impulse, the proxy's constraint rows would not have answered it either.
        let by_constraints = proxy.constraint_velocity.xyz + cross(proxy.constraint_spin.xyz, position - proxy.center);
        let impulse = warm * PIN_WARM_START - (velocity + by_constraints * (1.0 - PIN_WARM_START)) / inverse_mass;
        arena[pin.accumulator] = bitcast<vec4u>(vec4f(impulse, 0.0));
        add_impulse(sides[0], position, impulse);
        add_impulse(sides[1], position, -impulse);
        log_impulse(sides[0].body.log_name, sides[1].body.log_name, -impulse, position);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn solve_contacts(@builtin(global_invocation_id) id: vec3u) {
    let count = contact_count();
    proxy_copy = id.x % max(uniforms.offsets.proxy_copies, 1u);
    let stride = launch.job_count * WORKGROUP_SIZE;
    for (var index = id.x; index < count; index += stride) {
        let contact = load_contact(contact_address(index));
        if contact.state != CONTACT_INACTIVE {
            solve_contact(contact_address(index), contact);
        }
    }
    for (var index = id.x; index < uniforms.offsets.pin_count; index += stride) {
        solve_pin(load_pin(uniforms.offsets.pins + index * PIN_QUADS));
    }
}
