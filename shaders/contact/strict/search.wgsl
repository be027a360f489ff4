// Lists the pairs of an edge and a triangle that can meet while every node keeps near its expected path. The list is in no fixed
// order, which no correction depends on.
//
// Each box is kept for now and for the step's end. Two things stay apart if one is on the same side of the other in both, so
// things that move together cost no more than things at rest.

var<workgroup> must_search: u32;

// An edge or a triangle on its expected path.
struct Path {
    vertices: vec3u,
    body: u32,
    start: mat3x3f,
    last: mat3x3f,
    // How far from that it may be (m), and its half of the floor.
    slack: f32,
}

fn load_path(address: u32) -> Path {
    let simplex = load_simplex(address);
    let strides = simplex.end - simplex.start;
    let last = simplex.start + strides * f32(uniforms.substeps - launch.substep + 1u);
    let slack = simplex.radius + simplex.stride + uniforms.strict.reach + 0.5 * uniforms.strict.floor;
    return Path(simplex.vertices, simplex.body, simplex.start, last, slack);
}

fn path_bounds(corners: mat3x3f, slack: f32) -> Bounds {
    return Bounds(min(min(corners[0], corners[1]), corners[2]) - slack, max(max(corners[0], corners[1]), corners[2]) + slack, 0.0);
}

fn tree_address(cluster: u32) -> u32 {
    return uniforms.strict.trees + cluster * TREE_QUADS;
}

// Reduces the threads' boxes to a heap, and stores that from `address` on, in every fourth quad and the one after it.
fn store_tree(address: u32, thread: u32, own: Bounds) {
    reduce_bounds(thread, own);
    if thread < CLUSTER_NODES {
        arena[address + 4u * thread] = bitcast<vec4u>(lows[thread]);
        arena[address + 4u * thread + 1u] = bitcast<vec4u>(highs[thread]);
    }
    workgroupBarrier();
}

// A workgroup refits one cluster, with a thread to a triangle.
@compute @workgroup_size(WORKGROUP_SIZE)
fn refit_paths(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = after_first_reads(thread);
    if thread == 0u {
        must_search = u32(is_set(SEARCHED) & (job_index(group) < launch.job_count));
    }
    if workgroupUniformLoad(&must_search) == 0u {
        return;
    }
    let job = this_job(group);
    var bounds = NO_BOUNDS;
    var last_bounds = NO_BOUNDS;
    if (own < job.count) & is_present(load_contact_body(job.body)) {
        let path = load_path(uniforms.strict.triangles + job.first + thread);
        bounds = path_bounds(path.start, path.slack);
        last_bounds = path_bounds(path.last, path.slack);
    }
    store_tree(tree_address(job_index(group)), thread, bounds);
    store_tree(tree_address(job_index(group)) + 2u, thread, last_bounds);
    if (thread == 0u) & (job_index(group) == 0u) {
        atomicStore(&atomics[flag_address(PAIR_COUNT)], 0);
    }
}

// Whether the node of a tree at `address` may meet a query.
fn may_meet(address: u32, bounds: Bounds, last_bounds: Bounds) -> bool {
    let is_above = (bounds.high < arena_vector(address)) & (last_bounds.high < arena_vector(address + 2u));
    let is_below = (arena_vector(address + 1u) < bounds.low) & (arena_vector(address + 3u) < last_bounds.low);
    return !any(is_above | is_below);
}

// Whether `own` passes through `other`, because its body is pinned to that.
fn is_path_exempt(own: Path, other: Path) -> bool {
    return any((own.vertices & vec3u(EXEMPT)) != vec3u()) && is_pinned_to(load_contact_body(own.body), other.body);
}

fn stays_apart(edge: Path, triangle: Path, normal: vec3f) -> bool {
    return min(separation(edge.start, triangle.start, normal), separation(edge.last, triangle.last, normal)) > edge.slack + triangle.slack;
}

// The line between their middles. It parts most pairs, at a fraction of the cost of the best plane.
fn rough_normal(edge: mat3x3f, triangle: mat3x3f) -> vec3f {
    let between = (edge[0] + edge[1]) * 1.5 - triangle * vec3f(1.0);
    return select(vec3f(0.0, 1.0, 0.0), normalize(between), dot(between, between) > TINY);
}

fn vertex_at_rest(body: ContactBody, vertex: u32) -> vec3f {
    let place = vertex & ~(EMBEDDED | EXEMPT);
    return bitcast<vec4f>(tables[select(body.vertices + place - body.first, embedding_address(place) + 4u, (vertex & EMBEDDED) != 0u)]).xyz;
}

fn path_at_rest(path: Path) -> mat3x3f {
    let body = load_contact_body(path.body);
    return mat3x3f(vertex_at_rest(body, path.vertices.x), vertex_at_rest(body, path.vertices.y), vertex_at_rest(body, path.vertices.z));
}

