//! The volume, centre of mass and inertia of a shape of uniform density.

use std::f32::consts::PI;

use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

use super::{CompoundPart, Shape, TriMesh, voxels};

/// A mesh that encloses nothing is treated as a shell, whose thickness is this share of its diagonal.
const SHELL: f32 = 0.01;

/// Cells along each side of the grid in which a point inside a mesh is looked for.
const INNER_CELLS: u32 = 15;

#[derive(Clone, Copy, Debug, Default)]
pub struct MassProperties {
    /// m³.
    pub volume: f32,
    /// m².
    pub area: f32,
    /// The thickness of a mesh that is a shell (m), and else 0.
    pub shell: f32,
    pub center: Vec3,
    /// A point inside the solid, or on the shell, that is near `center`.
    pub inner_point: Vec3,
    /// The rotation from the principal axes to the shape's axes.
    pub principal: Quat,
    /// The principal moments of inertia per unit mass (m²).
    pub moments: Vec3,
}

impl MassProperties {
    /// All zero for a plane, and for a shape that only a soft body can have.
    pub fn of(shape: &Shape) -> Self {
        let round = |volume, area, across, along| Self {
            volume,
            area,
            moments: Vec3::new(across, along, across),
            ..Self::default()
        };
        match *shape {
            Shape::Sphere { radius, .. } => Self::of(&Shape::Capsule { radius, length: 0.0 }),
            Shape::Capsule { radius, length } => {
                let squared = radius * radius;
                let ball = 4.0 * radius / (4.0 * radius + 3.0 * length);
                let caps = 0.4 * squared + length * (length / 4.0 + 0.375 * radius);
                let across = ball * caps + (1.0 - ball) * (squared / 4.0 + length * length / 12.0);
                let along = ball * (0.4 * squared) + (1.0 - ball) * squared / 2.0;
                round(
                    PI * squared * (length + radius * 4.0 / 3.0),
                    2.0 * PI * radius * (length + 2.0 * radius),
                    across,
                    along,
                )
            }
            Shape::Torus { radius, tube } => {
                let area = 4.0 * PI * PI * radius * tube;
                let ring = radius * radius;
                let thick = tube * tube;
                round(area * tube / 2.0, area, ring / 2.0 + 0.625 * thick, ring + 0.75 * thick)
            }
            Shape::Box { size, .. } | Shape::Aabb { size } => {
                let (squares, turned) = (size * size, |v: Vec3| Vec3::new(v.y, v.z, v.x));
                let moments = (turned(squares) + turned(turned(squares))) / 12.0;
                Self { volume: size.element_product(), area: 2.0 * size.dot(turned(size)), moments, ..Self::default() }
            }
            Shape::Cylinder { radius, length } => {
                let (squared, area) = (radius * radius, 2.0 * PI * radius * (length + radius));
                round(PI * squared * length, area, squared / 4.0 + length * length / 12.0, squared / 2.0)
            }
            Shape::Hull(ref hull) => Self::of_mesh(hull.mesh()),
            Shape::Compound(ref compound) => Self::of_parts(compound.parts()),
            Shape::Mesh(ref mesh) => Self::of_mesh(mesh),
            _ => Self::default(),
        }
    }

    /// Sums the parts' inertia tensors about the common centroid, by the parallel-axis theorem.
    fn of_parts(parts: &[CompoundPart]) -> Self {
        let each = Vec::from_iter(parts.iter().map(|part| (part, Self::of(&part.shape))));
        let volume: f64 = each.iter().map(|(_, own)| f64::from(own.volume)).sum();
        let share = |own: &Self| f64::from(own.volume) / volume;
        let center: DVec3 = each.iter().map(|(part, own)| part.place(own.center).as_dvec3() * share(own)).sum();
        let tensor = |(part, own): &(&CompoundPart, Self)| {
            let axes = DMat3::from_quat((part.rotation * own.principal).as_dquat());
            let arm = part.place(own.center).as_dvec3() - center;
            let by_arm = DMat3::from_diagonal(DVec3::splat(arm.length_squared())) - outer(arm);
            (axes * DMat3::from_diagonal(own.moments.as_dvec3()) * axes.transpose() + by_arm) * share(own)
        };
        let (principal, moments) = diagonalize(each.iter().map(tensor).sum());
        let inside = |(part, own): &(&CompoundPart, Self)| match part.shape {
            Shape::Torus { radius, .. } => part.place(Vec3::X * radius),
            _ => part.place(own.inner_point),
        };
        let (area, center) = (each.iter().map(|(_, own)| own.area).sum(), center.as_vec3());
        let inner_point =
            each.iter().map(inside).min_by(|a, b| a.distance(center).total_cmp(&b.distance(center))).unwrap_or(center);
        Self { volume: volume as f32, area, shell: 0.0, center, inner_point, principal, moments: moments.as_vec3() }
    }

