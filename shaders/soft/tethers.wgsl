// Tethers, or long range attachments (Kim et al. 2012, "Long Range Attachments").
//
// Each point x has the one-sided constraint |x − a| ≤ d, where a is its nearest pin and d their geodesic distance at
// rest (m). One iteration over the springs cannot keep fine cloth from stretching, and this does.

// Changes the velocity so that the predicted position is within the tether's length at the end of `substep`.
fn solve_tethers(body: Body, slot: u32, substep: u32, point: Point) -> Point {
    if !has(body, TETHERED) || slot >= body.slot_count {
        return point;
    }
    let tether = bitcast<vec4f>(tables[body.tethers + slot]);
    var anchor = tether.xyz;
    if has(body, MOVING_TETHERS) {
        anchor += bitcast<vec4f>(tables[body.tethers + body.slot_count + slot]).xyz * (f32(substep + 1u) * uniforms.h);
    }
    let delta = (point.position - anchor) + point.velocity * uniforms.h;
    let current_length = safe_length(delta);
    return with_velocity(
        point, point.velocity - delta * (max(current_length - tether.w, 0.0) / (current_length * uniforms.h)),
    );
}
