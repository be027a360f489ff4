//! Draws the overlays of soft bodies from the simulation's own buffers, so that nothing is read back. The CPU lists only what does not
//! change as the world runs.

use glam::{Quat, Vec3};

use super::lines::{self, packed};
use super::model::Model;
use super::pipeline::{Draw, Frame, PipelineSet};
use crate::base::{Color, Result};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Access, Address, Arena, Bindings, Gpu, Kernels, Mirror, Quad, WORKGROUP_SIZE, quads};
use crate::soft::support::method::{GoalRotation, MatchedPart};
use crate::soft::{SoftBodies, records};
use crate::world::World;

/// The most lines of one overlay, and the most groups of goals.
pub const MAX_LINES: usize = 300_000;
const MAX_GROUPS: usize = 65_535;
/// A spring has the full colour when it is stretched or squeezed by this share.
pub const FULL_STRAIN: f32 = 0.1;
pub const SQUEEZED_COLOR: Color = Color([0x14, 0x6e, 0xff]);
pub const SLACK_COLOR: Color = Color([0xeb; 3]);
pub const STRETCHED_COLOR: Color = Color([0xff, 0x28, 0x14]);
pub const GOAL_COLOR: Color = Color([0xff, 0xf0, 0x60]);
pub const CONTACT_COLOR: Color = Color([0xff, 0x30, 0xc8]);
/// Half of a contact's line, over the camera's distance from its target.
pub const CONTACT_LENGTH: f32 = 0.008;

shared! {
    /// Its ends are in the pool of points.
    #[repr(align(16))]
    pub struct DrawnSpring {
        pub start: u32,
        pub end: u32,
        pub frame: u32,
        /// m.
        pub rest_length: f32,
    }
}

shared! {
    /// Goals that share a centre and a rotation.
    #[repr(align(16))]
    pub struct GoalGroup {
        pub first: Address,
        pub count: u32,
        /// The frames whose rotations turn their arms, one after the other.
        pub first_turn: u32,
        pub turn_count: u32,
    }
}

shared! {
    #[repr(align(16))]
    pub struct DrawnGoal {
        pub arm: Vec3,
        /// Of the mass.
        pub share: f32,
        pub point: u32,
        pub frame: u32,
        pub group: u32,
        pub spare: u32,
    }
}

/// Which are shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Shown {
    pub springs: bool,
    pub goals: bool,
    /// Only on the GPU path.
    pub contacts: bool,
}

/// That of the springs and the goals, and that of the contacts.
pub fn shaders() -> [Shader; 2] {
    let start = |name| lines::line_shader(name).declare::<records::Point>().declare::<records::Frame>();
    let colors =
        [("SQUEEZED", SQUEEZED_COLOR), ("SLACK", SLACK_COLOR), ("STRETCHED", STRETCHED_COLOR), ("GOAL", GOAL_COLOR)];
    let soft = colors.into_iter().fold(start("springs and goals"), |shader, (name, color)| {
        shader.constant(&format!("{name}_COLOR"), packed(color))
    });
    [
        soft.record::<DrawnSpring>("tables")
            .record::<GoalGroup>("tables")
            .record::<DrawnGoal>("tables")
            .constant("FULL_STRAIN", FULL_STRAIN)
            .constant("WORKGROUP_SIZE", WORKGROUP_SIZE)
            .file(wgsl!("render/overlays/soft.wgsl")),
        start("drawn contacts")
            .with(crate::contact::gpu::declare_list)
            .constant("CONTACT_COLOR", packed(CONTACT_COLOR))
            .constant("CONTACT_LENGTH", CONTACT_LENGTH)
            .file(wgsl!("render/overlays/contacts.wgsl")),
    ]
}

/// Each listed spring, and each edge of a solid's hull.
fn springs(soft: &SoftBodies) -> impl Iterator<Item = DrawnSpring> {
    soft.bodies.values().filter(|body| body.def.enabled).flat_map(|body| {
        let topology = &body.topology;
        let hull = topology.solid.iter().flat_map(|_| topology.hull()).flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let support = body.methods.iter().flat_map(|method| &method.springs);
        topology.springs.iter().chain(support).copied().chain(hull.filter(|[a, b]| a < b)).map(|ends| {
            let [start, end] = ends.map(|slot| body.points.start as u32 + slot);
            DrawnSpring { start, end, frame: body.frames.start as u32, rest_length: topology.rest_distance(ends) }
        })
    })
}

