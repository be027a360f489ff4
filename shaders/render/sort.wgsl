// A counting sort of the puffs of smoke, from the farthest to the nearest. Its buckets are thin slices of depth, within
// which the puffs are in the order of their slots, so that a picture repeats.

// A word for each slice; a second, for a slice that is too full to order; and the name of the puff that came to each place.
@group(1) @binding(2) var<storage, read_write> slices: array<atomic<u32>>;
@group(1) @binding(3) var<storage, read_write> puffs: array<Puff>;

// Ordering a slice takes the square of its puffs, so one of more than this many is left as it comes.
const MAX_ORDERED = 512u;

var<workgroup> totals: array<u32, WORKGROUP_SIZE>;

// The slices are logarithmic, over twelve octaves around the focus's distance, so each is 1/8000 of its distance thick.
fn slice_of(position: vec3f) -> u32 {
    let octaves = log2(max(distance(position, view.eye) / view.distance, 1e-6));
    return u32(saturate((4.0 - octaves) / 12.0) * f32(SLICES - 1u));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn count_puffs(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let particle = load_drawn_particle(group.x, thread);
    if particle.traits != 0u {
        atomicAdd(&slices[slice_of(particle.position)], 1u);
    }
}

// An exclusive prefix sum: turns each slice's count into the index of its first puff.
@compute @workgroup_size(WORKGROUP_SIZE)
fn sum_slices(@builtin(local_invocation_index) thread: u32) {
    const SHARE = SLICES / WORKGROUP_SIZE;
    var own = 0u;
    for (var slice = thread * SHARE; slice < (thread + 1u) * SHARE; slice++) {
        own += atomicLoad(&slices[slice]);
    }
    totals[thread] = own;
    workgroupBarrier();
    var place = 0u;
    for (var other = 0u; other < thread; other++) {
        place += totals[other];
    }
    for (var slice = thread * SHARE; slice < (thread + 1u) * SHARE; slice++) {
        place += atomicExchange(&slices[slice], place);
    }
}

fn name_of(group: u32, thread: u32) -> u32 {
    return (call.first + group) * WORKGROUP_SIZE + thread;
}

// Writes each puff's name within its slice. Afterwards each slice holds where it ends, so the last holds the number of puffs.
@compute @workgroup_size(WORKGROUP_SIZE)
fn name_puffs(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let particle = load_drawn_particle(group.x, thread);
    if particle.traits != 0u {
        let place = atomicAdd(&slices[slice_of(particle.position)], 1u);
        atomicStore(&slices[2u * SLICES + place], name_of(group.x, thread));
    }
}

fn place_in(slice: u32, name: u32) -> u32 {
    let start = select(0u, atomicLoad(&slices[max(slice, 1u) - 1u]), slice > 0u);
    let end = atomicLoad(&slices[slice]);
    if end - start > MAX_ORDERED {
        return start + atomicAdd(&slices[SLICES + slice], 1u);
    }
    var place = start;
    for (var other = start; other < end; other++) {
        place += u32(atomicLoad(&slices[2u * SLICES + other]) < name);
    }
    return place;
}

// Writes each puff to its place.
@compute @workgroup_size(WORKGROUP_SIZE)
fn list_puffs(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let particle = load_drawn_particle(group.x, thread);
    if particle.traits == 0u {
        return;
    }
    let place = place_in(slice_of(particle.position), name_of(group.x, thread));
    let look = look_of(group.x);
    let sun = sun_visibility(particle.position + sky.sun_direction * particle.radius, sky.sun_direction);
    let glows = look.glow > 0.0;
    let color = pack4x8unorm(vec4f(sqrt(particle.color) * f32(!glows), sun));
    let opacity = select(faded_opacity(particle), 1.0, glows);
    let streak = vec2u(pack2x16float(particle.streak.xy), pack2x16float(vec2f(particle.streak.z, opacity)));
    var emitted = particle.color * particle.glow;
    if !glows {
        emitted = particle.color * min(glow_light(particle.position, vec3f()), vec3f(64.0));
    }

    let random = unpack4x8unorm(particle.traits * 0x9e3779b1u);
    let turns = select(0.0, random.x + (2.0 * random.y - 1.0) * look.twirl * particle.age / 6.2832, look.twirl > 0.0);
    let frame_count = max(look.frames.x * look.frames.y, 1.0);
    let played = (particle.age * look.frame_rate) % frame_count;
    let frame = select(saturate(particle.life) * (frame_count - 1.0), played, look.frame_rate > 0.0);
    let book = vec2u(max(look.frames, vec2f(1.0))) - 1u;
    let sprite = call.sprite | (u32(glows) << 15u) | (book.x << 16u) | (book.y << 24u);
    if place < arrayLength(&puffs) {
        let light = vec2u(pack2x16float(emitted.rg), pack2x16float(vec2f(emitted.b, fract(turns))));
        puffs[place] = Puff(particle.position, particle.radius, color, particle.traits, streak.x, streak.y, light.x, light.y, frame, sprite);
    }
}
