// Finds the walls near a liquid's particle: the colliders that it cannot push. Each stands for the liquid that would be beyond it.

// A wall that is this many spacings from a particle's centre is out of its reach.
const WALL_REACH = 1.5;

struct Walls {
    // Up to three: each one's normal, and in `w` its distance in spacings.
    planes: mat3x4f,
    // The nearest that a liquid clings to, and its velocity.
    rough: vec4f,
    velocity: vec3f,
}

// Whether the nearest point of `far` is flush with the plane of `near`, or behind it.
fn hides(near: vec4f, far: vec4f) -> bool {
    return (near.w <= far.w) & (near.w - far.w * dot(near.xyz, far.xyz) < FLUSH);
}

fn find_walls(body: ContactBody, position: vec3f, collides: bool) -> Walls {
    let none = vec4f(0.0, 0.0, 0.0, WALL_REACH);
    var walls = Walls(mat3x4f(none, none, none), none, vec3f());
    let query_filter = QueryFilter(body.layers, body.collides_with, WITHOUT_PROXY, 0u);
    var walk = walk_new(position, position, WALL_REACH * uniforms.liquid.spacing, query_filter, false);
    var obstacle = Obstacle();
    while collides && next_collider(&walk, &obstacle) {
        let surface = nearest_surface(obstacle, position - obstacle.collider.position, now());
        let wall = vec4f(surface.normal, surface.distance / uniforms.liquid.spacing);
        if (obstacle.collider.sqrt_friction > 0.0) & (wall.w < walls.rough.w) {
            walls.rough = wall;
            walls.velocity = surface.velocity;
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
            walls.planes = mat3x4f(
                select(a, wall, a.w == farthest),
                select(b, wall, (a.w != farthest) & (b.w == farthest)),
                select(c, wall, (a.w != farthest) & (b.w != farthest) & (c.w == farthest)),
            );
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
