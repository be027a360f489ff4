//! Steps the soft bodies on the CPU. Bodies are tasks, and so are the patches of a large one. Every sum is taken
//! within a patch and then over the patches in order, so threads change no bit.

mod body_batch;
pub(super) mod contact;
mod external;
pub(super) mod motion;
mod patch_batch;
pub(super) mod points;
mod rounds;
pub(super) mod solver;
mod spring_law;
mod springs;
pub(super) mod support_fit;

use glam::Mat4;
use rayon::prelude::*;

use self::external::ExternalForces;
use self::rounds::Before;
use self::solver::MethodSolver;
use self::spring_law::SpringWords;
use self::support_fit::Gradient;
use super::SoftBodies;
use super::body::SoftBody;
use super::patches::PATCH_POINTS;
use super::records::{ALTERNATES, Body, Frame, GAS, MATCHING, Point, SPRINGS};
use super::support::method::{Action, When};
use super::topology::Topology;
use crate::base::Result;
use crate::base::tasks::in_tasks;
use crate::collision::{NodeContacts, SoftContacts};
use crate::forces::Forces;
use crate::gpu::{Arena, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;

const PATCH_BLOCKS: usize = PATCH_POINTS / LANES;
/// The fewest patches in a task. One takes a few microseconds, which is about what handing it over costs.
const TASK_PATCHES: usize = 3;

/// A body's working values. None is read after the step.
#[derive(Default)]
pub struct Scratch {
    external_forces: Vec<ExternalForces>,
    gradients: Vec<Gradient>,
    sums: Vec<Mat4>,
    /// A method's, within a substep.
    rows: Vec<Row>,
}

/// What every kernel knows about the body that it works on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub step: &'a CpuStep<'a>,
    pub body: &'a Body,
    pub topology: &'a Topology,
    /// Whether this substep takes the colours in reverse.
    pub backward: bool,
    forces: Forces<'a>,
    pub tethers: &'a [Quad],
    /// As `SoftContacts::sums`, from its first node on.
    contact_sums: &'a [Row],
}

impl Context<'_> {
    /// Every other substep is, counted across steps: with an odd number of substeps, odd steps start backward.
    fn is_backward(&self, substep: u32) -> bool {
        self.body.flags & ALTERNATES != 0
            && ((self.step.uniforms.step & self.step.uniforms.substeps) ^ substep) & 1 == 1
    }
}

/// One body, borrowed from the pool for a step or a substep.
struct Task<'a> {
    id: super::SoftId,
    context: Context<'a>,
    soft_body: &'a SoftBody,
    frame: Frame,
    /// Its own, which `frame` is written back to, and those of its methods.
    frames: &'a mut [Frame],
    springs: SpringWords<'a>,
    points: &'a mut [Point],
    embedded: &'a mut [Point],
    /// For each block of `points`, if the body is in contact.
    contacts: &'a mut [NodeContacts],
    scratch: Scratch,
}

/// What to do, and to which bodies.
#[derive(Clone, Copy)]
pub enum Phase {
    /// The whole step of those that are not in contact.
    Alone,
    /// One substep of those that are, up to where contacts are solved. The one past the last ends the step.
    InContact(u32),
}

