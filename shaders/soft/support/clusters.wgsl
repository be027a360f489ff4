// Shape matching over overlapping clusters (Müller et al. 2005, "Meshless Deformations Based on Shape Matching").
//
// Each cluster is fitted as the whole body is in `matching`. A point divides its mass equally among its clusters, so
// each cluster conserves its own momentum. A cluster has two frames: `pose`, which its sums were measured against, and
// `fit`, the change from that to the best fit.

fn cluster_of(solver: MethodSolver, number: u32) -> Cluster {
    return load_cluster(solver.method.data + solver.method.list + number * CLUSTER_QUADS);
}

// A workgroup fits one cluster.
fn fit_cluster(solver: MethodSolver, thread: u32) {
    let cluster = cluster_of(solver, solver.group);
    let first = solver.method.first_frame + 2u * solver.group;
    let origin = load_origin(first) + load_origin(first + 1u);
    let rotation = normalize(compose(load_rotation(first + 1u), load_rotation(first)));
    var own = mat4x4f();
    for (var member = thread / 8u; member < cluster.member_count; member += WORKGROUP_SIZE / 8u) {
        let slot = data_word(solver, cluster.members, 2u * member) * 8u + thread % 8u;
        let entry = load_entry(solver, data_word(solver, cluster.members, 2u * member + 1u), 0u, slot);
        var point = load_point(solver.body, slot);
        point.position -= origin;
        own += support_terms(
            rotation, vec4f(load_rest(solver.body, slot).xyz - cluster.center, entry.value), vec3f(), point,
        );
    }
    let sums = sum_over_workgroup(thread, own, 0u, 3u);
    // Every thread has read the frames before they are replaced.
    storageBarrier();
    if thread == 0u {
        store_frame(first, Frame(origin, 0.0, rotation));
        let offset = vec3f(sums[0].w, sums[1].w, sums[2].w);
        store_frame(first + 1u, Frame(offset, 0.0, extract_rotation(mat3x3f(sums[0].xyz, sums[1].xyz, sums[2].xyz))));
    }
}

fn pull_to_clusters(solver: MethodSolver, thread: u32) {
    let slot = slot_of(solver, thread);
    let point = load_point(solver.body, slot);
    let rest = load_rest(solver.body, slot).xyz;
    let columns = sparse_columns(solver, slot);
    var sum = vec3f();
    for (var column = 0u; column < columns.y; column++) {
        let entry = load_entry(solver, columns.x, column, slot);
        let pose = load_frame(solver.method.first_frame + 2u * entry.other);
        let fit = load_frame(solver.method.first_frame + 2u * entry.other + 1u);
        let goal = rotate(pose.rotation, rest - cluster_of(solver, entry.other).center);
        let error = goal_error(Point(point.position - pose.origin, 0.0, point.velocity, 0.0), goal) - fit.origin;
        sum += (displacement(fit.rotation, goal) - error) * entry.mass;
    }
    let omega_squared = solver.method.params.y;
    let mass = solver.method.params.z;
    apply_impulse(solver, slot, sum * (mass * matching_share(omega_squared) / uniforms.h));
}
