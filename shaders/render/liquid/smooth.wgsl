// Smooths the distances of a liquid's balls into a surface, with a narrow-range filter (Truong and Yuksel 2018).

// 0 where there is no liquid.
@group(1) @binding(0) var distances: texture_2d<f32>;

// In particles' radii: how far the filter reaches to each side, and the depth within which two pixels are of one surface.
const FILTER_REACH = 5.0;
const FILTER_RANGE = 3.0;
const FILTER_TAPS = 8;

@vertex
fn screen_vertex(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(screen_corner(vertex), 0.0, 1.0);
}

fn distance_at(pixel: vec2f) -> f32 {
    return textureLoad(distances, vec2i(clamp(pixel, vec2f(), view.size - 1.0)), 0).r;
}

// A pair of taps is left out if either is on something nearer, which keeps a slope level. What is farther counts as just behind, which
// rounds the edges. The range follows the slope.
fn smoothed(pixel: vec2f, direction: vec2f) -> f32 {
    let own = distance_at(pixel);
    if own == 0.0 {
        return 0.0;
    }
    let range = FILTER_RANGE * view.liquid_radius;
    let stride = FILTER_REACH * view.liquid_radius / (view.pixel_angle * own * f32(FILTER_TAPS));
    var sum = vec2f(0.0, 1.0);
    var nearest = vec2f(-range);
    var farthest = vec2f(range);
    for (var tap = 1; tap <= FILTER_TAPS; tap++) {
        let offset = direction * (f32(tap) * stride);
        let found = vec2f(distance_at(pixel - offset), distance_at(pixel + offset));
        let behind = select(found - own, vec2f(1e9), found == vec2f());
        let is_within = (behind >= nearest) & (behind <= farthest);
        let weight = exp(-2.0 * f32(tap * tap) / f32(FILTER_TAPS * FILTER_TAPS)) * f32(all(behind >= nearest));
        let used = select(vec2f(view.liquid_radius), behind, is_within);
        sum += vec2f(used.x + used.y, 2.0) * weight;
        nearest = select(nearest, min(nearest, behind - range), is_within);
        farthest = select(farthest, max(farthest, behind + range), is_within);
    }
    return own + sum.x / sum.y;
}

@fragment
fn smooth_across(@builtin(position) clip: vec4f) -> @location(0) f32 {
    return smoothed(clip.xy, vec2f(1.0, 0.0));
}

@fragment
fn smooth_down(@builtin(position) clip: vec4f) -> @location(0) f32 {
    return smoothed(clip.xy, vec2f(0.0, 1.0));
}
