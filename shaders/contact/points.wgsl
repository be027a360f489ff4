// Reads the contact points of every kind of contact body: a soft body's vertices, an emitter's grains, a rigid body's probes.

@group(0) @binding(6) var<storage, read_write> points: array<Point>;
@group(0) @binding(7) var<storage, read> frames: array<Frame>;
@group(0) @binding(8) var<storage, read_write> hits: array<atomic<u32>>;

// A ball that collides.
struct ContactPoint {
    // In the world.
    position: vec3f,
    // Negative if it does not exist now.
    radius: f32,
    velocity: vec3f,
    // What contacts added to that in the previous substep.
    contact_velocity: vec3f,
    // Its inverse mass, once the mass is split among its contacts (1/kg).
    split_inverse_mass: f32,
    // The normal of its support, or zero; and the speed at which it may still move toward that (m/s).
    support: vec3f,
    slack: f32,
}

// How much of a contact point is loaded. The supports are known only within the substeps, and the weights that split the masses
// only once the contacts are measured.
const BARE = 0u;
const SUPPORTED = 1u;
const SPLIT = 2u;

fn has(body: ContactBody, flags: u32) -> bool {
    return (body.flags & flags) != 0u;
}

// Whether the contacts of `own`'s points with `other` are kept as they are, because of sleep.
fn is_dormant(own: ContactBody, other: ContactBody) -> bool {
    return has(own, ASLEEP) | ((own.kind == RIGID) & has(other, ASLEEP));
}

// Whether a contact must remember which side its point is on. Under strict contact nothing is pressed through, and a side that was
// remembered wrongly would push against what prevents that for ever.
fn remembers_side(own: ContactBody, other: ContactBody) -> bool {
    return (own.kind == GRAINS) | !(has(own, STRICT) | has(other, STRICT));
}

fn is_edge(body: ContactBody, point: u32) -> bool {
    return (body.kind != GRAINS) & (point >= body.vertex_count);
}

// The ends of the edge that is this contact point, and then the third corner of its triangle.
fn edge_of(body: ContactBody, point: u32) -> vec3u {
    return tables[body.edges + (point - body.vertex_count)].xyz;
}

// The same for the side of a triangle that is this `piece`.
fn side_of(body: ContactBody, piece: u32) -> vec3u {
    let corners = tables[body.triangles + piece / 3u].xyz;
    return select(select(corners, corners.yzx, piece % 3u == 1u), corners.zxy, piece % 3u == 2u);
}

fn this_job(group: vec3u) -> Job {
    return load_job(launch.first_job + job_index(group));
}

// How far into the step this substep begins (s).
fn now() -> f32 {
    return f32(launch.substep) * uniforms.h;
}

fn grain_address(body: ContactBody, slot: u32) -> u32 {
    return uniforms.offsets.grains + (body.first + slot) * GRAIN_QUADS;
}

fn store_fate(grain: u32, fate: u32) {
    arena[grain + 3u].w = fate;
}

fn proxy_number(body: ContactBody) -> u32 {
    return table_word(uniforms.offsets.proxy_numbers, body.first);
}

fn proxy_address(number: u32) -> u32 {
    return uniforms.offsets.proxies + number * PROXY_QUADS;
}

fn proxy_of(body: ContactBody) -> Proxy {
    return load_proxy(proxy_address(proxy_number(body)));
}

// Where a vertex is in its body's rest shape.
fn at_rest(body: ContactBody, vertex: u32) -> vec3f {
    return bitcast<vec4f>(tables[body.vertices + vertex * select(1u, EMBEDDED_VERTEX_QUADS, body.kind == SOLID)]).xyz;
}

// What a node's mass is split by: the summed weight of its active contacts.
fn weight_at(accumulator: u32) -> f32 {
    return max(f32(load_weight(accumulator) & ~PINNED_WEIGHT) * (1.0 / WEIGHT_SCALE), MIN_WEIGHT);
}

fn load_contact_point(body: ContactBody, point: u32, detail: u32) -> ContactPoint {
    let split = detail == SPLIT;
    var sum = ContactPoint();
    sum.radius = -1.0;
    if body.kind == GRAINS {
        let grain = load_grain(grain_address(body, point));
        // One that is yet to be born in this step looks for contacts from where it will be.
        let radius = select(-1.0, grain.radius, (grain.radius > 0.0) & ((grain.birth_time <= now()) | (detail == BARE)));
        sum = ContactPoint(grain.position, radius, grain.velocity, load_contact_velocity(body.first_accumulator + point), 0.0, vec3f(), 0.0);
        if split {
            let neighbours = select(0.0, load_neighbourhood(neighbourhood_address(body.first + point)).weight, has(body, SELF_COLLIDES));
            sum.split_inverse_mass = grain.inverse_mass * (weight_at(body.first_accumulator + point) + neighbours);
        }
    } else if body.kind != RIGID {
        for (var corner = 0u; corner < node_count(body, point); corner++) {
            let part = node_of(body, point, corner);
            let node = points[body.first + part.slot];
            sum.position += node.position * part.weight;
            sum.velocity += node.velocity * part.weight;
            if split {
                sum.contact_velocity += load_contact_velocity(body.first_accumulator + part.slot) * part.weight;
                sum.split_inverse_mass += abs(part.weight) * node.inverse_mass * weight_at(body.first_accumulator + part.slot);
            }
        }
        sum.position += frames[body.frame].origin;
        sum.radius = body.radius;
        if (detail != BARE) & (body.kind == SOFT) {
            let support = load_support(support_address(body.first + (point & ~NODE)));
            let slack = dot(sum.velocity, support.normal) - support.least_speed;
            sum.velocity -= support.normal * min(slack, 0.0);
            sum.support = support.normal;
            sum.slack = max(slack, 0.0);
        }
    } else if proxy_number(body) != NO_PROXY {
        let proxy = proxy_of(body);
        let probe = bitcast<vec4f>(tables[body.vertices + point]);
        let arm = rotate(proxy.rotation, probe.xyz);
        sum = ContactPoint(proxy.center + arm, probe.w, proxy.velocity + cross(proxy.spin.xyz, arm), vec3f(), 0.0, vec3f(), 0.0);
    }
    return sum;
}

struct Corners {
    positions: mat3x3f,
    velocities: mat3x3f,
    radius: f32,
}

// The first `count` of three contact points of a body.
fn load_points(body: ContactBody, indices: vec3u, count: u32, detail: u32) -> Corners {
    var corners = Corners();
    for (var corner = 0u; corner < count; corner++) {
        let point = load_contact_point(body, indices[corner], detail);
        corners.positions[corner] = point.position;
        corners.velocities[corner] = point.velocity;
        corners.radius = point.radius;
    }
    return corners;
}

// Of one of a soft body's triangles.
fn load_corners(body: ContactBody, triangle: u32) -> Corners {
    return load_points(body, tables[body.triangles + triangle].xyz, 3u, BARE);
}

// The direction out of a rigid box at one of its contact points.
fn outward(body: ContactBody, point: u32) -> vec3f {
    return rotate(proxy_of(body).rotation, bitcast<vec4f>(tables[body.vertices + body.vertex_count + point]).xyz);
}
