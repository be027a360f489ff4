// What every drawing shader binds. The shadow pass runs the same vertex shaders with the sun's view.

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<uniform> call: CallUniforms;

// Positions are made relative to the eye before they are projected, so a scene far from the origin does not jitter.
fn project(position: vec3f) -> vec4f {
    return view.projection * vec4f(position - view.eye, 1.0);
}

// A clip position outside the view, to drop a triangle.
const CULLED = vec4f(2.0, 2.0, -1.0, 1.0);

// The length (m) that one pixel covers at a clip position.
fn pixel_size(clip: vec4f) -> f32 {
    return view.pixel_angle * clip.w;
}

// The depth of a sphere's near side. A sprite is drawn at that depth, so that the floor does not cut it in half.
fn depth_in_front(position: vec3f, radius: f32) -> f32 {
    let near = project(position + cross(view.right, view.up) * min(radius, 0.5 * distance(position, view.eye)));
    return near.z / near.w;
}

// The normal of a sphere impostor at a point of its unit disc.
fn ball_normal(disc: vec2f) -> vec3f {
    return view.right * disc.x + view.up * disc.y + cross(view.right, view.up) * sqrt(max(1.0 - dot(disc, disc), 0.0));
}

// How much of a pixel lies within the unit disc; all or none if there is only one sample.
fn disc_coverage(disc: vec2f) -> f32 {
    let radial = length(disc);
    let share = saturate((1.0 - radial) / max(fwidth(radial), 1e-6) + 0.5);
    return select(step(0.5, share), share, view.samples > 1u);
}

fn decode_srgb(levels: vec3f) -> vec3f {
    return select(pow((levels + 0.055) / 1.055, vec3f(2.4)), levels / 12.92, levels <= vec3f(0.04045));
}
