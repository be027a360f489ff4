// What both solids do with a lattice's cells: load them, collide the surface through them, and place that surface. A cell is known by
// the address of its `Cells` and its lane, and the offsets here follow that struct in `cells.rs`.

const COLORS = 8u;
const FIRST_BATCH = 2u * COLORS;

var<private> cell: array<Point, 8>;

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
        solver.body, load_origin(solver.body.frame), f32(launch.substep) * uniforms.h, before, movable > 0.5,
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

// The filled part of a cell (m³).
fn volume_of(solver: MethodSolver, cells: u32, lane: u32) -> f32 {
    return data_float(solver, cells + 16u, lane);
}

// The first of a cell's words, of which each has `count`.
fn word_of(solver: MethodSolver, cells: u32, lane: u32, count: u32) -> u32 {
    return (solver.method.first_frame + (cells - FIRST_BATCH) / CELL_QUADS * count) * 8u + lane;
}

fn load_corners(solver: MethodSolver, cells: u32, lane: u32) {
    for (var corner = 0u; corner < 8u; corner++) {
        cell[corner] = points[node_of(solver, cells, corner, lane)];
    }
}

fn store_corners(solver: MethodSolver, cells: u32, lane: u32) {
    for (var corner = 0u; corner < 8u; corner++) {
        points[node_of(solver, cells, corner, lane)] = cell[corner];
    }
}

fn can_collide(solver: MethodSolver) -> bool {
    return has_colliders() & has(solver.body, COLLIDES);
}

// Its corners must be loaded.
fn collide_cell(solver: MethodSolver, cells: u32, lane: u32) {
    let rows = data(solver, cells + CELL_QUADS - 1u).xy;
    for (var row = rows.x; row < rows.x + 8u * rows.y && data_float(solver, row + 6u, lane) > 0.0; row += 8u) {
        collide_vertex(
            solver, vec3f(data_float(solver, row, lane), data_float(solver, row + 2u, lane), data_float(solver, row + 4u, lane)),
        );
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
