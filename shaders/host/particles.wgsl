// Eight particles. A vector is three rows: x, y and z.
struct ParticleBlock {
    position: array<array<f32, 8>, 3>,
    velocity: array<array<f32, 8>, 3>,
    age: array<f32, 8>,
    traits: array<u32, 8>,
}
