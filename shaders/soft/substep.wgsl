// What a kernel that takes one substep does to each point before the springs.

// Whether a node takes part in the contacts of this step.
fn is_node_in_contact(body: Body, slot: u32) -> bool {
    return is_in_contact(body.frame) & (slot < body.slot_count);
}

// Ends the substep before `launch.substep`: applies the contact impulses or else the support method, then tethers, one-way
// collision and the position update. The first has none before it, and only finds what each node rests on. That is done here so
// that a kernel holds one copy of the walk over the colliders.
fn end_substep(body: Body, slot: u32, before: Point) -> Point {
    let collides = has_colliders() & !has(body, SOLID);
    let is_first = is_first_substep();
    let in_contact = is_node_in_contact(body, slot);
    let node = body.first_point + slot;
    var point = before;
    var added = vec3f();
    var is_tethered = !is_first;
    // What its support has taken of the contacts' push (m/s).
    var passed_on = vec3f();
    if in_contact & !is_first {
        let support = load_support(support_address(node));
        let weight = load_weight(node);
        let pushed = point.velocity + take_contact_velocity(node);
        let borne = select(pushed, bear(support, pushed), weight != 0);
        added = (borne - point.velocity) - support.normal * support_reaction(support, point.velocity);
        point.velocity = borne;
        passed_on = pushed - borne;
        // Tethers have acted before the contacts, and would now pull nodes through what they touch. Only a pin, which may bear any
        // load, is held back again.
        is_tethered = weight >= PINNED_WEIGHT;
    } else if !is_first & !is_coupled() & has(body, GAS | MATCHING) & (slot < body.slot_count) {
        let fit = load_matrix(body, SUPPORT_FIT);
        let gradient = scratch[slot_scratch(body, GRADIENT_ROW, slot)].xyz;
        point = apply_support(
            body, SupportFit(fit[0], fit[1], fit[2].xyz, fit[2].w), load_rest(body, slot), gradient, point,
        );
    }
    if is_tethered {
        point = solve_tethers(body, slot, launch.substep - 1u, point);
    }
    let time = f32(max(launch.substep, 1u) - 1u) * uniforms.h;
    let lookahead = select(uniforms.h, 0.0, is_first);
    let log_name = select(body.log_name, 0u, is_first);
    let origin = load_origin(body.frame);
    let moving = meet_colliders(body, log_name, origin, time, lookahead, point, collides & (in_contact | !is_first));
    log_impulse(log_name, moving.bearer, passed_on / point.inverse_mass, moving.position + origin - moving.support.normal * body.thickness);
    if in_contact {
        store_support(support_address(node), moving.support);
    }
    if in_contact & !is_first {
        store_contact_velocity(node, added + (moving.velocity - point.velocity));
    }
    if !is_first {
        point = with_rebound(point, moving);
        point.position += point.velocity * uniforms.h;
    }
    return point;
}

// Ends the substep before `launch.substep`, and begins that one.
fn begin_substep(body: Body, slot: u32, external_forces: ExternalForces, before: Point) -> Point {
    let ended = end_substep(body, slot, before);
    if launch.substep == opaque(uniforms.substeps) {
        return ended;
    }
    let point = apply_external(body, external_forces, ended);
    // Contacts must see what the tethers do.
    if is_node_in_contact(body, slot) {
        return solve_tethers(body, slot, launch.substep, point);
    }
    return point;
}
