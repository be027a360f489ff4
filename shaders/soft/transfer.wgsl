// Takes what soft bodies remember over to new forms of them, with a thread to a word.

@group(0) @binding(3) var<storage, read_write> points: array<Point>;
@group(0) @binding(4) var<storage, read_write> words: array<f32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn move_words(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = record_index(group, thread);
    if !is_record(index) {
        return;
    }
    let own = load_word_move(launch.first_job + index);
    if own.rule == WORD_DISTANCE {
        words[own.word] = distance(points[own.source].position, points[own.other].position);
    } else if own.rule == WORD_COPIED {
        words[own.word] = words[own.source];
    } else if words[own.source] < 0.0 {
        words[own.word] = BROKEN;
    }
}
