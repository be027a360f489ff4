// Overlay lines of a constant width in pixels. Each segment is a quad.

struct LineVarying {
    @builtin(position) clip: vec4f,
    // From -1 to 1 across it.
    @location(0) side: f32,
    @location(1) @interpolate(flat) color: vec3f,
}

// One of the six vertices of a segment.
fn line_corner(segment: Segment, vertex: u32) -> LineVarying {
    // The quad's corners are 0, 1, 3, 0, 3, 2, one to a hex digit.
    let corner = (0x230310u >> (4u * (vertex % 6u))) & 3u;
    let side = f32(corner >> 1u) * 2.0 - 1.0;
    let end = select(segment.start, segment.end, (corner & 1u) == 1u);
    let across = cross(segment.end - segment.start, end - view.eye);
    let placed = end + across / safe_length(across) * (side * segment.width * abs(pixel_size(project(end))));
    // Moved slightly toward the eye, so that it does not z-fight with a surface that it lies in.
    return LineVarying(project(mix(placed, view.eye, 0.004)), side, decode_srgb(unpack4x8unorm(segment.color).rgb));
}

@fragment
fn line_fragment(in: LineVarying) -> @location(0) vec4f {
    return vec4f(in.color, 1.0) * saturate(1.5 - 1.5 * abs(in.side));
}

@fragment
fn hidden_line_fragment(in: LineVarying) -> @location(0) vec4f {
    return vec4f(in.color, 1.0) * (0.12 * saturate(1.5 - 1.5 * abs(in.side)));
}
