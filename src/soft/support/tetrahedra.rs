//! Finite elements: a lattice of cells, each of five Neo-Hookean tetrahedra, with the surface embedded in it.
//! `solve.rs` describes the material.
//!
//! Cells have eight colours, by the parity of their index along each axis, so the cells of a colour share no node. A
//! substep is a Gauss-Seidel sweep of each colour for elasticity, and then one of each for collision. Every other cell
//! is mirrored along x, so that neighbours' face diagonals agree.

mod solve;

use glam::{Vec3, Vec4};

use super::Method;
use super::method::{Action, BodyInfo, Kernel, MethodInstance, MethodView, Pass, When};
use crate::base::Growth;
use crate::base::setting::{Number, Optional, STRENGTH, Setting, Slider, field};
use crate::base::{Invalid, limits};
use crate::geometry::lattice::{Cell, Embedding};
use crate::gpu::shader::wgsl;
use crate::gpu::{Arena, Quad, quads};
use crate::lanes::LANES;
use crate::soft::records::Span;
use crate::soft::substeps::{Underresolved, Vibration};
use crate::soft::topology::Solid;

/// The default Young's modulus, in the pressure at the foot of a column of the body's size.
const DEFAULT_MODULUS: f32 = 60.0;
const DEFAULT_POISSON: f32 = 0.4;
const DEFAULT_RESOLUTION: u32 = 8;
/// Where |F|² is under this, an extra spring raises it. Without that, a solid that is squeezed from all sides collapses
/// to a point.
const COLLAPSE_THRESHOLD: f32 = 1.5;
/// The share of a collision vertex's position correction that is applied, since many vertices push each node.
const PUSH_OUT_SHARE: f32 = 0.1;
const COLORS: usize = 8;
/// One workgroup takes a solid of up to this many cells through all its sweeps. A larger one takes a dispatch a sweep.
const WORKGROUP_CELLS: usize = 2048;
/// The corners of each tetrahedron of a cell. The first four start with their right-angled corner, and the fifth is the
/// central one.
const TETRAHEDRA: [[usize; 4]; 5] = [[0, 1, 2, 4], [3, 2, 1, 7], [5, 4, 7, 1], [6, 7, 4, 2], [7, 1, 2, 4]];

const KERNEL: Kernel = Kernel {
    after_step: solve::interpolate_surface,
    ..Kernel::new(
        "tetrahedra",
        |shader| {
            shader
                .constant("COLLAPSE_THRESHOLD", COLLAPSE_THRESHOLD)
                .constant("PUSH_OUT_SHARE", PUSH_OUT_SHARE)
                .constant("CELL_QUADS", quads::<Cells>())
                .file(wgsl!("soft/support/tetrahedra.wgsl"))
        },
        &["sweep_all", "sweep_one", "interpolate_surface"],
        solve::sweep_all,
    )
};

/// `tetrahedra`: a Neo-Hookean solid in place of the springs. The surface is embedded in it, and may have small holes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tetrahedra {
    /// Young's modulus (Pa).
    pub young: Option<f32>,
    /// Poisson's ratio. By default 0.4.
    pub poisson: Option<f32>,
    /// The cells along the longest side. By default 8.
    pub resolution: Option<u32>,
    #[doc(hidden)]
    pub _growth: Growth,
}

/// Eight cells of one colour. A short batch is filled with its last cell.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Cells {
    corners: [[u32; LANES]; 8],
    /// The filled part of each (m³).
    volumes: [f32; LANES],
    /// A list of `CollisionVertices`.
    vertices: Span,
}

/// A collision vertex in each of eight cells: its x, y and z within the cell, from 0 to 1, and then 1 if that lane has
/// one.
type CollisionVertices = [[f32; LANES]; 4];

/// Where a point of the surface is embedded.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct SurfacePoint {
    within: Vec3,
    /// The address of its `Cells`, times eight, plus its lane.
    cell: u32,
}

