//! Refits the soft bodies' collision meshes. The twin of `shaders/contact/soft_meshes.wgsl`.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::points::{ContactPoints, corners};
use super::points_of;
use crate::base::Result;
use crate::collision::{Triangle, TriangleCluster};
use crate::contact::Contacts;
use crate::contact::delayed_bounds::Extent;
use crate::contact::layout::{Entry, Owner, contact_body, jobs_at};
use crate::contact::records::{ContactBody, MARGIN_ACCELERATION, MARGIN_SPEED_SHARE, SELF_COLLIDES};
use crate::geometry::{Aabb, Octree};
use crate::kernel::CpuStep;
use crate::soft::SoftBodies;

/// The fewest clusters, and the fewest bodies, that are worth a task.
const TASK_CLUSTERS: usize = 4;
const TASK_BODIES: usize = 32;

/// The box that a triangle stays in during a step of `dt`, if its velocity changes by up to `speed_share` of its speed.
#[inline(always)]
fn triangle_bounds(triangle: &Triangle, dt: f32, speed_share: f32) -> Aabb {
    let (bounds, speed) = triangle.sweep(dt);
    bounds.grown(triangle.rounding + speed_share * dt * speed)
}

/// The extent of some balls throughout a step of `dt`. Each is a position with its radius in `w`, and a velocity.
fn swept_extent(balls: impl Iterator<Item = (Vec4, Vec4)>, origin: Vec3, dt: f32) -> Extent {
    let (mut low, mut high, mut fastest) = (Vec4::INFINITY, Vec4::NEG_INFINITY, Vec4::ZERO);
    for (start, velocity) in balls {
        let end = start + velocity * dt;
        low = low.min(start.min(end));
        high = high.max(start.max(end));
        fastest = fastest.max(velocity.abs());
    }
    let speed = fastest.truncate().length();
    let bounds = Aabb { min: low.truncate() + origin, max: high.truncate() + origin };
    Extent { bounds: bounds.grown(high.w.max(0.0) + MARGIN_SPEED_SHARE * dt * speed), speed }
}

