//! Draws soft bodies from the simulation's pool. Bodies of one shape are instances of one draw call.

use std::sync::Arc;

use super::coat::{self, CLOSED, Coat, Style, TWO_SIDED};
use super::model::{Cache, Model, upload};
use super::pipeline::{Draw, Frame, PipelineSet, RenderQueue, Technique};
use super::previous::PreviousState;
use super::textures::Textures;
use super::view;
use crate::base::Result;
use crate::geometry::Shape;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Gpu, Mirror};
use crate::soft::{DEFAULT_COLOR, SoftBodies, SoftDef, SoftId, Topology, records};

const SURFACE: [Technique; 2] = {
    const SLOT: [wgpu::VertexAttribute; 1] = wgpu::vertex_attr_array![0 => Uint32];
    let [bare, painted] = Technique::models("surface_vertex", "painted_surface_vertex");
    [Technique { attributes: &[], ..bare }, Technique { attributes: &SLOT, ..painted }]
};
const ROPE: Technique =
    Technique { attributes: &SEGMENT, ..Technique::new("rope_vertex", "rope_fragment", RenderQueue::Cutout) };
const PAINTED_ROPE: Technique = Technique { fragment: "painted_rope_fragment", has_texture: true, ..ROPE };
/// The vertices of a `segments` model.
const SEGMENT: [wgpu::VertexAttribute; 1] = wgpu::vertex_attr_array![0 => Uint32x3];

/// The roughness, sheen and translucency of what has an inside, and of cloth and rope.
const JELLY: [f32; 3] = [0.22, 0.0, 0.7];
const CLOTH: [f32; 3] = [0.85, 0.5, 0.45];

pub fn shader() -> Shader {
    view::shader("drawn soft bodies")
        .with(records::declare)
        .with(coat::declare)
        .file(wgsl!("drivers/opaque.wgsl"))
        .file(wgsl!("render/soft.wgsl"))
}

/// A quad for each pair of slots. A vertex is the two, and a corner's index.
fn segments(gpu: &Gpu, pairs: impl Iterator<Item = [u32; 2]>) -> Model {
    let rectangle = |[a, b]: [u32; 2]| [0, 1, 3, 0, 3, 2].map(|corner| [a, b, corner]);
    let vertices: Vec<[u32; 3]> = pairs.flat_map(rectangle).collect();
    Model {
        vertices: Some(upload(gpu, wgpu::BufferUsages::VERTEX, &vertices)),
        ..Model::numbered(vertices.len() as u32)
    }
}

/// Whether it is a network whose points are shown. A long chain is a rope.
fn has_beads(shape: &Shape) -> bool {
    const SHORTEST_ROPE: usize = 16;
    let Shape::Points { positions, springs } = shape else { return false };
    let is_chain = springs.len() + 1 == positions.len() && springs.iter().all(|[a, b]| a.abs_diff(*b) == 1);
    !is_chain || positions.len() < SHORTEST_ROPE
}

fn model(gpu: &Gpu, topology: &Topology, is_painted: bool) -> Model {
    if topology.triangles.is_empty() {
        let beads = topology.slots.iter().filter(|_| has_beads(&topology.shape));
        return segments(gpu, topology.springs.iter().copied().chain(beads.map(|&slot| [slot, slot])));
    }
    if !is_painted {
        return Model::indexed(gpu, topology.triangles.as_flattened());
    }
    let (model, slots) = Model::painted(gpu, topology.triangles.as_flattened(), topology.painted_faces());
    Model { vertices: Some(upload(gpu, wgpu::BufferUsages::VERTEX, &slots)), ..model }
}

fn style(def: &SoftDef) -> Style<'_> {
    Style::of(&def.shape, &def.finish, def.opacity)
}

