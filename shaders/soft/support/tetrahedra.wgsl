// Solves the tetrahedra of a solid's cells, a cell to a thread.

// For the central tetrahedron, turns its edges into vectors along the cell's axes, or forces along the axes into forces
// on its corners. The other tetrahedra's edges lie along the axes already.
fn mix_edges(is_central: bool, m: mat3x3f) -> mat3x3f {
    if is_central {
        return mat3x3f(m[0] - m[1] - m[2], m[1] - m[0] - m[2], m[2] - m[0] - m[1]);
    }
    return m;
}

fn scale_columns(m: mat3x3f, inverse_sides: vec3f) -> mat3x3f {
    return mat3x3f(m[0] * inverse_sides.x, m[1] * inverse_sides.y, m[2] * inverse_sides.z);
}

// A matrix, given by its columns, times the gradient of each corner's shape function.
fn times_shape_gradients(is_central: bool, inverse_sides: vec3f, columns: mat3x3f) -> mat4x3f {
    let m = mix_edges(is_central, scale_columns(columns, inverse_sides));
    return mat4x3f(-(m[0] + m[1] + m[2]), m[0], m[1], m[2]);
}

// The edge between two corners' predicted positions.
fn edge(first: u32, second: u32) -> vec3f {
    return bracketed(cell[second].position - cell[first].position) + (cell[second].velocity - cell[first].velocity) * uniforms.h;
}

fn column_dots(a: mat4x3f, b: mat4x3f) -> vec4f {
    return vec4f(dot(a[0], b[0]), dot(a[1], b[1]), dot(a[2], b[2]), dot(a[3], b[3]));
}

// The first Piola-Kirchhoff stress is μ·(F·G − C) + p·C, where C is the cofactor matrix of F. The shear term is explicit,
// with μ clamped for stability, and is 0 at rest whatever the clamp. The pressure p = (λ + μ)·(J − 1) is implicit, so
// any Poisson's ratio is stable.
fn solve_tetrahedron(corners: vec4u, is_central: bool, inverse_sides: vec3f, params: vec4f, volume: f32, word: u32) {
    let edges = mat3x3f(edge(corners.x, corners.y), edge(corners.x, corners.z), edge(corners.x, corners.w));
    let f = scale_columns(mix_edges(is_central, edges), inverse_sides);
    let cofactors = cofactors_of(f);
    let w = vec4f(
        cell[corners.x].inverse_mass,
        cell[corners.y].inverse_mass,
        cell[corners.z].inverse_mass,
        cell[corners.w].inverse_mass,
    );
    let squares = inverse_sides * inverse_sides;
    let inverse_effective_mass = dot(
        w, select(vec4f(element_sum(squares), squares), vec4f(element_sum(squares)), is_central),
    );
    let volume_h = volume * (uniforms.h * select(1.0 / 6.0, 1.0 / 3.0, is_central));
    let mu = params.y;
    let lambda = params.z;
    let stable_shear = 1.0 / (volume_h * inverse_effective_mass * uniforms.h + TINY);
    var shear = min(stable_shear, mu);
    var stretched = f;
    if IS_PLASTIC != 0u {
        var metric = load_metric(word);
        shear = min(stable_shear / stiffening_of(metric), mu);
        if flow(&metric, f, cofactors, shear, 0.0, params.w) < 1.0 {
            store_metric(word, metric);
        }
        stretched = stretch_by(metric, f);
    }
    let shear_gradients = times_shape_gradients(is_central, inverse_sides, shear_stress(f, stretched, cofactors));
    let volume_gradients = times_shape_gradients(is_central, inverse_sides, cofactors);
    // How the shear impulse and the pressure's own impulse change J within the substep.
    let shear_effect = dot(column_dots(volume_gradients, shear_gradients), w);
    let volume_inverse_mass = dot(column_dots(volume_gradients, volume_gradients), w);
    let bulk = shear + lambda;
    let volume_error = dot(f[0], cofactors[0]) - 1.0 - volume_h * uniforms.h * shear * shear_effect;
    let pressure = bulk * volume_error / (bulk * volume_h * uniforms.h * volume_inverse_mass + 1.0);
    let forces = shear_gradients * shear + volume_gradients * pressure;
    cell[corners.x].velocity -= forces[0] * (volume_h * w.x);
    cell[corners.y].velocity -= forces[1] * (volume_h * w.y);
    cell[corners.z].velocity -= forces[2] * (volume_h * w.z);
    cell[corners.w].velocity -= forces[3] * (volume_h * w.w);
}

