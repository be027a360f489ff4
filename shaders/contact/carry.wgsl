// Takes the contact cache from one layout to the next. `old` starts with the accumulators, and `arena` has been cleared.

@group(0) @binding(3) var<storage, read_write> arena: array<vec4u>;

// The addresses of the three `Place`s.
const CONTACTS = CARRY_HEADER_QUADS;
const NEIGHBOURHOODS = CONTACTS + PLACE_QUADS;
const NEIGHBOURS = NEIGHBOURHOODS + PLACE_QUADS;

// The job of a workgroup. One past the last has no work.
fn this_job(group: vec3u) -> CarryJob {
    var job = load_carry_job(launch.first_job + min(job_index(group), launch.job_count - 1u));
    job.count *= u32(job_index(group) < launch.job_count);
    return job;
}

// The last of a list whose old number is not above `number`, or else its first.
fn renaming_of(list: u32, count: u32, number: u32) -> Renaming {
    var low = 0u;
    var high = count;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let is_above = load_renaming(list + middle).before > number;
        low = select(middle, low, is_above);
        high = select(high, middle, is_above);
    }
    return load_renaming(list + low);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn carry_velocities(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = this_job(group);
    let velocity = bitcast<vec3f>(old[job.before + thread].xyz) * load_carry_header(0u).scale;
    if thread < job.count {
        arena[job.after + thread] = bitcast<vec4u>(vec4f(velocity, 0.0));
    }
}

// A thread walks one point's list. A contact keeps its index, so one that is left out leaves a gap of zeros.
@compute @workgroup_size(WORKGROUP_SIZE)
fn carry_contacts(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = this_job(group);
    let header = load_carry_header(0u);
    let list = load_place(CONTACTS);
    var next = select(0u, old[job.before + thread].w, thread < job.count);
    var head = 0u;
    while next != 0u {
        let offset = next - list.before;
        let contact = load_contact(list.copy + offset);
        let own = renaming_of(header.bodies, header.body_count, contact.body);
        let other = renaming_of(header.bodies, header.body_count, contact.other);
        if (other.before == contact.other) & (contact.piece < other.end) & (offset < list.room) {
            let address = list.after + offset;
            arena[address] = vec4u(own.after, contact.point, other.after, contact.piece);
            arena[address + 1u] = bitcast<vec4u>(vec4f(contact.friction_impulse * header.scale, contact.allowed_overlap));
            arena[address + 2u] = bitcast<vec4u>(vec4f(contact.normal, contact.gap));
            arena[address + 3u] = vec4u(bitcast<vec2u>(contact.weights), head, contact.state);
            head = address;
        }
        next = contact.next;
    }
    if head != 0u {
        arena[job.after + thread].w = head;
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn carry_neighbours(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = this_job(group);
    let header = load_carry_header(0u);
    let owners = load_place(NEIGHBOURHOODS);
    let list = load_place(NEIGHBOURS);
    let was = load_neighbourhood(owners.copy + job.before + thread);
    let first = was.first - list.before;
    var count = 0u;
    for (var index = 0u; index < select(0u, was.count, thread < job.count); index++) {
        let neighbour = load_neighbour(list.copy + first + index);
        let grain = neighbour.link & GRAIN_INDEX;
        let emitter = renaming_of(header.grains, header.grain_count, grain);
        if (grain - emitter.before < emitter.end) & (first + count < list.room) {
            let history = neighbour.history * select(header.scale, 1.0, (neighbour.link & OVERLAPPING) != 0u);
            arena[list.after + first + count] = vec4u(bitcast<vec3u>(history), neighbour.link - emitter.before + emitter.after);
            count++;
        }
    }
    if count > 0u {
        arena[owners.after + job.after + thread] = vec4u(list.after + first, count, 0u, 0u);
    }
}
