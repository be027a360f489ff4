// Makes the new nodes of a tear, and brings them to the bank that their triangles have gone with. The `LooseCorner`s start `tables`.

fn old_position(node: u32) -> vec3f {
    return bitcast<vec3f>(old[2u * node].xyz);
}

fn unit_or(vector: vec3f, fallback: vec3f) -> vec3f {
    return select(fallback, vector / safe_length(vector), dot(vector, vector) > 1e6 * TINY);
}

fn loose_position(corner: LooseCorner) -> vec3f {
    let base = old_position(corner.nodes.x);
    let sides = mat2x3f(old_position(corner.nodes.y) - base, old_position(corner.nodes.z) - base);
    let along = unit_or(sides[0], vec3f(1.0, 0.0, 0.0));
    let any_across = normalize(cross(along, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(along.x) > 0.5)));
    let across = unit_or(sides[1] - along * dot(sides[1], along), any_across);
    let anchor = base + sides * vec2f(f32(corner.nodes.w) / 3.0);
    return anchor + along * corner.offset.x + select(any_across, across, abs(dot(across, along)) < 1e-3) * corner.offset.y;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn split_nodes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = record_index(group, thread);
    if !is_record(index) {
        return;
    }
    let node = load_split_node(launch.first_job + index * SPLIT_NODE_QUADS);
    var position = select(old_position(node.source), vec3f(), node.corner_count > 0u);
    for (var corner = node.first_corner; corner < node.first_corner + node.corner_count; corner++) {
        position += loose_position(load_loose_corner(corner * LOOSE_CORNER_QUADS)) / f32(node.corner_count);
    }
    points[node.node] = Point(position, node.inverse_mass, bitcast<vec3f>(old[2u * node.source + 1u].xyz), 0.0);
}

fn relax_side(nodes: vec2u, looseness: vec2f, rest_length: f32) {
    let delta = points[nodes.y].position - points[nodes.x].position;
    let excess = (delta - unit_or(delta, vec3f()) * rest_length) / max(looseness.x + looseness.y, 1.0);
    points[nodes.x].position += excess * looseness.x;
    points[nodes.y].position -= excess * looseness.y;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn relax_faces(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = record_index(group, thread);
    if !is_record(index) {
        return;
    }
    let face = load_moved_face(launch.first_job + index * MOVED_FACE_QUADS);
    let looseness = vec3f((vec3u(face.nodes.w) >> vec3u(0u, 1u, 2u)) & vec3u(1u));
    relax_side(face.nodes.xy, looseness.xy, face.lengths.x);
    relax_side(face.nodes.yz, looseness.yz, face.lengths.y);
    relax_side(face.nodes.zx, looseness.zx, face.lengths.z);
}

// A triangle joins its bank as in an inelastic collision, which keeps the momentum.
@compute @workgroup_size(WORKGROUP_SIZE)
fn merge_faces(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = record_index(group, thread);
    if !is_record(index) {
        return;
    }
    let nodes = load_moved_face(launch.first_job + index * MOVED_FACE_QUADS).nodes;
    var momentum = vec4f();
    var is_pinned = false;
    for (var corner = 0u; (corner < 3u) & !is_pinned; corner++) {
        let point = points[nodes[corner]];
        is_pinned = point.inverse_mass == 0.0;
        let own = vec4f(point.velocity, 1.0);
        momentum = select(momentum + own / max(point.inverse_mass, 1e-30), own, is_pinned);
    }
    for (var corner = 0u; corner < 3u; corner++) {
        if points[nodes[corner]].inverse_mass > 0.0 {
            points[nodes[corner]].velocity = momentum.xyz / momentum.w;
        }
    }
}
