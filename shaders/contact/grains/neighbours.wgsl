// Lists each grain's neighbours, with a thread to a grain. A thread counts them, its workgroup reserves room for them all, and the
// thread then writes them side by side.

// The links that a thread keeps while it counts. If there are more, it looks for them again.
const MAX_KEPT_LINKS = 16u;
var<private> kept_links: array<u32, MAX_KEPT_LINKS>;

fn neighbour_capacity() -> u32 {
    return uniforms.offsets.capacity * uniforms.offsets.neighbours_per_contact;
}

// Writes a neighbour to its place in this search's list. One that the `last` search found too keeps its history.
fn write_neighbour(place: u32, link: u32, last: Neighbourhood) {
    var neighbour = Neighbour(vec3f(select(0.0, FAR, (link & OVERLAPPING) != 0u), 0.0, 0.0), link);
    for (var address = last.first; address < last.first + last.count; address++) {
        if ((arena[address].w ^ link) & GRAIN_INDEX) == 0u {
            neighbour = load_neighbour(address);
            break;
        }
    }
    if place < neighbour_capacity() {
        store_neighbour(uniforms.offsets.neighbours + this_list() * neighbour_capacity() + place, neighbour);
    }
}

// Walks the 27 cells about a grain, and gives the number of its neighbours. It keeps their links; or if it `writes`, puts them in the
// list from `first` on.
fn walk_neighbours(body: ContactBody, index: u32, writes: bool, first: u32, last: Neighbourhood) -> u32 {
    let own = load_grain(uniforms.offsets.grains + index * GRAIN_QUADS);
    let home = cell_of(own.position);
    var count = 0u;
    for (var around = 0; around < 27; around++) {
        let bucket = bucket_of(home + vec3i(around % 3, around / 3 % 3, around / 9) - 1);
        // No bucket holds more than its load, so the walk ends whatever the links are.
        let load = u32(atomicLoad(&atomics[bucket + 1u]));
        var next = select(u32(atomicLoad(&atomics[bucket])), 0u, load > CROWDED_LOAD);
        for (var walked = 0u; (next != 0u) & (walked < load); walked++) {
            let other_index = next - 1u;
            let other = load_grain(uniforms.offsets.grains + other_index * GRAIN_QUADS);
            next = other.next;
            // Both grains take the pair in one order, and so come to the same.
            let is_first = index < other_index;
            let apart = select(other.position, own.position, is_first) - select(own.position, other.position, is_first);
            let size = safe_length(apart);
            if (other_index == index) | (size > uniforms.offsets.cell) {
                continue;
            }
            let speeds = apart * mat2x3f(select(other.velocity, own.velocity, is_first), select(own.velocity, other.velocity, is_first)) / size;
            let radii = own.radius + other.radius;
            let theirs = load_contact_body(other.contact_body);
            let meet = layers_meet(QueryFilter(body.layers, body.collides_with, 0u, 0u), theirs.layers, theirs.collides_with);
            if meet & (size - radii < speculative_margin(speeds.x, speeds.y, 0.5 * radii)) {
                let link = other_index | select(0u, OVERLAPPING, size < radii);
                if writes {
                    write_neighbour(first + count, link, last);
                } else if count < MAX_KEPT_LINKS {
                    kept_links[count] = link;
                }
                count++;
            }
        }
    }
    return count;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn find_neighbours(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = this_job(group);
    let body = load_contact_body(job.body);
    if thread == 0u {
        atomicStore(&group_count, 0u);
    }
    workgroupBarrier();
    let is_listed = (after_first_reads(thread) < job.count) & has(body, SELF_COLLIDES);
    let index = body.first + job.first + min(thread, job.count - 1u);
    let last = load_neighbourhood(neighbourhood_address(index));
    let is_sorted = is_listed & piles_up(body) & (last.bucket != 0u);
    let is_left_out = is_sorted && is_crowded(last.bucket);
    // One that sleeps keeps its neighbours.
    var count = select(0u, last.count, is_listed & has(body, ASLEEP));
    if is_sorted & !is_left_out {
        count = walk_neighbours(body, index, false, 0u, last);
    }
    let offset = atomicAdd(&group_count, count);
    workgroupBarrier();
    if thread == 0u {
        let total = atomicLoad(&group_count);
        group_first = u32(atomicAdd(&atomics[NEIGHBOUR_COUNT], i32(total)));
        let per_contact = uniforms.offsets.neighbours_per_contact;
        atomicMax(&atomics[MAX_FOUND], i32((group_first + total + per_contact - 1u) / per_contact));
    }
    workgroupBarrier();
    let first = group_first + offset;
    if is_sorted & (count > MAX_KEPT_LINKS) {
        count = min(count, walk_neighbours(body, index, true, first, last));
    } else {
        for (var own = 0u; own < count; own++) {
            let link = select(kept_links[own % MAX_KEPT_LINKS], arena[last.first + own].w, has(body, ASLEEP));
            write_neighbour(first + own, link, last);
        }
    }
    if is_listed {
        let address = uniforms.offsets.neighbours + this_list() * neighbour_capacity() + first;
        let room = neighbour_capacity() - min(first, neighbour_capacity());
        store_neighbourhood(neighbourhood_address(index), Neighbourhood(address, min(count, room), last.weight, last.bucket | select(0u, CROWDED, is_left_out)));
    }
}
