// Moves the proxies, with a workgroup to each group of them. Their own contacts and joints get one sweep a substep of projected Gauss-Seidel,
// warm-started (Catto 2005), with a thread to a constraint of each colour in turn.

// The angular impulse that resists a proxy's spin while points press on it with `impulse`.
fn resist_rolling(proxy: Proxy, impulse: vec3f) -> vec3f {
    let rate = safe_length(proxy.spin.xyz);
    let axis = proxy.spin.xyz / rate;
    return -axis * min(proxy.rolling_arm * length(impulse), rate / (dot(axis, apply_inverse_inertia(proxy, axis)) + 1e-30));
}

// Half the work of a proxy's impulse over a move at `velocity` and `spin` (J). The moves before and after it take half each.
fn half_work(proxy: Proxy, velocity: vec3f, spin: vec4f) -> f32 {
    return 0.5 * (dot(proxy.impulse.xyz, velocity) + dot(proxy.angular_impulse.xyz, spin.xyz));
}

// Gives an engaged proxy what its contacts with points add up to.
fn apply_contact_impulse(number: u32) {
    var proxy = load_proxy(proxy_address(number));
    let at = proxy_sum_address(number);
    for (var copy = 0u; copy < opaque(uniforms.offsets.proxy_copies); copy++) {
        atomicStore(&atomics[at + copy * PROXY_SUM_WORDS + PROXY_COUNT], 0);
    }
    let velocity = take_wide(at);
    let angular = take_wide(at + PROXY_ANGULAR) * (proxy.bounding_radius / proxy.inverse_mass) + resist_rolling(proxy, velocity / proxy.inverse_mass);
    proxy.impulse = vec4f(velocity / proxy.inverse_mass, 0.0);
    proxy.angular_impulse = vec4f(angular, 0.0);
    proxy.impulse.w = half_work(proxy, proxy.velocity - proxy.acceleration * uniforms.h - proxy.constraint_velocity.xyz, proxy.spin - proxy.angular_acceleration * uniforms.h - proxy.constraint_spin);
    proxy.contact_velocity = vec4f(velocity, 0.0);
    proxy.contact_spin = vec4f(apply_inverse_inertia(proxy, angular), 0.0);
    proxy.velocity += velocity;
    proxy.spin += proxy.contact_spin;
    proxy.pending_velocity = velocity;
    proxy.pending_spin = proxy.contact_spin.xyz;
    store_proxy(proxy_address(number), proxy);
}

// Shares an engaged proxy's impulse of the previous substep among the rigid substeps that this overlaps. Times are in units of a
// step over `substeps * rigid_substeps`, in which both kinds of substep are whole.
fn record_impulse(number: u32, proxy: Proxy) {
    let linear = proxy.impulse + vec4f(0.0, 0.0, 0.0, half_work(proxy, proxy.velocity, proxy.spin));
    let rigid_substeps = opaque(uniforms.offsets.rigid_substeps);
    let start = (launch.substep - 1u) * rigid_substeps;
    let end = launch.substep * rigid_substeps;
    for (var index = start / uniforms.substeps; index <= (end - 1u) / uniforms.substeps; index++) {
        let share = f32(min(end, (index + 1u) * uniforms.substeps) - max(start, index * uniforms.substeps)) / f32(rigid_substeps);
        let impulse = uniforms.offsets.impulses + 2u * ((number - 1u) * rigid_substeps + index);
        arena[impulse] = bitcast<vec4u>(bitcast<vec4f>(arena[impulse]) + linear * share);
        arena[impulse + 1u] = bitcast<vec4u>(bitcast<vec4f>(arena[impulse + 1u]) + proxy.angular_impulse * share);
    }
}

// Applies an impulse and an angular impulse of a proxy's constraint rows.
fn apply_constraint_impulse(proxy: ptr<function, Proxy>, impulse: vec3f, angular: vec3f) {
    let linear = impulse * (*proxy).inverse_mass;
    let spin = vec4f(apply_inverse_inertia(*proxy, angular), 0.0);
    (*proxy).velocity += linear;
    (*proxy).spin += spin;
    (*proxy).constraint_velocity += vec4f(linear, 0.0);
    (*proxy).constraint_spin += spin;
    (*proxy).pending_velocity += linear;
    (*proxy).pending_spin += spin.xyz;
}

