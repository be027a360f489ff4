//! What can be hit: the rigid bodies' shapes in one table, and the soft bodies' triangles, each under a bounding-volume
//! hierarchy. Also the grains that particles hand to contact, and collision with what a point cannot push.

mod accumulators;
mod box_tree;
mod deforming;
mod exit;
mod grain;
mod mesh_trees;
mod one_way;
mod pinch;
mod segment;
mod soft_meshes;
mod support;
mod surface;
mod table;
mod triangle;
mod walk;

pub use accumulators::{
    COMPRESSION, CROSSED, FIRST_SUM, MAX_FOUND, NEIGHBOUR_COUNT, OVERFLOWED, SAMPLE_COUNT, TOUCHING_COUNT,
};
pub use box_tree::BoxTree;
pub use exit::{EXIT_SPEED, Exit, find_exit};
pub use grain::{Grain, GrainFate};
pub use mesh_trees::{TORUS_PIECES, triangle_offsets};
pub use one_way::{BOUNCE_SPEED, Ball, MovingPoint, collide_one_way, collide_with_support};
pub use segment::nearest_on_edges;
pub use soft_meshes::{CLUSTER_NODES, CLUSTER_TRIANGLES, ClusterHeader, SoftMeshes, TriangleCluster};
pub use support::{NodeContacts, SoftContacts, Support, Supports, lane_of, set_lane};
pub use surface::{Meridian, Obstacle, Surface, TOUCH, slide};
pub use table::{CYLINDER, Collider, Colliders, MESH};
pub use triangle::{Triangle, TrianglePoint, Triangles, nearest_on_triangle};
pub use walk::{
    Piece, ProxyFilter, QueryBounds, QueryFilter, Visitor, each_near_triangle, visit_colliders, visit_soft_meshes,
};

use crate::gpu::shader::{Shader, wgsl};
use crate::kernel::HIT_SPEED;

pub fn declare(shader: Shader) -> Shader {
    shader
        .record::<table::Node>("colliders")
        .record::<Collider>("colliders")
        .declare::<Triangle>()
        .stored::<ClusterHeader>()
        .stored::<Grain>()
        .stored::<Support>()
        .constants("GRAIN_", GrainFate::ALL)
        .constant("MAX_FOUND", MAX_FOUND)
        .constant("OVERFLOWED", OVERFLOWED)
        .constant("COMPRESSION", COMPRESSION)
        .constant("SAMPLE_COUNT", SAMPLE_COUNT)
        .constant("CROSSED", CROSSED)
        .constant("NEIGHBOUR_COUNT", NEIGHBOUR_COUNT)
        .constant("TOUCHING_COUNT", TOUCHING_COUNT)
        .constant("FIRST_SUM", FIRST_SUM)
        .constant("PLANE", table::PLANE)
        .constant("MESH", MESH)
        .constant("CYLINDER", CYLINDER)
        .constant("ANY_COLLIDER", ProxyFilter::Any as u32)
        .constant("WITHOUT_PROXY", ProxyFilter::WithoutProxy as u32)
        .constant("WITH_PROXY", ProxyFilter::WithProxy as u32)
        .constant("CLUSTER_NODES", CLUSTER_NODES as u32)
        .constant("TOUCH", TOUCH)
        .constant("LINE_OFFSET", exit::LINE_OFFSET)
        .constant("PINCH_COSINE", pinch::PINCH_COSINE)
        .constant("PINCH_SPEED", pinch::PINCH_SPEED)
        .constant("PINCH_RATE", pinch::PINCH_RATE)
        .constant("THICKNESS_SLACK", pinch::THICKNESS_SLACK)
        .constant("EASE_OUT_SPEED", pinch::EASE_OUT_SPEED)
        .constant("PINCH_REACH", exit::PINCH_REACH)
        .constant("SEAM", surface::SEAM)
        .constant("LEAF_FACES", crate::geometry::deforming::LEAF_FACES)
        .constant("EXIT_SPEED", EXIT_SPEED)
        .constant("SLIVER", triangle::SLIVER)
        .constant("PARALLEL", segment::PARALLEL)
        .constant("PUSH_OUT_SPEED", one_way::PUSH_OUT_SPEED)
        .constant("BOUNCE_SPEED", BOUNCE_SPEED)
        .constant("HIT_SPEED", HIT_SPEED)
        .file(wgsl!("drivers/collision.wgsl"))
        .file(wgsl!("collision/triangle.wgsl"))
        .file(wgsl!("collision/surface.wgsl"))
        .file(wgsl!("collision/segment.wgsl"))
        .file(wgsl!("collision/deforming.wgsl"))
        .file(wgsl!("collision/walk.wgsl"))
        .file(wgsl!("collision/exit.wgsl"))
        .file(wgsl!("collision/support.wgsl"))
        .file(wgsl!("collision/one_way.wgsl"))
        .file(wgsl!("collision/accumulators.wgsl"))
}
