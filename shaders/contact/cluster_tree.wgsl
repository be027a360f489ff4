// Builds the heap over the clusters, whose leaves are in the order of a bitonic sort (Batcher 1968). A key is a cluster's Morton code,
// and its address.

var<workgroup> keys: array<vec2u, WORKGROUP_SIZE>;

// Interleaves the low ten bits of a cell's place, so that cells near in order are near in space.
fn morton_code(position: vec3f) -> u32 {
    var bits = bitcast<vec3u>(vec3i(clamp(floor(position / uniforms.offsets.cluster_size), vec3f(-1e9), vec3f(1e9)))) & vec3u(0x3ffu);
    bits = (bits | (bits << vec3u(16u))) & vec3u(0x030000ffu);
    bits = (bits | (bits << vec3u(8u))) & vec3u(0x0300f00fu);
    bits = (bits | (bits << vec3u(4u))) & vec3u(0x030c30c3u);
    bits = (bits | (bits << vec3u(2u))) & vec3u(0x09249249u);
    return bits.x | (bits.y << 1u) | (bits.z << 2u);
}

// The keys that are sorted: a power of two. Those beyond the clusters come last.
fn key_count() -> u32 {
    return 1u << firstLeadingBit(2u * opaque(uniforms.offsets.cluster_count) - 1u);
}

fn new_key(index: u32) -> vec2u {
    let cluster = uniforms.offsets.clusters + min(index, uniforms.offsets.cluster_count - 1u) * TRIANGLE_CLUSTER_QUADS;
    let code = morton_code(arena_vector(cluster + CLUSTER_HEADER_QUADS) * 0.5 + arena_vector(cluster + CLUSTER_HEADER_QUADS + 1u) * 0.5);
    return vec2u(select(DONE, code, index < uniforms.offsets.cluster_count), cluster);
}

// Whether two keys must change places, if the first is at `index` and runs of this length are being made.
fn are_out_of_order(a: vec2u, b: vec2u, index: u32, run: u32) -> bool {
    return ((a.x > b.x) | ((a.x == b.x) & (a.y > b.y))) == ((index & run) == 0u);
}

// One step of the sort, with a thread to two keys. `pass_index` holds the logarithms of the run, times 256, and of the stride.
@compute @workgroup_size(WORKGROUP_SIZE)
fn merge_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let pair = job_index(group) * WORKGROUP_SIZE + thread;
    let stride = 1u << (launch.pass_index & 255u);
    let low = 2u * pair - pair % stride;
    let a = arena[uniforms.offsets.order + low];
    let b = arena[uniforms.offsets.order + low + stride];
    if (2u * pair < key_count()) & are_out_of_order(a.xy, b.xy, low, 1u << (launch.pass_index >> 8u)) {
        arena[uniforms.offsets.order + low] = b;
        arena[uniforms.offsets.order + low + stride] = a;
    }
}

fn store_top(node: u32, low: vec3f, high: vec3f, cluster: u32) {
    arena[uniforms.offsets.cluster_tree + 2u * node] = vec4u(bitcast<vec3u>(low), cluster);
    arena[uniforms.offsets.cluster_tree + 2u * node + 1u] = vec4u(bitcast<vec3u>(high), 1u);
}

// Writes the four levels above this workgroup's part of a level that has `width` nodes, given each thread's node.
fn store_levels_above(group: u32, thread: u32, width: u32, own: Bounds) {
    reduce_bounds(thread, own);
    for (var count = WORKGROUP_SIZE / 4u; count > 0u; count /= 4u) {
        let level_width = width / (WORKGROUP_SIZE / count);
        if thread < min(count, level_width) {
            let local = (count - 1u) / 3u + thread;
            store_top((level_width - 1u) / 3u + group * count + thread, lows[local].xyz, highs[local].xyz, 0u);
        }
    }
}

// The steps of the sort that stay within a workgroup's keys: all that make runs of up to that length, or the last that make a longer
// one. `pass_index` is the logarithm of the run. When the sort is done, it writes the leaves and what is just above them.
@compute @workgroup_size(WORKGROUP_SIZE)
fn sort_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let offsets = uniforms.offsets;
    let index = job_index(group) * WORKGROUP_SIZE + thread;
    let last_run = 1u << opaque(launch.pass_index);
    let is_first = last_run == WORKGROUP_SIZE;
    keys[thread] = select(arena[offsets.order + min(index, key_count() - 1u)].xy, new_key(index), is_first | (index >= key_count()));
    for (var run = select(last_run, 2u, is_first); run <= min(last_run, key_count()); run *= 2u) {
        for (var stride = min(run, WORKGROUP_SIZE) / 2u; stride > 0u; stride /= 2u) {
            workgroupBarrier();
            if (thread & stride) == 0u {
                let a = keys[thread];
                let b = keys[thread + stride];
                if are_out_of_order(a, b, index, run) {
                    keys[thread] = b;
                    keys[thread + stride] = a;
                }
            }
        }
    }
    workgroupBarrier();
    if last_run < key_count() {
        arena[offsets.order + index] = vec4u(keys[thread], 0u, 0u);
        return;
    }
    let leaves = 3u * offsets.first_cluster_leaf + 1u;
    let cluster = keys[thread].y;
    var bounds = NO_BOUNDS;
    if index < offsets.cluster_count {
        let surge = top_speed(cluster) * offsets.surge_time;
        bounds = Bounds(arena_vector(cluster + CLUSTER_HEADER_QUADS) - surge, arena_vector(cluster + CLUSTER_HEADER_QUADS + 1u) + surge, 0.0);
    }
    if index < leaves {
        store_top(offsets.first_cluster_leaf + index, bounds.low, bounds.high, cluster);
    }
    store_levels_above(job_index(group), thread, leaves, bounds);
}

// Writes the four levels above the one that has `pass_index` nodes.
@compute @workgroup_size(WORKGROUP_SIZE)
fn reduce_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = job_index(group) * WORKGROUP_SIZE + thread;
    let at = uniforms.offsets.cluster_tree + 2u * ((launch.pass_index - 1u) / 3u + index);
    var bounds = NO_BOUNDS;
    if index < launch.pass_index {
        bounds = Bounds(arena_vector(at), arena_vector(at + 1u), 0.0);
    }
    store_levels_above(job_index(group), thread, launch.pass_index, bounds);
}
