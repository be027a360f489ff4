//! Draws soft bodies from the pool that the kernels write. Bodies of one shape are one call.

use std::sync::Arc;

use super::model::{Cache, Model, upload};
use super::painter::{Draw, Layer, Painter, Studio, Style};
use super::past::Past;
use super::view::{self, Call};
use crate::base::Result;
use crate::geometry::Shape;
use crate::gpu::Gpu;
use crate::gpu::shader::{Shader, wgsl};
use crate::soft::{SoftBodies, Topology, records};

const SKIN: Style = Style::new("place_skin", "paint_skin", Layer::Opaque);
const STRAND: Style = Style {
    attributes: &wgpu::vertex_attr_array![0 => Uint32x3],
    ..Style::new("place_strand", "paint_strand", Layer::Cut)
};
/// Periods of the check along a sheet's shorter side.
const CHECKS: f32 = 4.0;

pub fn shader() -> Shader {
    view::shader("drawn soft bodies").with(records::declare).file(wgsl!("render/soft.wgsl"))
}

/// A rectangle for each spring, and for each point of a network.
fn strands(gpu: &Gpu, topology: &Topology) -> Model {
    let beads =
        topology.slots.iter().filter(|_| matches!(topology.shape, Shape::Points { .. })).map(|&slot| [slot, slot]);
    let rectangle = |[a, b]: [u32; 2]| [0, 1, 3, 0, 3, 2].map(|corner| [a, b, corner]);
    let vertices: Vec<[u32; 3]> = topology.springs.iter().copied().chain(beads).flat_map(rectangle).collect();
    Model {
        vertices: Some(upload(gpu, wgpu::BufferUsages::VERTEX, &vertices)),
        ..Model::numbered(vertices.len() as u32)
    }
}

pub struct Skins {
    painter: Painter,
    /// By the address of the topology.
    models: Cache<usize, Arc<Topology>>,
}

impl Skins {
    pub fn new(gpu: &Gpu) -> Self {
        Self { painter: Painter::new(gpu, &shader(), 6), models: Cache::default() }
    }

    pub fn plan(&mut self, studio: &Studio, soft: &mut SoftBodies, past: &Past, draws: &mut Vec<Draw>) -> Result<()> {
        let gpu = &studio.gpu;
        let (tables, topology) = (soft.tables.buffer(gpu)?, soft.topology_buffer(gpu)?);
        let (points, frames) = (soft.points.buffer(gpu)?, soft.frames.buffer(gpu)?);
        let [earlier_points, earlier_frames] = past.soft().unwrap_or([&points, &frames]);
        let buffers = [&tables, &points, &frames, &topology, earlier_points, earlier_frames];
        let storage = self.painter.storage.group(gpu, past.soft().is_some().into(), &buffers);
        for family in &soft.layout().families {
            let (topology, has_faces) = (&family.topology, !family.topology.triangles.is_empty());
            let make = || {
                if has_faces { Model::indexed(gpu, topology.triangles.as_flattened()) } else { strands(gpu, topology) }
            };
            let check = if let Shape::Sheet { size, .. } = topology.shape { CHECKS / size.min_element() } else { 0.0 };
            draws.push(Draw {
                pipelines: self.painter.pipelines(studio, if has_faces { &SKIN } else { &STRAND }),
                storage: storage.clone(),
                model: self.models.get(Arc::as_ptr(topology) as usize, topology, make),
                call: Call { first: family.first_body, check, lit: 0 },
                instances: family.members.len() as u32,
            });
        }
        self.models.end_frame();
        Ok(())
    }
}
