//! Shape matching over overlapping clusters (Müller et al. 2005, "Meshless Deformations Based on Shape Matching").
//!
//! Each cluster is fitted as the whole body is in `matching`. A point divides its mass equally among its clusters, so
//! each cluster conserves its own momentum. A cluster has two frames: `pose`, which its sums were measured against, and
//! `fit`, the change from that to the best fit.
//!
//! The twin of `shaders/soft/support/clusters.wgsl`.

use glam::{Mat3, Vec3};
use serde::{Deserialize, Serialize};

use super::Method;
use super::matching::{self, extract_rotation, frequency_setting};
use super::method::{Action, BodyInfo, GoalRotation, Kernel, MatchedPart, MethodInstance, MethodView, Pass};
use super::sparse::{self, SparseColumn, sparse_columns};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Number, Optional, Setting, field};
use crate::base::tasks::in_tasks;
use crate::gpu::shader::wgsl;
use crate::gpu::shared::shared;
use crate::gpu::{Address, Arena, quads};
use crate::lanes::*;
use crate::soft::Topology;
use crate::soft::cpu::points::{Points, Sums, load_rest};
use crate::soft::cpu::solver::{MethodSolver, PointFunction};
use crate::soft::cpu::support_fit::{goal_error, matching_terms};
use crate::soft::records::{Frame, Span};

/// The default ω², in g over the body's size.
const DEFAULT_STRENGTH: f32 = 800.0;
const DEFAULT_CLUSTERS: u32 = 8;
const MAX_CLUSTERS: u32 = 1024;
/// A cluster's radius, over the distance to the farthest point of its Voronoi cell. With less, the body hinges between
/// clusters.
const OVERLAP: f32 = 1.5;
/// Its radius is also at least this times the distance to the nearest other centre, since a cluster of one point does
/// nothing.
const NEIGHBOUR_OVERLAP: f32 = 1.1;
/// Each moves every centre to the mean of the points that are nearest to it.
const LLOYD_ITERATIONS: usize = 8;

const KERNEL: Kernel = Kernel::new(
    "clustered shape matching",
    |shader| shader.record::<Cluster>("tables").file(wgsl!("soft/support/clusters.wgsl")),
    &["fit_cluster", "pull_to_clusters"],
    pull_to_clusters,
);

/// `shape-clusters`: a pull toward the best-fit rotation of each of some overlapping parts, so that the body bends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clusters {
    /// Each point is accelerated by (2π·`frequency`)² toward the mean of its goals (Hz).
    pub frequency: Option<f32>,
    /// How many parts. By default 8.
    pub clusters: Option<u32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

shared! {
    pub struct Cluster {
        /// Its centre of mass in the rest shape.
        pub center: Vec3,
        /// For each block that has points in it: the block's index, and the address of its `SparseColumn` for this
        /// cluster.
        pub members: Address,
        pub member_count: u32,
        pub spare: u32,
        pub more_spare: glam::Vec2,
    }
}

/// The centres and radii of balls that cover `points`. Centres start by farthest-point sampling, and are evened by
/// Lloyd's algorithm.
fn cover(points: &[Vec3], count: usize) -> Vec<(Vec3, f32)> {
    let mut centers = Vec::new();
    let mut gaps = points.iter().map(|point| point.length_squared()).collect::<Vec<_>>();
    for _ in 0..count.min(points.len()) {
        let next = points[(0..points.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])).unwrap_or(0)];
        for (gap, point) in gaps.iter_mut().zip(points) {
            *gap = point.distance_squared(next).min(if centers.is_empty() { f32::MAX } else { *gap });
        }
        centers.push(next);
    }
    let nearest = |centers: &[Vec3], point: Vec3| {
        let distances = centers.iter().map(|center| center.distance_squared(point)).enumerate();
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    for _ in 0..LLOYD_ITERATIONS {
        let mut sums = vec![glam::DVec4::ZERO; centers.len()];
        points.iter().for_each(|&point| sums[nearest(&centers, point).0] += point.as_dvec3().extend(1.0));
        centers = sums.iter().filter(|sum| sum.w > 0.0).map(|sum| (sum.truncate() / sum.w).as_vec3()).collect();
    }
    let mut radii = vec![None::<f32>; centers.len()];
    for (cluster, squared) in points.iter().map(|&point| nearest(&centers, point)) {
        radii[cluster] = Some(radii[cluster].unwrap_or(0.0).max(OVERLAP * squared.sqrt()));
    }
    let next = |center: Vec3| {
        centers.iter().map(|other| other.distance(center)).filter(|&distance| distance > 0.0).reduce(f32::min)
    };
    centers
        .iter()
        .zip(radii)
        .filter_map(|(&center, radius)| Some((center, radius?.max(NEIGHBOUR_OVERLAP * next(center).unwrap_or(0.0)))))
        .collect()
}

