// The nodes that a contact point is made of.

// One of the nodes, or the grain, that a contact point is made of.
struct NodeWeight {
    slot: u32,
    weight: f32,
}

fn is_soft(body: ContactBody) -> bool {
    return body.kind <= SOLID;
}

fn table_word(address: u32, index: u32) -> u32 {
    return tables[address + index / 4u][index % 4u];
}

// A solid's vertex is made of the eight nodes of its cell, and any other point of one node or grain.
fn node_count(body: ContactBody, point: u32) -> u32 {
    return select(1u, 8u, (body.kind == SOLID) & (point < NODE));
}

fn node_of(body: ContactBody, point: u32, corner: u32) -> NodeWeight {
    if node_count(body, point) == 1u {
        return NodeWeight(point & ~NODE, 1.0);
    }
    let vertex = body.vertices + point * EMBEDDED_VERTEX_QUADS;
    let within = bitcast<vec4f>(tables[vertex + 1u]).xyz;
    let trilinear = select(1.0 - within, within, (vec3u(corner) & vec3u(1u, 2u, 4u)) != vec3u());
    return NodeWeight(table_word(vertex + 2u, corner), trilinear.x * trilinear.y * trilinear.z);
}
