// Lines that the CPU has listed.

@group(1) @binding(0) var<storage, read> segments: array<Segment>;

@vertex
fn line_vertex(@builtin(vertex_index) vertex: u32) -> LineVarying {
    return line_corner(segments[vertex / 6u], vertex);
}