impl Method for Clusters {
    const NAME: &str = "shape-clusters";
    const DOC: &str = "pulls each point toward the best-fit rotations of some overlapping parts";
    const KERNELS: &[&Kernel] = &[&KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        vec![
            frequency_setting::<Self>(field!(frequency), DEFAULT_STRENGTH),
            Setting::<Self>::structure("clusters", field!(clusters), Optional(Number(1..=MAX_CLUSTERS)))
                .default_value(DEFAULT_CLUSTERS)
                .doc("how many parts"),
        ]
    }

    /// The table has a `SparseColumn` for each cluster of each block. `indices` is the cluster, `values` each point's
    /// share of the cluster's mass, and `masses` its share of the body's. `params` are those of `matching::strength`.
    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let nodes = info.topology.nodes();
        let points: Vec<Vec3> = nodes.iter().map(|rest| rest.truncate()).collect();
        let balls = cover(&points, self.clusters.unwrap_or(DEFAULT_CLUSTERS) as usize);
        let contains = |&(center, radius): &(Vec3, f32), point: Vec3| center.distance(point) <= radius;
        let mass_part =
            |rest: &glam::Vec4| rest.w / balls.iter().filter(|ball| contains(ball, rest.truncate())).count() as f32;
        let mass_parts: Vec<f32> = nodes.iter().map(mass_part).collect();
        let mut blocks = vec![Vec::<SparseColumn>::new(); info.topology.slot_count() / LANES];
        let mut centers = Vec::new();
        for (cluster, ball) in (0..).zip(&balls) {
            let members = (0..points.len()).filter(|&slot| contains(ball, points[slot]));
            let sum: glam::DVec4 =
                members.clone().map(|slot| points[slot].as_dvec3().extend(1.0) * f64::from(mass_parts[slot])).sum();
            centers.push((sum.truncate() / sum.w).as_vec3());
            for slot in members {
                let columns = &mut blocks[slot / LANES];
                if columns.last().is_none_or(|column| column.indices[0] != cluster) {
                    columns.push(SparseColumn { indices: [cluster; LANES], ..SparseColumn::default() });
                }
                let column = columns.last_mut().expect("one was just added");
                column.values[slot % LANES] = mass_parts[slot] / sum.w as f32;
                column.masses[slot % LANES] = mass_parts[slot];
            }
        }
        let (mut arena, mut members) = (sparse::table(&blocks), vec![Vec::new(); balls.len()]);
        for (block, columns) in (0..).zip(&blocks) {
            let addresses = (Arena::get::<Span>(&arena.0, block).address..).step_by(quads::<SparseColumn>() as usize);
            columns
                .iter()
                .zip(addresses)
                .for_each(|(column, address)| members[column.indices[0] as usize].push([block, address]));
        }
        let record = |(&center, members): (&Vec3, &Vec<[u32; 2]>)| Cluster {
            center,
            members: arena.extend(members),
            member_count: members.len() as u32,
            ..Cluster::default()
        };
        let records: Vec<Cluster> = centers.iter().zip(&members).map(record).collect();
        let posed =
            |&center: &Vec3| Frame { origin: info.def.rotation * center, spare: 0.0, rotation: info.def.rotation };
        let fit = Pass { groups: records.len() as u32, ..Pass::over("fit_cluster", 0) };
        let passes = vec![fit, Pass::over("pull_to_clusters", info.topology.slot_count())];
        let (params, vibration) = matching::strength(info, self.frequency, DEFAULT_STRENGTH);
        Ok(MethodInstance {
            list: arena.extend(&records),
            count: records.len() as u32,
            data: arena.0,
            frames: centers.iter().flat_map(|center| [posed(center), Frame::default()]).collect(),
            vibration,
            energy,
            goals,
            ..MethodInstance::new(Action::Passes(&KERNEL, passes), params)
        })
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        (instance.params, instance.vibration) = matching::strength(info, self.frequency, DEFAULT_STRENGTH);
    }

    fn part_count(&self) -> Option<u32> {
        Some(self.clusters.unwrap_or(DEFAULT_CLUSTERS))
    }
}

