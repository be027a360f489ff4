// A substep of a solid's hexahedra, one to a thread. `src/soft/support/hexahedra.rs` describes the element.

// The constants of a body's cells. Moduli are in Pa.
struct CellMaterial {
    // 2 over the sides (1/m).
    gradients: vec3f,
    shear: f32,
    lame: f32,
    poisson: f32,
    young: f32,
    // At most the least stiffness of any hourglass mode (Pa/m²). It acts in all directions, so that a cell crushed flat has it too.
    least_stiffness: f32,
    // The density times the ω² of the fastest vibration at rest, and the most that that may be (Pa/m²).
    stiffness: f32,
    limit: f32,
}

fn largest(v: vec3f) -> f32 {
    return max(max(v.x, v.y), v.z);
}

// If ω² would pass its limit, Poisson's ratio is lowered first, as far as a quarter.
fn material_of(solver: MethodSolver) -> CellMaterial {
    let gradients = solver.method.more_params.xyz;
    let limit = stable_limit(solver.body.lookahead) / (uniforms.h * uniforms.h) * solver.method.more_params.w;
    let squares = gradients * gradients;
    let shear = solver.method.params.y;
    let of_shear = 2.0 * shear * largest(squares);
    let lame = min(max((limit - of_shear) / element_sum(squares), shear), solver.method.params.z);
    let poisson = lame / (2.0 * (lame + shear) + TINY);
    let least_stiffness = shear * (2.0 / 9.0) * -largest(-squares * squares.yzx) / largest(squares);
    return CellMaterial(
        gradients, shear, lame, poisson, 2.0 * shear * (1.0 + poisson), least_stiffness, lame * element_sum(squares) + of_shear, limit,
    );
}

// The sum and the difference along x, and then along y, of the four corners of a face: its modes in 1, ξ, η and ξη.
fn face_modes(p: mat4x3f) -> mat4x3f {
    let m = mat4x3f(p[1] + p[0], p[1] - p[0], p[3] + p[2], p[3] - p[2]);
    return mat4x3f(m[2] + m[0], m[3] + m[1], m[2] - m[0], m[3] - m[1]);
}

// Turns forces on those modes into forces on the corners.
fn face_forces(f: mat4x3f) -> mat4x3f {
    let m = mat4x3f(f[0] - f[1], f[0] + f[1], f[2] - f[3], f[2] + f[3]);
    return mat4x3f(m[0] - m[2], m[1] - m[3], m[0] + m[2], m[1] + m[3]);
}

// An eighth of the way from a cell's first corner to another, `lookahead` seconds on.
fn corner_offset(solver: MethodSolver, cells: u32, lane: u32, first: Point, corner: u32) -> vec3f {
    let point = points[node_of(solver, cells, corner, lane)];
    let lookahead = solver.body.lookahead * uniforms.h;
    return (bracketed(point.position - first.position) + (point.velocity - first.velocity) * lookahead) * 0.125;
}

// The hourglass modes' energy density (Pa), and its derivatives.
struct Hourglass {
    energy: f32,
    by_modes: mat4x3f,
    by_columns: mat3x3f,
}

