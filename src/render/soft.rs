//! Draws soft bodies from the simulation's pool. Bodies of one shape are instances of one draw call.

use std::sync::Arc;

use super::model::{Cache, Model, upload};
use super::pipeline::{Draw, PipelineSet, RenderContext, RenderQueue, Technique};
use super::previous::PreviousState;
use super::view::{self, CallUniforms};
use crate::base::Result;
use crate::geometry::Shape;
use crate::gpu::Gpu;
use crate::gpu::shader::{Shader, wgsl};
use crate::soft::{SoftBodies, SoftId, Topology, records};

const SURFACE: Technique = Technique::new("surface_vertex", "surface_fragment", RenderQueue::Opaque);
const ROPE: Technique = Technique {
    attributes: &wgpu::vertex_attr_array![0 => Uint32x3],
    ..Technique::new("rope_vertex", "rope_fragment", RenderQueue::Cutout)
};
/// Periods of the checker pattern along a sheet's shorter side.
const CHECKER_PERIODS: f32 = 4.0;

pub fn shader() -> Shader {
    view::shader("drawn soft bodies")
        .with(records::declare)
        .file(wgsl!("drivers/opaque.wgsl"))
        .file(wgsl!("render/soft.wgsl"))
}

/// A quad for each spring, and for each point of a network. A vertex is two slots and a corner's index.
fn rope_model(gpu: &Gpu, topology: &Topology) -> Model {
    let beads =
        topology.slots.iter().filter(|_| matches!(topology.shape, Shape::Points { .. })).map(|&slot| [slot, slot]);
    let rectangle = |[a, b]: [u32; 2]| [0, 1, 3, 0, 3, 2].map(|corner| [a, b, corner]);
    let vertices: Vec<[u32; 3]> = topology.springs.iter().copied().chain(beads).flat_map(rectangle).collect();
    Model {
        vertices: Some(upload(gpu, wgpu::BufferUsages::VERTEX, &vertices)),
        ..Model::numbered(vertices.len() as u32)
    }
}

pub struct SoftDrawer {
    pipeline_set: PipelineSet,
    /// By the address of the topology.
    models: Cache<usize, Arc<Topology>>,
}

impl SoftDrawer {
    pub fn new(gpu: &Gpu) -> Self {
        Self { pipeline_set: PipelineSet::new(gpu, &shader(), 6), models: Cache::default() }
    }

    pub fn collect_calls(
        &mut self,
        context: &RenderContext,
        soft: &mut SoftBodies,
        previous: &PreviousState,
        draws: &mut Vec<Draw>,
    ) -> Result<()> {
        let gpu = &context.gpu;
        let (tables, topology) = (soft.tables.buffer(gpu)?, soft.topology_buffer(gpu)?);
        let (points, frames) = (soft.points.buffer(gpu)?, soft.frames.buffer(gpu)?);
        let [earlier_points, earlier_frames] = previous.soft().unwrap_or([&points, &frames]);
        let buffers = [&tables, &points, &frames, &topology, earlier_points, earlier_frames];
        let storage = self.pipeline_set.storage.group(gpu, previous.soft().is_some().into(), &buffers);
        for group in &soft.layout().topology_groups {
            let topology = &group.topology;
            let has_faces = !group.topology.triangles.is_empty();
            let make = || {
                if has_faces {
                    Model::indexed(gpu, topology.triangles.as_flattened())
                } else {
                    rope_model(gpu, topology)
                }
            };
            let checker =
                if let Shape::Sheet { size, .. } = topology.shape { CHECKER_PERIODS / size.min_element() } else { 0.0 };
            let model = self.models.get(Arc::as_ptr(topology) as usize, topology, make);
            let is_shown = |id: &SoftId| soft.bodies[*id].def.enabled;
            for run in group.members.chunk_by(|a, b| is_shown(a) == is_shown(b)).filter(|run| is_shown(&run[0])) {
                draws.push(Draw {
                    pipelines: self.pipeline_set.pipelines(context, if has_faces { &SURFACE } else { &ROPE }),
                    storage: storage.clone(),
                    model: model.clone(),
                    call: CallUniforms { first: soft.layout().addresses[run[0]].record, checker, lit: 0 },
                    instances: run.len() as u32,
                });
            }
        }
        self.models.end_frame();
        Ok(())
    }
}
