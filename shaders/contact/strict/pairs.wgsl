// The plane between an edge and a triangle, and what keeps each on its side. A thread takes a pair.

// An edge or a triangle, before and after the move. An edge has its second vertex twice.
struct Simplex {
    vertices: vec3u,
    body: u32,
    start: mat3x3f,
    end: mat3x3f,
    // What a rigid body's core is rounded by (m).
    radius: f32,
    // The mean of its vertices' (1/kg).
    inverse_mass: f32,
    // How far a vertex could move, if any of its nodes' moves were cut short (m).
    stride: f32,
}

fn strict_node_count(vertex: u32) -> u32 {
    return select(1u, 8u, (vertex & EMBEDDED) != 0u);
}

// The address of an embedded vertex's record: two quads of nodes, two of weights, and one of its place at rest.
fn embedding_address(place: u32) -> u32 {
    return uniforms.strict.embeddings + 5u * (place - uniforms.strict.first_embedded);
}

fn strict_node_of(vertex: u32, corner: u32) -> NodeWeight {
    let place = vertex & ~(EMBEDDED | EXEMPT);
    if (vertex & EMBEDDED) == 0u {
        return NodeWeight(place, 1.0);
    }
    return NodeWeight(table_word(embedding_address(place), corner), bitcast<f32>(table_word(embedding_address(place) + 2u, corner)));
}

// A vertex before and after the move, with its inverse mass in the first `w`, and its stride in the second.
fn load_vertex(vertex: u32) -> mat2x4f {
    var sum = mat2x4f();
    for (var corner = 0u; corner < strict_node_count(vertex); corner++) {
        let part = strict_node_of(vertex, corner);
        let node = load_strict_node(strict_node_address(part.slot));
        sum[0] += vec4f(node.start * part.weight, node.inverse_mass * abs(part.weight));
        sum[1] += vec4f(node.end * part.weight, distance(node.start, node.end) * abs(part.weight));
    }
    return sum;
}

// The edge or the triangle whose record is at `address`.
fn load_simplex(address: u32) -> Simplex {
    let record = tables[address];
    let body = load_contact_body(record.w);
    let a = load_vertex(record.x);
    let b = load_vertex(record.y);
    let c = load_vertex(record.z);
    let radius = select(0.0, max(body.radius - 2.0 * TOUCH, 0.0), body.kind == RIGID);
    let start = mat3x3f(a[0].xyz, b[0].xyz, c[0].xyz);
    let end = mat3x3f(a[1].xyz, b[1].xyz, c[1].xyz);
    return Simplex(record.xyz, record.w, start, end, radius, (a[0].w + b[0].w + c[0].w) / 3.0, max(max(a[1].w, b[1].w), c[1].w));
}

fn least_of(values: vec3f) -> f32 {
    return min(min(values.x, values.y), values.z);
}

fn most_of(values: vec3f) -> f32 {
    return max(max(values.x, values.y), values.z);
}

// How far along `normal` each corner is from `origin`.
fn heights_of(corners: mat3x3f, origin: vec3f, normal: vec3f) -> vec3f {
    return normal * (corners - mat3x3f(origin, origin, origin));
}

// The width of the slab along `normal` between an edge and a triangle. It is at most their distance.
fn separation(edge: mat3x3f, triangle: mat3x3f, normal: vec3f) -> f32 {
    return min(dot(edge[1] - edge[0], normal), 0.0) - most_of(heights_of(triangle, edge[0], normal));
}

// A plane is a normal, with the width of its slab in `w`.
fn wider_plane(best: vec4f, edge: mat3x3f, triangle: mat3x3f, direction: vec3f) -> vec4f {
    let squared = dot(direction, direction);
    let normal = direction * inverseSqrt(max(squared, 1e-36));
    let width = separation(edge, triangle, normal);
    return select(best, vec4f(normal, width), (squared > 1e-36) & (width > best.w));
}

fn toward(direction: vec3f, offset: vec3f) -> vec3f {
    return select(direction, -direction, dot(direction, offset) < 0.0);
}

