//! The points, springs and faces that a shape makes, in the shape's own order.

use glam::{UVec2, Vec3};

use crate::geometry::{Shape, TriMesh};

pub struct Network {
    pub positions: Vec<Vec3>,
    /// Each point's share of the mass.
    pub shares: Vec<f64>,
    pub springs: Vec<[u32; 2]>,
    pub surface: Option<TriMesh>,
}

impl Network {
    pub fn new(shape: &Shape) -> Self {
        let line = |positions: Vec<Vec3>, springs| Self {
            shares: vec![1.0 / positions.len() as f64; positions.len()],
            positions,
            springs,
            surface: None,
        };
        match (shape, shape.surface()) {
            (_, Some(mesh)) => Self {
                positions: mesh.vertices.clone(),
                shares: shares_by_area(&mesh),
                springs: if let Shape::Sheet { resolution, .. } = shape { weave(*resolution) } else { mesh.edges() },
                surface: Some(mesh),
            },
            (&Shape::Rope { from, to, points }, None) => line(
                (0..points).map(|i| from.lerp(to, i as f32 / (points - 1) as f32)).collect(),
                (1..points).map(|i| [i - 1, i]).collect(),
            ),
            (Shape::Points { positions, springs }, None) => line(positions.to_vec(), springs.to_vec()),
            (_, None) => unreachable!("a soft body's shape is validated before it is built"),
        }
    }
}

/// A sheet's springs: to each neighbour, across each cell both ways against shear, and past each point against folding.
fn weave(points: UVec2) -> Vec<[u32; 2]> {
    const LINKS: [[(u32, u32); 2]; 6] =
        [[(0, 0), (1, 0)], [(0, 0), (0, 1)], [(0, 0), (1, 1)], [(1, 0), (0, 1)], [(0, 0), (2, 0)], [(0, 0), (0, 2)]];
    let mut springs = Vec::new();
    for link in LINKS {
        let (wide, long) = (link[0].0.max(link[1].0), link[1].1);
        for (i, j) in (0..points.y - long).flat_map(|j| (0..points.x - wide).map(move |i| (i, j))) {
            springs.push(link.map(|(across, along)| i + across + (j + along) * points.x));
        }
    }
    springs
}

/// Shares in proportion to area, but none under half the mean: a very light point would need very short substeps.
fn shares_by_area(mesh: &TriMesh) -> Vec<f64> {
    /// Each round at least halves the floor's error.
    const ROUNDS: usize = 24;
    let mut areas = vec![0.0; mesh.vertices.len()];
    for (triangle, [a, b, c]) in mesh.triangles.iter().zip(mesh.faces()) {
        let area = (b - a).as_dvec3().cross((c - a).as_dvec3()).length();
        triangle.iter().for_each(|&corner| areas[corner as usize] += area);
    }
    let total = |floor: f64| areas.iter().map(|area| area.max(floor)).sum::<f64>();
    let mean = |floor: f64| total(floor) / areas.len() as f64;
    let floor = (0..ROUNDS).fold(mean(0.0), |floor, _| mean(floor) / 2.0);
    let total = total(floor);
    areas.iter().map(|area| area.max(floor) / total).collect()
}
