// How contacts that push both ways reach a point. Each point has a mark: four sums in `tallies`, which are the velocity
// that contacts give it and their weight; and a quad in `arena`, which is what they gave it in the last substep and the
// first of its contacts. The sums are integers, so their order changes no bit.

const FIRST_TALLY = 4u;
// Steps to 1 m/s, and to a weight of 1.
const SPEED_SCALE = 1048576.0;
const WEIGHT_SCALE = 1024.0;

fn tally_of(mark: u32) -> u32 {
    return FIRST_TALLY + 4u * mark;
}

fn last_push(mark: u32) -> vec3f {
    return bitcast<vec3f>(arena[mark].xyz);
}

fn remember_push(mark: u32, push: vec3f) {
    arena[mark] = vec4u(bitcast<vec3u>(push), arena[mark].w);
}

// Gives the velocity that contacts have added up for a point, and empties its sums.
fn take_push(mark: u32) -> vec3f {
    let at = tally_of(mark);
    if atomicLoad(&tallies[at + 3u]) == 0 {
        return vec3f();
    }
    atomicStore(&tallies[at + 3u], 0);
    let sums = vec3i(atomicExchange(&tallies[at], 0), atomicExchange(&tallies[at + 1u], 0), atomicExchange(&tallies[at + 2u], 0));
    return vec3f(sums) * (1.0 / SPEED_SCALE);
}

// Whether the soft body that has this frame may touch another party in this step.
fn is_engaged(frame: u32) -> bool {
    return is_coupled() && arena[tick.rooms.engaged + frame].x == tick.step + 1u;
}
