//! A convex polyhedron: its triangles, and those merged into flat faces.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Shape, TriMesh, quickhull};
use crate::base::{Invalid, check};

/// Triangles are of one face if their corners are within this share of the hull's diagonal from its plane.
const FLATNESS: f32 = 1e-5;

/// A flat face of a [`Hull`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Face {
    pub normal: Vec3,
    /// Anticlockwise from outside.
    pub corners: Vec<Vec3>,
}

/// The convex hull of some points. [`Shape::hull`] makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "TriMesh", into = "TriMesh")]
pub struct Hull {
    mesh: Arc<TriMesh>,
    /// Those of the largest triangles come first.
    faces: Vec<Face>,
}

impl From<TriMesh> for Hull {
    /// The mesh must be closed and convex, as that of another hull is. [`Shape::hull`] takes any points.
    fn from(mesh: TriMesh) -> Self {
        Self { faces: merged_faces(&mesh), mesh: mesh.into() }
    }
}

impl From<Hull> for TriMesh {
    fn from(hull: Hull) -> Self {
        Arc::unwrap_or_clone(hull.mesh)
    }
}

impl Shape {
    /// The convex hull of `points` (m), which must not all be in one plane.
    pub fn hull(points: &[Vec3]) -> Result<Self, Invalid> {
        Hull::new(points).map(|hull| Self::Hull(hull.into()))
    }
}

impl Hull {
    fn new(points: &[Vec3]) -> Result<Self, Invalid> {
        points.iter().try_for_each(|&point| check::vector("vertices", point))?;
        let flat =
            || Invalid::new("vertices", "must enclose a volume: a hull needs four points that are not in one plane");
        let (mut numbers, mut vertices) = (FxHashMap::default(), Vec::new());
        let mut number = |point: u32| {
            *numbers.entry(point).or_insert_with(|| {
                vertices.push(points[point as usize]);
                vertices.len() as u32 - 1
            })
        };
        let triangles =
            quickhull::triangles(points).ok_or_else(flat)?.into_iter().map(|face| face.map(&mut number)).collect();
        let mesh = TriMesh::from_parts(vertices, triangles);
        if mesh.has_volume() { Ok(mesh.into()) } else { Err(flat()) }
    }

    /// Its surface. The vertices are its corners.
    pub fn mesh(&self) -> &Arc<TriMesh> {
        &self.mesh
    }

    pub(crate) fn faces(&self) -> &[Face] {
        &self.faces
    }

    /// The corner that is farthest along `direction`.
    pub(crate) fn support(&self, direction: Vec3) -> Vec3 {
        let farther = |best: (f32, Vec3), &corner: &Vec3| match corner.dot(direction) {
            height if height > best.0 => (height, corner),
            _ => best,
        };
        self.mesh.vertices.iter().fold((f32::NEG_INFINITY, Vec3::ZERO), farther).1
    }

    /// How far a point is above the face that it is most above (m). It is negative inside.
    pub(crate) fn height_of(&self, point: Vec3) -> f32 {
        self.faces.iter().map(|face| (point - face.corners[0]).dot(face.normal)).fold(f32::NEG_INFINITY, f32::max)
    }
}

/// Grows a face from each triangle in turn, the largest first, since the normal of a sliver is mostly rounding.
fn merged_faces(mesh: &TriMesh) -> Vec<Face> {
    let areas = Vec::from_iter(mesh.faces().map(|[a, b, c]| (b - a).as_dvec3().cross((c - a).as_dvec3())));
    let edges = |triangle: usize| [0, 1, 2].map(|side| [side, (side + 1) % 3].map(|end| mesh.triangles[triangle][end]));
    let owners =
        FxHashMap::from_iter((0..areas.len()).flat_map(|triangle| edges(triangle).map(|edge| (edge, triangle))));
    let mut order = Vec::from_iter(0..areas.len());
    order.sort_by(|&a, &b| areas[b].length_squared().total_cmp(&areas[a].length_squared()));
    let (tolerance, mut is_free, mut faces) =
        (FLATNESS * mesh.bounds().size().length(), vec![true; areas.len()], Vec::new());
    for seed in order {
        if !std::mem::take(&mut is_free[seed]) {
            continue;
        }
        let (normal, base) = (areas[seed].normalize_or_zero().as_vec3(), mesh.corners(seed)[0]);
        let is_level = |triangle: usize| {
            mesh.corners(triangle).iter().all(|&corner| (corner - base).dot(normal).abs() <= tolerance)
        };
        let (mut waiting, mut points) = (vec![seed], Vec::new());
        while let Some(triangle) = waiting.pop() {
            points.extend(mesh.corners(triangle));
            let neighbours = edges(triangle).into_iter().filter_map(|[from, to]| owners.get(&[to, from]).copied());
            waiting.extend(neighbours.filter(|&other| is_level(other) && std::mem::take(&mut is_free[other])));
        }
        let corners = if normal == Vec3::ZERO { Vec::new() } else { outline(points, normal) };
        faces.extend((corners.len() >= 3).then_some(Face { normal, corners }));
    }
    faces
}

/// The convex polygon around points of a plane, anticlockwise about its `normal`, by Andrew's monotone chain.
fn outline(mut points: Vec<Vec3>, normal: Vec3) -> Vec<Vec3> {
    let right = normal.any_orthonormal_vector();
    let seen = |point: Vec3| Vec2::new(point.dot(right), point.dot(normal.cross(right)));
    points.sort_by(|&a, &b| seen(a).x.total_cmp(&seen(b).x).then(seen(a).y.total_cmp(&seen(b).y)));
    points.dedup();
    let chain = |points: &mut dyn Iterator<Item = Vec3>| {
        let mut chain: Vec<Vec3> = Vec::new();
        for point in points {
            while let [.., before, last] = chain[..]
                && (seen(last) - seen(before)).as_dvec2().perp_dot((seen(point) - seen(before)).as_dvec2()) <= 0.0
            {
                chain.pop();
            }
            chain.push(point);
        }
        chain.pop();
        chain
    };
    [chain(&mut points.iter().copied()), chain(&mut points.iter().rev().copied())].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_grid_of_points_has_the_six_faces_of_its_box() {
        let grid =
            Vec::from_iter((0..125).map(|n| Vec3::new((n % 5) as f32, (n / 5 % 5) as f32, (n / 25) as f32) * 0.25));
        let hull = Hull::new(&grid).unwrap();
        assert_eq!((hull.mesh.vertices.len(), hull.faces.len(), hull.mesh.open_edges()), (8, 6, 0));
        assert!((hull.mesh.volume() - 1.0).abs() < 1e-6);
        assert!(Hull::new(&grid[..25]).is_err() && Hull::new(&[]).is_err() && Hull::new(&[Vec3::ONE; 9]).is_err());
    }

    proptest! {
        #[test]
        fn a_hull_is_closed_and_holds_its_points(
            cells in prop::collection::vec(prop::array::uniform3(-4i8..=4), 4..80),
            turn in prop::array::uniform3(-3f32..3.0),
        ) {
            let turn = glam::Quat::from_scaled_axis(turn.into());
            let points = Vec::from_iter(cells.iter().map(|cell| turn * Vec3::from_array(cell.map(f32::from))));
            if let Ok(hull) = Hull::new(&points) {
                prop_assert_eq!(hull.mesh.open_edges(), 0);
                prop_assert!(points.iter().all(|&point| hull.height_of(point) < 1e-3));
                prop_assert!(hull.mesh.vertices.iter().all(|&corner| hull.height_of(corner) > -1e-3));
            }
        }
    }
}
