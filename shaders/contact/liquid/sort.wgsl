// Sorts the liquids' particles, and the grains among them, into a hashed grid by a counting sort, and lists their neighbours. Those of
// one bucket keep their order, so that sums over them repeat.

// A bucket of more than this many is left in any order.
const MAX_ORDERED = 8192u;

var<workgroup> partial_sums: array<vec2u, WORKGROUP_SIZE>;

// Where a grain will be half way to the next sort.
fn midway(grain: Grain) -> vec3f {
    return (grain.position + grain.velocity * (f32(SORT_INTERVAL / 2u) * uniforms.h)) * per_radius();
}

// The index of a thread's grain, or `DONE`.
fn own_grain(group: vec3u, thread: u32) -> u32 {
    let job = load_job(launch.first_job + min(job_index(group), launch.job_count - 1u));
    let index = load_contact_body(job.body).first + job.first + after_first_reads(thread);
    return select(DONE, index, (job_index(group) < launch.job_count) & (thread < job.count));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn count_liquid(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = own_grain(group, thread);
    if index == DONE {
        return;
    }
    let grain = load_grain(uniforms.offsets.grains + index * GRAIN_QUADS);
    let cell = bitcast<vec3u>(vec3i(clamp(floor(midway(grain) * (1.0 / LIST_RADIUS)), vec3f(-1e9), vec3f(1e9))));
    let bucket = (cell.x + cell.y * CELL_STRIDES[0] + cell.z * CELL_STRIDES[1]) & (uniforms.liquid.bucket_count - 1u);
    var place = 0;
    if (grain.radius > 0.0) & !has(load_contact_body(this_job(group).body), ASLEEP) {
        place = atomicAdd(&atomics[uniforms.liquid.counts + bucket], 1) + 1;
    }
    atomicStore(&atomics[rank_address(index)], place);
    atomicStore(&atomics[rank_address(index) + 1u], i32(bucket));
}

// The sum of the `own` of this thread and all before it.
fn running_sum(thread: u32, own: vec2u) -> vec2u {
    var sum = own;
    for (var stride = 1u; stride < WORKGROUP_SIZE; stride *= 2u) {
        partial_sums[thread] = sum;
        workgroupBarrier();
        sum += select(vec2u(), partial_sums[(thread - stride) % WORKGROUP_SIZE], thread >= stride);
        workgroupBarrier();
    }
    return sum;
}

fn bucket_counts(first: u32) -> vec4u {
    let at = uniforms.liquid.counts + first;
    return vec4u(vec4i(atomicLoad(&atomics[at]), atomicLoad(&atomics[at + 1u]), atomicLoad(&atomics[at + 2u]), atomicLoad(&atomics[at + 3u])));
}

// A workgroup counts the particles of one chunk of buckets.
@compute @workgroup_size(WORKGROUP_SIZE)
fn sum_buckets(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let sum = running_sum(thread, vec2u(dot(bucket_counts(group.x * CHUNK_BUCKETS + 4u * thread), vec4u(1u)), 0u));
    if thread == WORKGROUP_SIZE - 1u {
        atomicStore(&atomics[uniforms.liquid.counts + uniforms.liquid.bucket_count + group.x], i32(sum.x));
    }
}

// It then finds where each of those starts, and empties their counts.
@compute @workgroup_size(WORKGROUP_SIZE)
fn place_buckets(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = group.x * CHUNK_BUCKETS + 4u * thread;
    let counts = bucket_counts(first);
    var before = 0u;
    for (var chunk = thread; chunk < group.x; chunk += WORKGROUP_SIZE) {
        before += u32(atomicLoad(&atomics[uniforms.liquid.counts + uniforms.liquid.bucket_count + chunk]));
    }
    let sums = running_sum(thread, vec2u(dot(counts, vec4u(1u)), before));
    partial_sums[thread] = sums;
    workgroupBarrier();
    let end = partial_sums[WORKGROUP_SIZE - 1u].y + sums.x;
    arena[uniforms.liquid.starts + first / 4u] = end - (counts + vec4u(counts.yzw, 0u) + vec4u(counts.zw, 0u, 0u) + vec4u(counts.w, 0u, 0u, 0u));
    if first + 4u == uniforms.liquid.bucket_count {
        arena[uniforms.liquid.starts + first / 4u + 1u] = vec4u(end);
    }
    for (var bucket = first; bucket < first + 4u; bucket++) {
        atomicStore(&atomics[uniforms.liquid.counts + bucket], 0);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn fill_buckets(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = own_grain(group, thread);
    if index != DONE {
        let place = u32(atomicLoad(&atomics[rank_address(index)]));
        let start = bucket_start(u32(atomicLoad(&atomics[rank_address(index) + 1u])));
        if place > 0u {
            atomicStore(&atomics[rank_address(start + place - 1u) + 2u], i32(index));
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn rank_liquid(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = own_grain(group, thread);
    let place = u32(atomicLoad(&atomics[rank_address(select(index, 0u, index == DONE))]));
    if (index == DONE) | (place == 0u) {
        return;
    }
    let bucket = u32(atomicLoad(&atomics[rank_address(index) + 1u]));
    let start = bucket_start(bucket);
    let count = bucket_start(bucket + 1u) - start;
    var rank = start + select(0u, place - 1u, count > MAX_ORDERED);
    for (var other = start; other < start + select(count, 0u, count > MAX_ORDERED); other++) {
        rank += u32(u32(atomicLoad(&atomics[rank_address(other) + 2u])) < index);
    }
    atomicStore(&atomics[rank_address(index)], i32(rank + 1u));
    let grain = load_grain(uniforms.offsets.grains + index * GRAIN_QUADS);
    let body = this_job(group).body;
    store_sorted(BALLS, rank, ball_of(body, grain));
    store_sorted(WEIGHED_BALLS, rank, vec4f(midway(grain), 0.0));
    arena[sorted_address(OWNERS, rank)] = vec4u(index, body, 0u, bucket);
}

// The rank of a thread's particle, in a kernel that goes by those. It may be past the last.
fn own_rank(group: vec3u, thread: u32) -> u32 {
    return job_index(group) * WORKGROUP_SIZE + after_first_reads(thread);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn mask_liquid(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let rank = own_rank(group, thread);
    let total = sorted_count();
    if rank >= total {
        return;
    }
    let position = load_sorted(WEIGHED_BALLS, rank).xyz;
    let bucket = arena[sorted_address(OWNERS, rank)].w;
    var previous = vec2u();
    for (var number = 0u; number < 9u; number++) {
        let row = row_of(bucket, number, total);
        var mask = vec2u();
        for (var bit = 0u; bit < min(row.y, MASK_BITS); bit++) {
            let apart = position - load_sorted(WEIGHED_BALLS, wrapped_rank(row.x + bit, total)).xyz;
            let own = u32(dot(apart, apart) < LIST_RADIUS * LIST_RADIUS) << (bit % 32u);
            mask |= select(vec2u(own, 0u), vec2u(0u, own), bit >= 32u);
        }
        arena[sorted_address(MASKS + number / 2u, rank)] = select(vec4u(mask, 0u, 0u), vec4u(previous, mask), number % 2u == 1u);
        previous = mask;
    }
}