// The row's Jacobian, times a relative linear motion and the two angular ones.
fn along_row(row: ConstraintRow, linear: vec3f, first: vec4f, second: vec4f) -> f32 {
    return dot(row.linear, linear) + dot(row.second_angular, second.xyz) - dot(row.first_angular, first.xyz);
}

// A proxy's velocity and spin, without what its joints have yet to react to.
fn projected_motion(proxy: Proxy) -> mat2x4f {
    let share = f32(proxy.reaction_count > 0u);
    return mat2x4f(vec4f(proxy.velocity - proxy.pending_velocity * share, 0.0), proxy.spin - vec4f(proxy.pending_spin * share, 0.0));
}

fn solve_constraint(constraint: ProxyConstraint) {
    let rows = uniforms.offsets.impulses + 2u * uniforms.offsets.engaged_count * uniforms.offsets.rigid_substeps;
    var a = load_proxy(proxy_address(constraint.first));
    var b = load_proxy(proxy_address(constraint.second));
    var normal_impulse = 0.0;
    for (var index = constraint.first_row; index < constraint.first_row + constraint.row_count; index++) {
        let row = load_constraint_row(rows + index * CONSTRAINT_ROW_QUADS);
        let only_pushes = (row.lower == 0.0) & (row.upper > 0.0);
        let gap = select(0.0, max(row.gap + along_row(row, (b.moved - a.moved).xyz, a.turned, b.turned), 0.0), only_pushes);
        let first = projected_motion(a);
        let second = projected_motion(b);
        let wanted = row.impulse - row.mass * (along_row(row, (second[0] - first[0]).xyz, first[1], second[1]) + gap / uniforms.h - row.speed);
        let total = min(max(wanted, row.lower - row.friction * normal_impulse), row.upper + row.friction * normal_impulse);
        let change = total - row.impulse;
        arena[rows + index * CONSTRAINT_ROW_QUADS + 2u].w = bitcast<u32>(total);
        apply_constraint_impulse(&a, row.linear * -change, row.first_angular * -change);
        apply_constraint_impulse(&b, row.linear * change, row.second_angular * change);
        normal_impulse += select(0.0, total, only_pushes);
    }
    if a.inverse_mass > 0.0 {
        store_proxy(proxy_address(constraint.first), a);
    }
    if b.inverse_mass > 0.0 {
        store_proxy(proxy_address(constraint.second), b);
    }
}

// Where the change that a proxy's joints have yet to react to is: its last two quads.
fn pending_address(number: u32) -> u32 {
    return proxy_address(number + 1u) - 2u;
}

// What a proxy's joints add to its velocity and to its spin, for all pending changes.
fn reaction_on(number: u32) -> mat2x3f {
    let first = arena[pending_address(number)].w;
    var sum = mat2x3f();
    for (var index = first; index < first + arena[pending_address(number) + 1u].w; index++) {
        let own = load_reaction(uniforms.offsets.reactions + index * REACTION_QUADS);
        let along = arena_vector(pending_address(own.source));
        let about = arena_vector(pending_address(own.source) + 1u);
        sum[0] += mat3x3f(own.velocity_x, own.velocity_y.xyz, own.velocity_z.xyz) * along;
        sum[0] += mat3x3f(own.velocity_about_x.xyz, own.velocity_about_y.xyz, own.velocity_about_z.xyz) * about;
        sum[1] += mat3x3f(own.spin_x.xyz, own.spin_y.xyz, own.spin_z.xyz) * along;
        sum[1] += mat3x3f(own.spin_about_x.xyz, own.spin_about_y.xyz, own.spin_about_z.xyz) * about;
    }
    return sum;
}

