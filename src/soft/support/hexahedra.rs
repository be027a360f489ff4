//! Finite elements: a lattice of cells, each one Neo-Hookean hexahedron that bends truly, with the surface embedded in it.
//!
//! In a cell's coordinates ξ, η and ζ, which run from −1 to 1, position is a sum of eight *modes*. Those in ξ, η and ζ alone give the
//! mean deformation gradient F, on which the material acts. The *hourglass* modes, in ηζ, ζξ, ξη and ξηζ, give strains that vary
//! through the cell. Their energy is that of linear elasticity in closed form, along the columns of F. It leaves out the shear that
//! a straight-sided cell cannot avoid when it bends, and lets a bent cell narrow freely. So the element does not lock, and one cell
//! through a beam bends it as beam theory says.
//!
//! Flow changes the metric of the mean strain, and moves the hourglass modes' places of rest.

mod solve;

use glam::{DMat3, Vec3};
use serde::{Deserialize, Serialize};

use super::cells::{self, COLORS, CellTables, WORKGROUP_CELLS};
use super::method::{BodyInfo, Kernel, MethodInstance, MethodView, Pass};
use super::{Method, explicit, neo_hookean};
use crate::base::setting::{Setting, field};
use crate::base::{Growth, Invalid};
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::rows;
use crate::soft::substeps::{Underresolved, Vibration};

/// This much damps the fastest vibration when the substeps are as long as they can be.
const MIN_LOOKAHEAD: f32 = 0.05;
/// The share of its shear modulus with which a cell that is far from rest still pulls itself together.
const LEAST_TENSION: f32 = 0.25;
/// Flow stops bending a cell at this strain at its faces. More would let it turn a corner inside out for nothing.
const MAX_PLASTIC_BEND: f32 = 0.3;
/// A cell that can flow remembers its metric, and then each hourglass mode at rest, along the columns of F (m).
pub(super) const PLASTIC_WORDS: usize = neo_hookean::IDENTITY.len() + 4 * 3;

const KERNEL: Kernel = kernel::<false>("hexahedra");
const PLASTIC_KERNEL: Kernel = kernel::<true>("plastic hexahedra");

const fn kernel<const IS_PLASTIC: bool>(name: &'static str) -> Kernel {
    Kernel {
        name,
        source: |shader| {
            shader
                .constant("PLASTIC_WORDS", PLASTIC_WORDS as u32)
                .constant("LEAST_TENSION", LEAST_TENSION)
                .constant("MAX_PLASTIC_BEND", MAX_PLASTIC_BEND)
                .with(cells::declare)
                .with(explicit::declare)
                .with(neo_hookean::declare::<IS_PLASTIC>)
                .file(wgsl!("soft/support/hexahedra.wgsl"))
        },
        entries: &["stress_cells", "gather_impulses", "collide_all", "collide_one", "interpolate_surface"],
        solve: solve::solve::<IS_PLASTIC>,
        after_step: cells::interpolate_surface,
    }
}

/// `hexahedra`: a Neo-Hookean solid in place of the springs, which bends truly with one cell through its thickness. The surface is
/// embedded in it, and may have small holes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hexahedra {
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

/// The ω² of a cell at rest that swells and shrinks, which is its fastest vibration (1/s²).
fn fastest(method: &MethodInstance) -> f32 {
    let squares = method.more_params.truncate() * method.more_params.truncate();
    (method.params.z * squares.element_sum() + 2.0 * method.params.y * squares.max_element()) / method.more_params.w
}

impl Method for Hexahedra {
    const NAME: &str = "hexahedra";
    const DOC: &str = "the same solid, of elements that bend truly with one cell through the thickness";
    const NEEDS_CLOSED_SURFACE: bool = true;
    const KERNELS: &[&Kernel] = &[&KERNEL, &PLASTIC_KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        neo_hookean::settings::<Self>(field!(young), field!(poisson), field!(resolution))
    }

    fn lattice(&self) -> Option<u32> {
        Some(self.resolution.unwrap_or(neo_hookean::DEFAULT_RESOLUTION))
    }

