// A corner of one triangle that covers the screen.
fn screen_corner(vertex: u32) -> vec2f {
    return vec2f(select(-1.0, 3.0, vertex == 1u), select(-1.0, 3.0, vertex == 2u));
}
