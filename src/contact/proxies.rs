//! Makes the proxies of one step: of the rigid bodies that points may push, of what those touch, and of what that rests on.

use glam::{Quat, Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::records::{ConstraintRow, NO_PROXY, Proxy, ProxyConstraint, ProxyGroup, Reaction};
use crate::geometry::sets::DisjointSets;
use crate::gpu::{Address, Arena};
use crate::rigid::{self, Bodies, Body, BodyId, Motion, ProxyImpulse};

/// What gives way under a round body resists its rolling by at least this, as cloth does a billiard ball's.
const MIN_ROLLING_RESISTANCE: f32 = 0.01;

#[derive(Default)]
pub struct Proxies {
    /// The one for all that is static, those of the engaged bodies, and then the others.
    pub records: Vec<Proxy>,
    /// For each rigid contact body, the index of its proxy, or `NO_PROXY`.
    pub numbers: Vec<u32>,
    pub rows: Vec<ConstraintRow>,
    /// In the order of their colours.
    pub constraints: Vec<ProxyConstraint>,
    /// That of each. The constraints of one colour share no proxy that can move, so the device solves them side by side.
    colors: Vec<u32>,
    pub reactions: Vec<Reaction>,
    /// No proxy from this one on has reactions.
    pub jointed_count: usize,
    /// For each engaged body, what the points give it in each rigid substep.
    pub impulses: Vec<ProxyImpulse>,
    by_body: FxHashMap<BodyId, u32>,
}

/// Whether a proxy gives way to impulses.
#[derive(Clone, Copy, PartialEq)]
enum Response {
    Dynamic,
    /// It keeps its velocity, as if its mass were infinite.
    Kinematic,
}

/// A body's proxy, with the acceleration of the first substep of `h` seconds already taken.
fn proxy(body: &Body, response: Response, h: f32) -> Proxy {
    let [velocity, spin] = body.current_velocity();
    let share = f32::from(response == Response::Dynamic && body.is_dynamic() && body.awake_index().is_some());
    let inertia = body.tensor(body.pushed_inverse_moments() * share);
    let acceleration = body.acceleration * share;
    Proxy {
        center: body.center,
        inverse_mass: body.inverse_mass * share,
        rotation: body.rotation,
        velocity: velocity + acceleration * h,
        bounding_radius: body.bounding_radius,
        spin: spin.extend(0.0),
        acceleration,
        inertia_x: inertia.x_axis.extend(0.0),
        inertia_y: inertia.y_axis.extend(0.0),
        inertia_z: inertia.z_axis.extend(0.0),
        ..Proxy::default()
    }
}

fn reaction(columns: &[[Vec3; 2]; 6], source: u32) -> Reaction {
    let [velocity, spin] = [0, 1].map(|part| columns.map(|column| column[part].extend(0.0)));
    Reaction {
        velocity_x: columns[0][0],
        source,
        velocity_y: velocity[1],
        velocity_z: velocity[2],
        spin_x: spin[0],
        spin_y: spin[1],
        spin_z: spin[2],
        velocity_about_x: velocity[3],
        velocity_about_y: velocity[4],
        velocity_about_z: velocity[5],
        spin_about_x: spin[3],
        spin_about_y: spin[4],
        spin_about_z: spin[5],
    }
}

/// Greedy graph colouring. A constraint that finds none of the first 64 colours free gets one to itself.
#[derive(Default)]
struct Coloring {
    /// For each proxy, a bit for each colour that it has a constraint of.
    used: FxHashMap<u32, u64>,
    overflow: u32,
}

impl Coloring {
    fn pick(&mut self, proxies: impl Iterator<Item = u32> + Clone) -> u32 {
        let color = proxies.clone().fold(0, |taken, proxy| taken | self.used.get(&proxy).unwrap_or(&0)).trailing_ones();
        if color == u64::BITS {
            self.overflow += 1;
            return u64::BITS + self.overflow;
        }
        proxies.for_each(|proxy| *self.used.entry(proxy).or_default() |= 1 << color);
        color
    }
}

impl Proxies {
    /// Whether points meet a body through its proxy in this step.
    pub fn is_pushed(layout: &Layout, bodies: &Bodies, id: BodyId) -> bool {
        bodies.engaged().binary_search(&id).is_ok() || layout.held.binary_search(&id).is_ok()
    }

    /// The index of a body's proxy. If it has none yet, one is made with this `response`. `None` is the world.
    fn get_or_add(&mut self, bodies: &Bodies, id: Option<BodyId>, response: Response, h: f32) -> u32 {
        let Some(id) = id.filter(|&id| bodies.store[id].motion != Motion::Static) else { return 0 };
        *self.by_body.entry(id).or_insert_with(|| {
            self.records.push(proxy(&bodies.store[id], response, h));
            self.records.len() as u32 - 1
        })
    }

    /// Adds a proxy for one place on a deforming body, which the deformation moves at `velocity`, and gives its index.
    fn add_surface(&mut self, body: &Body, velocity: Vec3, h: f32) -> u32 {
        self.records.push_mut(proxy(body, Response::Kinematic, h)).velocity += velocity;
        self.records.len() as u32 - 1
    }

    /// Makes them for the step that `bodies` have begun, in substeps of `h` seconds.
    pub fn rebuild(&mut self, layout: &Layout, bodies: &Bodies, h: f32) {
        let engaged = bodies.engaged();
        self.records.clear();
        self.records.push(Proxy { rotation: Quat::IDENTITY, bounding_radius: 1.0, ..Proxy::default() });
        self.by_body.clear();
        self.impulses.clear();
        self.impulses.resize(engaged.len() * bodies.substeps() as usize, ProxyImpulse::default());
        for (id, body) in engaged.iter().map(|&id| (id, &bodies.store[id])) {
            let number = self.get_or_add(bodies, Some(id), Response::Dynamic, h) as usize;
            if layout.held.binary_search(&id).is_err() {
                let least = MIN_ROLLING_RESISTANCE * (body.bounding_radius - body.core_extent);
                self.records[number].rolling_arm =
                    body.properties.rolling_arm.max(least) * f32::from(layout.has_friction);
            }
        }
        self.add_mechanisms(bodies, h);
        let mut constraints = Vec::new();
        if !engaged.is_empty() {
            let neighbours = bodies.neighbours(|id| engaged.binary_search(&id).is_ok());
            for id in neighbours.into_iter().filter(|&id| !bodies.is_in_coupled_mechanism(id)) {
                self.get_or_add(bodies, Some(id), Response::Dynamic, h);
            }
            let is_dynamic = |&number: &u32| self.records[number as usize].inverse_mass > 0.0;
            constraints = bodies.proxy_constraints(|id| self.by_body.get(&id).is_some_and(is_dynamic));
        }
        self.add_constraints(bodies, &constraints, h);
        self.set_jointed_row_masses();
        self.react(|proxy| [&mut proxy.constraint_velocity, &mut proxy.constraint_spin]);
        self.numbers.clear();
        for &id in &layout.rigid {
            let is_met = !bodies.store[id].is_dynamic() || Self::is_pushed(layout, bodies, id);
            let number = if is_met { self.get_or_add(bodies, Some(id), Response::Kinematic, h) } else { NO_PROXY };
            self.numbers.push(number);
        }
    }

    /// Makes the proxies through which each engaged mechanism can be pushed, and their joints' reactions.
    fn add_mechanisms(&mut self, bodies: &Bodies, h: f32) {
        self.reactions.clear();
        for mechanism in bodies.coupled_mechanisms() {
            let numbers: Vec<u32> = mechanism
                .interface
                .iter()
                .map(|interface_body| self.get_or_add(bodies, Some(interface_body.id), Response::Dynamic, h))
                .collect();
            let rows = mechanism.reactions.chunks(numbers.len());
            for ((interface_body, &number), row) in mechanism.interface.iter().zip(&numbers).zip(rows) {
                let (body, [linear, angular]) = (&bodies.store[interface_body.id], interface_body.acceleration);
                self.records[number as usize] = Proxy {
                    velocity: body.velocity + linear * h,
                    spin: (body.spin + angular * h).extend(0.0),
                    acceleration: linear,
                    angular_acceleration: angular.extend(0.0),
                    inertia_x: interface_body.inverse_inertia.x_axis.extend(0.0),
                    inertia_y: interface_body.inverse_inertia.y_axis.extend(0.0),
                    inertia_z: interface_body.inverse_inertia.z_axis.extend(0.0),
                    first_reaction: self.reactions.len() as u32,
                    reaction_count: row.len() as u32,
                    ..self.records[number as usize]
                };
                self.reactions.extend(row.iter().zip(&numbers).map(|(columns, &source)| reaction(columns, source)));
            }
        }
        self.jointed_count = if self.reactions.is_empty() { 0 } else { self.records.len() };
    }

    /// Gives each proxy its joints' reactions to all pending changes, and also adds those to the velocity and the spin that
    /// `account` picks. The twin of `react` in `shaders/contact/proxies.wgsl`.
    pub fn react(&mut self, account: impl Fn(&mut Proxy) -> [&mut Vec4; 2]) {
        for number in 0..self.jointed_count {
            let Proxy { first_reaction, reaction_count, .. } = self.records[number];
            let (mut velocity, mut spin) = (Vec4::ZERO, Vec4::ZERO);
            for reaction in &self.reactions[first_reaction as usize..][..reaction_count as usize] {
                let source = &self.records[reaction.source as usize];
                let [linear, angular] = reaction.to([source.pending_velocity, source.pending_spin]);
                velocity += linear;
                spin += angular;
            }
            let proxy = &mut self.records[number];
            proxy.velocity += velocity.truncate();
            proxy.spin += spin;
            let [linear, angular] = account(proxy);
            *linear += velocity;
            *angular += spin;
        }
        for proxy in &mut self.records[..self.jointed_count] {
            proxy.pending_velocity = Vec3::ZERO;
            proxy.pending_spin = Vec3::ZERO;
        }
    }

    /// Makes the constraint rows, colours the constraints, and warm-starts the proxies with what those held in the last step.
    fn add_constraints(&mut self, bodies: &Bodies, constraints: &[rigid::ProxyConstraint], h: f32) {
        let mut coloring = Coloring::default();
        let mut colored = Vec::new();
        self.rows.clear();
        for constraint in constraints {
            let [first, second] =
                constraint.ids.map(|id| match id.map(|id| &bodies.store[id]).zip(constraint.surface_velocity) {
                    Some((body, velocity)) if body.deforming().is_some() => self.add_surface(body, velocity, h),
                    _ => self.get_or_add(bodies, id, Response::Kinematic, h),
                });
            let moving = [first, second].into_iter().filter(|&number| self.records[number as usize].inverse_mass > 0.0);
            let (first_row, row_count) = (self.rows.len() as u32, constraint.rows.len() as u32);
            colored.push((coloring.pick(moving), ProxyConstraint { first, second, first_row, row_count }));
            for row in &constraint.rows {
                let (linear, [first_angular, second_angular]) = (row.jacobian.linear, row.jacobian.angular);
                let impulse = row.force * h;
                let mut inverse_mass = 0.0;
                for (number, angular, sign) in [(first, first_angular, -1.0), (second, second_angular, 1.0)] {
                    let proxy = &mut self.records[number as usize];
                    inverse_mass += proxy.inverse_mass * linear.length_squared()
                        + Vec3::dot(angular, proxy.apply_inverse_inertia(angular).truncate());
                    proxy.apply_constraint_impulse(linear * (sign * impulse), angular * (sign * impulse));
                }
                self.rows.push(ConstraintRow {
                    linear,
                    mass: if inverse_mass > 0.0 { inverse_mass.recip() } else { 0.0 },
                    first_angular,
                    gap: row.gap,
                    second_angular,
                    impulse,
                    lower: row.limits[0] * h,
                    upper: row.limits[1] * h,
                    friction: row.friction,
                    speed: row.speed,
                });
            }
        }
        colored.sort_by_key(|(color, _)| *color);
        (self.colors, self.constraints) = colored.into_iter().unzip();
    }

    /// The group of each proxy, of `count`. Those that act on each other are in one, and the groups are about equally large.
    fn groups(&self, count: usize) -> Vec<usize> {
        let mut group_of = vec![0; self.records.len()];
        if count > 1 {
            let mut islands = DisjointSets::new(self.records.len());
            let reacting = (0..).zip(&self.records).flat_map(|(number, proxy)| {
                let own = &self.reactions[proxy.first_reaction as usize..][..proxy.reaction_count as usize];
                own.iter().map(move |reaction| [number, reaction.source])
            });
            let pairs = self.constraints.iter().map(|own| [own.first, own.second]).chain(reacting);
            pairs.filter(|pair| !pair.contains(&0)).for_each(|[first, second]| islands.join(first, second));
            let mut placed = 0;
            for island in islands.groups() {
                island.iter().for_each(|&number| group_of[number as usize] = placed * count / self.records.len());
                placed += island.len();
            }
        }
        group_of
    }

    /// Writes `count` `ProxyGroup`s and their lists to the part of the tables that starts at `base`, and gives their address.
    pub fn write_groups(&self, count: usize, arena: &mut Arena, base: Address) -> Address {
        let group_of = self.groups(count);
        let (mut members, mut colored) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        (1..self.records.len()).for_each(|number| members[group_of[number]].push(number as u32));
        for (&color, &constraint) in self.colors.iter().zip(&self.constraints) {
            colored[group_of[constraint.first.max(constraint.second) as usize]].push((color, constraint));
        }
        let groups = members.iter().zip(colored).map(|(members, colored)| {
            let spans = colored.chunk_by(|a, b| a.0 == b.0).map(|alike| {
                let constraints = Vec::from_iter(alike.iter().map(|(_, constraint)| *constraint));
                [base + arena.extend(&constraints), alike.len() as u32, 0, 0]
            });
            let spans = Vec::from_iter(spans);
            let (colors, color_count) = (base + arena.extend(&spans), spans.len() as u32);
            ProxyGroup {
                members: base + arena.extend(members),
                member_count: members.len() as u32,
                colors,
                color_count,
            }
        });
        let groups = Vec::from_iter(groups);
        base + arena.extend(&groups)
    }
}
