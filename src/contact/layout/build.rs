//! Makes a layout and its tables.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{Quat, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;

use super::{Entry, Layout, Owner, jobs};
use crate::collision::{
    CLUSTER_NODES, CLUSTER_TRIANGLES, ClusterHeader, Collider, Colliders, FIRST_SUM, Grain, Support,
};
use crate::contact::Things;
use crate::contact::liquid::{CHUNK_BUCKETS, Liquids, SORTED_QUADS, Substance};
use crate::contact::needs::Needs;
use crate::contact::neighbours::{CELL_RADII, GrainMotion, MIN_BUCKETS, Neighbourhood};
use crate::contact::probes::Probes;
use crate::contact::records::*;
use crate::contact::strict::{self, StrictNode};
use crate::forces::Environment;
use crate::gpu::{Address, Arena, Quad, quads};
use crate::kernel::{BufferOffsets, EMITTER_NAME, LiquidOffsets, StrictOffsets};
use crate::rigid::{Body, BodyId, Motion};
use crate::soft::SoftBody;

/// Contacts are searched for this many times a second if grains pile up or a liquid can push, and else once a step.
const GRAIN_SEARCH_RATE: f64 = 240.0;

// The contacts that the device has room for.
const CONTACTS_IN_ANY_WORLD: usize = 100_000;
const CONTACTS_PER_GRAIN: usize = 2;
const CONTACTS_PER_VERTEX: usize = 8;
const CONTACTS_PER_SELF_COLLIDING_VERTEX: usize = 24;
// The neighbours that it has room for, if grains pile up.
const NEIGHBOURS_IN_ANY_WORLD: usize = 200_000;
const NEIGHBOURS_PER_GRAIN: usize = 24;

/// The jobs of a body's vertices or probes, and then of its edges.
fn point_jobs(body: Address, vertex_count: usize, edge_count: usize) -> impl Iterator<Item = Job> {
    let edges = jobs(body, edge_count, 0, 0).map(move |job| Job { first: job.first + vertex_count as u32, ..job });
    jobs(body, vertex_count, 0, 0).chain(edges)
}

/// Where a rigid body's probes are in the tables.
#[derive(Clone, Copy, Default)]
struct WrittenProbes {
    balls: Address,
    ball_count: usize,
    edges: Address,
    edge_count: usize,
}

impl WrittenProbes {
    /// They are from the body's centre of mass and in its axes. A static body's are in the world, since that is its proxy.
    fn new(arena: &mut Arena, body: &Body, spacing: f32) -> Self {
        let Probes { balls, edges, outwards } = Probes::of(&body.properties.def.shape, spacing);
        let (center, rotation) =
            if body.motion == Motion::Static { (body.center, body.rotation) } else { (Vec3::ZERO, Quat::IDENTITY) };
        let placed =
            balls.iter().map(|ball| (center + rotation * (ball.truncate() - body.local_center)).extend(ball.w));
        let turned = outwards.iter().map(|&outward| (rotation * outward).extend(0.0));
        Self {
            balls: arena.extend(&Vec::from_iter(placed.chain(turned))),
            ball_count: balls.len(),
            edges: arena.extend(&edges),
            edge_count: edges.len(),
        }
    }
}

/// A layout being made.
#[derive(Default)]
struct Builder {
    arena: Arena,
    cluster_jobs: Vec<Job>,
    vertex_jobs: Vec<Job>,
    grain_jobs: Vec<Job>,
    probe_jobs: Vec<Job>,
    pins: Vec<Pin>,
    entries: Vec<Entry>,
    tracked: Vec<(Owner, Range<usize>)>,
    rigid: Vec<BodyId>,
    rigid_addresses: SecondaryMap<BodyId, Address>,
    accumulator_count: usize,
    node_count: usize,
    mesh_quads: usize,
    contact_count: usize,
    piling_count: usize,
}

