// Tells the host which bodies have a broken spring. A workgroup looks through a run of widths, and writes one word.

var<workgroup> any_broken: atomic<u32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn note_tears(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_tear_job(launch.first_job + job_index(group));
    if thread == 0u {
        atomicStore(&any_broken, 0u);
    }
    workgroupBarrier();
    var least = words[job.first_word];
    for (var index = thread; index < job.word_count; index += WORKGROUP_SIZE) {
        least = min(least, words[job.first_word + index]);
    }
    if least < 0.0 {
        atomicStore(&any_broken, 1u);
    }
    workgroupBarrier();
    if thread == 0u {
        words[job.note] = f32(atomicLoad(&any_broken));
    }
}
