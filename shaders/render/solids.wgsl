// Rigid bodies, planes and the sky.

@group(1) @binding(0) var<storage, read> solids: array<Solid>;

@vertex
fn place_solid(@builtin(instance_index) instance: u32, @location(0) corner: vec3f, @location(1) normal: vec3f) -> Painted {
    let solid = solids[call.first + instance];
    let position = solid.position + rotate(solid.rotation, corner * solid.scale);
    let latitude = select(1.0, corner.z, solid.marking == BANDED);
    let color = vec4f(solid.color, f32(solid.marking == GROUND));
    return Painted(project(position), position, rotate(solid.rotation, normal), color, latitude);
}

struct OnPlane {
    @builtin(position) clip: vec4f,
    // From the eye, in homogeneous coordinates.
    @location(0) place: vec4f,
    @location(1) @interpolate(flat) solid: u32,
}

// Four triangles from under the eye to points at infinity.
@vertex
fn place_plane(@builtin(instance_index) instance: u32, @builtin(vertex_index) vertex: u32) -> OnPlane {
    let solid = solids[call.first + instance];
    let normal = rotate(solid.rotation, vec3f(0.0, 1.0, 0.0));
    let quarter = (vertex / 3u + vertex % 3u) % 4u;
    let outward = select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 0.0, -1.0), quarter % 2u == 1u) * select(1.0, -1.0, quarter >= 2u);
    let foot = vec4f(normal * dot(solid.position - view.eye, normal), 1.0);
    let place = select(vec4f(rotate(solid.rotation, outward) * view.distance, 0.0), foot, vertex % 3u == 0u);
    return OnPlane(view.projection * place, place, call.first + instance);
}

@fragment
fn paint_plane(in: OnPlane) -> @location(0) vec4f {
    let solid = solids[in.solid];
    let offset = in.place.xyz / max(in.place.w, 1e-6);
    let position = view.eye + offset;
    let at = rotate(conjugate(solid.rotation), position - solid.position).xz / view.grid_step;
    let color = solid.color * (1.0 + 0.55 * grid(at));
    let lit = shade(position, rotate(solid.rotation, vec3f(0.0, 1.0, 0.0)), Finish(color, 0.0, 0.0));
    // The floor is a pool of light around what the camera looks at, and melts into the horizon.
    let away = distance(position, view.focus) / view.distance;
    return vec4f(mix(sky(normalize(offset)), lit, 1.0 / (1.0 + 1.3 * away * away)), 1.0);
}

struct OnSky {
    @builtin(position) clip: vec4f,
    @location(0) direction: vec3f,
}

@vertex
fn place_sky(@builtin(vertex_index) vertex: u32) -> OnSky {
    let spot = screen_corner(vertex);
    let across = spot * view.size * (0.5 * view.pixel_angle);
    return OnSky(vec4f(spot, view.far_depth, 1.0), view.right * across.x + view.up * across.y - cross(view.right, view.up));
}

@fragment
fn paint_sky(in: OnSky) -> @location(0) vec4f {
    return vec4f(sky(normalize(in.direction)), 1.0);
}