impl Builder {
    /// Adds the bodies that points can push or are pinned to, and those that are narrow or sharp enough to need probes.
    fn add_rigid(
        &mut self,
        things: &Things<'_>,
        colliders: &Colliders,
        needs: &Needs,
        held: &FxHashSet<BodyId>,
        environment: &Environment,
    ) {
        // Copies of a moving body follow each other, and share their probes.
        let mut last_probed: Option<(&Body, WrittenProbes)> = None;
        // Points meet a mesh that deforms as they do a static one.
        for (id, body) in things.bodies.store.iter().filter(|(_, body)| body.deforming().is_none()) {
            let (shape, is_static) = (&body.properties.def.shape, body.motion == Motion::Static);
            let has_proxy = held.contains(&id) || (body.is_dynamic() && body.properties.def.is_solid());
            let is_probed = needs.soft.meets_body(body)
                && body.bounding_radius.is_finite()
                && (has_proxy || needs.must_probe(shape));
            if !(has_proxy || is_probed) {
                continue;
            }
            let is_alike = |(last, ..): &(&Body, _)| {
                !is_static && last.local_center == body.local_center && last.properties.def.shape.is_same_as(shape)
            };
            let probes = match last_probed.filter(is_alike) {
                _ if !is_probed => WrittenProbes::default(),
                Some((_, probes)) => probes,
                None => {
                    let probes = WrittenProbes::new(&mut self.arena, body, needs.spacing);
                    last_probed = (!is_static).then_some((body, probes));
                    probes
                }
            };
            let collider = Collider::of(id, body, environment);
            let address = self.arena.push(ContactBody {
                kind: BodyKind::RIGID,
                flags: COLLIDES | PUSHES,
                first: self.rigid.len() as u32,
                first_accumulator: self.accumulator_count as u32,
                first_list: self.accumulator_count as u32,
                origin: -body.local_center,
                vertices: probes.balls,
                vertex_count: probes.ball_count as u32,
                edges: probes.edges,
                triangles: colliders.mesh_tree(shape).unwrap_or(0),
                name: collider.name,
                log_name: collider.name,
                extent: collider.extent,
                radius: collider.rounding,
                shape: collider.kind,
                sqrt_friction: collider.sqrt_friction,
                restitution: collider.restitution,
                layers: collider.layers,
                collides_with: collider.collides_with,
                ..ContactBody::default()
            });
            let probe_count = probes.ball_count + probes.edge_count;
            self.probe_jobs.extend(point_jobs(address, probes.ball_count, probes.edge_count));
            self.accumulator_count += probe_count;
            self.rigid.push(id);
            self.rigid_addresses.insert(id, address);
            let point_count = probe_count as u32;
            self.entries.push(Entry { owner: Owner::Rigid(id), address, point_count, accumulators: 0..0 });
        }
    }

