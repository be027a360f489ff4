// Draws a liquid's particles as balls: for the distance of the nearest, and for what they all do to light.

// A drop of spray is as long as it travels in this time (s).
const SPRAY_STREAK = 0.008;

struct BallVarying {
    @builtin(position) clip: vec4f,
    @location(0) disc: vec2f,
    // The distance of its centre, and its radius (m).
    @location(1) @interpolate(flat) ball: vec2f,
    // What its middle adds to the two sums.
    @location(2) @interpolate(flat) absorbed: vec4f,
    @location(3) @interpolate(flat) scattered: vec4f,
}

@vertex
fn ball_vertex(@builtin(instance_index) job: u32, @builtin(vertex_index) vertex: u32) -> BallVarying {
    let particle = load_drawn_particle(job, vertex / 3u);
    let center = project(particle.position);
    if (particle.traits == 0u) | (center.w < 2.0 * particle.radius) {
        return BallVarying(CULLED, vec2f(), vec2f(), vec4f(), vec4f());
    }
    let look = look_of(job);
    let velocity = velocity_at(place_of(load_job(call.first + job), vertex / 3u));
    let spray = 1.0 - immersion(particle);
    let radius = max(drop_radius(particle), pixel_size(center));
    let shape = streak_corner(vertex, radius, velocity * (SPRAY_STREAK * spray), pixel_size(center));
    // Its profile, (1 − r²) · this, holds the cube that it stands for.
    let thickness = min(16.0 / 3.14159 * particle.radius * particle.radius * particle.radius / (radius * radius), 3.0 * radius);
    // In optical depths. Spray that is fast is white with air, unless the liquid is cloudy anyway.
    let cloud = (look.cloudiness * look.cloudiness * 0.7 + 0.009) * thickness / particle.radius;
    let foam = 0.8 * spray * smoothstep(0.3, 2.5, length(velocity)) * (1.0 - look.cloudiness);
    let absorbed = vec4f(look.absorption.rgb, 1.0 / particle.radius) * thickness;
    let scattered = vec4f(look.color, 1.0) * cloud + vec4f(mix(look.color, vec3f(1.0), 0.7), 1.0) * foam;
    return BallVarying(project(particle.position + shape.offset), shape.disc, vec2f(center.w, radius), absorbed, scattered);
}

struct Nearest {
    @builtin(frag_depth) depth: f32,
    @location(0) distance: f32,
}

@fragment
fn nearest_fragment(in: BallVarying) -> Nearest {
    let height = 1.0 - dot(in.disc, in.disc);
    if height < 0.0 {
        discard;
    }
    let distance = max(in.ball.x - in.ball.y * sqrt(height), near_distance());
    return Nearest(near_distance() / distance, distance);
}

struct Thickness {
    // For each colour, and in `w` the thickness in particles' radii.
    @location(0) absorbed: vec4f,
    // In `w`, and times the colour of what scatters.
    @location(1) scattered: vec4f,
}

// The target is half the size of the picture.
@fragment
fn thickness_fragment(in: BallVarying) -> Thickness {
    let in_front = saturate((scene_distance(2.0 * in.clip.xy) - in.ball.x) / (2.0 * in.ball.y) + 0.5);
    let share = max(1.0 - dot(in.disc, in.disc), 0.0) * in_front;
    return Thickness(in.absorbed * share, in.scattered * share);
}