// The `modes` are that without x, without y, without z, and with all three.
fn hourglass_of(material: CellMaterial, f: mat3x3f, modes: mat4x3f) -> Hourglass {
    // The cell's axes. Each is of length 1 at rest, is never over √2, and goes smoothly through zero.
    let scales = sqrt(2.0 / (vec3f(dot(f[0], f[0]), dot(f[1], f[1]), dot(f[2], f[2])) + 1.0));
    let axes = mat3x3f(f[0] * scales.x, f[1] * scales.y, f[2] * scales.z);
    let along = transpose(axes) * modes;
    // The strains that vary along x, y and z are each two stretches, in plane stress, and the shear between them. Their mean square is
    // a third.
    let g = material.gradients;
    let plane = 2.0 * material.shear / (3.0 * (1.0 - material.poisson));
    let first = vec3f(along[2].y, along[0].z, along[1].x) * g.yzx;
    let second = vec3f(along[1].z, along[2].x, along[0].y) * g.zxy;
    let on_first = (first + second * material.poisson) * (plane * g.yzx);
    let on_second = (second + first * material.poisson) * (plane * g.zxy);
    let own = vec3f(along[0].x, along[1].y, along[2].z);
    let twists = (own.zxy * g.yzx + own.yzx * g.zxy) * (material.shear / 3.0);
    let on_own = twists.yzx * g.zxy + twists.zxy * g.yzx;
    let loads = mat4x3f(
        vec3f(on_own.x, on_second.z, on_first.y),
        vec3f(on_first.z, on_own.y, on_second.x),
        vec3f(on_second.y, on_first.x, on_own.z),
        along[3] * (material.young / 9.0 * g * g),
    ) - along * material.least_stiffness;
    let by_modes = modes * material.least_stiffness + axes * loads;
    let by_axes = modes * transpose(loads);
    return Hourglass(
        sum_of_dots(by_modes, modes) * 0.5,
        by_modes,
        mat3x3f(
            (by_axes[0] - axes[0] * (dot(axes[0], by_axes[0]) * 0.5)) * scales.x,
            (by_axes[1] - axes[1] * (dot(axes[1], by_axes[1]) * 0.5)) * scales.y,
            (by_axes[2] - axes[2] * (dot(axes[2], by_axes[2]) * 0.5)) * scales.z,
        ),
    );
}

fn sum_of_dots(a: mat4x3f, b: mat4x3f) -> f32 {
    return dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2]) + dot(a[3], b[3]);
}

fn store_face(row: u32, impulses: mat4x3f) {
    scratch[row] = vec4f(impulses[0], 0.0);
    scratch[row + 8u] = vec4f(impulses[1], 0.0);
    scratch[row + 16u] = vec4f(impulses[2], 0.0);
    scratch[row + 24u] = vec4f(impulses[3], 0.0);
}

