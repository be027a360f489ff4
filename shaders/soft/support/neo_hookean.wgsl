// The material of both solids. `src/soft/support/neo_hookean.rs` describes it.

fn cofactors_of(f: mat3x3f) -> mat3x3f {
    return mat3x3f(cross(f[1], f[2]), cross(f[2], f[0]), cross(f[0], f[1]));
}

// The derivative of Ψ's terms in μ, over μ. `stretched` is F·G.
fn shear_stress(f: mat3x3f, stretched: mat3x3f, cofactors: mat3x3f) -> mat3x3f {
    let squares = dot(stretched[0], f[0]) + dot(stretched[1], f[1]) + dot(stretched[2], f[2]);
    // This is 1, unless the spring against collapse acts.
    let factor = min(2.0 - sqrt(COLLAPSE_THRESHOLD / (squares + TINY)), 1.0);
    return stretched * factor - cofactors;
}

// G, which is symmetric.
struct Metric {
    diagonal: vec3f,
    // xy, yz and zx.
    off_diagonal: vec3f,
}

// A cell's words are eight apart.
fn load_metric(word: u32) -> Metric {
    return Metric(load_words(word, 8u), load_words(word + 24u, 8u));
}

fn store_metric(word: u32, metric: Metric) {
    store_words(word, 8u, metric.diagonal);
    store_words(word + 24u, 8u, metric.off_diagonal);
}

// F·G.
fn stretch_by(metric: Metric, f: mat3x3f) -> mat3x3f {
    let own = metric.diagonal;
    let shared_part = metric.off_diagonal;
    return f * mat3x3f(
        vec3f(own.x, shared_part.x, shared_part.z), vec3f(shared_part.x, own.y, shared_part.y), vec3f(shared_part.z, shared_part.y, own.z),
    );
}

// At least the factor by which flow has stiffened it: a cell that is pressed thin is as stiff as one that is made so.
fn stiffening_of(metric: Metric) -> f32 {
    let sums = metric.diagonal + abs(metric.off_diagonal) + abs(metric.off_diagonal).zxy;
    return max(max(sums.x, sums.y), sums.z);
}

// Flows until the stress is within the yield `strength`, and gives the share of the stress that is left. `other_squared` is the square of
// what else counts toward it, times J (Pa²).
fn flow(metric: ptr<function, Metric>, f: mat3x3f, c: mat3x3f, shear: f32, other_squared: f32, strength: f32) -> f32 {
    let stretched = stretch_by(*metric, f);
    let volume = dot(f[0], c[0]);
    let diagonal = stretched[0] * f[0] + stretched[1] * f[1] + stretched[2] * f[2];
    let off_diagonal = stretched[0] * f[0].yzx + stretched[1] * f[1].yzx + stretched[2] * f[2].yzx;
    let mean = element_sum(diagonal) * (1.0 / 3.0);
    let deviator = diagonal - mean;
    let squared = (dot(deviator, deviator) * 1.5 + dot(off_diagonal, off_diagonal) * 3.0) * shear * shear + other_squared;
    if !(squared > volume * volume * strength * strength && volume > MIN_FLOWING_VOLUME) {
        return 1.0;
    }
    let left = volume * strength / sqrt(squared);
    // b is mixed with mean·I, and so G with mean·(FᵀF)⁻¹.
    let weight = (1.0 - left) * mean / (volume * volume);
    let own = (*metric).diagonal * left + vec3f(dot(c[0], c[0]), dot(c[1], c[1]), dot(c[2], c[2])) * weight;
    let mixed = (*metric).off_diagonal * left + vec3f(dot(c[0], c[1]), dot(c[1], c[2]), dot(c[2], c[0])) * weight;
    let size = own.x * own.y * own.z + mixed.x * mixed.y * mixed.z * 2.0 - dot(own, (mixed * mixed).yzx);
    // This is 1 over the determinant's cube root, to third order.
    let scale = (size + 2.0) / (size * 2.0 + 1.0);
    if !(element_sum(own) * scale < MAX_METRIC && size > 0.0) {
        return 1.0;
    }
    *metric = Metric(own * scale, mixed * scale);
    return left;
}
