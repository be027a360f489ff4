//! Voxelises a closed mesh, by counting signed crossings along each column of a grid: the winding number.

use glam::{DVec2, UVec3, Vec3, Vec3Swizzles};

use super::TriMesh;

/// The cells of a grid of `counts` over the mesh's bounds whose centres lie inside it.
pub fn inside(mesh: &TriMesh, counts: UVec3) -> Vec<UVec3> {
    inside_grid(mesh, counts, counts.as_vec3() / mesh.bounds().size().max(counts.as_vec3() * f32::MIN_POSITIVE))
}

/// The same for a grid that starts at the low corner of those, and has `scale` cells in a metre.
pub fn inside_grid(mesh: &TriMesh, counts: UVec3, scale: Vec3) -> Vec<UVec3> {
    // The columns are offset slightly from the centres, by irrational amounts, so that none passes through an edge.
    const OFFSET: DVec2 = DVec2::new(0.5 + 1e-5 * std::f64::consts::SQRT_2, 0.5 + 1e-5 * std::f64::consts::E);
    let bounds = mesh.bounds();
    // For each column along z, the height of each face that it passes, and whether it goes in (1) or out (-1) there.
    let mut crossings = vec![Vec::new(); (counts.x * counts.y) as usize];
    for face in mesh.faces() {
        let [a, b, c] = face.map(|corner| ((corner - bounds.min) * scale).as_dvec3());
        let low = a.min(b).min(c).as_uvec3();
        let high = a.max(b).max(c).as_uvec3().min(counts - 1);
        for (x, y) in (low.x..=high.x).flat_map(|x| (low.y..=high.y).map(move |y| (x, y))) {
            let [u, v, w] = [a, b, c].map(|corner| corner.xy() - DVec2::new(x.into(), y.into()) - OFFSET);
            let weights = glam::DVec3::new(v.perp_dot(w), w.perp_dot(u), u.perp_dot(v));
            if weights.min_element() > 0.0 || weights.max_element() < 0.0 {
                let height = (weights.x * a.z + weights.y * b.z + weights.z * c.z) / weights.element_sum();
                crossings[(x + y * counts.x) as usize].push((height, if weights.x < 0.0 { 1 } else { -1 }));
            }
        }
    }
    let mut cells = Vec::new();
    for (column, crossings) in (0..).zip(&crossings) {
        let depth =
            |z: u32| crossings.iter().filter(|(at, _)| *at < f64::from(z) + 0.5).map(|(_, way)| way).sum::<i32>();
        cells.extend(
            (0..counts.z).filter(|&z| depth(z) > 0).map(|z| UVec3::new(column % counts.x, column / counts.x, z)),
        );
    }
    cells
}
