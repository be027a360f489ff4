// Draws soft bodies from the pool: surfaces with normals from each point's one-ring, and ropes as capsule impostors.

@group(1) @binding(0) var<storage, read> tables: array<vec4u>;
@group(1) @binding(1) var<storage, read> points: array<Point>;
@group(1) @binding(2) var<storage, read> frames: array<Frame>;
@group(1) @binding(3) var<storage, read> topology: array<vec4u>;
@group(1) @binding(4) var<storage, read> earlier_points: array<Point>;
@group(1) @binding(5) var<storage, read> earlier_frames: array<Frame>;
@group(1) @binding(6) var<storage, read> coats: array<Coat>;

// Where a point is drawn, from its body's origin as that is now.
fn neighbour(body: Body, slot: u32, lookahead: f32) -> vec3f {
    let now = points[body.first_point + slot].position;
    if view.lag_share == f32(opaque(0u)) {
        return now;
    }
    let shift = earlier_frames[body.frame].origin - frames[body.frame].origin;
    return mix(now, earlier_points[body.first_point + slot].position + shift, view.lag_share);
}

fn rest_position(body: Body, slot: u32) -> vec3f {
    return bitcast<vec4f>(topology[body.topology + slot]).xyz;
}

fn surface_point(instance: u32, slot: u32) -> ModelVarying {
    let body = load_body(call.first + instance * BODY_QUADS);
    let local = neighbour(body, slot, 0.0);
    let area = area_vector(body, slot, local, 0.0);
    return model_vertex(frames[body.frame].origin + local, area / max(length(area), 1e-18), coats[call.first_coat + instance]);
}

@vertex
fn surface_vertex(@builtin(instance_index) instance: u32, @builtin(vertex_index) slot: u32) -> ModelVarying {
    return surface_point(instance, slot);
}

// A slot has a vertex for each side of a seam.
@vertex
fn painted_surface_vertex(@builtin(instance_index) instance: u32, @location(0) slot: u32, paint: VertexPaint) -> ModelVarying {
    return with_paint(surface_point(instance, slot), coats[call.first_coat + instance], paint);
}

struct RopeVarying {
    @builtin(position) clip: vec4f,
    // In radii, along and across the segment on the screen, from its middle.
    @location(0) disc: vec2f,
    @location(1) position: vec3f,
    // With its opacity in `w`.
    @location(2) @interpolate(flat) color: vec4f,
    // Its direction on the screen, half its length in radii, and its radius (m).
    @location(3) @interpolate(flat) axis: vec4f,
    // Roughness, metalness, sheen and translucency.
    @location(4) @interpolate(flat) finish: vec4f,
    // Along it, from its first point to its last; and across.
    @location(5) uv: vec2f,
}

// `segment` is the slots at its two ends, which are equal for a lone point, and the index of this corner of its quad.
@vertex
fn rope_vertex(@builtin(instance_index) instance: u32, @location(0) segment: vec3u) -> RopeVarying {
    let body = load_body(call.first + instance * BODY_QUADS);
    let first = frames[body.frame].origin + neighbour(body, segment.x, 0.0);
    let second = frames[body.frame].origin + neighbour(body, segment.y, 0.0);
    let side = vec2f(vec2u(segment.z & 1u, segment.z >> 1u)) * 2.0 - 1.0;
    let end = select(first, second, side.x > 0.0);
    let radius = max(body.line_radius * select(1.0, 2.5, segment.x == segment.y), 0.75 * pixel_size(project(end)));
    let projected = vec2f(dot(second - first, view.right), dot(second - first, view.up)) + vec2f(1e-9, 0.0);
    let heading = normalize(projected);
    let half_length = 0.5 * length(projected) / radius;
    let offset = (heading * side.x + vec2f(-heading.y, heading.x) * side.y) * radius;
    let position = end + view.right * offset.x + view.up * offset.y + cross(view.right, view.up) * (0.5 * radius);
    let disc = vec2f(side.x * (half_length + 1.0), side.y);
    let coat = coats[call.first_coat + instance];
    let along = distance(rest_position(body, select(segment.x, segment.y, side.x > 0.0)), rest_position(body, 0u));
    return RopeVarying(
        project(position),
        disc,
        position,
        vec4f(coat.color, coat.opacity),
        vec4f(heading, half_length, radius),
        vec4f(coat.roughness, coat.metalness, coat.sheen, coat.translucency),
        vec2f(along * call.factor.x, 0.5 + 0.5 * side.y) * coat.texture_repeat,
    );
}

// A rope that is clear covers only some of a pixel's samples.
fn shade_rope(in: RopeVarying, color: vec3f) -> vec4f {
    let overshoot = in.disc.x - clamp(in.disc.x, -in.axis.z, in.axis.z);
    let disc = in.axis.xy * overshoot + vec2f(-in.axis.y, in.axis.x) * in.disc.y;
    let coverage = disc_coverage(disc) * select(f32(stops_light(in.clip.xy, in.color.a)), in.color.a, view.samples > 1u);
    if coverage == 0.0 {
        discard;
    }
    let position = in.position + sky.sun_direction * (3.0 * in.axis.w);
    let material = Material(color, in.finish.x, in.finish.y, in.finish.z, in.finish.w, 0.0);
    return vec4f(shade(position, normalize(ball_normal(disc)), material), coverage);
}

@fragment
fn rope_fragment(in: RopeVarying) -> @location(0) vec4f {
    return shade_rope(in, in.color.rgb);
}

@fragment
fn painted_rope_fragment(in: RopeVarying) -> @location(0) vec4f {
    return shade_rope(in, in.color.rgb * texel_at(in.uv));
}
