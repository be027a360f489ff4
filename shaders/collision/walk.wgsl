// Finds the obstacles near a point: rigid colliders, the triangles of their meshes, and the triangles of soft bodies.

// What a query leaves out.
struct QueryFilter {
    layers: u32,
    collides_with: u32,
    // Which colliders it wants, by whether they have a proxy for points to push in this step.
    proxies: u32,
    // A contact body whose collision mesh it does not enter, or 0.
    own: u32,
}

// A collider; or if its kind is `MESH`, one triangle, whose material the collider gives.
struct Obstacle {
    collider: Collider,
    triangle: Triangle,
    // As `Contact::piece`.
    piece: u32,
    // Whether it is a face of a deforming mesh with the inside behind it.
    is_one_sided: bool,
}

// An iterator over the obstacles whose bounds meet a box. It needs no stack.
struct Walk {
    low: vec3f,
    high: vec3f,
    query_filter: QueryFilter,
    cursor: u32,
    // Within a mesh: its collider, the place in its tree and that tree's end, and the box in its axes.
    mesh: u32,
    inner: u32,
    inner_end: u32,
    inner_low: vec3f,
    inner_high: vec3f,
    // Whether that mesh deforms, and then what is left of a leaf.
    deforms: bool,
    face: u32,
    face_end: u32,
    // Within the collision meshes: the places in the top tree and in a cluster's, that cluster, and what is left of a leaf.
    top: u32,
    node: u32,
    cluster: u32,
    triangle: u32,
    triangle_end: u32,
    // The share of its speed by which a triangle's velocity may change.
    speed_share: f32,
    // Within a cluster the box grows by its top speed times this time (s), which is this length (m).
    surge_time: f32,
    surge: f32,
}

const DONE = 0xffffffffu;
// A cluster in the arena is its header and then its tree.
const TRIANGLE_CLUSTER_QUADS = CLUSTER_HEADER_QUADS + 2u * CLUSTER_NODES;
const CLUSTER_LEAF = (CLUSTER_NODES - 1u) / 4u;

fn walk_new(low: vec3f, high: vec3f, margin: f32, query_filter: QueryFilter, soft_meshes: bool) -> Walk {
    var walk = Walk();
    walk.low = low - margin;
    walk.high = high + margin;
    walk.query_filter = query_filter;
    walk.top = select(DONE, 0u, soft_meshes);
    walk.node = DONE;
    return walk;
}

fn layers_meet(query_filter: QueryFilter, layers: u32, collides_with: u32) -> bool {
    return ((query_filter.layers & collides_with) != 0u) & ((layers & query_filter.collides_with) != 0u);
}

// The address of the next leaf's record from `start` on, or 0; and where to go on from.
fn next_leaf(start: u32, end: u32, low: vec3f, high: vec3f) -> vec2u {
    var cursor = start;
    while cursor < end {
        let node = load_node(cursor);
        let inside = cursor + NODE_QUADS;
        cursor = node.skip;
        if all(low <= node.high) && all(high >= node.low) {
            if node.leaf != 0u {
                return vec2u(inside, cursor);
            }
            cursor = inside;
        }
    }
    return vec2u(0u, cursor);
}

// The node of a heap of four children to a node that comes after all that is under `start`, or `DONE`.
fn skip_subtree(start: u32) -> u32 {
    var node = start;
    while (node > 0u) & (node % 4u == 0u) {
        node = (node - 1u) / 4u;
    }
    return select(DONE, node + 1u, node > 0u);
}

// As `next_leaf`, in a heap of four children to a node, at `heap` in the arena. It gives the leaf's node, or `DONE`.
fn next_heap_leaf(heap: u32, first_leaf: u32, start: u32, low: vec3f, high: vec3f) -> vec2u {
    var node = start;
    while node != DONE {
        let here = node;
        let enters = all(low <= bitcast<vec4f>(arena[heap + 2u * node + 1u]).xyz) & all(high >= bitcast<vec4f>(arena[heap + 2u * node]).xyz);
        if enters & (node < first_leaf) {
            node = 4u * node + 1u;
            continue;
        }
        node = skip_subtree(node);
        if enters {
            return vec2u(here, node);
        }
    }
    return vec2u(DONE);
}

fn mesh_corners(address: u32) -> mat3x3f {
    return collider_vectors(address + vec3u(0u, 1u, 2u));
}

