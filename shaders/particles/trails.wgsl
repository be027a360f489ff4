// Keeps the recent positions of particles that have a trail, in a ring of rows.

// This kernel is bound to the points in place of the relatives' events.
@group(0) @binding(9) var<storage, read_write> trail_points: array<vec4f>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn record_trails(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let at = place_of(job, thread);
    if thread >= job.count || blocks[at.block].traits[at.lane] == 0u {
        return;
    }
    let look = load_look(job.emitter + EMITTER_QUADS + SPAWNER_QUADS);
    let slots = load_emitter(job.emitter).count;
    let slot = job.first_slot + thread;
    let age = blocks[at.block].age[at.lane];
    if age <= uniforms.dt {
        let birthplace = position_at(at) - velocity_at(at) * age;
        trail_points[trail_point(look, slots, uniforms.step / look.trail_stride, slot)] = vec4f(birthplace, 0.0);
    }
    let done = uniforms.step + 1u;
    if (uniforms.dt > 0.0) & (done % look.trail_stride == 0u) {
        trail_points[trail_point(look, slots, done / look.trail_stride, slot)] = vec4f(position_at(at), 0.0);
    }
}
