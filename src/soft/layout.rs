//! Lays the soft bodies out in the tables, and sorts their patches into the jobs of each pass.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::body::SoftBody;
use super::records::{Body, GAS, Job, MATCHING, MethodRecord, Patch, SMALL, SPRINGS};
use super::support::method::{Action, Kernel, MethodInstance, When};
use super::tearing;
use super::topology::Topology;
use super::{SoftId, SubstepPolicy, Substeps};
use crate::base::registry::Registry;
use crate::forces::{Environment, ForceDef, ForceList, ForceListShape, Owner};
use crate::gpu::drivers::SUBSTEPS_AT_ONCE;
use crate::gpu::{Address, Arena, Launch, Quad, quads};

/// The quads of one matrix in a body's scratch. See `shaders/soft/scratch.wgsl`.
pub const SUM_QUADS: u32 = 4;
/// The quads of scratch for each slot: acceleration, the air's velocity, the normal, and the volume's gradient.
pub const SLOT_QUADS: u32 = 4;

/// Bodies that share a topology. Their records are neighbours, so that one call draws them all.
pub struct TopologyGroup {
    pub topology: Arc<Topology>,
    /// Where its topology is in the arena of them all.
    pub address: Address,
    pub members: Vec<SoftId>,
}

/// The patches of some bodies' first round, and one job for each of those bodies.
#[derive(Clone, Copy)]
pub struct PatchJobs {
    pub patches: Launch,
    pub bodies: Launch,
}

/// One pass of one method, for every body that has it.
pub struct MethodPass {
    pub kernel: &'static Kernel,
    pub entry: &'static str,
    pub when: When,
    pub launch: Launch,
}

/// Where the records that an edit rewrites are.
pub struct BodyAddresses {
    pub record: Address,
    pub tethers: Address,
    /// Of the `MethodRecord` of each method that has passes, in their order.
    pub methods: SmallVec<[Address; 2]>,
}

pub struct Layout {
    /// Differs from that of every other layout, so that what was derived from one can tell that it is stale.
    pub serial: u64,
    pub policy: SubstepPolicy,
    pub substeps: u32,
    /// How many bodies need all of those. It is `None` if the count is fixed, or is the least that contact allows.
    limiting_bodies: Option<usize>,
    pub world_forces: ForceList,
    pub addresses: SecondaryMap<SoftId, BodyAddresses>,
    pub topology_groups: Vec<TopologyGroup>,
    /// Each body and its record, in the order of the pool.
    pub bodies: Vec<(SoftId, Address)>,
    /// The bodies that are pinned to a deforming mesh.
    pub riding: Vec<SoftId>,
    /// The bodies that have `cuts`.
    pub cutting: Vec<SoftId>,
    /// Each is a `TearJob`, for the body at the same place in `noted`.
    pub tear_jobs: Launch,
    pub noted: Arc<[tearing::Noted]>,
    /// Whether the springs of any can flow or break.
    pub any_inelastic: bool,
    /// The bodies that are one patch, and have no passes.
    pub small: Launch,
    /// All the others.
    pub large: PatchJobs,
    /// Those of them that have gas or rotating shape matching.
    pub supported: PatchJobs,
    /// Their second round, third, and so on.
    pub later_rounds: Vec<Launch>,
    pub method_passes: Vec<MethodPass>,
    pub scratch_quads: u32,
    /// Whether every body is small, and no force but wind acts on any.
    pub is_small_and_unforced: bool,
}

/// A body's record, where that is, and its topology.
type Placed<'a> = (Address, Body, &'a Topology);

