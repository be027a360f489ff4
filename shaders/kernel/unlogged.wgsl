// Stands in for `impulses.wgsl` in a world in which nothing reports its contacts.

fn is_logged(giver: u32, taker: u32) -> bool {
    return false;
}

fn log_impulse(giver: u32, taker: u32, impulse: vec3f, point: vec3f) {}
