// What the kernels share that work on a body in the pool, and not in a workgroup's own memory.

fn neighbour(body: Body, slot: u32, ahead: f32) -> vec3f {
    let point = points[body.first_point + slot];
    return point.position + point.velocity * ahead;
}

fn this_job(group: vec3u) -> Job {
    return load_job(launch.first_job + job_index(group));
}

// This thread's share of the patches' sums.
fn gather_sums(body: Body, thread: u32) -> mat4x4f {
    var sums = mat4x4f();
    for (var index = thread; index < body.patch_count; index += WORKGROUP_SIZE) {
        sums += load_matrix(body, FIRST_PATCH_SUMS + index);
    }
    return sums;
}
