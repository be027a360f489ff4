//! Contact reduction: groups candidate points by normal, and keeps up to four of each group as a manifold.
//!
//! The four are chosen to span the largest area, after Gregorius, "Robust Contact Creation for Physics Simulations"
//! (2015).

use glam::Vec3;

use super::Lookahead;
use super::contact_points::CandidatePoint;

/// Points share a manifold if the cosine between their normals is at least this (2.5°).
const SAME_NORMAL: f32 = 0.999;
/// A pair keeps this many manifolds, the deepest. More only slow the solver.
pub const MAX_MANIFOLDS: usize = 12;
pub const MAX_POINTS: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
pub struct ManifoldPoint {
    /// From each body's centre of mass, in the world's axes (m).
    pub arms: [Vec3; 2],
    /// Along the normal (m); negative for overlap.
    pub separation: f32,
    /// The normal impulse of the last substep (N·s), to warm start from.
    pub impulse: f32,
}

/// The contact points of two bodies that share one normal, and their accumulated impulses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manifold {
    /// From the first body toward the second.
    pub normal: Vec3,
    pub count: usize,
    pub points: [ManifoldPoint; MAX_POINTS],
    /// The centre of friction, from each body's centre of mass: the mean of the points, weighted toward the deepest.
    pub arms: [Vec3; 2],
    /// The impulse of sliding friction in the last substep (N·s).
    pub friction_impulse: Vec3,
    /// The impulse of twisting friction and rolling resistance in the last substep (N·m·s).
    pub angular_impulse: Vec3,
}

impl Manifold {
    pub fn points(&self) -> &[ManifoldPoint] {
        &self.points[..self.count]
    }

    /// Whether any point pushed in the last substep.
    pub fn has_impulse(&self) -> bool {
        self.points().iter().any(|point| point.impulse > 0.0)
    }

    /// A copy whose impulses suit a substep `times` as long.
    pub fn scaled(&self, times: f32) -> Self {
        let points = self.points.map(|point| ManifoldPoint { impulse: point.impulse * times, ..point });
        Self {
            points,
            friction_impulse: self.friction_impulse * times,
            angular_impulse: self.angular_impulse * times,
            ..*self
        }
    }

    /// Takes over the impulses of an `old` manifold, for warm starting. Points are matched by distance in the frame of
    /// the body on `side`, and not by feature ids, so the total impulse is kept however the points have changed.
    pub fn inherit(&mut self, old: &Self, side: usize) {
        for from in old.points() {
            let distance = |point: &ManifoldPoint| point.arms[side].distance_squared(from.arms[side]);
            if let Some(to) = self.points[..self.count].iter_mut().min_by(|a, b| distance(a).total_cmp(&distance(b))) {
                to.impulse += from.impulse;
            }
        }
        self.friction_impulse += old.friction_impulse;
        self.angular_impulse += old.angular_impulse;
    }
}

/// Empties `candidates` into `manifolds`, deepest first. The bodies' centres of mass are at `centers`.
pub fn build_manifolds(
    candidates: &mut Vec<CandidatePoint>,
    centers: [Vec3; 2],
    lookahead: &Lookahead,
    manifolds: &mut Vec<Manifold>,
) {
    let mut left = &mut candidates[..];
    while let Some(deepest) = left.iter().copied().min_by(|a, b| a.separation.total_cmp(&b.separation)) {
        let mut alike = 0;
        for index in 0..left.len() {
            if left[index].normal.dot(deepest.normal) >= SAME_NORMAL {
                left.swap(alike, index);
                alike += 1;
            }
        }
        // A NaN normal matches nothing, not even itself.
        if alike == 0 || manifolds.len() == MAX_MANIFOLDS {
            break;
        }
        let group;
        (group, left) = left.split_at_mut(alike);
        // Most pairs have one manifold, and a plain push would allocate room for four.
        manifolds.reserve_exact(1);
        manifolds.push(reduce(group, &deepest, centers, lookahead));
    }
    candidates.clear();
}

/// Keeps up to four points: the farthest from the middle, the farthest from that, the farthest from their line, and the
/// farthest outside their triangle. Each distance is weighted down by how much shallower the point is than the deepest.
fn reduce(
    candidates: &[CandidatePoint],
    deepest: &CandidatePoint,
    centers: [Vec3; 2],
    lookahead: &Lookahead,
) -> Manifold {
    let (normal, falloff) = (deepest.normal, 0.1 * lookahead.margin);
    let weight = |candidate: &CandidatePoint| (falloff / (falloff + candidate.separation - deepest.separation)).powi(2);
    let best = |score: &dyn Fn(Vec3) -> f32| {
        let scored = candidates
            .iter()
            .map(|candidate| (score(candidate.on_first), candidate))
            .filter(|(score, _)| *score > lookahead.hysteresis());
        scored
            .map(|(score, candidate)| (score * weight(candidate), candidate))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, candidate)| *candidate)
    };
    let across = |from: Vec3| move |to: Vec3| (to - from).reject_from_normalized(normal).length();
    let span_from = |first: CandidatePoint| {
        let Some(second) = best(&across(first.on_first)) else { return [Some(first), None, None, None] };
        let left = normal.cross(second.on_first - first.on_first).normalize_or_zero();
        let third = best(&|point| (point - first.on_first).dot(left).abs());
        let fourth = third.and_then(|third| {
            let corners = [first, second, third].map(|candidate| candidate.on_first);
            let up = normal * (corners[2] - corners[0]).dot(left).signum();
            let rim = crate::geometry::closest::sides(corners)
                .map(|[from, to]| (from, (to - from).cross(up).normalize_or_zero()));
            best(&|point| rim.iter().map(|&(from, outward)| (point - from).dot(outward)).fold(0.0, f32::max))
        });
        [Some(first), Some(second), third, fourth]
    };
    let middle = candidates.iter().map(|candidate| candidate.on_first).sum::<Vec3>() / candidates.len() as f32;
    let mut kept = span_from(best(&across(middle)).unwrap_or(*deepest));
    if kept.iter().flatten().all(|candidate| candidate.separation > deepest.separation + lookahead.slop()) {
        kept = span_from(*deepest);
    }

    let mut manifold = Manifold { normal, ..Manifold::default() };
    let mut total = 0.0;
    for candidate in kept.iter().flatten() {
        let arms = [candidate.on_first - centers[0], candidate.on_second - centers[1]];
        manifold.points[manifold.count] = ManifoldPoint { arms, separation: candidate.separation, impulse: 0.0 };
        manifold.count += 1;
        manifold.arms = [0, 1].map(|side| manifold.arms[side] + arms[side] * weight(candidate));
        total += weight(candidate);
    }
    Manifold { arms: manifold.arms.map(|arm| arm / total), ..manifold }
}
