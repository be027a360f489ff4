// Gives each particle the impulses of pressure, viscosity and cohesion. A pair's are exactly opposite, so momentum is kept.

// For the grains of two bodies: 1 if they meet; the sum of their viscosities, in Pa·s over a kernel radius; and their cohesion (Pa).
fn pair_of(own_body: u32, other_body: u32) -> vec3f {
    let own = substance_of(own_body);
    let other = substance_of(other_body);
    let scale = 2.0 * min(own.density, other.density) * uniforms.liquid.spacing * uniforms.liquid.spacing / uniforms.h;
    let viscosity = min(own.viscosity + other.viscosity, MAX_VISCOSITY * scale);
    let meets = mingle(load_contact_body(own_body), load_contact_body(other_body));
    return vec3f(f32(meets), viscosity * per_radius(), min(own.cohesion, other.cohesion));
}

// Gives the particle's quad of `OWNERS`.
fn push_particle(rank: u32) -> vec4u {
    let owner = arena[sorted_address(OWNERS, rank)];
    let ball = load_sorted(WEIGHED_BALLS, rank);
    let flow = load_sorted(FLOWS, rank);
    var sum = vec3f();
    var last_body = owner.y;
    var pair = pair_of(owner.y, owner.y);
    var walk = liquid_walk(rank, owner.w);
    let is_mixed = opaque(launch.pass_index) != 0u;
    for (var other = next_in_liquid(&walk); other != DONE; other = next_in_liquid(&walk)) {
        if is_mixed && arena[sorted_address(OWNERS, other)].y != last_body {
            last_body = arena[sorted_address(OWNERS, other)].y;
            pair = pair_of(owner.y, last_body);
        }
        let their_ball = load_sorted(WEIGHED_BALLS, other);
        let their_flow = load_sorted(FLOWS, other);
        let apart = ball.xyz - their_ball.xyz;
        let size = length(apart);
        let rest = max(1.0 - size, 0.0);
        let pressure = (flow.w + their_flow.w) - pair.z * (size - COHESION_RANGE);
        sum += (apart * pressure - (flow.xyz - their_flow.xyz) * pair.y) * (pair.x * their_ball.w * rest * rest * rest);
    }
    let address = uniforms.offsets.grains + owner.x * GRAIN_QUADS + 1u;
    let motion = bitcast<vec4f>(arena[address]);
    let impulse = sum * (ball.w * 20.0 * per_radius() * uniforms.h / per_volume());
    arena[address] = bitcast<vec4u>(vec4f(motion.xyz + impulse * motion.w, motion.w));
    return owner;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn push_liquid(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let rank = own_rank(group, thread);
    if rank < sorted_count() {
        push_particle(rank);
    }
}

// The same, and then does for it what `advance_grains_and_proxies` would. `launch.substep` is the next.
@compute @workgroup_size(WORKGROUP_SIZE)
fn push_and_move_liquid(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let collides = has_colliders();
    let rank = own_rank(group, thread);
    if rank < sorted_count() {
        let owner = push_particle(rank);
        let body = load_contact_body(owner.y);
        store_sorted(BALLS, rank, ball_of(owner.y, advance_grain(body, owner.x - body.first, collides)));
    }
}
