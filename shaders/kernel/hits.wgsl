// The log of particles' impacts: the length of the queue, the queue, and a count for each emitter. Counts are two
// words, low first. The queue is sorted when it is read.

// Adds 1 to a count of two words. Gives what it was, or the largest `u32` if that is less.
fn count_one(at: u32) -> u32 {
    let before = atomicAdd(&hits[at], 1u);
    if before == 0xffffffffu {
        atomicAdd(&hits[at + 1u], 1u);
    }
    return select(before, 0xffffffffu, atomicLoad(&hits[at + 1u]) != 0u);
}

fn log_quad(at: u32, words: vec4u) {
    atomicStore(&hits[at], words.x);
    atomicStore(&hits[at + 1u], words.y);
    atomicStore(&hits[at + 2u], words.z);
    atomicStore(&hits[at + 3u], words.w);
}

fn log_hit(emitter: u32, number: u32, struck: u32, point: vec3f, normal: vec3f, speed: f32) {
    count_one(FIRST_COUNTER + 2u * emitter);
    let place = count_one(0u);
    if place < MAX_HITS {
        let at = FIRST_HIT + HIT_WORDS * place;
        log_quad(at, bitcast<vec4u>(vec4f(point, speed)));
        log_quad(at + 4u, vec4u(bitcast<vec3u>(normal), struck));
        log_quad(at + 8u, vec4u(uniforms.step, emitter, number, 0u));
    }
}