fn coat(def: &SoftDef, topology: &Topology) -> Coat {
    // A balloon that has burst is still of rubber.
    let is_jelly = topology.solid.is_some() || (topology.open_edges == 0 && !topology.triangles.is_empty());
    let [roughness, sheen, translucency] = if is_jelly { JELLY } else { CLOTH };
    let style = style(def);
    let coat = style.coat(def.color, DEFAULT_COLOR, &def.finish, roughness, def.opacity);
    let sides = [(topology.is_closed(), CLOSED), (def.back_color.is_some(), TWO_SIDED)];
    Coat {
        back_color: def.back_color.unwrap_or(DEFAULT_COLOR).linear(),
        thickness: if topology.is_closed() { topology.size() } else { 0.0 },
        sheen: def.sheen.unwrap_or(sheen),
        translucency: def.translucency.unwrap_or(translucency),
        flags: sides.into_iter().filter(|(holds, _)| *holds).fold(coat.flags, |all, (_, flag)| all | flag),
        ..coat
    }
}

pub struct SoftDrawer {
    pipeline_set: PipelineSet,
    /// By the address of the topology, and whether it is painted.
    models: Cache<(usize, bool), Arc<Topology>>,
    coats: Mirror<Coat>,
}

impl SoftDrawer {
    pub fn new(gpu: &Gpu, textures: &Textures) -> Self {
        let pipeline_set = PipelineSet::new(gpu, &shader(), 7, Some(&textures.layout));
        Self { pipeline_set, models: Cache::default(), coats: Mirror::new("drawn soft bodies") }
    }

    pub fn collect_calls(
        &mut self,
        frame: &mut Frame<'_>,
        soft: &mut SoftBodies,
        previous: &PreviousState,
    ) -> Result<()> {
        let gpu = &frame.context.gpu;
        let (tables, topology) = (soft.tables.buffer(gpu)?, soft.topology_buffer(gpu)?);
        let (points, frames) = (soft.points.buffer(gpu)?, soft.frames.buffer(gpu)?);
        let [earlier_points, earlier_frames] = previous.soft().unwrap_or([&points, &frames]);
        let groups = &soft.layout().topology_groups;
        let members =
            groups.iter().flat_map(|group| group.members.iter().map(|&id| coat(&soft.bodies[id].def, &group.topology)));
        self.coats.replace(members.collect());
        let coats = self.coats.buffer(gpu)?;
        let buffers = [&tables, &points, &frames, &topology, earlier_points, earlier_frames, &coats];
        let storage = self.pipeline_set.storage.group(gpu, previous.soft().is_some().into(), &buffers);
        let shown = |id: &SoftId| Some(&soft.bodies[*id].def).filter(|def| def.enabled).map(style);
        let runs = groups
            .iter()
            .flat_map(|group| group.members.chunk_by(|a, b| shown(a) == shown(b)).map(|run| (&group.topology, run)));
        let mut next_coat = 0;
        for (topology, run) in runs {
            let first_coat = next_coat;
            next_coat += run.len() as u32;
            let Some(style) = shown(&run[0]) else { continue };
            let key = (Arc::as_ptr(topology) as usize, style.is_painted);
            let model = self.models.get(key, topology, || model(gpu, topology, style.is_painted));
            let is_rope = topology.triangles.is_empty();
            let rope = if style.is_painted { PAINTED_ROPE } else { ROPE };
            for technique in if is_rope { vec![rope] } else { style.techniques(SURFACE).collect() } {
                let pipelines = self.pipeline_set.pipelines(frame.context, &technique);
                let mut draw = Draw::new(
                    pipelines,
                    &storage,
                    model.clone(),
                    soft.layout().addresses[run[0]].record,
                    run.len() as u32,
                );
                draw.call.first_coat = first_coat;
                draw.call.factor.x = if is_rope { topology.size().recip() } else { 1.0 };
                style.push(gpu, frame.textures, &topology.shape, draw, &mut frame.draws);
            }
        }
        self.models.end_frame();
        Ok(())
    }
}
