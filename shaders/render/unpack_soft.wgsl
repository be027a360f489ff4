// Writes a soft body's vertices for a program that draws them itself, with a thread to each.

@group(0) @binding(0) var<storage, read> job: array<vec4u>;
@group(0) @binding(1) var<storage, read> corners: array<vec4u>;
@group(0) @binding(2) var<storage, read> points: array<SoftPoint>;
@group(0) @binding(3) var<storage, read> frames: array<SoftFrame>;
@group(0) @binding(4) var<storage, read> earlier_points: array<SoftPoint>;
@group(0) @binding(5) var<storage, read> earlier_frames: array<SoftFrame>;
@group(0) @binding(6) var<storage, read_write> vertices: array<SoftVertex>;

// From the body's origin.
fn lagged(body: UnpackedBody, slot: u32) -> vec3f {
    return mix(points[body.first_point + slot].position, earlier_points[body.first_point + slot].position, body.lag);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn unpack(@builtin(global_invocation_id) id: vec3u) {
    let body = load_unpacked_body(0u);
    let index = id.y * ROW_THREADS + id.x;
    if index >= body.vertex_count {
        return;
    }
    // Its slot, where its triangles are listed, and its texture coordinates.
    let own = corners[index];
    let center = lagged(body, own.x);
    let fan = corners[own.y];
    var area = vec3f();
    for (var face = own.y + 1u; face <= own.y + fan.x; face++) {
        area += cross(lagged(body, corners[face].x) - center, lagged(body, corners[face].y) - center);
    }
    let normal = select(vec3f(), normalize(area), dot(area, area) > 1e-36);
    let position = center + mix(frames[body.frame].origin, earlier_frames[body.frame].origin, body.lag);
    let uv = bitcast<vec2f>(own.zw);
    vertices[index] = SoftVertex(array(position.x, position.y, position.z), array(normal.x, normal.y, normal.z), array(uv.x, uv.y));
}
