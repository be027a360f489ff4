// Post-processing of the HDR image: bloom, tone mapping, dither and sRGB encoding.
//
// Bloom downsamples the whole image into a chain of halved copies, and blends each back into the next larger one.

@group(1) @binding(0) var source: texture_2d<f32>;
@group(1) @binding(1) var bloom: texture_2d<f32>;
@group(1) @binding(2) var linear_sampler: sampler;

struct ScreenVarying {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn screen_vertex(@builtin(vertex_index) vertex: u32) -> ScreenVarying {
    let corner = screen_corner(vertex);
    return ScreenVarying(vec4f(corner, 0.0, 1.0), corner * vec2f(0.5, -0.5) + 0.5);
}

// The mean of four diagonal taps. Each is clamped, so that an overflowed half float cannot spread as NaN.
fn blurred(image: texture_2d<f32>, uv: vec2f) -> vec3f {
    let texel = 1.0 / vec2f(textureDimensions(image));
    var sum = vec3f();
    for (var tap = 0u; tap < 4u; tap++) {
        let offset = vec2f(vec2u(tap & 1u, tap >> 1u)) * 2.0 - 1.0;
        sum += min(textureSampleLevel(image, linear_sampler, uv + offset * texel, 0.0).rgb, vec3f(64.0));
    }
    return sum * 0.25;
}

// Downsamples or upsamples by two. The alpha is the smaller level's weight when it is blended into the larger.
@fragment
fn resample(in: ScreenVarying) -> @location(0) vec4f {
    return vec4f(blurred(source, in.uv), 0.65);
}

// Linear up to `KNEE`, and above it Reinhard's curve x / (1 + x), scaled to approach 1.
fn shoulder(light: vec3f) -> vec3f {
    const KNEE = 0.55;
    let excess = max(light - KNEE, vec3f());
    return light - excess + (1.0 - KNEE) * excess / (excess + 1.0 - KNEE);
}

// Light that is a little too bright keeps its hue. Far brighter, each channel takes the curve alone, so that fire goes through yellow;
// and all are then desaturated toward white.
fn tone_map(light: vec3f) -> vec3f {
    let peak = max(max(light.r, light.g), max(light.b, 1e-6));
    let shown = shoulder(vec3f(peak)).x;
    let lost = peak - shown;
    let toned = mix(light * (shown / peak), shoulder(light), 0.75 * lost / (lost + 0.6));
    return mix(vec3f(shown), toned, 1.0 / (1.0 + 0.03 * lost));
}

// `light.a` is the share of the pixel that is not sky. The sky gets back what the curve takes from it, and so is shown as it is given.
fn to_display(in: ScreenVarying, light: vec4f) -> vec4f {
    let backdrop = sky_gradient(normalize(ray_through(in.uv * view.size)));
    var toned = tone_map(light.rgb) + (backdrop - tone_map(backdrop)) * (1.0 - light.a);
    // With no sky behind it, a spark must be opaque enough to show its light.
    let alpha = select(1.0, saturate(max(max(toned.r, toned.g), max(toned.b, light.a))), sky.is_transparent != 0u);
    toned /= max(alpha, 1e-6);
    // Interleaved gradient noise, of under one 8-bit level, hides banding in gradients.
    let noise = fract(52.982918 * fract(dot(in.clip.xy, vec2f(0.06711056, 0.00583715)))) - 0.5;
    let dithered = max(toned + sqrt(max(toned, vec3f())) * (noise / 140.0), vec3f());
    let encoded = select(
        1.055 * pow(dithered, vec3f(1.0 / 2.4)) - 0.055, 12.92 * dithered, dithered <= vec3f(0.0031308),
    );
    return vec4f(select(dithered, encoded, ENCODES_SRGB != 0u), alpha);
}

fn hdr_at(in: ScreenVarying) -> vec4f {
    return clamp(textureSampleLevel(source, linear_sampler, in.uv, 0.0), vec4f(), vec4f(64.0, 64.0, 64.0, 1.0));
}

@fragment
fn post_plain(in: ScreenVarying) -> @location(0) vec4f {
    return to_display(in, hdr_at(in));
}

@fragment
fn post_with_bloom(in: ScreenVarying) -> @location(0) vec4f {
    let light = hdr_at(in);
    return to_display(in, vec4f(mix(light.rgb, blurred(bloom, in.uv), sky.bloom), light.a));
}