    /// Sums the covariance of the signed tetrahedra between each face and one point (Blow and Binstock, "How to find
    /// the inertia tensor of a 3D solid body represented by a triangle mesh", 2004), or of the faces of a shell.
    ///
    /// A simplex with n corners v (m) and the volume V (m³) has ∫x dV = V·Σv / n, and ∫x·xᵀ dV = V·(Σv·vᵀ + Σv·Σvᵀ) /
    /// (n·(n + 1)). With the covariance C about the centroid, the inertia tensor is trace(C)·1 − C.
    fn of_mesh(mesh: &TriMesh) -> Self {
        let about = mesh.bounds().center().as_dvec3();
        let area = mesh.area();
        let diagonal = mesh.bounds().size().length();
        let closed = mesh.open_edges() == 0 && mesh.has_volume();
        let shell = if closed { 0.0 } else { SHELL * diagonal };

        let (mut volume, mut first, mut second) = (0.0, DVec3::ZERO, DMat3::ZERO);
        for [a, b, c] in mesh.faces().map(|face| face.map(|corner| corner.as_dvec3() - about)) {
            let (measure, corners) = match closed {
                true => (a.dot(b.cross(c)) / 6.0, 4.0),
                false => ((b - a).cross(c - a).length() / 2.0 * f64::from(shell), 3.0),
            };
            volume += measure;
            first += (a + b + c) * (measure / corners);
            second += (outer(a) + outer(b) + outer(c) + outer(a + b + c)) * (measure / (corners * (corners + 1.0)));
        }
        let center = first / volume;
        let (centroid, bounds) = ((about + center).as_vec3(), mesh.bounds());
        let cells = if closed { voxels::inside(mesh, glam::UVec3::splat(INNER_CELLS)) } else { Vec::new() };
        let inner = cells.iter().map(|cell| bounds.min + (cell.as_vec3() + 0.5) / INNER_CELLS as f32 * bounds.size());
        let inner = inner.chain(mesh.vertices.iter().copied().filter(|_| cells.is_empty()));
        let inner_point =
            inner.min_by(|a, b| a.distance(centroid).total_cmp(&b.distance(centroid))).unwrap_or(centroid);
        let (principal, spreads) = diagonalize(second / volume - outer(center));
        let moments = (spreads.element_sum() - spreads).max(DVec3::splat(1e-6 * spreads.element_sum())).as_vec3();
        Self { volume: volume as f32, area: area as f32, shell, center: centroid, inner_point, principal, moments }
    }
}

/// v·vᵀ.
fn outer(v: DVec3) -> DMat3 {
    DMat3::from_cols(v * v.x, v * v.y, v * v.z)
}

/// The eigenvectors, as a rotation, and the eigenvalues of a symmetric matrix, by the cyclic Jacobi method.
fn diagonalize(matrix: DMat3) -> (Quat, DVec3) {
    const SWEEPS: usize = 8;
    let seen_from = |axes: DQuat| DMat3::from_quat(axes).transpose() * matrix * DMat3::from_quat(axes);
    let axes = (0..3 * SWEEPS).fold(DQuat::IDENTITY, |axes, turn| {
        let seen = seen_from(axes);
        let [k, i, j] = [0, 1, 2].map(|offset| (turn + offset) % 3);
        // The smaller of the two rotations that would do: the larger swaps axes, and may go on doing so for ever.
        let difference = seen.col(i)[i] - seen.col(j)[j];
        let (sin, cos) = libm::sincos(libm::atan2(2.0 * seen.col(i)[j] * difference.signum(), difference.abs()) / 4.0);
        (axes * DQuat::from_vec4((DVec3::AXES[k] * sin).extend(cos))).normalize()
    });
    let seen = seen_from(axes);
    (axes.as_quat(), DVec3::new(seen.x_axis.x, seen.y_axis.y, seen.z_axis.z))
}

#[cfg(test)]
mod tests {
    use glam::Mat3;

    use super::*;

    #[test]
    fn each_formula_agrees_with_the_sum_over_a_fine_turned_mesh() {
        let turn = Quat::from_scaled_axis(Vec3::new(0.3, 1.0, -0.7));
        let offset = Vec3::new(5.0, -2.0, 1.0);
        let tensor = |axes: Quat, moments| {
            Mat3::from_quat(axes) * Mat3::from_diagonal(moments) * Mat3::from_quat(axes).transpose()
        };
        for shape in [
            Shape::sphere(0.7),
            Shape::cuboid(Vec3::new(1.0, 2.0, 3.0)),
            Shape::Capsule { radius: 0.4, length: 1.5 },
            Shape::Cylinder { radius: 0.4, length: 1.5 },
            Shape::Torus { radius: 1.0, tube: 0.3 },
        ] {
            let mut mesh = shape.drawn_surface(5).unwrap();
            mesh.vertices.iter_mut().for_each(|vertex| *vertex = turn * *vertex + offset);
            let exact = MassProperties::of(&shape);
            let summed = MassProperties::of_mesh(&mesh);
            assert!(
                (summed.volume / exact.volume - 1.0).abs() < 0.003 && (summed.area / exact.area - 1.0).abs() < 0.003
            );
            assert!(summed.center.abs_diff_eq(offset, 1e-4));
            assert!(
                tensor(summed.principal, summed.moments).abs_diff_eq(tensor(turn, exact.moments), 1e-3),
                "{shape:?}"
            );
        }
    }
}
