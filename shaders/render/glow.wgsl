// Makes lights of the particles that glow. Each workgroup sums a run of slots, which were born at about the same time and so mostly lie
// together, into one light: their power, its centre, and how far they are spread about that.

@group(1) @binding(2) var<storage, read_write> gathered: array<Light>;

// The most slots that one thread reads. A longer run is sampled.
const THREAD_SAMPLES = 8u;

struct Moments {
    // With the sum of its channels, which is a particle's weight, in `w`.
    power: vec4f,
    // The weighted sum of offsets from the focus, and in `w` that of their squares and those of the radii.
    offsets: vec4f,
}

var<workgroup> moments: array<Moments, WORKGROUP_SIZE>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn gather_glow(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let stride = (call.light_slots - 1u) / (THREAD_SAMPLES * WORKGROUP_SIZE) + 1u;
    var own = Moments();
    for (var index = thread * stride; index < call.light_slots; index += WORKGROUP_SIZE * stride) {
        let slot = group.x * call.light_slots + index;
        if slot < call.slots {
            let particle = load_drawn_particle(slot / WORKGROUP_SIZE, slot % WORKGROUP_SIZE);
            if particle.traits != 0u {
                let area = particle.radius * particle.radius;
                let power = particle.color * (particle.glow * area * look_of(slot / WORKGROUP_SIZE).light * f32(stride));
                let weight = power.r + power.g + power.b;
                let offset = particle.position - view.focus;
                own.power += vec4f(power, weight);
                own.offsets += vec4f(offset, dot(offset, offset) + area) * weight;
            }
        }
    }
    moments[thread] = own;
    workgroupBarrier();
    if thread == 0u {
        for (var other = 1u; other < WORKGROUP_SIZE; other++) {
            own.power += moments[other].power;
            own.offsets += moments[other].offsets;
        }
        let mean = own.offsets / max(own.power.w, TINY);
        let spread = sqrt(max(mean.w - dot(mean.xyz, mean.xyz), 0.0));
        // One particle that has run away must not spoil the picture.
        let is_sound = (mean.w < 1e20) & (own.power.w < 1e20);
        gathered[call.first_light + group.x] = Light(
            select(vec3f(), view.focus + mean.xyz, is_sound), select(0.0, spread, is_sound), select(vec3f(), own.power.rgb, is_sound), 0u,
        );
    }
}