impl SoftBodies {
    pub fn step_cpu(
        &mut self,
        step: &CpuStep<'_>,
        phase: Phase,
        SoftContacts { in_contact, mut nodes, sums }: SoftContacts<'_>,
    ) -> Result<()> {
        let is_due = |soft_body: &SoftBody| {
            let is_in_contact = in_contact.get(soft_body.frames.start) == Some(&true);
            !soft_body.is_idle() && is_in_contact == matches!(phase, Phase::InContact(_))
        };
        let Some(layout) = self.layout.as_ref().filter(|layout| !layout.bodies.is_empty()) else { return Ok(()) };
        let (tables, frames) = (self.tables.table(), self.frames.host_mut()?);
        let (mut pool, mut taken) = (self.points.host_mut()?, 0);
        let mut tasks = Vec::with_capacity(layout.bodies.len());
        for &(id, address) in layout.bodies.iter().filter(|(id, _)| is_due(&self.bodies[*id])) {
            let (soft_body, body): (_, &Body) = (&self.bodies[id], Arena::get(tables, address));
            let points;
            (points, pool) = pool[soft_body.points.start - taken..].split_at_mut(soft_body.points.len());
            let mut contacts = &mut [][..];
            if let Phase::InContact(_) = phase {
                let rest = &mut nodes[(soft_body.points.start - taken) / LANES..];
                (contacts, nodes) = rest.split_at_mut(points.len() / LANES);
                contacts = &mut contacts[..body.slot_count as usize / LANES];
            }
            taken = soft_body.points.end;
            let context = Context {
                step,
                body,
                forces: Forces::new(tables, body.forces, step.customs, step.uniforms.step, step.uniforms.time),
                topology: &soft_body.topology,
                tethers: &soft_body.tethers.records,
                contact_sums: sums.get(soft_body.points.start..).unwrap_or_default(),
                backward: false,
            };
            let scratch = self.scratch.remove(id).unwrap_or_default();
            let (points, embedded) = points.split_at_mut(body.slot_count as usize);
            let (frame, springs) = (frames[soft_body.frames.start], SpringWords::default());
            tasks.push(Task {
                id,
                context,
                soft_body,
                frame,
                frames: &mut [],
                springs,
                points,
                embedded,
                contacts,
                scratch,
            });
        }
        lend_frames(&mut tasks, frames);
        let run = |tasks: &mut [Task<'_>]| match phase {
            Phase::Alone if tasks.len() >= body_batch::MIN_BODIES => {
                with_simd!(step.level, simd => body_batch::step_body_batch(simd, tasks))
            }
            Phase::Alone => tasks.iter_mut().for_each(Task::step),
            Phase::InContact(substep) => tasks.iter_mut().for_each(|task| task.substep_to_contact(substep)),
        };
        let substeps = if let Phase::Alone = phase { step.uniforms.substeps as usize } else { 1 };
        let is_little_work = tasks.iter().map(|task| task.points.len()).sum::<usize>() * substeps
            < 2 * TASK_PATCHES * PATCH_POINTS
            || matches!(&tasks[..], [task] if task.points.len() <= PATCH_POINTS);
        let alike = tasks.chunk_by_mut(|a, b| matches!(phase, Phase::Alone) && body_batch::are_alike(a, b));
        let groups = alike.flat_map(|alike| alike.chunks_mut(LANES));
        if is_little_work {
            groups.for_each(run);
        } else {
            // Entering the pool once keeps its threads awake from one kernel to the next.
            rayon::scope(|_| groups.collect::<Vec<_>>().into_par_iter().for_each(run));
        }
        for task in tasks {
            task.frames[0] = task.frame;
            self.scratch.insert(task.id, task.scratch);
        }
        Ok(())
    }
}

/// Gives each task its part of the pool.
fn lend_frames<'a>(tasks: &mut [Task<'a>], mut pool: &'a mut [Frame]) {
    let mut in_order = Vec::from_iter(tasks);
    in_order.sort_unstable_by_key(|task| task.soft_body.frames.start);
    let mut taken = 0;
    for task in in_order {
        let body = task.soft_body;
        let own;
        (own, pool) = pool[body.frames.start - taken..].split_at_mut(body.frames.len());
        taken = body.frames.end;
        let [width_rows, length_rows] = body.spring_rows();
        let (frames, words) = own.split_at_mut(own.len() - width_rows - length_rows);
        let (widths, lengths) = bytemuck::cast_slice_mut(words).split_at_mut(width_rows);
        task.frames = frames;
        task.springs = SpringWords { widths, lengths };
    }
}

