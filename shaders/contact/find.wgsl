// Finds the contacts that may be needed before the next search, with a thread to a contact point. They are speculative: each
// is kept while its gap is still open. The list is in no fixed order, which no sum depends on.
//
// A key is the first quad of a `Contact`: its body and point, and the other body and its piece.

// The head of this point's linked list of contacts: from the last search, and so far in this one.
var<private> previous_head: u32;
var<private> head: u32;

// A thread buffers its first keys until its workgroup reserves room in the list for them all, so few fight over the count.
const MAX_BUFFERED = 8u;
var<private> buffered: array<vec4u, MAX_BUFFERED>;
var<private> buffered_count: u32;
var<workgroup> group_count: atomic<u32>;
var<workgroup> group_first: u32;

// Which of the two lists, and of their two counts, is this search's.
fn this_list() -> u32 {
    return (uniforms.offsets.first_list + launch.substep / uniforms.offsets.search_interval) % 2u;
}

fn contact_address(index: u32) -> u32 {
    return uniforms.offsets.contacts + (this_list() * uniforms.offsets.capacity + index) * CONTACT_QUADS;
}

// Until the next search (s).
fn search_span() -> f32 {
    return f32(uniforms.offsets.search_interval + 1u) * uniforms.h;
}

// The widest gap that may close in that span (m), if a point and what it faces move along the normal at `own` and `other`.
fn speculative_margin(own: f32, other: f32, radius: f32) -> f32 {
    let speed = max(other - own, 0.0) + 2.0 * MARGIN_SPEED_SHARE * max(abs(own), abs(other)) + MARGIN_ACCELERATION * search_span();
    return speed * search_span() + MARGIN_SPEED_SHARE * radius;
}

fn mark_in_contact(body: ContactBody) {
    if is_soft(body) & !has(body, ASLEEP) {
        arena[uniforms.offsets.in_contact + body.frame].x = uniforms.step + 1u;
    }
}

// Gives the first of `count` places in the list. The count goes on past the capacity, which is how a loss is known.
fn reserve(count: u32) -> u32 {
    return u32(atomicAdd(&atomics[this_list()], i32(count)));
}

fn new_contact(key: vec4u, next: u32) -> Contact {
    return Contact(key.x, key.y, key.z, key.w, vec3f(), FAR, vec3f(), 0.0, vec2f(), next, CONTACT_INACTIVE);
}

// A contact that the last search found too keeps its friction, its side and its allowed overlap.
fn write_contact(index: u32, key: vec4u) {
    if index >= uniforms.offsets.capacity {
        return;
    }
    var contact = new_contact(key, 0u);
    for (var address = previous_head; address != 0u; address = load_contact(address).next) {
        if all(arena[address] == key) {
            contact = load_contact(address);
            break;
        }
    }
    contact.next = head;
    head = contact_address(index);
    store_contact(head, contact);
}

fn write_buffered(first: u32) {
    for (var own = 0u; own < buffered_count; own++) {
        write_contact(first + own, buffered[own]);
    }
    buffered_count = 0u;
}

fn add_contact(key: vec4u) {
    if buffered_count == MAX_BUFFERED {
        write_buffered(reserve(MAX_BUFFERED));
    }
    buffered[buffered_count] = key;
    buffered_count++;
}

fn may_touch(body: ContactBody) -> bool {
    return has(body, NEAR) | (uniforms.offsets.only_near == 0u);
}

fn add_marked_contact(key: vec4u, own: ContactBody, other: ContactBody) {
    if !may_touch(other) {
        return;
    }
    mark_in_contact(own);
    mark_in_contact(other);
    add_contact(key);
}

fn is_pinned_to(soft: ContactBody, rigid: u32) -> bool {
    var is_pinned = false;
    for (var index = 0u; index < soft.holder_count; index++) {
        is_pinned |= table_word(soft.holders, index) == rigid;
    }
    return is_pinned;
}

// Lists again those of a point's contacts that are dormant.
fn keep_dormant(body: ContactBody) {
    for (var address = previous_head; address != 0u; address = load_contact(address).next) {
        if is_dormant(body, load_contact_body(arena[address].z)) {
            add_contact(arena[address]);
        }
    }
}

// Whether any of three vertices of a soft body passes through a rigid one, because it is pinned to that.
fn is_exempt(soft: ContactBody, vertices: vec3u, rigid: u32) -> bool {
    let is_pinned = is_pinned_to(soft, rigid);
    let at = select(vec3u(), vertices / 32u, is_pinned);
    let words = vec3u(table_word(soft.exempt, at.x), table_word(soft.exempt, at.y), table_word(soft.exempt, at.z));
    return is_pinned & any(((words >> (vertices % 32u)) & vec3u(1u)) != vec3u());
}

// Whether a rigid body's probes meet the triangle or the edge that has these `vertices`.
fn is_probed(key: vec4u, own: ContactBody, other: ContactBody, vertices: vec3u) -> bool {
    // A probe that cannot move would fight a fixed pin for ever.
    let at = other.first + vertices;
    let is_fixed = other.kind != SOLID && min(min(points[at.x].inverse_mass, points[at.y].inverse_mass), points[at.z].inverse_mass) == 0.0;
    let is_stuck = is_fixed & (proxy_of(own).inverse_mass == 0.0);
    return !is_stuck & !has(other, ASLEEP) & !is_exempt(other, vertices, key.x);
}