// A mesh's triangle, from the collider's `position`.
fn mesh_triangle(mesh: Collider, address: u32) -> Triangle {
    let corners = rotate_corners(mesh.rotation, mesh_corners(address)) + mat3x3f(mesh.origin, mesh.origin, mesh.origin);
    return new_triangle(corners, mat3x3f(mesh.velocity, mesh.velocity, mesh.velocity), mesh.rounding);
}

// Goes into a mesh, with the box in its own axes wherever it is in the step.
fn enter_mesh(walk: ptr<function, Walk>, address: u32, mesh: Collider) {
    let travel = mesh.velocity * (uniforms.dt * 0.5);
    let back = conjugate(mesh.rotation);
    let center = rotate(back, ((*walk).low + (*walk).high) * 0.5 - (mesh.position + mesh.origin + travel));
    let half = ((*walk).high - (*walk).low) * 0.5 + abs(travel);
    let turned = abs(rotate(back, vec3f(half.x, 0.0, 0.0))) + abs(rotate(back, vec3f(0.0, half.y, 0.0))) + abs(rotate(back, vec3f(0.0, 0.0, half.z)));
    (*walk).mesh = address;
    (*walk).deforms = mesh.faces != 0u;
    (*walk).inner = mesh.tree;
    (*walk).inner_end = mesh.tree_end;
    (*walk).inner_low = center - turned - (mesh.rounding + mesh.extent.x);
    (*walk).inner_high = center + turned + (mesh.rounding + mesh.extent.x);
}

// Goes on through the leaves of a deforming mesh, to the next face that is near.
fn next_face(walk: ptr<function, Walk>, found: ptr<function, Obstacle>) -> bool {
    var mesh = load_collider((*walk).mesh);
    while ((*walk).face < (*walk).face_end) | ((*walk).inner < (*walk).inner_end) {
        if (*walk).face < (*walk).face_end {
            let face = load_face(mesh, (*walk).face);
            (*walk).face++;
            if face_meets(face, (*walk).inner_low, (*walk).inner_high) {
                let triangle = place_face(mesh, face);
                mesh.position += triangle.corner;
                mesh.spin = vec3f();
                mesh.turn_rate = 0.0;
                *found = Obstacle(mesh, triangle, 0u, face.is_one_sided);
                return true;
            }
        } else {
            let leaf = next_leaf((*walk).inner, (*walk).inner_end, (*walk).inner_low, (*walk).inner_high);
            (*walk).inner = leaf.y;
            if leaf.x != 0u {
                (*walk).face_end = colliders[leaf.x - 1u].w;
                (*walk).face = first_face((*walk).face_end);
            }
        }
    }
    return false;
}

fn next_collider(walk: ptr<function, Walk>, found: ptr<function, Obstacle>) -> bool {
    var more = true;
    while more {
        if (*walk).deforms && next_face(walk, found) {
            return true;
        }
        if (*walk).inner < (*walk).inner_end {
            let leaf = next_leaf((*walk).inner, (*walk).inner_end, (*walk).inner_low, (*walk).inner_high);
            (*walk).inner = leaf.y;
            if leaf.x != 0u {
                var mesh = load_collider((*walk).mesh);
                let triangle = mesh_triangle(mesh, leaf.x);
                mesh.origin = triangle.corner;
                mesh.position += select(triangle.corner, vec3f(), mesh.turn_rate > 0.0);
                *found = Obstacle(mesh, triangle, leaf.x - mesh.tree, false);
                return true;
            }
        }
        let leaf = next_leaf((*walk).cursor, uniforms.collider_end, (*walk).low, (*walk).high);
        (*walk).cursor = leaf.y;
        more = leaf.x != 0u;
        if more {
            let collider = load_collider(leaf.x);
            let unwanted = select(WITHOUT_PROXY, WITH_PROXY, collider.contact_body == 0u);
            if ((*walk).query_filter.proxies != unwanted) & layers_meet((*walk).query_filter, collider.layers, collider.collides_with) {
                if collider.kind != MESH {
                    (*found).collider = collider;
                    (*found).piece = 0u;
                    (*found).is_one_sided = false;
                    return true;
                }
                enter_mesh(walk, leaf.x, collider);
            }
        }
    }
    return false;
}

// The box that a triangle stays in during the step, if its velocity changes by up to `speed_share` of its speed.
fn triangle_bounds(triangle: Triangle, speed_share: f32) -> Bounds {
    let bounds = sweep_triangle(triangle);
    let margin = triangle.rounding + speed_share * uniforms.dt * bounds.speed;
    return Bounds(bounds.low - margin, bounds.high + margin, bounds.speed);
}

