// The liquids' particles, and the grains among them, in the order of their cells. A particle's *rank* is its place in that order.
// Positions here are in kernel radii.

// The arrays of the sorted particles. A *ball* is a position, and in `w` the share of the density that the volume gives at its centre.
const BALLS = 0u;
// A copy of that, and the velocity with the pressure in `w`. Forces read these, so that a particle can move in the same dispatch.
const WEIGHED_BALLS = 1u;
const FLOWS = 2u;
// The index of its grain, the address of its body, its last density and its bucket.
const OWNERS = 3u;
// Two words for each of the nine rows of three cells about it: a bit for each of a row's first 64 particles that is a neighbour.
const MASKS = 4u;
const MASK_BITS = 64u;

fn sorted_address(part: u32, rank: u32) -> u32 {
    return uniforms.liquid.sorted + part * uniforms.liquid.capacity + rank;
}

fn load_sorted(part: u32, rank: u32) -> vec4f {
    return bitcast<vec4f>(arena[sorted_address(part, rank)]);
}

fn store_sorted(part: u32, rank: u32, value: vec4f) {
    arena[sorted_address(part, rank)] = bitcast<vec4u>(value);
}

// In `atomics`, for a grain: 1 more than its rank, or 0; its bucket; and the grain that has the same number in no fixed order.
fn rank_address(index: u32) -> u32 {
    return uniforms.liquid.ranks + 3u * index;
}

// The rank of a bucket's first particle.
fn bucket_start(bucket: u32) -> u32 {
    return arena[uniforms.liquid.starts + bucket / 4u][bucket % 4u];
}

fn sorted_count() -> u32 {
    return bucket_start(uniforms.liquid.bucket_count);
}

fn substance_of(body: u32) -> Substance {
    return load_substance(body + CONTACT_BODY_QUADS);
}

// 1/m.
fn per_radius() -> f32 {
    return 1.0 / (KERNEL_RADIUS * uniforms.liquid.spacing);
}

// Turns a volume (m³) into its share of the density at the kernel's centre.
fn per_volume() -> f32 {
    return 1.0 / (LATTICE_SUM * uniforms.liquid.spacing * uniforms.liquid.spacing * uniforms.liquid.spacing);
}

fn ball_of(body: u32, grain: Grain) -> vec4f {
    let substance = substance_of(body);
    let age = now() - grain.birth_time;
    let swelling = select(f32(age >= 0.0), saturate(age * (1.0 / SWELLING_TIME)), substance.is_liquid != 0u);
    let volume = substance.shape_factor * grain.radius * grain.radius * grain.radius * swelling;
    return vec4f(grain.position * per_radius(), volume * per_volume());
}

// Tells the liquids where the grain of this `index` has moved to, if there are any.
fn follow_in_liquid(body: u32, index: u32, grain: Grain) {
    if opaque(uniforms.liquid.capacity) > 0u {
        let rank = u32(atomicLoad(&atomics[rank_address(index)]));
        if rank > 0u {
            store_sorted(BALLS, rank - 1u, ball_of(body, grain));
        }
    }
}

// The rank of the first particle of one of the nine rows about a bucket, and their number. A row may go on past the last rank at 0.
fn row_of(bucket: u32, row: u32, total: u32) -> vec2u {
    let last = uniforms.liquid.bucket_count - 1u;
    let first = (bucket - 1u + (row % 3u - 1u) * CELL_STRIDES[0] + (row / 3u - 1u) * CELL_STRIDES[1]) & last;
    let end = bucket_start((first + 3u) & last) + select(0u, total, first + 3u > last);
    return vec2u(bucket_start(first), min(end - bucket_start(first), LONGEST_ROW));
}

fn wrapped_rank(rank: u32, total: u32) -> u32 {
    return select(rank, rank - total, rank >= total);
}

// An iterator over a particle's neighbours, itself among them. Those past a row's mask are all taken.
struct LiquidWalk {
    rank: u32,
    bucket: u32,
    total: u32,
    next_row: u32,
    // What is left of the mask of the row that it is in, and of the particles past that.
    mask: vec2u,
    first: u32,
    tail: u32,
}

fn liquid_walk(rank: u32, bucket: u32) -> LiquidWalk {
    return LiquidWalk(rank, bucket, sorted_count(), 0u, vec2u(), 0u, 0u);
}

// Gives the rank of the next, or `DONE`.
fn next_in_liquid(walk: ptr<function, LiquidWalk>) -> u32 {
    while (((*walk).mask.x | (*walk).mask.y | (*walk).tail) == 0u) & ((*walk).next_row < 9u) {
        let row = row_of((*walk).bucket, (*walk).next_row, (*walk).total);
        let masks = arena[sorted_address(MASKS + (*walk).next_row / 2u, (*walk).rank)];
        (*walk).mask = select(masks.xy, masks.zw, (*walk).next_row % 2u == 1u);
        (*walk).first = row.x;
        (*walk).tail = max(row.y, MASK_BITS) - MASK_BITS;
        (*walk).next_row++;
    }
    let mask = (*walk).mask;
    let tail = (*walk).tail;
    let is_masked = (mask.x | mask.y) != 0u;
    let bit = countTrailingZeros(select(mask.y, mask.x, mask.x != 0u)) + select(32u, 0u, mask.x != 0u);
    (*walk).mask = mask & (mask - vec2u(1u, u32(mask.x == 0u)));
    (*walk).tail = select(max(tail, 1u) - 1u, tail, is_masked);
    let rank = wrapped_rank((*walk).first + select(MASK_BITS + tail - 1u, bit, is_masked), (*walk).total);
    return select(DONE, rank, is_masked | (tail > 0u));
}

// Whether the grains of two bodies act on each other as a liquid.
fn mingle(own: ContactBody, other: ContactBody) -> bool {
    return (has(own, LIQUID) | has(other, LIQUID)) & layers_meet(QueryFilter(own.layers, own.collides_with, 0u, 0u), other.layers, other.collides_with);
}
