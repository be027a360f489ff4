// The log of the impulses that things which report their contacts exchange with points: a hash table of sums, by pair.

// The slots that are tried before a pair is given up.
const IMPULSE_PROBES = 64u;

fn is_logged(giver: u32, taker: u32) -> bool {
    return (((giver | taker) & REPORTED) != 0u) & (giver != 0u) & (taker != 0u) & (giver != taker);
}

// Writes `name` to a word that is empty. Says whether the word then holds it.
fn claim_word(at: u32, name: u32) -> bool {
    var held = atomicLoad(&atomics[at]);
    while held == 0 {
        let outcome = atomicCompareExchangeWeak(&atomics[at], 0, bitcast<i32>(name));
        held = select(outcome.old_value, bitcast<i32>(name), outcome.exchanged);
    }
    return held == bitcast<i32>(name);
}

// Adds to a sum of two words, in units of 2⁻³². Each addition passes on its own carry, so the sum is exact in any order.
fn add_to_long_sum(at: u32, term: f32) {
    let size = min(abs(term), 2e9);
    var high = u32(size);
    var low = u32((size - floor(size)) * 4294967296.0);
    if term < 0.0 {
        high = ~high + u32(low == 0u);
        low = 0u - low;
    }
    let before = bitcast<u32>(atomicAdd(&atomics[at], bitcast<i32>(low)));
    atomicAdd(&atomics[at + 1u], bitcast<i32>(high + u32(before + low < before)));
}

// `giver` has given `taker` this impulse (N·s), at this point of the world.
fn log_impulse(giver: u32, taker: u32, impulse: vec3f, point: vec3f) {
    if !is_logged(giver, taker) | all(impulse == vec3f()) {
        return;
    }
    let hash = ((giver * 0x9e3779b1u) ^ taker) * 0x85ebca6bu;
    var at = 0u;
    for (var probe = 0u; (probe < IMPULSE_PROBES) & (at == 0u); probe++) {
        let slot = uniforms.impulse_table + 1u + (((hash >> 16u) + probe) & (uniforms.impulse_slots - 1u)) * IMPULSE_SLOT_WORDS;
        if claim_word(slot, giver) && claim_word(slot + 1u, taker) {
            at = slot + 2u;
        }
    }
    if at == 0u {
        atomicStore(&atomics[uniforms.impulse_table], 1);
        return;
    }
    let vectors = mat4x3f(impulse, cross(point, impulse), point * length(impulse), vec3f(length(impulse)));
    for (var term = 0u; term < 10u; term++) {
        add_to_long_sum(at + 2u * term, vectors[term / 3u][term % 3u]);
    }
}
