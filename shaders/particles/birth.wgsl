// Spawns particles. Each draws its random numbers from a stream that its emitter's seed and its birth number fix.

struct Particle {
    position: vec3f,
    velocity: vec3f,
    age: f32,
    traits: u32,
    // The part of this step that it exists for (s).
    duration: f32,
}

// A uniform point in a capsule along y.
fn in_capsule(spawner: Spawner, random: ptr<function, u32>) -> vec3f {
    let radius = spawner.extent.x;
    let half_length = spawner.extent.y;
    // The greatest of three uniform numbers is distributed as the cube root of one, as a ball's radius must be.
    let radial = max(max(random_uniform(random), random_uniform(random)), random_uniform(random));
    var in_caps = random_in_cap(random, 2.0) * (radial * radius);
    in_caps.y += select(half_length, -half_length, in_caps.y < 0.0);
    let across = sqrt(random_uniform(random)) * radius;
    let along = random_signed(random) * half_length;
    let in_cylinder = random_around(random, across, along);
    return select(in_caps, in_cylinder, random_uniform(random) < spawner.extent.z);
}

// A uniform point in a torus around y.
fn in_torus(spawner: Spawner, random: ptr<function, u32>) -> vec3f {
    let radius = spawner.extent.x;
    let radial = sqrt(random_uniform(random)) * spawner.extent.y;
    let disc = random_around(random, radial, radial);
    // Volume grows with the distance from the axis, so the outer side of the tube is chosen more often.
    let outward = select(-disc.x, disc.x, random_signed(random) * radius < disc.x);
    return random_around(random, outward + radius, disc.z);
}

// A uniform point in the voxels of a mesh's interior.
fn in_cells(spawner: Spawner, random: ptr<function, u32>) -> vec3f {
    let pick = random_bits(random) % spawner.cell_count;
    let cell = tables[spawner.cells + pick / 4u][pick % 4u];
    let place = vec3f(vec3u(cell & 255u, (cell >> 8u) & 255u, cell >> 16u));
    return (place + random_in_cube(random) * 0.5 + 0.5) * spawner.extent + spawner.corner;
}

// The centre of the cell that a slot fills, on a grid of this `spacing`.
fn on_grid(spawner: Spawner, spacing: f32, slot: u32) -> vec3f {
    let listed = select(0u, slot, spawner.cell_count > 0u);
    let number = select(slot, tables[spawner.cells + listed / 4u][listed % 4u], spawner.cell_count > 0u);
    let counts = vec3u(spawner.extent);
    return spawner.corner + vec3f(vec3u(number % counts.x, number / counts.x / counts.z, number / counts.x % counts.z)) * spacing;
}

// The particle whose index among this step's births is `order`.
fn spawn(address: u32, emitter: Emitter, births: Births, order: u32) -> Particle {
    let spawner = load_spawner(address + EMITTER_QUADS);
    var random = random_new(spawner.key, order + births.first_number);
    let earlier = f32(births.count - 1u - order) - random_uniform(&random) * spawner.spawn_variance;
    let age = clamp(earlier * spawner.spawn_delay + births.last_age, 0.0, uniforms.dt);
    let traits = random_bits(&random) | 1u;
    let speed = random_signed(&random) * spawner.speed_variance + 1.0;
    var velocity = spawner.velocity;
    if spawner.cone_depth > 0.0 {
        velocity = rotate(spawner.aim, random_in_cap(&random, spawner.cone_depth)) * length(spawner.velocity);
    }
    var offset: vec3f;
    if spawner.source == IN_BOX {
        offset = random_in_cube(&random) * spawner.extent;
    } else if spawner.source == EVENLY_IN_BOX {
        offset = evenly_in_cube(CUBE_STRIDES, order + births.first_number + spawner.key) * spawner.extent;
    } else if spawner.source == IN_NOZZLE {
        let even = evenly_in_cube(SQUARE_STRIDES, order + births.first_number + spawner.key);
        offset = around_y(even.x, sqrt(even.y * 0.5 + 0.5) * spawner.extent.x, even.z * spawner.extent.y);
    } else if spawner.source == IN_CAPSULE {
        offset = in_capsule(spawner, &random);
    } else if spawner.source == IN_TORUS {
        offset = in_torus(spawner, &random);
    } else if spawner.source == ON_GRID {
        offset = on_grid(spawner, 2.0 * emitter.radius, (births.first_slot + order) % emitter.count);
    } else {
        offset = in_cells(spawner, &random);
    }
    var position = rotate(spawner.rotation, offset) + spawner.position;
    velocity = (velocity + birth_bursts(emitter.forces, position, traits)) * speed;
    position += births.drift * (0.5 * uniforms.dt - age);
    if births.request_count > 0u {
        var at = births.requests;
        for (var left = births.request_count; left > 1u && order >= load_emit_request(at).end; left--) {
            at += EMIT_REQUEST_QUADS;
        }
        let request = load_emit_request(at);
        position += request.shift;
        velocity += request.velocity;
    } else if (emitter.flags & CARRIED) != 0u {
        let carrier = load_carrier(address + CARRIER_OFFSET);
        let elapsed = uniforms.dt - age;
        let rotation = compose(to_rotation(carrier.spin * elapsed), carrier.rotation);
        let arm = rotate(rotation, position - carrier.anchor);
        position = arm + carrier.position + carrier.velocity * elapsed;
        velocity = rotate(rotation, velocity) + cross(carrier.spin, arm) + carrier.velocity;
    }
    return Particle(position, velocity, 0.0, traits, age);
}
