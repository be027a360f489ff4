// A gas in the true enclosed volume.

// The pressure p (Pa) at the end of a substep: the root of (p + P)·(V + s·p) = P·V₁, where P is the bulk modulus,
// V₁ the gas's own volume, V the volume without it, and s = h²·Σ w·|∇V|² the volume that a pascal adds.
// Being implicit, it is stable at any modulus.
fn fit_pressure(body: Body, measured: f32, mobility: f32, h: f32) -> f32 {
    // Shape matching acts in the same substep, and takes its share of both the error and the answer.
    let volume = (measured + body.matching * (body.rest_volume - measured)) / body.gas_volume;
    let give = h * h * mobility * (1.0 - body.matching) * body.bulk_modulus / body.gas_volume;
    let root = sqrt((volume - give) * (volume - give) + 4.0 * give);
    return 2.0 * body.bulk_modulus * (1.0 - volume) / max(volume + give + root, 1e-6);
}
