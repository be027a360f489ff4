// The two support methods that are built into the main kernels: `shape-rotating` and `pressure-gas`. In each substep
// one reduction over the points serves both, `fit_support` turns its sums into a rotation and a pressure, and
// `apply_support` corrects the velocities.
//
// Symbols: p is a point's predicted position and r its rotated rest position (m), m its share of the mass, w its
// inverse mass (1/kg), and V the enclosed volume (m³).

// The result of the fit for one substep.
struct SupportFit {
    // The rotation that the sums were measured against.
    rotation: vec4f,
    // From `rotation` to the best fit.
    delta_rotation: vec4f,
    // Σ m·(p − r), which is the translation of the best fit (m). Subtracting it conserves momentum, rounding included.
    mean_error: vec3f,
    // The gas's pressure times the time that it acts for (Pa·s).
    gas_impulse: f32,
}

fn rotation_after(support: SupportFit) -> vec4f {
    return normalize(compose(support.delta_rotation, support.rotation));
}

// p − r. The velocity's small part is added last, so that rounding keeps it.
fn goal_error(point: Point, goal: vec3f) -> vec3f {
    return bracketed(point.position - goal) + point.velocity * uniforms.h;
}

fn volume_gradient(body: Body, slot: u32, point: Point) -> vec3f {
    if !has(body, GAS) || slot >= body.slot_count {
        return vec3f();
    }
    return area_vector(body, slot, point.position + point.velocity * uniforms.h, uniforms.h);
}

// A point's terms of the sums. The first three columns are m·p·rᵀ, with m·(p − r) as their fourth row. The last has
// p·∇V/3, which sums to V, and w·|∇V|².
fn support_terms(rotation: vec4f, rest: vec4f, gradient: vec3f, point: Point) -> mat4x4f {
    let predicted = point.position + point.velocity * uniforms.h;
    let goal = rotate(rotation, rest.xyz);
    let weighted = predicted * rest.w;
    let error = goal_error(point, goal) * rest.w;
    return mat4x4f(
        vec4f(weighted * goal.x, error.x),
        vec4f(weighted * goal.y, error.y),
        vec4f(weighted * goal.z, error.z),
        vec4f(dot(predicted, gradient) * (1.0 / 3.0), dot(gradient, gradient) * point.inverse_mass, 0.0, 0.0),
    );
}

// Adds up only the columns that this body's methods need.
fn sum_support(body: Body, thread: u32, value: mat4x4f) -> mat4x4f {
    return sum_over_workgroup(thread, value, select(3u, 0u, has(body, MATCHING)), select(3u, 4u, has(body, GAS)));
}

fn fit_support(body: Body, rotation: vec4f, sums: mat4x4f) -> SupportFit {
    var support = SupportFit(rotation, vec4f(0.0, 0.0, 0.0, 1.0), vec3f(sums[0].w, sums[1].w, sums[2].w), 0.0);
    if has(body, MATCHING) {
        support.delta_rotation = extract_rotation(mat3x3f(sums[0].xyz, sums[1].xyz, sums[2].xyz));
    }
    if has(body, GAS) {
        support.gas_impulse = fit_pressure(body, sums[3].x, sums[3].y, uniforms.h) * uniforms.h * (1.0 - body.matching);
    }
    return support;
}

fn apply_support(body: Body, support: SupportFit, rest: vec4f, gradient: vec3f, point: Point) -> Point {
    var velocity = point.velocity;
    if has(body, MATCHING) {
        let goal = rotate(support.rotation, rest.xyz);
        velocity += (displacement(support.delta_rotation, goal) - (goal_error(point, goal) - support.mean_error))
            * (body.matching / uniforms.h);
    }
    if has(body, GAS) {
        velocity += gradient * (point.inverse_mass * support.gas_impulse);
    }
    return with_velocity(point, velocity);
}
