// Writes some of an emitter's particles for a program that draws them itself, with a thread to each slot.

@group(0) @binding(0) var<storage, read> job: array<vec4u>;
@group(0) @binding(1) var<storage, read> blocks: array<ParticleBlock>;
@group(0) @binding(2) var<storage, read_write> instances: array<ParticleInstance>;

fn varied(bits: u32, variance: f32) -> f32 {
    return (f32(bits) * (2.0 / 65536.0) - 1.0) * variance + 1.0;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn unpack(@builtin(global_invocation_id) id: vec3u) {
    let emitter = load_unpacked_emitter(0u);
    let index = id.y * ROW_THREADS + id.x;
    if index >= emitter.count {
        return;
    }
    let block = &blocks[(emitter.first_slot + index) / 8u];
    let lane = (emitter.first_slot + index) % 8u;
    let traits = (*block).traits[lane];
    let position = vec3f((*block).position[0][lane], (*block).position[1][lane], (*block).position[2][lane]);
    let velocity = vec3f((*block).velocity[0][lane], (*block).velocity[1][lane], (*block).velocity[2][lane]);
    let lag = min(emitter.lag, (*block).age[lane]);
    let radius = select(0.0, emitter.radius * varied(traits >> 16u, emitter.size_variance), traits != 0u);
    let lifetime = emitter.lifetime * varied(traits & 0xffffu, emitter.lifetime_variance);
    instances[index] = ParticleInstance(position - velocity * lag, radius, velocity, (*block).age[lane] - lag, lifetime, traits);
}
