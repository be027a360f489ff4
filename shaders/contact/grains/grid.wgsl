// Sorts grains into a hashed grid (Teschner et al. 2003). A bucket is a linked list in no fixed order, which no sum depends on.

fn cell_of(position: vec3f) -> vec3i {
    return vec3i(clamp(floor(position / uniforms.offsets.cell), vec3f(-1e9), vec3f(1e9)));
}

// Its two words in `atomics`: the head of its list, and its load.
fn bucket_of(cell: vec3i) -> u32 {
    let bits = bitcast<vec3u>(cell);
    let hash = bits.x + bits.y * CELL_STRIDES[0] + bits.z * CELL_STRIDES[1];
    return uniforms.offsets.buckets + 2u * (hash & (uniforms.offsets.bucket_count - 1u));
}

fn is_crowded(bucket: u32) -> bool {
    return u32(atomicLoad(&atomics[bucket + 1u])) > CROWDED_LOAD;
}

fn piles_up(body: ContactBody) -> bool {
    return has(body, SELF_COLLIDES) & !has(body, ASLEEP);
}

// A grain's index counts among those of all emitters.
fn neighbourhood_address(index: u32) -> u32 {
    return uniforms.offsets.neighbourhoods + index * NEIGHBOURHOOD_QUADS;
}

fn motion_address(index: u32, substep: u32) -> u32 {
    return uniforms.offsets.grain_motions + (2u * index + substep % 2u) * GRAIN_MOTION_QUADS;
}

// In the first substep it also reports the swept bounds of each job, and writes the motions that the first weights are found from.
@compute @workgroup_size(WORKGROUP_SIZE)
fn sort_grains(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    if job_index(group) + thread == 0u {
        atomicStore(&atomics[NEIGHBOUR_COUNT], 0);
    }
    let job = this_job(group);
    let body = load_contact_body(job.body);
    let slot = job.first + min(thread, job.count - 1u);
    let address = grain_address(body, slot);
    let grain = load_grain(address);
    var bounds = NO_BOUNDS;
    if grain.radius > 0.0 {
        let end = grain.position + grain.velocity * uniforms.dt;
        bounds = Bounds(min(grain.position, end) - grain.radius, max(grain.position, end) + grain.radius, length(grain.velocity));
    }
    if (thread < job.count) & piles_up(body) {
        let is_present = (grain.radius > 0.0) & (grain.birth_time <= now());
        let bucket = bucket_of(cell_of(grain.position));
        arena[neighbourhood_address(body.first + slot)].w = select(0u, bucket, is_present);
        if is_present {
            let size = grain.radius * CELL_RADII / uniforms.offsets.cell;
            atomicAdd(&atomics[bucket + 1u], i32(clamp(GRAIN_LOAD * size * size * size, 1.0, GRAIN_LOAD)));
            // Its `next` and `contact_body`.
            arena[address + 3u].y = u32(atomicExchange(&atomics[bucket], i32(body.first + slot + 1u)));
            arena[address + 3u].z = job.body;
        }
        if is_first_substep() {
            let radius = select(0.0, grain.radius, is_present);
            store_grain_motion(motion_address(body.first + slot, 1u), GrainMotion(grain.position, radius, grain.velocity, 0.0, vec3f(), 0.0));
        }
    }
    if is_first_substep() {
        reduce_bounds(thread, bounds);
        report_swept_bounds(thread, job.place);
    }
}
