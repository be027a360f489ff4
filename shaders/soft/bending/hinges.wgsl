// A substep of a surface's hinges, one to a thread. `src/soft/bending/hinges.rs` describes the model, and the offsets here follow its
// `Hinges`. The scratch has a quad for each corner of each hinge, and then one for each hinge's two leans.

const HALF_TURN = 3.14159265;
const FIRST_WING = 8u;
const WING_QUADS = 12u;
const LENGTHS = FIRST_WING + 2u * WING_QUADS;
const LEVERAGES = LENGTHS + 2u;

// The angle of a vector, within 10⁻⁵ rad, by a polynomial for the arctangent from 0 to 1.
fn angle_of(x: f32, y: f32) -> f32 {
    let ratio = min(abs(y), abs(x)) / (max(abs(y), abs(x)) + TINY);
    let square = ratio * ratio;
    var angle = ratio * ((((square * 0.0208351 - 0.085133) * square + 0.180141) * square - 0.3302995) * square + 0.999866);
    angle = select(angle, 0.5 * HALF_TURN - angle, abs(y) > abs(x));
    angle = select(angle, HALF_TURN - angle, x < 0.0);
    return select(angle, -angle, y < 0.0);
}

fn corner_row(solver: MethodSolver, hinge: u32, corner: u32) -> u32 {
    return solver.method.scratch + (hinge / 8u * 4u + corner) * 8u + hinge % 8u;
}

fn leans_row(solver: MethodSolver, hinge: u32) -> u32 {
    return solver.method.scratch + 32u * solver.method.count + hinge;
}

// Its angle at rest is in this word, and its tilt eight on.
fn hinge_word(solver: MethodSolver, hinge: u32) -> u32 {
    return (solver.method.first_frame + hinge / 8u * 2u) * 8u + hinge % 8u;
}

fn hinge_corner(solver: MethodSolver, hinge: u32, corner: u32) -> vec3f {
    let slot = data_word(solver, hinge / 8u * HINGE_QUADS + 2u * corner, hinge % 8u);
    return neighbour(solver.body, slot, solver.body.lookahead * uniforms.h);
}

fn measure_hinges(solver: MethodSolver, thread: u32) {
    let hinge = slot_of(solver, thread);
    if hinge >= 8u * solver.method.count {
        return;
    }
    let start = hinge_corner(solver, hinge, 0u);
    let edge = hinge_corner(solver, hinge, 1u) - start;
    let near_arm = hinge_corner(solver, hinge, 2u) - start;
    let far_arm = hinge_corner(solver, hinge, 3u) - start;
    let near_normal = cross(edge, near_arm);
    let far_normal = cross(far_arm, edge);
    let edge_length = length(edge);
    let leverage = data_float(solver, hinge / 8u * HINGE_QUADS + LEVERAGES, hinge % 8u);
    let angle = angle_of(dot(near_normal, far_normal) * edge_length, dot(cross(near_normal, far_normal), edge));
    var bend = angle - words[hinge_word(solver, hinge)];
    bend = select(select(bend, bend + 2.0 * HALF_TURN, bend < -HALF_TURN), bend - 2.0 * HALF_TURN, bend > HALF_TURN);
    let half_bend = select(0.0, bend, leverage > 0.0) * 0.5;
    let tilt = words[hinge_word(solver, hinge) + 8u];
    scratch[leans_row(solver, hinge)] = vec4f(half_bend + tilt, half_bend - tilt, 0.0, 0.0);

    let near = near_normal * (-edge_length / (dot(near_normal, near_normal) + TINY));
    let far = far_normal * (-edge_length / (dot(far_normal, far_normal) + TINY));
    let per_square = 1.0 / (edge_length * edge_length + TINY);
    let end = -(near * (dot(near_arm, edge) * per_square) + far * (dot(far_arm, edge) * per_square));
    let others = end + near + far;
    let square = dot(others, others) + dot(end, end) + dot(near, near) + dot(far, far);
    let share = min(leverage * MAX_STIFFENING / (square + TINY), 1.0);
    scratch[corner_row(solver, hinge, 1u)] = vec4f(end * share, 0.0);
    scratch[corner_row(solver, hinge, 2u)] = vec4f(near * share, 0.0);
    scratch[corner_row(solver, hinge, 3u)] = vec4f(far * share, 0.0);
}

fn load_lean(solver: MethodSolver, lean_index: u32) -> f32 {
    let leans = scratch[leans_row(solver, lean_index / 16u * 8u + lean_index % 8u)];
    return select(leans.x, leans.y, (lean_index & 8u) != 0u);
}

// A wing's moment about its hinge, its stiffness against its own `lean` there, and the greatest that would be stable.
fn wing_moment(solver: MethodSolver, wing: u32, lane: u32, lean: f32) -> vec3f {
    let limit = stable_limit(solver.body.lookahead) / (uniforms.h * uniforms.h);
    let stable = data_float(solver, wing + 10u, lane) * limit;
    let acting = min(stable, solver.method.params.x);
    let coupling = data_float(solver, wing + 4u, lane);
    let moment = coupling * lean
        + data_float(solver, wing + 6u, lane) * load_lean(solver, data_word(solver, wing, lane))
        + data_float(solver, wing + 8u, lane) * load_lean(solver, data_word(solver, wing + 2u, lane));
    return vec3f(moment * acting, coupling * acting, coupling * stable);
}

fn balance_hinges(solver: MethodSolver, thread: u32) {
    let hinge = slot_of(solver, thread);
    if hinge >= 8u * solver.method.count {
        return;
    }
    let batch = hinge / 8u * HINGE_QUADS;
    let leans = scratch[leans_row(solver, hinge)];
    let first = wing_moment(solver, batch + FIRST_WING, hinge % 8u, leans.x);
    let second = wing_moment(solver, batch + FIRST_WING + WING_QUADS, hinge % 8u, leans.y);
    let give = RELAXATION / (TINY + first.y + second.y);
    let word = hinge_word(solver, hinge);
    words[word + 8u] -= (first.x - second.x) * give;
    let moment = (first.x + second.x) * 0.5;
    let most = data_float(solver, batch + LENGTHS, hinge % 8u) * solver.method.params.y;
    let borne = clamp(moment, -most, most);
    words[word] = clamp(words[word] + (moment - borne) * give * 4.0, -HALF_TURN, HALF_TURN);

    let most_stable = (first.z + second.z) * (MAX_BEND / 4.0);
    let scale = clamp(borne, -most_stable, most_stable) * -uniforms.h;
    var sum = vec4f();
    for (var corner = 1u; corner < 4u; corner++) {
        let impulse = scratch[corner_row(solver, hinge, corner)] * scale;
        scratch[corner_row(solver, hinge, corner)] = impulse;
        sum += impulse;
    }
    scratch[corner_row(solver, hinge, 0u)] = -sum;
}