impl Task<'_> {
    fn step(&mut self) {
        let first = Before::Step(self.begin());
        (0..=self.context.step.uniforms.substeps)
            .fold(first, |before, substep| Before::Substep(self.substep(&before, substep)));
    }

    fn substep_to_contact(&mut self, substep: u32) {
        let before = if substep == 0 { Before::Step(self.begin()) } else { Before::Substep(None) };
        let Some(support) = self.substep(&before, substep) else { return };
        let (context, gradients) = (self.context, &self.scratch.gradients);
        in_tasks(points::rows_mut(self.points).as_chunks_mut().0, 4 * TASK_PATCHES * PATCH_BLOCKS, &|first, blocks| {
            with_simd!(context.step.level, simd => for (block, rows) in (first..).zip(blocks) {
                let mut points = points::Points::load(simd, rows);
                support_fit::apply_support(context, &support, block, &gradients[block], &mut points);
                points.store(rows);
            });
        });
    }

    /// Samples the external forces, fits the rigid motion, and moves the origin.
    fn begin(&mut self) -> motion::RigidMotion {
        let Context { step, body, .. } = self.context;
        let blocks = self.points.len() / LANES;
        self.scratch.external_forces.resize(blocks, ExternalForces::default());
        self.scratch.gradients.resize(blocks, Gradient::default());
        self.scratch.sums.resize(blocks.div_ceil(PATCH_BLOCKS), Mat4::ZERO);

        let motion = motion::fit_motion(body, self.measure_motion(), step.uniforms);
        self.frame.origin += motion.shift;
        motion
    }

    /// Runs `first_round`, the later rounds and the methods' passes, and fits the support. The caller applies that fit.
    fn substep(&mut self, before: &Before, substep: u32) -> Option<support_fit::SupportFit> {
        let Context { step, body, topology, .. } = self.context;
        self.context.backward = self.context.is_backward(substep);
        let first_rows = self.first_round(before, substep);
        if substep == step.uniforms.substeps {
            self.run_passes(When::AfterStep, substep);
            return None;
        }
        if body.flags & SPRINGS != 0 {
            let mut words = self.springs.reborrow();
            words.split_off(|| first_rows);
            (1..topology.round_count())
                .for_each(|round| rounds::later_round(self.context, round, self.points, &mut words));
        }
        self.run_passes(When::Substep, substep);
        (body.flags & (GAS | MATCHING) != 0).then(|| {
            let support = support_fit::fit_support(body, self.frame.rotation, self.measure_support(), step.uniforms.h);
            self.frame.rotation = support.rotation_after();
            support
        })
    }

    fn run_passes(&mut self, when: When, substep: u32) {
        for (method, own) in self.soft_body.methods() {
            let Action::Passes(kernel, _) = method.action else { continue };
            let solve = if when == When::Substep { kernel.solve } else { kernel.after_step };
            solve(&mut MethodSolver {
                context: self.context,
                method,
                frame: self.frame,
                time: substep as f32 * self.context.step.uniforms.h,
                points: self.points,
                embedded: self.embedded,
                frames: &mut self.frames[own],
                forces: &mut self.scratch.gradients,
                scratch: &mut self.scratch.rows,
            });
        }
    }

    fn measure_motion(&mut self) -> Mat4 {
        let (context, origin, points) = (self.context, self.frame.origin, &*self.points);
        sum_patches(
            &mut self.scratch.external_forces,
            &mut self.scratch.sums,
            &|first, external_forces| with_simd!(context.step.level, simd => rounds::measure_motion(simd, context, origin, points, first, external_forces)),
        )
    }

    fn measure_support(&mut self) -> Mat4 {
        let (context, rotation, points) = (self.context, self.frame.rotation, &*self.points);
        sum_patches(
            &mut self.scratch.gradients,
            &mut self.scratch.sums,
            &|first, gradients| with_simd!(context.step.level, simd => support_fit::measure_support(simd, context, rotation, points, first, gradients)),
        )
    }

    /// Runs `rounds::first_round` on every patch. Gives the rows of words that those have.
    fn first_round(&mut self, before: &Before, substep: u32) -> usize {
        let (context, scratch) = (self.context, &self.scratch);
        let round = rounds::FirstRound { before, substep, origin: self.frame.origin, scratch };
        let solve = |(patch, points, contacts, words): (usize, &mut [Point], &mut [NodeContacts], SpringWords<'_>)| {
            with_simd!(context.step.level, simd => rounds::first_round(simd, context, &round, patch, points, contacts, words));
        };
        let (is_small, topology) = (self.points.len() < 2 * TASK_PATCHES * PATCH_POINTS, context.topology);
        let batched = topology.tables.patch_batches.len() * LANES;
        let (mut points, mut contacts, mut patch) = (&mut *self.points, &mut *self.contacts, 0);
        let (all_rows, mut words) = (self.springs.widths.len(), self.springs.reborrow());
        // Each is one patch, or a batch of eight.
        let runs = std::iter::from_fn(|| {
            let (first, count) = (patch, if patch < batched { LANES } else { 1 });
            patch += count;
            let own = points.split_off_mut(..points.len().min(count * PATCH_POINTS)).filter(|own| !own.is_empty())?;
            let contacts = contacts.split_off_mut(..contacts.len().min(count * PATCH_BLOCKS))?;
            Some((first, own, contacts, words.split_off(|| topology.rows_of(&topology.patches(0)[first]))))
        });
        if is_small {
            runs.for_each(solve);
        } else {
            let mut patch_batches: Vec<_> = runs.collect();
            let singles = patch_batches.split_off(batched / LANES);
            rayon::join(
                || patch_batches.into_par_iter().for_each(solve),
                || singles.into_par_iter().with_min_len(TASK_PATCHES).for_each(solve),
            );
        }
        all_rows - words.widths.len()
    }
}

/// Measures each patch, given its first block and its part of `blocks`, and adds up the results in order.
fn sum_patches<T: Send>(
    blocks: &mut [T],
    sums: &mut [Mat4],
    measure: &(impl Fn(usize, &mut [T]) -> Mat4 + Sync),
) -> Mat4 {
    let each = |(patch, (blocks, sum)): (usize, (&mut [T], &mut Mat4))| *sum = measure(patch * PATCH_BLOCKS, blocks);
    if sums.len() < 2 * TASK_PATCHES {
        blocks.chunks_mut(PATCH_BLOCKS).zip(&mut *sums).enumerate().for_each(each);
    } else {
        blocks.par_chunks_mut(PATCH_BLOCKS).zip(&mut *sums).enumerate().with_min_len(TASK_PATCHES).for_each(each);
    }
    sums.iter().sum()
}
