// A workgroup works on one patch, with a point in each thread. The *tile* is that patch in workgroup memory. Threads
// past the patch's end hold a point whose inverse mass is 0.

@group(0) @binding(6) var<storage, read_write> points: array<Point>;
@group(0) @binding(8) var<storage, read> topology: array<vec4u>;

// Position and inverse mass.
var<workgroup> tile_positions: array<vec4f, WORKGROUP_SIZE>;
var<workgroup> tile_velocities: array<vec3f, WORKGROUP_SIZE>;

var<workgroup> terms: array<vec4f, WORKGROUP_SIZE>;
var<workgroup> partial_sums: array<vec4f, 64>;
var<workgroup> full_sums: array<vec4f, 4>;

fn has(body: Body, flags: u32) -> bool {
    return (body.flags & flags) != 0u;
}

// Whether a substep takes the colours in reverse.
fn is_backward(body: Body, substep: u32) -> bool {
    return has(body, ALTERNATES) && (uniforms.step * uniforms.substeps + substep) % 2u == 1u;
}

// A slot's offset from the centre of mass at rest, and its share of the mass.
fn load_rest(body: Body, slot: u32) -> vec4f {
    if slot >= body.slot_count {
        return vec4f();
    }
    return bitcast<vec4f>(topology[body.topology + slot]);
}

fn load_point(body: Body, slot: u32) -> Point {
    if slot >= body.slot_count {
        return Point();
    }
    return points[body.first_point + slot];
}

fn store_point(body: Body, slot: u32, point: Point) {
    if slot < body.slot_count {
        points[body.first_point + slot] = point;
    }
}

// Gives a point this velocity, unless it is pinned.
fn with_velocity(point: Point, velocity: vec3f) -> Point {
    return Point(point.position, point.inverse_mass, select(point.velocity, velocity, point.inverse_mass > 0.0), 0.0);
}

fn fill_tile(thread: u32, point: Point) {
    tile_positions[thread] = vec4f(point.position, point.inverse_mass);
    tile_velocities[thread] = point.velocity;
    workgroupBarrier();
}

// Adds up the columns from `first` to before `end` over the workgroup, in a tree of fixed shape: 256, 16, 1.
// The other columns come back as zeros.
fn sum_over_workgroup(thread: u32, value: mat4x4f, first: u32, end: u32) -> mat4x4f {
    var columns = value;
    for (var column = first; column < end; column++) {
        terms[thread] = columns[column];
        workgroupBarrier();
        if thread < 16u {
            var sum = vec4f();
            for (var i = thread; i < WORKGROUP_SIZE; i += 16u) {
                sum += terms[i];
            }
            partial_sums[thread * 4u + column] = sum;
        }
        workgroupBarrier();
    }
    if thread < 4u {
        var sum = vec4f();
        for (var i = thread; i < 64u; i += 4u) {
            sum += partial_sums[i];
        }
        full_sums[thread] = select(vec4f(), sum, thread >= first && thread < end);
    }
    workgroupBarrier();
    return mat4x4f(full_sums[0], full_sums[1], full_sums[2], full_sums[3]);
}