// The widest slab between an edge and a triangle, whose width is negative if they cross. `known` is a normal to try.
//
// Each candidate is made square to the edges that it should be, or rounding would tilt it through a long one.
fn best_plane(edge: mat3x3f, triangle: mat3x3f, known: vec3f) -> vec4f {
    let own = edge[1] - edge[0];
    let face = toward(cross(triangle[1] - triangle[0], triangle[2] - triangle[0]), edge[0] - triangle[0]);
    var best = wider_plane(vec4f(known, separation(edge, triangle, known)), edge, triangle, face);
    var corners = triangle;
    for (var turn = 0u; turn < 3u; turn++) {
        let offset = edge[0] - corners[0];
        let side = corners[1] - corners[0];
        let at = nearest_on_edges(offset, own, side);
        best = wider_plane(best, edge, triangle, toward(cross(own, side), offset));
        let away = offset + own * at.x - side * at.y;
        let is_within = (at.xy > vec2f(0.0)) & (at.xy < vec2f(1.0));
        let along = select(own * f32(is_within.x), side, is_within.y);
        best = wider_plane(best, edge, triangle, (away - along * (dot(away, along) / (dot(along, along) + TINY))) * (1.0 - at.z));
        corners = mat3x3f(corners[1], corners[2], corners[0]);
    }
    return best;
}

// It goes on past the capacity.
fn pairs_found() -> u32 {
    return u32(atomicLoad(&atomics[flag_address(PAIR_COUNT)]));
}

fn pair_address(index: u32) -> u32 {
    return uniforms.strict.pairs + index * STRICT_PAIR_QUADS;
}

// The pairs that this pass goes through: none if the one before found nothing.
fn pairs_to_check() -> u32 {
    let has_work = (launch.pass_index == 0u) | is_set(FIRST_PASS + launch.pass_index - 1u);
    return after_first_reads(select(0u, min(pairs_found(), uniforms.strict.pair_capacity), has_work));
}

// Asks for each vertex to end at least `lift` farther along `away` than the last of them does.
fn lift_side(side: Simplex, away: vec3f, lift: f32) {
    let heights = heights_of(side.end, side.end[0], away);
    let lifts = least_of(heights) + lift - heights;
    for (var corner = 0u; corner < 3u; corner++) {
        let vertex = side.vertices[corner];
        for (var index = 0u; index < select(0u, strict_node_count(vertex), lifts[corner] > 0.0); index++) {
            let part = strict_node_of(vertex, index);
            if (load_strict_node(strict_node_address(part.slot)).inverse_mass > 0.0) & (part.weight > 0.0) {
                for (var axis = 0u; axis < 3u; axis++) {
                    raise_to(correction_address(part.slot) + axis + select(0u, 3u, away[axis] < 0.0), abs(away[axis]) * lifts[corner]);
                }
            }
        }
    }
}

