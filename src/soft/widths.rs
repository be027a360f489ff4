//! How much of a surface each spring stands for, so that a finer mesh flows and tears at the same load.
//!
//! A spring's *width* (m) is the most force that any even tension of up to 1 N/m, in any directions, puts on it. In a rope or a network,
//! whose strengths are forces, it is 1.

use glam::{UVec2, Vec2, Vec3Swizzles};

use super::inelastic::UNLIMITED;
use super::topology::{Structure, Topology};
use crate::geometry::Shape;
use crate::geometry::edges::{Edges, Side};

/// Even triangles reach that force at 1 N/m when they are pulled along their sides, and at 1.5 when pulled across them or all ways.
/// This puts the strength in the middle.
const TRIANGLE_SHARE: f32 = 0.82;
/// The least cotangent of half the angle opposite an edge. A very blunt triangle would give its long side no strength.
const MIN_COTANGENT: f32 = 0.8;
/// Only one spring past a point crosses a sheet's last cell, where two cross any other. So the spring along that cell is strained
/// this much more, and the one past its point the second.
const END_STRAINS: [f32; 2] = [1.73, 1.27];

/// A sheet's springs begin to flow at its strength, and its diagonals then bear half as much again, so that is lowered. It begins to tear
/// at a corner, where the stress is about a fifth higher, so that is raised.
const SHEET_SHARES: [f32; 2] = [0.85, 1.2];

/// One iteration does not share a force among springs as their stiffness would, unless the substeps resolve that. With springs that do
/// not stretch, the first one breaks at this share of the tension in a sheet, and at the second in a mesh. These are measured.
const UNRESOLVED_SHARES: [f32; 2] = [0.4, 0.62];

/// What a body's `yield_strength` and its `tear_strength` are multiplied by, besides the widths. `unresolved` is the share of a spring's
/// give that is due to the substep: from 0, to 1 if it does not stretch. Flow evens the forces out, so a body that `yields` ignores it.
pub fn shares(topology: &Topology, unresolved: f32, yields: bool) -> [f32; 2] {
    let ([flowing, tearing], unresolved_share) = match topology.shape {
        Shape::Sheet { .. } => (SHEET_SHARES, UNRESOLVED_SHARES[0]),
        _ if topology.triangles.is_empty() => return [1.0; 2],
        _ => ([1.0; 2], UNRESOLVED_SHARES[1]),
    };
    [flowing, if yields { tearing } else { tearing / (1.0 - unresolved * (1.0 - unresolved_share)) }]
}

/// That of each spring. A triangle that has come loose cannot part any further, so its springs never give.
pub fn of(topology: &Topology) -> Vec<f32> {
    if topology.triangles.is_empty() {
        return vec![1.0; topology.springs.len()];
    }
    let edges = Edges::new(&topology.triangles);
    let mut is_loose = vec![true; topology.triangles.len()];
    edges.iter().filter(|sides| sides.len() > 1).flatten().for_each(|side| is_loose[side.triangle as usize] = false);
    let width = |&ends: &[u32; 2]| match (edges.sides_of(ends), &topology.shape) {
        ([side], _) if is_loose[side.triangle as usize] => UNLIMITED,
        (_, &Shape::Sheet { size, resolution }) => in_sheet(topology, size, resolution, ends),
        // A rim's spring is as stiff as any other, and so bears what two triangles would put on it.
        ([side], _) => TRIANGLE_SHARE * 2.0 * in_triangle(topology, side),
        (sides, _) => TRIANGLE_SHARE * sides.iter().map(|side| in_triangle(topology, side)).sum::<f32>(),
    };
    topology.springs.iter().map(width).collect()
}

/// Statics alone give the forces in a triangle's sides. The most is l·cot(γ/2)/4, for a side of length l opposite the angle γ.
fn in_triangle(topology: &Topology, side: &Side) -> f32 {
    let apex = topology.triangles[side.triangle as usize][usize::from((side.corner + 2) % 3)];
    let [a, b] = side.ends.map(|end| topology.at_rest(end) - topology.at_rest(apex));
    let cotangent = (a.length() * b.length() + a.dot(b)) / a.cross(b).length();
    (a.distance(b) * cotangent.max(MIN_COTANGENT)).min(a.length() + b.length()).max(f32::MIN_POSITIVE) / 4.0
}

/// A sheet has more springs than statics need, so the forces follow from the stiffness of their lattice.
fn in_sheet(topology: &Topology, size: Vec2, resolution: UVec2, ends: [u32; 2]) -> f32 {
    let cells = (resolution - 1).as_vec2();
    let (cell, [a, b]) = (size / cells, ends.map(|end| (topology.at_rest(end) + topology.center).xz()));
    let has_skips = resolution.cmpgt(UVec2::splat(2)) & glam::BVec2::splat(topology.structure == Structure::Springs);
    // The lattice's moduli along each axis, and that which couples them, for springs of stiffness 1. The last is also that of shear.
    let (squares, area) = (cell * cell, cell.element_product());
    let diagonals = 2.0 / (squares.element_sum() * area);
    let own = squares * Vec2::select(has_skips, Vec2::splat(5.0), Vec2::ONE) / area + squares * squares * diagonals;
    let coupling = squares.element_product() * diagonals;
    // The spring's strain is this symmetric tensor times the tension.
    let (direction, determinant) = ((b - a).normalize(), own.element_product() - coupling * coupling);
    let shares = direction * direction;
    let diagonal =
        Vec2::new(shares.x * own.y - shares.y * coupling, shares.y * own.x - shares.x * coupling) / determinant;
    let (mean, off_diagonal) = (diagonal.element_sum() / 2.0, direction.element_product() / (2.0 * coupling));
    let radius = Vec2::new(diagonal.x - mean, off_diagonal).length();
    let strain = (mean + radius).max(0.0) + (mean - radius).max(0.0);

    let (span, axis) = (((b - a) / cell).abs().round(), shares.max_position());
    let is_at_end = a[axis].abs().max(b[axis].abs()) > 0.5 * (size[axis] - cell[axis]);
    let has_more = has_skips.test(axis) && is_at_end && span[1 - axis] == 0.0;
    a.distance(b) * strain * if has_more { END_STRAINS[usize::from(span[axis] > 1.0)] } else { 1.0 }
}
