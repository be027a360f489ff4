// Copies *grains*, the particles that push bodies or collide with each other, to the contact solver and back.

fn grain_address(emitter: Emitter, slot: u32) -> u32 {
    return uniforms.offsets.grains + (emitter.first_grain + slot) * GRAIN_QUADS;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn release_grains(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let emitter = load_emitter(job.emitter);
    let births = load_births(emitter.births);
    if ((emitter.flags & GRAINS) == 0u) | (thread >= job.count) {
        return;
    }
    let slot = job.first_slot + thread;
    let particle = spawn_and_age(job, emitter, births, thread);
    let trajectory = start_trajectory(emitter, particle);
    let size = size_of(emitter, particle.traits);
    let radius = select(0.0, size * emitter.radius, particle.traits != 0u);
    let inverse_mass = emitter.inverse_mass / (size * size * size);
    let number = number_of(emitter, births, slot);
    var birth_time = uniforms.dt - particle.duration;
    if ((emitter.flags & LIQUID) != 0u) & (birth_time == 0.0) {
        birth_time = select(-1e3, min(uniforms.dt - particle.age, 0.0), (emitter.flags & PACKED) == 0u);
    }
    let grain = Grain(
        trajectory.position,
        radius,
        trajectory.velocity,
        inverse_mass,
        trajectory.acceleration,
        birth_time,
        number,
        select(particle.traits >> 16u, NEWBORN_LIQUID, particle.age <= uniforms.dt),
        0u,
        0u,
    );
    store_grain(grain_address(emitter, slot), grain);
}

fn collect_grain(job: Job, emitter: Emitter, thread: u32) {
    let at = place_of(job, thread);
    let grain = load_grain(grain_address(emitter, job.first_slot + thread));
    if grain.radius == 0.0 {
        blocks[at.block].traits[at.lane] = 0u;
    } else {
        store_particle(at, grain.position, grain.velocity);
        if (emitter.flags & LIQUID) != 0u {
            blocks[at.block].traits[at.lane] = (grain.next << 16u) | (blocks[at.block].traits[at.lane] & 0xffffu) | 1u;
        }
    }
}
