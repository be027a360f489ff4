// Pushes a soft body as a whole, or moves it, with one workgroup.

var<workgroup> partial_sums: array<vec4f, WORKGROUP_SIZE>;

// The sum of every thread's term, which each of them gets.
fn sum_over_workgroup(thread: u32, term: vec4f) -> vec4f {
    workgroupBarrier();
    partial_sums[thread] = term;
    for (var stride = WORKGROUP_SIZE / 2u; stride > 0u; stride /= 2u) {
        workgroupBarrier();
        if thread < stride {
            partial_sums[thread] += partial_sums[thread + stride];
        }
    }
    workgroupBarrier();
    return partial_sums[0];
}

// 0 if it is pinned.
fn free_mass(node: Point) -> f32 {
    return select(0.0, 1.0 / node.inverse_mass, node.inverse_mass > 0.0);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn nudge_body(@builtin(local_invocation_index) thread: u32) {
    let nudge = load_nudge(launch.first_job);
    let end = nudge.first_point + nudge.node_count;
    var moments = vec4f();
    for (var slot = nudge.first_point + thread; slot < end; slot += WORKGROUP_SIZE) {
        moments += vec4f(points[slot].position, 1.0) * free_mass(points[slot]);
    }
    moments = sum_over_workgroup(thread, moments);
    let mass = moments.w;
    let center = moments.xyz / max(mass, 1e-30);
    // The diagonal of the covariance, and its xy, yz and zx.
    var squares = vec3f();
    var products = vec3f();
    for (var slot = nudge.first_point + thread; slot < end; slot += WORKGROUP_SIZE) {
        let arm = points[slot].position - center;
        let share = free_mass(points[slot]) / max(mass, 1e-30);
        squares += arm * arm * share;
        products += arm * arm.yzx * share;
    }
    squares = sum_over_workgroup(thread, vec4f(squares, 0.0)).xyz;
    products = sum_over_workgroup(thread, vec4f(products, 0.0)).xyz;
    let origin_word = 8u * nudge.frame;
    if mass == 0.0 {
        return;
    }
    if nudge.kind == NUDGE_PLACING {
        if thread < 3u {
            words[origin_word + thread] = (nudge.point - center)[thread];
        }
        return;
    }
    let origin = vec3f(words[origin_word], words[origin_word + 1u], words[origin_word + 2u]);
    let trace = squares.x + squares.y + squares.z;
    let arm = select(vec3f(), nudge.point - origin - center, nudge.kind == NUDGE_AT_POINT);
    let moment = (nudge.angular_impulse + cross(arm, nudge.impulse)) / (mass * trace);
    let diagonal = 1.0 + LEAST_INERTIA - squares / trace;
    let across = -products / trace;
    let x = vec3f(diagonal.x, across.x, across.z);
    let y = vec3f(across.x, diagonal.y, across.y);
    let z = vec3f(across.z, across.y, diagonal.z);
    // Cramer's rule.
    let turn = vec3f(dot(moment, cross(y, z)), dot(moment, cross(z, x)), dot(moment, cross(x, y))) / dot(x, cross(y, z));
    let spin = select(vec3f(), turn, trace > 0.0);
    for (var slot = thread; slot < nudge.first_embedded + nudge.embedded_count; slot += WORKGROUP_SIZE) {
        let point = points[nudge.first_point + slot];
        if ((slot < nudge.node_count) & (point.inverse_mass > 0.0)) | (slot >= nudge.first_embedded) {
            points[nudge.first_point + slot].velocity = point.velocity + nudge.impulse / mass + cross(spin, point.position - center);
        }
    }
}
