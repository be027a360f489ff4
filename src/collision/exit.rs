//! Finds the way out for a soft body's point that has been pressed into a deforming mesh. The twin of `shaders/collision/exit.wgsl`.
//!
//! A line along each of the mesh's axes is followed both ways, to the first one-sided face. The point is inside if both ways meet
//! one, and either meets it from behind. It leaves by the nearest such face.

use glam::{Vec3, Vec4};

use super::QueryFilter;
use super::deforming::Face;
use super::table::{Collider, Node};
use crate::geometry::deforming::leaf_faces;
use crate::gpu::{Address, Arena, Quad, quads};
use crate::rigid::displacement_by;

/// Once in a step, a point that is inside is given at least this speed outward (m/s).
pub const EXIT_SPEED: f32 = 0.5;
const NO_FACE: f32 = f32::MAX;

#[derive(Clone, Copy)]
pub struct Exit {
    pub normal: Vec3,
    /// Of the surface (m/s).
    pub velocity: Vec3,
}

/// Where a line meets a face.
#[derive(Clone, Copy)]
struct Crossing {
    /// m.
    distance: f32,
    face: u32,
    is_from_behind: bool,
}

/// The leaves between two addresses whose boxes meet that from `low` to `high`: each one's node, and what follows that.
fn leaves(
    table: &[Quad],
    [mut cursor, end]: [Address; 2],
    low: Vec3,
    high: Vec3,
) -> impl Iterator<Item = (&Node, Address)> {
    std::iter::from_fn(move || {
        while cursor < end {
            let (node, inside): (&Node, _) = (Arena::get(table, cursor), cursor + quads::<Node>());
            let is_met = (low.cmple(node.high) & high.cmpge(node.low)).all();
            cursor = if is_met && node.leaf == 0 { inside } else { node.skip };
            if is_met && node.leaf != 0 {
                return Some((node, inside));
            }
        }
        None
    })
}

/// The first crossing down `AXIS` from `point`, and the first up it.
fn crossings<const AXIS: usize>(table: &[Quad], mesh: &Collider, point: Vec3) -> [Crossing; 2] {
    let mut first = [Crossing { distance: NO_FACE, face: 0, is_from_behind: false }; 2];
    let reach = Vec3::AXES[AXIS] * 1e30;
    // The point is the origin, and the line is z.
    let seen = |corner: Vec4| {
        Vec3::new(
            corner[(AXIS + 1) % 3] - point[(AXIS + 1) % 3],
            corner[(AXIS + 2) % 3] - point[(AXIS + 2) % 3],
            corner[AXIS] - point[AXIS],
        )
    };
    for (node, _) in leaves(table, [mesh.tree, mesh.tree_end], point - reach, point + reach) {
        for index in leaf_faces(node.leaf) {
            let Face { corners: [[a, b, c], _], is_one_sided } = Face::load(table, mesh, index);
            let (a, b, c) = (seen(a), seen(b), seen(c));
            let areas = Vec3::new(b.cross(c).z, c.cross(a).z, a.cross(b).z);
            let facing = areas.element_sum();
            if is_one_sided && facing != 0.0 && (areas.min_element() >= 0.0 || areas.max_element() <= 0.0) {
                let along = areas.dot(Vec3::new(a.z, b.z, c.z)) / facing;
                let own = &mut first[usize::from(along > 0.0)];
                if along.abs() < own.distance {
                    *own = Crossing {
                        distance: along.abs(),
                        face: index,
                        is_from_behind: (along > 0.0) == (facing > 0.0),
                    };
                }
            }
        }
    }
    first
}

/// The way out for a point at `position`, at the start of a step of `dt`, if it is inside.
#[inline(never)]
pub fn find_exit(table: &[Quad], dt: f32, query_filter: &QueryFilter, position: Vec3) -> Option<Exit> {
    let (mut least, mut exit) = (NO_FACE, None);
    for (_, address) in leaves(table, [0, table.len() as Address], position, position) {
        let mesh: &Collider = Arena::get(table, address);
        if mesh.faces == 0 || !query_filter.meets(mesh.layers, mesh.collides_with) {
            continue;
        }
        let point = mesh.rotation.conjugate() * (position - mesh.position - mesh.origin);
        for [down, up] in [crossings::<0>, crossings::<1>, crossings::<2>].map(|along| along(table, mesh, point)) {
            for own in [down, up] {
                if own.is_from_behind && own.distance < least && down.distance.max(up.distance) < NO_FACE {
                    let triangle = Face::load(table, mesh, own.face).placed(mesh, displacement_by(mesh.spin * dt), dt);
                    let velocity = triangle.velocity + (triangle.first_rate + triangle.second_rate) / 3.0;
                    least = own.distance;
                    exit = Some(Exit { normal: triangle.first.cross(triangle.second).normalize_or_zero(), velocity });
                }
            }
        }
    }
    exit
}
