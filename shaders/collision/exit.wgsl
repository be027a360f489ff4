// Finds the way out for a soft body's point that has been pressed into a deforming mesh.
//
// A line along each of the mesh's axes is followed both ways, to the first one-sided face. The point is inside if both ways meet
// one, and either meets it from behind. It leaves by the nearest such face.

const NO_FACE = 3e38;

// The first face that a line meets in each direction: down its axis, and up it.
struct Crossings {
    // m.
    distances: vec2f,
    faces: vec2u,
    are_from_behind: vec2<bool>,
}

fn find_crossings(mesh: Collider, point: vec3f, axis: vec3f) -> Crossings {
    var first = Crossings(vec2f(NO_FACE), vec2u(), vec2<bool>());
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
                let is_nearer = vec2(along <= 0.0, along > 0.0) & (vec2f(abs(along)) < first.distances);
                first.distances = select(first.distances, vec2f(abs(along)), is_nearer);
                first.faces = select(first.faces, vec2u(index), is_nearer);
                first.are_from_behind = select(first.are_from_behind, vec2((along > 0.0) == (facing > 0.0)), is_nearer);
            }
        }
    }
    return first;
}

// The velocity that a point at `position` starts the step with. If it is inside, that leads out.
fn leave_deforming(query_filter: QueryFilter, position: vec3f, velocity: vec3f) -> vec3f {
    var least = NO_FACE;
    var nearest = vec2u();
    var cursor = 0u;
    while cursor < uniforms.collider_end {
        let leaf = next_leaf(cursor, uniforms.collider_end, position, position);
        cursor = leaf.y;
        let mesh = load_collider(leaf.x);
        let is_wanted = (leaf.x != 0u) & (mesh.faces != 0u) & layers_meet(query_filter, mesh.layers, mesh.collides_with);
        let point = rotate(conjugate(mesh.rotation), position - mesh.position - mesh.origin);
        for (var axis = select(3u, 0u, is_wanted); axis < 3u; axis++) {
            let first = find_crossings(mesh, point, vec3f(vec3u(0u, 1u, 2u) == vec3u(axis)));
            let distances = select(vec2f(NO_FACE), first.distances, first.are_from_behind);
            if (min(distances.x, distances.y) < least) & all(first.distances < vec2f(NO_FACE)) {
                least = min(distances.x, distances.y);
                nearest = vec2u(leaf.x, select(first.faces.x, first.faces.y, distances.y < distances.x));
            }
        }
    }
    if nearest.x == 0u {
        return velocity;
    }
    let mesh = load_collider(nearest.x);
    let triangle = place_face(mesh, load_face(mesh, nearest.y));
    let area = cross(triangle.first, triangle.second);
    let normal = area / safe_length(area);
    let carrying = triangle.velocity + (triangle.first_rate + triangle.second_rate) / 3.0;
    return velocity + normal * max(EXIT_SPEED - dot(velocity - carrying, normal), 0.0);
}
