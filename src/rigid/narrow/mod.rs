//! The narrow phase: the contact points of two shapes.
//!
//! Contacts are speculative (Catto, "Continuous Collision", 2013): a point is made for any gap that could close within
//! the step, and the solver lets it close that far and no farther.
//!
//! A shape is a plane, or is made of convex pieces. For two pieces, `separating_axis` finds the normal and
//! `contact_points` the candidate points. `manifold` then reduces all the candidates of the two shapes.

mod ball_tree;
mod contact_points;
mod cylinder;
mod facets;
mod gjk;
mod manifold;
#[cfg(test)]
mod oracle;
mod piece;
mod ray;
mod separating_axis;
mod shape;
mod support_axis;
mod sweep;

pub use contact_points::{CandidatePoint, between};
use cylinder::Cylinder;
use glam::Vec3;
pub use manifold::{MAX_MANIFOLDS, MAX_POINTS, Manifold, ManifoldPoint, build_manifolds};
pub use piece::{Piece, Pose};
use shape::Compound;
pub use shape::{CollisionShape, deforming_piece};
pub use sweep::{Impact, approach, overlap, sweep, sweep_to_plane};

use crate::lanes::*;

/// A mesh of more triangles than this is *fine*: against another mesh, only some of its near pairs of triangles are tested.
const FINE_TRIANGLES: usize = 128;

/// How far apart two shapes may be and still get speculative contacts.
#[derive(Clone, Copy, Debug)]
pub struct Lookahead {
    /// The separation that gets a contact even at rest (m). Every tolerance of the pair is a share of it.
    pub margin: f32,
    /// The second shape's translation relative to the first, over the step (m).
    pub travel: Vec3,
    /// How much more any gap may close, by rotation and by acceleration (m).
    pub arc: f32,
}

impl Lookahead {
    /// A gap smaller than this counts as touching (m).
    fn slop(&self) -> f32 {
        0.005 * self.margin
    }

    /// How much better an axis or a point must be to replace another (m). It keeps a resting contact from flickering.
    fn hysteresis(&self) -> f32 {
        0.025 * self.margin
    }

    /// Boxes that overlap sideways by no more than this get no contact (m). A body at rest sinks in by far less.
    fn graze_depth(&self) -> f32 {
        0.05 * self.margin
    }

    /// The largest separation along `normal` that gets a contact, with `travel` still to go (m).
    fn max_separation(&self, normal: Vec3, travel: Vec3) -> f32 {
        self.margin + self.arc + (-normal.dot(travel)).max(0.0)
    }

    fn reversed(&self) -> Self {
        Self { travel: -self.travel, ..*self }
    }
}

/// Appends the candidate points of two shapes. Returns a lower bound on their distance (m), which is at most 0 if they
/// overlap.
pub fn collide(
    level: Level,
    a: (&CollisionShape, &Pose),
    b: (&CollisionShape, &Pose),
    lookahead: &Lookahead,
    candidates: &mut Vec<CandidatePoint>,
) -> f32 {
    let order = |shape: &CollisionShape| {
        if let CollisionShape::Plane { .. } = shape { usize::MAX } else { shape.piece_count() }
    };
    if order(a.0) < order(b.0) {
        let first = candidates.len();
        let clearance = collide(level, b, a, &lookahead.reversed(), candidates);
        candidates[first..].iter_mut().for_each(|candidate| *candidate = candidate.reversed());
        return clearance;
    }
    if let CollisionShape::Plane { normal } = a.0 {
        return collide_with_plane(a.1.origin, a.1.axes * *normal, b, lookahead, candidates);
    }
    if let (Some(first), Some(second)) = (a.0.piece(a.1), b.0.piece(b.1)) {
        return contact_points::between(&first, &second, lookahead, candidates);
    }
    let margin = lookahead.margin + lookahead.arc;
    let mut clearance = margin;
    if let (CollisionShape::Compound(first), CollisionShape::Compound(second)) = (a.0, b.0)
        && first.pieces.len() > FINE_TRIANGLES
        && first.is_mesh()
        && second.is_mesh()
    {
        return collide_meshes(level, (first, a.1), (second, b.1), lookahead, candidates);
    }
    b.0.pieces_near(b.1, &a.0.bounds(a.1).swept(-lookahead.travel), margin, |second| {
        a.0.pieces_near(a.1, &second.bounds().swept(lookahead.travel), margin, |first| {
            clearance = clearance.min(contact_points::between(first, second, lookahead, candidates));
        });
    });
    clearance
}

fn collide_meshes(
    level: Level,
    (a, a_pose): (&Compound, &Pose),
    (b, b_pose): (&Compound, &Pose),
    lookahead: &Lookahead,
    candidates: &mut Vec<CandidatePoint>,
) -> f32 {
    let (own, other, back) = (a.ball_tree(), b.ball_tree(), a_pose.inverse());
    let pose = Pose { axes: back.axes * b_pose.axes, origin: back.transform(b_pose.origin) };
    let (reach, mut pairs) = (facets::Reach::new(lookahead, a.pieces[0].radius + b.pieces[0].radius), Vec::new());
    with_simd!(level, simd => own.near_pairs(simd, other, pose, back.axes * lookahead.travel, reach, &mut pairs));
    // The pairs that are left out may be nearer than those that are kept, but they do not overlap.
    let clearance = if pairs.is_empty() { lookahead.margin + lookahead.arc } else { f32::MIN_POSITIVE };
    with_simd!(level, simd => facets::keep_promising(simd, [&own.facets, &other.facets], &pose, reach, &mut pairs));
    pairs.into_iter().fold(clearance, |clearance, [first, second]| {
        let first = a.pieces[own.facets[first as usize].piece as usize].transformed(a_pose);
        let second = b.pieces[other.facets[second as usize].piece as usize].transformed(b_pose);
        clearance.min(contact_points::between(&first, &second, lookahead, candidates))
    })
}

fn collide_with_plane(
    point: Vec3,
    normal: Vec3,
    (shape, pose): (&CollisionShape, &Pose),
    lookahead: &Lookahead,
    candidates: &mut Vec<CandidatePoint>,
) -> f32 {
    if let CollisionShape::Parts(parts) = shape {
        let each = parts
            .each
            .iter()
            .map(|(own, place)| collide_with_plane(point, normal, (own, &pose.then(place)), lookahead, candidates));
        return each.fold(f32::INFINITY, f32::min);
    }
    let range = lookahead.max_separation(normal, lookahead.travel);
    let local_normal = pose.axes.transpose_mul_vec3(normal);
    let mut meet = |corners: &[Vec3], radius: f32| {
        let base = (pose.origin - point).dot(normal) - radius;
        let mut clearance = f32::INFINITY;
        for &corner in corners {
            let separation = base + corner.dot(local_normal);
            clearance = clearance.min(separation);
            if separation < range {
                let on_second = pose.transform(corner) - normal * radius;
                candidates.push(CandidatePoint {
                    normal,
                    on_first: on_second - normal * separation,
                    on_second,
                    separation,
                });
            }
        }
        clearance
    };
    match *shape {
        CollisionShape::Cylinder { half_length, radius } => {
            meet(&Cylinder { pose: Pose::IDENTITY, radius, half_length }.support_face(-local_normal).0, 0.0)
        }
        _ => shape.with_corners(meet),
    }
}
