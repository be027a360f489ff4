//! Lays the emitters out in the tables: each step's births, the world's forces, each emitter's records, then the jobs.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;

use super::family::{Family, GROUP_EVENTS};
use super::records::{Births, Emitter, FAMILY_OFFSET, Job, Look, RELATIVE, Spawner};
use super::{EmitterId, EmitterState};
use crate::base::registry::Registry;
use crate::forces::{Environment, ForceDef, ForceList, Owner};
use crate::gpu::{Address, Arena, Quad, WORKGROUP_SIZE, quads};
use crate::lanes::LANES;

/// No job crosses a multiple of this many blocks (16 MiB), so none crosses from one page of the pool to the next.
const PAGE_ALIGNMENT: usize = 1 << 16;

/// One emitter's part of the pool.
pub struct Run {
    pub id: EmitterId,
    pub blocks: Range<usize>,
    /// Of its `Emitter` record.
    pub emitter: Address,
    pub jobs: Range<Address>,
    /// If its particles take substeps, a grain for each slot of its blocks.
    pub grains: Option<Range<usize>>,
    /// Whether it rides on a rigid body.
    pub carried: bool,
    /// Whether it has a parent or a child.
    pub is_relative: bool,
    pub has_trail: bool,
}

/// The relatives that have the same number of ancestors.
pub struct Generation {
    /// Their indices in `Layout::runs`.
    pub runs: Vec<usize>,
    /// For the device: a job for each group of their events, one for each of them that has a parent, and those of their slots.
    pub event_jobs: Range<Address>,
    pub child_jobs: Range<Address>,
    pub jobs: Range<Address>,
}

pub struct Layout {
    /// Differs from that of every other layout, so that what was derived from one can tell that it is stale.
    pub serial: u64,
    pub births: Address,
    pub world_forces: ForceList,
    /// Of the record of each emitter that has any slots.
    pub addresses: SecondaryMap<EmitterId, Address>,
    pub grain_count: usize,
    /// In the order of the pool.
    pub runs: Vec<Run>,
    /// A quad each, in the order of the pool.
    pub jobs: Range<Address>,
    /// Parents first.
    pub generations: Vec<Generation>,
    /// What the device needs for their events.
    pub event_words: u64,
    /// Those of the emitters that have a trail.
    pub trail_jobs: Range<Address>,
    /// The end of the tables.
    pub end: Address,
}

impl Layout {
    /// From the first job of an emitter of grains to the last.
    pub fn grain_jobs(&self) -> Range<Address> {
        let each = self.runs.iter().filter(|run| run.grains.is_some()).map(|run| run.jobs.clone());
        each.reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    pub fn new<'a>(
        emitters: &Registry<EmitterId, EmitterState>,
        environment: &Environment,
        world_forces: impl IntoIterator<Item = &'a ForceDef>,
    ) -> (Self, Vec<Quad>) {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let mut arena = Arena::default();
        let births = arena.extend(&vec![Births::default(); emitters.len()]);
        let world = ForceList::push(&mut arena, world_forces, Owner::World, environment);
        let (mut runs, mut grain_count) = (Vec::with_capacity(emitters.len()), 0);
        let parent_of = |state: &EmitterState| state.def.parent.map(|parent| parent.emitter);
        let parents = FxHashSet::from_iter(emitters.values().filter_map(parent_of));
        for (index, (id, state)) in (0..).zip(emitters).filter(|(_, (_, state))| !state.blocks.is_empty()) {
            let def = &state.def;
            let own = ForceList::push(&mut arena, &def.forces, Owner::At(def.position), environment);
            let cells = arena.extend(&state.cells);
            let grains = def.is_granular().then(|| grain_count..grain_count + state.blocks.len() * LANES);
            let record = Emitter::new(def, environment, world.and(own), births + index * quads::<Births>());
            let is_relative = def.parent.is_some() || parents.contains(&id);
            let flags = record.flags | if is_relative { RELATIVE } else { 0 };
            let ramps = arena.extend(&Look::ramps(def));
            let emitter = arena.push(Emitter { first_grain: grain_count as u32, name: id.name(), flags, ..record });
            grain_count = grains.as_ref().map_or(grain_count, |grains| grains.end);
            arena.push(Spawner::new(def, state.key, cells, state.cells.len() as u32));
            arena.push(Look::new(def, ramps, &state.trail));
            arena.push(state.mount.as_ref().map(|mount| mount.carrier).unwrap_or_default());
            arena.extend(is_relative.then(Family::default).as_slice());
            runs.push(Run {
                id,
                blocks: state.blocks.clone(),
                emitter,
                jobs: 0..0,
                grains,
                carried: state.mount.is_some(),
                is_relative,
                has_trail: def.trail.is_some(),
            });
        }
        runs.sort_unstable_by_key(|run| run.blocks.start);
        let first_job = arena.end();
        for run in &mut runs {
            run.jobs = push_jobs(&mut arena, run, emitters[run.id].def.count);
        }
        let jobs = first_job..arena.end();
        let trail_jobs = copy_jobs(&mut arena, runs.iter().filter(|run| run.has_trail));
        let event_words = link_families(&mut arena, &runs, emitters);
        let generations = generations(&mut arena, &runs, emitters);
        let layout = Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            births,
            world_forces: world,
            addresses: runs.iter().map(|run| (run.id, run.emitter)).collect(),
            grain_count,
            runs,
            jobs,
            generations,
            event_words,
            trail_jobs,
            end: arena.end(),
        };
        (layout, arena.0)
    }

    /// Cuts `jobs` where the pool's pages end: each page's number, and the jobs in it.
    pub fn by_page(
        tables: &[Quad],
        jobs: Range<Address>,
        page_blocks: u32,
    ) -> impl Iterator<Item = (usize, Range<Address>)> {
        let page = move |job: &Job| (job.first_block / page_blocks) as usize;
        let mut next = jobs.start;
        Arena::slice::<Job>(tables, jobs.start, jobs.len() as u32).chunk_by(move |a, b| page(a) == page(b)).map(
            move |jobs| {
                next += jobs.len() as u32;
                (page(&jobs[0]), next - jobs.len() as u32..next)
            },
        )
    }
}

