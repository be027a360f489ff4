// Sorts grains into a grid, and moves them. A bucket is a chain in no fixed order, which no sum depends on.

fn cell_of(position: vec3f) -> vec3i {
    return vec3i(clamp(floor(position / tick.rooms.cell), vec3f(-1e9), vec3f(1e9)));
}

// Its place in the tallies. Neighbours along x have neighbouring buckets.
fn bucket_of(cell: vec3i) -> u32 {
    let bits = bitcast<vec3u>(cell);
    return tick.rooms.buckets + ((bits.x + bits.y * 0x9e3779b1u + bits.z * 0x85ebca77u) & (tick.rooms.bucket_count - 1u));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn sort_grains(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = this_job(group);
    let party = load_party(job.party);
    let address = grain_address(party, job.first + min(thread, job.count - 1u));
    let grain = load_grain(address);
    var bounds = NO_BOUNDS;
    if (thread < job.count) & (grain.radius > 0.0) {
        let end = grain.position + grain.velocity * tick.dt;
        bounds = Bounds(min(grain.position, end) - grain.radius, max(grain.position, end) + grain.radius, length(grain.velocity));
        if has(party, FOLDS) & (grain.wait <= now()) {
            let next = atomicExchange(&tallies[bucket_of(cell_of(grain.position))], i32(party.first + job.first + thread + 1u));
            arena[address + 3u].y = u32(next);
            arena[address + 3u].z = job.party;
        }
    }
    if is_first_substep() {
        fold_bounds(thread, bounds);
        report_reach(thread, job.place);
    }
}

// Ends the substep before `launch.substep`, and accelerates a grain for that one.
fn advance_grain(party: Party, slot: u32, collides: bool) {
    let address = grain_address(party, slot);
    var grain = load_grain(address);
    if grain.radius == 0.0 {
        return;
    }
    if has(party, FOLDS) & (launch.substep % tick.rooms.round_substeps == 0u) {
        atomicStore(&tallies[bucket_of(cell_of(grain.position))], 0);
    }
    let span = clamp(now() - grain.wait, 0.0, tick.h);
    if span > 0.0 {
        let mark = party.first_mark + slot;
        var mover = Mover(grain.position, grain.velocity + take_push(mark), vec3f(), 0.0, vec3f(), 0u);
        if collides {
            let sieve = Sieve(party.layers, party.collides_with, select(ANY_PARTY, NO_PARTY, has(party, PUSHES)), 0u);
            mover = press(Ball(grain.radius, party.grip, party.restitution, sieve), vec3f(), now() - tick.h, mover.position, mover.velocity);
        }
        remember_push(mark, mover.velocity + mover.rebound - grain.velocity);
        grain.position = mover.position + mover.velocity * span;
        grain.velocity = mover.velocity + mover.rebound;
        if has(party, REPORTS) & (mover.speed > 0.0) {
            log_hit(party.name, grain.number, mover.struck, grain.position - mover.normal * grain.radius, mover.normal, mover.speed);
        }
        // It stays for one more substep, in which it hands over the rest of its momentum.
        let died = max(grain.died, u32(has(party, DIES) & (mover.speed > 0.0)));
        if (died == 2u) | ((died == 1u) & (launch.substep == tick.substeps)) {
            grain.radius = 0.0;
        } else if died == 1u {
            arena[address + 3u].w = 2u;
        }
    }
    if launch.substep < veiled(tick.substeps) {
        grain.velocity += grain.acceleration * clamp(now() + tick.h - grain.wait, 0.0, tick.h);
    }
    arena[address] = bitcast<vec4u>(vec4f(grain.position, grain.radius));
    arena[address + 1u] = bitcast<vec4u>(vec4f(grain.velocity, grain.inverse_mass));
}
