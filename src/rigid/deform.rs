//! Poses the meshes of the bodies that deform, once in each step.

use glam::{Vec3, Vec4};

use super::body::Body;
use super::narrow::CollisionShape;
use super::{Bodies, BodyId, Deformation};
use crate::base::limits::MAGNITUDE;
use crate::base::{Result, check};
use crate::geometry::DeformingMesh;

/// The vertices of a mesh that is worth several threads.
const BUSY_VERTICES: usize = 4096;

#[derive(Default)]
pub struct Player {
    /// How far its clip has played (s).
    pub time: f64,
    /// The vertices that the program has given for the end of the next step; or none.
    pub next: Vec<Vec3>,
}

fn copy(vertices: &[Vec3], posed: &mut [Vec4]) {
    posed.iter_mut().zip(vertices).for_each(|(posed, vertex)| *posed = vertex.extend(1.0));
}

impl Body {
    /// Has `change` work on its mesh, if that deforms, and measures it again.
    fn change_mesh(&mut self, change: impl FnOnce(&mut DeformingMesh, &super::BodyDef)) {
        let CollisionShape::Deforming(mesh) = &mut self.collision_shape else { return };
        change(mesh, &self.properties.def);
        let bounds = mesh.bounds();
        self.core_extent = (bounds.max - self.local_center).max(self.local_center - bounds.min).length();
        self.bounding_radius = self.core_extent;
    }

    /// Puts its mesh at rest, as its clip is at `time` or else with these `vertices`.
    pub(super) fn place_mesh(&mut self, time: f64, vertices: &[Vec3]) {
        self.change_mesh(|mesh, def| match &def.deformation {
            Some(Deformation::Clip(clip)) => mesh.place(|posed| _ = clip.pose(time, posed)),
            _ => mesh.place(|posed| copy(vertices, posed)),
        });
    }
}

impl Bodies {
    pub fn set_vertices(&mut self, id: BodyId, vertices: &[Vec3]) -> Result<()> {
        let body = self.get(id)?;
        let is_posed = body.properties.def.deformation == Some(Deformation::Program);
        check::that(is_posed, "deformation", "must be `Deformation::Program` for its vertices to be set")?;
        let count = body.deforming().map_or(0, |mesh| mesh.vertices().len());
        let problem = format_args!("must hold the mesh's {count}, not {}", vertices.len());
        check::that(vertices.len() == count, "vertices", problem)?;
        if let Some(stray) = vertices.iter().position(|vertex| !vertex.abs().cmple(Vec3::splat(MAGNITUDE)).all()) {
            check::vector(&format!("vertices.{stray}"), vertices[stray])?;
        }
        vertices.clone_into(&mut self.players.entry(id).or_default().next);
        Ok(())
    }

    /// The bodies that deform, and their meshes.
    pub fn deforming(&self) -> impl Iterator<Item = (BodyId, &DeformingMesh)> {
        self.players.keys().filter_map(|&id| Some((id, self.store[id].deforming()?)))
    }

    pub(super) fn has_much_to_pose(&self) -> bool {
        self.deforming().any(|(_, mesh)| mesh.is_moving() && mesh.vertices().len() > BUSY_VERTICES)
    }

    /// Poses each mesh for the end of the step, and wakes the bodies of those that move.
    pub(super) fn deform(&mut self) {
        let (step_rate, mut moving) = (self.environment.step_rate, Vec::new());
        for (&id, player) in &mut self.players {
            let body = &mut self.store[id];
            body.change_mesh(|mesh, def| {
                mesh.begin_step(|posed| match &def.deformation {
                    _ if !def.enabled => false,
                    Some(Deformation::Clip(clip)) => {
                        player.time += f64::from(def.clip_speed) / step_rate;
                        def.clip_speed != 0.0 && clip.pose(player.time, posed)
                    }
                    _ => {
                        copy(&player.next, posed);
                        player.next.drain(..).len() > 0
                    }
                });
            });
            if body.awake_index().is_none() && body.deforming().is_some_and(DeformingMesh::is_moving) {
                moving.push(id);
            }
        }
        moving.into_iter().for_each(|id| self.make_awake(id));
    }

    pub(super) fn finish_deforming(&mut self) {
        self.players.keys().for_each(|&id| self.store[id].change_mesh(|mesh, _| mesh.finish_step()));
    }
}
