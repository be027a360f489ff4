// The kernels for a body whose substep takes several dispatches: one of many patches, or with passes. A sum over a body takes two:
// `measure_*` sums each patch, and `reduce_*` adds those sums in one workgroup.

// Whether this workgroup has no job, or its body sleeps.
fn is_idle(group: vec3u) -> bool {
    return job_index(group) >= launch.job_count || has(load_body(this_job(group).body), ASLEEP);
}

// Samples the external forces, and sums the patch's `motion_terms`.
@compute @workgroup_size(WORKGROUP_SIZE)
fn measure_motion(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let job = this_job(group);
    let body = load_body(job.body);
    let slot = job.index * WORKGROUP_SIZE + thread;
    let point = load_point(body, slot);
    var external_forces = gravity_only(body);
    if has(body, FIELDS) && slot < body.slot_count {
        external_forces = sample_external(body, load_origin(body.frame), slot, point);
        store_external(body, slot, external_forces);
    }
    let sums = sum_over_workgroup(
        thread, motion_terms(point, load_rest(body, slot).w, external_forces.acceleration), 0u, 4u,
    );
    if thread == 0u {
        store_matrix(body, FIRST_PATCH_SUMS + job.index, sums);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn reduce_motion(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let body = load_body(this_job(group).body);
    let sums = sum_over_workgroup(thread, gather_sums(body, thread), 0u, 4u);
    if thread == 0u {
        let motion = fit_motion(body, sums);
        store_origin(body.frame, load_origin(body.frame) + motion.shift);
        let compensation = motion.spin_compensation;
        let fit = mat4x4f(
            vec4f(motion.center, compensation.x),
            vec4f(motion.velocity, compensation.y),
            vec4f(motion.spin, compensation.z),
            vec4f(motion.shift, f32(motion.has_diverged)),
        );
        store_matrix(body, MOTION_FIT, fit);
    }
}

// Ends substep n − 1, applies the external forces of substep n, and solves the springs within each patch. They are
// fused to save a dispatch.
@compute @workgroup_size(WORKGROUP_SIZE)
fn first_round(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let job = this_job(group);
    let body = load_body(job.body);
    let slot = job.index * WORKGROUP_SIZE + thread;
    let external_forces = load_external(body, slot);
    var point = load_point(body, slot);
    if is_first_substep() {
        let fit = load_matrix(body, MOTION_FIT);
        let motion = RigidMotion(
            fit[0].xyz, fit[1].xyz, fit[2].xyz, fit[3].xyz, vec3f(fit[0].w, fit[1].w, fit[2].w), fit[3].w != 0.0,
        );
        point = begin_step(body, motion, point, external_forces.burst_velocity);
    }
    point = begin_substep(body, slot, external_forces, point);
    fill_tile(thread, point);
    point.velocity = solve_springs(body, load_patch(job.address), launch.substep, thread);
    store_point(body, slot, point);
}

// Solves the springs of a round after the first. Its patches are not contiguous, so they are gathered and scattered.
@compute @workgroup_size(WORKGROUP_SIZE)
fn later_round(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let job = this_job(group);
    let body = load_body(job.body);
    let this_patch = load_patch(job.address);
    var slot = body.slot_count;
    if thread < this_patch.slot_count {
        slot = topology_word(body.topology + this_patch.slots, thread);
    }
    fill_tile(thread, load_point(body, slot));
    let velocity = solve_springs(body, this_patch, launch.substep, thread);
    if thread < this_patch.slot_count {
        points[body.first_point + slot].velocity = velocity;
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn measure_support(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let job = this_job(group);
    let body = load_body(job.body);
    let slot = job.index * WORKGROUP_SIZE + thread;
    let point = load_point(body, slot);
    let gradient = volume_gradient(body, slot, point);
    if has(body, GAS) && slot < body.slot_count {
        scratch[slot_scratch(body, GRADIENT_ROW, slot)] = vec4f(gradient, 0.0);
    }
    let value = support_terms(load_rotation(body.frame), load_rest(body, slot), gradient, point);
    let sums = sum_support(body, thread, value);
    if slot == 0u {
        scratch[body.scratch + SUPPORT_FIT * SUM_QUADS] = load_rotation(body.frame);
    }
    if thread == 0u {
        store_matrix(body, FIRST_PATCH_SUMS + job.index, sums);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn reduce_support(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let body = load_body(this_job(group).body);
    let sums = sum_support(body, thread, gather_sums(body, thread));
    if thread == 0u {
        let support = fit_support(body, load_rotation(body.frame), sums);
        store_rotation(body.frame, rotation_after(support));
        store_matrix(
            body,
            SUPPORT_FIT,
            mat4x4f(support.rotation, support.delta_rotation, vec4f(support.mean_error, support.gas_impulse), vec4f()),
        );
    }
}

// Takes the place of `reduce_support` when two-way contacts follow, which must see the support's effect. Each patch
// adds up the sums for itself.
@compute @workgroup_size(WORKGROUP_SIZE)
fn fit_and_apply_support(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let job = this_job(group);
    let body = load_body(job.body);
    let slot = job.index * WORKGROUP_SIZE + thread;
    let sums = sum_support(body, thread, gather_sums(body, thread));
    let support = fit_support(body, scratch[body.scratch + SUPPORT_FIT * SUM_QUADS], sums);
    if slot == 0u {
        store_rotation(body.frame, rotation_after(support));
    }
    let gradient = scratch[slot_scratch(body, GRADIENT_ROW, min(slot, body.slot_count - 1u))].xyz;
    store_point(body, slot, apply_support(body, support, load_rest(body, slot), gradient, load_point(body, slot)));
}

// Ends the last substep.
@compute @workgroup_size(WORKGROUP_SIZE)
fn finish(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_idle(group) {
        return;
    }
    let job = this_job(group);
    let body = load_body(job.body);
    let slot = job.index * WORKGROUP_SIZE + thread;
    store_point(body, slot, end_substep(body, slot, load_point(body, slot)));
}
