//! Steps the soft bodies on the device.
//!
//! A body of one patch does its whole step in one workgroup, or each substep if it is in contact. A larger one takes a dispatch for each round of each
//! substep, two more for gas and shape matching, and one for each pass of any other method. Either way all bodies
//! share the dispatches.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::SoftBodies;
use super::cpu::motion;
use super::layout::{SLOT_QUADS, SUM_QUADS};
use super::records::{
    self, ATTACHED, COLLIDES, FIELDS, FREE, GAS, HAS_PASSES, Job, MATCHING, MethodRecord, Patch, SOLID, SPRINGS,
    SpringBatch, SpringColor, TETHERED, TearJob,
};
use super::support::method::Kernel;
use super::support::{matching, sparse};
use crate::base::Result;
use crate::forces::Customs;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Bindings, Gpu, Kernels, Pipeline, Quad, quads};
use crate::kernel::{COMMON_BINDINGS, GpuStep};
use crate::{collision, forces, kernel};

fn common_shader(name: &'static str, customs: &Customs) -> Shader {
    forces::declare(Shader::new(name), customs)
        .with(kernel::declare)
        .constant("RUNAWAY", crate::base::limits::RUNAWAY)
        .with(collision::declare)
        .with(records::declare)
        .record::<Job>("tables")
        .record::<Patch>("topology")
        .record::<SpringColor>("topology")
        .constant("TEARS", records::TEARS)
        .constant("YIELDS", records::YIELDS)
        .constant("IN_PIECES", records::IN_PIECES)
        .constant("BROKEN", super::inelastic::BROKEN)
        .constant("SMALLEST_LENGTH", crate::base::limits::SMALLEST_LENGTH)
        .constant("SPRINGS", SPRINGS)
        .constant("FIELDS", FIELDS)
        .constant("COLLIDES", COLLIDES)
        .constant("FREE", FREE)
        .constant("ATTACHED", ATTACHED)
        .constant("GAS", GAS)
        .constant("MATCHING", MATCHING)
        .constant("TETHERED", TETHERED)
        .constant("MOVING_TETHERS", records::MOVING_TETHERS)
        .constant("HAS_PASSES", HAS_PASSES)
        .constant("SOLID", SOLID)
        .constant("SPRING_BATCH_QUADS", quads::<SpringBatch>())
        .constant("ORIGIN_GRID", motion::ORIGIN_GRID)
        .constant("REGULARIZATION", motion::REGULARIZATION)
        .constant("MAX_FIT_ANGLE", matching::MAX_FIT_ANGLE)
        .constant("ASLEEP", records::ASLEEP)
        .constant("ALTERNATES", records::ALTERNATES)
        .constant("SUM_QUADS", SUM_QUADS)
        .constant("SLOT_QUADS", SLOT_QUADS)
        .file(wgsl!("soft/workgroup.wgsl"))
        .file(wgsl!("soft/frames.wgsl"))
        .file(wgsl!("soft/scratch.wgsl"))
        .file(wgsl!("soft/motion.wgsl"))
        .file(wgsl!("soft/external.wgsl"))
        .file(wgsl!("soft/support/gas.wgsl"))
        .file(wgsl!("soft/support/matching.wgsl"))
        .file(wgsl!("soft/support_fit.wgsl"))
        .file(wgsl!("soft/tethers.wgsl"))
        .file(wgsl!("soft/contact.wgsl"))
}

fn stepping_shader(name: &'static str, customs: &Customs, any_inelastic: bool) -> Shader {
    common_shader(name, customs)
        .constant("ANY_INELASTIC", u32::from(any_inelastic))
        .file(wgsl!("soft/springs.wgsl"))
        .file(wgsl!("soft/substep.wgsl"))
}

/// A method's shader, with an entry point `run_NAME` around each of its passes.
fn method_shader(kernel: &Kernel) -> Shader {
    let shader = common_shader(kernel.name, &Customs::default())
        .record::<MethodRecord>("tables")
        .constant("SPARSE_COLUMN_QUADS", quads::<sparse::SparseColumn>())
        .file(wgsl!("soft/pool.wgsl"))
        .file(wgsl!("soft/support/solver.wgsl"))
        .with(kernel.source);
    kernel.entries.iter().fold(shader, |shader, entry| {
        shader.file(&format!(
            "@compute @workgroup_size(WORKGROUP_SIZE)
fn run_{entry}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {{
    if job_index(group) < launch.job_count && !has(load_body(this_job(group).body), ASLEEP) {{
        {entry}(this_solver(group), thread);
    }}
}}"
        ))
    })
}

/// One of the shaders.
#[derive(Clone, Copy)]
pub enum Source {
    Small,
    Large,
    Notes,
    Method(&'static Kernel),
}

impl Source {
    fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Large => "large",
            Self::Notes => "notes",
            Self::Method(kernel) => kernel.name,
        }
    }

    fn shader(self, customs: &Customs, any_inelastic: bool) -> Shader {
        match self {
            Self::Small => stepping_shader("small soft bodies", customs, any_inelastic).file(wgsl!("soft/small.wgsl")),
            Self::Large => stepping_shader("large soft bodies", customs, any_inelastic)
                .file(wgsl!("soft/pool.wgsl"))
                .file(wgsl!("soft/large.wgsl")),
            Self::Notes => common_shader("tears", &Customs::default())
                .record::<TearJob>("tables")
                .constant("SPRINGS_PER_NOTE", super::tearing::SPRINGS_PER_NOTE as u32)
                .file(wgsl!("soft/pool.wgsl"))
                .file(wgsl!("soft/tearing/notes.wgsl")),
            Self::Method(kernel) => method_shader(kernel),
        }
    }
}

