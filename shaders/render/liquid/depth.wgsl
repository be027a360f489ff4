// Distances along the view. The including shader binds `depths`, the depth buffer of all but the liquids.

// Depth is reversed and has no far plane, so it is the near plane's distance over the point's.
fn near_distance() -> f32 {
    return view.projection[3].z;
}

// Of what is drawn at a pixel (m).
fn scene_distance(pixel: vec2f) -> f32 {
    return near_distance() / max(textureLoad(depths, vec2i(clamp(pixel, vec2f(), view.size - 1.0)), 0).r, 1e-12);
}
