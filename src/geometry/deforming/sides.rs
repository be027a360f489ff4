//! Tells which faces are *one-sided*: those with the inside of the figure behind them.
//!
//! A game's meshes are open and cross themselves, so closedness cannot tell. What does is whether the backs of a piece's faces can be
//! seen from outside. Those of a limb cannot, even if its ends are open within the trunk; those of a cup or a flag can.

use std::f32::consts::TAU;

use glam::Vec3;

use super::DeformingMesh;
use crate::geometry::TriMesh;
use crate::geometry::sets::DisjointSets;
use crate::lanes::random::{first_uniform, mix_one};

/// The rays that leave the back of each face of a piece, and the most in all.
const RAYS: [usize; 2] = [8, 256];
/// A piece is two-sided if more than this share of them escape.
const MAX_ESCAPING: f32 = 0.08;

/// Whether a ray meets a triangle beyond `min_distance` (Möller and Trumbore 1997).
fn hits([a, b, c]: [Vec3; 3], origin: Vec3, direction: Vec3, min_distance: f32) -> bool {
    let (across, along) = (direction.cross(c - a), (origin - a).cross(b - a));
    let found = Vec3::new((origin - a).dot(across), direction.dot(along), (c - a).dot(along)) / (b - a).dot(across);
    found.x >= 0.0 && found.y >= 0.0 && found.x + found.y <= 1.0 && found.z > min_distance
}

/// Whether ray number `ray` from the back of a face leaves the mesh. The directions follow Lambert's law.
fn escapes(mesh: &DeformingMesh, face: u32, ray: u32) -> bool {
    let [a, b, c] = mesh.corners(face);
    let random = |number| first_uniform(mix_one(ray), number);
    let (height, (sin, cos)) = (2.0 * random(0) - 1.0, libm::sincosf(TAU * random(1)));
    let ring = (1.0 - height * height).sqrt();
    let back = (c - a).cross(b - a).normalize_or_zero();
    let direction = (back * 1.01 + Vec3::new(cos * ring, height, sin * ring)).normalize();
    let (origin, min_distance, mut is_blocked) = ((a + b + c) / 3.0, 1e-5 * mesh.bounds().size().length(), false);
    mesh.each_face_along(origin, direction, f32::INFINITY, |other| {
        is_blocked |= other != face && hits(mesh.corners(other), origin, direction, min_distance);
    });
    !is_blocked
}

/// For each face of `mesh`, which was made from `source`.
pub fn find_one_sided(mesh: &DeformingMesh, source: &TriMesh) -> Vec<bool> {
    let faces = &mesh.topology.faces;
    let mut pieces = DisjointSets::new(source.vertices.len());
    faces.iter().for_each(|face| [face.y, face.z].into_iter().for_each(|vertex| pieces.join(face.x, vertex)));
    let mut sorted = Vec::from_iter(faces.iter().map(|face| pieces.root(face.x)).zip(0u32..));
    sorted.sort_unstable();
    let mut one_sided = vec![false; faces.len()];
    for piece in sorted.chunk_by(|a, b| a.0 == b.0) {
        let area = |face| {
            let [a, b, c] = mesh.corners(face);
            f64::from((b - a).cross(c - a).length())
        };
        let running_areas = Vec::from_iter(piece.iter().scan(0.0, |sum, &(_, face)| {
            *sum += area(face);
            Some(*sum)
        }));
        let (rays, total) = ((RAYS[0] * piece.len()).min(RAYS[1]), running_areas[piece.len() - 1]);
        let escaping = (0..rays).filter(|&ray| {
            let place = running_areas.partition_point(|&sum| sum < total * (ray as f64 + 0.5) / rays as f64);
            escapes(mesh, piece[place.min(piece.len() - 1)].1, ray as u32)
        });
        let is_hidden = escaping.count() as f32 <= MAX_ESCAPING * rays as f32;
        piece.iter().for_each(|&(_, face)| one_sided[face as usize] = is_hidden);
    }
    one_sided
}
