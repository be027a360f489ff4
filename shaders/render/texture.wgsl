// The texture of a surface. Its alpha is premultiplied.

@group(3) @binding(0) var base_color: texture_2d<f32>;
@group(3) @binding(1) var base_sampler: sampler;

// What multiplies the thing's colour. Where the texture is transparent, that shows as it is.
fn texel_at(uv: vec2f) -> vec3f {
    let texel = textureSample(base_color, base_sampler, uv);
    return texel.rgb + (1.0 - texel.a);
}
