// Puffs of smoke and textured sprites, blended in the order in which they are listed. Each fades where it meets a surface.

@group(1) @binding(0) var<storage, read> slices: array<u32, SLICES>;
@group(1) @binding(1) var<storage, read> puffs: array<Puff>;

// Premultiplied.
@group(3) @binding(0) var sprites: texture_2d_array<f32>;
@group(3) @binding(1) var sprite_sampler: sampler;
// Of the surfaces along the view, at half the size of the picture (m).
@group(3) @binding(2) var distances: texture_2d<f32>;

struct PuffVarying {
    @builtin(position) clip: vec4f,
    @location(0) disc: vec2f,
    // With its opacity in `w`.
    @location(1) @interpolate(flat) color: vec4f,
    // Three random phases for its wisps, and the sun's visibility.
    @location(2) @interpolate(flat) phases_and_sun: vec4f,
    // What it gives besides the light of the sun and the sky, and in `w` its frame.
    @location(3) @interpolate(flat) emitted: vec4f,
    // The distance of its near side and its radius (m), and the cosine and sine of its angle.
    @location(4) @interpolate(flat) ball: vec4f,
    @location(5) @interpolate(flat) sprite: u32,
}

@vertex
fn puff_vertex(@builtin(vertex_index) vertex: u32) -> PuffVarying {
    let puff = puffs[vertex / 3u];
    let center = project(puff.position);
    let pixel = pixel_size(center);
    if vertex / 3u >= slices[SLICES - 1u] || pixel <= 0.0 {
        return PuffVarying(CULLED, vec2f(), vec4f(), vec4f(), vec4f(), vec4f(), 0u);
    }
    let rest = unpack2x16float(puff.streak_z_opacity);
    let radius = max(puff.radius, pixel);
    let shape = streak_corner(vertex, radius, vec3f(unpack2x16float(puff.streak_xy), rest.x), pixel);
    // A texture fills the square around the disc.
    let reach = select(1.0, 1.415, (puff.sprite & 0x7fffu) != 0u);
    let color = unpack4x8unorm(puff.color);
    let opacity = rest.y * puff.radius * puff.radius / (radius * shape.along);
    let blue_and_turns = unpack2x16float(puff.blue_turns);
    let angle = 6.2832 * blue_and_turns.y;
    var clip = project(puff.position + shape.offset * reach);
    clip.z = depth_in_front(puff.position, puff.radius) * clip.w;
    return PuffVarying(
        clip,
        shape.disc * reach,
        vec4f(color.rgb * color.rgb, opacity),
        vec4f(unpack4x8unorm(puff.traits).yzw * 6.2832, color.a),
        vec4f(unpack2x16float(puff.red_green), blue_and_turns.x, puff.frame),
        vec4f(center.w - puff.radius, puff.radius, cos(angle), sin(angle)),
        puff.sprite,
    );
}

// One frame of the flip-book, at `uv` within it. `width` is the share of it that a pixel covers.
fn frame_at(sprite: u32, frame: u32, uv: vec2f, width: f32) -> vec4f {
    let book = vec2u((sprite >> 16u) & 0xffu, sprite >> 24u) + 1u;
    let texels = vec2f(textureDimensions(sprites)) / vec2f(book);
    let level = max(log2(width * max(texels.x, texels.y)), 0.0);
    // Filtering must not reach the next frame.
    let margin = min(0.5 * exp2(level) / texels, vec2f(0.5));
    let place = vec2f(vec2u(frame % book.x, frame / book.x % book.y)) + clamp(uv, margin, 1.0 - margin);
    return textureSampleLevel(sprites, sprite_sampler, place / vec2f(book), (sprite & 0x7fffu) - 1u, level);
}

@fragment
fn puff_fragment(in: PuffVarying) -> @location(0) vec4f {
    let width = 0.5 * length(dpdx(in.disc));
    let squared = dot(in.disc, in.disc);
    var texel = vec4f();
    if (in.sprite & 0x7fffu) == 0u {
        let bent = in.disc + 0.22 * sin(in.disc.yx * 4.3 + in.phases_and_sun.xy);
        let wisps = 1.0 + 0.45 * sin(bent.x * 6.1 + in.phases_and_sun.z) * sin(bent.y * 5.3 + in.phases_and_sun.x);
        let body = saturate(1.0 - squared);
        texel = vec4f(body * body * mix(wisps, 1.0, body * body));
    } else {
        let turned = vec2f(dot(in.disc, in.ball.zw), dot(in.disc, vec2f(in.ball.w, -in.ball.z)));
        if all(abs(turned) < vec2f(1.0)) {
            let frame = u32(in.emitted.w);
            texel = frame_at(in.sprite, frame, 0.5 + 0.5 * turned, width);
            if fract(in.emitted.w) > 0.0 {
                texel = mix(texel, frame_at(in.sprite, frame + 1u, 0.5 + 0.5 * turned, width), fract(in.emitted.w));
            }
        }
    }
    if texel.a == 0.0 {
        discard;
    }
    let behind = textureLoad(distances, min(vec2u(0.5 * in.clip.xy), textureDimensions(distances) - 1u), 0).x;
    let in_front = select(smoothstep(0.0, 1.0, (behind - in.ball.x) / (1.5 * in.ball.y)), 1.0, behind == 0.0);
    let normal = ball_normal(in.disc * inverseSqrt(max(squared, 1.0)));
    let light = in.color.rgb * light_on_smoke(normal, in.phases_and_sun.w) + in.emitted.rgb;
    let hides = f32((in.sprite & 0x8000u) == 0u);
    return vec4f(texel.rgb * light, texel.a * hides) * (min(in.color.a, 1.0 / texel.a) * in_front);
}
