// One step of one particle: birth, forces, motion and collision. It is read once and written once.

@group(0) @binding(4) var<storage, read_write> blocks: array<Block>;

// Moves a particle for its span of the step.
fn move_particle(emitter: Emitter, particle: Particle, collides: bool) -> Flight {
    let span = particle.span;
    let size = size_of(emitter, particle.traits);
    let middle = particle.position + particle.velocity * (span * 0.5);
    let felt = field(emitter.forces, Probe(particle.position, middle, span, particle.traits));
    let velocity = particle.velocity + felt.kick;

    // Drag is implicit, so it never overshoots the air, and terminal speed is exact at any step.
    let through_air = velocity - felt.air;
    let drag = length(through_air) * emitter.quadratic_drag / size + emitter.drag;
    let gain = emitter.drag_gain / (drag * (span * emitter.drag_gain) + 1.0);
    let acceleration = (felt.acceleration + emitter.gravity - through_air * drag) * gain;

    let flight = Flight(particle.position, velocity, acceleration, span);
    if collides && span > 0.0 {
        return fly(Ball(size * emitter.radius, emitter.grip, emitter.restitution), flight);
    }
    return advance(flight, span);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn step_particles(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let emitter = load_emitter(job.emitter);
    let births = load_births(emitter.births);
    let collides = has_colliders() & (emitter.collides != 0u);
    if thread >= job.count {
        return;
    }
    let at = place_of(job, thread);
    let slot = job.first_slot + thread;
    let order = select(slot, slot + emitter.count, slot < births.first_slot) - births.first_slot;
    let held = blocks[at.block].traits[at.lane];

    var particle: Particle;
    if order < births.count {
        particle = give_birth(emitter, load_nozzle(job.emitter + EMITTER_QUADS), births, order);
    } else if held != 0u && births.clear == 0u {
        particle = Particle(position_at(at), velocity_at(at), blocks[at.block].age[at.lane], held, tick.dt);
    }
    let age = particle.age + particle.span;
    let traits = select(0u, particle.traits, age < lifetime_of(emitter, particle.traits));
    if traits != held {
        blocks[at.block].traits[at.lane] = traits;
    }
    if traits == 0u {
        return;
    }
    let flight = move_particle(emitter, particle, collides);
    let block = &blocks[at.block];
    (*block).age[at.lane] = age;
    (*block).position[0][at.lane] = flight.position.x;
    (*block).position[1][at.lane] = flight.position.y;
    (*block).position[2][at.lane] = flight.position.z;
    (*block).velocity[0][at.lane] = flight.velocity.x;
    (*block).velocity[1][at.lane] = flight.velocity.y;
    (*block).velocity[2][at.lane] = flight.velocity.z;
}