// Whether a point of this `radius` collides with a piece that it is near.
fn is_wanted(key: vec4u, own: ContactBody, other: ContactBody, radius: f32, triangle: Triangle) -> bool {
    if other.kind == RIGID {
        return !is_exempt(own, vec3u(key.y), key.z);
    }
    if (own.kind != RIGID) & (key.x != key.z) {
        return true;
    }
    let vertices = tables[other.triangles + key.w].xyz;
    if own.kind == RIGID {
        // A triangle is kept out by its vertices if it is small beside the probe, and sags into it by under half its thickness.
        let side = max(length(triangle.first), length(triangle.second));
        return ((2.0 * side >= radius) | (side * side > 2.0 * radius * other.radius)) & is_probed(key, own, other, vertices);
    }
    // Self-collision leaves out what is near at rest.
    let a = at_rest(other, vertices.x);
    let first = at_rest(other, vertices.y) - a;
    let second = at_rest(other, vertices.z) - a;
    let offset = at_rest(own, key.y) - a;
    let at = nearest_on_triangle(offset, first, second);
    return distance(offset, first * at.x + second * at.y) > NEIGHBOURHOOD * radius + 1e-3 * length(first);
}

// Finds a point's contacts with proxies and with soft bodies' triangles, or an edge's with the sides of those. It is the first two
// columns of `ends`, which are the same for a point.
fn find_obstacles(address: u32, body: ContactBody, index: u32, ends: Corners, soft_meshes: bool) {
    let start = mat2x3f(ends.positions[0], ends.positions[1]);
    let end = start + mat2x3f(ends.velocities[0], ends.velocities[1]) * search_span();
    let speed = max(length(ends.velocities[0]), length(ends.velocities[1]));
    let margin = ends.radius * (1.0 + MARGIN_SPEED_SHARE) + (speed * MARGIN_SPEED_SHARE + MARGIN_ACCELERATION * search_span()) * search_span();
    let query_filter = QueryFilter(body.layers, body.collides_with, WITH_PROXY, select(address, 0u, has(body, SELF_COLLIDES)));
    let low = min(min(start[0], start[1]), min(end[0], end[1]));
    var walk = walk_new(low, max(max(start[0], start[1]), max(end[0], end[1])), margin, query_filter, soft_meshes);
    walk.speed_share = MARGIN_SPEED_SHARE;
    walk.surge_time = select(0.0, uniforms.offsets.surge_time, body.kind == GRAINS);
    if (body.kind == RIGID) | is_edge(body, index) | !has(body, PUSHES) | (uniforms.offsets.proxy_count < 2u) {
        // It can push no proxy, so it skips the colliders.
        walk.cursor = uniforms.collider_end;
    }
    var obstacle = Obstacle();
    while next_obstacle(&walk, &obstacle) {
        let key = vec4u(address, index, obstacle.collider.contact_body, obstacle.piece);
        if is_edge(body, index) {
            find_sides(key, body, ends, obstacle.triangle);
            continue;
        }
        let surface = nearest_surface(obstacle, start[0] - obstacle.collider.position, now());
        let widest = speculative_margin(dot(ends.velocities[0], surface.normal), dot(surface.velocity, surface.normal), ends.radius);
        let gap = surface.distance - ends.radius;
        // A wave throws a surface mostly along its normal.
        let aside = length(cross(surface.normal, face_normal(obstacle.triangle.first, obstacle.triangle.second))) * gap;
        let sliding = distance(ends.velocities[0], surface.velocity) * search_span() + MARGIN_SPEED_SHARE * walk.surge;
        if gap < widest + select(0.0, walk.surge, aside < sliding) {
            let other = load_contact_body(key.z);
            if is_wanted(key, body, other, ends.radius, obstacle.triangle) {
                add_marked_contact(key, body, other);
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn find_contacts(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = this_job(group);
    let body = load_contact_body(job.body);
    let soft_meshes = has_soft_meshes();
    if has(body, ALWAYS_IN_CONTACT) & (thread == 0u) {
        mark_in_contact(body);
    }
    if (job_index(group) + thread == 0u) & is_first_substep() {
        atomicStore(&atomics[TOUCHING_COUNT], 0);
    }
    if thread == 0u {
        atomicStore(&group_count, 0u);
    }
    workgroupBarrier();
    buffered_count = 0u;
    head = 0u;
    let searches = (after_first_reads(thread) < job.count) & has(body, COLLIDES);
    let index = job.first + thread;
    if searches {
        var indices = vec3u(index);
        if is_edge(body, index) {
            indices = edge_of(body, index);
        }
        var ends = load_points(body, indices, 2u, BARE);
        ends.radius *= select(1.0, SEARCH_RADII, has(body, LIQUID));
        previous_head = arena[body.first_list + index].w;
        if has(body, ASLEEP) | (body.kind == RIGID) {
            keep_dormant(body);
        }
        if (ends.radius >= 0.0) & !has(body, ASLEEP) & may_touch(body) {
            find_obstacles(job.body, body, index, ends, soft_meshes);
            if has(body, MAY_BE_BURIED) & !is_edge(body, index) {
                find_exit(job.body, body, index, ends.positions[0], soft_meshes);
            }
        }
    }
    let offset = atomicAdd(&group_count, buffered_count);
    workgroupBarrier();
    if thread == 0u {
        let total = atomicLoad(&group_count);
        group_first = 0u;
        if total > 0u {
            group_first = reserve(total);
        }
    }
    workgroupBarrier();
    write_buffered(group_first + offset);
    if searches {
        arena[body.first_list + index].w = head;
    }
}
