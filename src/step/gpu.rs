//! Walks the stages for the device. That is done when a layout changes, and gives a plan: a list of dispatches, which each
//! step then records into one compute pass.

use std::collections::VecDeque;
use std::ops::Range;

use super::stage::{Contents, Stage};
use super::{Systems, order};
use crate::base::Result;
use crate::contact::{Contacts, Crowd};
use crate::forces::Customs;
use crate::gpu::{CommandRecorder, Gpu, Launch, Milestone, Pipeline, UNIFORM_STRIDE, Uniform};
use crate::kernel::{GpuStep, ImpulseTable, StepUniforms};
use crate::particles::Particles;
use crate::particles::gpu::Extra;
use crate::soft::{self, SoftBodies};

/// Steps that the device may be behind by. More would only add delay and hold memory.
const STEPS_IN_FLIGHT: usize = 2;

/// The shader that a kernel is in, which also decides the buffers that it is bound to.
#[derive(Clone, Copy)]
pub enum Module {
    /// With one page of the particles' pool.
    Particles {
        page: usize,
    },
    /// The same, and the points of the trails.
    Trails {
        page: usize,
    },
    Soft(soft::gpu::Source),
    Contact,
}

/// What a stage names its kernels to, on the GPU path.
pub struct Planner<'a> {
    pub gpu: &'a Gpu,
    pub particles: &'a Particles,
    pub soft: &'a SoftBodies,
    pub contacts: &'a Contacts,
    pub contents: Contents,
    pub substep: u32,
    stage: &'static str,
    requests: Vec<Request>,
}

/// A dispatch whose pipeline is yet to be built.
struct Request {
    stage: &'static str,
    module: Module,
    entry: String,
    launch: Launch,
}

impl Planner<'_> {
    /// Has the entry point `entry` run with one workgroup for each job of `launch`, if there are any. The kernel finds this
    /// substep added to `launch.substep`.
    pub fn dispatch(&mut self, module: Module, entry: &str, launch: Launch) {
        if launch.job_count > 0 {
            let launch = Launch { substep: self.substep + launch.substep, ..launch };
            self.requests.push(Request { stage: self.stage, module, entry: entry.to_owned(), launch });
        }
    }

    fn walk(&mut self, stages: &[Stage], substep: u32) {
        self.substep = substep;
        for stage in stages {
            if (stage.is_needed)(&self.contents, substep) {
                self.stage = stage.name;
                (stage.gpu)(self);
            }
        }
    }
}

fn requests(gpu: &Gpu, Systems { particles, soft, contacts, .. }: &Systems, contents: Contents) -> Vec<Request> {
    let mut planner = Planner { gpu, particles, soft, contacts, contents, substep: 0, stage: "", requests: Vec::new() };
    if contents.substeps == 0 {
        planner.walk(order::BIRTHS_BETWEEN_STEPS, 0);
        return planner.requests;
    }
    planner.walk(order::BEFORE_SUBSTEPS, 0);
    (0..contents.substeps).for_each(|substep| planner.walk(order::EACH_SUBSTEP, substep));
    planner.walk(order::AFTER_SUBSTEPS, contents.substeps);
    planner.requests
}

struct Dispatch {
    stage: &'static str,
    module: Module,
    pipeline: Pipeline,
    launch: Launch,
}

/// The bind groups of one step, each made ready when a dispatch first needs it.
#[derive(Default)]
struct BindGroups {
    particles: Option<Vec<wgpu::BindGroup>>,
    trails: Option<Vec<wgpu::BindGroup>>,
    soft: Option<wgpu::BindGroup>,
    contact: Option<wgpu::BindGroup>,
}

impl BindGroups {
    fn get(&mut self, module: Module, step: &GpuStep<'_>, systems: &mut Systems) -> Result<&wgpu::BindGroup> {
        fn or_try<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
            Ok(match slot {
                Some(made) => made,
                None => slot.insert(make()?),
            })
        }
        match module {
            Module::Particles { page } => {
                Ok(&or_try(&mut self.particles, || systems.particles.bind_groups(step, Extra::Events))?[page])
            }
            Module::Trails { page } => {
                Ok(&or_try(&mut self.trails, || systems.particles.bind_groups(step, Extra::Trails))?[page])
            }
            Module::Soft(_) => or_try(&mut self.soft, || systems.soft.bind_group(step)),
            Module::Contact => or_try(&mut self.contact, || systems.contacts.bind_group(step, &mut systems.soft)),
        }
    }
}

pub struct Runner {
    gpu: Gpu,
    uniforms: Uniform<StepUniforms>,
    /// The plans end to end, and the launch of each of their dispatches.
    dispatches: Vec<Dispatch>,
    launches: Uniform<Launch>,
    /// A plan for each kind of step that the world may take.
    plans: Vec<(Contents, Range<usize>)>,
    /// The serials of the layouts, and the custom forces, that they were made for.
    planned_for: Option<([u64; 3], Customs)>,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    last_step: Option<Milestone>,
    last_plan: Range<usize>,
}

