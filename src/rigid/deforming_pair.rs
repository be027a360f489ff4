//! The contacts of a dynamic body with a mesh that deforms.
//!
//! Each manifold has points at which the surface moves alike, and the solver meets it as a kinematic body of that velocity.

use glam::Vec3;

use super::body::Body;
use super::narrow::{self, CandidatePoint, Lookahead, MAX_MANIFOLDS, Manifold};
use crate::geometry::DeformingMesh;
use crate::geometry::closest::weights_in;

/// Two points share a manifold if the surface's velocities there differ by less than this (m/s), plus this share of its speed.
const SAME_VELOCITY: [f32; 2] = [0.005, 0.02];

/// For each manifold of a pair, how fast the deformation moves the surface there (m/s).
pub type SurfaceVelocities = [Vec3; MAX_MANIFOLDS];

/// A point of the mesh and the other body, in that order, and the deformation's velocity there.
type Found = (CandidatePoint, Vec3);

/// The other's centre is at the origin, and the deforming body's at `center`. `lookahead` is the other's.
fn find(mesh: &DeformingMesh, [body, other]: [&Body; 2], center: Vec3, lookahead: &Lookahead, dt: f32) -> Vec<Found> {
    let (pose, other_pose) = (body.pose_at(center, body.rotation, None), other.pose(other.center));
    let margin = lookahead.margin + lookahead.arc;
    let reach = other.collision_shape.bounds(&other_pose).swept(lookahead.travel).grown(margin);
    let (mut found, mut candidates) = (Vec::new(), Vec::new());
    mesh.each_face_in(&pose.inverse().transform_box(&reach), |face| {
        let travels @ [a, b, c] = mesh.travels(face).map(|travel| pose.axes * travel);
        let mean = (a + b + c) / 3.0;
        let spread = travels.into_iter().map(|travel| travel.distance(mean)).fold(0.0, f32::max);
        let own = Lookahead { travel: lookahead.travel - mean, arc: lookahead.arc + spread, ..*lookahead };
        let piece = narrow::deforming_piece(mesh, face).transformed(&pose);
        other.collision_shape.pieces_near(&other_pose, &piece.bounds().swept(-own.travel), margin + spread, |second| {
            narrow::between(&piece, second, &own, &mut candidates);
        });
        let corners = mesh.corners(face).map(|corner| pose.transform(corner));
        found.extend(candidates.drain(..).map(|point| {
            let weights = weights_in(corners, point.on_first);
            (point, (a + (b - a) * weights.x + (c - a) * weights.y) / dt)
        }));
    });
    found
}

/// Appends the manifolds of two bodies to an empty list, if one of them deforms. `lookahead` is the second's.
pub fn collide(bodies: [&Body; 2], lookahead: &Lookahead, dt: f32, manifolds: &mut Vec<Manifold>) -> SurfaceVelocities {
    let mut velocities = SurfaceVelocities::default();
    let side = usize::from(bodies[0].deforming().is_none());
    let (body, other) = (bodies[side], bodies[1 - side]);
    let Some(mesh) = body.deforming() else { return velocities };
    let sign = if side == 0 { 1.0 } else { -1.0 };
    let (center, relative) = (body.center - other.center, Lookahead { travel: lookahead.travel * sign, ..*lookahead });
    let mut found = find(mesh, [body, other], center, &relative, dt);
    // What will be deepest at the step's end comes first.
    let end_gap =
        |(point, velocity): &Found| point.separation + point.normal.dot(relative.travel - velocity * dt).min(0.0);
    found.sort_by(|a, b| end_gap(a).total_cmp(&end_gap(b)));
    let centers = if side == 0 { [center, Vec3::ZERO] } else { [Vec3::ZERO, center] };
    while let Some(&(_, velocity)) = found.first().filter(|_| manifolds.len() < MAX_MANIFOLDS) {
        let tolerance = SAME_VELOCITY[0] + SAME_VELOCITY[1] * velocity.length();
        let alike = found.extract_if(.., |(_, own)| own.distance(velocity) <= tolerance || !velocity.is_finite());
        let mut candidates = Vec::from_iter(alike.map(|(point, _)| if side == 0 { point } else { point.reversed() }));
        let first = manifolds.len();
        narrow::build_manifolds(&mut candidates, centers, lookahead, manifolds);
        velocities[first..manifolds.len()].fill(velocity);
    }
    velocities
}
