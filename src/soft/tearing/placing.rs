//! Brings the new nodes of a tear to the bank that their triangles have gone with. The banks have moved apart since the springs broke,
//! and a triangle that snapped shut across that gap would release energy that the body never had.

use glam::Vec3;

use super::split::{Break, Kept, Parted};

/// Rounds of moving the new nodes until their springs have their lengths.
const RELAXATIONS: usize = 16;
/// Rounds of giving the corners of each triangle that has moved their common velocity.
const MERGES: usize = 2;

/// A triangle of its shape at `rest`, on the corners that it has `kept`, and pointing to where the others are.
fn at_rest_on(now: [Vec3; 3], rest: [Vec3; 3], kept: Kept) -> [Vec3; 3] {
    let mut order = [0, 1, 2];
    order.sort_by_key(|&corner| !kept[corner]);
    let axes = |corners: [Vec3; 3]| {
        let [base, second, third] = order.map(|corner| corners[corner]);
        let along = (second - base).normalize_or(Vec3::X);
        let across = (third - base)
            .reject_from_normalized(along)
            .try_normalize()
            .filter(|across| across.dot(along).abs() < 1e-3);
        (base, along, across.unwrap_or(along.any_orthonormal_vector()))
    };
    let ((base, along, across), (rest_base, rest_along, rest_across)) = (axes(now), axes(rest));
    let placed = rest.map(|corner| {
        base + along * (corner - rest_base).dot(rest_along) + across * (corner - rest_base).dot(rest_across)
    });
    let shift =
        if kept == [false; 3] { (now.iter().sum::<Vec3>() - placed.iter().sum::<Vec3>()) / 3.0 } else { Vec3::ZERO };
    placed.map(|corner| corner + shift)
}

/// Moves each node that `is_loose`. It joins its bank as in an inelastic collision, which keeps the momentum.
pub fn settle(cause: &Break<'_>, kept: &[Kept], is_loose: &[bool], Parted { torn, points, .. }: &mut Parted) {
    let topology = cause.topology;
    let moved = Vec::from_iter((0..kept.len()).filter(|&triangle| kept[triangle] != [true; 3]));
    let (mut sums, mut rest) = (vec![glam::Vec4::ZERO; points.len()], vec![Vec3::ZERO; points.len()]);
    for &triangle in &moved {
        let old = topology.triangles[triangle];
        let at_rest = old.map(|slot| topology.at_rest(slot));
        let placed = at_rest_on(old.map(|slot| cause.points[slot as usize].position), at_rest, kept[triangle]);
        for (corner, node) in torn.triangles[triangle].into_iter().enumerate() {
            sums[node as usize] += placed[corner].extend(1.0);
            rest[node as usize] = at_rest[corner];
        }
    }
    for ((point, sum), _) in points.iter_mut().zip(sums).zip(is_loose).filter(|(_, is_loose)| **is_loose) {
        point.position = sum.truncate() / sum.w;
    }
    let faces = || moved.iter().map(|&triangle| torn.triangles[triangle].map(|node| node as usize));
    for [a, b] in (0..RELAXATIONS).flat_map(|_| faces()).flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]) {
        let (delta, [first, second]) =
            (points[b].position - points[a].position, [a, b].map(|end| f32::from(is_loose[end])));
        let excess = (delta - delta.normalize_or_zero() * rest[a].distance(rest[b])) / (first + second).max(1.0);
        points[a].position += excess * first;
        points[b].position -= excess * second;
    }
    for face in (0..MERGES).flat_map(|_| faces()) {
        let momentum: Vec3 = face.iter().map(|&node| points[node].velocity * torn.shares[node]).sum();
        let pinned = face.iter().map(|&node| points[node]).find(|point| point.inverse_mass == 0.0);
        let common =
            pinned.map_or(momentum / face.iter().map(|&node| torn.shares[node]).sum::<f32>(), |point| point.velocity);
        for node in face {
            if points[node].inverse_mass > 0.0 {
                points[node].velocity = common;
            }
        }
    }
}
