struct Uniforms {
    view: mat4x4f,
    lens: mat4x4f,
    score: f32,
    full_score: f32,
}

@group(0) @binding(0) var<uniform> uniforms: Uniforms;
@group(0) @binding(1) var scene: texture_2d<f32>;
// Summed over the drops at a pixel: their slopes, their foam, and their weights.
@group(0) @binding(2) var water: texture_2d<f32>;

// A drop is drawn this many times its radius, so that it melts into its neighbours.
const SPREAD = 2.2;

fn corner_of(vertex: u32) -> vec2f {
    return vec2f(vec2u(vertex & 1u, vertex >> 1u)) * 2.0 - 1.0;
}

struct Drop {
    @builtin(position) clip: vec4f,
    @location(0) corner: vec2f,
    @location(1) foam: f32,
}

// The locations are those of `ParticleInstances::LAYOUT`.
@vertex
fn place_drop(@builtin(vertex_index) vertex: u32, @location(3) position: vec3f, @location(4) radius: f32, @location(5) velocity: vec3f) -> Drop {
    let corner = corner_of(vertex);
    let seen = uniforms.view * vec4f(position, 1.0) + vec4f(corner * SPREAD, 1.0, 0.0) * radius;
    return Drop(uniforms.lens * seen, corner, smoothstep(0.8, 2.8, length(velocity)));
}

@fragment
fn weigh_drop(drop: Drop) -> @location(0) vec4f {
    let inside = max(1.0 - dot(drop.corner, drop.corner), 0.0);
    return vec4f(drop.corner, drop.foam, 1.0) * inside * inside;
}

@vertex
fn cover(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(corner_of(vertex), 0.0, 1.0);
}

fn through_water(pixel: vec2f, size: vec2f) -> vec3f {
    let sums = textureLoad(water, vec2u(pixel), 0);
    let mean = sums.xyz / max(sums.w, 1e-3);
    let bent = clamp(pixel + mean.xy * vec2f(-0.02, 0.02) * size.y, vec2f(0.0), size - 1.0);
    let behind = textureLoad(scene, vec2u(bent), 0).rgb;
    let clear = exp(-(0.8 + sums.w) * vec3f(0.6, 0.2, 0.12));
    let glint = pow(max(dot(normalize(vec3f(mean.xy * 2.0, 1.0)), normalize(vec3f(-0.4, 0.6, 1.0))), 0.0), 60.0);
    let wet = mix(mix(vec3f(0.02, 0.3, 0.62), behind, clear), vec3f(0.9, 0.96, 1.0), 0.8 * mean.z) + 0.5 * glint;
    return mix(textureLoad(scene, vec2u(pixel), 0).rgb, wet, smoothstep(0.42, 0.52, sums.w));
}

// A diamond for each point of the full score, which is lit once that is won.
fn with_score(color: vec3f, pixel: vec2f, size: vec2f) -> vec3f {
    let place = pixel / (0.06 * size.y) - vec2f(0.4, 0.4);
    let within = abs(place - vec2f(floor(place.x), 0.0) - 0.5);
    let distance = within.x * 1.35 + within.y + select(1.0, 0.0, place.x > 0.0 && place.x < uniforms.full_score);
    let fill = select(vec3f(0.12, 0.16, 0.24), vec3f(1.0, 0.62, 0.03), place.x < uniforms.score);
    return mix(mix(fill, vec3f(1.0), smoothstep(0.4, 0.44, distance)), color, smoothstep(0.48, 0.52, distance));
}

@fragment
fn compose(@builtin(position) clip: vec4f) -> @location(0) vec4f {
    let size = vec2f(textureDimensions(scene));
    let light = through_water(clip.xy, size);
    let toned = min(light, vec3f(0.7)) + 0.3 * (1.0 - exp(-max(light - 0.7, vec3f(0.0)) / 0.3));
    return vec4f(with_score(toned, clip.xy, size), 1.0);
}
