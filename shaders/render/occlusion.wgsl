// Contact shadows: the share of the sky that nearby surfaces hide, estimated from the depths at half the size of the picture. Each of a
// few taps adds the sine of its height over the surface's tangent plane, and counts for less the farther it is.

// The distances along the view (m), and the shares.
@group(1) @binding(1) var distances: texture_2d<f32>;
@group(1) @binding(2) var shares: texture_2d<f32>;
@group(1) @binding(3) var linear_sampler: sampler;

const TAPS = 10u;
// How far a surface casts them, over the eye's distance from the focus.
const REACH = 0.1;
// The sine below which a tap lies in the surface itself.
const FLAT = 0.14;
// The distance that stands for the sky's (m).
const FAR = 1e12;

@vertex
fn screen_vertex(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(screen_corner(vertex), 0.0, 1.0);
}

// The farther of two pixels, so that a sprite is not faded beside the edge of something in front of it.
@fragment
fn find_distances(@builtin(position) clip: vec4f) -> @location(0) f32 {
    let pixel = 2u * vec2u(clip.xy);
    let last = vec2u(view.size) - 1u;
    let depth = min(textureLoad(depths, pixel, 0).x, textureLoad(depths, min(pixel + 1u, last), 0).x);
    return min(view.projection[3].z / max(depth, 1e-20), FAR);
}

fn distance_at(texel: vec2f) -> f32 {
    return textureLoad(distances, vec2u(clamp(texel, vec2f(), vec2f(textureDimensions(distances) - 1u))), 0).x;
}

// From the eye.
fn surface_at(texel: vec2f) -> vec3f {
    let inside = clamp(floor(texel), vec2f(), vec2f(textureDimensions(distances) - 1u));
    return ray_through(2.0 * inside + 1.0) * distance_at(inside);
}

// The shorter of the steps to each side, since the other may cross an edge.
fn tangent(texel: vec2f, own: vec3f, offset: vec2f) -> vec3f {
    let ahead = surface_at(texel + offset) - own;
    let behind = own - surface_at(texel - offset);
    let squares = vec2f(dot(ahead, ahead), dot(behind, behind));
    return select(ahead, behind, (squares.x == 0.0) | ((squares.y < squares.x) & (squares.y > 0.0)));
}

@fragment
fn estimate(@builtin(position) clip: vec4f) -> @location(0) f32 {
    let texel = floor(clip.xy);
    let distance = distance_at(texel);
    if distance > 8.0 * view.distance {
        return 0.0;
    }
    let own = ray_through(2.0 * texel + 1.0) * distance;
    let area = cross(tangent(texel, own, vec2f(0.0, 1.0)), tangent(texel, own, vec2f(1.0, 0.0)));
    let normal = area * inverseSqrt(dot(area, area) + 1e-36);
    let reach = REACH * view.distance;
    let radius = min(0.5 * reach / (view.pixel_angle * distance), 0.1 * view.size.y);
    // The nine texels that are smoothed together each turn the spiral another way, and start it at another radius.
    let cell = vec2u(texel) % 3u;
    let phase = (f32(cell.x + 3u * cell.y) + 0.5) / 9.0;
    var arm = vec2f(cos(25.1327 * phase), sin(25.1327 * phase));
    var sum = 0.0;
    for (var tap = 0u; tap < TAPS; tap++) {
        let out = (f32(tap) + phase) / f32(TAPS);
        let toward = surface_at(clip.xy + arm * (1.5 + radius * out * out)) - own;
        let squared = dot(toward, toward) + TINY;
        sum += saturate(dot(toward, normal) * inverseSqrt(squared) - FLAT) * saturate(1.0 - 0.5 * squared / (reach * reach));
        // A turn by the golden angle.
        arm = mat2x2f(-0.73737, 0.67549, -0.67549, -0.73737) * arm;
    }
    return 4.0 * sum / f32(TAPS);
}

@fragment
fn smooth_shares(@builtin(position) clip: vec4f) -> @location(0) f32 {
    let own = distance_at(clip.xy);
    var sum = vec2f();
    for (var tap = 0u; tap < 9u; tap++) {
        let texel = clamp(clip.xy + vec2f(vec2u(tap % 3u, tap / 3u)) - 1.0, vec2f(), vec2f(textureDimensions(distances) - 1u));
        let weight = saturate(1.0 - abs(distance_at(texel) / own - 1.0) / (40.0 * view.pixel_angle)) + 1e-4;
        sum += vec2f(textureLoad(shares, vec2u(texel), 0).x, 1.0) * weight;
    }
    return sum.x / sum.y;
}

// Black, to be blended over the picture.
@fragment
fn darken(@builtin(position) clip: vec4f) -> @location(0) vec4f {
    let share = textureSampleLevel(shares, linear_sampler, 0.5 * clip.xy / vec2f(textureDimensions(shares)), 0.0).x;
    if share == 0.0 {
        discard;
    }
    return vec4f(0.0, 0.0, 0.0, 0.82 * share);
}
