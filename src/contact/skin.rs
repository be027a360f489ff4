//! The surfaces of the soft bodies, as facets under trees that are fitted anew in each step.
//!
//! A *clump* is up to 256 facets of one body that lie close together. Its tree is a heap of four children to a node,
//! with four facets to a leaf. Another tree holds the clumps. `shaders/coupling/skin.wgsl` builds the same on the device.

use glam::Vec2;

use super::Facet;
use crate::geometry::{Aabb, Bvh};
use crate::gpu::Address;
use crate::gpu::shared::shared;

pub const CLUMP_FACETS: usize = 256;
pub const CLUMP_NODES: usize = 1 + 4 + 16 + 64;
pub const FIRST_LEAF: usize = CLUMP_NODES - CLUMP_FACETS / 4;

shared! {
    /// What comes before a clump's tree on the device, where facets share their corners and what they are made of.
    pub struct Heading {
        pub party: Address,
        /// Its first facet's place among those of its body.
        pub first: u32,
        pub count: u32,
        pub facets: Address,
        pub rounding: f32,
        pub grip: f32,
        pub restitution: f32,
        pub name: u32,
        pub layers: u32,
        pub collides_with: u32,
        pub spare: Vec2,
    }
}

#[derive(Clone)]
pub struct Clump {
    pub party: Address,
    /// Its first facet's place among those of its body.
    pub first: u32,
    pub facets: Vec<Facet>,
    pub boxes: [Aabb; CLUMP_NODES],
}

impl Clump {
    pub fn new(party: Address, first: u32) -> Self {
        Self { party, first, facets: Vec::new(), boxes: [Aabb::EMPTY; CLUMP_NODES] }
    }

    /// Fits the tree to the box that `bounds` gives each facet.
    pub fn fit(&mut self, bounds: impl Fn(&Facet) -> Aabb) {
        self.boxes[FIRST_LEAF..].fill(Aabb::EMPTY);
        for (leaf, facets) in self.boxes[FIRST_LEAF..].iter_mut().zip(self.facets.chunks(4)) {
            *leaf = facets.iter().map(&bounds).fold(Aabb::EMPTY, Aabb::union);
        }
        for node in (0..FIRST_LEAF).rev() {
            self.boxes[node] = self.boxes[4 * node + 1..][..4].iter().copied().fold(Aabb::EMPTY, Aabb::union);
        }
    }
}

#[derive(Default)]
pub struct Skin {
    pub clumps: Vec<Clump>,
    pub(super) top: Bvh,
    /// The clump of each of its items.
    pub(super) items: Vec<usize>,
}

impl Skin {
    /// Builds the tree over the clumps that have facets.
    pub fn gather(&mut self) {
        self.items = (0..self.clumps.len()).filter(|&clump| !self.clumps[clump].facets.is_empty()).collect();
        self.top = Bvh::new(&self.items.iter().map(|&clump| self.clumps[clump].boxes[0]).collect::<Vec<_>>());
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

/// The node of a heap that comes after all that is under `node`, or 0 if none does.
#[inline(always)]
pub fn past(mut node: usize) -> usize {
    while node > 0 && node.is_multiple_of(4) {
        node = (node - 1) / 4;
    }
    node + usize::from(node > 0)
}
