// Shades a liquid's surface: Fresnel's reflection, and the refracted picture, absorbed by Beer's law and veiled by what scatters.

@group(1) @binding(1) var absorbed: texture_2d<f32>;
@group(1) @binding(2) var scattered: texture_2d<f32>;
@group(1) @binding(3) var behind: texture_2d<f32>;
@group(1) @binding(4) var linear_sampler: sampler;

const REFRACTIVE_INDEX = 1.33;

// From the eye, of what is seen through a pixel at a distance along the view.
fn seen_at(pixel: vec2f, distance: f32) -> vec3f {
    return ray_through(pixel) * distance;
}

// The surface's change in one `offset`: to both sides, or where there is an edge, to that on which it goes on.
fn tangent_at(pixel: vec2f, own: f32, offset: vec2f) -> vec3f {
    let found = vec2f(distance_at(pixel - offset), distance_at(pixel + offset));
    let jumps = abs(found - own);
    let is_used = (found > vec2f()) & (jumps < jumps.yx * 2.0 + 0.3 * view.liquid_radius);
    let ends = select(vec2f(own), found, is_used);
    let sides = select(vec2f(1.0), vec2f(is_used), any(is_used));
    return seen_at(pixel + offset * sides.y, ends.y) - seen_at(pixel - offset * sides.x, ends.x);
}

// What a liquid mirrors: its surroundings, with patches of bright cloud that bring out ripples, and the sun with its halo.
fn mirrored(direction: vec3f, sun: f32) -> vec3f {
    let to_sun = max(dot(direction, sky.sun_direction), 1e-4);
    let clouds = smoothstep(0.0, 0.9, sin(6.0 * direction.x + 3.0 * direction.y) * sin(5.0 * direction.z - 7.0 * direction.y + 1.0));
    return surroundings(direction, 0.15) + sky.light_above * (5.0 * clouds * smoothstep(-0.1, 0.15, direction.y))
        + sky.sun_light * sun * (60.0 * pow(to_sun, 300.0) + 3.0 * pow(to_sun, 14.0));
}

@fragment
fn shade_liquid(@builtin(position) clip: vec4f) -> @location(0) vec4f {
    let pixel = clip.xy;
    let own = distance_at(pixel);
    let gap = scene_distance(pixel) - own;
    if (own == 0.0) | (gap <= 0.0) {
        discard;
    }
    let offset = seen_at(pixel, own);
    let position = view.eye + offset;
    let ray = normalize(offset);
    let reach = max(round(0.5 * view.liquid_radius / (view.pixel_angle * own)), 1.0);
    let normal = normalize(cross(tangent_at(pixel, own, vec2f(0.0, reach)), tangent_at(pixel, own, vec2f(reach, 0.0))));
    let depth = textureSampleLevel(absorbed, linear_sampler, pixel / view.size, 0.0);
    let cloud = textureSampleLevel(scattered, linear_sampler, pixel / view.size, 0.0);

    // The ray is followed for a few particles. What it then meets must be behind the surface.
    let bent = (refract(ray, normal, 1.0 / REFRACTIVE_INDEX) - ray) * min(min(depth.w, 10.0) * view.liquid_radius, gap);
    let shifted = pixel + vec2f(dot(bent, view.right), -dot(bent, view.up)) / (view.pixel_angle * own);
    let through = select(pixel, shifted, scene_distance(shifted) > own);
    let refracted = textureSampleLevel(behind, linear_sampler, through / view.size, 0.0).rgb * exp(-depth.rgb);

    // Shadows are looked up from beyond the balls, which would else shadow their own surface.
    let sun = sun_visibility(position + (sky.sun_direction + normal) * (1.5 * view.liquid_radius), normal);
    let wrapped = saturate(dot(normal, sky.sun_direction) * 0.6 + 0.4);
    let light = sky.sun_light * (wrapped * mix(0.3, 0.62, sun)) + ambient_light(normal) + glow_light(position, normal);
    // Light that is scattered back has gone through as much of the liquid as it takes to turn it.
    let tint = cloud.rgb / max(cloud.w, 1e-4) * exp(-0.35 * depth.rgb / (1.0 + 4.0 * cloud.w));
    let within = mix(tint * light, refracted, exp(-cloud.w));

    // A drop's rim is too fine for its pixels, and would be a dark speck.
    let grazing = pow(1.001 - saturate(-dot(ray, normal)), 5.0) * mix(0.1, 0.8, smoothstep(2.0, 8.0, depth.w));
    let fresnel = 0.04 + grazing;
    let color = mix(within, mirrored(reflect(ray, normal), sun), fresnel);
    return vec4f(color, smoothstep(0.0, 0.5, depth.w) * saturate(gap / (0.3 * view.liquid_radius)));
}
