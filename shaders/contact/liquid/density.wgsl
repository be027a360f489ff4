// Finds each particle's density and pressure, and gives it what walls do to it.

// The byte of nearness that follows the last, when this much is `found`.
fn follow_nearness(byte: u32, found: f32) -> u32 {
    let last = f32(byte);
    let highest = found * (255.0 + 2.0 * NEARNESS_PLAY);
    let wanted = clamp(last, highest - 2.0 * NEARNESS_PLAY, highest);
    return u32(clamp(wanted, last - NEARNESS_CHANGE, last + NEARNESS_CHANGE) + 0.5);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn weigh_liquid(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let collides = has_colliders();
    let rank = own_rank(group, thread);
    if rank >= sorted_count() {
        return;
    }
    let owner = arena[sorted_address(OWNERS, rank)];
    let body = load_contact_body(owner.y);
    let address = uniforms.offsets.grains + owner.x * GRAIN_QUADS;
    let grain = load_grain(address);
    let ball = load_sorted(BALLS, rank);
    store_sorted(WEIGHED_BALLS, rank, ball);
    if !has(body, LIQUID) | (grain.radius == 0.0) {
        store_sorted(FLOWS, rank, vec4f(grain.velocity, 0.0));
        return;
    }

    var density = 0.0;
    var last_body = owner.y;
    var meets = mingle(body, body);
    var walk = liquid_walk(rank, owner.w);
    let is_mixed = opaque(launch.pass_index) != 0u;
    for (var other = next_in_liquid(&walk); other != DONE; other = next_in_liquid(&walk)) {
        if is_mixed && arena[sorted_address(OWNERS, other)].y != last_body {
            last_body = arena[sorted_address(OWNERS, other)].y;
            meets = mingle(body, load_contact_body(last_body));
        }
        let theirs = load_sorted(BALLS, other);
        let rest = max(1.0 - distance(ball.xyz, theirs.xyz), 0.0);
        density += select(0.0, theirs.w, meets) * (rest * rest) * (rest * rest) * (5.0 - 4.0 * rest);
    }

    let near_body = f32(grain.next & 255u) * (1.0 / 255.0);
    let walls = find_walls(body, grain.position, collides);
    let radius = grain.radius / uniforms.liquid.spacing;
    var open = 1.0 - WALL_SHARE * near_body * near_body * near_body;
    // The gradient of the walls' density, negated, in one spacing.
    var away = vec3f();
    let distances = faded_distances(walls.planes);
    for (var index = 0u; index < 3u; index++) {
        let nearness = wall_nearness(distances[index], radius);
        open *= 1.0 - WALL_SHARE * nearness * nearness * nearness;
        away += walls.planes[index].xyz * (3.0 * WALL_SHARE * nearness * nearness);
    }
    density += 1.0 - open;
    let growth = select(density - bitcast<f32>(owner.z), 0.0, opaque(launch.substep) % SORT_INTERVAL == 0u);
    let pressure = uniforms.liquid.modulus * clamp(density - 1.0 + uniforms.liquid.foresight * growth, 0.0, MAX_COMPRESSION);
    store_sorted(FLOWS, rank, vec4f(grain.velocity, pressure));
    arena[sorted_address(OWNERS, rank)].z = bitcast<u32>(density);

    let nearness = wall_nearness(walls.rough.w, radius);
    let drag = substance_of(owner.y).cling * uniforms.h * grain.inverse_mass * nearness * nearness * nearness;
    let slip = slide(grain.velocity - walls.velocity, walls.rough.xyz, 0.0);
    let push = pressure * ball.w / (per_volume() * uniforms.liquid.spacing) * uniforms.h * grain.inverse_mass;
    let change = select(vec3f(), away * push - slip * (drag / (1.0 + drag)), ball.w > 0.0);
    arena[address + 1u] = bitcast<vec4u>(vec4f(grain.velocity + change, grain.inverse_mass));
    for (var index = 0u; index < 4u; index++) {
        if is_logged(body.log_name, walls.names[index]) & (ball.w > 0.0) {
            var normal = walls.rough.xyz;
            var given = slip * (drag / (1.0 + drag));
            if index < 3u {
                let own = wall_nearness(distances[index], radius);
                normal = walls.planes[index].xyz;
                given = normal * (-3.0 * WALL_SHARE * own * own * push);
            }
            log_impulse(body.log_name, walls.names[index], given / grain.inverse_mass, grain.position - normal * grain.radius);
        }
    }
    if opaque(launch.substep) + 1u == uniforms.substeps {
        let kept = follow_nearness(grain.next & 255u, body_nearness(body, owner.x - body.first, grain.radius));
        arena[address + 3u].y = (u32(saturate(density) * 255.0) << 8u) | kept;
        if rank % SAMPLE_STRIDE == 0u {
            atomicAdd(&atomics[COMPRESSION], i32(clamp(density - 1.0, 0.0, MAX_COMPRESSION) * COMPRESSION_SCALE + 0.5));
            atomicAdd(&atomics[SAMPLE_COUNT], 1);
        }
    }
}