// Finds the corrections that leave a pair its floor apart.
fn project_pair(address: u32) {
    var pair = load_strict_pair(address);
    let edge = load_simplex(uniforms.strict.edges + pair.edge);
    let triangle = load_simplex(uniforms.strict.triangles + pair.triangle);
    let radius = edge.radius + triangle.radius;
    let floor = pair.floor;
    if (separation(edge.end, triangle.end, pair.normal) - radius >= floor) & (separation(edge.start, triangle.start, pair.normal) > radius) {
        return;
    }
    let plane = best_plane(edge.start, triangle.start, pair.normal);
    pair.normal = plane.xyz;
    store_strict_pair(address, pair);
    if plane.w - radius < -CROSSING_DEPTH {
        let name = max(load_contact_body(edge.body).name, load_contact_body(triangle.body).name);
        atomicMax(&atomics[CROSSED], i32(name & ~SOFT_NAME));
    }
    let deficit = floor - (separation(edge.end, triangle.end, plane.xyz) - radius);
    let total = edge.inverse_mass + triangle.inverse_mass;
    if (plane.w > radius) & (deficit > 0.0) & (total > 0.0) {
        set_flag(FIRST_PASS + launch.pass_index);
        lift_side(edge, plane.xyz, deficit * min(OVER_RELAXATION * edge.inverse_mass / total, 1.0));
        lift_side(triangle, -plane.xyz, deficit * min(OVER_RELAXATION * triangle.inverse_mass / total, 1.0));
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn project_pairs(@builtin(global_invocation_id) id: vec3u) {
    let count = pairs_to_check();
    if id.x == 0u {
        atomicMax(&atomics[MAX_FOUND], i32((pairs_found() + PAIRS_PER_CONTACT - 1u) / PAIRS_PER_CONTACT));
    }
    for (var index = id.x; index < count; index += launch.job_count * WORKGROUP_SIZE) {
        project_pair(pair_address(index));
    }
}

// How far a vertex could come against `away`, if any of its nodes' moves were cut short.
fn approach_of(vertex: u32, away: vec3f) -> f32 {
    var sum = 0.0;
    for (var corner = 0u; corner < strict_node_count(vertex); corner++) {
        let part = strict_node_of(vertex, corner);
        let node = load_strict_node(strict_node_address(part.slot));
        sum += max(dot(node.start - node.end, away) * part.weight, 0.0);
    }
    return sum;
}

fn approaches_of(side: Simplex, away: vec3f) -> vec3f {
    return vec3f(approach_of(side.vertices.x, away), approach_of(side.vertices.y, away), approach_of(side.vertices.z, away));
}

// Asks for the moves to be cut so that no vertex comes more than `share` past the foremost of them.
fn confine_side(side: Simplex, away: vec3f, approaches: vec3f, share: f32) {
    let heights = heights_of(side.start, side.start[0], away);
    let allowed = max(heights - least_of(heights) + share, vec3f());
    for (var corner = 0u; corner < 3u; corner++) {
        let vertex = side.vertices[corner];
        for (var index = 0u; index < select(0u, strict_node_count(vertex), approaches[corner] > allowed[corner]); index++) {
            let node = strict_node_of(vertex, index).slot;
            if load_strict_node(strict_node_address(node)).inverse_mass > 0.0 {
                raise_to(correction_address(node) + 6u, 1.0 - allowed[corner] / approaches[corner]);
            }
        }
    }
}

// Finds whether a pair is still in danger, and the share of each node's move that must be cut for it not to be.
fn divide_pair(address: u32) {
    var pair = load_strict_pair(address);
    let edge = load_simplex(uniforms.strict.edges + pair.edge);
    let triangle = load_simplex(uniforms.strict.triangles + pair.triangle);
    let radius = edge.radius + triangle.radius;
    let floor = pair.floor;
    let closing = most_of(approaches_of(edge, pair.normal)) + most_of(approaches_of(triangle, -pair.normal));
    if separation(edge.start, triangle.start, pair.normal) - radius - closing >= floor {
        return;
    }
    let plane = best_plane(edge.start, triangle.start, pair.normal);
    let size = plane.w - radius;
    let are_fixed = vec2f(edge.inverse_mass, triangle.inverse_mass) == vec2f();
    pair.normal = plane.xyz;
    store_strict_pair(address, pair);
    if (size <= 0.0) | all(are_fixed) {
        return;
    }
    let least_share = select(LEAST_SHARES[1], LEAST_SHARES[0], launch.pass_index == PROJECTIONS);
    let least = max(CLOSING_SHARE * min(size, floor), min(size, least_share * floor));
    if separation(edge.end, triangle.end, plane.xyz) - radius < least {
        set_flag(FIRST_PASS + launch.pass_index);
    }
    let edge_approaches = approaches_of(edge, plane.xyz);
    let triangle_approaches = approaches_of(triangle, -plane.xyz);
    let most = vec2f(most_of(edge_approaches), most_of(triangle_approaches));
    // What cannot be held back takes all the room that it needs.
    let shares = select(most * ((size - least) / (most.x + most.y + TINY)), (size - least) - most.yx, are_fixed.yx);
    confine_side(edge, plane.xyz, edge_approaches, shares.x);
    confine_side(triangle, -plane.xyz, triangle_approaches, shares.y);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn divide_pairs(@builtin(global_invocation_id) id: vec3u) {
    let count = pairs_to_check();
    for (var index = id.x; index < count; index += launch.job_count * WORKGROUP_SIZE) {
        divide_pair(pair_address(index));
    }
}
