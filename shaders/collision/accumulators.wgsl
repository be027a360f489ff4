// How contacts that push both ways reach a node or a grain. Each has a point accumulator, in two parts:
// - four words of `atomics`: the velocity that contacts add in this substep, and their summed weight. They are in fixed
//   point, so the order of the additions changes no bit;
// - a quad of `arena`: the velocity that they added in the previous substep, and the head of the point's list of contacts.

// The fixed-point units in 1 m/s, and in a weight of 1.
const SPEED_SCALE = 1048576.0;
const WEIGHT_SCALE = 1024.0;
// Set in the weight of a node that is pinned to a moving body.
const PINNED_WEIGHT = 0x40000000i;

fn sum_address(accumulator: u32) -> u32 {
    return FIRST_SUM + 4u * accumulator;
}

fn load_contact_velocity(accumulator: u32) -> vec3f {
    return bitcast<vec3f>(arena[accumulator].xyz);
}

fn store_contact_velocity(accumulator: u32, velocity: vec3f) {
    arena[accumulator] = vec4u(bitcast<vec3u>(velocity), arena[accumulator].w);
}

fn load_weight(accumulator: u32) -> i32 {
    return atomicLoad(&atomics[sum_address(accumulator) + 3u]);
}

// Gives three sums in their own units, and empties them.
fn take_sums(at: u32) -> vec3i {
    return vec3i(atomicExchange(&atomics[at], 0), atomicExchange(&atomics[at + 1u], 0), atomicExchange(&atomics[at + 2u], 0));
}

// Gives the velocity that contacts have added up for a point, and empties its sums.
fn take_contact_velocity(accumulator: u32) -> vec3f {
    let at = sum_address(accumulator);
    if load_weight(accumulator) == 0 {
        return vec3f();
    }
    atomicStore(&atomics[at + 3u], 0);
    return vec3f(take_sums(at)) * (1.0 / SPEED_SCALE);
}

// Whether the soft body that has this frame has a contact or a pin in this step.
fn is_in_contact(frame: u32) -> bool {
    return is_coupled() && arena[uniforms.offsets.in_contact + frame].x == uniforms.step + 1u;
}
