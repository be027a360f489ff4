// Finds the walls near a liquid's particle: the colliders that it cannot push. Each stands for the liquid that would be beyond it.

// A wall that is this many spacings from a particle's centre is out of its reach.
const WALL_REACH = 1.5;

struct Walls {
    // Up to three: each one's normal, and in `w` its distance in spacings.
    planes: mat3x4f,
    // The nearest that a liquid clings to, and its velocity.
    rough: vec4f,
    velocity: vec3f,
    // Of the three, and then of that.
    names: vec4u,
}

// How far `far` is a part of the same surface as `near`: 0 if it is nearer or at a right angle, and 1 or more if it is hidden.
fn cover(near: vec4f, far: vec4f) -> f32 {
    return select(0.0, far.w * dot(near.xyz, far.xyz) / max(near.w * FLUSH, 1e-6), near.w <= far.w);
}

fn hides(near: vec4f, far: vec4f) -> bool {
    return cover(near, far) >= 1.0;
}

// The planes' distances, each moved out of reach as far as a nearer one covers it. So the density does not jump on a mesh that is curved.
fn faded_distances(planes: mat3x4f) -> vec3f {
    let a = planes[0];
    let b = planes[1];
    let c = planes[2];
    // Of two that are as near, the later gives way.
    let by_later = select(vec3f(), vec3f(cover(b, a), cover(c, a), cover(c, b)), vec3f(b.w, c.w, c.w) < vec3f(a.w, a.w, b.w));
    let shares = saturate(max(vec3f(by_later.x, cover(a, b), cover(a, c)), vec3f(by_later.yz, cover(b, c))));
    return mix(vec3f(a.w, b.w, c.w), vec3f(WALL_REACH), shares);
}

fn find_walls(body: ContactBody, position: vec3f, collides: bool) -> Walls {
    let none = vec4f(0.0, 0.0, 0.0, WALL_REACH);
    var walls = Walls(mat3x4f(none, none, none), none, vec3f(), vec4u());
    let query_filter = QueryFilter(body.layers, body.collides_with, WITHOUT_PROXY, 0u);
    var walk = walk_new(position, position, WALL_REACH * uniforms.liquid.spacing, query_filter, false);
    var obstacle = Obstacle();
    while collides && next_collider(&walk, &obstacle) {
        let surface = nearest_surface(obstacle, position - obstacle.collider.position, now());
        let wall = vec4f(surface.normal, surface.distance / uniforms.liquid.spacing);
        if (obstacle.collider.sqrt_friction > 0.0) & (wall.w < walls.rough.w) {
            walls.rough = wall;
            walls.velocity = surface.velocity;
            walls.names.w = obstacle.collider.name;
        }
        var a = walls.planes[0];
        var b = walls.planes[1];
        var c = walls.planes[2];
        if (wall.w < WALL_REACH) & !(hides(a, wall) | hides(b, wall) | hides(c, wall)) {
            a = select(a, none, hides(wall, a));
            b = select(b, none, hides(wall, b));
            c = select(c, none, hides(wall, c));
            // It takes the place of the farthest.
            let farthest = max(max(a.w, b.w), max(c.w, wall.w));
            let is_farthest = vec3f(a.w, b.w, c.w) == vec3f(farthest);
            let is_replaced = is_farthest & !vec3(false, is_farthest.x, is_farthest.x | is_farthest.y);
            walls.planes = mat3x4f(select(a, wall, is_replaced.x), select(b, wall, is_replaced.y), select(c, wall, is_replaced.z));
            walls.names = select(walls.names, vec4u(obstacle.collider.name), vec4(is_replaced, false));
        }
    }
    return walls;
}

// From 0 at the end of a wall's reach, to 1 for a particle of the coarsest liquid that lies on it. It falls to 0 again for one that is
// sunk in it, which would else burst out. `radius` is in spacings too.
fn wall_nearness(distance: f32, radius: f32) -> f32 {
    return max(WALL_REACH - max(distance, radius), 0.0) * saturate(distance / radius);
}

// The same for the nearest body that a particle pushes, as its contacts were last measured.
fn body_nearness(body: ContactBody, slot: u32, radius: f32) -> f32 {
    var nearness = 0.0;
    for (var address = arena[body.first_list + slot].w; address != 0u; address = load_contact(address).next) {
        let contact = load_contact(address);
        let gap = (contact.gap - contact.allowed_overlap) / radius;
        let own = saturate(1.0 - gap * (1.0 / BODY_REACH)) * saturate(1.0 + gap);
        nearness = max(nearness, select(own, 0.0, contact.allowed_overlap > 0.5 * FAR));
    }
    return nearness;
}