fn clusters(method: &MethodInstance) -> &[Cluster] {
    Arena::slice(&method.data, method.list, method.count)
}

fn members<'a>(
    method: &'a MethodInstance,
    cluster: &Cluster,
) -> impl Iterator<Item = (usize, &'a SparseColumn)> + Clone + use<'a> {
    let listed: &[[u32; 2]] = Arena::slice(&method.data, cluster.members, cluster.member_count);
    listed.iter().map(|&[block, address]| (block as usize, Arena::get(&method.data, address)))
}

fn energy(view: &MethodView<'_>) -> f64 {
    let each = clusters(view.method).iter().zip(view.frames.as_chunks().0).map(|(cluster, [pose, fit])| {
        let lanes = members(view.method, cluster).flat_map(|(block, column)| (block * LANES..).zip(column.masses));
        matching::energy_of(view, fit.rotation * pose.rotation, lanes)
    });
    each.sum()
}

fn goals(method: &MethodInstance, topology: &Topology) -> Vec<MatchedPart> {
    let rest = topology.nodes();
    let of_cluster = |(index, cluster): (u32, &Cluster)| {
        let lanes = members(method, cluster).flat_map(|(block, column)| (block * LANES..rest.len()).zip(column.masses));
        let arm = |(slot, share): (usize, f32)| (slot as u32, (rest[slot].truncate() - cluster.center).extend(share));
        MatchedPart {
            rotation: GoalRotation::Frames(2 * index),
            arms: lanes.filter(|(_, share)| *share > 0.0).map(arm).collect(),
        }
    };
    (0..).zip(clusters(method)).map(of_cluster).collect()
}

/// Folds the last fit into the pose, and fits again.
#[inline(always)]
fn fit_cluster<S: Simd>(simd: S, view: &MethodView<'_>, cluster: &Cluster, [pose, fit]: &mut [Frame; 2]) {
    pose.origin += fit.origin;
    pose.rotation = (fit.rotation * pose.rotation).normalize();
    let mut sums = Sums::new(simd);
    for (block, column) in members(view.method, cluster) {
        let mut points = view.block(simd, block);
        points.position = points.position - pose.origin;
        let goal = (load_rest(simd, view.topology, block).0 - cluster.center).rotate(pose.rotation);
        matching_terms(&mut sums, &points, goal, F::load_array_ref(simd, &column.values), view.h);
    }
    let sums = sums.total();
    fit.origin = Vec3::new(sums.x_axis.w, sums.y_axis.w, sums.z_axis.w);
    fit.rotation = extract_rotation(Mat3::from_mat4(sums));
}

/// The sum over a point's clusters of its share of the mass times the vector to its goal (m).
struct Goals;

impl PointFunction for Goals {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        let simd = own.position.simd();
        let rest = load_rest(simd, view.topology, block).0;
        let mut sum = V3::zero(simd);
        for column in sparse_columns(view.method, block) {
            let cluster = column.indices[0] as usize;
            let (pose, fit) = (view.frames[2 * cluster], view.frames[2 * cluster + 1]);
            let goal = (rest - clusters(view.method)[cluster].center).rotate(pose.rotation);
            let error = goal_error(&Points { position: own.position - pose.origin, ..*own }, goal, view.h) - fit.origin;
            sum += (goal.displacement_by(fit.rotation) - error) * F::load_array_ref(simd, &column.masses);
        }
        sum
    }
}

fn pull_to_clusters(solver: &mut MethodSolver<'_>) {
    /// The points in a task.
    const TASK_POINTS: usize = 1024;
    let frames = std::mem::take(&mut solver.frames);
    let level = solver.context.step.level;
    let view = solver.view();
    let task = (solver.method.count as usize * TASK_POINTS).div_ceil(solver.points.len());
    in_tasks(frames.as_chunks_mut().0, task, &|first, frames| {
        with_simd!(level, simd => for (cluster, frames) in clusters(view.method)[first..].iter().zip(frames) {
            fit_cluster(simd, &view, cluster, frames);
        });
    });
    solver.frames = frames;
    solver.gather(&Goals);
    let [_, omega_squared, mass, _] = solver.method.params.to_array();
    solver.apply_impulses(Vec3::splat(mass * matching::matching_share(omega_squared, solver.h()) / solver.h()));
}