impl Layout {
    pub fn new<'a>(
        bodies: &Registry<SoftId, SoftBody>,
        environment: &Environment,
        policy: SubstepPolicy,
        world_forces: impl IntoIterator<Item = &'a ForceDef>,
        first_note: u32,
    ) -> (Self, Vec<Quad>) {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let substeps = policy.count(bodies.values(), environment.step_rate);
        let is_limited = substeps > policy.count([].into_iter(), environment.step_rate);
        let limiting = bodies.values().filter(|body| body.substeps_needed(environment.step_rate) == substeps);
        let h = environment.dt() / substeps as f32;
        let mut arena = Arena::default();
        let world_forces: Vec<_> = world_forces.into_iter().collect();
        let world = ForceList::push(&mut arena, world_forces.iter().copied(), Owner::World, environment);
        let forces = bodies.values().flat_map(|soft_body| &soft_body.def.forces).chain(world_forces);
        let only_wind = ForceListShape::of(forces).is_only_wind;
        let takes_substep_dispatches = |body: &Body| body.flags & SMALL == 0 || policy.coupled_rate.is_some();
        let mut topology_groups = topology_groups(bodies);
        let (mut placed, mut order, mut scratch_quads) = (Vec::<Placed<'_>>::new(), Vec::new(), 0);
        for group in &mut topology_groups {
            let own = |id: &SoftId| {
                let SoftBody { def, tethers, .. } = &bodies[*id];
                let forces = ForceList::push(&mut arena, &def.forces, Owner::At(def.position), environment);
                (world.and(forces), arena.extend(&tethers.records))
            };
            let lists: Vec<_> = group.members.iter().map(own).collect();
            for (&id, (forces, tethers)) in group.members.iter().zip(lists) {
                let record = bodies[id].record(environment, h, forces);
                let body = Body { tethers, topology: group.address, scratch: scratch_quads, ..record };
                if takes_substep_dispatches(&body) || substeps > SUBSTEPS_AT_ONCE {
                    scratch_quads += SUM_QUADS * (2 + body.patch_count) + SLOT_QUADS * body.slot_count;
                }
                order.push((id, arena.end()));
                placed.push((arena.push(body), body, &bodies[id].topology));
            }
        }
        order.sort_unstable_by_key(|(id, _)| bodies[*id].points.start);

        let small: Vec<_> = placed.iter().copied().filter(|(_, body, _)| body.flags & SMALL != 0).collect();
        let large: Vec<_> = placed.into_iter().filter(|(_, body, _)| body.flags & SMALL == 0).collect();
        let with =
            |flags: u32| large.iter().copied().filter(|(_, body, _)| body.flags & flags != 0).collect::<Vec<_>>();
        let (supported, sprung) = (with(GAS | MATCHING), with(SPRINGS));
        let rounds = sprung.iter().map(|(_, _, topology)| topology.round_count()).max().unwrap_or(0);
        let mut addresses = SecondaryMap::with_capacity(bodies.capacity());
        let (tear_jobs, noted) = tearing::push_jobs(&mut arena, bodies, first_note);
        let layout = Self {
            tear_jobs,
            noted,
            cutting: bodies.iter().filter(|(_, body)| !body.def.cuts.is_empty()).map(|(id, _)| id).collect(),
            any_inelastic: bodies.values().any(|body| body.spring_rows()[0] > 0),
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            is_small_and_unforced: only_wind && small.len() == order.len(),
            policy,
            substeps,
            limiting_bodies: is_limited.then(|| limiting.count()),
            world_forces: world,
            topology_groups,
            method_passes: push_method_passes(&mut arena, bodies, &order, &mut addresses, &mut scratch_quads),
            addresses,
            bodies: order,
            riding: bodies.iter().filter(|(_, body)| body.pins.any_rides()).map(|(id, _)| id).collect(),
            small: push_jobs(&mut arena, &small, 0, 1),
            large: PatchJobs::push(&mut arena, &large),
            supported: PatchJobs::push(&mut arena, &supported),
            later_rounds: (1..rounds).map(|round| push_jobs(&mut arena, &sprung, round, usize::MAX)).collect(),
            scratch_quads,
        };
        (layout, arena.0)
    }

    /// Notes that a body which needed `old` substeps now needs `new`, and says whether the world's count still holds.
    pub fn admit_need(&mut self, old: u32, new: u32) -> bool {
        if let Some(limiting) = &mut self.limiting_bodies {
            *limiting = *limiting + usize::from(new == self.substeps) - usize::from(old == self.substeps);
        }
        self.policy.substeps != Substeps::Auto || (new <= self.substeps && self.limiting_bodies != Some(0))
    }
}

