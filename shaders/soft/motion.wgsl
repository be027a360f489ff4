// Fits a rigid motion to a body at the start of a step. Its origin follows that, and its points are damped toward it.
//
// The damping is that of Müller et al. 2007, "Position Based Dynamics": v += k·(v_cm + ω × r − v), with ω = I⁻¹·L. Here
// r is a point's offset from the centre of mass, I the inertia, L the angular momentum, and k the share lost in a step.
// It conserves linear and angular momentum.

struct RigidMotion {
    // The centre of mass, from the body's origin (m).
    center: vec3f,
    velocity: vec3f,
    // ω (rad/s).
    spin: vec3f,
    // How far the origin moves before this step.
    shift: vec3f,
    // The angular velocity that this step's substeps will lose numerically, which is added in advance (rad/s).
    spin_compensation: vec3f,
    // Whether a point has passed `RUNAWAY` or become NaN, now or earlier. All its points are then pinned.
    has_diverged: bool,
}

// Whether a squared length is a number, and far from overflowing. It compares bits, since a shader compiler may assume
// that there is no NaN.
fn is_bounded(squared: f32) -> bool {
    return bitcast<u32>(squared) < bitcast<u32>(RUNAWAY * RUNAWAY);
}

// A point's terms of the centre of mass, velocity, angular momentum and second moments, for a total mass of 1. The last
// term is its share of the mass if it can move; if it has diverged that is −2, which makes the sum negative.
fn motion_terms(point: Point, share: f32, acceleration: vec3f) -> mat4x4f {
    let size = dot(point.position, point.position) + dot(point.velocity, point.velocity)
        + dot(acceleration, acceleration);
    let movable_mass = select(0.0, select(-2.0, share, is_bounded(size)), point.inverse_mass > 0.0);
    let x = point.position;
    let weighted = x * share;
    return mat4x4f(
        vec4f(weighted, weighted.x * x.y),
        vec4f(point.velocity * share, weighted.y * x.z),
        vec4f(cross(weighted, point.velocity), weighted.z * x.x),
        vec4f(weighted * x, movable_mass),
    );
}

fn element_sum(v: vec3f) -> f32 {
    return v.x + v.y + v.z;
}

// Solves a symmetric 3 × 3 system by LDLᵀ, or returns `fallback` if it is not positive definite. `off_diagonal` is its
// xy, yz and zx.
fn solve_symmetric(given_diagonal: vec3f, off_diagonal: vec3f, b: vec3f, fallback: vec3f) -> vec3f {
    let diagonal = given_diagonal + element_sum(given_diagonal) * REGULARIZATION;
    let yx = off_diagonal.x / diagonal.x;
    let zx = off_diagonal.z / diagonal.x;
    let second = diagonal.y - yx * off_diagonal.x;
    let zy = (off_diagonal.y - zx * off_diagonal.x) / second;
    let third = diagonal.z - zx * off_diagonal.z - zy * zy * second;
    if !(diagonal.x > 1e-30 && second > 1e-30 && third > 1e-30) {
        return fallback;
    }
    let forward = b.y - yx * b.x;
    let z = (b.z - zx * b.x - zy * forward) / third;
    let y = forward / second - zy * z;
    return vec3f(b.x / diagonal.x - yx * y - zx * z, y, z);
}

fn fit_motion(body: Body, sums: mat4x4f) -> RigidMotion {
    let center = sums[0].xyz;
    let velocity = sums[1].xyz;
    let squares = sums[3].xyz - center * center;
    let products = vec3f(sums[0].w, sums[1].w, sums[2].w) - center * center.yzx;
    let momentum = sums[2].xyz - cross(center, velocity);
    let spin = solve_symmetric(element_sum(squares) - squares, -products, momentum, vec3f());
    let has_diverged = sums[3].w <= 0.0;
    let shift = select(vec3f(), floor(center / ORIGIN_GRID + 0.5) * ORIGIN_GRID, has(body, FREE) & !has_diverged);
    // Constraints act along predicted positions, so a spinning body loses h²·(ω·L)·ω of L in a substep. A pinned body
    // is not compensated: its pins take an unknown share of those forces, and too much compensation would spin it up.
    let needs_compensation = has(body, FREE) && !has(body, ATTACHED | IN_PIECES) && has(body, SPRINGS | MATCHING | HAS_PASSES)
        && length(spin) * uniforms.dt < 1.0;
    let lookahead = uniforms.h * body.lookahead;
    let lost = select(vec3f(), spin * (dot(spin, momentum) * lookahead * uniforms.dt), needs_compensation);
    let spin_compensation = solve_symmetric(element_sum(squares) - squares, -products, lost, vec3f());
    return RigidMotion(center, velocity, spin, shift, spin_compensation, has_diverged);
}

// Damps, adds bursts and the spin compensation, and shifts to the new origin.
fn begin_step(body: Body, motion: RigidMotion, point: Point, burst_velocity: vec3f) -> Point {
    if motion.has_diverged {
        // A body whose every point is pinned comes here too, and its pins may move.
        let is_carried = (point.inverse_mass == 0.0) & is_bounded(dot(point.velocity, point.velocity));
        let position = select(vec3f(), point.position, is_bounded(dot(point.position, point.position)));
        return Point(position, 0.0, select(vec3f(), point.velocity, is_carried), 0.0);
    }
    let arm = point.position - motion.center;
    let rigid = cross(motion.spin, arm) + motion.velocity;
    let damping = select(body.damping, 0.0, has(body, IN_PIECES));
    var begun = with_velocity(
        point,
        point.velocity + ((rigid - point.velocity) * damping + cross(motion.spin_compensation, arm) + burst_velocity),
    );
    begun.position -= select(vec3f(), motion.shift, point.inverse_mass > 0.0);
    return begun;
}
