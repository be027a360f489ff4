// What the methods share whose elements push their corners explicitly, and all at once: hexahedra and hinges.

// The most that ω²·h² may be at this lookahead.
fn stable_limit(lookahead: f32) -> f32 {
    return STABILITY / (1.0 + 2.0 * lookahead);
}

// Gives each node the impulses (N·s) that its corner list names.
fn gather_impulses(solver: MethodSolver, thread: u32) {
    let slot = slot_of(solver, thread);
    let listed = min(slot, solver.body.slot_count - 1u);
    let lists = solver.method.corner_lists;
    let end = data_word(solver, lists, listed + 1u);
    // A read of the scratch comes before the loop, against the crash that `drivers/collision.wgsl` describes.
    var sum = bitcast<vec3f>(bitcast<vec3u>(scratch[solver.method.scratch].xyz) & vec3u(opaque(0u)));
    for (var index = data_word(solver, lists, listed); index < end; index++) {
        sum += scratch[solver.method.scratch + data_word(solver, lists, index)].xyz;
    }
    apply_impulse(solver, slot, sum);
}
