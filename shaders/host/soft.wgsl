struct SoftPoint {
    position: vec3f,
    inverse_mass: f32,
    velocity: vec3f,
    spare: f32,
}

struct SoftFrame {
    origin: vec3f,
    spare: f32,
    rotation: vec4f,
}