/// Every shader of the soft bodies.
#[cfg(test)]
pub fn shaders() -> Vec<Shader> {
    use super::bending::{hinges, quadratic};
    let methods = super::Support::all().into_iter().flat_map(|support| support.kernels()).copied();
    let methods = methods.chain([&quadratic::KERNEL, &hinges::KERNEL, &super::pieces::KERNEL]).map(Source::Method);
    let plain = [Source::Small, Source::Large, Source::Notes].into_iter().chain(methods).map(|source| (source, false));
    let all = plain.chain([(Source::Small, true), (Source::Large, true)]);
    all.map(|(source, any_inelastic)| source.shader(&Customs::default(), any_inelastic))
        .chain([kernel::with_impulse_log(Source::Small.shader(&Customs::default(), false))])
        .collect()
}

pub struct Passes {
    gpu: Gpu,
    customs: Customs,
    bindings: Bindings,
    /// By the name of the shader, whether its points are coherent, whether its springs can flow and break, and whether it logs impulses.
    kernels: FxHashMap<(&'static str, [bool; 3]), Kernels>,
    scratch: wgpu::Buffer,
}

fn scratch_buffer(gpu: &Gpu, bytes: u64) -> wgpu::Buffer {
    gpu.buffer("soft-body scratch", bytes, wgpu::BufferUsages::STORAGE)
}

impl Passes {
    fn new(gpu: &Gpu, customs: &Customs) -> Self {
        use Access::{Read, ReadWrite};
        let accesses = [&COMMON_BINDINGS[..], &[ReadWrite, ReadWrite, Read, ReadWrite]].concat();
        Self {
            gpu: gpu.clone(),
            customs: customs.clone(),
            bindings: Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &accesses),
            kernels: FxHashMap::default(),
            scratch: scratch_buffer(gpu, size_of::<Quad>() as u64),
        }
    }
}

impl SoftBodies {
    /// Readies the shaders for `customs`, and makes the scratch large enough.
    pub fn prepare_gpu(&mut self, gpu: &Gpu, customs: &Customs) -> Result<()> {
        if self.bodies.is_empty() {
            return Ok(());
        }
        let scratch_bytes = u64::from(self.layout().scratch_quads) * size_of::<Quad>() as u64;
        gpu.check_binding("working values of the soft bodies", scratch_bytes)?;
        self.passes.take_if(|passes| !(passes.gpu.is(gpu) && customs.fit(&passes.customs)));
        let passes = self.passes.get_or_insert_with(|| Passes::new(gpu, customs));
        if scratch_bytes > passes.scratch.size() {
            passes.scratch = scratch_buffer(gpu, scratch_bytes);
        }
        Ok(())
    }

    fn passes(&mut self) -> &mut Passes {
        self.passes.as_mut().expect("the GPU runner prepares the soft bodies before it uses them")
    }

    pub fn pipeline(&mut self, source: Source, entry: &str, logs: bool) -> Pipeline {
        let any_inelastic = matches!(source, Source::Small | Source::Large) && self.layout().any_inelastic;
        // The threads of a solid's sweeps hand the nodes to each other.
        let is_coherent = matches!(entry, "run_sweep_all" | "run_collide_all");
        let Passes { gpu, customs, bindings, kernels, .. } = self.passes();
        let compile = || {
            let shader = source.shader(customs, any_inelastic);
            let shader = if logs { kernel::with_impulse_log(shader) } else { shader };
            Kernels::new(gpu, &if is_coherent { shader.with_coherent("points", gpu) } else { shader }, bindings)
        };
        kernels.entry((source.name(), [is_coherent, any_inelastic, logs])).or_insert_with(compile).get(gpu, entry)
    }

    /// The buffer of every topology. It is filled again only when the set of them changes.
    pub fn topology_buffer(&mut self, gpu: &Gpu) -> Result<wgpu::Buffer> {
        let wanted = self.layout().topology_groups.iter().map(|group| &group.topology);
        if !wanted.clone().map(Arc::as_ptr).eq(self.packed.iter().map(Arc::as_ptr)) {
            self.packed = wanted.cloned().collect();
            self.topologies.replace(self.packed.iter().flat_map(|topology| &topology.quads).copied().collect());
        }
        self.topologies.buffer(gpu)
    }

    pub fn bind_group(&mut self, step: &GpuStep<'_>) -> Result<wgpu::BindGroup> {
        let gpu = step.gpu;
        let tables = self.tables.buffer(gpu)?;
        let topology = self.topology_buffer(gpu)?;
        let points = self.points.buffer_mut(gpu)?;
        let frames = self.frames.buffer_mut(gpu)?;
        let Passes { bindings, scratch, .. } = self.passes();
        Ok(bindings.group(gpu, 0, &step.buffers(&tables, &[&points, &frames, &topology, scratch])))
    }
}
