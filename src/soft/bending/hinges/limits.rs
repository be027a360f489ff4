//! How stiff each triangle may be, for explicit forces to be stable.
//!
//! A triangle's energy reads six nodes. Let s² be its stiffness at one of them, and λ the largest eigenvalue of its stiffness matrix once
//! that is divided by √s on both sides. It then adds at most λ·s at that node, and no ω² exceeds the largest sum of those over a
//! node's mass. Each node's share of that is dealt out so that a sliver gives way, and not the triangles around it.

use glam::{Mat3, Vec3};
use smallvec::SmallVec;

use super::Plate;
use crate::soft::support::method::BodyInfo;

/// Rounds of scaling each triangle to what its busiest node has room for.
const ROUNDS: usize = 3;
/// The tilts lag, which stiffens the fastest vibration by up to a fifteenth.
const MARGIN: f32 = 0.93;
/// The substeps are chosen for this share of the area. The rest is slivers, which are as stiff as the substeps allow.
const RESOLVED_AREA: f32 = 0.95;

/// The slots that a triangle reads, and the most ω² that it adds at each if D is 1.
type Stencil = SmallVec<[(u32, f32); 6]>;

/// `hinges` has the corners of the hinge at each side, and the gradient of its angle at those.
fn stencil(info: &BodyInfo<'_>, plate: &Plate, hinges: [([u32; 4], [Vec3; 4]); 3]) -> Stencil {
    let mut nodes = SmallVec::<[(u32, Mat3); 6]>::new();
    for (side, (corners, gradients)) in hinges.into_iter().enumerate() {
        for (slot, gradient) in corners.into_iter().zip(gradients) {
            let place = nodes.iter().position(|(known, _)| *known == slot).unwrap_or(nodes.len());
            nodes.extend((place == nodes.len()).then_some((slot, Mat3::ZERO)));
            *nodes[place].1.col_mut(side) += 0.5 * gradient;
        }
    }
    let trace = |matrix: Mat3| matrix.diagonal().element_sum();
    let (mut roots, mut sum) = (Stencil::new(), Mat3::ZERO);
    for (slot, leans) in nodes {
        let own = Mat3::from_cols_array_2d(&plate.couplings) * (leans.transpose() * leans);
        if trace(own) > 0.0 {
            roots.push((slot, trace(own).sqrt()));
            sum += own / trace(own).sqrt();
        }
    }
    // The fourth root of the trace of a fourth power is just over the largest eigenvalue.
    let square = (sum / trace(sum)) * (sum / trace(sum));
    let largest = trace(sum) * trace(square * square).sqrt().sqrt();
    roots.into_iter().map(|(slot, root)| (slot, largest * root * info.inverse_mass(slot))).collect()
}

/// For each triangle, a D such that with all of them no ω² is over 1 (N·m·s²).
pub fn of_triangles(
    info: &BodyInfo<'_>,
    plates: &[Plate],
    hinge_at: impl Fn(usize, usize) -> ([u32; 4], [Vec3; 4]),
) -> Vec<f32> {
    let of_plate = |(triangle, plate)| stencil(info, plate, [0, 1, 2].map(|side| hinge_at(triangle, side)));
    let stencils = Vec::from_iter(plates.iter().enumerate().map(of_plate));
    let most = |values: &mut dyn Iterator<Item = f32>| values.reduce(f32::max);
    let own_limit = |stencil: &Stencil| most(&mut stencil.iter().map(|(_, added)| *added)).map_or(1e20, f32::recip);
    let mut limits = Vec::from_iter(stencils.iter().map(own_limit));
    for _ in 0..ROUNDS {
        let mut sums = vec![0.0; info.topology.node_count];
        for (stencil, limit) in stencils.iter().zip(&limits) {
            stencil.iter().for_each(|&(slot, added)| sums[slot as usize] += added * limit);
        }
        for (stencil, limit) in stencils.iter().zip(&mut limits) {
            *limit /= most(&mut stencil.iter().map(|&(slot, _)| sums[slot as usize])).unwrap_or(1.0);
        }
    }
    limits.into_iter().map(|limit| MARGIN * limit).collect()
}

/// The limit that [`RESOLVED_AREA`] of the surface has, at the least.
pub fn typical(limits: &[f32], plates: &[Plate]) -> f32 {
    let mut sorted = Vec::from_iter(limits.iter().zip(plates).map(|(&limit, plate)| (limit, f64::from(plate.area))));
    sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut left = f64::from(RESOLVED_AREA) * sorted.iter().map(|(_, area)| area).sum::<f64>();
    let reaches = sorted.iter().find(|(_, area)| {
        left -= area;
        left <= 0.0
    });
    reaches.map_or(f32::MAX, |(limit, _)| *limit)
}
