// Reads the ends of every kind of party: a soft body's vertices, an emitter's grains, a rigid body's probes.

@group(0) @binding(6) var<storage, read> points: array<Point>;
@group(0) @binding(7) var<storage, read> frames: array<Frame>;
@group(0) @binding(8) var<storage, read_write> hits: array<atomic<u32>>;

struct End {
    // In the world.
    position: vec3f,
    // Negative if it does not exist now.
    radius: f32,
    velocity: vec3f,
    // What contacts did to that in the last substep.
    pushed: vec3f,
    // Its inverse mass, once that is split among its contacts (1/kg).
    mobility: f32,
}

// A point or a grain of its party that an end is made of.
struct Share {
    slot: u32,
    weight: f32,
}

fn has(party: Party, flags: u32) -> bool {
    return (party.flags & flags) != 0u;
}

fn this_job(group: vec3u) -> Job {
    return load_job(launch.first_job + job_index(group));
}

// How far into the step this substep begins (s).
fn now() -> f32 {
    return f32(launch.substep) * tick.h;
}

fn table_word(address: u32, index: u32) -> u32 {
    return tables[address + index / 4u][index % 4u];
}

fn grain_address(party: Party, slot: u32) -> u32 {
    return tick.rooms.grains + (party.first + slot) * GRAIN_QUADS;
}

fn proxy_number(party: Party) -> u32 {
    return table_word(tick.rooms.proxy_numbers, party.first);
}

fn proxy_address(number: u32) -> u32 {
    return tick.rooms.proxies + number * PROXY_QUADS;
}

// Where a vertex is in its rest shape.
fn at_rest(party: Party, vertex: u32) -> vec3f {
    return bitcast<vec4f>(tables[party.vertices + vertex * select(1u, LANDMARK_QUADS, party.kind == SOLID)]).xyz;
}

fn share_count(party: Party, end: u32) -> u32 {
    return select(1u, 8u, (party.kind == SOLID) & (end < NODE));
}

fn share_of(party: Party, end: u32, corner: u32) -> Share {
    if share_count(party, end) == 1u {
        return Share(end & ~NODE, 1.0);
    }
    let landmark = party.vertices + end * LANDMARK_QUADS;
    let within = bitcast<vec4f>(tables[landmark + 1u]).xyz;
    let shares = select(1.0 - within, within, (vec3u(corner) & vec3u(1u, 2u, 4u)) != vec3u());
    return Share(table_word(landmark + 2u, corner), shares.x * shares.y * shares.z);
}

fn weight_at(mark: u32) -> f32 {
    return max(f32(atomicLoad(&tallies[tally_of(mark) + 3u])) * (1.0 / WEIGHT_SCALE), LEAST_WEIGHT);
}

// Its mobility is found only if it is to be `split`, since the weights are still being added up while contacts are measured.
fn load_end(party: Party, end: u32, split: bool) -> End {
    var sum = End(vec3f(), -1.0, vec3f(), vec3f(), 0.0);
    if party.kind == GRAINS {
        let grain = load_grain(grain_address(party, end));
        let radius = select(-1.0, grain.radius, (grain.radius > 0.0) & (grain.wait <= now()));
        sum = End(grain.position, radius, grain.velocity, last_push(party.first_mark + end), 0.0);
        if split {
            sum.mobility = grain.inverse_mass * weight_at(party.first_mark + end);
        }
    } else if party.kind != RIGID {
        for (var corner = 0u; corner < share_count(party, end); corner++) {
            let share = share_of(party, end, corner);
            let point = points[party.first + share.slot];
            sum.position += point.position * share.weight;
            sum.velocity += point.velocity * share.weight;
            if split {
                sum.pushed += last_push(party.first_mark + share.slot) * share.weight;
                sum.mobility += abs(share.weight) * point.inverse_mass * weight_at(party.first_mark + share.slot);
            }
        }
        sum.position += frames[party.frame].origin;
        sum.radius = party.radius;
    } else if proxy_number(party) != NO_PROXY {
        let proxy = load_proxy(proxy_address(proxy_number(party)));
        let probe = bitcast<vec4f>(tables[party.vertices + end]);
        let arm = rotate(proxy.rotation, probe.xyz);
        sum = End(proxy.center + arm, probe.w, proxy.velocity + cross(proxy.spin.xyz, arm), vec3f(), 0.0);
    }
    return sum;
}

// A facet's corners, and their velocities.
fn load_corners(party: Party, facet: u32) -> array<mat3x3f, 2> {
    let corners = tables[party.triangles + facet];
    var found = array<mat3x3f, 2>();
    for (var corner = 0u; corner < 3u; corner++) {
        let end = load_end(party, corners[corner], false);
        found[0][corner] = end.position;
        found[1][corner] = end.velocity;
    }
    return found;
}

// Nothing, but it reads every buffer before any thread has branched off. See `has_colliders`.
fn touch_buffers() -> u32 {
    let words = bitcast<u32>(points[0].spare) | bitcast<u32>(frames[0].spare) | arena[0].w | colliders[0].x | tables[0].x;
    return min(words, tick.rooms.coupled / 2u);
}
