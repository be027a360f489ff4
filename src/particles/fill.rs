//! The grid on which an emitter that fills its shape has its births.

use glam::{UVec3, Vec2, Vec3, Vec3Swizzles};

use super::{EmitterDef, Source};
use crate::base::{Invalid, check, limits};
use crate::geometry::{Aabb, Shape, voxels};

/// The most cells that are tested against a shape which is not a box.
const MAX_TESTED_CELLS: f64 = 5e7;
/// A centre that is on the far side of the shape, to within this share of a cell, is outside.
const ROUNDING: f32 = 1e-3;

/// Cells are numbered along x, then z, and then y, so a shape fills from the bottom.
pub struct FillGrid {
    /// The centre of the first cell (m).
    pub corner: Vec3,
    /// Whole numbers.
    pub counts: Vec3,
    spacing: f32,
}

impl Source {
    pub(crate) fn bounds(&self) -> Aabb {
        match self {
            Self::Spread(spread) => Aabb::around(Vec3::ZERO, *spread),
            Self::Inside(shape) => shape.bounds(),
        }
    }
}

impl FillGrid {
    pub fn of(def: &EmitterDef) -> Self {
        let (bounds, spacing) = (def.source.bounds(), 2.0 * def.radius);
        Self { corner: bounds.min + def.radius, counts: (bounds.size() / spacing + (0.5 - ROUNDING)).floor(), spacing }
    }

    /// The numbers of the cells whose centres are inside a shape, in order.
    fn cells_in(&self, shape: &Shape) -> Vec<u32> {
        let counts = self.counts.as_uvec3();
        let number = |cell: UVec3| cell.x + counts.x * (cell.z + counts.z * cell.y);
        let is_inside = |point: Vec3| match (shape, shape.as_round_box()) {
            (&Shape::Cylinder { radius, .. }, _) => point.xz().length() < radius,
            (&Shape::Torus { radius, tube }, _) => Vec2::new(point.xz().length() - radius, point.y).length() < tube,
            (_, round) => round.is_some_and(|(half, radius)| (point.abs() - half).max(Vec3::ZERO).length() < radius),
        };
        if let Some(mesh) = shape.triangles() {
            let cells = voxels::inside_grid(mesh, counts, Vec3::splat(self.spacing.recip()));
            let mut numbers = Vec::from_iter(cells.into_iter().map(number));
            numbers.sort_unstable();
            return numbers;
        }
        let cell =
            |number: u32| UVec3::new(number % counts.x, number / (counts.x * counts.z), number / counts.x % counts.z);
        (0..counts.element_product())
            .filter(|&number| is_inside(self.corner + cell(number).as_vec3() * self.spacing))
            .collect()
    }
}

/// How many particles fill an emitter's shape, and their cells. There is no list if that is the whole grid.
pub fn filled_cells(def: &EmitterDef) -> Result<(u32, Vec<u32>), Invalid> {
    let grid = FillGrid::of(def);
    let shape = match &def.source {
        Source::Inside(Shape::Box { .. } | Shape::Aabb { .. }) | Source::Spread(_) => None,
        Source::Inside(shape) => Some(shape),
    };
    let (all, most) = (
        grid.counts.as_dvec3().element_product(),
        if shape.is_some() { MAX_TESTED_CELLS } else { limits::PARTICLES as f64 },
    );
    check::that(
        all <= most,
        "radius",
        format_args!("cuts the shape into {all:.0} cells, and `fill` takes at most {most}"),
    )?;
    let cells = shape.filter(|_| all > 0.0).map(|shape| grid.cells_in(shape));
    let count = cells.as_ref().map_or(all as u32, |cells| cells.len() as u32);
    check::that(count > 0, "fill", "finds no room for a particle: give a larger `shape`, or a smaller `radius`")?;
    Ok((count, cells.unwrap_or_default()))
}