// Writes the impulse on each corner of a cell (N·s).
fn stress_cells(solver: MethodSolver, thread: u32) {
    let index = slot_of(solver, thread);
    let cells = FIRST_BATCH + index / 8u * CELL_QUADS;
    let lane = index % 8u;
    let last_color = data(solver, COLORS - 1u);
    if cells >= last_color.x + (last_color.y + 7u) / 8u * CELL_QUADS {
        return;
    }
    let material = material_of(solver);
    let g = material.gradients;
    let first = points[node_of(solver, cells, 0u, lane)];
    let low = face_modes(mat4x3f(
        vec3f(),
        corner_offset(solver, cells, lane, first, 1u),
        corner_offset(solver, cells, lane, first, 2u),
        corner_offset(solver, cells, lane, first, 3u),
    ));
    let high = face_modes(mat4x3f(
        corner_offset(solver, cells, lane, first, 4u),
        corner_offset(solver, cells, lane, first, 5u),
        corner_offset(solver, cells, lane, first, 6u),
        corner_offset(solver, cells, lane, first, 7u),
    ));
    let f = mat3x3f((high[1] + low[1]) * g.x, (high[2] + low[2]) * g.y, (high[0] - low[0]) * g.z);
    var modes = mat4x3f(high[2] - low[2], high[1] - low[1], high[3] + low[3], high[3] - low[3]);
    let word = word_of(solver, cells, lane, PLASTIC_WORDS);
    var metric = Metric();
    var rests = mat4x3f();
    if IS_PLASTIC != 0u {
        metric = load_metric(word);
        rests = mat4x3f(load_words(word + 48u, 8u), load_words(word + 72u, 8u), load_words(word + 96u, 8u), load_words(word + 120u, 8u));
        modes -= f * rests;
    }
    var hourglass = hourglass_of(material, f, modes);
    let c = cofactors_of(f);
    let volume = dot(f[0], c[0]);
    let pressure = (volume - 1.0) * (material.lame + material.shear);

    // A cell that is far from rest is stiffer. It acts with the share of its stiffness that is stable.
    let squares = g * g;
    let areas = dot(vec3f(dot(c[0], c[0]), dot(c[1], c[1]), dot(c[2], c[2])), squares) / element_sum(squares);
    let stiffening = select(1.0, stiffening_of(metric), IS_PLASTIC != 0u);
    let growth = max(areas, stiffening) + sum_of_dots(rests, rests) * largest(squares);
    let size = sqrt((dot(f[0], f[0]) + dot(f[1], f[1]) + dot(f[2], f[2])) * (4.0 / 3.0));
    let geometric = abs(pressure) * size + max(size - 2.0, 0.0) * material.shear
        + sum_of_dots(modes, modes) * (material.young * largest(squares));
    var acting = min(material.limit / (growth * material.stiffness + geometric * largest(squares) + TINY), 1.0);
    // However little that is, a tension that is linear in the modes remains, and draws the cell back together.
    let least = min(material.limit / (stiffening * material.stiffness + TINY), 1.0) * LEAST_TENSION;
    let tension = max(least - acting, 0.0) * material.shear;
    acting *= min(acting / (least + TINY) * 0.5 + 0.5, 1.0);

    var stretched = f;
    if IS_PLASTIC != 0u {
        // The hourglass modes in the cell's own axes, times J; and its bend so far.
        let local = transpose(c) * modes;
        let bends = mat4x3f(rests[0] * squares, rests[1] * squares, rests[2] * squares, rests[3] * squares);
        let can_bend = (sum_of_dots(bends, rests) < MAX_PLASTIC_BEND * MAX_PLASTIC_BEND) | (sum_of_dots(bends, local) < 0.0);
        // A beam's hinge flows when the mean square of its elastic stress would be 3/4 of the yield strength's square.
        let bending_squared = select(0.0, hourglass.energy * (material.young * 8.0 / 3.0) * acting * acting, can_bend);
        var left = flow(&metric, f, c, acting * material.shear, bending_squared, solver.method.params.w);
        if left < 1.0 {
            left = select(1.0, left, can_bend);
            rests += local * ((1.0 - left) / volume);
            store_metric(word, metric);
            store_words(word + 48u, 8u, rests[0]);
            store_words(word + 72u, 8u, rests[1]);
            store_words(word + 96u, 8u, rests[2]);
            store_words(word + 120u, 8u, rests[3]);
        }
        stretched = stretch_by(metric, f);
        hourglass.by_modes *= left;
        hourglass.by_columns = hourglass.by_columns * (left * left) - hourglass.by_modes * transpose(rests);
    }
    let scale = volume_of(solver, cells, lane) * (-0.125 * uniforms.h);
    let elastic = shear_stress(f, stretched, c) * material.shear + c * pressure + hourglass.by_columns;
    let stress = (elastic * acting + stretched * tension) * scale;
    let on_modes = (hourglass.by_modes * acting + modes * (tension * -largest(-squares))) * scale;
    let even = face_forces(mat4x3f(vec3f(), stress[0] * g.x, stress[1] * g.y, on_modes[2]));
    let odd = face_forces(mat4x3f(stress[2] * g.z, on_modes[1], on_modes[0], on_modes[3]));
    let row = solver.method.scratch + index / 8u * 64u + lane;
    store_face(row, even - odd);
    store_face(row + 32u, even + odd);
}

fn collide_listed(solver: MethodSolver, first_batch: u32, index: u32) {
    let cells = first_batch + index / 8u * CELL_QUADS;
    load_corners(solver, cells, index % 8u);
    collide_cell(solver, cells, index % 8u);
    store_corners(solver, cells, index % 8u);
}

// Collides the surface, with a sweep for each colour.
fn collide_all(solver: MethodSolver, thread: u32) {
    let colors = select(0u, COLORS, can_collide(solver));
    for (var color = 0u; color < colors; color++) {
        let cells = data(solver, COLORS + color).xy;
        for (var index = thread; index < cells.y; index += WORKGROUP_SIZE) {
            collide_listed(solver, cells.x, index);
        }
        storageBarrier();
    }
}

// One of those sweeps, for a solid that is too large for one workgroup. They follow the two passes of elasticity.
fn collide_one(solver: MethodSolver, thread: u32) {
    let cells = data(solver, COLORS + solver.pass_index - 2u).xy;
    if can_collide(solver) & (slot_of(solver, thread) < cells.y) {
        collide_listed(solver, cells.x, slot_of(solver, thread));
    }
}
