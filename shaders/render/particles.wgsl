// Draws particles from the pool: as lit sphere impostors, as additive streaks, or as meshes.

struct SpriteVarying {
    @builtin(position) clip: vec4f,
    @location(0) disc: vec2f,
    @location(1) @interpolate(flat) color: vec3f,
    // The centre, and the radius.
    @location(2) @interpolate(flat) ball: vec4f,
    // Roughness and metalness.
    @location(3) @interpolate(flat) finish: vec2f,
}

@vertex
fn ball_vertex(@builtin(instance_index) job: u32, @builtin(vertex_index) vertex: u32) -> SpriteVarying {
    let particle = load_drawn_particle(job, vertex / 3u);
    if particle.traits == 0u {
        return SpriteVarying(CULLED, vec2f(), vec3f(), vec4f(), vec2f());
    }
    let pixel = pixel_size(project(particle.position));
    let shape = streak_corner(vertex, max(particle.radius, 0.6 * pixel), particle.streak, pixel);
    var clip = project(particle.position + shape.offset);
    clip.z = depth_in_front(particle.position, particle.radius) * clip.w;
    let look = look_of(job);
    let finish = vec2f(look.roughness, look.metalness);
    return SpriteVarying(clip, shape.disc, particle.color, vec4f(particle.position, particle.radius), finish);
}

@fragment
fn ball_fragment(in: SpriteVarying) -> @location(0) vec4f {
    let coverage = disc_coverage(in.disc);
    if coverage == 0.0 {
        discard;
    }
    let normal = normalize(ball_normal(in.disc));
    let position = in.ball.xyz + (normal + sky.sun_direction) * in.ball.w;
    return vec4f(shade(position, normal, Material(in.color, in.finish.x, in.finish.y, 0.0, 0.3, 0.0)), coverage);
}

@fragment
fn ball_shadow_fragment(in: SpriteVarying) {
    if dot(in.disc, in.disc) > 1.0 {
        discard;
    }
}

// A liquid's particle, as a ball. In the sun's view `color` is how much of the light it stops.
@vertex
fn drop_vertex(@builtin(instance_index) job: u32, @builtin(vertex_index) vertex: u32) -> SpriteVarying {
    let particle = load_drawn_particle(job, vertex / 3u);
    if particle.traits == 0u {
        return SpriteVarying(CULLED, vec2f(), vec3f(), vec4f(), vec2f());
    }
    let look = look_of(job);
    let radius = drop_radius(particle);
    let shape = streak_corner(vertex, radius, vec3f(), 0.0);
    var clip = project(particle.position + shape.offset);
    clip.z = depth_in_front(particle.position, radius) * clip.w;
    let stopped = vec3f(mix(0.3, 1.0, sqrt(look.cloudiness)));
    let color = select(look.color, stopped, view.pixel_angle == 0.0);
    return SpriteVarying(clip, shape.disc, color, vec4f(particle.position, radius), vec2f(0.3, 0.0));
}

@fragment
fn drop_shadow_fragment(in: SpriteVarying) {
    if (dot(in.disc, in.disc) > 1.0) | !stops_light(in.clip.xy, in.color.r) {
        discard;
    }
}

// Brightness is scaled so that a streak's total light does not depend on how thin or long it is drawn.
@vertex
fn spark_vertex(@builtin(instance_index) job: u32, @builtin(vertex_index) vertex: u32) -> SpriteVarying {
    let particle = load_drawn_particle(job, vertex / 3u);
    let pixel = pixel_size(project(particle.position));
    if particle.traits == 0u || pixel <= 0.0 {
        return SpriteVarying(CULLED, vec2f(), vec3f(), vec4f(), vec2f());
    }
    let across = max(particle.radius, pixel);
    let shape = streak_corner(vertex, across, particle.streak, pixel);
    let brightness = particle.glow * particle.radius * particle.radius / (shape.along * across);
    return SpriteVarying(project(particle.position + shape.offset), shape.disc, particle.color * brightness, vec4f(), vec2f());
}

@fragment
fn spark_fragment(in: SpriteVarying) -> @location(0) vec4f {
    return vec4f(in.color * (2.0 * saturate(1.0 - dot(in.disc, in.disc))), 0.0);
}

fn coat_of(instance: u32) -> Coat {
    let look = look_of(instance / WORKGROUP_SIZE);
    var coat = Coat();
    coat.opacity = 1.0;
    coat.roughness = look.roughness;
    coat.metalness = look.metalness;
    coat.texture_repeat = look.texture_repeat;
    return coat;
}

// Each mesh has a fixed random orientation.
fn placed(instance: u32, corner: vec3f, normal: vec3f, coat: ptr<function, Coat>) -> ModelVarying {
    let particle = load_drawn_particle(instance / WORKGROUP_SIZE, instance % WORKGROUP_SIZE);
    (*coat).color = particle.color;
    let orientation = normalize(unpack4x8unorm(particle.traits) - 0.5);
    var vertex = model_vertex(particle.position + rotate(orientation, corner * particle.size), rotate(orientation, normal), *coat);
    vertex.clip = select(vertex.clip, CULLED, particle.traits == 0u);
    return vertex;
}

@vertex
fn mesh_vertex(@builtin(instance_index) instance: u32, @location(0) corner: vec3f, @location(1) normal: vec3f) -> ModelVarying {
    var coat = coat_of(instance);
    return placed(instance, corner, normal, &coat);
}

@vertex
fn painted_mesh_vertex(
    @builtin(instance_index) instance: u32,
    @location(0) corner: vec3f,
    @location(1) normal: vec3f,
    paint: VertexPaint,
) -> ModelVarying {
    var coat = coat_of(instance);
    let vertex = placed(instance, corner, normal, &coat);
    return with_paint(vertex, coat, paint);
}
