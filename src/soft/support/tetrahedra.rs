//! Finite elements: a lattice of cells, each of five Neo-Hookean tetrahedra, with the surface embedded in it.
//!
//! A substep is a Gauss-Seidel sweep of each colour for elasticity, and then one of each for collision. Every other cell
//! is mirrored along x, so that neighbours' face diagonals agree.

mod solve;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::cells::{self, COLORS, CellTables, WORKGROUP_CELLS, color_of};
use super::method::{BodyInfo, Kernel, MethodInstance, MethodView, Pass};
use super::{Method, neo_hookean};
use crate::base::setting::{Setting, field};
use crate::base::{Growth, Invalid};
use crate::geometry::lattice::Cell;
use crate::gpu::shader::wgsl;
use crate::soft::substeps::{Underresolved, Vibration};
use crate::soft::topology::Solid;

/// The corners of each tetrahedron of a cell. The first four start with their right-angled corner, and the fifth is the
/// central one.
const TETRAHEDRA: [[usize; 4]; 5] = [[0, 1, 2, 4], [3, 2, 1, 7], [5, 4, 7, 1], [6, 7, 4, 2], [7, 1, 2, 4]];

/// A cell that can flow remembers a metric for each of them.
pub(super) const PLASTIC_WORDS: usize = TETRAHEDRA.len() * neo_hookean::IDENTITY.len();

const KERNEL: Kernel = kernel::<false>("tetrahedra");
const PLASTIC_KERNEL: Kernel = kernel::<true>("plastic tetrahedra");

const fn kernel<const IS_PLASTIC: bool>(name: &'static str) -> Kernel {
    Kernel {
        name,
        source: |shader| {
            shader
                .constant("PLASTIC_WORDS", PLASTIC_WORDS as u32)
                .with(cells::declare)
                .with(neo_hookean::declare::<IS_PLASTIC>)
                .file(wgsl!("soft/support/tetrahedra.wgsl"))
        },
        entries: &["sweep_all", "sweep_one", "interpolate_surface"],
        solve: solve::sweep_all::<IS_PLASTIC>,
        after_step: cells::interpolate_surface,
    }
}

/// `tetrahedra`: a Neo-Hookean solid in place of the springs. The surface is embedded in it, and may have small holes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tetrahedra {
    /// Young's modulus (Pa).
    pub young: Option<f32>,
    /// Poisson's ratio. By default 0.4.
    pub poisson: Option<f32>,
    /// The cells along the longest side. By default 8.
    pub resolution: Option<u32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

fn is_mirrored(color: usize) -> bool {
    color.count_ones() % 2 == 1
}

fn corners_of(cell: &Cell) -> [u32; 8] {
    std::array::from_fn(|corner| cell.corners[corner ^ usize::from(is_mirrored(color_of(cell)))])
}

/// The factors that turn a tetrahedron's mixed edges into the columns of F (1/m). `per_side` is 1 over the cell's
/// sides.
#[inline(always)]
fn inverse_sides(tetrahedron: usize, per_side: Vec3) -> Vec3 {
    let sign = |bit: usize| if TETRAHEDRA[tetrahedron][0] & bit == 0 { 1.0 } else { -1.0 };
    per_side * if tetrahedron == 4 { Vec3::splat(0.5) } else { Vec3::new(sign(1), sign(2), sign(4)) }
}

/// The largest V·Σ w·|b|² of any tetrahedron (m/kg), so that μ times it bounds ω². V is its volume, w a corner's
/// inverse mass, and b the gradient of that corner's shape function.
fn inverse_effective_mass(info: &BodyInfo<'_>, solid: &Solid) -> f32 {
    let size = solid.lattice.cell_size;
    let of_cell = |cell: &Cell| {
        let inverse_masses = corners_of(cell).map(|slot| info.inverse_mass(slot));
        let each = TETRAHEDRA.iter().enumerate().map(|(index, corners)| {
            let [a, b, c, d] = corners.map(|corner| inverse_masses[corner]);
            let squares = (size * size).recip();
            let sum = squares.element_sum();
            if index == 4 { (a + b + c + d) * sum / 12.0 } else { (a * sum + Vec3::new(b, c, d).dot(squares)) / 6.0 }
        });
        each.fold(0.0, f32::max) * cell.fill * size.element_product()
    };
    solid.lattice.cells.iter().map(of_cell).fold(0.0, f32::max)
}

