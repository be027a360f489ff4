//! Makes the new nodes of a tear, and brings them to the bank that their triangles have gone with. The banks have moved apart since
//! the springs broke, and a triangle that snapped shut across that gap would release energy that the body never had.
//!
//! The host lists the work from the shape at rest alone. The twin of `shaders/soft/tearing/placing.wgsl` does it.

use glam::{UVec4, Vec2, Vec3, Vec4};

use super::split::{Break, Kept, Parted};
use crate::gpu::Arena;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::transfer::Pass;
use crate::soft::records::Point;

/// Rounds of moving the new nodes until their springs have their lengths.
const RELAXATIONS: usize = 16;
/// Rounds of giving the corners of each triangle that has moved their common velocity.
const MERGES: usize = 2;

shared! {
    /// A node that has been split from the old node `source`, or is what is left of that.
    pub struct SplitNode {
        pub node: u32,
        pub source: u32,
        /// Its `LooseCorner`s, if it has left its bank. It goes to the mean of those.
        pub first_corner: u32,
        pub corner_count: u32,
        pub spare: Vec3,
        /// 1/kg.
        pub inverse_mass: f32,
    }
}

shared! {
    /// Where a corner of a triangle is if that has its shape at rest, lies on the corners that it has kept, and points to the others.
    pub struct LooseCorner {
        /// The triangle's old nodes, with those that it has kept first. `w` is 1 if it has kept none, and so lies on its centre.
        pub nodes: UVec4,
        /// From the first of them or the centre: toward the second, and across that (m).
        pub offset: Vec2,
        pub spare: Vec2,
    }
}

shared! {
    /// A triangle that has gone to one bank.
    pub struct MovedFace {
        /// Its new nodes. `w` has a bit for each that is loose.
        pub nodes: UVec4,
        /// Of the side from each corner to the next, at rest (m).
        pub lengths: Vec4,
    }
}

pub fn declare(shader: Shader) -> Shader {
    shader
        .record::<SplitNode>("tables")
        .record::<LooseCorner>("tables")
        .record::<MovedFace>("tables")
        .file(wgsl!("soft/tearing/placing.wgsl"))
}

/// The unit vector from a triangle's first corner to its second, and the one across that in its plane.
fn axes([base, second, third]: [Vec3; 3]) -> [Vec3; 2] {
    let along = (second - base).normalize_or(Vec3::X);
    let across =
        (third - base).reject_from_normalized(along).try_normalize().filter(|across| across.dot(along).abs() < 1e-3);
    [along, across.unwrap_or(along.any_orthonormal_vector())]
}

impl LooseCorner {
    fn anchor(corners: [Vec3; 3], is_adrift: bool) -> Vec3 {
        if is_adrift { corners.iter().sum::<Vec3>() / 3.0 } else { corners[0] }
    }

    fn position(&self, old: &[Point]) -> Vec3 {
        let corners = self.nodes.truncate().to_array().map(|node| old[node as usize].position);
        let [along, across] = axes(corners);
        Self::anchor(corners, self.nodes.w != 0) + along * self.offset.x + across * self.offset.y
    }
}

impl MovedFace {
    fn corners(&self) -> [usize; 3] {
        self.nodes.truncate().to_array().map(|node| node as usize)
    }

    fn relax(&self, points: &mut [Point]) {
        for (side, ends) in [[0, 1], [1, 2], [2, 0]].into_iter().enumerate() {
            let [a, b] = ends.map(|end| self.corners()[end]);
            let [first, second] = ends.map(|end| (self.nodes.w >> end & 1) as f32);
            let delta = points[b].position - points[a].position;
            let excess = (delta - delta.normalize_or_zero() * self.lengths[side]) / (first + second).max(1.0);
            points[a].position += excess * first;
            points[b].position -= excess * second;
        }
    }

    /// It joins its bank as in an inelastic collision, which keeps the momentum.
    fn merge(&self, points: &mut [Point]) {
        let own = self.corners().map(|node| points[node]);
        let common =
            own.iter().find(|point| point.inverse_mass == 0.0).map(|point| point.velocity).unwrap_or_else(|| {
                let momentum: Vec4 = own.iter().map(|point| point.velocity.extend(1.0) / point.inverse_mass).sum();
                momentum.truncate() / momentum.w
            });
        for (node, _) in self.corners().into_iter().zip(own).filter(|(_, point)| point.inverse_mass > 0.0) {
            points[node].velocity = common;
        }
    }
}

#[derive(Default)]
pub struct Placing {
    nodes: Vec<SplitNode>,
    corners: Vec<LooseCorner>,
    /// No two of one colour share a node.
    colors: Vec<Vec<MovedFace>>,
}

