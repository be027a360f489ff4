// A body that is one patch, with a point in each thread. If it touches no other, a workgroup runs all its substeps in workgroup memory.
// Else each substep is one dispatch.

var<workgroup> shared_word: u32;

fn neighbour(body: Body, slot: u32, lookahead: f32) -> vec3f {
    return tile_positions[slot].xyz + tile_velocities[slot] * lookahead;
}

// Begins the step, for this thread's point. Gives the external forces on that, and stores them if later dispatches `need_them`.
fn begin_small(body: Body, thread: u32, need_them: bool, frame: ptr<function, Frame>, point: ptr<function, Point>) -> ExternalForces {
    var external_forces = gravity_only(body);
    fill_tile(thread, *point);
    if has(body, FIELDS) && thread < body.slot_count {
        external_forces = sample_external(body, (*frame).origin, thread, *point);
        if need_them {
            store_external(body, thread, external_forces);
        }
    }
    let terms = motion_terms(*point, load_rest(body, thread).w, external_forces.acceleration);
    let motion = fit_motion(body, sum_over_workgroup(thread, terms, 0u, 4u));
    (*frame).origin += motion.shift;
    *point = begin_step(body, motion, *point, external_forces.burst_velocity);
    return external_forces;
}

// Solves the springs and the support of one substep. `rest` is that of this thread's point.
fn solve_small(body: Body, this_patch: Patch, substep: u32, thread: u32, rest: vec4f, rotation: ptr<function, vec4f>, before: Point) -> Point {
    var point = before;
    fill_tile(thread, point);
    point.velocity = solve_springs(body, this_patch, substep, thread);
    if has(body, GAS | MATCHING) {
        let gradient = volume_gradient(body, thread, point);
        let support = fit_support(body, *rotation, sum_support(body, thread, support_terms(*rotation, rest, gradient, point)));
        *rotation = rotation_after(support);
        point = apply_support(body, support, rest, gradient, point);
    }
    return point;
}

// A body that is in contact only begins its step here, and is listed for `advance_small`.
@compute @workgroup_size(WORKGROUP_SIZE)
fn step_small(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let body = load_body(job.body);
    if has(body, ASLEEP) {
        return;
    }
    if thread == 0u {
        shared_word = u32(is_in_contact(body.frame));
        if (shared_word != 0u) & is_first_substep() {
            arena[uniforms.offsets.in_contact + u32(atomicAdd(&atomics[TOUCHING_COUNT], 1))].y = job_index(group);
        }
    }
    let in_contact = workgroupUniformLoad(&shared_word) != 0u;
    let this_patch = load_patch(job.address);
    let rest = load_rest(body, thread);
    let end = select(launch.substep + opaque(launch.substeps), 0u, in_contact);
    var frame = load_frame(body.frame);
    var rotation = frame.rotation;
    var point = load_point(body, thread);
    var external_forces: ExternalForces;
    if is_first_substep() {
        external_forces = begin_small(body, thread, end < uniforms.substeps, &frame, &point);
    } else {
        external_forces = load_external(body, thread);
    }
    for (var substep = launch.substep; substep < end; substep++) {
        point = solve_small(body, this_patch, substep, thread, rest, &rotation, apply_external(body, external_forces, point));
        point = collide_and_move(body, frame.origin, f32(substep) * uniforms.h, solve_tethers(body, thread, substep, point));
    }

    store_point(body, thread, point);
    frame.rotation = rotation;
    // Every thread has read the frame before it is replaced.
    storageBarrier();
    if thread == 0u {
        store_frame(body.frame, frame);
    }
}

// Takes a listed body from where one substep's contacts were solved to where the next one's are. After the last, it ends the step.
@compute @workgroup_size(WORKGROUP_SIZE)
fn advance_small(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread == 0u {
        let is_listed = job_index(group) < min(u32(atomicLoad(&atomics[TOUCHING_COUNT])), launch.job_count);
        shared_word = select(DONE, arena[uniforms.offsets.in_contact + job_index(group)].y, is_listed);
    }
    let listed = workgroupUniformLoad(&shared_word);
    if listed == DONE {
        return;
    }
    let job = load_job(launch.first_job + listed);
    let body = load_body(job.body);
    var rotation = load_rotation(body.frame);
    var point = begin_substep(body, thread, load_external(body, thread), load_point(body, thread));
    if launch.substep < opaque(uniforms.substeps) {
        point = solve_small(body, load_patch(job.address), launch.substep, thread, load_rest(body, thread), &rotation, point);
    }
    store_point(body, thread, point);
    // Every thread has read the rotation before it is replaced.
    storageBarrier();
    if thread == 0u {
        store_rotation(body.frame, rotation);
    }
}
