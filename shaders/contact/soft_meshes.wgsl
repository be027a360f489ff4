// Refits the soft bodies' collision meshes: at the start of a step to where they are going, and at its end to how they did move.

const NO_BOUNDS = Bounds(vec3f(3e38), vec3f(-3e38), 0.0);

// A heap of four children to a node, whose leaves are the threads'. A low corner has the speed, negated, in `w`.
var<workgroup> lows: array<vec4f, CLUSTER_NODES + WORKGROUP_SIZE>;
var<workgroup> highs: array<vec4f, CLUSTER_NODES + WORKGROUP_SIZE>;

// Fills the heap from the bounds of each thread.
fn reduce_bounds(thread: u32, own: Bounds) {
    lows[CLUSTER_NODES + thread] = vec4f(own.low, -own.speed);
    highs[CLUSTER_NODES + thread] = vec4f(own.high, 0.0);
    for (var count = WORKGROUP_SIZE / 4u; count > 0u; count /= 4u) {
        workgroupBarrier();
        if thread < count {
            let node = (count - 1u) / 3u + thread;
            let child = 4u * node + 1u;
            lows[node] = min(min(lows[child], lows[child + 1u]), min(lows[child + 2u], lows[child + 3u]));
            highs[node] = max(max(highs[child], highs[child + 1u]), max(highs[child + 2u], highs[child + 3u]));
        }
    }
    workgroupBarrier();
}

// Leaves the reduced box and speed for the CPU to read.
fn report_swept_bounds(thread: u32, place: u32) {
    if (thread == 0u) & (launch.substep == 0u) {
        arena[uniforms.offsets.swept_bounds + 2u * place] = bitcast<vec4u>(vec4f(lows[0].xyz, -lows[0].w));
        arena[uniforms.offsets.swept_bounds + 2u * place + 1u] = bitcast<vec4u>(highs[0]);
    }
}

// Each vertex is written by one triangle, which has that corner's bit in `claims`.
fn store_claimed(addresses: vec3u, claims: u32, values: mat3x3f) {
    for (var corner = 0u; corner < 3u; corner++) {
        if extractBits(claims, corner, 1u) != 0u {
            arena[addresses[corner]] = vec4u(bitcast<vec3u>(values[corner]), 0u);
        }
    }
}

// A workgroup refits one cluster, with a thread to a triangle.
@compute @workgroup_size(WORKGROUP_SIZE)
fn refit_clusters(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = this_job(group);
    let body = load_contact_body(job.body);
    if is_first_substep() & is_coupled() & (job.first + thread == 0u) {
        atomicStore(&atomics[tangle_address(body)], 0);
    }
    let triangles = uniforms.offsets.soft_meshes + job.place;
    var bounds = NO_BOUNDS;
    if thread < job.count {
        let indices = tables[body.triangles + job.first + thread];
        let addresses = uniforms.offsets.soft_meshes + body.mesh + 2u * indices.xyz;
        let present = load_corners(body, job.first + thread);
        var corners = present.positions;
        var velocities = present.velocities;
        if is_first_substep() {
            arena[triangles + thread] = vec4u(addresses, 0u);
            store_claimed(addresses, indices.w, corners);
        } else {
            corners = arena_vectors(addresses);
            velocities = (present.positions - corners) * (1.0 / uniforms.dt);
        }
        store_claimed(addresses + 1u, indices.w, velocities);
        bounds = triangle_bounds(new_triangle(corners, velocities, body.radius), select(0.0, MARGIN_SPEED_SHARE, launch.substep == 0u));
    }
    reduce_bounds(thread, bounds);
    report_swept_bounds(thread, job_index(group));
    let cluster = uniforms.offsets.clusters + job_index(group) * TRIANGLE_CLUSTER_QUADS;
    if thread < CLUSTER_NODES {
        arena[cluster + CLUSTER_HEADER_QUADS + 2u * thread] = bitcast<vec4u>(lows[thread]);
        arena[cluster + CLUSTER_HEADER_QUADS + 2u * thread + 1u] = bitcast<vec4u>(highs[thread]);
    } else if thread == CLUSTER_NODES {
        store_cluster_header(cluster, ClusterHeader(
            job.body, job.first, job.count, triangles,
            body.radius, body.sqrt_friction, body.restitution, body.name,
            body.layers, body.collides_with, vec2f(),
        ));
    }
}