/// Each group's `first` is an index among the goals.
fn goals(soft: &SoftBodies) -> (Vec<GoalGroup>, Vec<DrawnGoal>) {
    let (mut groups, mut goals) = (Vec::new(), Vec::new());
    for body in soft.bodies.values().filter(|body| body.def.enabled) {
        let (frame, first_point) = (body.frames.start as u32, body.points.start as u32);
        for (method, own_frames) in body.methods() {
            for MatchedPart { rotation, arms } in (method.goals)(method, &body.topology) {
                if groups.len() == MAX_GROUPS || goals.len() >= MAX_LINES {
                    return (groups, goals);
                }
                let (fixed, first_turn, turn_count) = match rotation {
                    GoalRotation::Fixed(rotation) => (rotation, 0, 0),
                    GoalRotation::Body => (Quat::IDENTITY, frame, 1),
                    GoalRotation::Frames(first) => (Quat::IDENTITY, frame + own_frames.start as u32 + first, 2),
                };
                let group = groups.len() as u32;
                groups.push(GoalGroup { first: goals.len() as u32, count: arms.len() as u32, first_turn, turn_count });
                goals.extend(arms.into_iter().map(|(slot, arm)| DrawnGoal {
                    arm: fixed * arm.truncate(),
                    share: arm.w,
                    point: first_point + slot,
                    frame,
                    group,
                    spare: 0,
                }));
            }
        }
    }
    (groups, goals)
}

pub struct Overlays {
    pub shown: Shown,
    soft: PipelineSet,
    contacts: PipelineSet,
    kernels: Kernels,
    bindings: Bindings,
    tables: Mirror<Quad>,
    centers: wgpu::Buffer,
}

impl Overlays {
    pub fn new(gpu: &Gpu) -> Self {
        let [soft, contacts] = shaders();
        let bindings = Bindings::new(
            gpu,
            wgpu::ShaderStages::COMPUTE,
            &[Access::Read, Access::Read, Access::Read, Access::ReadWrite],
        );
        let unused = Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &[]);
        Self {
            shown: Shown::default(),
            kernels: Kernels::with_groups(gpu, &soft, &[&unused.layout, &bindings.layout]),
            soft: PipelineSet::new(gpu, &soft, 4, None),
            contacts: PipelineSet::new(gpu, &contacts, 5, None),
            bindings,
            tables: Mirror::new("overlays"),
            centers: gpu.storage("centres of goals", (MAX_GROUPS * size_of::<Quad>()) as u64),
        }
    }

    pub fn collect_calls(
        &mut self,
        frame: &mut Frame<'_>,
        world: &mut World,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let (context, step, soft) = (frame.context, world.steps(), &mut world.systems.soft);
        if soft.bodies.is_empty() || self.shown == Shown::default() {
            return Ok(());
        }
        let gpu = &context.gpu;
        let (points, frames) = (soft.points.buffer(gpu)?, soft.frames.buffer(gpu)?);
        let (mut groups, goals) = if self.shown.goals { goals(soft) } else { Default::default() };
        let springs = Vec::from_iter(springs(soft).take(if self.shown.springs { MAX_LINES } else { 0 }));
        let first_goal = groups.len() as u32 * quads::<GoalGroup>();
        groups.iter_mut().for_each(|group| group.first = first_goal + group.first * quads::<DrawnGoal>());
        let mut arena = Arena::default();
        arena.extend(&groups);
        arena.extend(&goals);
        let first_spring = arena.extend(&springs);
        self.tables.replace(arena.0);
        let buffers = [&self.tables.buffer(gpu)?, &points, &frames, &self.centers];
        if !groups.is_empty() {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.kernels.get(gpu, "find_centers").raw);
            pass.set_bind_group(1, &self.bindings.group(gpu, 0, &buffers), &[]);
            pass.dispatch_workgroups(groups.len() as u32, 1, 1);
        }

        let storage = self.soft.storage.group(gpu, 0, &buffers);
        for (vertex, first, count) in
            [("spring_vertex", first_spring, springs.len()), ("goal_vertex", first_goal, 2 * goals.len())]
        {
            for technique in lines::techniques(vertex).iter().filter(|_| count > 0) {
                frame.draws.push(Draw::new(
                    self.soft.pipelines(context, technique),
                    &storage,
                    Model::numbered(6 * count as u32),
                    first,
                    1,
                ));
            }
        }
        let Some(list) = world.systems.contacts.on_device(gpu, step)?.filter(|_| self.shown.contacts) else {
            return Ok(());
        };
        let storage =
            self.contacts.storage.group(gpu, 0, &Vec::from_iter(list.buffers.iter().chain([&points, &frames])));
        for technique in &lines::techniques("contact_vertex") {
            let model = Model::numbered(6 * list.capacity.min(MAX_LINES as u32));
            let mut draw = Draw::new(self.contacts.pipelines(context, technique), &storage, model, list.first, 1);
            draw.call.slots = list.count_word;
            frame.draws.push(draw);
        }
        Ok(())
    }
}
