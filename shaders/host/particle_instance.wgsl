struct ParticleInstance {
    position: vec3f,
    radius: f32,
    velocity: vec3f,
    age: f32,
    lifetime: f32,
    traits: u32,
}
