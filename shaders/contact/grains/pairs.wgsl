// Gathers a grain's impulses from its neighbours.
//
// A pair is solved as any other contact is. Both grains take it in one order, so they come to exactly opposite impulses. The
// neighbours are in no fixed order, so each grain adds them up in fixed point.

struct Gathered {
    // What they add to its velocity.
    velocity: vec3f,
    weight: f32,
}

// Two that are born at one place part along a line that their indices choose.
fn any_direction(first: u32, second: u32) -> vec3f {
    return normalize(fract(vec3f(0.618, 0.414, 0.732) * f32((first + 3u * second) % 1024u + 1u)) - 0.5);
}

fn restitution_of(index: u32) -> f32 {
    return load_contact_body(arena[uniforms.offsets.grains + index * GRAIN_QUADS + 3u].z).restitution;
}

// Solves the neighbour at `address`, whose grains are `a` and `b` and have these indices. `sign` is 1 if the list is `a`'s, and else
// −1. Gives the impulse on `a`.
fn solve_pair(address: u32, indices: vec2u, a: GrainMotion, b: GrainMotion, normal: vec3f, true_gap: f32, sign: f32) -> vec3f {
    let neighbour = load_neighbour(address);
    let had_overlap = (neighbour.link & OVERLAPPING) != 0u;
    let allowed = max(min(select(0.0, neighbour.history.x, had_overlap) - INITIAL_OVERLAP_SPEED * uniforms.h, -true_gap), 0.0);
    let gap = true_gap + allowed;
    let velocity = a.velocity - b.velocity;
    let speed = dot(velocity, normal);
    let is_hit = is_impact(gap, speed);
    var target_speed = least_normal_speed(gap);
    let is_active = is_hit | (speed < target_speed);
    // Only a pair that did not push before can bounce.
    if is_hit & ((neighbour.link & PUSHING) == 0u) {
        let restitution = 0.5 * (restitution_of(indices.x) + restitution_of(indices.y));
        target_speed = select(target_speed, -speed * restitution, restitution > 0.0);
    }
    let mass = 1.0 / (a.inverse_mass + b.inverse_mass);
    let normal_impulse = max(target_speed - speed, 0.0) * mass;
    let slip = (velocity + (a.contact_velocity - b.contact_velocity)) * mass;
    let last = select(neighbour.history * sign, vec3f(), had_overlap);
    let sticking = next_friction_impulse(last, slip, normal, normal_impulse * (a.sqrt_friction * b.sqrt_friction));
    let friction = select(vec3f(), sticking, is_active & (allowed == 0.0));
    let link = (neighbour.link & GRAIN_INDEX) | select(0u, PUSHING, is_active) | select(0u, OVERLAPPING, allowed > 0.0);
    store_neighbour(address, Neighbour(select(friction * sign, vec3f(allowed, 0.0, 0.0), allowed > 0.0), link));
    return normal * normal_impulse + friction;
}

// The impulses of the substep before `launch.substep`, if there is one, and the weight for that.
fn gather_pairs(index: u32, neighbourhood: Neighbourhood, inverse_mass: f32) -> Gathered {
    var velocity = vec3i();
    var weight = 0u;
    var size = 0.0;
    for (var address = neighbourhood.first; address < neighbourhood.first + neighbourhood.count; address++) {
        let link = arena[address].w;
        let indices = vec2u(min(index, link & GRAIN_INDEX), max(index, link & GRAIN_INDEX));
        let a = load_grain_motion(motion_address(indices.x, launch.substep + 1u));
        let b = load_grain_motion(motion_address(indices.y, launch.substep + 1u));
        if min(a.radius, b.radius) == 0.0 {
            continue;
        }
        let apart = a.position - b.position;
        let radii = a.radius + b.radius;
        let gap = safe_length(apart) - radii;
        var normal = apart / safe_length(apart);
        let sideways = abs(apart) + abs(apart).yzx;
        if (safe_length(apart) < radii * STACKED_SHARE) & any(sideways <= vec3f(1e-6 * radii)) {
            normal = normalize(select(vec3f(), normal, safe_length(apart) > 1e-6 * radii) + any_direction(indices.x, indices.y) * STACKED_TILT);
        }
        let later_gap = gap + min(dot(a.velocity - b.velocity, normal), 0.0) * (2.0 * uniforms.h);
        let own_weight = saturate(1.0 - later_gap / (radii * WEIGHT_GAP));
        weight += u32(own_weight * WEIGHT_SCALE);
        if !is_first_substep() & ((own_weight > 0.0) | ((link & ~GRAIN_INDEX) != 0u)) {
            let sign = select(-1.0, 1.0, index == indices.x);
            let term = solve_pair(address, indices, a, b, normal, gap, sign) * (sign * inverse_mass * SPEED_SCALE);
            velocity += vec3i(round(clamp(term, vec3f(-LARGEST_TERM), vec3f(LARGEST_TERM))));
            size += length(term);
        }
    }
    if size > LARGEST_TERM {
        atomicStore(&atomics[OVERFLOWED], 1);
    }
    return Gathered(vec3f(velocity) * (1.0 / SPEED_SCALE), f32(weight) * (1.0 / WEIGHT_SCALE));
}
