//! The uniforms of a step, which the CPU kernels read too.

use crate::gpu::Address;
use crate::gpu::shared::{Member, uniform};

uniform! {
    /// Where contact keeps things, and how many there are. An `Address` is in the device's `arena` unless it says otherwise.
    /// The point accumulators start that.
    pub struct BufferOffsets {
        /// 1 if any contact can push both ways.
        pub coupled: u32,
        /// A quad for each `soft::records::Frame`. That of a body's first holds 1 more than the latest step in which it was in
        /// contact. Their second words list the small bodies that are.
        pub in_contact: Address,
        pub grains: Address,
        /// For each soft body: each vertex's position at the start of the step and its velocity; and then for each triangle
        /// the addresses of its three vertices.
        pub soft_meshes: Address,
        /// A header and a tree for each triangle cluster.
        pub clusters: Address,
        pub cluster_count: u32,
        /// The tree over the clusters, and the index of its first leaf.
        pub cluster_tree: Address,
        pub first_cluster_leaf: u32,
        /// Room to sort the clusters in.
        pub order: Address,
        /// The side of a cell of the Morton codes that they are sorted by (m).
        pub cluster_size: f32,
        /// Two lists, each of `capacity` contacts: this search's and the last one's.
        pub contacts: Address,
        pub capacity: u32,
        /// The box and the top speed of each cluster, and of each job of grains, for the CPU to read.
        pub swept_bounds: Address,
        pub proxies: Address,
        pub proxy_count: u32,
        /// No proxy from this one on has reactions.
        pub jointed_count: u32,
        /// The proxies from 1 to this are those of the engaged bodies.
        pub engaged_count: u32,
        /// For each of those, the points' impulse in each rigid substep. The constraint rows follow.
        pub impulses: Address,
        pub rigid_substeps: u32,
        /// In the contact tables.
        pub pins: Address,
        pub pin_count: u32,
        /// In the contact tables: the index of each rigid contact body's proxy.
        pub proxy_numbers: Address,
        /// In the contact tables: a `ProxyGroup` for each workgroup that moves proxies; and the reactions of their joints.
        pub proxy_groups: Address,
        pub reactions: Address,
        /// In `atomics`: the proxies' sums, and the number of copies that each has.
        pub proxy_sums: u32,
        pub proxy_copies: u32,
        /// In `atomics`: the buckets of the grains' grid. Each is the head of a list, and the load of the grains in it.
        pub buckets: u32,
        pub bucket_count: u32,
        /// The side of that grid's cells (m).
        pub cell: f32,
        /// Contacts are found again after this many substeps.
        pub search_interval: u32,
        /// A `Support` for each soft node.
        pub supports: Address,
        /// Which of the two lists of contacts the step's first search fills.
        pub first_list: u32,
        /// Grains allow for any triangle's moving as fast as the fastest of its cluster, for this long (s). It is 0 if there are none.
        pub surge_time: f32,
        /// For each grain, if any pile up: its `Neighbourhood`; and its `GrainMotion` in an even substep, and in an odd one.
        pub neighbourhoods: Address,
        pub grain_motions: Address,
        /// Two lists of the grains' neighbours, each of `capacity` times `neighbours_per_contact`.
        pub neighbours: Address,
        pub neighbours_per_contact: u32,
        /// 1 if only the bodies that are marked as near have contacts in this step.
        pub only_near: u32,
        pub spare: glam::Vec2,
    }
}

impl Member for BufferOffsets {
    const WGSL: &'static str = "BufferOffsets";
}

uniform! {
    /// Where strict contact keeps things.
    pub struct StrictOffsets {
        /// In the contact tables: a quad for each edge, triangle and rigid vertex, and the jobs of the triangles' clusters.
        pub edges: Address,
        pub triangles: Address,
        pub rigid_vertices: Address,
        pub clusters: Address,
        pub cluster_count: u32,
        /// The nodes from this one on are the rigid vertices.
        pub first_rigid_node: u32,
        /// In the device's `arena`.
        pub nodes: Address,
        pub trees: Address,
        pub pairs: Address,
        pub pair_capacity: u32,
        /// In `atomics`.
        pub flags: u32,
        pub corrections: u32,
        /// The distance that an edge is kept from a triangle, unless they are nearer at rest (m).
        pub floor: f32,
        /// How far from its expected path a node can be (m).
        pub reach: f32,
        /// In the contact tables: the solids' vertices, which are numbered on from the nodes.
        pub embeddings: Address,
        pub first_embedded: u32,
    }
}

impl Member for StrictOffsets {
    const WGSL: &'static str = "StrictOffsets";
}

uniform! {
    /// What the liquids have in common, and where they keep things.
    pub struct LiquidOffsets {
        /// Of the coarsest (m); 0 if there are none.
        pub spacing: f32,
        /// Pa.
        pub modulus: f32,
        /// Pressure answers to the density of this many substeps later.
        pub foresight: f32,
        pub spare_0: u32,
        pub spare_1: u32,
        pub spare_2: u32,
        /// In the device's `arena`: arrays of `capacity` quads for the sorted particles; and a word for each bucket and one more,
        /// which says where it starts among those.
        pub sorted: Address,
        pub capacity: u32,
        pub starts: Address,
        pub bucket_count: u32,
        /// In `atomics`: a count for each bucket and then for each chunk of them; and three words for each grain.
        pub counts: u32,
        pub ranks: u32,
    }
}

impl Member for LiquidOffsets {
    const WGSL: &'static str = "LiquidOffsets";
}

uniform! {
    pub struct StepUniforms {
        pub offsets: BufferOffsets,
        pub strict: StrictOffsets,
        pub liquid: LiquidOffsets,
        /// The length of the step (s). A step of no length does only the births that are due at once.
        pub dt: f32,
        /// The world time at its middle (s).
        pub time: f32,
        /// Its number, from 0.
        pub step: u32,
        /// Where the collider table ends.
        pub collider_end: Address,
        /// The substeps of soft bodies and grains in it.
        pub substeps: u32,
        /// The length of one (s).
        pub h: f32,
        /// 1 if any collider deforms.
        pub has_deforming: u32,
        /// As `ImpulseTable`.
        pub impulse_table: u32,
        pub impulse_slots: u32,
    }
}