fn color_of(cell: &Cell) -> usize {
    (cell.place % 2).dot(glam::UVec3::new(1, 2, 4)) as usize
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

/// The method's tables: a `Span` of `Cells` for each sweep, the cells, and the list of `SurfacePoint`s, whose address
/// is also returned.
fn tables(solid: &Solid) -> (Vec<Quad>, u32) {
    let (cells, embeddings) = (&solid.lattice.cells, &solid.lattice.embeddings);
    let within = |embedding: &Embedding| match is_mirrored(color_of(&cells[embedding.cell as usize])) {
        true => embedding.within.with_x(1.0 - embedding.within.x),
        false => embedding.within,
    };
    let mut vertices = vec![Vec::new(); cells.len()];
    for (embedding, _) in &solid.coarse_surface.vertices {
        vertices[embedding.cell as usize].push(within(embedding).extend(1.0));
    }
    let mut arena = Arena(vec![Quad::ZERO; 2 * COLORS]);
    let mut places = vec![0; cells.len()];
    for color in 0..COLORS {
        let mut members: Vec<usize> = (0..cells.len()).filter(|&cell| color_of(&cells[cell]) == color).collect();
        members.sort_by_key(|&cell| std::cmp::Reverse(vertices[cell].len()));
        let batch = |chunk: &[usize]| {
            let lanes: [usize; LANES] = std::array::from_fn(|lane| chunk[lane.min(chunk.len() - 1)]);
            let row = |row: usize| -> CollisionVertices {
                std::array::from_fn(|axis| lanes.map(|cell| vertices[cell].get(row).map_or(0.0, |at| at[axis])))
            };
            let rows: Vec<_> = (0..vertices[lanes[0]].len()).map(row).collect();
            let corners = lanes.map(|cell| corners_of(&cells[cell]));
            Cells {
                corners: std::array::from_fn(|corner| corners.map(|cell| cell[corner])),
                volumes: lanes.map(|cell| cells[cell].fill * solid.lattice.cell_size.element_product()),
                vertices: Span::new(arena.extend(&rows), rows.len()),
            }
        };
        let batches: Vec<Cells> = members.chunks(LANES).map(batch).collect();
        let first = arena.extend(&batches);
        for (index, &cell) in (0..).zip(&members) {
            places[cell] = (first + index / 8 * quads::<Cells>()) * 8 + index % 8;
        }
        let on_surface = members.partition_point(|&cell| !vertices[cell].is_empty());
        arena.0[color] = bytemuck::cast(Span::new(first, members.len()));
        arena.0[COLORS + color] = bytemuck::cast(Span::new(first, on_surface));
    }
    let embedded: Vec<_> = embeddings
        .iter()
        .map(|embedding| SurfacePoint { within: within(embedding), cell: places[embedding.cell as usize] })
        .collect();
    let list = arena.extend(&embedded);
    (arena.0, list)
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
    const KERNEL: Option<&Kernel> = Some(&KERNEL);

    fn settings() -> Vec<Setting<Self>> {
        vec![
            Setting::<Self>::strength("young", field!(young), Optional(STRENGTH))
                .unit("Pa")
                .default_from(format!("{DEFAULT_MODULUS} ρgL"))
                .slider(Slider::Logarithmic(100.0))
                .doc("Young's modulus"),
            Setting::<Self>::strength("poisson", field!(poisson), Optional(Number(0.0..=0.499)))
                .default_value(DEFAULT_POISSON)
                .doc("Poisson's ratio"),
            Setting::<Self>::structure("resolution", field!(resolution), Optional(Number(1..=limits::LATTICE_CELLS)))
                .default_value(DEFAULT_RESOLUTION)
                .doc("cells along the longest side"),
        ]
    }

    fn lattice(&self) -> Option<u32> {
        Some(self.resolution.unwrap_or(DEFAULT_RESOLUTION))
    }

    /// `params` are Young's modulus and Lamé's μ and λ (Pa). `more_params` is 1 over the sides of a cell (1/m).
    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let topology = info.topology;
        let solid = topology.solid.as_ref().expect("a closed surface that asks for a lattice has one");
        let (data, list) = tables(solid);
        let count = |sweep: usize| Arena::get::<Span>(&data, sweep as u32).count as usize;
        let sweep =
            |sweep: usize| Pass::over("sweep_one", count(sweep).max((COLORS - 1).checked_sub(sweep).map_or(0, count)));
        let mut passes = match solid.lattice.cells.len() <= WORKGROUP_CELLS {
            true => vec![Pass::over("sweep_all", 1)],
            false => (0..2 * COLORS).map(sweep).collect(),
        };
        passes.push(Pass { when: When::AfterStep, ..Pass::over("interpolate_surface", topology.slots.len()) });
        let mut instance = MethodInstance {
            more_params: solid.lattice.cell_size.recip().extend(0.0),
            data,
            list,
            count: topology.slots.len() as u32,
            inverse_effective_mass: inverse_effective_mass(info, solid),
            energy,
            ..MethodInstance::new(Action::Passes(&KERNEL, passes), Vec4::ZERO)
        };
        self.set_strengths(info, &mut instance);
        Ok(instance)
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        let topology = info.topology;
        let poisson = self.poisson.unwrap_or(DEFAULT_POISSON);
        let young = self.young.unwrap_or(DEFAULT_MODULUS * info.weight() / topology.volume * topology.size());
        let shear = young / (2.0 * (1.0 + poisson));
        let omega_squared = shear * instance.inverse_effective_mass;
        instance.params = Vec4::new(young, shear, 2.0 * shear * poisson / (1.0 - 2.0 * poisson), 0.0);
        instance.vibration = Some(Vibration { omega_squared, key: "young", underresolved: Underresolved::Clamps });
    }
}

/// The sum over the tetrahedra of their volume times the energy density Ψ of `solve.rs`, and of the springs against
/// collapse.
fn energy(view: &MethodView<'_>) -> f64 {
    let Some(Solid { lattice, .. }) = &view.topology.solid else { return 0.0 };
    let [_, shear, lame, _] = view.method.params.as_dvec4().to_array();
    let rest = |slot: u32| view.topology.nodes()[slot as usize].truncate().as_dvec3();
    let of_tetrahedron = |[a, b, c, d]: [u32; 4]| {
        let edges =
            |at: &dyn Fn(u32) -> glam::DVec3| glam::DMat3::from_cols(at(b) - at(a), at(c) - at(a), at(d) - at(a));
        let at_rest = edges(&rest);
        let deformation = edges(&|slot| view.position(slot)) * at_rest.inverse();
        let squares = deformation.to_cols_array().map(|x| x * x).iter().sum::<f64>();
        let volume_error = deformation.determinant() - 1.0;
        let density = shear
            * (0.5 * (squares - 3.0 + (f64::from(COLLAPSE_THRESHOLD).sqrt() - squares.sqrt()).max(0.0).powi(2))
                - volume_error)
            + 0.5 * (lame + shear) * volume_error * volume_error;
        density * at_rest.determinant().abs() / 6.0
    };
    let of_cell = |cell: &Cell| {
        let slots = corners_of(cell);
        f64::from(cell.fill)
            * TETRAHEDRA.iter().map(|corners| of_tetrahedron(corners.map(|corner| slots[corner]))).sum::<f64>()
    };
    lattice.cells.iter().map(of_cell).sum()
}
