// Solves a patch's springs as XPBD distance constraints (Macklin et al. 2016, "XPBD"), a colour at a time.
//
// There is one iteration a substep (Macklin et al. 2019, "Small Steps in Physics Simulation"), so λ starts at 0 and Δλ
// = −C / (w_a + w_b + α/h²). C is the stretch at the predicted positions (m), w an inverse mass (1/kg), α the
// compliance (m/N) and h the substep (s). The correction is applied to the velocities, as the impulse Δλ/h.

fn solve_spring(body: Body, batch: u32, lane: u32) {
    let shift = 8u * (lane % 4u);
    let a = (topology_word(batch, lane / 4u) >> shift) & 255u;
    let b = (topology_word(batch, 2u + lane / 4u) >> shift) & 255u;
    let end_a = tile_positions[a];
    let end_b = tile_positions[b];
    let velocity_a = tile_velocities[a];
    let velocity_b = tile_velocities[b];
    let delta = bracketed(end_a.xyz - end_b.xyz) + (velocity_a - velocity_b) * uniforms.h;
    let current_length = length(delta);
    let stretch = current_length - bitcast<f32>(topology_word(batch + 1u, lane));
    let inverse_effective_mass = end_a.w + end_b.w + body.scaled_compliance;
    let impulse = delta * (stretch / (inverse_effective_mass * current_length * uniforms.h + TINY));
    tile_velocities[a] = velocity_a - impulse * end_a.w;
    tile_velocities[b] = velocity_b + impulse * end_b.w;
}

// A thread solves one spring of each colour. The patch must be in the tile. Returns the new velocity of this thread's
// point.
fn solve_springs(body: Body, this_patch: Patch, substep: u32, thread: u32) -> vec3f {
    let color_count = select(0u, this_patch.color_count, has(body, SPRINGS));
    for (var color = 0u; color < color_count; color++) {
        let springs = load_span(
            body.topology + this_patch.colors + select(color, color_count - 1u - color, is_backward(body, substep)),
        );
        if thread < springs.count {
            solve_spring(body, body.topology + springs.address + thread / 8u * SPRING_BATCH_QUADS, thread % 8u);
        }
        workgroupBarrier();
    }
    return tile_velocities[thread];
}
