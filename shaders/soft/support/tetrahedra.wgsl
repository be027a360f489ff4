// Solves a solid's cells, one to a lane or thread.
//
// The material is the Neo-Hookean one of Smith et al. 2018, "Stable Neo-Hookean Flesh Simulation", without its
// logarithmic term: Ψ = μ/2·(|F|² − 3) − μ·(J − 1) + (λ + μ)/2·(J − 1)². F is the deformation gradient, J = det F, and
// μ and λ are Lamé's parameters (Pa).

const COLORS = 8u;

var<private> cell: array<Point, 8>;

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

// The first Piola-Kirchhoff stress is μ·(F − C) + p·C, where C is the cofactor matrix of F. The shear term is explicit,
// with μ clamped for stability, and is 0 at rest whatever the clamp. The pressure p = (λ + μ)·(J − 1) is implicit, so
// any Poisson's ratio is stable.
fn solve_tetrahedron(corners: vec4u, is_central: bool, inverse_sides: vec3f, params: vec4f, volume: f32) {
    let edges = mat3x3f(edge(corners.x, corners.y), edge(corners.x, corners.z), edge(corners.x, corners.w));
    let f = scale_columns(mix_edges(is_central, edges), inverse_sides);
    let cofactors = mat3x3f(cross(f[1], f[2]), cross(f[2], f[0]), cross(f[0], f[1]));
    // F is scaled by this in the shear term. It is 1, unless the spring against collapse acts.
    let collapse_factor = min(
        2.0 - sqrt(COLLAPSE_THRESHOLD / (dot(f[0], f[0]) + dot(f[1], f[1]) + dot(f[2], f[2]) + TINY)), 1.0,
    );
    let shear_gradients = times_shape_gradients(is_central, inverse_sides, f * collapse_factor - cofactors);
    let volume_gradients = times_shape_gradients(is_central, inverse_sides, cofactors);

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
    let shear = min(1.0 / (volume_h * inverse_effective_mass * uniforms.h + TINY), mu);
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

// Solves the tetrahedron whose right-angled corner is `corner`.
fn solve_corner(corner: u32, per_side: vec3f, params: vec4f, volume: f32) {
    let inverse_sides = select(per_side, -per_side, (vec3u(corner) & vec3u(1u, 2u, 4u)) != vec3u());
    solve_tetrahedron(vec4u(corner) ^ vec4u(0u, 1u, 2u, 4u), false, inverse_sides, params, volume);
}

fn corner_weight(corner: u32, within: vec3f) -> f32 {
    let shares = select(1.0 - within, within, (vec3u(corner) & vec3u(1u, 2u, 4u)) != vec3u());
    return shares.x * shares.y * shares.z;
}

// Collides a vertex of the collision mesh as a point mass, and distributes the correction to its cell's corners by
// their trilinear weights.
fn collide_vertex(solver: MethodSolver, within: vec3f) {
    var before = Point();
    var movable = 0.0;
    for (var corner = 0u; corner < 8u; corner++) {
        let weight = corner_weight(corner, within);
        before.position += cell[corner].position * weight;
        before.velocity += cell[corner].velocity * weight;
        before.inverse_mass += weight * weight * cell[corner].inverse_mass;
        movable += select(0.0, weight, cell[corner].inverse_mass > 0.0);
    }
    // A vertex whose weight is mostly on pinned corners does not collide: it would fling the free ones.
    let after = collide(
        solver.body, frames[solver.body.frame].origin, f32(launch.substep) * uniforms.h, before, movable > 0.5,
    );
    if any(after.position != before.position) || any(after.velocity != before.velocity) {
        for (var corner = 0u; corner < 8u; corner++) {
            let share = corner_weight(corner, within) * cell[corner].inverse_mass / before.inverse_mass;
            cell[corner].position += (after.position - before.position) * (share * PUSH_OUT_SHARE);
            cell[corner].velocity += (after.velocity - before.velocity) * share;
        }
    }
}

fn node_of(solver: MethodSolver, cells: u32, corner: u32, lane: u32) -> u32 {
    return solver.body.first_point + data_word(solver, cells + 2u * corner, lane);
}

fn data_float(solver: MethodSolver, address: u32, lane: u32) -> f32 {
    return bitcast<f32>(data_word(solver, address, lane));
}

// Runs `sweep` on the cell in `lane` of the `Cells` at the address `cells`. The offsets follow that struct in
// `tetrahedra.rs`.
fn solve_cell(solver: MethodSolver, sweep: u32, cells: u32, lane: u32) {
    for (var corner = 0u; corner < 8u; corner++) {
        cell[corner] = points[node_of(solver, cells, corner, lane)];
    }
    if sweep < COLORS {
        let volume = data_float(solver, cells + 16u, lane);
        let per_side = solver.method.more_params.xyz
            * vec3f(select(1.0, -1.0, countOneBits(sweep) % 2u == 1u), 1.0, 1.0);
        let params = solver.method.params;
        if is_backward(solver.body, launch.substep) {
            solve_tetrahedron(vec4u(7u, 1u, 2u, 4u), true, per_side * 0.5, params, volume);
            solve_corner(6u, per_side, params, volume);
            solve_corner(5u, per_side, params, volume);
            solve_corner(3u, per_side, params, volume);
            solve_corner(0u, per_side, params, volume);
        } else {
            solve_corner(0u, per_side, params, volume);
            solve_corner(3u, per_side, params, volume);
            solve_corner(5u, per_side, params, volume);
            solve_corner(6u, per_side, params, volume);
            solve_tetrahedron(vec4u(7u, 1u, 2u, 4u), true, per_side * 0.5, params, volume);
        }
    } else {
        let rows = data(solver, cells + CELL_QUADS - 1u).xy;
        for (var row = rows.x; row < rows.x + 8u * rows.y && data_float(solver, row + 6u, lane) > 0.0; row += 8u) {
            collide_vertex(
                solver,
                vec3f(data_float(solver, row, lane), data_float(solver, row + 2u, lane), data_float(solver, row + 4u, lane)),
            );
        }
    }
    for (var corner = 0u; corner < 8u; corner++) {
        points[node_of(solver, cells, corner, lane)] = cell[corner];
    }
}

fn sweep_count(solver: MethodSolver) -> u32 {
    return select(COLORS, 2u * COLORS, has_colliders() & has(solver.body, COLLIDES));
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

// Interpolates the surface's points from their cells' corners.
fn interpolate_surface(solver: MethodSolver, thread: u32) {
    let index = slot_of(solver, thread);
    if index >= solver.method.count {
        return;
    }
    let embedding = data(solver, solver.method.list + index);
    var point = Point();
    for (var corner = 0u; corner < 8u; corner++) {
        let node = points[node_of(solver, embedding.w / 8u, corner, embedding.w % 8u)];
        let weight = corner_weight(corner, bitcast<vec3f>(embedding.xyz));
        point.position += node.position * weight;
        point.velocity += node.velocity * weight;
    }
    points[solver.body.first_point + solver.body.slot_count + index] = point;
}
