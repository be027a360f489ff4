// What a support method's passes are given. A pass is a function `(solver: MethodSolver, thread: u32)` that every
// thread of a workgroup calls.

struct MethodSolver {
    body: Body,
    method: MethodRecord,
    // This workgroup's index among those of the pass, for this body.
    group: u32,
    pass_index: u32,
}

fn this_solver(group: vec3u) -> MethodSolver {
    let job = this_job(group);
    return MethodSolver(load_body(job.body), load_method_record(job.address), job.index, job.pass_index);
}

// This thread's slot, in a pass that has a thread for each point.
fn slot_of(solver: MethodSolver, thread: u32) -> u32 {
    return solver.group * WORKGROUP_SIZE + thread;
}

// The predicted position x + h·v, which constraints are evaluated at.
fn predicted(point: Point) -> vec3f {
    return point.position + point.velocity * uniforms.h;
}

// A quad of the method's tables.
fn data(solver: MethodSolver, address: u32) -> vec4u {
    return tables[solver.method.data + address];
}

// Word `index` of a list that starts at the quad `address` of the method's tables.
fn data_word(solver: MethodSolver, address: u32, index: u32) -> u32 {
    return tables[solver.method.data + address + index / 4u][index % 4u];
}

fn data_float(solver: MethodSolver, address: u32, index: u32) -> f32 {
    return bitcast<f32>(data_word(solver, address, index));
}

// An entry of the sparse matrix of `src/soft/support/sparse.rs`.
struct SparseEntry {
    other: u32,
    value: f32,
    mass: f32,
}

// The address of the first column of a slot's block, and the number of columns.
fn sparse_columns(solver: MethodSolver, slot: u32) -> vec2u {
    return select(vec2u(), data(solver, slot / 8u).xy, slot < solver.body.slot_count);
}

fn load_entry(solver: MethodSolver, first: u32, column: u32, slot: u32) -> SparseEntry {
    let address = first + column * SPARSE_COLUMN_QUADS;
    let lane = slot % 8u;
    let value = bitcast<f32>(data_word(solver, address + 2u, lane));
    return SparseEntry(data_word(solver, address, lane), value, bitcast<f32>(data_word(solver, address + 4u, lane)));
}

// Stores a vector for a later pass.
fn store_vector(solver: MethodSolver, slot: u32, force: vec3f) {
    if slot < solver.body.slot_count {
        scratch[slot_scratch(solver.body, GRADIENT_ROW, slot)] = vec4f(force, 0.0);
    }
}

fn load_vector(solver: MethodSolver, slot: u32) -> vec3f {
    return scratch[slot_scratch(solver.body, GRADIENT_ROW, min(slot, solver.body.slot_count - 1u))].xyz;
}

// Gives a point an impulse (N·s). No other thread of the pass may read that point.
fn apply_impulse(solver: MethodSolver, slot: u32, impulse: vec3f) {
    if slot < solver.body.slot_count {
        let point = &points[solver.body.first_point + slot];
        (*point).velocity += impulse * (*point).inverse_mass;
    }
}

// The pass that applies the stored forces (N) for the length of the substep.
fn apply_forces(solver: MethodSolver, thread: u32) {
    let slot = slot_of(solver, thread);
    apply_impulse(solver, slot, load_vector(solver, slot) * uniforms.h);
}
