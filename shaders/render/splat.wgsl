// Splats small particles: adds each one's radiance and optical depth τ to its pixels. The sums are in fixed point, so
// they need no sorting. `resolve_splats` then treats each pixel as a uniform medium, which transmits exp(−τ)
// (Beer-Lambert).
//
// Lit particles, or *dust*, shadow each other and the scene through a coarse grid of optical depth that faces the sun.

@group(1) @binding(2) var<storage, read_write> pixels: array<atomic<u32>>;
@group(1) @binding(3) var<storage, read_write> dust: array<atomic<u32>>;

// A radiance or an optical depth of 1, in fixed point.
const FIXED_POINT_ONE = 16384.0;
// A particle near the eye is spread over at most this many pixels to each side.
const MAX_SPREAD_PIXELS = 3.0;

// A position in cells of the grid, which spans the shadow map and is as deep as it is wide. z runs away from the sun.
fn dust_place(position: vec3f) -> vec3f {
    let clip = view.to_shadow * vec4f(position - view.eye, 1.0);
    return vec3f(clip.xy * 0.5 + 0.5, 2.5 - 4.0 * clip.z) * f32(DUST_SIDE);
}

fn dust_index(cell: vec3u) -> u32 {
    return (cell.z * DUST_SIDE + cell.y) * DUST_SIDE + cell.x;
}

// The optical depth between a place and the sun.
fn dust_depth(place: vec3f) -> f32 {
    let inside = all(place >= vec3f()) & all(place.xy < vec2f(f32(DUST_SIDE)));
    let cell = vec3u(clamp(place, vec3f(), vec3f(f32(DUST_SIDE - 1u))));
    return select(0.0, f32(atomicLoad(&dust[dust_index(cell)])) / FIXED_POINT_ONE, inside);
}

// Four random numbers from 0 to 1, which stay the same for a particle.
fn random_of(traits: u32) -> vec4f {
    return unpack4x8unorm(traits * 0x9e3779b1u) * (255.0 / 256.0);
}

// Adds each sampled particle's cross-section to its cell's optical depth, with stochastic rounding.
@compute @workgroup_size(WORKGROUP_SIZE)
fn deposit_dust(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let particle = load_drawn_particle(group.x * DUST_SAMPLE, thread);
    let place = dust_place(particle.position);
    if (particle.traits != 0u) & all(place >= vec3f()) & all(place < vec3f(f32(DUST_SIDE))) {
        let radius = particle.radius / (view.shadow_texel * f32(SHADOW_SIDE / DUST_SIDE));
        let depth = min(3.1416 * f32(DUST_SAMPLE) * radius * radius, 1.0);
        atomicAdd(&dust[dust_index(vec3u(place))], u32(depth * FIXED_POINT_ONE + random_of(particle.traits).w));
    }
}

// A prefix sum along the sun's direction: turns each cell's optical depth into that from its middle to the sun.
@compute @workgroup_size(WORKGROUP_SIZE)
fn integrate_dust(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0u;
    for (var index = id.x; index < DUST_SIDE * DUST_SIDE * DUST_SIDE; index += DUST_SIDE * DUST_SIDE) {
        let own = min(atomicLoad(&dust[index]), 1u << 22u);
        atomicStore(&dust[index], sum + own / 2u);
        sum += own;
    }
}

// The light on a dust particle. The slower exponentials stand in for multiple scattering.
fn dust_light(position: vec3f, random: vec4f) -> vec3f {
    let depth = dust_depth(dust_place(position) + random.xyz - 0.5);
    let clip = view.to_shadow * vec4f(position - view.eye, 1.0);
    let open = textureSampleCompareLevel(shadow_map, shadow_sampler, clip.xy * vec2f(0.5, -0.5) + 0.5, clip.z + 1e-3);
    let sun = select(1.0, open, max(abs(clip.x), abs(clip.y)) < 1.0) * (0.75 * exp(-depth) + 0.25 * exp(-0.2 * depth));
    return sky.sun_light * sun + ambient_light(vec3f(0.0, 0.5, 0.0)) * (0.4 + 0.6 * exp(-0.3 * depth));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn splat(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let particle = load_drawn_particle(group.x, thread);
    let random = random_of(particle.traits);
    // Each is put at a random place along its streak, which for many particles looks like motion blur.
    let clip = project(particle.position + particle.streak * (random.z - 0.5));
    let center = (clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * view.size;
    if (particle.traits == 0u) | !(clip.w > 0.0) | !all(center >= vec2f()) | !all(center < view.size) {
        return;
    }
    if clip.z / clip.w < textureLoad(depths, vec2u(center), 0).x {
        return;
    }
    let radius = particle.radius / pixel_size(clip);
    var emitted = vec4f(particle.color * particle.glow, 0.0);
    let is_lit = opaque(call.lit) != 0u;
    if is_lit {
        emitted = vec4f(particle.color * dust_light(particle.position, random), 1.0);
    }
    let spread = min(floor(radius), MAX_SPREAD_PIXELS);
    let cover = min(3.1416 * radius * radius / ((2.0 * spread + 1.0) * (2.0 * spread + 1.0)), 1.0);
    let whole = vec4u(min(emitted * cover, vec4f(16.0)) * FIXED_POINT_ONE + random.w);
    let low = vec2u(max(center - spread, vec2f()));
    let high = vec2u(min(center + spread, view.size - 1.0));
    for (var y = low.y; y <= high.y; y++) {
        for (var x = low.x; x <= high.x; x++) {
            let at = 4u * (y * u32(view.size.x) + x);
            atomicAdd(&pixels[at], whole.r);
            atomicAdd(&pixels[at + 1u], whole.g);
            atomicAdd(&pixels[at + 2u], whole.b);
            if is_lit {
                atomicAdd(&pixels[at + 3u], whole.a);
            }
        }
    }
}

@vertex
fn screen_vertex(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(screen_corner(vertex), 0.0, 1.0);
}

// The factor by which the dust's shadow darkens the surface in a pixel.
fn dust_shadow(pixel: vec2f) -> f32 {
    let depth = textureLoad(depths, vec2u(pixel), 0).x;
    let place = dust_place(view.eye + ray_through(pixel) * (view.projection[3].z / max(depth, 1e-9))) - vec3f(0.5, 0.5, 0.0);
    let within = fract(place.xy);
    let low = mix(dust_depth(place), dust_depth(place + vec3f(1.0, 0.0, 0.0)), within.x);
    let high = mix(dust_depth(place + vec3f(0.0, 1.0, 0.0)), dust_depth(place + vec3f(1.0, 1.0, 0.0)), within.x);
    return select(1.0, 0.45 + 0.55 * exp(-mix(low, high, within.y)), depth > 0.0);
}

// Composites the sums over the picture. Of the light emitted in a uniform medium, (1 − exp(−τ)) / τ escapes.
@fragment
fn resolve_splats(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let at = 4u * (u32(pixel.y) * u32(view.size.x) + u32(pixel.x));
    let radiance = vec3u(atomicLoad(&pixels[at]), atomicLoad(&pixels[at + 1u]), atomicLoad(&pixels[at + 2u]));
    let sums = vec4f(vec4u(radiance, atomicLoad(&pixels[at + 3u]))) / FIXED_POINT_ONE;
    let clear = exp(-sums.a);
    let escaping = select(1.0, (1.0 - clear) / sums.a, sums.a > 1e-3);
    return vec4f(min(sums.rgb * escaping, vec3f(64.0)), 1.0 - clear * dust_shadow(pixel.xy));
}
