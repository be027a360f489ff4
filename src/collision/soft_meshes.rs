//! The surfaces of the soft bodies, as triangles under trees that are fitted anew in each step.
//!
//! A *cluster* is up to 256 triangles of one body that lie close together, under a tree. Another tree holds the clusters. On the
//! device, where `shaders/contact/` builds them, a tree is a heap: node n has the children 4n + 1 to 4n + 4,
//! and a cluster's leaf has four triangles.

use glam::Vec2;

use super::{BoxTree, Triangle};
use crate::geometry::{Aabb, Bvh};
use crate::gpu::Address;
use crate::gpu::shared::shared;

pub const CLUSTER_TRIANGLES: usize = 256;
pub const CLUSTER_NODES: usize = 1 + 4 + 16 + 64;

shared! {
    /// What comes before a cluster's tree on the device. There the triangles share their corners, and this holds their material.
    pub struct ClusterHeader {
        pub contact_body: Address,
        /// The index of its first triangle among those of its body.
        pub first: u32,
        pub count: u32,
        pub triangles: Address,
        pub rounding: f32,
        pub sqrt_friction: f32,
        pub restitution: f32,
        pub name: u32,
        pub layers: u32,
        pub collides_with: u32,
        pub spare: Vec2,
    }
}

#[derive(Clone)]
pub struct TriangleCluster {
    pub contact_body: Address,
    /// The index of its first triangle among those of its body.
    pub first: u32,
    pub triangles: Vec<Triangle>,
    pub tree: BoxTree,
    /// How far any of its triangles may be thrown in the step, by what already moves another (m).
    pub surge: f32,
}

impl TriangleCluster {
    pub fn new(contact_body: Address, first: u32) -> Self {
        Self { contact_body, first, triangles: Vec::new(), tree: BoxTree::default(), surge: 0.0 }
    }

    /// Fits the tree to the box that `bounds` gives each triangle.
    pub fn refit(&mut self, bounds: impl Fn(&Triangle) -> Aabb) {
        self.tree.refit(self.triangles.iter().map(bounds));
    }
}

#[derive(Default)]
pub struct SoftMeshes {
    pub clusters: Vec<TriangleCluster>,
    pub(super) top: Bvh,
    /// The cluster of each of its items.
    pub(super) items: Vec<usize>,
}

impl SoftMeshes {
    /// Builds the tree over the clusters that have triangles.
    pub fn build_cluster_tree(&mut self) {
        self.items = (0..self.clusters.len()).filter(|&cluster| !self.clusters[cluster].triangles.is_empty()).collect();
        let clusters = self.items.iter().map(|&cluster| &self.clusters[cluster]);
        self.top = Bvh::new(&Vec::from_iter(clusters.map(|cluster| cluster.tree.bounds().grown(cluster.surge))));
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}