    fn add_soft(&mut self, things: &Things<'_>, needs: &Needs, environment: &Environment) {
        let mut written_meshes = FxHashMap::default();
        let is_obstacle = |body: &SoftBody| body.topology.is_closed() && body.def.material.collides;
        let closed_count = things.soft.bodies.values().filter(|body| is_obstacle(body)).count();
        for (id, soft_body) in &things.soft.bodies {
            let (def, topology) = (&soft_body.def, &soft_body.topology);
            let mesh = topology.collision_mesh();
            let vertex_count = mesh.vertex_count as usize;
            let attachments = soft_body.attachments.iter();
            let pinned: Vec<_> =
                attachments.filter_map(|pin| Some((pin, *self.rigid_addresses.get(pin.body)?))).collect();
            let mut holders: Vec<Address> = pinned.iter().map(|(_, holder)| *holder).collect();
            holders.dedup();
            let edges = &mesh.edges[..if needs.is_strict { mesh.edges.len() } else { mesh.feature_count as usize }];
            let point_count = vertex_count + edges.len();
            let write_mesh =
                || [self.arena.extend(&mesh.vertices.0), self.arena.extend(&mesh.triangles), self.arena.extend(edges)];
            let [vertices, triangles, edges] = *written_meshes.entry(Arc::as_ptr(topology)).or_insert_with(write_mesh);
            let (is_solid, [layers, collides_with]) = (topology.solid.is_some(), soft_body.layer_masks());
            let record = ContactBody {
                kind: if is_solid { BodyKind::SOLID } else { BodyKind::SOFT },
                flags: flags(&[
                    (PUSHES, true),
                    (COLLIDES, def.material.collides),
                    (SELF_COLLIDES, def.self_collides || needs.is_strict),
                    (CLOSED, topology.is_closed()),
                    (STRICT, needs.is_strict),
                    (ASLEEP, !def.enabled),
                    (MAY_BE_BURIED, closed_count > usize::from(is_obstacle(soft_body))),
                    // Grains may arrive in any search of the step.
                    (
                        ALWAYS_IN_CONTACT,
                        !pinned.is_empty()
                            || needs.is_strict
                            || needs.largest_grain_radius > 0.0
                            || needs.liquids.any(),
                    ),
                ]),
                first: soft_body.points.start as u32,
                first_accumulator: soft_body.points.start as u32,
                first_list: self.accumulator_count as u32,
                mesh: self.mesh_quads as u32,
                frame: soft_body.frames.start as u32,
                vertices,
                triangles,
                name: id.name(),
                log_name: soft_body.log_name(),
                radius: soft_body.thickness(),
                sqrt_friction: environment.sqrt_friction(&def.material),
                restitution: def.material.restitution,
                layers,
                collides_with,
                holders: self.arena.extend(&holders),
                holder_count: holders.len() as u32,
                exempt: if holders.is_empty() { 0 } else { self.arena.extend(&soft_body.exempt_vertices()) },
                vertex_count: mesh.vertex_count,
                edges,
                triangle_count: mesh.triangles.len() as u32,
                node_count: topology.node_count as u32,
                ..ContactBody::default()
            };
            if needs.coupled_rate.is_some() {
                self.accumulator_count += point_count;
            }
            let address = self.arena.push(record);
            self.pins.extend(pinned.into_iter().map(|(attachment, holder)| Pin {
                body: address,
                node: attachment.slot | NODE,
                holder,
                arm: attachment.arm,
                holds: soft_body.pins.holds(attachment).into(),
                tether: soft_body.tether(attachment.slot),
                ..Pin::default()
            }));
            self.vertex_jobs.extend(point_jobs(address, vertex_count, point_count - vertex_count));
            let (owner, accumulators) = (Owner::Soft(id), soft_body.points.clone());
            self.entries.push(Entry { owner, address, point_count: point_count as u32, accumulators });
            if def.material.collides {
                let first_cluster = self.cluster_jobs.len();
                self.mesh_quads += 2 * vertex_count;
                self.cluster_jobs.extend(jobs(address, mesh.triangles.len(), self.mesh_quads, CLUSTER_TRIANGLES));
                self.mesh_quads += mesh.triangles.len();
                self.tracked.push((owner, first_cluster..self.cluster_jobs.len()));
                let each =
                    if record.has(SELF_COLLIDES) { CONTACTS_PER_SELF_COLLIDING_VERTEX } else { CONTACTS_PER_VERTEX };
                self.contact_count += point_count * each;
            }
        }
    }

    fn add_grains(&mut self, things: &Things<'_>, needs: &Needs, environment: &Environment) {
        let layout = things.particles.layout();
        for (run, grains) in layout.runs.iter().filter_map(|run| Some((run, run.grains.clone()?))) {
            let def = &things.particles.emitters[run.id].def;
            let accumulators = self.accumulator_count + grains.start..self.accumulator_count + grains.end;
            let address = self.arena.push(ContactBody {
                kind: BodyKind::GRAINS,
                flags: flags(&[
                    (COLLIDES, true),
                    (PUSHES, def.pushes_bodies()),
                    (SELF_COLLIDES, def.piles_up()),
                    (LIQUID, def.liquid.is_some()),
                    (REPORTS, def.report_hits),
                    (DIES, def.dies_on_hit),
                ]),
                first: grains.start as u32,
                first_accumulator: accumulators.start as u32,
                first_list: accumulators.start as u32,
                name: run.id.name(),
                log_name: (run.id.name() | EMITTER_NAME) * u32::from(def.pushes_bodies()),
                node_count: def.count,
                sqrt_friction: if def.liquid.is_some() { 0.0 } else { environment.sqrt_friction(&def.material) },
                restitution: def.material.restitution,
                layers: def.layers.0,
                collides_with: def.collides_with.0,
                ..ContactBody::default()
            });
            if needs.liquids.any() {
                self.arena.push(Substance::new(def, needs.liquids, environment));
            }
            let owner = Owner::Emitter(run.id);
            let first_bounds = self.swept_bounds_count();
            self.grain_jobs.extend(jobs(address, def.count as usize, first_bounds, 1));
            self.tracked.push((owner, first_bounds..self.swept_bounds_count()));
            self.entries.push(Entry { owner, address, point_count: def.count, accumulators });
            self.contact_count += match def.liquid {
                // Few of a liquid's particles are at its surface.
                Some(_) => def.count as usize / 2 * usize::from(needs.has_obstacles),
                None => def.count as usize * CONTACTS_PER_GRAIN,
            };
            self.piling_count += if def.piles_up() { def.count as usize } else { 0 };
        }
        self.accumulator_count += layout.grain_count;
    }

