// How a surface is lit: by a sun that casts shadows, by the whole sky, and by the particles that glow.

@group(2) @binding(0) var shadow_map: texture_depth_2d;
@group(2) @binding(1) var shadow_sampler: sampler_comparison;
@group(2) @binding(3) var<uniform> lights: array<Light, MAX_LIGHTS>;

fn shadow_tap(center: vec3f, offset: vec2f) -> f32 {
    return textureSampleCompareLevel(shadow_map, shadow_sampler, center.xy + offset, center.z);
}

// The sun's visibility, from 0 to 1: percentage-closer filtering of the shadow map, over a golden-angle spiral wherever four taps at its
// rim and one at its centre do not agree. The point is offset along its normal to avoid self-shadowing.
fn sun_visibility(position: vec3f, normal: vec3f) -> f32 {
    const TAPS = 12u;
    const BLUR_TEXELS = 3.5;
    let lifted = position + (normal * (BLUR_TEXELS + 1.0) + sky.sun_direction * 2.0) * view.shadow_texel;
    let clip = view.to_shadow * vec4f(lifted - view.eye, 1.0);
    let inside = saturate((1.0 - max(abs(clip.x), abs(clip.y))) * 8.0);
    if inside == 0.0 || clip.z <= 0.0 {
        return 1.0;
    }
    let center = vec3f(clip.xy * vec2f(0.5, -0.5) + 0.5, clip.z);
    var arm = vec2f(BLUR_TEXELS / f32(SHADOW_SIDE), 0.0);
    let rim = 0.8 * arm;
    var sum = shadow_tap(center, vec2f()) + shadow_tap(center, rim) + shadow_tap(center, -rim)
        + shadow_tap(center, rim.yx) + shadow_tap(center, -rim.yx);
    if (sum == 0.0) | (sum == 5.0) {
        return mix(1.0, 0.2 * sum, inside);
    }
    for (var tap = 0u; tap < TAPS; tap++) {
        sum += shadow_tap(center, arm * sqrt((f32(tap) + 1.0) / f32(TAPS)));
        // A turn by the golden angle.
        arm = mat2x2f(-0.73737, 0.67549, -0.67549, -0.73737) * arm;
    }
    return mix(1.0, sum / f32(TAPS + 5u), inside);
}

// The light of glowing particles on a surface; or if `normal` is zero, on a puff. Each light is a cloud of some spread, so it wraps
// around what is near it.
fn glow_light(position: vec3f, normal: vec3f) -> vec3f {
    var sum = vec3f();
    for (var index = 0u; index < opaque_at(sky.light_count, position); index++) {
        let light = lights[index];
        let toward = light.position - position;
        let closeness = inverseSqrt(dot(toward, toward) + light.spread * light.spread + TINY);
        let facing = (dot(toward, normal) + 0.4 * light.spread) * closeness + 0.5 * (1.0 - dot(normal, normal));
        sum += light.power * (max(facing, 0.0) * closeness * closeness);
    }
    return sum;
}

struct Material {
    color: vec3f,
    roughness: f32,
    metalness: f32,
    sheen: f32,
    translucency: f32,
    // How far light goes through it (m); 0 for a thin surface.
    thickness: f32,
}

fn plain_material(color: vec3f, roughness: f32) -> Material {
    return Material(color, roughness, 0.0, 0.0, 0.0, 0.0);
}

// Radiance toward the eye.
struct Shade {
    // From within the surface, which a clear one has less of.
    scattered: vec3f,
    mirrored: vec3f,
}

// The sun's highlight over its Fresnel factor: the GGX distribution (Walter et al. 2007), and for masking 1 / (4·cos²) of the angle
// between the light and the half vector. It is scaled by π, as the lights are.
fn highlight(normal: vec3f, to_eye: vec3f, roughness: f32) -> f32 {
    let half_way = (to_eye + sky.sun_direction) / safe_length(to_eye + sky.sun_direction);
    let width = max(roughness * roughness, 0.025);
    let aligned = saturate(dot(normal, half_way));
    let spread = width / (aligned * aligned * (width * width - 1.0) + 1.0);
    let incidence = max(dot(to_eye, half_way), 0.35);
    return spread * spread * 0.25 / (incidence * incidence);
}

// Lambertian diffuse, with light that wraps around and passes through what is translucent; a sheen at grazing angles; and a reflection
// by Schlick's form of Fresnel's law.
fn shade_parts(position: vec3f, normal: vec3f, material: Material) -> Shade {
    let to_eye = normalize(view.eye - position);
    let facing = dot(normal, sky.sun_direction);
    let entry = position + sky.sun_direction * (material.thickness * saturate(0.8 - 2.0 * facing));
    let sun = sun_visibility(entry, select(normal, -normal, (facing < 0.0) & (material.thickness == 0.0)));
    let direct = sky.sun_light * (max(facing, 0.0) * sun);
    let glow = glow_light(position, normal);
    let around = ambient_light(normal) + glow;
    let grazing = 1.0 - saturate(dot(normal, to_eye));

    // What comes through has been filtered twice, so its colour is deeper.
    let is_thick = f32(material.thickness > 0.0);
    let through = sky.sun_light * (sun * (0.5 * max(-facing, 0.0) + is_thick * 0.3 * (1.0 - facing * facing)))
        + ambient_light(-normal) * (0.3 + is_thick * 1.1 * grazing);
    let deep = material.color * inverseSqrt(max(max(material.color.r, material.color.g), material.color.b) + 1e-6);
    let diffuse = (direct + around) * (1.0 - 0.3 * material.translucency) + through * deep * material.translucency;
    let fibres = sqrt(material.color) * (material.sheen * grazing * grazing * (0.2 + grazing));
    let scattered = material.color * diffuse * (1.0 - material.metalness) + fibres * (0.6 * direct + around);

    let head_on = mix(vec3f(0.04), material.color, material.metalness);
    let fresnel = head_on + max(0.7 * (1.0 - material.roughness) - head_on, vec3f()) * (grazing * grazing * grazing * grazing * grazing);
    let mirrored = surroundings(reflect(-to_eye, normal), material.roughness) * fresnel
        + (direct * highlight(normal, to_eye, material.roughness) + glow) * head_on;
    return Shade(scattered, mirrored);
}

fn shade(position: vec3f, normal: vec3f, material: Material) -> vec3f {
    let parts = shade_parts(position, normal, material);
    return parts.scattered + parts.mirrored;
}

// The light on a puff or a ribbon, which the sun reaches by this share.
fn light_on_smoke(normal: vec3f, sun: f32) -> vec3f {
    return sky.sun_light * (sun * (0.42 + 0.33 * dot(normal, sky.sun_direction))) + ambient_light(normal);
}

// Whether the texel of the shadow map at `pixel` is among this share of all. The shadow's filter blends those with the others.
fn stops_light(pixel: vec2f, share: f32) -> bool {
    let texel = vec2u(pixel) % 2u;
    return f32(2u * (texel.x ^ texel.y) + texel.y) * 0.25 + 0.125 <= share;
}