// Solves the tetrahedron whose right-angled corner is `corner`. Those are 0, 3, 5 and 6, so half of it is its index.
fn solve_corner(corner: u32, per_side: vec3f, params: vec4f, volume: f32, first_word: u32) {
    let inverse_sides = select(per_side, -per_side, (vec3u(corner) & vec3u(1u, 2u, 4u)) != vec3u());
    solve_tetrahedron(vec4u(corner) ^ vec4u(0u, 1u, 2u, 4u), false, inverse_sides, params, volume, first_word + corner / 2u * 48u);
}

fn solve_central(per_side: vec3f, params: vec4f, volume: f32, first_word: u32) {
    solve_tetrahedron(vec4u(7u, 1u, 2u, 4u), true, per_side * 0.5, params, volume, first_word + 4u * 48u);
}

// Runs `sweep` on one cell.
fn solve_cell(solver: MethodSolver, sweep: u32, cells: u32, lane: u32) {
    load_corners(solver, cells, lane);
    if sweep < COLORS {
        let volume = volume_of(solver, cells, lane);
        let word = word_of(solver, cells, lane, PLASTIC_WORDS);
        let per_side = solver.method.more_params.xyz
            * vec3f(select(1.0, -1.0, countOneBits(sweep) % 2u == 1u), 1.0, 1.0);
        let params = solver.method.params;
        if is_backward(solver.body, launch.substep) {
            solve_central(per_side, params, volume, word);
            solve_corner(6u, per_side, params, volume, word);
            solve_corner(5u, per_side, params, volume, word);
            solve_corner(3u, per_side, params, volume, word);
            solve_corner(0u, per_side, params, volume, word);
        } else {
            solve_corner(0u, per_side, params, volume, word);
            solve_corner(3u, per_side, params, volume, word);
            solve_corner(5u, per_side, params, volume, word);
            solve_corner(6u, per_side, params, volume, word);
            solve_central(per_side, params, volume, word);
        }
    } else {
        collide_cell(solver, cells, lane);
    }
    store_corners(solver, cells, lane);
}

fn sweep_count(solver: MethodSolver) -> u32 {
    return select(COLORS, 2u * COLORS, can_collide(solver));
}

fn sweep_at(solver: MethodSolver, order: u32) -> u32 {
    return select(order, COLORS - 1u - order, is_backward(solver.body, launch.substep) && order < COLORS);
}

// Every sweep of a substep. The first eight are elasticity, and the next eight collision.
fn sweep_all(solver: MethodSolver, thread: u32) {
    let sweeps = sweep_count(solver);
    for (var order = 0u; order < sweeps; order++) {
        let sweep = sweep_at(solver, order);
        let cells = data(solver, sweep).xy;
        for (var index = thread; index < cells.y; index += WORKGROUP_SIZE) {
            solve_cell(solver, sweep, cells.x + index / 8u * CELL_QUADS, index % 8u);
        }
        storageBarrier();
    }
}

// One sweep, for a solid that is too large for one workgroup.
fn sweep_one(solver: MethodSolver, thread: u32) {
    let sweep = sweep_at(solver, solver.pass_index);
    let cells = data(solver, sweep).xy;
    let index = slot_of(solver, thread);
    if (solver.pass_index < sweep_count(solver)) & (index < cells.y) {
        solve_cell(solver, sweep, cells.x + index / 8u * CELL_QUADS, index % 8u);
    }
}
