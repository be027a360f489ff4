// As `opaque`, for the shaders that bind no `tables`. It gives the same number, since no position is that far out.
fn opaque_at(uniform_value: u32, position: vec3f) -> u32 {
    return uniform_value + u32(position.x > 3e38);
}
