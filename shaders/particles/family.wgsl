// One step of a slot of an emitter that has a parent or a child. The particle that is there moves for as long as it lives, and then so
// does one that is born. Each notes its events.

// What became of a particle in its part of a step.
struct Passage {
    traits: u32,
    start: vec3f,
    start_age: f32,
    // For how long it moved (s).
    lived: f32,
    position: vec3f,
    velocity: vec3f,
    // From then to the step's end (s).
    rest: f32,
    dies: bool,
    // Its impacts, as one event at the first.
    hits: Event,
}

// A whole number that is `mean` on average.
fn rounded(mean: f32, seed: u32, traits: u32) -> u32 {
    var random = random_new(seed, traits);
    return u32(mean) + u32(random_uniform(&random) < mean - floor(mean));
}

fn event_for(family: Family, passage: Passage) -> Event {
    if family.trigger == ON_FLIGHT {
        var random = random_new(family.tally, passage.traits);
        let phase = random_uniform(&random);
        let due = (passage.start_age + passage.lived) * family.per_event + phase;
        let count = clamp(floor(due) - floor(passage.start_age * family.per_event + phase), 0.0, f32(MAX_CHILDREN));
        let ago = min((due - floor(due)) / max(family.per_event, TINY), passage.lived);
        let velocity = (passage.position - passage.start) / max(passage.lived, TINY);
        return Event(passage.position - velocity * ago, velocity, passage.rest + ago, u32(count));
    }
    var event = passage.hits;
    if family.trigger == ON_DEATH {
        event = Event(passage.position, passage.velocity, passage.rest, u32(passage.dies));
    }
    event.count = rounded(f32(event.count) * family.per_event, uniforms.step ^ mix_bits(family.tally), passage.traits);
    return event;
}

// Moves a particle for its duration or the rest of its life, starting `left` (s) before the step's end.
fn pass_through(emitter: Emitter, given: Particle, left: f32, number: u32) -> Passage {
    var particle = given;
    let lifetime = lifetime_of(emitter, particle.traits);
    let expires = !(particle.age + particle.duration < lifetime);
    particle.duration = select(particle.duration, clamp(lifetime - particle.age, 0.0, particle.duration), expires);
    var trajectory = start_trajectory(emitter, particle);
    impact_count = 0u;
    let is_killed = move_particle(emitter, particle, number, &trajectory);
    let lived = particle.duration - select(0.0, first_impact.time_left, is_killed);
    let hit_age = left - particle.duration + first_impact.time_left;
    return Passage(
        particle.traits,
        particle.position,
        particle.age,
        lived,
        trajectory.position,
        trajectory.velocity,
        left - lived,
        expires | is_killed,
        Event(first_impact.position, first_impact.velocity, hit_age, impact_count),
    );
}

// Puts a particle that has been spawned at its parent.
fn move_to_parent(address: u32, family: Family, order: u32, particle: ptr<function, Particle>) {
    let event = event_of(family, order);
    let earlier = select(0.0, f32(event.count) / max(family.per_event, TINY), family.trigger == ON_FLIGHT);
    let age = min(event.age + earlier, uniforms.dt);
    let origin = event.position - event.velocity * (age - event.age);
    (*particle).position += origin - load_spawner(address + EMITTER_QUADS).position;
    (*particle).velocity += event.velocity * family.inherit;
    (*particle).duration = age;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn step_relatives(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let emitter = load_emitter(job.emitter);
    let family = family_of(job.emitter);
    let is_child = (emitter.flags & CHILD) != 0u;
    var births = load_births(emitter.births);
    if is_child {
        births.first_slot = events[family.events];
        births.count = events[family.events + 1u];
        births.first_number = events[family.events + 2u];
    }
    if thread >= job.count {
        return;
    }
    let at = place_of(job, thread);
    let slot = job.first_slot + thread;
    let old_traits = blocks[at.block].traits[at.lane];
    var particle: Particle;
    var survives = false;
    if old_traits != 0u {
        particle = Particle(position_at(at), velocity_at(at), blocks[at.block].age[at.lane], old_traits, uniforms.dt);
        survives = particle.age + uniforms.dt < lifetime_of(emitter, old_traits);
        particle.traits = select(old_traits, 0u, survives & (births.clear != 0u));
    }

    let order = order_of(emitter, births, slot);
    var newborn: Particle;
    if order < births.count {
        if survives & (particle.traits != 0u) & ((emitter.flags & KEEPS_SLOTS) != 0u) {
            add_to_tally(family, BLOCKED, 1u);
        } else {
            newborn = spawn(job.emitter, emitter, births, order);
            if is_child {
                move_to_parent(job.emitter, family, order, &newborn);
            }
            particle.duration = select(uniforms.dt, uniforms.dt - newborn.duration, survives);
        }
    }

    var last = Passage();
    var left = uniforms.dt;
    // A child with no children of its own need not follow a particle that is replaced.
    let first_turn = u32((newborn.traits != 0u) & (family.child_count == 0u));
    for (var turn = first_turn; turn < 1u + u32((newborn.traits != 0u) | (family.child_count > 0u)); turn++) {
        if turn == 1u {
            particle = newborn;
            left = newborn.duration;
        }
        var passage = Passage();
        if particle.traits != 0u {
            passage = pass_through(emitter, particle, left, births.first_number + order - (1u - turn) * emitter.count);
            passage.dies |= (turn == 0u) & (newborn.traits != 0u);
            last = passage;
        }
        for (var child = 0u; child < family.child_count; child++) {
            let own = family_of(tables[family.children + child].x);
            var event = Event();
            if passage.traits != 0u {
                event = event_for(own, passage);
            }
            store_event(own, turn * emitter.count + slot, event);
        }
    }
    let traits = select(last.traits, 0u, last.dies);
    if traits != old_traits {
        blocks[at.block].traits[at.lane] = traits;
    }
    if traits != 0u {
        blocks[at.block].age[at.lane] = last.start_age + last.lived;
        store_particle(at, last.position, last.velocity);
    }
}
