// Draws each particle's trail as a ribbon that faces the eye, and that narrows and fades toward its end.

@group(1) @binding(2) var<storage, read> trail_points: array<vec4f>;

struct RibbonVarying {
    @builtin(position) clip: vec4f,
    // From −1 to 1 across it.
    @location(0) side: f32,
    // Premultiplied.
    @location(1) color: vec4f,
}

// One particle's way.
struct Way {
    look: Look,
    slots: u32,
    slot: u32,
    head: vec3f,
    age: f32,
    // How far back it is drawn (s).
    span: f32,
}

// The point that is so many `back` from the head, with how long ago it was in `w`. A sample from before the birth holds the birthplace.
fn sample_of(way: Way, back: u32) -> vec4f {
    let stride = way.look.trail_stride;
    let sample = view.steps / stride - min(back - 1u, view.steps / stride);
    let ago = f32(view.steps - sample * stride) * view.step_time - view.lag;
    if (back == 0u) | (ago <= 0.0) {
        return vec4f(way.head, 0.0);
    }
    return vec4f(trail_points[trail_point(way.look, way.slots, sample, way.slot)].xyz, min(ago, way.age));
}

// The sample before it may itself be past the end, and then there is nothing left to draw.
fn cut_to_span(way: Way, newer: vec4f, older: vec4f) -> vec4f {
    return mix(newer, older, saturate((way.span - newer.w) / max(older.w - newer.w, 1e-9)));
}

// An instance is a slot, and each two vertices are the edges at one point.
@vertex
fn ribbon_vertex(@builtin(instance_index) instance: u32, @builtin(vertex_index) vertex: u32) -> RibbonVarying {
    let job_number = instance / WORKGROUP_SIZE;
    let particle = load_drawn_particle(job_number, instance % WORKGROUP_SIZE);
    if particle.traits == 0u {
        return RibbonVarying(CULLED, 0.0, vec4f());
    }
    let job = load_job(call.first + job_number);
    let look = look_of(job_number);
    let span = min(look.trail_time, particle.age);
    let way = Way(look, load_emitter(job.emitter).count, job.first_slot + instance % WORKGROUP_SIZE, particle.position, particle.age, span);

    // The points past the first that reaches the end all lie on that one.
    let since_sample = f32(view.steps % look.trail_stride) * view.step_time - view.lag;
    let needed = ceil((span - since_sample) / (f32(look.trail_stride) * view.step_time) - 1e-3);
    let last = min(u32(max(needed, 0.0)) + 1u, look.trail_rows);
    let back = min(vertex / 2u, last);
    let newer = sample_of(way, max(back, 1u) - 1u);
    let point = cut_to_span(way, newer, sample_of(way, back));
    let along = sample_of(way, min(back + 1u + u32(point.w == 0.0), last)).xyz - newer.xyz;

    let to_eye = view.eye - point.xyz;
    let across = cross(along, to_eye);
    let side = f32(vertex % 2u) * 2.0 - 1.0;
    let old = saturate(point.w / look.trail_time);
    let width = particle.radius * (1.0 - 0.7 * old * old);
    let drawn_width = max(width, 0.8 * pixel_size(project(point.xyz)));
    var color = vec4f(particle.color * (0.5 * particle.glow * (1.0 - old)), 0.0);
    if look.glow == 0.0 {
        let light = light_on_smoke(normalize(to_eye), 1.0) + glow_light(point.xyz, vec3f());
        color = vec4f(particle.color * light, 1.0) * faded_opacity(particle);
    }
    let position = point.xyz + across * (side * drawn_width / safe_length(across));
    return RibbonVarying(project(position), side, color * ((1.0 - old * old) * width / drawn_width));
}

@fragment
fn ribbon_fragment(in: RibbonVarying) -> @location(0) vec4f {
    return in.color * saturate(1.3 - 1.3 * in.side * in.side);
}
