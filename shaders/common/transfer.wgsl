// What every kernel binds first that takes state to its place in new tables. `old` is a copy of that state as it was.

@group(0) @binding(0) var<uniform> launch: Launch;
@group(0) @binding(1) var<storage, read> tables: array<vec4u>;
@group(0) @binding(2) var<storage, read> old: array<vec4u>;

fn job_index(group: vec3u) -> u32 {
    return group.y * launch.row_length + group.x;
}

// For a pass that has a thread for each record. The last threads have none.
fn record_index(group: vec3u, thread: u32) -> u32 {
    return job_index(group) * WORKGROUP_SIZE + thread;
}

fn is_record(index: u32) -> bool {
    return index < launch.pass_index;
}
