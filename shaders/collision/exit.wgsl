// Finds the way out for a soft body's point that has been pressed into a deforming mesh.
//
// A line along each of the mesh's axes is followed both ways, through its one-sided faces. The point is inside if both ways meet
// one, and either meets the first from behind. It leaves by the nearest face that is met from behind, unless it is pinched.

const NO_FACE = 3e38;

// The faces that a line meets in each direction: down its axis, and up it.
struct Crossings {
    // How far it is to the first that it meets from behind, and from the front (m).
    back: vec2f,
    front: vec2f,
    back_faces: vec2u,
    // How many more it meets from behind.
    windings: vec2i,
}

fn find_crossings(mesh: Collider, point: vec3f, axis: vec3f) -> Crossings {
    var found = Crossings(vec2f(NO_FACE), vec2f(NO_FACE), vec2u(), vec2i());
    var cursor = mesh.tree;
    while cursor < mesh.tree_end {
        let leaf = next_leaf(cursor, mesh.tree_end, point - axis * 1e30, point + axis * 1e30);
        cursor = leaf.y;
        let face_end = select(0u, colliders[max(leaf.x, 1u) - 1u].w, leaf.x != 0u);
        for (var index = first_face(face_end); index < face_end; index++) {
            let face = load_face(mesh, index);
            let corners = face.start - mat3x3f(point, point, point);
            let areas = axis * mat3x3f(cross(corners[1], corners[2]), cross(corners[2], corners[0]), cross(corners[0], corners[1]));
            let facing = areas.x + areas.y + areas.z;
            if face.is_one_sided & (facing != 0.0) & (all(areas >= vec3f()) | all(areas <= vec3f())) {
                let along = dot(areas, axis * corners) / facing;
                let is_its_way = vec2(along <= 0.0, along > 0.0);
                let is_from_behind = vec2((along > 0.0) == (facing > 0.0));
                let size = vec2f(abs(along));
                found.windings += vec2i(is_its_way) * select(vec2i(-1), vec2i(1), is_from_behind);
                found.front = select(found.front, min(found.front, size), is_its_way & !is_from_behind);
                let is_nearer = is_its_way & is_from_behind & (size < found.back);
                found.back = select(found.back, size, is_nearer);
                found.back_faces = select(found.back_faces, vec2u(index), is_nearer);
            }
        }
    }
    return found;
}

// How a point of this `thickness` at `position` starts the step: a move, and then its velocity. If it is inside, they lead out.
fn leave_deforming(query_filter: QueryFilter, position: vec3f, velocity: vec3f, thickness: f32) -> mat2x3f {
    var least = NO_FACE;
    var nearest = vec2u();
    var shift = vec3f();
    var meshes_around = 0;
    var cursor = 0u;
    while cursor < opaque(uniforms.collider_end) {
        let leaf = next_leaf(cursor, uniforms.collider_end, position, position);
        cursor = leaf.y;
        let mesh = load_collider(leaf.x);
        let is_wanted = (leaf.x != 0u) & (mesh.faces != 0u) & layers_meet(query_filter, mesh.layers, mesh.collides_with);
        let point = rotate(conjugate(mesh.rotation), position - mesh.position - mesh.origin) + LINE_OFFSET.xyz;
        var depth = 0;
        for (var index = select(3u, 0u, is_wanted); index < 3u; index++) {
            let axis = vec3f(vec3u(0u, 1u, 2u) == vec3u(index));
            let ways = find_crossings(mesh, point, axis);
            if any(min(ways.back, ways.front) == vec2f(NO_FACE)) | all(ways.front < ways.back) {
                continue;
            }
            depth = max(max(depth, min(ways.windings.x, ways.windings.y)), 1);
            let is_up = ways.back.y < ways.back.x;
            let back = select(ways.back.x, ways.back.y, is_up);
            let front = select(ways.front.x, ways.front.y, is_up);
            if back < least {
                least = back;
                nearest = vec2u(leaf.x, select(ways.back_faces.x, ways.back_faces.y, is_up));
                let midway = select(0.0, 0.5 * (front + back), front < min(back, PINCH_REACH * thickness));
                shift = rotate(mesh.rotation, select(-axis, axis, is_up)) * midway;
            }
        }
        meshes_around += depth;
    }
    if (meshes_around != 1) | any(shift != vec3f()) {
        return mat2x3f(select(vec3f(), shift, meshes_around == 1), velocity);
    }
    let mesh = load_collider(nearest.x);
    let triangle = place_face(mesh, load_face(mesh, nearest.y));
    let area = cross(triangle.first, triangle.second);
    let normal = area / safe_length(area);
    let carrying = triangle.velocity + (triangle.first_rate + triangle.second_rate) / 3.0;
    return mat2x3f(vec3f(), velocity + normal * max(EXIT_SPEED - dot(velocity - carrying, normal), 0.0));
}
