//! Finds the way out for a soft body's point that has been pressed into a deforming mesh. The twin of `shaders/collision/exit.wgsl`.
//!
//! A line along each of the mesh's axes is followed both ways, through its one-sided faces. The point is inside if both ways meet
//! one, and either meets the first from behind. It leaves by the nearest face that is met from behind.
//!
//! A point that is inside two limbs is [pinched](super::pinch), and is left alone until they part. One that a limb presses into another
//! is put behind the faces of both. Else it would go deep, leave by the side, and catch on that.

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

/// The lines are moved by this (m), so that one through an edge of a regular mesh does not meet both of its faces.
pub const LINE_OFFSET: Vec4 = Vec4::new(1.1e-5, 1.7e-5, 2.9e-5, 0.0);
/// A face that is within this many thicknesses of a point, on its way out, pinches it.
pub const PINCH_REACH: f32 = 2.0;

#[derive(Clone, Copy)]
pub enum Exit {
    /// Toward a face of this normal and velocity (m/s).
    Free { normal: Vec3, velocity: Vec3 },
    /// Another face is in the way. This move (m) takes the point midway between the two.
    Blocked(Vec3),
}

/// The faces that a line meets in one direction.
#[derive(Clone, Copy)]
struct Crossings {
    /// How far it is to the first that it meets from behind, and from the front (m).
    back: f32,
    front: f32,
    back_face: u32,
    /// How many more it meets from behind.
    winding: i32,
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

/// The crossings down `AXIS` from `point`, and those up it.
fn crossings<const AXIS: usize>(table: &[Quad], mesh: &Collider, point: Vec3) -> [Crossings; 2] {
    let mut found = [Crossings { back: NO_FACE, front: NO_FACE, back_face: 0, winding: 0 }; 2];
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
                let (own, is_from_behind) = (&mut found[usize::from(along > 0.0)], (along > 0.0) == (facing > 0.0));
                own.winding += if is_from_behind { 1 } else { -1 };
                if !is_from_behind {
                    own.front = own.front.min(along.abs());
                } else if along.abs() < own.back {
                    own.back = along.abs();
                    own.back_face = index;
                }
            }
        }
    }
    found
}

/// The way out for a point of this `thickness` at `position`, at the start of a step of `dt`, if it is inside and not pinched.
#[inline(never)]
pub fn find_exit(table: &[Quad], dt: f32, query_filter: &QueryFilter, position: Vec3, thickness: f32) -> Option<Exit> {
    let (mut least, mut exit, mut meshes_around) = (NO_FACE, None, 0);
    for (_, address) in leaves(table, [0, table.len() as Address], position, position) {
        let mesh: &Collider = Arena::get(table, address);
        if mesh.faces == 0 || !query_filter.meets(mesh.layers, mesh.collides_with) {
            continue;
        }
        let point = mesh.rotation.conjugate() * (position - mesh.position - mesh.origin) + LINE_OFFSET.truncate();
        let lines = [crossings::<0>, crossings::<1>, crossings::<2>].map(|along| along(table, mesh, point));
        let mut depth = 0;
        for (ways, axis) in lines.into_iter().zip(Vec3::AXES) {
            if ways.iter().any(|way| way.back.min(way.front) == NO_FACE) || ways.iter().all(|way| way.front < way.back)
            {
                continue;
            }
            depth = depth.max(ways[0].winding.min(ways[1].winding)).max(1);
            for (way, direction) in ways.into_iter().zip([-axis, axis]) {
                if way.back >= least {
                    continue;
                }
                least = way.back;
                exit = Some(if way.front < way.back.min(PINCH_REACH * thickness) {
                    Exit::Blocked(mesh.rotation * direction * (0.5 * (way.front + way.back)))
                } else {
                    let triangle =
                        Face::load(table, mesh, way.back_face).placed(mesh, displacement_by(mesh.spin * dt), dt);
                    let velocity = triangle.velocity + (triangle.first_rate + triangle.second_rate) / 3.0;
                    Exit::Free { normal: triangle.first.cross(triangle.second).normalize_or_zero(), velocity }
                });
            }
        }
        meshes_around += depth;
    }
    exit.filter(|_| meshes_around < 2)
}
