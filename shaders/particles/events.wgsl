// The events of parents' particles, and the prefix sums that number their children.
//
// A child's part of `events` is: its births in this step; for each group of events, the children up to its end; for each event, those
// from the start of its group to its own end; and the events.

@group(0) @binding(8) var<storage, read_write> tallies: array<atomic<u32>>;
@group(0) @binding(9) var<storage, read_write> events: array<u32>;

// The words of a `Tally`.
const NUMBERED = 0u;
const BLOCKED = 2u;
const EXCESS = 4u;
const NEXT_SLOT = 6u;

struct Event {
    position: vec3f,
    velocity: vec3f,
    // How long before the step's end it happened (s).
    age: f32,
    count: u32,
}

var<workgroup> thread_sums: array<u32, WORKGROUP_SIZE>;

fn family_of(emitter: u32) -> Family {
    return load_family(emitter + FAMILY_OFFSET);
}

fn group_count(family: Family) -> u32 {
    return (family.event_count + GROUP_EVENTS - 1u) / GROUP_EVENTS;
}

fn group_ends(family: Family) -> u32 {
    return family.events + HEADER_WORDS;
}

fn event_ends(family: Family) -> u32 {
    return group_ends(family) + group_count(family);
}

fn event_word(family: Family, index: u32) -> u32 {
    return event_ends(family) + family.event_count + index * EVENT_WORDS;
}

fn load_vector(at: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(events[at], events[at + 1u], events[at + 2u]));
}

fn store_vector(at: u32, vector: vec3f) {
    let words = bitcast<vec3u>(vector);
    events[at] = words.x;
    events[at + 1u] = words.y;
    events[at + 2u] = words.z;
}

fn store_event(family: Family, index: u32, event: Event) {
    events[event_ends(family) + index] = event.count;
    if event.count > 0u {
        let at = event_word(family, index);
        store_vector(at, event.position);
        store_vector(at + 3u, event.velocity);
        events[at + 6u] = bitcast<u32>(event.age);
    }
}

// Adds to a count of two words.
fn add_to_tally(family: Family, word: u32, amount: u32) {
    let at = family.tally * TALLY_WORDS + word;
    if atomicAdd(&tallies[at], amount) > ~amount {
        atomicAdd(&tallies[at + 1u], 1u);
    }
}

// Replaces each of `count` words from `first` on with the sum up to it. The last thread is given the sum of all.
fn sum_up(first: u32, count: u32, thread: u32) -> u32 {
    let share = (count + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
    let start = first + min(thread * share, count);
    let end = min(start + share, first + count);
    var own = 0u;
    for (var at = start; at < end; at++) {
        own = min(own + events[at], MAX_CHILDREN);
    }
    thread_sums[thread] = own;
    workgroupBarrier();
    if thread == 0u {
        var before = 0u;
        for (var other = 0u; other < WORKGROUP_SIZE; other++) {
            let next = min(before + thread_sums[other], MAX_CHILDREN);
            thread_sums[other] = before;
            before = next;
        }
    }
    workgroupBarrier();
    var sum = thread_sums[thread];
    for (var at = start; at < end; at++) {
        sum = min(sum + events[at], MAX_CHILDREN);
        events[at] = sum;
    }
    return sum;
}

// A job is one group of a child's events.
@compute @workgroup_size(WORKGROUP_SIZE)
fn sum_events(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let family = family_of(job.emitter);
    let sum = sum_up(event_ends(family) + job.first_slot, job.count, thread);
    if thread == WORKGROUP_SIZE - 1u {
        events[group_ends(family) + job.first_slot / GROUP_EVENTS] = sum;
    }
}

// A job is one child.
@compute @workgroup_size(WORKGROUP_SIZE)
fn number_children(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if job_index(group) >= launch.job_count {
        return;
    }
    let job = load_job(launch.first_job + job_index(group));
    let family = family_of(job.emitter);
    let sum = sum_up(group_ends(family), group_count(family), thread);
    if thread == WORKGROUP_SIZE - 1u {
        let emitter = load_emitter(job.emitter);
        let wanted = sum * load_births(emitter.births).takes_children;
        let count = min(wanted, emitter.count);
        let tally = family.tally * TALLY_WORDS;
        let first_slot = atomicLoad(&tallies[tally + NEXT_SLOT]);
        events[family.events] = first_slot;
        events[family.events + 1u] = count;
        events[family.events + 2u] = atomicLoad(&tallies[tally + NUMBERED]);
        atomicStore(&tallies[tally + NEXT_SLOT], (first_slot + count) % max(emitter.count, 1u));
        add_to_tally(family, NUMBERED, count);
        add_to_tally(family, EXCESS, wanted - count);
    }
}

// The index of the first of `count` rising words from `first` on that is above `value`. The last one is.
fn first_above(first: u32, count: u32, value: u32) -> u32 {
    var low = 0u;
    for (var size = count; size > 1u; size -= size / 2u) {
        low += select(size / 2u, 0u, events[first + low + size / 2u - 1u] > value);
    }
    return low;
}

// The event of the child whose index among this step's births is `order`. Its `count` is of the children that follow in that event.
fn event_of(family: Family, order: u32) -> Event {
    let group = first_above(group_ends(family), group_count(family), order);
    let within = order - select(0u, events[group_ends(family) + group - 1u], group > 0u);
    let first = group * GROUP_EVENTS;
    let index = first + first_above(event_ends(family) + first, min(GROUP_EVENTS, family.event_count - first), within);
    let at = event_word(family, index);
    let later = events[event_ends(family) + index] - 1u - within;
    return Event(load_vector(at), load_vector(at + 3u), bitcast<f32>(events[at + 6u]), later);
}
