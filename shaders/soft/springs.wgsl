// Solves a patch's springs as XPBD distance constraints (Macklin et al. 2016, "XPBD"), a colour at a time.
//
// There is one iteration a substep (Macklin et al. 2019, "Small Steps in Physics Simulation"), so λ starts at 0 and Δλ
// = −C / (w_a + w_b + α/h²). C is the stretch at the predicted positions (m), w an inverse mass (1/kg), α the
// compliance (m/N) and h the substep (s). The correction is applied to the velocities, as the impulse Δλ/h. That
// is the spring's force times h even if α is 0, so it is what is held against the strengths.

// The impulse over the length (kg/s) of the spring that has this `word`. It was `made` with another length, and `ends_inverse_mass` is
// the sum over both ends. `ANY_INELASTIC` is 0 in the shaders of a world in which no spring can flow or break.
fn spring_impulse(body: Body, word: u32, current_length: f32, made: f32, ends_inverse_mass: f32) -> f32 {
    let inverse_mass = ends_inverse_mass + body.scaled_compliance;
    let yields = ANY_INELASTIC != 0u && has(body, YIELDS);
    var rest = made;
    if yields {
        rest = words[body.lengths + word];
    }
    var scale = (current_length - rest) / (inverse_mass * current_length * uniforms.h + TINY);
    if ANY_INELASTIC != 0u && has(body, TEARS) {
        let width = words[body.widths + word];
        // A spring that does not stretch, between two pins, has no force that could be told.
        var impulse = select(0.0, scale * current_length, inverse_mass > 0.0);
        let strain = max(rest - made, 0.0) / max(made, SMALLEST_LENGTH);
        let limit = abs(width) * (strain * body.hardening + body.yield_impulse);
        if yields & (abs(impulse) > limit) {
            let borne = clamp(impulse, -limit, limit);
            words[body.lengths + word] = rest + (impulse - borne) * inverse_mass * uniforms.h;
            scale = borne / (current_length + TINY);
            impulse = borne;
        }
        if impulse > width * body.tear_impulse {
            words[body.widths + word] = BROKEN;
            scale = 0.0;
        }
    }
    return scale;
}

fn solve_spring(body: Body, springs: SpringColor, index: u32) {
    let batch = body.topology + springs.address + index / 8u * SPRING_BATCH_QUADS;
    let lane = index % 8u;
    let shift = 8u * (lane % 4u);
    let a = (topology_word(batch, lane / 4u) >> shift) & 255u;
    let b = (topology_word(batch, 2u + lane / 4u) >> shift) & 255u;
    let end_a = tile_positions[a];
    let end_b = tile_positions[b];
    let velocity_a = tile_velocities[a];
    let velocity_b = tile_velocities[b];
    let delta = bracketed(end_a.xyz - end_b.xyz) + (velocity_a - velocity_b) * uniforms.h;
    let made = bitcast<f32>(topology_word(batch + 1u, lane));
    let impulse = delta * spring_impulse(body, springs.first_word + index * springs.stride, length(delta), made, end_a.w + end_b.w);
    tile_velocities[a] = velocity_a - impulse * end_a.w;
    tile_velocities[b] = velocity_b + impulse * end_b.w;
}

// A thread solves one spring of each colour. The patch must be in the tile. Returns the new velocity of this thread's
// point.
fn solve_springs(body: Body, this_patch: Patch, substep: u32, thread: u32) -> vec3f {
    let color_count = select(0u, this_patch.color_count, has(body, SPRINGS));
    for (var color = 0u; color < color_count; color++) {
        let springs = load_spring_color(
            body.topology + this_patch.colors + select(color, color_count - 1u - color, is_backward(body, substep)),
        );
        if thread < springs.count {
            solve_spring(body, springs, thread);
        }
        workgroupBarrier();
    }
    return tile_velocities[thread];
}