impl Placing {
    /// Indices are slots. The nodes of a cut stay where they are.
    pub fn new(cause: &Break<'_>, parted: &Parted) -> Self {
        let (topology, torn, mut placing) = (cause.topology, &parted.torn, Self::default());
        let mut is_loose = vec![false; torn.shares.len()];
        parted.splits.iter().for_each(|split| is_loose[split.node as usize] = split.is_loose);
        let (mut corners, mut taken) = (Vec::new(), vec![0u64; torn.shares.len()]);
        let faces = topology.triangles.iter().zip(&torn.triangles).zip(&parted.kept);
        for ((old, new), kept) in faces.filter(|(_, kept)| **kept != [true; 3] && cause.heights.is_none()) {
            let rest = old.map(|slot| topology.at_rest(slot));
            let loose = (0..3).filter(|&corner| is_loose[new[corner] as usize]);
            corners.extend(loose.clone().map(|corner| (new[corner], loose_corner(*old, rest, *kept, corner))));
            let nodes = glam::UVec3::from(*new).extend(loose.map(|corner| 1 << corner).sum());
            let lengths = Vec3::from([0, 1, 2].map(|corner| rest[corner].distance(rest[(corner + 1) % 3]))).extend(0.0);
            let used = new.iter().fold(0, |used, &node| used | taken[node as usize]);
            // A triangle at a node that has too many for the colours is only placed.
            if let Some(bit) = 1u64.checked_shl(used.trailing_ones()) {
                new.iter().for_each(|&node| taken[node as usize] |= bit);
                placing.color(used.trailing_ones() as usize).push(MovedFace { nodes, lengths });
            }
        }
        corners.sort_by_key(|(node, _)| *node);
        placing.nodes.extend(parted.splits.iter().map(|split| {
            let [first, end] = [0, 1].map(|next| corners.partition_point(|(node, _)| *node < split.node + next) as u32);
            let is_fixed = cause.is_fixed.get(split.node as usize) == Some(&true);
            SplitNode {
                node: split.node,
                source: split.source,
                first_corner: first,
                corner_count: end - first,
                spare: Vec3::ZERO,
                inverse_mass: if is_fixed { 0.0 } else { (cause.mass * torn.shares[split.node as usize]).recip() },
            }
        }));
        placing.corners = corners.into_iter().map(|(_, corner)| corner).collect();
        placing
    }

    fn color(&mut self, color: usize) -> &mut Vec<MovedFace> {
        self.colors.resize(self.colors.len().max(color + 1), Vec::new());
        &mut self.colors[color]
    }

    /// Adds that of a body whose slots started at `old_first` in the pool, and now start at `first`.
    pub fn append(&mut self, other: &Self, old_first: u32, first: u32) {
        let (first_corner, shifted) = (self.corners.len() as u32, |nodes: UVec4, by| nodes + UVec4::new(by, by, by, 0));
        self.nodes.extend(other.nodes.iter().map(|&own| SplitNode {
            node: first + own.node,
            source: old_first + own.source,
            first_corner: first_corner + own.first_corner,
            ..own
        }));
        self.corners
            .extend(other.corners.iter().map(|&own| LooseCorner { nodes: shifted(own.nodes, old_first), ..own }));
        for (color, faces) in other.colors.iter().enumerate() {
            self.color(color).extend(faces.iter().map(|&own| MovedFace { nodes: shifted(own.nodes, first), ..own }));
        }
    }

    /// Does it on the host.
    pub fn apply(&self, old: &[Point], points: &mut [Point]) {
        for node in &self.nodes {
            let mut point = Point { inverse_mass: node.inverse_mass, ..old[node.source as usize] };
            let corners = &self.corners[node.first_corner as usize..][..node.corner_count as usize];
            if !corners.is_empty() {
                point.position = corners.iter().map(|corner| corner.position(old)).sum::<Vec3>() / corners.len() as f32;
            }
            points[node.node as usize] = point;
        }
        (0..RELAXATIONS).flat_map(|_| self.colors.iter().flatten()).for_each(|face| face.relax(points));
        (0..MERGES).flat_map(|_| self.colors.iter().flatten()).for_each(|face| face.merge(points));
    }

    /// The passes that do it on the device. `tables` must be empty.
    pub fn passes(&self, tables: &mut Arena) -> Vec<Pass> {
        tables.extend(&self.corners);
        let mut passes = vec![Pass::over_records("split_nodes", tables.extend(&self.nodes), self.nodes.len())];
        let colors = Vec::from_iter(self.colors.iter().map(|faces| (tables.extend(faces), faces.len())));
        for entry in [["relax_faces"; RELAXATIONS].as_slice(), &["merge_faces"; MERGES]].concat() {
            passes.extend(colors.iter().map(|&(first, count)| Pass::over_records(entry, first, count)));
        }
        passes
    }
}

/// For one `corner` of a triangle that had these `nodes`, and this shape at `rest`.
fn loose_corner(nodes: [u32; 3], rest: [Vec3; 3], kept: Kept, corner: usize) -> LooseCorner {
    let (mut order, is_adrift) = ([0, 1, 2], kept == [false; 3]);
    order.sort_by_key(|&corner| !kept[corner]);
    let ordered = order.map(|corner| rest[corner]);
    let offset = rest[corner] - LooseCorner::anchor(ordered, is_adrift);
    LooseCorner {
        nodes: glam::UVec3::from(order.map(|corner| nodes[corner])).extend(is_adrift.into()),
        offset: axes(ordered).map(|axis| offset.dot(axis)).into(),
        spare: Vec2::ZERO,
    }
}