    fn swept_bounds_count(&self) -> usize {
        self.cluster_jobs.len() + self.grain_jobs.len()
    }

    /// Shares out the device's arena, which starts with the accumulators, and its atomics.
    fn offsets(&self, things: &Things<'_>, needs: &Needs, frames: usize, environment: &Environment) -> BufferOffsets {
        let (grains, clusters) = (things.particles.layout().grain_count, self.cluster_jobs.len());
        let piles = needs.largest_grain_radius > 0.0;
        let searches_often = piles || (needs.liquids.any() && needs.has_obstacles);
        let searches = if searches_often { (GRAIN_SEARCH_RATE / environment.step_rate).ceil() as u32 } else { 1 };
        let mut powers_of_four = std::iter::successors(Some(1), |leaves| Some(4 * leaves));
        let cluster_leaves = powers_of_four.find(|&leaves| leaves >= clusters).unwrap_or(1);
        let first_cluster_leaf = (cluster_leaves - 1) / 3;
        let mut end = self.accumulator_count;
        let mut allocate = |quads: usize| {
            end += quads;
            u32::try_from(end - quads).unwrap_or(u32::MAX)
        };
        let diagonals = things.soft.bodies.values().map(|soft_body| soft_body.topology.diagonal);
        let buckets = FIRST_SUM + 4 * self.accumulator_count as u32;
        let bucket_count = if piles { (2 * grains).next_power_of_two().max(MIN_BUCKETS) as u32 } else { 0 };
        let (in_piles, neighbours) =
            if piles { (grains, NEIGHBOURS_IN_ANY_WORLD + NEIGHBOURS_PER_GRAIN * self.piling_count) } else { (0, 0) };
        BufferOffsets {
            in_contact: allocate(frames),
            neighbourhoods: allocate(in_piles * quads::<Neighbourhood>() as usize),
            grains: allocate(grains * quads::<Grain>() as usize),
            grain_motions: allocate(2 * in_piles * quads::<GrainMotion>() as usize),
            neighbours_per_contact: neighbours.div_ceil(CONTACTS_IN_ANY_WORLD + self.contact_count) as u32,
            supports: allocate(self.node_count * quads::<Support>() as usize),
            soft_meshes: allocate(self.mesh_quads),
            clusters: allocate(clusters * (quads::<ClusterHeader>() as usize + 2 * CLUSTER_NODES)),
            cluster_count: clusters as u32,
            cluster_tree: allocate(2 * (first_cluster_leaf + cluster_leaves)),
            first_cluster_leaf: first_cluster_leaf as u32,
            order: allocate(clusters.next_power_of_two()),
            cluster_size: diagonals.fold(f32::MAX, f32::min).max(1e-3) / 4.0,
            swept_bounds: allocate(2 * self.swept_bounds_count()),
            contacts: allocate(0),
            buckets,
            bucket_count,
            proxy_sums: buckets + 2 * bucket_count,
            surge_time: if grains > 0 { environment.dt() } else { 0.0 },
            cell: CELL_RADII * needs.largest_grain_radius,
            search_interval: things.soft.layout().substeps.div_ceil(searches),
            ..BufferOffsets::default()
        }
    }
}

/// Puts strict contact's records ahead of the contacts in the arena, and its words ahead of the proxies' sums in the atomics.
fn make_room_for_strict(offsets: &mut BufferOffsets, strict: &mut StrictOffsets, node_count: usize) {
    strict.nodes = offsets.contacts;
    strict.trees = strict.nodes.saturating_add((node_count as u32).saturating_mul(quads::<StrictNode>()));
    offsets.contacts = strict.trees.saturating_add(strict.cluster_count * strict::TREE_QUADS);
    strict.flags = offsets.proxy_sums;
    strict.corrections = strict.flags + strict::FIRST_PASS + strict::PASSES;
    offsets.proxy_sums = strict.corrections + strict.first_rigid_node * strict::CORRECTION_WORDS;
}