// Gives the proxies of mechanisms their joints' reactions. A `share` of 1 also adds those to `contact_velocity` and
// `contact_spin`, and 0 to `constraint_velocity` and `constraint_spin`.
fn react(group: ProxyGroup, thread: u32, share: f32) {
    let count = select(0u, group.member_count, opaque(uniforms.offsets.jointed_count) > 0u);
    for (var first = 0u; first < count; first += WORKGROUP_SIZE) {
        let number = select(0u, table_word(group.members, first + thread), first + thread < count);
        storageBarrier();
        let reaction = reaction_on(number);
        storageBarrier();
        if (number > 0u) & (number < uniforms.offsets.jointed_count) {
            var proxy = load_proxy(proxy_address(number));
            proxy.velocity += reaction[0];
            proxy.spin += vec4f(reaction[1], 0.0);
            proxy.contact_velocity += vec4f(reaction[0] * share, 0.0);
            proxy.contact_spin += vec4f(reaction[1] * share, 0.0);
            proxy.constraint_velocity += vec4f(reaction[0] * (1.0 - share), 0.0);
            proxy.constraint_spin += vec4f(reaction[1] * (1.0 - share), 0.0);
            store_proxy(proxy_address(number), proxy);
        }
    }
    storageBarrier();
    for (var member = thread; member < count; member += WORKGROUP_SIZE) {
        let address = pending_address(table_word(group.members, member));
        arena[address] = vec4u(vec3u(), arena[address].w);
        arena[address + 1u] = vec4u(vec3u(), arena[address + 1u].w);
    }
}

// Moves a proxy through a substep, and gives it the next one's acceleration and warm start.
fn move_proxy(number: u32) {
    var proxy = load_proxy(proxy_address(number));
    if number <= uniforms.offsets.engaged_count {
        record_impulse(number, proxy);
    }
    proxy.center += proxy.velocity * uniforms.h;
    proxy.moved += vec4f(proxy.velocity * uniforms.h, 0.0);
    proxy.rotation = normalize(compose(vec4f(proxy.spin.xyz * (0.5 * uniforms.h), 1.0), proxy.rotation));
    proxy.turned += proxy.spin * uniforms.h;
    proxy.velocity += proxy.acceleration * uniforms.h + proxy.constraint_velocity.xyz;
    proxy.spin += proxy.angular_acceleration * uniforms.h + proxy.constraint_spin;
    store_proxy(proxy_address(number), proxy);
}

fn advance_proxies(group: ProxyGroup, thread: u32) {
    for (var member = thread; member < group.member_count; member += WORKGROUP_SIZE) {
        let number = table_word(group.members, member);
        if number <= uniforms.offsets.engaged_count {
            apply_contact_impulse(number);
        }
    }
    react(group, thread, 1.0);
    for (var color = 0u; color < group.color_count; color++) {
        storageBarrier();
        let constraints = tables[group.colors + color].xy;
        for (var index = thread; index < constraints.y; index += WORKGROUP_SIZE) {
            solve_constraint(load_proxy_constraint(constraints.x + index));
        }
    }
    react(group, thread, 0.0);
    for (var member = thread; member < group.member_count; member += WORKGROUP_SIZE) {
        move_proxy(table_word(group.members, member));
    }
}

// Ends the substep before `launch.substep`, and accelerates for that one. Each of the first `pass_index` workgroups takes a job of
// grains, and each of the others a group of proxies.
@compute @workgroup_size(WORKGROUP_SIZE)
fn advance_grains_and_proxies(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let grain_jobs = launch.pass_index;
    let collides = has_colliders();
    let own = after_first_reads(thread);
    if job_index(group) < grain_jobs {
        let job = this_job(group);
        let body = load_contact_body(job.body);
        if (own < job.count) & !has(body, ASLEEP) {
            follow_in_liquid(job.body, body.first + job.first + own, advance_grain(body, job.first + own, collides));
        }
    } else if (job_index(group) < launch.job_count) & (launch.substep > 0u) {
        advance_proxies(load_proxy_group(uniforms.offsets.proxy_groups + job_index(group) - grain_jobs), own);
    }
}
