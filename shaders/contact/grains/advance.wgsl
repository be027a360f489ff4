// Moves the grains, with a thread to each.

// The velocity at which a crowded grain drifts (m/s). Those of successive births fill a cube evenly.
fn drift(body: ContactBody, grain: Grain) -> vec3f {
    let shares = bitcast<vec3i>((grain.number + (body.name << 20u)) * vec3u(0xd1b54a33u, 0xabc98389u, 0x8cb92ba7u)) >> vec3u(8u);
    return vec3f(shares) * (INITIAL_OVERLAP_SPEED / 8388608.0);
}

// Empties a grain's bucket for the next search, if it has not done so.
fn empty_bucket(bucket: u32) {
    if (bucket & ~CROWDED) != 0u {
        atomicStore(&atomics[bucket & ~CROWDED], 0);
        atomicStore(&atomics[(bucket & ~CROWDED) + 1u], 0);
    }
}

// Ends the substep before `launch.substep` for a grain, if there is one, and accelerates it for that one, if there is one.
// Gives the grain.
fn advance_grain(body: ContactBody, slot: u32, collides: bool) -> Grain {
    let address = grain_address(body, slot);
    let index = body.first + slot;
    let accumulator = body.first_accumulator + slot;
    var grain = load_grain(address);
    var neighbourhood = Neighbourhood();
    if piles_up(body) {
        neighbourhood = load_neighbourhood(neighbourhood_address(index));
        empty_bucket(neighbourhood.bucket);
    }
    let gathered = gather_pairs(index, neighbourhood, grain.inverse_mass);
    // The part of the previous substep that it lived through (s).
    let span = clamp(now() - max(grain.birth_time, 0.0), 0.0, uniforms.h);
    if (span > 0.0) & (grain.radius > 0.0) {
        grain.position += select(vec3f(), drift(body, grain) * uniforms.h, (neighbourhood.bucket & CROWDED) != 0u);
        var moving = moving_point(grain.position, grain.velocity + (gathered.velocity + take_contact_velocity(accumulator)));
        if collides {
            let query_filter = QueryFilter(body.layers, body.collides_with, select(ANY_COLLIDER, WITHOUT_PROXY, has(body, PUSHES)), 0u);
            let ball = Ball(grain.radius, body.sqrt_friction, body.restitution, query_filter, false, body.log_name, grain.inverse_mass);
            moving = collide_one_way(ball, vec3f(), now() - uniforms.h, 0.0, moving.position, moving.velocity);
        }
        store_contact_velocity(accumulator, moving.velocity + moving.rebound - grain.velocity);
        grain.position = moving.position + moving.velocity * span;
        grain.velocity = moving.velocity + moving.rebound;
        if has(body, REPORTS) & (moving.speed > 0.0) {
            log_hit(body.name, grain.number, moving.struck, grain.position - moving.normal * grain.radius, moving.normal, moving.speed);
        }
        let fate = max(grain.fate, select(GRAIN_ALIVE, GRAIN_STRUCK, has(body, DIES) & (moving.speed > 0.0)));
        if (fate == GRAIN_DYING) | ((fate == GRAIN_STRUCK) & (launch.substep == uniforms.substeps)) {
            grain.radius = 0.0;
        } else if fate == GRAIN_STRUCK {
            store_fate(address, GRAIN_DYING);
        }
    }
    if launch.substep < opaque(uniforms.substeps) {
        grain.velocity += grain.acceleration * clamp(now() + uniforms.h - grain.birth_time, 0.0, uniforms.h);
    }
    arena[address] = bitcast<vec4u>(vec4f(grain.position, grain.radius));
    arena[address + 1u] = bitcast<vec4u>(vec4f(grain.velocity, grain.inverse_mass));
    if piles_up(body) {
        let contact_velocity = load_contact_velocity(accumulator);
        // One that has just been knocked may reach any of its neighbours.
        let is_knocked = length(contact_velocity) * uniforms.h > 2.0 * WEIGHT_GAP * grain.radius;
        let weight = select(gathered.weight, f32(neighbourhood.count), is_knocked);
        let inverse_mass = grain.inverse_mass * max(weight + f32(arena[accumulator].w != 0u), 1.0);
        let radius = select(0.0, grain.radius, grain.birth_time <= now());
        store_grain_motion(motion_address(index, launch.substep), GrainMotion(grain.position, radius, grain.velocity, inverse_mass, contact_velocity, body.sqrt_friction));
        store_neighbourhood(neighbourhood_address(index), Neighbourhood(neighbourhood.first, neighbourhood.count, weight, neighbourhood.bucket & CROWDED));
    }
    return grain;
}