impl PatchJobs {
    fn push(arena: &mut Arena, bodies: &[Placed<'_>]) -> Self {
        Self { patches: push_jobs(arena, bodies, 0, usize::MAX), bodies: push_jobs(arena, bodies, 0, 1) }
    }
}

/// Writes each body's `MethodRecord`s, and gathers the jobs of each pass of each method.
fn push_method_passes(
    arena: &mut Arena,
    bodies: &Registry<SoftId, SoftBody>,
    records: &[(SoftId, Address)],
    addresses: &mut SecondaryMap<SoftId, BodyAddresses>,
    scratch_quads: &mut u32,
) -> Vec<MethodPass> {
    let (mut written, mut method_passes) = (FxHashMap::default(), BTreeMap::new());
    for &(id, body) in records {
        let tethers = Arena::get::<Body>(&arena.0, body).tethers;
        let mut own = BodyAddresses { record: body, tethers, methods: SmallVec::new() };
        for (method, frames) in bodies[id].methods() {
            let Action::Passes(kernel, passes) = &method.action else { continue };
            // Copies share a table, unless an edit of one would have to rewrite it.
            let data = match method.data_holds_forces {
                true => arena.extend(&method.data),
                false => *written.entry(std::ptr::from_ref(method)).or_insert_with(|| arena.extend(&method.data)),
            };
            let MethodInstance { list, count, params, more_params, corner_lists, .. } = *method;
            let (scratch, spare) = (*scratch_quads, glam::Vec2::ZERO);
            *scratch_quads += method.scratch_quads;
            let first_frame = (bodies[id].frames.start + frames.start) as u32;
            let address = arena.push(MethodRecord {
                data,
                list,
                count,
                first_frame,
                params,
                more_params,
                scratch,
                corner_lists,
                spare,
            });
            own.methods.push(address);
            for (number, pass) in (0..).zip(passes) {
                let key = (pass.when, method.rank, number, pass.entry, kernel.name);
                let (_, jobs) = method_passes.entry(key).or_insert((*kernel, Vec::new()));
                jobs.extend((0..pass.groups).map(|index| Job { body, address, index, pass_index: number }));
            }
        }
        addresses.insert(id, own);
    }
    let method_pass = |((when, _, _, entry, _), (kernel, jobs)): (_, (_, Vec<Job>))| MethodPass {
        kernel,
        entry,
        when,
        launch: Launch::new(arena.extend(&jobs), jobs.len() as u32),
    };
    method_passes.into_iter().map(method_pass).collect()
}

fn topology_groups(bodies: &Registry<SoftId, SoftBody>) -> Vec<TopologyGroup> {
    let (mut topology_groups, mut numbers, mut address) = (Vec::new(), FxHashMap::default(), 0);
    for (id, SoftBody { topology, .. }) in bodies {
        let number = *numbers.entry(Arc::as_ptr(topology)).or_insert_with(|| {
            topology_groups.push(TopologyGroup { topology: Arc::clone(topology), address, members: Vec::new() });
            address += topology.quads.len() as Address;
            topology_groups.len() - 1
        });
        topology_groups[number].members.push(id);
    }
    topology_groups
}

/// A job for each of the first `most` patches that each body has in `round`.
fn push_jobs(arena: &mut Arena, bodies: &[Placed<'_>], round: usize, most: usize) -> Launch {
    let first = arena.end();
    for &(body, ref record, topology) in bodies {
        let patches = topology.tables.rounds.get(round).cloned().unwrap_or_default().step_by(quads::<Patch>() as usize);
        for (index, patch) in (0..).zip(patches.take(most)) {
            arena.push(Job { body, address: record.topology + patch, index, pass_index: 0 });
        }
    }
    Launch::new(first, arena.end() - first)
}