/// The same for the liquids, in a world of so many `grains`.
fn make_room_for_liquids(offsets: &mut BufferOffsets, Liquids { spacing, .. }: Liquids, grains: u32) -> LiquidOffsets {
    let bucket_count = (grains / 4).next_power_of_two().max(MIN_BUCKETS as u32).max(CHUNK_BUCKETS);
    let (sorted, counts) = (offsets.contacts, offsets.proxy_sums);
    let (starts, ranks) =
        (sorted.saturating_add(SORTED_QUADS * grains), counts + bucket_count + bucket_count / CHUNK_BUCKETS);
    offsets.contacts = starts.saturating_add(bucket_count / 4 + 1);
    offsets.proxy_sums = ranks + 3 * grains;
    LiquidOffsets { spacing, sorted, capacity: grains, starts, bucket_count, counts, ranks, ..LiquidOffsets::default() }
}

impl Layout {
    /// The layout, and the tables that it describes.
    pub fn new(
        things: &Things<'_>,
        colliders: &Colliders,
        needs: Needs,
        environment: &Environment,
    ) -> (Self, Vec<Quad>) {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let (soft, coupled) = (&things.soft.bodies, needs.coupled_rate.is_some());
        let held: FxHashSet<_> =
            soft.values().flat_map(|soft_body| &soft_body.attachments).map(|pin| pin.body).collect();
        // No contact body is at address 0, which means none.
        let mut builder = Builder { arena: Arena(vec![Quad::ZERO]), ..Builder::default() };
        if coupled {
            // A soft node's accumulator has the node's own index in the pool.
            builder.node_count = soft.values().map(|soft_body| soft_body.points.end).max().unwrap_or(0);
            builder.accumulator_count = builder.node_count;
            builder.add_rigid(things, colliders, &needs, &held, environment);
        }
        if coupled || needs.particles_land {
            builder.add_soft(things, &needs, environment);
            builder.add_grains(things, &needs, environment);
        }
        for pin in &mut builder.pins {
            pin.accumulator = builder.accumulator_count as u32;
            builder.accumulator_count += 1;
        }
        let frame_count = soft.values().map(|soft_body| soft_body.frames.start + 1).max().unwrap_or(0);
        let mut offsets = BufferOffsets {
            coupled: coupled.into(),
            pins: builder.arena.extend(&builder.pins),
            pin_count: builder.pins.len() as u32,
            rigid_substeps: things.bodies.substeps(),
            ..builder.offsets(things, &needs, frame_count, environment)
        };
        let swept_bounds_count = builder.swept_bounds_count();
        let mut arena = builder.arena;
        let (mut strict, mut strict_offsets) = Default::default();
        if needs.is_strict {
            (strict, strict_offsets) = strict::write_tables(&mut arena, &builder.entries, things, builder.node_count);
            make_room_for_strict(&mut offsets, &mut strict_offsets, strict.node_count);
        }
        let mut liquid_offsets = LiquidOffsets::default();
        if needs.liquids.any() {
            liquid_offsets =
                make_room_for_liquids(&mut offsets, needs.liquids, things.particles.layout().grain_count as u32);
        }
        let cluster_jobs = arena.extend(&builder.cluster_jobs)..arena.end();
        let first_point_job = arena.extend(&[builder.probe_jobs.as_slice(), &builder.vertex_jobs].concat());
        let grain_jobs = arena.extend(&builder.grain_jobs)..arena.end();
        let layout = Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            needs,
            offsets,
            strict_offsets,
            strict,
            liquid_offsets,
            substeps: things.soft.layout().substeps,
            cluster_jobs,
            point_jobs: first_point_job..grain_jobs.end,
            grain_jobs,
            last_arrival: soft.values().map(|soft_body| soft_body.first_step).max().unwrap_or(0),
            swept_bounds_count,
            held: builder.rigid.iter().copied().filter(|id| held.contains(id)).collect(),
            has_probes: !builder.probe_jobs.is_empty(),
            has_friction: environment.effects.friction,
            point_addresses: builder.entries[builder.rigid.len()..]
                .iter()
                .map(|entry| (entry.owner, entry.address))
                .collect(),
            entries: builder.entries,
            tracked: if coupled { builder.tracked.into() } else { Arc::default() },
            rigid: builder.rigid,
            rigid_addresses: builder.rigid_addresses,
            accumulator_count: builder.accumulator_count,
            node_count: builder.node_count,
            frame_count,
            contact_count: if coupled { CONTACTS_IN_ANY_WORLD + builder.contact_count } else { 0 },
            table_end: arena.end(),
        };
        (layout, arena.0)
    }
}
