// Counter-based random numbers: each is a hash of a seed, a number and its place in the stream, so the order of work
// cannot change it. The hash is `lowbias32` (Wellons 2018, "Prospecting for Hash Functions").

fn mix_bits(bits: u32) -> u32 {
    var x = bits;
    x = (x ^ (x >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x846ca68bu;
    return x ^ (x >> 16u);
}

fn random_new(seed: u32, number: u32) -> u32 {
    return mix_bits(number) ^ seed;
}

fn random_bits(random: ptr<function, u32>) -> u32 {
    *random += 0x9e3779b9u;
    return mix_bits(*random);
}

// From 0 up to 1.
fn random_uniform(random: ptr<function, u32>) -> f32 {
    return f32(random_bits(random) >> 8u) * (1.0 / 16777216.0);
}

// From -1 up to 1.
fn random_signed(random: ptr<function, u32>) -> f32 {
    return random_uniform(random) * 2.0 - 1.0;
}

fn random_in_cube(random: ptr<function, u32>) -> vec3f {
    let x = random_signed(random);
    let y = random_signed(random);
    return vec3f(x, y, random_signed(random));
}

const CUBE_STRIDES = vec3u(0xd1b54a33u, 0xabc98389u, 0x8cb92ba7u);
const SQUARE_STRIDES = vec3u(0xc13fa9a9u, 0x91e10da5u, 0x9e3779b9u);

// The `number`th of a sequence that fills the cube from -1 to 1 evenly, with no clumps (Roberts 2018). The `strides` are fractions of 2³².
fn evenly_in_cube(strides: vec3u, number: u32) -> vec3f {
    return vec3f(bitcast<vec3i>(strides * number) >> vec3u(8u)) * (1.0 / 8388608.0);
}

// A point at a random angle around the y axis, at this `radius` and `height`.
fn random_around(random: ptr<function, u32>, radius: f32, height: f32) -> vec3f {
    return around_y(random_signed(random), radius, height);
}

// The same at an angle of `half_turns`, from -1 to 1. Sine and cosine come from a Taylor series of a quarter of the angle, doubled twice:
// a driver's own may be wrong in the fourth digit.
fn around_y(half_turns: f32, radius: f32, height: f32) -> vec3f {
    let x = half_turns * 0.78539816;
    let square = x * x;
    let quarter = x * (((square * (-1.0 / 5040.0) + 1.0 / 120.0) * square - 1.0 / 6.0) * square + 1.0);
    let cosine = 1.0 - quarter * quarter * 2.0;
    let sine = quarter * sqrt(1.0 - quarter * quarter) * 2.0;
    return vec3f((cosine * cosine - sine * sine) * radius, height, cosine * sine * 2.0 * radius);
}

// A uniform unit vector in the spherical cap y ≥ 1 − `depth`. A depth of 2 is the whole sphere.
fn random_in_cap(random: ptr<function, u32>, depth: f32) -> vec3f {
    let fall = random_uniform(random) * depth;
    return random_around(random, sqrt(fall * (2.0 - fall)), 1.0 - fall);
}