impl Runner {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            uniforms: Uniform::new(gpu),
            dispatches: Vec::new(),
            launches: Uniform::new(gpu),
            plans: Vec::new(),
            planned_for: None,
            in_flight: VecDeque::new(),
            last_step: None,
            last_plan: 0..0,
        }
    }

    /// Sizes the systems' buffers, and plans again if any layout has changed.
    pub fn prepare(&mut self, systems: &mut Systems, contact_room: f32) -> Result<()> {
        let Systems { particles, soft, contacts, customs, .. } = systems;
        particles.prepare_gpu(&self.gpu, customs)?;
        soft.prepare_gpu(&self.gpu, customs)?;
        contacts.prepare_gpu(&self.gpu, contact_room)?;
        let serials = [particles.layout().serial, soft.layout().serial, contacts.layout().serial];
        if !self.planned_for.as_ref().is_some_and(|(planned, known)| *planned == serials && customs.fit(known)) {
            self.planned_for = Some((serials, customs.clone()));
            self.plan(systems);
        }
        self.gpu.health()
    }

    fn plan(&mut self, systems: &mut Systems) {
        let whole = Contents { crowd: Crowd::ANY, are_asleep: false, ..Contents::of(systems) };
        let layout = systems.contacts.layout();
        let crowds = Vec::from_iter(Crowd::smaller_than(layout.tracked.len()).filter(|_| layout.needs.only_soft_pairs));
        let apart = crowds.into_iter().map(|crowd| Contents { crowd, ..whole });
        let asleep = whole.is_coupled.then_some(Contents { are_asleep: true, ..whole });
        self.dispatches.clear();
        self.plans.clear();
        self.last_plan = 0..0;
        for contents in [whole, whole.births_only()].into_iter().chain(apart).chain(asleep) {
            let start = self.dispatches.len();
            for Request { stage, module, entry, launch } in requests(&self.gpu, systems, contents) {
                let pipeline = match module {
                    Module::Particles { .. } | Module::Trails { .. } => systems.particles.pipeline(&entry),
                    Module::Soft(source) => {
                        systems.soft.pipeline(source, &entry, systems.contacts.layout().needs.reporters > 0)
                    }
                    Module::Contact => systems.contacts.pipeline(&entry),
                };
                self.dispatches.push(Dispatch { stage, module, pipeline, launch });
            }
            self.plans.push((contents, start..self.dispatches.len()));
        }
        self.launches.write(&self.gpu, &Vec::from_iter(self.dispatches.iter().map(|dispatch| dispatch.launch)));
    }

    /// Submits the plan for `contents`, and says how many dispatches it has.
    pub fn run(&mut self, systems: &mut Systems, contents: Contents, mut uniforms: StepUniforms) -> Result<u32> {
        let gpu = &self.gpu;
        if self.in_flight.len() >= STEPS_IN_FLIGHT {
            gpu.wait_for(self.in_flight.pop_front())?;
        }
        let [arena, atomics] = &systems.contacts.upload(&mut uniforms)?;
        let table = (uniforms.impulse_slots > 0)
            .then_some(ImpulseTable { first: uniforms.impulse_table, slots: uniforms.impulse_slots });
        table.inspect(|table| table.clear(gpu, atomics));
        let colliders = &systems.colliders.table.buffer(gpu)?;
        let hits = &systems.hits.words.buffer_mut(gpu)?;
        systems.hits.has_news = true;
        self.uniforms.write(gpu, &[uniforms]);
        let (launches, step_uniforms) = (&self.launches.buffer, &self.uniforms.buffer);
        let step = GpuStep { gpu, launches, uniforms: step_uniforms, colliders, arena, atomics, hits };

        let plan = self.plans.iter().find(|(planned, _)| *planned == contents);
        let plan = plan.expect("`prepare` plans for every kind of step").1.clone();
        let mut profile = systems.profile.take();
        let stages = self.dispatches[plan.clone()].iter().map(|dispatch| dispatch.stage);
        let mut commands =
            CommandRecorder::new(gpu, profile.as_mut().and_then(|profile| profile.time_dispatches(stages)));
        let mut groups = BindGroups::default();
        for (index, Dispatch { module, pipeline, launch, .. }) in plan.clone().zip(&self.dispatches[plan.clone()]) {
            let group = groups.get(*module, &step, systems)?;
            let pass = commands.next(pipeline);
            pass.set_bind_group(0, group, &[index as u32 * UNIFORM_STRIDE]);
            pass.dispatch_workgroups(launch.row_length, launch.job_count.div_ceil(launch.row_length), 1);
        }
        let encoder = commands.finish();
        systems.profile = profile;

        self.in_flight.push_back(match contents.substeps {
            0 => gpu.queue().submit([encoder.finish()]),
            _ => systems.contacts.submit(&step, &uniforms.offsets, encoder)?,
        });
        systems.impulses = table.map(|table| table.take(gpu, atomics, &mut systems.event_spares));
        self.last_step = Some(gpu.milestone());
        self.last_plan = plan.clone();
        gpu.health().map(|()| plan.len() as u32)
    }

    pub fn last_kernels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.dispatches[self.last_plan.clone()].iter().map(|dispatch| (dispatch.stage, &*dispatch.pipeline.name))
    }

    pub fn cover_reads(&mut self) {
        self.last_step = Some(self.gpu.milestone());
    }

    pub fn is_busy(&self) -> bool {
        self.last_step.as_ref().is_some_and(|last| !self.gpu.has_reached(last))
    }

    pub fn wait(&self) -> Result<()> {
        self.gpu.wait()
    }
}
