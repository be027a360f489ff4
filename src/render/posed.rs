//! The models of the bodies that deform, whose vertices are written again for each frame.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::model::{Model, split_at_creases, upload};
use crate::geometry::{DeformingMesh, Shape, TriMesh};
use crate::gpu::Gpu;
use crate::rigid::BodyId;

/// The fewest vertices or faces that are worth a task.
const TASK_ITEMS: usize = 8192;

/// It keeps the creases that its mesh has at rest.
struct PosedModel {
    mesh: Arc<TriMesh>,
    model: Model,
    /// For each vertex that is drawn, that of the mesh, and its range of `faces`.
    sources: Vec<(u32, std::ops::Range<u32>)>,
    /// Those whose areas add up to a normal.
    faces: Vec<u32>,
}

impl PosedModel {
    fn new(gpu: &Gpu, mesh: &Arc<TriMesh>, is_painted: bool) -> Self {
        let (mut sources, mut faces) = (Vec::new(), Vec::new());
        let (vertices, indices) = split_at_creases(mesh, |vertex, own| {
            let first = faces.len() as u32;
            faces.extend(own.map(|face| face as u32));
            sources.push((vertex, first..faces.len() as u32));
        });
        let (model, copied) = Model::of_surface(gpu, &Shape::Mesh(Arc::clone(mesh)), mesh, &indices, is_painted);
        let vertices = Vec::from_iter(copied.iter().map(|&source| vertices[source as usize]));
        let buffer = upload(gpu, wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST, &vertices);
        Self {
            mesh: Arc::clone(mesh),
            model: Model { vertices: Some(buffer), ..model },
            sources: copied.iter().map(|&source| sources[source as usize].clone()).collect(),
            faces,
        }
    }

    fn write(&self, gpu: &Gpu, [start, end]: &[Vec<Vec4>; 2], lag: f32) {
        let position = |vertex: u32| end[vertex as usize].lerp(start[vertex as usize], lag).truncate();
        let area = |corners: &[u32; 3]| {
            let [a, b, c] = corners.map(position);
            (b - a).cross(c - a)
        };
        let areas: Vec<Vec3> = self.mesh.triangles.par_iter().with_min_len(TASK_ITEMS).map(area).collect();
        let vertices = self.sources.par_iter().with_min_len(TASK_ITEMS).map(|(vertex, faces)| {
            let around = self.faces[faces.start as usize..faces.end as usize].iter().map(|&face| areas[face as usize]);
            [position(*vertex), around.sum::<Vec3>().normalize_or(Vec3::Y)]
        });
        if let Some(buffer) = &self.model.vertices {
            gpu.queue().write_buffer(buffer, 0, bytemuck::cast_slice(&vertices.collect::<Vec<_>>()));
        }
    }
}

/// Each is dropped after a frame that did not use it.
#[derive(Default)]
pub struct PosedModels {
    current: FxHashMap<BodyId, PosedModel>,
    last: FxHashMap<BodyId, PosedModel>,
}

impl PosedModels {
    /// The model of a body's `mesh`, `lag` of a step before it was as it is `posed`.
    pub fn of(
        &mut self,
        gpu: &Gpu,
        id: BodyId,
        mesh: &Arc<TriMesh>,
        posed: &DeformingMesh,
        lag: f32,
        is_painted: bool,
    ) -> Model {
        let kept = self
            .last
            .remove(&id)
            .filter(|kept| Arc::ptr_eq(&kept.mesh, mesh) && kept.model.paint.is_some() == is_painted);
        let own = self.current.entry(id).or_insert(kept.unwrap_or_else(|| PosedModel::new(gpu, mesh, is_painted)));
        own.write(gpu, &posed.poses, lag);
        own.model.clone()
    }

    pub fn end_frame(&mut self) {
        self.last = std::mem::take(&mut self.current);
    }
}
