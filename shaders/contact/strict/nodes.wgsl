// Strict contact's kernels over the nodes, as `src/contact/strict.rs` describes. The plan holds every pass, and a flag that the
// pass before has set to this substep's stamp says whether it has work.

fn flag_address(flag: u32) -> u32 {
    return uniforms.strict.flags + flag;
}

// Differs from one substep to the next, so that no flag has to be cleared.
fn stamp() -> i32 {
    return i32((uniforms.step * uniforms.substeps + launch.substep) | 0x80000000u);
}

fn set_flag(flag: u32) {
    if !is_set(flag) {
        atomicStore(&atomics[flag_address(flag)], stamp());
    }
}

fn is_set(flag: u32) -> bool {
    return atomicLoad(&atomics[flag_address(flag)]) == stamp();
}

fn strict_node_address(node: u32) -> u32 {
    return uniforms.strict.nodes + node * STRICT_NODE_QUADS;
}

fn correction_address(node: u32) -> u32 {
    return uniforms.strict.corrections + node * CORRECTION_WORDS;
}

// Floats that are not negative are in the order of their bits, so their largest is exact in any order.
fn raise_to(at: u32, value: f32) {
    if value > 0.0 {
        atomicMax(&atomics[at], bitcast<i32>(value));
    }
}

fn take_largest(at: u32) -> f32 {
    return bitcast<f32>(atomicExchange(&atomics[at], 0));
}

// Whether a body takes part in this step. One that sleeps, or has no proxy, is far from all that moves.
fn is_present(body: ContactBody) -> bool {
    if body.kind == RIGID {
        return proxy_number(body) != NO_PROXY;
    }
    return !has(body, ASLEEP);
}

const NO_NODE = 0xffffffffu;

// The node of this thread, if it has one that takes part.
fn this_node(group: vec3u, thread: u32) -> u32 {
    let job = load_job(launch.first_job + min(job_index(group), launch.job_count - 1u));
    let has_node = (job_index(group) < launch.job_count) & (after_first_reads(thread) < job.count);
    return select(NO_NODE, job.place + thread, has_node & is_present(load_contact_body(job.body)));
}

// Where a node of this workgroup's job is now, and in `w` its inverse mass.
fn locate(group: vec3u, node: u32) -> vec4f {
    let body = load_contact_body(this_job(group).body);
    if is_soft(body) {
        return vec4f(frames[body.frame].origin + points[node].position, points[node].inverse_mass);
    }
    let proxy = proxy_of(body);
    let vertex = bitcast<vec4f>(tables[uniforms.strict.rigid_vertices + node - uniforms.strict.first_rigid_node]);
    return vec4f(proxy.center + rotate(proxy.rotation, vertex.xyz), 0.0);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn note_positions(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = this_node(group, thread);
    if index != NO_NODE {
        let place = locate(group, index);
        var node = StrictNode();
        node.end = place.xyz;
        node.inverse_mass = place.w;
        store_strict_node(strict_node_address(index), node);
    }
}

// Takes each node's move, and asks for a search if one has strayed.
@compute @workgroup_size(WORKGROUP_SIZE)
fn track_nodes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = this_node(group, thread);
    if index != NO_NODE {
        var node = load_strict_node(strict_node_address(index));
        node.start = node.end;
        node.end = locate(group, index).xyz;
        let strayed = max(distance(node.start, node.expected), distance(node.end, node.expected + node.stride));
        node.expected += node.stride;
        store_strict_node(strict_node_address(index), node);
        if (launch.substep == 1u) | (strayed > 0.5 * uniforms.strict.reach) {
            set_flag(SEARCHED);
        }
    }
}

// Moves the nodes by what a pass of `project_pairs` has found. The first also starts their expected paths after a search.
@compute @workgroup_size(WORKGROUP_SIZE)
fn correct_nodes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = this_node(group, thread);
    let has_searched = is_set(SEARCHED) & (launch.pass_index == 0u);
    let has_projected = is_set(FIRST_PASS + launch.pass_index);
    if (index == NO_NODE) | !(has_searched | has_projected) {
        return;
    }
    var node = load_strict_node(strict_node_address(index));
    if has_searched {
        node.expected = node.end;
        node.stride = node.end - node.start;
    }
    if has_projected & (node.inverse_mass > 0.0) {
        let at = correction_address(index);
        let up = vec3f(take_largest(at), take_largest(at + 1u), take_largest(at + 2u));
        var correction = up - vec3f(take_largest(at + 3u), take_largest(at + 4u), take_largest(at + 5u));
        // A plane has no triangles to keep it out, and the pairs are known only within the reach and a stride.
        let support = load_support(support_address(index)).normal;
        correction -= support * min(dot(correction, support), 0.0);
        let strayed = (node.end - node.expected) + correction;
        node.end += correction - strayed * max(1.0 - (uniforms.strict.reach + length(node.stride)) / safe_length(strayed), 0.0);
    }
    store_strict_node(strict_node_address(index), node);
}

// Cuts the moves short if a pair is still in danger, and gives the soft bodies their corrected positions. If the list of pairs has
// run out of room, nothing moves.
@compute @workgroup_size(WORKGROUP_SIZE)
fn truncate_moves(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = this_node(group, thread);
    let is_full = pairs_found() > uniforms.strict.pair_capacity;
    if (index == NO_NODE) | !(is_full | is_set(FIRST_PASS)) {
        return;
    }
    var node = load_strict_node(strict_node_address(index));
    if node.inverse_mass == 0.0 {
        return;
    }
    let own_cut = take_largest(correction_address(index) + 6u) * f32(is_set(FIRST_PASS + launch.pass_index));
    let cut = max(own_cut, f32(is_full));
    if cut > 0.0 {
        points[index].velocity *= 1.0 - own_cut;
        node.end = node.start + (node.end - node.start) * ((1.0 - cut) * TRUNCATION_MARGIN);
        store_strict_node(strict_node_address(index), node);
    }
    let origin = frames[load_contact_body(this_job(group).body).frame].origin;
    if any(node.end != origin + points[index].position) {
        points[index].position = node.end - origin;
    }
}
