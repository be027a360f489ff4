// Bending of a sheet or a rope, with a quadratic energy (Bergou et al. 2006, "A Quadratic Bending Model for
// Inextensible Surfaces").
//
// Both are straight at rest and hardly stretch, so curvature is the second derivative of position x (m), here by finite
// differences. A rope's energy is ½·EI·∫|x″|², with EI in N·m². A sheet's is ½·D·∫(|x_uu|² + 2·|x_uv|² + |x_vv|²), with
// D in N·m. The force is then a constant sparse matrix times the predicted positions.

fn gather_bending(solver: MethodSolver, thread: u32) {
    let slot = slot_of(solver, thread);
    let x = predicted(load_point(solver.body, slot));
    let columns = sparse_columns(solver, slot);
    var sum = vec3f();
    for (var column = 0u; column < columns.y; column++) {
        let entry = load_entry(solver, columns.x, column, slot);
        sum += (neighbour(solver.body, entry.other, uniforms.h) - x) * entry.value;
    }
    let stiffness = solver.method.params.x;
    let limit = solver.method.params.y;
    store_vector(solver, slot, sum * min(limit / (uniforms.h * uniforms.h), stiffness));
}
