// Reads a particle from the pool, and evaluates its appearance.

@group(1) @binding(0) var<storage, read> tables: array<vec4u>;
@group(1) @binding(1) var<storage, read> blocks: array<Block>;

struct DrawnParticle {
    // 0 if the slot is empty.
    traits: u32,
    position: vec3f,
    // The distance that it travels in its emitter's streak time (m).
    streak: vec3f,
    // Its radius over the emitter's mean.
    size: f32,
    radius: f32,
    age: f32,
    // From 0 at birth to 1 at death.
    life: f32,
    color: vec3f,
    glow: f32,
    opacity: f32,
    // Whether its emitter has `opacities`, which take the place of all other fading.
    has_opacities: bool,
}

// The value at `progress`, from 0 to 1, of `count` values that are spread evenly over that.
fn ramp(address: u32, count: u32, progress: f32) -> vec3f {
    let place = progress * f32(count - 1u);
    let ends = address + min(vec2u(0u, 1u) + u32(place), vec2u(count - 1u));
    return mix(bitcast<vec3f>(tables[ends.x].xyz), bitcast<vec3f>(tables[ends.y].xyz), fract(place));
}

fn load_drawn_particle(job_number: u32, thread: u32) -> DrawnParticle {
    let job = load_job(call.first + job_number);
    if thread >= job.count {
        return DrawnParticle();
    }
    let at = place_of(job, thread);
    let traits = blocks[at.block].traits[at.lane];
    let emitter = load_emitter(job.emitter);
    let look = load_look(job.emitter + EMITTER_QUADS + SPAWNER_QUADS);
    let velocity = velocity_at(at);
    let age = blocks[at.block].age[at.lane] - view.lag;
    let life = age / lifetime_of(emitter, traits);
    let progress = saturate(select(life, length(velocity) * look.inverse_full_speed, look.inverse_full_speed > 0.0));
    var color = mix(look.color, look.end_color, progress);
    var growth = mix(1.0, look.end_size, progress);
    var opacity = 1.0;
    // A spark dims toward its end.
    var brightness = saturate(4.0 * (1.0 - life));
    if look.color_count > 0u {
        color = ramp(look.ramps, look.color_count, progress);
    }
    if look.size_count > 0u {
        growth = ramp(look.ramps + look.color_count, look.size_count, progress).x;
    }
    if look.opacity_count > 0u {
        opacity = ramp(look.ramps + look.color_count + look.size_count, look.opacity_count, progress).x;
        brightness = opacity;
    }
    let size = size_of(emitter, traits) * growth;
    let position = position_at(at) - velocity * view.lag;
    return DrawnParticle(
        select(0u, traits, age >= 0.0),
        position,
        velocity * look.streak,
        size,
        size * emitter.radius,
        age,
        life,
        // Brightness varies by a fifth, so that a dense cloud does not look flat.
        color * varied((traits >> 8u) & 0xffffu, 0.2),
        look.glow * brightness * view.exposure,
        look.opacity * opacity,
        look.opacity_count > 0u,
    );
}

// The opacity of a puff of smoke or a trail, which fades in and out unless its emitter says how.
fn faded_opacity(particle: DrawnParticle) -> f32 {
    let fading = saturate(2.0 * (1.0 - particle.life)) * select(saturate(20.0 * particle.life), 1.0, particle.life < 1e-12);
    return particle.opacity * select(fading, 1.0, particle.has_opacities | (particle.opacity == 1.0));
}

fn look_of(job_number: u32) -> Look {
    return load_look(load_job(call.first + job_number).emitter + EMITTER_QUADS + SPAWNER_QUADS);
}

// For a liquid's particle: 1 in the body of the liquid, and 0 if it is a drop of spray.
fn immersion(particle: DrawnParticle) -> f32 {
    return smoothstep(0.27, 0.6, f32(particle.traits >> 24u) / 255.0);
}

// Balls overlap to make a surface, and spray is finer than the particles are.
fn drop_radius(particle: DrawnParticle) -> f32 {
    return particle.radius * mix(0.6, 1.55, immersion(particle));
}
