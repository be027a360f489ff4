// Draws soft bodies' springs, and the way from each node to its goals, from the pool.

@group(1) @binding(0) var<storage, read> tables: array<vec4u>;
@group(1) @binding(1) var<storage, read> points: array<Point>;
@group(1) @binding(2) var<storage, read> frames: array<Frame>;
// For each group of goals, the centre of mass of its nodes: as it is drawn, and as it is found.
@group(1) @binding(3) var<storage, read> centers: array<vec4f>;
@group(1) @binding(3) var<storage, read_write> new_centers: array<vec4f>;

@vertex
fn spring_vertex(@builtin(vertex_index) vertex: u32) -> LineVarying {
    let spring = load_drawn_spring(call.first + vertex / 6u);
    let start = points[spring.start].position;
    let end = points[spring.end].position;
    let strain = distance(start, end) / spring.rest_length - 1.0;
    let full = unpack4x8unorm(select(SQUEEZED_COLOR, STRETCHED_COLOR, strain > 0.0));
    let color = mix(unpack4x8unorm(SLACK_COLOR), full, sqrt(saturate(abs(strain) / FULL_STRAIN)));
    let origin = frames[spring.frame].origin;
    return line_corner(Segment(origin + start, pack4x8unorm(color), origin + end, 0.9), vertex);
}

var<workgroup> sums: array<vec4f, WORKGROUP_SIZE>;

// The groups come first in the tables.
@compute @workgroup_size(WORKGROUP_SIZE)
fn find_centers(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = load_goal_group(group.x * GOAL_GROUP_QUADS);
    var sum = vec4f();
    for (var index = thread; index < own.count; index += WORKGROUP_SIZE) {
        let goal = load_drawn_goal(own.first + index * DRAWN_GOAL_QUADS);
        sum += vec4f(points[goal.point].position, 1.0) * goal.share;
    }
    sums[thread] = sum;
    workgroupBarrier();
    if thread == 0u {
        for (var other = 1u; other < WORKGROUP_SIZE; other++) {
            sum += sums[other];
        }
        new_centers[group.x] = sum / sum.w;
    }
}

// A line to the goal, and then a dot on it.
@vertex
fn goal_vertex(@builtin(vertex_index) vertex: u32) -> LineVarying {
    let goal = load_drawn_goal(call.first + vertex / 12u * DRAWN_GOAL_QUADS);
    let group = load_goal_group(goal.group * GOAL_GROUP_QUADS);
    var arm = goal.arm;
    for (var turn = 0u; turn < group.turn_count; turn++) {
        arm = rotate(frames[group.first_turn + turn].rotation, arm);
    }
    let origin = frames[goal.frame].origin;
    let end = origin + centers[goal.group].xyz + arm;
    if vertex % 12u < 6u {
        return line_corner(Segment(origin + points[goal.point].position, GOAL_COLOR, end, 0.8), vertex);
    }
    let half = view.up * (0.002 * view.distance);
    return line_corner(Segment(end - half, GOAL_COLOR, end + half, 2.5), vertex);
}