// The distance that an edge and a triangle are to be kept apart. It is 0 if they touch in their body's rest shape, as the springs
// of a network may.
fn floor_of(edge: Path, triangle: Path) -> f32 {
    if edge.body != triangle.body {
        return uniforms.strict.floor;
    }
    let own = path_at_rest(edge);
    let other = path_at_rest(triangle);
    let width = abs(best_plane(own, other, rough_normal(own, other)).w);
    return select(0.0, min(uniforms.strict.floor, REST_SHARE * width), width > CROSSING_DEPTH);
}

// A thread buffers its first pairs, as `find_contacts` does its keys: each one's triangle, and its normal with its floor in `w`.
var<private> buffered_triangles: array<u32, MAX_BUFFERED>;
var<private> buffered_planes: array<vec4f, MAX_BUFFERED>;

fn reserve_pairs(count: u32) -> u32 {
    return u32(atomicAdd(&atomics[flag_address(PAIR_COUNT)], i32(count)));
}

// Writes the buffered pairs of an edge to the list, from `first` on.
fn write_pairs(edge: u32, first: u32) {
    for (var own = 0u; (own < buffered_count) & (first + own < uniforms.strict.pair_capacity); own++) {
        let plane = buffered_planes[own];
        store_strict_pair(pair_address(first + own), StrictPair(edge, buffered_triangles[own], vec2f(), plane.xyz, plane.w));
    }
    buffered_count = 0u;
}

fn try_pair(edge_index: u32, edge: Path, triangle_index: u32) {
    let corners = tables[uniforms.strict.triangles + triangle_index].xyz;
    if any(corners == edge.vertices.xxx) | any(corners == edge.vertices.yyy) {
        return;
    }
    let triangle = load_path(uniforms.strict.triangles + triangle_index);
    let rough = rough_normal(edge.start, triangle.start);
    if stays_apart(edge, triangle, rough) || is_path_exempt(edge, triangle) || is_path_exempt(triangle, edge) {
        return;
    }
    let normal = best_plane(edge.start, triangle.start, rough).xyz;
    if stays_apart(edge, triangle, normal) {
        return;
    }
    let floor = floor_of(edge, triangle);
    if floor > 0.0 {
        if buffered_count == MAX_BUFFERED {
            write_pairs(edge_index, reserve_pairs(MAX_BUFFERED));
        }
        buffered_triangles[buffered_count] = triangle_index;
        buffered_planes[buffered_count] = vec4f(normal, floor);
        buffered_count++;
    }
}

// Takes an edge of a job through every cluster's tree.
fn walk_paths(job: Job, body: ContactBody, thread: u32) {
    let edge = load_path(uniforms.strict.edges + job.first + thread);
    let bounds = path_bounds(edge.start, edge.slack);
    let last_bounds = path_bounds(edge.last, edge.slack);
    for (var index = 0u; index < opaque(uniforms.strict.cluster_count); index++) {
        if !may_meet(tree_address(index), bounds, last_bounds) {
            continue;
        }
        let cluster = load_job(uniforms.strict.clusters + index);
        let other = load_contact_body(cluster.body);
        let meet = (cluster.body == job.body) | layers_meet(QueryFilter(body.layers, body.collides_with, 0u, 0u), other.layers, other.collides_with);
        var node = select(DONE, 1u, meet & (is_soft(body) | is_soft(other)));
        while node != DONE {
            let enters = may_meet(tree_address(index) + 4u * node, bounds, last_bounds);
            if enters & (node < CLUSTER_LEAF) {
                node = 4u * node + 1u;
                continue;
            }
            let first = 4u * (node - CLUSTER_LEAF);
            for (var triangle = first; enters & (triangle < min(first + 4u, cluster.count)); triangle++) {
                try_pair(job.first + thread, edge, cluster.first + triangle);
            }
            node = skip_subtree(node);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn find_pairs(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = after_first_reads(thread);
    if thread == 0u {
        must_search = u32(is_set(SEARCHED) & (job_index(group) < launch.job_count));
        atomicStore(&group_count, 0u);
    }
    if workgroupUniformLoad(&must_search) == 0u {
        return;
    }
    let job = this_job(group);
    let body = load_contact_body(job.body);
    buffered_count = 0u;
    if (own < job.count) & is_present(body) {
        walk_paths(job, body, thread);
    }
    let offset = atomicAdd(&group_count, buffered_count);
    workgroupBarrier();
    if thread == 0u {
        group_first = reserve_pairs(atomicLoad(&group_count));
    }
    workgroupBarrier();
    write_pairs(job.first + thread, group_first + offset);
}
