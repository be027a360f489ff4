// The sky, as it is shown and as it lights things.

@group(2) @binding(2) var<uniform> sky: Sky;

// Mixed as the display's levels would be, roughly, so that a bright horizon does not wash out the zenith.
fn sky_gradient(direction: vec3f) -> vec3f {
    let root = mix(sqrt(sky.zenith), sqrt(sky.horizon), exp(-4.5 * abs(direction.y)) * (1.0 - direction.y * direction.y));
    return root * root;
}

// The same, with the halo of the sun. Distant ground fades into this.
fn haze_color(direction: vec3f) -> vec3f {
    let near_sun = exp(4.0 * (dot(direction, sky.sun_direction) - 1.0));
    return sky_gradient(direction) + sky.halo * near_sun;
}

// The light on a surface from all of the sky and the ground, as the parabola through three directions' values.
fn ambient_light(normal: vec3f) -> vec3f {
    let slope = 0.5 * (sky.light_above - sky.light_below);
    return sky.light_beside + (slope + (sky.light_above - slope - sky.light_beside) * normal.y) * normal.y;
}

// What a surface of this roughness mirrors: ground and sky, and the ambient light as a broad lamp overhead and one behind.
fn surroundings(direction: vec3f, roughness: f32) -> vec3f {
    let blur = 0.04 + roughness * roughness;
    let behind = vec3f(-sky.sun_direction.x, 0.35, -sky.sun_direction.z);
    let lamps = smoothstep(-blur, blur, direction.y - 0.82) + smoothstep(-blur, blur, dot(direction, normalize(behind)) - 0.85);
    let above = mix(sky.horizon, sky.zenith, saturate(2.0 * direction.y)) + sky.light_above * (0.2 + 1.1 * saturate(direction.y) + 3.0 * lamps);
    let sharp = mix(sky.light_below * (0.25 + saturate(-direction.y)), above, smoothstep(-blur, blur, direction.y));
    return mix(sharp, ambient_light(direction), roughness);
}

// From the eye through a pixel, to a distance of 1 along the view.
fn ray_through(pixel: vec2f) -> vec3f {
    let across = (pixel - 0.5 * view.size) * view.pixel_angle;
    return view.right * across.x - view.up * across.y - cross(view.right, view.up);
}

// The share of a point of the ground that haze hides. It is a half at `visibility` times the eye's distance from the focus.
fn haze(position: vec3f, visibility: f32) -> f32 {
    let away = distance(position, view.focus) / (view.distance * visibility);
    return 1.0 - 1.0 / (1.0 + away * away);
}
