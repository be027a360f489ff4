//! The convex hull of points, by Quickhull (Barber, Dobkin and Huhdanpaa 1996).
//!
//! The points are snapped to a grid of 2²⁰ cells, on which every test of a side is exact. So points that are repeated, collinear or
//! coplanar need no tolerance.

use glam::{I64Vec3, Vec3};
use rustc_hash::FxHashMap;

use super::Aabb;

const GRID_CELLS: f64 = (1 << 20) as f64;

struct Face {
    corners: [u32; 3],
    /// The points above it that no other face has claimed.
    outside: Vec<u32>,
    is_live: bool,
}

struct Builder {
    points: Vec<I64Vec3>,
    faces: Vec<Face>,
    /// The live face that has each directed edge.
    owners: FxHashMap<[u32; 2], usize>,
}

fn edges([a, b, c]: [u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

impl Builder {
    /// Six times the volume between a face and a point above it. On the grid that is under 2⁶².
    fn height(&self, corners: [u32; 3], point: u32) -> i64 {
        let [a, b, c] = corners.map(|corner| self.points[corner as usize]);
        (b - a).cross(c - a).dot(self.points[point as usize] - a)
    }

    /// Four points that are far apart, the last of which is under the face of the others. None if all are in one plane.
    fn first_tetrahedron(&self) -> Option<[u32; 4]> {
        let (all, at) = (0..self.points.len() as u32, |point: u32| self.points[point as usize]);
        let a = all.clone().min_by_key(|&point| at(point).to_array())?;
        let b = all.clone().max_by_key(|&point| at(point).distance_squared(at(a)))?;
        let c = all.clone().max_by_key(|&point| (at(b) - at(a)).cross(at(point) - at(a)).abs().element_sum())?;
        let d = all.max_by_key(|&point| self.height([a, b, c], point).abs())?;
        match self.height([a, b, c], d).signum() {
            0 => None,
            1 => Some([a, c, b, d]),
            _ => Some([a, b, c, d]),
        }
    }

    /// Adds a face, which takes those of `unclaimed` that are above it.
    fn add(&mut self, corners: [u32; 3], unclaimed: &mut Vec<u32>) {
        let outside = unclaimed.extract_if(.., |point| self.height(corners, *point) > 0).collect();
        self.owners.extend(edges(corners).map(|edge| (edge, self.faces.len())));
        self.faces.push(Face { corners, outside, is_live: true });
    }

    /// Replaces the faces that `apex` is above, from `first` outward, with a cone from their horizon.
    fn raise(&mut self, first: usize, apex: u32) {
        let (mut visible, mut horizon, mut unclaimed) = (vec![first], Vec::new(), Vec::new());
        self.faces[first].is_live = false;
        while let Some(face) = visible.pop() {
            unclaimed.append(&mut self.faces[face].outside);
            for [from, to] in edges(self.faces[face].corners) {
                let neighbour = self.owners[&[to, from]];
                if self.height(self.faces[neighbour].corners, apex) <= 0 {
                    horizon.push([from, to]);
                } else if std::mem::take(&mut self.faces[neighbour].is_live) {
                    visible.push(neighbour);
                }
            }
        }
        horizon.into_iter().for_each(|[from, to]| self.add([from, to, apex], &mut unclaimed));
    }
}

/// The triangles of the hull, anticlockwise from outside, as indices of `points`. None if those are all in one plane.
pub fn triangles(points: &[Vec3]) -> Option<Vec<[u32; 3]>> {
    let bounds = Aabb::of(points.iter().copied());
    let scale = GRID_CELLS / f64::from(bounds.size().max_element().max(f32::MIN_POSITIVE));
    let snapped = points.iter().map(|point| ((point.as_dvec3() - bounds.min.as_dvec3()) * scale).round().as_i64vec3());
    let mut hull = Builder { points: snapped.collect(), faces: Vec::new(), owners: FxHashMap::default() };
    let [a, b, c, d] = hull.first_tetrahedron()?;
    let mut unclaimed = Vec::from_iter(0..points.len() as u32);
    [[a, b, c], [b, a, d], [c, b, d], [a, c, d]].into_iter().for_each(|corners| hull.add(corners, &mut unclaimed));
    let mut next = 0;
    while let Some(Face { corners, outside, .. }) = hull.faces.get(next) {
        // Of points that are equally far, the first in the order of their coordinates is a corner.
        let rank = |&point: &u32| (hull.height(*corners, point), hull.points[point as usize].to_array());
        if let Some(apex) = outside.iter().copied().max_by_key(rank) {
            hull.raise(next, apex);
        }
        next += 1;
    }
    Some(hull.faces.iter().filter(|face| face.is_live).map(|face| face.corners).collect())
}