impl Contacts {
    /// The extent of each soft body, and then of each emitter's grains, throughout a step of `dt`.
    fn extents(&self, soft: &mut SoftBodies, dt: f32) -> Result<Vec<Extent>> {
        let (bodies, points): (_, ContactPoints<'_>) = (&soft.bodies, points_of!(self, soft));
        let extent = |entry: &Entry| {
            let body = points.body(entry.address);
            if let Owner::Soft(id) = entry.owner {
                let nodes = points.nodes[body.first as usize..][..bodies[id].topology.node_count].iter();
                let balls = nodes.map(|node| (node.position.extend(body.radius), node.velocity.extend(0.0)));
                return swept_extent(balls, points.frames[body.frame as usize].origin, dt);
            }
            let grains = points.grains.records[body.first as usize..][..entry.point_count as usize].iter();
            let living = grains.filter(|grain| grain.radius > 0.0);
            let balls = living.map(|grain| (grain.position.extend(grain.radius), grain.velocity.extend(0.0)));
            swept_extent(balls, Vec3::ZERO, dt)
        };
        Ok(self.layout.point_entries().par_iter().with_min_len(TASK_BODIES).map(extent).collect())
    }

    /// Marks the soft bodies that may touch something in this step, going by their `extents`.
    fn find_neighbours(&mut self, extents: &[Extent], dt: f32) {
        let (layout, entries) = (&self.layout, self.layout.point_entries());
        let soft_count = entries.partition_point(|entry| matches!(entry.owner, Owner::Soft(_)));
        let grown = |extent: &Extent| extent.bounds.grown(MARGIN_ACCELERATION * dt * dt);
        let boxes: Vec<Aabb> = extents[..soft_count].iter().map(grown).collect();
        // Grains and probes are not sorted by place here, so any soft body may meet them.
        let has_other_points = !layout.grain_jobs.is_empty() || layout.has_probes;
        let tree = (!has_other_points).then(|| Octree::new(&boxes));
        self.cpu.has_neighbour.clear();
        self.cpu.has_neighbour.resize(layout.frame_count, false);
        for (index, (bounds, entry)) in boxes.iter().zip(entries).enumerate() {
            let body = contact_body(self.tables.table(), entry.address);
            let mut has_neighbour = has_other_points || body.has(SELF_COLLIDES);
            if let Some(tree) = &tree {
                tree.overlapping(bounds, |other| has_neighbour |= other != index && boxes[other].overlaps(bounds));
            }
            self.cpu.has_neighbour[body.frame as usize] = has_neighbour;
        }
    }

    /// Records the delayed bounds, and fits the collision meshes to where the soft bodies are going in this step.
    pub fn refit_ahead(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies) -> Result<()> {
        let dt = step.uniforms.dt;
        let extents = self.extents(soft, dt)?;
        self.find_neighbours(&extents, dt);
        let layout = &self.layout;
        if layout.is_coupled() {
            let owners = layout.point_entries().iter().map(|entry| entry.owner);
            self.delayed_bounds.record(self.step, owners.zip(extents).collect(), None);
        }

        let points = points_of!(self, soft);
        let jobs = jobs_at(points.tables, &layout.cluster_jobs);
        let (meshes, has_neighbour) = (&mut self.cpu.soft_meshes, &self.cpu.has_neighbour);
        meshes
            .clusters
            .extend(jobs[meshes.clusters.len()..].iter().map(|job| TriangleCluster::new(job.body, job.first)));
        meshes.clusters.par_iter_mut().zip(jobs).with_min_len(TASK_CLUSTERS).for_each(|(cluster, job)| {
            let body = points.body(job.body);
            cluster.triangles.clear();
            if !(has_neighbour[body.frame as usize] || layout.needs.particles_land) {
                return;
            }
            let ContactBody { radius: rounding, sqrt_friction, restitution, layers, collides_with, name, .. } = *body;
            let material =
                Triangle { rounding, sqrt_friction, restitution, layers, collides_with, name, ..Triangle::default() };
            cluster.triangles.reserve_exact(job.count as usize);
            for index in job.first..job.first + job.count {
                let [a, b, c] = corners(points.tables, body, index);
                let (a, b, c) = (points.load_vertex(body, a), points.load_vertex(body, b), points.load_vertex(body, c));
                cluster.triangles.push(material.placed([a[0], b[0], c[0]], [a[1], b[1], c[1]]));
            }
            if layout.is_coupled() {
                cluster.refit(|triangle| triangle_bounds(triangle, dt, MARGIN_SPEED_SHARE));
            }
            if layout.offsets.surge_time > 0.0 {
                let speeds = cluster.triangles.iter().map(|triangle| triangle.sweep(dt).1);
                cluster.surge = speeds.fold(0.0, f32::max) * layout.offsets.surge_time;
            }
        });
        if layout.is_coupled() {
            meshes.build_cluster_tree();
        }
        Ok(())
    }

    /// Fits the collision meshes to how the soft bodies did move in the step, from start to end in a straight line.
    pub fn refit_behind(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies) -> Result<()> {
        let (points, dt) = (points_of!(self, soft), step.uniforms.dt);
        self.cpu.soft_meshes.clusters.par_iter_mut().with_min_len(TASK_CLUSTERS).for_each(|cluster| {
            let body = points.body(cluster.contact_body);
            for (index, triangle) in (cluster.first..).zip(&mut cluster.triangles) {
                let start = triangle.corners();
                let end = corners(points.tables, body, index).map(|vertex| points.load(body, vertex, 0.0).position);
                *triangle = triangle.placed(start, [0, 1, 2].map(|corner| (end[corner] - start[corner]) / dt));
            }
            cluster.refit(|triangle| triangle_bounds(triangle, dt, 0.0));
        });
        self.cpu.soft_meshes.build_cluster_tree();
        Ok(())
    }
}
