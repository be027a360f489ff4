//! Gives a shape's surface about so many points.

use meshoptimizer_rs::{Positions, SimplifyOptions, SimplifySettings, Workspace};
use rustc_hash::FxHashMap;

use super::{Shape, TriMesh, tessellate};
use crate::base::Invalid;

impl Shape {
    /// A kind is tessellated anew. A mesh is simplified, or has its longest edges halved, which keeps its shape exactly.
    pub(crate) fn remeshed(&self, points: usize) -> Result<TriMesh, Invalid> {
        // The points of each grow with the square of its detail, which is estimated from one sample.
        let nearest = |least: u32, make: &dyn Fn(u32) -> TriMesh| {
            let sample = 8;
            let guess = (f64::from(sample) * (points as f64 / make(sample).vertices.len() as f64).sqrt()) as u32;
            let misfit = |mesh: &TriMesh| (mesh.vertices.len() as f64 / points as f64).ln().abs();
            let near = (guess.saturating_sub(1)..guess + 3).map(|detail| make(detail.max(least)));
            near.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap_or_else(|| make(least))
        };
        let mesh = match *self {
            Self::Sphere { radius, .. } => {
                // An even frequency has a point at each pole, so all stand alike.
                let half_frequency = ((points as f64 / 40.0).sqrt().round() as u32).max(1);
                tessellate::unwelded_geodesic(radius, 2 * half_frequency)
            }
            Self::Box { size, .. } => nearest(1, &|cells| tessellate::cuboid(size, glam::UVec3::splat(cells + 1))),
            Self::Capsule { radius, length } => nearest(1, &|quarter| tessellate::capsule(radius, length, 4 * quarter)),
            Self::Cylinder { radius, length } => {
                nearest(2, &|quarter| tessellate::cylinder(radius, length, 4 * quarter))
            }
            Self::Torus { radius, tube } => nearest(1, &|quarter| tessellate::torus(radius, tube, 4 * quarter)),
            _ => {
                let mesh = self.surface().ok_or_else(|| Invalid::new("shape", "has no surface"))?;
                if points < mesh.vertices.len() { simplified(mesh, points)? } else { refined(mesh, points) }
            }
        };
        TriMesh::generated(&mesh.vertices, &mesh.triangles)
    }
}

fn simplified(mesh: TriMesh, points: usize) -> Result<TriMesh, Invalid> {
    let settings = SimplifySettings {
        target_index_count: 3 * (mesh.triangles.len() * points / mesh.vertices.len()),
        target_error: 1.0,
        options: SimplifyOptions::REGULARIZE,
    };
    let positions = Positions::from_packed(bytemuck::cast_slice(&mesh.vertices));
    let fewer =
        meshoptimizer_rs::simplify(mesh.triangles.as_flattened(), positions, settings, &mut Workspace::default())
            .map_err(|error| Invalid::new("resolutions", format!("the mesh cannot be simplified: {error}")))?;
    Ok(TriMesh::from_parts(mesh.vertices, fewer.indices.as_chunks().0.to_vec()))
}

/// Each round halves the longest quarter of the edges.
fn refined(mut mesh: TriMesh, points: usize) -> TriMesh {
    while mesh.vertices.len() < points {
        let mut edges = mesh.edges();
        let length = |mesh: &TriMesh, [a, b]: [u32; 2]| mesh.vertices[a as usize].distance(mesh.vertices[b as usize]);
        edges.sort_by(|&a, &b| length(&mesh, b).total_cmp(&length(&mesh, a)));
        edges.truncate(edges.len().div_ceil(4).min(points - mesh.vertices.len()));
        let mut middles = FxHashMap::default();
        for [a, b] in edges {
            middles.insert([a.min(b), a.max(b)], mesh.vertices.len() as u32);
            mesh.vertices.push(mesh.vertices[a as usize].midpoint(mesh.vertices[b as usize]));
        }
        let mut waiting = std::mem::take(&mut mesh.triangles);
        while let Some([a, b, c]) = waiting.pop() {
            let turns = [[a, b, c], [b, c, a], [c, a, b]].into_iter();
            let halved = turns.filter_map(|[a, b, c]| Some(([a, b], c, *middles.get(&[a.min(b), a.max(b)])?)));
            match halved.max_by(|one, other| length(&mesh, one.0).total_cmp(&length(&mesh, other.0))) {
                Some(([a, b], c, middle)) => waiting.extend([[a, middle, c], [middle, b, c]]),
                None => mesh.triangles.push([a, b, c]),
            }
        }
    }
    mesh
}

#[test]
fn a_remeshed_shape_is_closed_and_as_large() {
    let torus = Shape::Torus { radius: 0.4, tube: 0.2 };
    let mesh = Shape::Mesh(torus.drawn_surface(3).unwrap().into());
    let capsule = Shape::Capsule { radius: 0.2, length: 0.8 };
    for shape in [Shape::sphere(0.5), Shape::cuboid(glam::Vec3::ONE), capsule, torus, mesh] {
        for points in [600, 3000] {
            let mesh = shape.remeshed(points).unwrap();
            let ratios =
                [mesh.vertices.len() as f64 / points as f64, mesh.volume() / shape.surface().unwrap().volume()];
            assert!(mesh.open_edges() == 0 && (ratios[0] - 1.0).abs() < 0.25, "{}: {ratios:?}", shape.kind());
            assert!((ratios[1] - 1.0).abs() < 0.07, "{}: {ratios:?}", shape.kind());
        }
    }
}
