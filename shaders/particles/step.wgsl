// One step of one particle: birth, forces, motion and collision. It is read once and written once.

@group(0) @binding(6) var<storage, read_write> blocks: array<Block>;
@group(0) @binding(7) var<storage, read_write> hits: array<atomic<u32>>;

// A slot's index among this step's births. It is `births.count` or more if the slot gets none.
fn order_of(emitter: Emitter, births: Births, slot: u32) -> u32 {
    return select(slot, slot + emitter.count, slot < births.first_slot) - births.first_slot;
}

// The birth number of the particle in a slot, after this step's births.
fn number_of(emitter: Emitter, births: Births, slot: u32) -> u32 {
    let order = order_of(emitter, births, slot);
    return births.first_number + order - select(emitter.count, 0u, order < births.count);
}

// This thread's particle: spawned if it is due, and aged by its duration. Its traits are 0 if it is dead.
fn spawn_and_age(job: Job, emitter: Emitter, births: Births, thread: u32) -> Particle {
    let at = place_of(job, thread);
    let order = order_of(emitter, births, job.first_slot + thread);
    let old_traits = blocks[at.block].traits[at.lane];
    var particle: Particle;
    if order < births.count {
        particle = spawn(job.emitter, emitter, births, order);
    } else if old_traits != 0u && births.clear == 0u {
        particle = Particle(position_at(at), velocity_at(at), blocks[at.block].age[at.lane], old_traits, uniforms.dt);
    }
    particle.age += particle.duration;
    particle.traits = select(0u, particle.traits, particle.age < lifetime_of(emitter, particle.traits));
    if particle.traits != old_traits {
        blocks[at.block].traits[at.lane] = particle.traits;
    }
    if particle.traits != 0u {
        blocks[at.block].age[at.lane] = particle.age;
    }
    return particle;
}

// The parabola that a particle starts the step on. Forces are sampled once, at its predicted middle, and held constant.
fn start_trajectory(emitter: Emitter, particle: Particle) -> Trajectory {
    let duration = particle.duration;
    let middle = particle.position + particle.velocity * (duration * 0.5);
    let sample = field(
        emitter.forces, FieldSample(particle.position, particle.velocity, middle, duration, particle.traits),
    );
    let velocity = particle.velocity + sample.burst_velocity;

    // Drag is −(c₁ + c₂·|u|)·u, for the velocity u relative to the air, with c₁ in 1/s and c₂ in 1/m. It is
    // implicit in u, so it never overshoots the air's velocity, and the terminal speed is exact at any step.
    let through_air = velocity - sample.air;
    let drag = length(through_air) * emitter.quadratic_drag / size_of(emitter, particle.traits) + emitter.drag;
    let gain = emitter.drag_gain / (drag * (duration * emitter.drag_gain) + 1.0);
    return Trajectory(
        particle.position, velocity, (sample.acceleration + emitter.gravity - through_air * drag) * gain, duration,
    );
}

// Advances `trajectory` by the particle's duration. Returns whether an impact killed it.
fn move_particle(emitter: Emitter, particle: Particle, number: u32, trajectory: ptr<function, Trajectory>) -> bool {
    let soft_meshes = has_soft_meshes();
    let collides = (has_colliders() | soft_meshes) & ((emitter.flags & COLLIDES) != 0u);
    if collides && particle.duration > 0.0 {
        let query_filter = QueryFilter(emitter.layers, emitter.collides_with, ANY_COLLIDER, 0u);
        let ball = Ball(
            size_of(emitter, particle.traits) * emitter.radius,
            emitter.sqrt_friction,
            emitter.restitution,
            query_filter,
            false,
            0u,
            0.0,
        );
        return move_and_collide(emitter, ball, number, soft_meshes, trajectory);
    }
    *trajectory = advance(*trajectory, particle.duration);
    return false;
}

fn store_particle(at: Place, position: vec3f, velocity: vec3f) {
    let block = &blocks[at.block];
    (*block).position[0][at.lane] = position.x;
    (*block).position[1][at.lane] = position.y;
    (*block).position[2][at.lane] = position.z;
    (*block).velocity[0][at.lane] = velocity.x;
    (*block).velocity[1][at.lane] = velocity.y;
    (*block).velocity[2][at.lane] = velocity.z;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn step_particles(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let emitter = load_emitter(job.emitter);
    let births = load_births(emitter.births);
    if (thread >= job.count) | ((emitter.flags & RELATIVE) != 0u) {
        return;
    }
    if (emitter.flags & GRAINS) != 0u {
        collect_grain(job, emitter, thread);
        return;
    }
    if (uniforms.dt == 0.0) & (births.count + births.clear == 0u) {
        return;
    }
    let at = place_of(job, thread);
    let particle = spawn_and_age(job, emitter, births, thread);
    if particle.traits == 0u {
        return;
    }
    var trajectory = start_trajectory(emitter, particle);
    if move_particle(emitter, particle, number_of(emitter, births, job.first_slot + thread), &trajectory) {
        blocks[at.block].traits[at.lane] = 0u;
    }
    store_particle(at, trajectory.position, trajectory.velocity);
}