    /// `params` are those of [`neo_hookean::params`]. `more_params` are 2 over the sides of a cell (1/m), and the density (kg/m³).
    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let topology = info.topology;
        let solid = topology.solid.as_ref().expect("a closed surface that asks for a lattice has one");
        let (lattice, mut tables) = (&solid.lattice, CellTables::new(solid, |_| false));
        let mut slots_and_rows = Vec::new();
        for (cell, &place) in lattice.cells.iter().zip(&tables.places) {
            let rows = (place / LANES * 8 * LANES + place % LANES..).step_by(LANES);
            slots_and_rows.extend(cell.corners.into_iter().zip(rows).map(|(slot, row)| [slot, row as u32]));
        }
        let corner_lists = explicit::push_corner_lists(&mut tables.arena, topology.slot_count(), &slots_and_rows);
        let lanes = tables.batch_count * LANES;
        let mut passes = vec![Pass::over("stress_cells", lanes), Pass::over("gather_impulses", topology.slot_count())];
        match lattice.cells.len() <= WORKGROUP_CELLS {
            true => passes.push(Pass::over("collide_all", 1)),
            false => passes.extend((COLORS..2 * COLORS).map(|sweep| Pass::over("collide_one", tables.count(sweep)))),
        }
        let mut first_words = neo_hookean::IDENTITY.to_vec();
        first_words.resize(PLASTIC_WORDS, 0.0);
        let plain = match info.inelastic.yields {
            true => tables.into_method(&PLASTIC_KERNEL, passes, &first_words),
            false => tables.into_method(&KERNEL, passes, &[]),
        };
        let filled = lattice.cells.iter().map(|cell| f64::from(cell.fill)).sum::<f64>() as f32;
        let mut instance = MethodInstance {
            more_params: (2.0 / lattice.cell_size).extend(info.mass / (filled * lattice.cell_size.element_product())),
            corner_lists,
            scratch_quads: 8 * lanes as u32,
            lookahead: |method, h| explicit::lookahead(fastest(method) * h * h, MIN_LOOKAHEAD),
            energy,
            ..plain
        };
        self.set_strengths(info, &mut instance);
        Ok(instance)
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        instance.params = neo_hookean::params(info, self.young, self.poisson);
        let omega_squared = fastest(instance) / explicit::stable_limit(MIN_LOOKAHEAD);
        instance.vibration = Some(Vibration { omega_squared, key: "young", underresolved: Underresolved::Clamps });
    }
}

/// The sum over the cells of their volume times the energy density of their mean strain and their hourglass modes.
fn energy(view: &MethodView<'_>) -> f64 {
    let (method, mut sum) = (view.method, 0.0);
    let material = solve::Material::new(method, f32::INFINITY);
    let mut all_words = view.words().as_chunks().0.chunks(PLASTIC_WORDS);
    for batch in cells::all_batches(method) {
        let words = all_words.next().unwrap_or_default();
        let (deformations, hourglass_energies) = with_simd!(Level::baseline(), simd => {
            let (f, modes) = solve::modes(simd, rows(view.points), batch, &material, 0.0);
            let modes = if words.is_empty() { modes } else { solve::from_rest(f, modes, solve::load_rests(simd, words)) };
            (f.map(V3::to_arrays), solve::hourglass(&material, f, modes).energy.to_array())
        });
        // The lanes that repeat a cell are left out.
        for lane in (0..LANES).filter(|&lane| lane == 0 || batch.corners[0][lane] != batch.corners[0][lane - 1]) {
            let [x, y, z] = deformations.map(|column| Vec3::from(column.map(|row| row[lane])).as_dvec3());
            let metric = std::array::from_fn(|row| words.get(row).map_or(neo_hookean::IDENTITY[row], |row| row[lane]));
            let mean = neo_hookean::energy_density(method.params, DMat3::from_cols(x, y, z), metric);
            sum += f64::from(batch.volumes[lane]) * (mean + f64::from(hourglass_energies[lane]));
        }
    }
    sum
}
