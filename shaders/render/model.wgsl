// The fragment shaders of triangle meshes. The including shader supplies the vertex shaders.

struct ModelVarying {
    @builtin(position) @invariant clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // If it is painted, its texture coordinates. Otherwise x is from −1 to 1 between the poles of a sphere that has a band, or else 1.
    @location(2) uv: vec2f,
    // With its opacity in `w`.
    @location(3) color: vec4f,
    // Roughness, metalness, sheen and translucency.
    @location(4) @interpolate(flat) finish: vec4f,
    // With its thickness in `w`.
    @location(5) @interpolate(flat) back_color: vec4f,
    @location(6) @interpolate(flat) flags: u32,
}

// A vertex's second buffer.
struct VertexPaint {
    @location(2) uv: vec2f,
    // sRGB.
    @location(3) color: vec4f,
}

fn model_vertex(position: vec3f, normal: vec3f, coat: Coat) -> ModelVarying {
    return ModelVarying(
        project(position),
        position,
        normal,
        vec2f(1.0),
        vec4f(coat.color, coat.opacity),
        vec4f(coat.roughness, coat.metalness, coat.sheen, coat.translucency),
        vec4f(coat.back_color, coat.thickness),
        coat.flags,
    );
}

fn with_paint(vertex: ModelVarying, coat: Coat, paint: VertexPaint) -> ModelVarying {
    var painted = vertex;
    painted.uv = paint.uv * coat.texture_repeat;
    let factor = select(call.factor, vec3f(1.0), (coat.flags & OWN_COLOR) != 0u);
    painted.color = vec4f(coat.color * factor * decode_srgb(paint.color.rgb), coat.opacity);
    return painted;
}

// What is clear hides more at a grazing angle.
fn opacity_of(in: ModelVarying) -> f32 {
    let grazing = saturate(1.0 - abs(dot(in.normal / safe_length(in.normal), normalize(view.eye - in.position))));
    return saturate(in.color.a + min(1.0 - in.color.a, 2.0 * in.color.a) * grazing * grazing * grazing);
}

fn is_layer(in: ModelVarying, front: bool) -> bool {
    return front | ((in.flags & CLOSED) == 0u);
}

// Premultiplied. What is clear still mirrors.
fn shade_model(in: ModelVarying, front_color: vec3f, front: bool) -> vec4f {
    let normal = select(-in.normal, in.normal, front) / safe_length(in.normal);
    let color = select(front_color, in.back_color.rgb, !front & ((in.flags & TWO_SIDED) != 0u));
    let parts = shade_parts(in.position, normal, Material(color, in.finish.x, in.finish.y, in.finish.z, in.finish.w, in.back_color.w));
    var lit = vec4f(parts.scattered + parts.mirrored, 1.0);
    if (in.flags & CLEAR) != 0u {
        let opacity = opacity_of(in);
        let hidden = select(opacity, 1.0 - sqrt(1.0 - opacity), (in.flags & TINTS) != 0u);
        lit = vec4f(parts.scattered * opacity + parts.mirrored * saturate(10.0 * in.color.a), hidden) * f32(is_layer(in, front));
    } else if (in.flags & GROUND) != 0u {
        let hidden = haze(in.position, max(sky.visibility, 4.0));
        lit = mix(lit, vec4f(haze_color(normalize(in.position - view.eye)), sky.alpha), hidden);
    }
    return lit;
}

@fragment
fn model_fragment(in: ModelVarying, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    const BAND = 0.16;
    let band = saturate((BAND - abs(in.uv.x)) / max(fwidth(in.uv.x), 1e-6) + 0.5);
    return shade_model(in, mix(in.color.rgb, vec3f(0.75), 0.7 * band), front);
}

@fragment
fn painted_fragment(in: ModelVarying, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return shade_model(in, in.color.rgb * texel_at(in.uv), front);
}

// The factor for what is behind a dense layer: the square root of what it lets through, and its hue.
@fragment
fn tint_fragment(in: ModelVarying, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let passed = sqrt(1.0 - opacity_of(in));
    let hue = (in.color.rgb + 1e-3) / (max(max(in.color.r, in.color.g), in.color.b) + 1e-3);
    return select(vec4f(1.0, 1.0, 1.0, 0.0), vec4f(passed * mix(vec3f(1.0), hue, in.color.a), 1.0 - passed), is_layer(in, front));
}

@fragment
fn depth_fragment() -> @location(0) vec4f {
    return vec4f();
}

@fragment
fn clear_shadow_fragment(in: ModelVarying) {
    if !stops_light(in.clip.xy, sqrt(in.color.a)) {
        discard;
    }
}