fn push_jobs(arena: &mut Arena, run: &Run, slots: u32) -> Range<Address> {
    let (first_job, mut block) = (arena.end(), run.blocks.start);
    while block < run.blocks.end {
        let end = run
            .blocks
            .end
            .min(block + WORKGROUP_SIZE as usize / LANES)
            .min((block + 1).next_multiple_of(PAGE_ALIGNMENT));
        let first_slot = ((block - run.blocks.start) * LANES) as u32;
        let count = (((end - block) * LANES) as u32).min(slots - first_slot);
        arena.push(Job { emitter: run.emitter, first_slot, first_block: block as u32, count });
        block = end;
    }
    first_job..arena.end()
}

/// Lists the jobs of `runs` again, side by side.
fn copy_jobs<'a>(arena: &mut Arena, runs: impl Iterator<Item = &'a Run>) -> Range<Address> {
    let first = arena.end();
    runs.for_each(|run| arena.0.extend_from_within(run.jobs.start as usize..run.jobs.end as usize));
    first..arena.end()
}

/// Fills in each relative's `Family`, and gives the words that their events take.
fn link_families(arena: &mut Arena, runs: &[Run], emitters: &Registry<EmitterId, EmitterState>) -> u64 {
    let mut children = FxHashMap::<EmitterId, Vec<[Address; 4]>>::default();
    for (run, parent) in runs.iter().filter_map(|run| Some((run, emitters[run.id].def.parent?))) {
        children.entry(parent.emitter).or_default().push([run.emitter, 0, 0, 0]);
    }
    let mut words = 0;
    for run in runs.iter().filter(|run| run.is_relative) {
        let (def, own) = (&emitters[run.id].def, children.remove(&run.id).unwrap_or_default());
        let event_count =
            def.parent.and_then(|parent| emitters.get(parent.emitter)).map_or(0, |parent| 2 * parent.def.count);
        let family = Family {
            event_count,
            events: words as u32,
            tally: run.id.name(),
            children: arena.extend(&own),
            child_count: own.len() as u32,
            ..Family::default()
        };
        words += Family::words(event_count);
        let record = &mut arena.0[(run.emitter + FAMILY_OFFSET) as usize..][..quads::<Family>() as usize];
        record.copy_from_slice(bytemuck::cast_slice(&[family.with(def)]));
    }
    words
}

fn generations(arena: &mut Arena, runs: &[Run], emitters: &Registry<EmitterId, EmitterState>) -> Vec<Generation> {
    let mut relatives = Vec::from_iter((0..runs.len()).filter(|&index| runs[index].is_relative));
    let ancestors = |index: &usize| emitters[runs[*index].id].generation;
    relatives.sort_by_key(ancestors);
    let generation = |own: &[usize]| {
        let children = own.iter().filter(|index| ancestors(index) > 0).map(|&index| runs[index].emitter);
        let first = arena.end();
        for emitter in children.clone() {
            let Family { event_count, .. } = *Arena::get(&arena.0, emitter + FAMILY_OFFSET);
            for first_slot in (0..event_count).step_by(GROUP_EVENTS as usize) {
                arena.push(Job {
                    emitter,
                    first_slot,
                    first_block: 0,
                    count: GROUP_EVENTS.min(event_count - first_slot),
                });
            }
        }
        let event_jobs = first..arena.end();
        children.for_each(|emitter| _ = arena.push(Job { emitter, ..Job::default() }));
        let child_jobs = event_jobs.end..arena.end();
        let jobs = copy_jobs(arena, own.iter().map(|&index| &runs[index]));
        Generation { runs: own.to_vec(), event_jobs, child_jobs, jobs }
    };
    relatives.chunk_by(|a, b| ancestors(a) == ancestors(b)).map(generation).collect()
}
