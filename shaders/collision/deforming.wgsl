// The faces of a mesh that deforms.

// In the mesh's axes.
struct Face {
    start: mat3x3f,
    end: mat3x3f,
    is_one_sided: bool,
}

// The first of the faces of the leaf whose faces end at `face_end`.
fn first_face(face_end: u32) -> u32 {
    return (face_end - 1u) / LEAF_FACES * LEAF_FACES;
}

fn collider_vectors(addresses: vec3u) -> mat3x3f {
    let a = bitcast<vec4f>(colliders[addresses.x]).xyz;
    return mat3x3f(a, bitcast<vec4f>(colliders[addresses.y]).xyz, bitcast<vec4f>(colliders[addresses.z]).xyz);
}

fn load_face(mesh: Collider, index: u32) -> Face {
    let face = colliders[mesh.faces + index];
    let addresses = mesh.vertices + 2u * face.xyz;
    return Face(collider_vectors(addresses), collider_vectors(addresses + 1u), face.w != 0u);
}

fn rotate_corners(rotation: vec4f, corners: mat3x3f) -> mat3x3f {
    return mat3x3f(rotate(rotation, corners[0]), rotate(rotation, corners[1]), rotate(rotation, corners[2]));
}

// From the collider's `position`. Its corners follow the chords of their arcs.
fn place_face(mesh: Collider, face: Face) -> Triangle {
    let origin = mat3x3f(mesh.origin, mesh.origin, mesh.origin);
    let start = rotate_corners(mesh.rotation, face.start) + origin;
    let end = rotate_corners(to_rotation(mesh.spin * uniforms.dt), rotate_corners(mesh.rotation, face.end) + origin);
    let velocities = mat3x3f(mesh.velocity, mesh.velocity, mesh.velocity) + (end - start) * (1.0 / uniforms.dt);
    return new_triangle(start, velocities, mesh.rounding);
}

fn face_meets(face: Face, low: vec3f, high: vec3f) -> bool {
    let lowest = min(min(min(face.start[0], face.start[1]), face.start[2]), min(min(face.end[0], face.end[1]), face.end[2]));
    let highest = max(max(max(face.start[0], face.start[1]), face.start[2]), max(max(face.end[0], face.end[1]), face.end[2]));
    return all(low <= highest) & all(high >= lowest);
}
