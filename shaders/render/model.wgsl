// A triangle mesh, placed by the including shader.

struct Painted {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) @interpolate(flat) color: vec3f,
    // Where this is on a ball that shows its spin by a band, from -1 to 1; elsewhere 1.
    @location(3) latitude: f32,
}

@fragment
fn paint_model(in: Painted, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    const BAND = 0.16;
    let band = saturate((BAND - abs(in.latitude)) / max(fwidth(in.latitude), 1e-6) + 0.5);
    let normal = normalize(select(-in.normal, in.normal, front));
    return vec4f(shade(in.position, normal, Finish(mix(in.color, vec3f(0.75), 0.7 * band), 0.55, 0.0)), 1.0);
}
