//! The closest points of two convex cores, from their support points (Gilbert, Johnson and Keerthi 1988).
//!
//! The search is for the point nearest the origin in the set of all differences, second minus first. It is in `f64`, since the normal
//! of a resting contact is the direction of a very short vector.

use glam::{DVec3, Vec3};
use smallvec::SmallVec;

use super::piece::Core;

/// Each halves the chord of a round shape's rim, so this many reach the precision of `f32`.
const MAX_ITERATIONS: usize = 40;
/// The search ends when the distance can shrink by no more than this share.
const TOLERANCE: f64 = 1e-8;

pub struct Closest {
    pub on_first: Vec3,
    /// From the first toward the second.
    pub normal: Vec3,
}

#[derive(Clone, Copy)]
struct Corner {
    on_first: DVec3,
    difference: DVec3,
    /// Its barycentric weight in the simplex's nearest point.
    weight: f64,
}

type Simplex = SmallVec<[Corner; 4]>;

fn nearest(simplex: &[Corner]) -> DVec3 {
    simplex.iter().map(|corner| corner.difference * corner.weight).sum()
}

/// The barycentric weights of the origin's projection on the span of some points. They are not finite if that is degenerate.
fn weights(simplex: &[Corner]) -> [f64; 4] {
    let at = |index: usize| simplex[index].difference;
    let measures = match simplex.len() {
        1 => [1.0, 0.0, 0.0, 0.0],
        2 => [at(1).dot(at(1) - at(0)), at(0).dot(at(0) - at(1)), 0.0, 0.0],
        3 => {
            let normal = (at(1) - at(0)).cross(at(2) - at(0));
            let area = |from: usize, to: usize| at(from).cross(at(to) - at(from)).dot(normal);
            [area(1, 2), area(2, 0), area(0, 1), 0.0]
        }
        _ => [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]].map(|[a, b, c]| at(a).dot(at(b).cross(at(c)))),
    };
    let total: f64 = measures.iter().sum();
    measures.map(|measure| measure / total)
}

/// The face of `old` and `new` together that holds their point nearest the origin. That face always has `new`.
fn reduced(old: &[Corner], new: Corner) -> Simplex {
    let face = |members: u32| {
        let kept = old.iter().enumerate().filter(|(index, _)| members >> index & 1 == 1).map(|(_, corner)| *corner);
        let mut face: Simplex = kept.chain([new]).collect();
        let weights = weights(&face);
        face.iter_mut().zip(weights).for_each(|(corner, weight)| corner.weight = weight);
        face.iter().all(|corner| corner.weight > 0.0 && corner.weight <= 1.0).then_some(face)
    };
    let faces = (0..1 << old.len()).filter_map(face).map(|face| (nearest(&face).length_squared(), face));
    faces.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, face)| face).unwrap_or_default()
}

/// With the second moved by `shift`. None if they then overlap.
pub fn closest_points(first: &Core<'_>, second: &Core<'_>, shift: Vec3) -> Option<Closest> {
    let corner = |toward_second: Vec3| {
        let on_first = first.support(toward_second).as_dvec3();
        Corner {
            on_first,
            difference: second.support(-toward_second).as_dvec3() + shift.as_dvec3() - on_first,
            weight: 1.0,
        }
    };
    let mut simplex: Simplex = [corner(shift.normalize_or(Vec3::Y))].into_iter().collect();
    let mut best = nearest(&simplex);
    for _ in 0..MAX_ITERATIONS {
        let new = corner(best.try_normalize()?.as_vec3());
        if best.dot(best - new.difference) <= TOLERANCE * best.length_squared() {
            break;
        }
        let smaller = reduced(&simplex, new);
        let nearer = nearest(&smaller);
        if smaller.len() == 4 {
            return None;
        }
        if nearer.length_squared() >= best.length_squared() {
            break;
        }
        simplex = smaller;
        best = nearer;
    }
    let on_first: DVec3 = simplex.iter().map(|corner| corner.on_first * corner.weight).sum();
    Some(Closest { on_first: on_first.as_vec3(), normal: best.try_normalize()?.as_vec3() })
}
