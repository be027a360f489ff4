// Reads a particle from `blocks`, the page of the pool that the including shader binds.

// Where a particle is in its page.
struct Place {
    block: u32,
    lane: u32,
}

fn place_of(job: Job, thread: u32) -> Place {
    return Place((job.first_block & (PAGE_BLOCKS - 1u)) + thread / 8u, thread % 8u);
}

fn position_at(at: Place) -> vec3f {
    let rows = &blocks[at.block].position;
    return vec3f((*rows)[0][at.lane], (*rows)[1][at.lane], (*rows)[2][at.lane]);
}

fn velocity_at(at: Place) -> vec3f {
    let rows = &blocks[at.block].velocity;
    return vec3f((*rows)[0][at.lane], (*rows)[1][at.lane], (*rows)[2][at.lane]);
}

// The factor from 1 - `variance` to 1 + `variance` that 16 random bits stand for.
fn varied(bits: u32, variance: f32) -> f32 {
    return (f32(bits) * (2.0 / 65536.0) - 1.0) * variance + 1.0;
}

// A particle's radius over its emitter's mean radius.
fn size_of(emitter: Emitter, traits: u32) -> f32 {
    return varied(traits >> 16u, emitter.size_variance);
}

fn lifetime_of(emitter: Emitter, traits: u32) -> f32 {
    return varied(traits & 0xffffu, emitter.lifetime_variance) * emitter.lifetime;
}

// Where a slot's position after `sample` times its trail's stride is kept, for an emitter of so many `slots`.
fn trail_point(look: Look, slots: u32, sample: u32, slot: u32) -> u32 {
    return look.trail_points + sample % look.trail_rows * slots + slot;
}
