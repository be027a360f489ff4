// Smooths the distances of a liquid's balls into a surface, with a narrow-range filter (Truong and Yuksel 2018).

// 0 where there is no liquid.
@group(1) @binding(0) var distances: texture_2d<f32>;

// In particles' radii: how far the filter reaches to each side, and the depth within which two pixels are of one surface.
const FILTER_REACH = 5.0;
const FILTER_RANGE = 3.0;
const FILTER_TAPS = 8;
// The most depth that a surface gains for its width.
const STEEPEST = 3.0;

@vertex
fn screen_vertex(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(screen_corner(vertex), 0.0, 1.0);
}

fn distance_at(pixel: vec2f) -> f32 {
    return textureLoad(distances, vec2i(clamp(pixel, vec2f(), view.size - 1.0)), 0).r;
}

// Taps go in pairs, whose mean is level on any slope. A pair fades out as either is on something nearer, and what is farther counts as
// just behind, which rounds the edges. Nothing here jumps, or it would show as streaks.
fn smoothed(pixel: vec2f, direction: vec2f) -> f32 {
    let own = distance_at(pixel);
    if own == 0.0 {
        return 0.0;
    }
    let stride = FILTER_REACH / (view.pixel_angle * own * f32(FILTER_TAPS)) * view.liquid_radius;
    var sum = vec2f(0.0, 1.0);
    for (var tap = 1; tap <= FILTER_TAPS; tap++) {
        let share = f32(tap) / f32(FILTER_TAPS);
        let offset = direction * (f32(tap) * stride);
        let found = vec2f(distance_at(pixel - offset), distance_at(pixel + offset));
        let farthest = vec2f(FILTER_RANGE + STEEPEST * FILTER_REACH * share);
        let behind = select(min((found - own) / view.liquid_radius, farthest), farthest, found == vec2f());
        let mean = 0.5 * (behind.x + behind.y);
        let weight = 2.0 * exp(-2.0 * share * share) * (1.0 - smoothstep(0.5 * FILTER_RANGE, 1.5 * FILTER_RANGE, -mean));
        sum += vec2f(min(mean, 1.0 + share), 1.0) * weight;
    }
    return own + sum.x / sum.y * view.liquid_radius;
}

@fragment
fn smooth_across(@builtin(position) clip: vec4f) -> @location(0) f32 {
    return smoothed(clip.xy, vec2f(1.0, 0.0));
}

@fragment
fn smooth_down(@builtin(position) clip: vec4f) -> @location(0) f32 {
    return smoothed(clip.xy, vec2f(0.0, 1.0));
}
