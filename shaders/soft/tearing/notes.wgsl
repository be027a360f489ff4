// Tells the host which springs have broken. A thread looks through a few widths, and writes a whole number with a bit for each.

@compute @workgroup_size(WORKGROUP_SIZE)
fn note_tears(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = load_tear_job(launch.first_job + min(job_index(group), launch.job_count - 1u));
    let first = thread * SPRINGS_PER_NOTE;
    if (job_index(group) >= launch.job_count) | (first >= job.word_count) {
        return;
    }
    var bits = 0u;
    for (var bit = 0u; bit < SPRINGS_PER_NOTE; bit++) {
        let width = words[job.first_word + min(first + bit, job.word_count - 1u)];
        bits |= u32((width < 0.0) & (first + bit < job.word_count)) << bit;
    }
    words[job.first_note + thread] = f32(bits);
}