impl Method for Tetrahedra {
    const NAME: &str = "tetrahedra";
    const DOC: &str = "a Neo-Hookean solid in place of the springs";
    const NEEDS_CLOSED_SURFACE: bool = true;
    const KERNELS: &[&Kernel] = &[&KERNEL, &PLASTIC_KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        neo_hookean::settings::<Self>(field!(young), field!(poisson), field!(resolution))
    }

    fn lattice(&self) -> Option<u32> {
        Some(self.resolution.unwrap_or(neo_hookean::DEFAULT_RESOLUTION))
    }

    /// `params` are those of [`neo_hookean::params`]. `more_params` is 1 over the sides of a cell (1/m).
    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let solid = info.topology.solid.as_ref().expect("a closed surface that asks for a lattice has one");
        let tables = CellTables::new(solid, is_mirrored);
        let count = |sweep: usize| tables.count(sweep);
        let sweep =
            |sweep: usize| Pass::over("sweep_one", count(sweep).max((COLORS - 1).checked_sub(sweep).map_or(0, count)));
        let passes = match solid.lattice.cells.len() <= WORKGROUP_CELLS {
            true => vec![Pass::over("sweep_all", 1)],
            false => (0..2 * COLORS).map(sweep).collect(),
        };
        let plain = match info.inelastic.yields {
            true => tables.into_method(&PLASTIC_KERNEL, passes, &neo_hookean::IDENTITY.repeat(TETRAHEDRA.len())),
            false => tables.into_method(&KERNEL, passes, &[]),
        };
        let mut instance = MethodInstance {
            more_params: solid.lattice.cell_size.recip().extend(0.0),
            inverse_effective_mass: inverse_effective_mass(info, solid),
            energy,
            ..plain
        };
        self.set_strengths(info, &mut instance);
        Ok(instance)
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        instance.params = neo_hookean::params(info, self.young, self.poisson);
        let omega_squared = instance.params.y * instance.inverse_effective_mass;
        instance.vibration = Some(Vibration { omega_squared, key: "young", underresolved: Underresolved::Clamps });
    }
}

/// The sum over the tetrahedra of their volume times the energy density.
fn energy(view: &MethodView<'_>) -> f64 {
    let Some(Solid { lattice, .. }) = &view.topology.solid else { return 0.0 };
    let remembered = view.method.memory.as_ref().map_or(&[][..], |memory| &memory.words);
    let mut metrics = remembered.as_chunks().0.iter().map(|words| words.map(|word| view.words()[word as usize]));
    let mut sum = 0.0;
    for (cell, corners) in lattice.cells.iter().flat_map(|cell| TETRAHEDRA.map(|corners| (cell, corners))) {
        let [a, b, c, d] = corners.map(|corner| corners_of(cell)[corner]);
        let edges =
            |at: &dyn Fn(u32) -> glam::DVec3| glam::DMat3::from_cols(at(b) - at(a), at(c) - at(a), at(d) - at(a));
        let at_rest = edges(&|slot| view.topology.at_rest(slot).as_dvec3());
        let deformation = edges(&|slot| view.position(slot)) * at_rest.inverse();
        let density = neo_hookean::energy_density(
            view.method.params,
            deformation,
            metrics.next().unwrap_or(neo_hookean::IDENTITY),
        );
        sum += density * f64::from(cell.fill) * at_rest.determinant().abs() / 6.0;
    }
    sum
}