fn arena_vector(address: u32) -> vec3f {
    return bitcast<vec4f>(arena[address]).xyz;
}

fn arena_vectors(addresses: vec3u) -> mat3x3f {
    return mat3x3f(arena_vector(addresses.x), arena_vector(addresses.y), arena_vector(addresses.z));
}

// Of the triangles of the cluster at this address (m/s).
fn top_speed(cluster: u32) -> f32 {
    return -bitcast<f32>(arena[cluster + CLUSTER_HEADER_QUADS].w);
}

fn next_soft_triangle(walk: ptr<function, Walk>, found: ptr<function, Obstacle>) -> bool {
    while ((*walk).top != DONE) | ((*walk).node != DONE) | ((*walk).triangle < (*walk).triangle_end) {
        if (*walk).triangle < (*walk).triangle_end {
            let cluster = load_cluster_header((*walk).cluster);
            let corners = arena[cluster.triangles + (*walk).triangle].xyz;
            let triangle = new_triangle(arena_vectors(corners), arena_vectors(corners + 1u), cluster.rounding);
            let bounds = triangle_bounds(triangle, (*walk).speed_share);
            (*walk).triangle++;
            if all((*walk).low - (*walk).surge <= bounds.high) & all((*walk).high + (*walk).surge >= bounds.low) {
                var made = Collider();
                made.kind = MESH;
                made.position = triangle.corner;
                made.sqrt_friction = cluster.sqrt_friction;
                made.restitution = cluster.restitution;
                made.contact_body = cluster.contact_body;
                made.name = cluster.name;
                *found = Obstacle(made, triangle, cluster.first + (*walk).triangle - 1u, false);
                return true;
            }
        } else if (*walk).node != DONE {
            let leaf = next_heap_leaf((*walk).cluster + CLUSTER_HEADER_QUADS, CLUSTER_LEAF, (*walk).node, (*walk).low - (*walk).surge, (*walk).high + (*walk).surge);
            (*walk).node = leaf.y;
            if leaf.x != DONE {
                (*walk).triangle = 4u * (leaf.x - CLUSTER_LEAF);
                (*walk).triangle_end = min((*walk).triangle + 4u, load_cluster_header((*walk).cluster).count);
            }
        } else {
            let leaf = next_heap_leaf(uniforms.offsets.cluster_tree, uniforms.offsets.first_cluster_leaf, (*walk).top, (*walk).low, (*walk).high);
            (*walk).top = leaf.y;
            if leaf.x != DONE {
                (*walk).cluster = arena[uniforms.offsets.cluster_tree + 2u * leaf.x].w;
                let cluster = load_cluster_header((*walk).cluster);
                let wanted = (cluster.contact_body != (*walk).query_filter.own) & layers_meet((*walk).query_filter, cluster.layers, cluster.collides_with);
                (*walk).node = select(DONE, 1u, wanted);
                (*walk).surge = top_speed((*walk).cluster) * (*walk).surge_time;
            }
        }
    }
    return false;
}

fn next_obstacle(walk: ptr<function, Walk>, found: ptr<function, Obstacle>) -> bool {
    return next_collider(walk, found) || next_soft_triangle(walk, found);
}

// The surface nearest a point at `offset` from where the obstacle began the step, `time` into it.
fn nearest_surface(obstacle: Obstacle, offset: vec3f, time: f32) -> Surface {
    let collider = obstacle.collider;
    let turns = collider.turn_rate > 0.0;
    // One that turns is met as it began the step, by the point turned back.
    let arm = offset - collider.velocity * time;
    var rotation = vec4f(0.0, 0.0, 0.0, 1.0);
    var point = vec4f(offset, time);
    if turns {
        rotation = to_rotation(collider.spin * time);
        point = vec4f(rotate(conjugate(rotation), arm) - collider.origin, 0.0);
    }
    var surface: Surface;
    if collider.kind == MESH {
        surface = nearest_on_moving_triangle(obstacle.triangle, point.xyz, point.w);
    } else {
        surface = nearest_on_collider(collider, point.xyz, point.w);
    }
    if turns {
        surface.normal = rotate(rotation, surface.normal);
        surface.velocity = cross(collider.spin, arm - surface.normal * surface.distance) + collider.velocity;
        surface.tilt = cross(collider.spin, surface.normal);
    }
    return surface;
}
