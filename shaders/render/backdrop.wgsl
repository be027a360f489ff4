// Planes and the sky. Their alpha is the share of a pixel that is not sky, unless `sky.alpha` is 1.

struct PlaneVarying {
    @builtin(position) clip: vec4f,
    // From the eye, in homogeneous coordinates.
    @location(0) place: vec4f,
    // The same from its origin, along its own x and z: in cells of the grid, or if it has a texture, in that.
    @location(1) within: vec2f,
    @location(2) @interpolate(flat) normal: vec3f,
    @location(3) @interpolate(flat) color: vec3f,
    // Roughness, metalness and opacity.
    @location(4) @interpolate(flat) finish: vec3f,
    @location(5) @interpolate(flat) flags: u32,
}

// Four triangles from under the eye to points at infinity.
@vertex
fn plane_vertex(@builtin(instance_index) instance: u32, @builtin(vertex_index) vertex: u32) -> PlaneVarying {
    let object = objects[call.first + instance];
    let coat = object.coat;
    let normal = rotate(object.rotation, vec3f(0.0, 1.0, 0.0));
    let quarter = (vertex / 3u + vertex % 3u) % 4u;
    let outward = select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 0.0, -1.0), quarter % 2u == 1u)
        * select(1.0, -1.0, quarter >= 2u);
    let foot = vec4f(normal * dot(object.position - view.eye, normal), 1.0);
    let place = select(vec4f(rotate(object.rotation, outward) * view.distance, 0.0), foot, vertex % 3u == 0u);
    let within = rotate(conjugate(object.rotation), place.xyz + (view.eye - object.position) * place.w).xz
        * select(coat.texture_repeat, vec2f(1.0 / view.grid_step), (coat.flags & GRID) != 0u);
    let finish = vec3f(coat.roughness, coat.metalness, coat.opacity);
    return PlaneVarying(view.projection * place, place, within, normal, coat.color, finish, coat.flags);
}

// How much of a pixel the lines of a unit grid cover. They fade where they would be too close to tell apart.
fn grid(at: vec2f) -> f32 {
    let width = max(fwidth(at), vec2f(1e-6));
    let lines = saturate(1.0 - abs(fract(at + 0.5) - 0.5) / width) * saturate(1.0 - 4.0 * width);
    return max(lines.x, lines.y);
}

// `lines` is how much of the pixel the grid covers.
fn shade_plane(in: PlaneVarying, color: vec3f, lines: f32) -> vec4f {
    let offset = in.place.xyz / max(in.place.w, 1e-6);
    let position = view.eye + offset;
    let backdrop = vec4f(haze_color(normalize(offset)), sky.alpha);
    var lit: vec4f;
    if ((in.flags & SHADOWS_ONLY) != 0u) | (in.finish.x == 1.0) {
        let sun = sun_visibility(position, in.normal);
        let direct = sky.sun_light * max(dot(in.normal, sky.sun_direction), 0.0);
        let around = ambient_light(in.normal);
        lit = vec4f(color * (direct * sun + around + glow_light(position, in.normal)), 1.0);
        if (in.flags & SHADOWS_ONLY) != 0u {
            let darkness = (1.0 - sun) * min(1.3 * direct.g / (direct.g + around.g + TINY), 0.6);
            lit = mix(backdrop, vec4f(0.0, 0.0, 0.0, 1.0), max(darkness, 0.25 * lines));
        }
    } else {
        lit = vec4f(shade(position, in.normal, Material(color, in.finish.x, in.finish.y, 0.0, 0.0, 0.0)), 1.0);
    }
    return mix(backdrop, lit, (1.0 - haze(position, sky.visibility)) * in.finish.z);
}

@fragment
fn plane_fragment(in: PlaneVarying) -> @location(0) vec4f {
    let lines = grid(in.within / max(in.place.w, 1e-6)) * f32((in.flags & GRID) != 0u);
    return shade_plane(in, in.color * (1.0 + select(0.45, -0.3, in.color.g > 0.2) * lines), lines);
}

@fragment
fn painted_plane_fragment(in: PlaneVarying) -> @location(0) vec4f {
    return shade_plane(in, in.color * texel_at(in.within / max(in.place.w, 1e-6)), 0.0);
}

struct SkyVarying {
    @builtin(position) clip: vec4f,
    @location(0) direction: vec3f,
}

@vertex
fn sky_vertex(@builtin(vertex_index) vertex: u32) -> SkyVarying {
    let ndc = screen_corner(vertex);
    return SkyVarying(vec4f(ndc, view.far_depth, 1.0), ray_through((ndc * vec2f(0.5, -0.5) + 0.5) * view.size));
}

// Four numbers from 0 to 1.
fn random_at(cell: vec3f) -> vec4f {
    let whole = bitcast<vec3u>(vec3i(cell));
    return unpack4x8unorm(mix_bits(whole.x * 0x9e3779b1u + whole.y * 0x85ebca6bu + whole.z * 0xc2b2ae35u));
}

fn value_noise(at: vec2f) -> f32 {
    let cell = vec3f(floor(at), 0.0);
    let share = smoothstep(vec2f(), vec2f(1.0), fract(at));
    let low = mix(random_at(cell).x, random_at(cell + vec3f(1.0, 0.0, 0.0)).x, share.x);
    let high = mix(random_at(cell + vec3f(0.0, 1.0, 0.0)).x, random_at(cell + vec3f(1.0, 1.0, 0.0)).x, share.x);
    return mix(low, high, share.y);
}

// A layer of fractal noise overhead, which thins toward the horizon. Thick cloud is darker.
fn with_clouds(clear: vec3f, direction: vec3f) -> vec3f {
    var at = direction.xz * (1.7 / (direction.y + 0.14)) + vec2f(0.03 * sky.time + 3.0, 1.0);
    var density = 0.0;
    for (var weight = 0.52; weight > 0.03; weight *= 0.5) {
        density += weight * value_noise(at);
        at = mat2x2f(1.7, 1.3, -1.3, 1.7) * at;
    }
    let depth = density - mix(0.8, 0.15, sky.clouds);
    let color = mix(sky.cloud_color, 0.55 * (sky.horizon + sky.zenith), 0.8 * smoothstep(0.08, 0.4, depth));
    return mix(clear, color, 0.9 * smoothstep(0.0, 0.16, depth) * smoothstep(0.0, 0.13, direction.y));
}

// Each cell of a lattice may hold a star, which is drawn at least a pixel wide and no brighter in all for that.
fn starlight(direction: vec3f) -> vec3f {
    const CELLS = 70.0;
    let cell = floor(direction * CELLS);
    let random = random_at(cell);
    let radius = max(0.6 * view.pixel_angle * CELLS, 0.03);
    let off = length(direction - normalize(cell + 0.25 + 0.5 * random.xyz)) * CELLS / radius;
    let brightness = pow(random.w, 14.0) * 0.0009 / (radius * radius) * exp(-off * off);
    return mix(vec3f(0.7, 0.8, 1.0), vec3f(1.0, 0.9, 0.75), random.x) * (brightness * smoothstep(0.0, 0.25, direction.y));
}

@fragment
fn sky_fragment(in: SkyVarying) -> @location(0) vec4f {
    let direction = normalize(in.direction);
    var color = haze_color(direction);
    if sky.clouds * direction.y > 0.0 {
        color = with_clouds(color, direction);
    }
    if sky.stars * direction.y > 0.0 {
        color += starlight(direction) * sky.stars;
    }
    return vec4f(color, sky.alpha);
}
