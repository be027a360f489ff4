// Particles, straight from the pool: as lit balls, as streaks of light, or as meshes.

@group(1) @binding(0) var<storage, read> tables: array<vec4u>;
@group(1) @binding(1) var<storage, read> blocks: array<Block>;

// The time (s) over which a glowing particle draws its streak.
const EXPOSURE = 0.02;
const LONGEST_STREAK_PIXELS = 24.0;

struct Seen {
    // 0 if the slot is empty.
    traits: u32,
    position: vec3f,
    velocity: vec3f,
    // Over the emitter's mean.
    size: f32,
    radius: f32,
    // From 0 at birth to 1 at death.
    life: f32,
    color: vec3f,
    glow: f32,
}

fn see(job_number: u32, thread: u32) -> Seen {
    let job = load_job(call.first + job_number);
    if thread >= job.count {
        return Seen();
    }
    let at = place_of(job, thread);
    let traits = blocks[at.block].traits[at.lane];
    let emitter = load_emitter(job.emitter);
    let look = load_look(job.emitter + EMITTER_QUADS + NOZZLE_QUADS);
    let life = blocks[at.block].age[at.lane] / lifetime_of(emitter, traits);
    let size = size_of(emitter, traits);
    // A little variety keeps a crowd from reading as one flat shape.
    let color = mix(look.color, look.end_color, life) * varied((traits >> 8u) & 0xffffu, 0.2);
    return Seen(traits, position_at(at), velocity_at(at), size, size * emitter.radius, life, color, look.glow);
}

// A corner of the triangle around the unit disc. A triangle costs half the vertices of a square.
fn sprite_corner(vertex: u32) -> vec2f {
    let corner = vertex % 3u;
    return select(vec2f(-1.0, select(1.7321, -1.7321, corner == 2u)), vec2f(2.0, 0.0), corner == 0u);
}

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
    let radius = max(seen.radius, 0.6 * pixel_size(project(seen.position)));
    let spot = sprite_corner(vertex);
    var clip = project(seen.position + (view.right * spot.x + view.up * spot.y) * radius);
    // Its depth is that of its near side, so that the floor does not cut it in half.
    let near = project(seen.position + cross(view.right, view.up) * seen.radius);
    clip.z = near.z / near.w * clip.w;
    return Sprite(clip, spot, seen.color, vec4f(seen.position, seen.radius));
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
    let travel = vec2f(dot(seen.velocity, view.right), dot(seen.velocity, view.up)) * (0.5 * EXPOSURE) + vec2f(1e-9, 0.0);
    let along = across + min(length(travel), LONGEST_STREAK_PIXELS * pixel);
    let heading = normalize(travel);
    let spot = sprite_corner(vertex);
    let offset = heading * (spot.x * along) + vec2f(-heading.y, heading.x) * (spot.y * across);
    let brightness = seen.glow * saturate(4.0 * (1.0 - seen.life)) * seen.radius * seen.radius / (along * across);
    return Sprite(project(seen.position + view.right * offset.x + view.up * offset.y), spot, seen.color * brightness, vec4f());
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
