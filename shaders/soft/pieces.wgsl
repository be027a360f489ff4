// Damps each piece of a body that has torn apart toward its own rigid motion, after the step. A workgroup takes one piece.

fn damp_pieces(solver: MethodSolver, thread: u32) {
    let piece = data(solver, solver.group);
    // A small piece may be far from the origin, which would round its inertia away.
    let first_slot = data_word(solver, piece.x, 0u);
    let origin = load_point(solver.body, first_slot).position;
    // The rest shape is read before the loop, against the crash that `drivers/collision.wgsl` describes.
    let per_share = bitcast<f32>(piece.z | (bitcast<u32>(load_rest(solver.body, first_slot).w) & opaque(0u)));
    var own = mat4x4f();
    for (var index = thread; index < piece.y; index += WORKGROUP_SIZE) {
        let slot = data_word(solver, piece.x, index);
        var point = load_point(solver.body, slot);
        point.position -= origin;
        own += motion_terms(point, load_rest(solver.body, slot).w * per_share, vec3f());
    }
    let motion = fit_motion(solver.body, sum_over_workgroup(thread, own, 0u, 4u));
    // Every thread has read the first point before it is changed.
    storageBarrier();
    for (var index = thread; index < select(piece.y, 0u, motion.has_diverged); index += WORKGROUP_SIZE) {
        let slot = data_word(solver, piece.x, index);
        let point = load_point(solver.body, slot);
        let rigid = cross(motion.spin, point.position - origin - motion.center) + motion.velocity;
        store_point(solver.body, slot, with_velocity(point, point.velocity + (rigid - point.velocity) * solver.body.damping));
    }
}
