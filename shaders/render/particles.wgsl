// Particles, straight from the pool: as lit balls, as streaks of light, or as meshes.

struct Sprite {
    @builtin(position) clip: vec4f,
    @location(0) spot: vec2f,
    @location(1) @interpolate(flat) color: vec3f,
    // The centre, and the radius.
    @location(2) @interpolate(flat) ball: vec4f,
}

@vertex
fn place_ball(@builtin(instance_index) job: u32, @builtin(vertex_index) vertex: u32) -> Sprite {
    let seen = see(job, vertex / 3u);
    if seen.traits == 0u {
        return Sprite(NOWHERE, vec2f(), vec3f(), vec4f());
    }
    let pixel = pixel_size(project(seen.position));
    let shape = streak(vertex, max(seen.radius, 0.6 * pixel), seen.travel, pixel);
    var clip = project(seen.position + shape.offset);
    clip.z = depth_in_front(seen.position, seen.radius) * clip.w;
    return Sprite(clip, shape.spot, seen.color, vec4f(seen.position, seen.radius));
}

@fragment
fn paint_ball(in: Sprite) -> @location(0) vec4f {
    let coverage = disc_coverage(in.spot);
    if coverage == 0.0 {
        discard;
    }
    let normal = normalize(ball_normal(in.spot));
    let position = in.ball.xyz + (normal + SUN_DIRECTION.xyz) * in.ball.w;
    return vec4f(shade(position, normal, Finish(in.color, 0.5, 0.5)), coverage);
}

@fragment
fn cut_ball(in: Sprite) {
    if dot(in.spot, in.spot) > 1.0 {
        discard;
    }
}

// A streak gives the same light in all, however thin or long it is drawn.
@vertex
fn place_spark(@builtin(instance_index) job: u32, @builtin(vertex_index) vertex: u32) -> Sprite {
    let seen = see(job, vertex / 3u);
    let pixel = pixel_size(project(seen.position));
    if seen.traits == 0u || pixel <= 0.0 {
        return Sprite(NOWHERE, vec2f(), vec3f(), vec4f());
    }
    let across = max(seen.radius, pixel);
    let shape = streak(vertex, across, seen.travel, pixel);
    let brightness = seen.glow * seen.radius * seen.radius / (shape.along * across);
    return Sprite(project(seen.position + shape.offset), shape.spot, seen.color * brightness, vec4f());
}

@fragment
fn paint_spark(in: Sprite) -> @location(0) vec4f {
    return vec4f(in.color * (2.0 * saturate(1.0 - dot(in.spot, in.spot))), 0.0);
}

// Each mesh has a random attitude of its own.
@vertex
fn place_mesh(@builtin(instance_index) instance: u32, @location(0) corner: vec3f, @location(1) normal: vec3f) -> Painted {
    let seen = see(instance / WORKGROUP_SIZE, instance % WORKGROUP_SIZE);
    if seen.traits == 0u {
        return Painted(NOWHERE, vec3f(), vec3f(), vec4f(), 1.0);
    }
    let attitude = normalize(unpack4x8unorm(seen.traits) - 0.5);
    let position = seen.position + rotate(attitude, corner * seen.size);
    return Painted(project(position), position, rotate(attitude, normal), vec4f(seen.color, 0.0), 1.0);
}
