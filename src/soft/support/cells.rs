//! What both solids do with a lattice's cells: lay them out in batches, collide the surface through them, and place that surface.
//!
//! Cells have eight colours, by the parity of their index along each axis, so the cells of a colour share no node, and a *sweep* can
//! take them all at once.
//!
//! The twin of `shaders/soft/support/cells.wgsl`.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::method::{Action, Kernel, Memory, MethodInstance, Pass, Remembered, When};
use crate::base::tasks::in_tasks;
use crate::geometry::lattice::{Cell, Embedding, corner_weights};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Address, Arena, Quad, quads};
use crate::lanes::*;
use crate::soft::cpu::contact::collide;
use crate::soft::cpu::points::{Points, Rows, rows, rows_mut};
use crate::soft::cpu::solver::MethodSolver;
use crate::soft::records::{COLLIDES, Span, Words};
use crate::soft::topology::Solid;

pub const COLORS: usize = 8;
/// The share of a collision vertex's position correction that is applied, since many vertices push each node.
const PUSH_OUT_SHARE: f32 = 0.1;
/// One workgroup takes a solid of up to this many cells through all its sweeps. A larger one takes a dispatch a sweep.
pub const WORKGROUP_CELLS: usize = 2048;
/// The batches in a task: about 10 µs of work.
pub const TASK_BATCHES: usize = 24;
const TASK_POINTS: usize = 2048;

pub fn declare(shader: Shader) -> Shader {
    shader
        .constant("PUSH_OUT_SHARE", PUSH_OUT_SHARE)
        .constant("CELL_QUADS", quads::<Cells>())
        .file(wgsl!("soft/support/cells.wgsl"))
}

/// Eight cells of one colour. A short batch is filled with its last cell.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Cells {
    pub corners: [[u32; LANES]; 8],
    /// The filled part of each (m³).
    pub volumes: [f32; LANES],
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

pub fn color_of(cell: &Cell) -> usize {
    (cell.place % 2).dot(glam::UVec3::new(1, 2, 4)) as usize
}

/// A solid's tables: a `Span` of `Cells` for each colour; another of those of its cells that collide; all the batches, colour after
/// colour; and the list of `SurfacePoint`s.
pub struct CellTables {
    pub arena: Arena,
    surface: Address,
    surface_count: usize,
    pub batch_count: usize,
    /// For each cell, the index of its batch times eight, plus its lane.
    pub places: Vec<usize>,
}

/// Where the batches start.
const FIRST_BATCH: Address = 2 * COLORS as Address;

impl CellTables {
    /// The cells of a colour that `is_mirrored` have their corners in the reverse order along x.
    pub fn new(solid: &Solid, is_mirrored: fn(usize) -> bool) -> Self {
        let (cells, embeddings) = (&solid.lattice.cells, &solid.lattice.embeddings);
        let within = |embedding: &Embedding| match is_mirrored(color_of(&cells[embedding.cell as usize])) {
            true => embedding.within.with_x(1.0 - embedding.within.x),
            false => embedding.within,
        };
        let mut vertices = vec![Vec::new(); cells.len()];
        for (embedding, _) in &solid.coarse_surface.vertices {
            vertices[embedding.cell as usize].push(within(embedding).extend(1.0));
        }
        let mut colors = vec![Vec::new(); COLORS];
        cells.iter().enumerate().for_each(|(index, cell)| colors[color_of(cell)].push(index));
        let batch_count: usize = colors.iter().map(|members| members.len().div_ceil(LANES)).sum();
        let address_of = |batch: usize| FIRST_BATCH + batch as u32 * quads::<Cells>();
        let mut arena = Arena(vec![Quad::ZERO; address_of(batch_count) as usize]);
        let (mut places, mut batches) = (vec![0; cells.len()], Vec::new());
        for (color, mut members) in colors.into_iter().enumerate() {
            members.sort_by_key(|&cell| std::cmp::Reverse(vertices[cell].len()));
            (batches.len() * LANES..).zip(&members).for_each(|(place, &cell)| places[cell] = place);
            let on_surface = members.partition_point(|&cell| !vertices[cell].is_empty());
            arena.0[color] = bytemuck::cast(Span::new(address_of(batches.len()), members.len()));
            arena.0[COLORS + color] = bytemuck::cast(Span::new(address_of(batches.len()), on_surface));
            for chunk in members.chunks(LANES) {
                let lanes: [usize; LANES] = std::array::from_fn(|lane| chunk[lane.min(chunk.len() - 1)]);
                let row = |row: usize| -> CollisionVertices {
                    std::array::from_fn(|axis| lanes.map(|cell| vertices[cell].get(row).map_or(0.0, |at| at[axis])))
                };
                let rows: Vec<_> = (0..vertices[lanes[0]].len()).map(row).collect();
                let mirror = usize::from(is_mirrored(color));
                batches.push(Cells {
                    corners: std::array::from_fn(|corner| lanes.map(|cell| cells[cell].corners[corner ^ mirror])),
                    volumes: lanes.map(|cell| cells[cell].fill * solid.lattice.cell_size.element_product()),
                    vertices: Span::new(arena.extend(&rows), rows.len()),
                });
            }
        }
        arena.0[FIRST_BATCH as usize..address_of(batch_count) as usize]
            .copy_from_slice(&bytemuck::pod_collect_to_vec(&batches));
        let embed = |embedding: &Embedding| {
            let place = places[embedding.cell as usize];
            SurfacePoint { within: within(embedding), cell: address_of(place / LANES) * 8 + (place % LANES) as u32 }
        };
        let surface = arena.extend(&Vec::from_iter(embeddings.iter().map(embed)));
        Self { arena, surface, surface_count: embeddings.len(), batch_count, places }
    }

    /// The cells of a colour; or for one of the next eight, those of them that collide.
    pub fn count(&self, sweep: usize) -> usize {
        Arena::get::<Span>(&self.arena.0, sweep as u32).count as usize
    }

    /// A method with these `passes` in each substep. Each cell remembers numbers that start as `first_words`.
    pub fn into_method(self, kernel: &'static Kernel, mut passes: Vec<Pass>, first_words: &[f32]) -> MethodInstance {
        passes.push(Pass { when: When::AfterStep, ..Pass::over("interpolate_surface", self.surface_count) });
        let row_count = first_words.len();
        let batch = Vec::from_iter(first_words.iter().map(|&word| [word; LANES]));
        let words_of = |&place: &usize| {
            (0..row_count).map(move |row| ((place / LANES * row_count + row) * LANES + place % LANES) as u32)
        };
        let words = Vec::from_iter(self.places.iter().flat_map(words_of));
        MethodInstance {
            frames: bytemuck::pod_collect_to_vec(&batch.repeat(self.batch_count)),
            memory: (row_count > 0).then_some(Memory { kind: Remembered::Cells, words }),
            data: self.arena.0,
            list: self.surface,
            count: self.surface_count as u32,
            ..MethodInstance::new(Action::Passes(kernel, passes), Vec4::ZERO)
        }
    }
}

/// The indices of the batches that a sweep takes.
fn batches_of(method: &MethodInstance, sweep: usize) -> std::ops::Range<usize> {
    let span: &Span = Arena::get(&method.data, sweep as u32);
    let first = ((span.address - FIRST_BATCH) / quads::<Cells>()) as usize;
    first..first + span.count.div_ceil(LANES as u32) as usize
}

pub fn all_batches(method: &MethodInstance) -> &[Cells] {
    Arena::slice(&method.data, FIRST_BATCH, batches_of(method, COLORS - 1).end as u32)
}

#[inline(always)]
pub fn load_corners<S: Simd>(simd: S, points: &[Rows], cells: &Cells) -> [Points<S>; 8] {
    let nothing = V3::zero(simd);
    let mut cell = [Points { position: nothing, inverse_mass: nothing.x, velocity: nothing }; 8];
    for (corner, slots) in cell.iter_mut().zip(&cells.corners) {
        *corner = Points::gather(simd, std::array::from_fn(|lane| &points[slots[lane] as usize]));
    }
    cell
}

/// The corners of eight cells, as a sweep leaves them.
pub type Solved = [[Rows; LANES]; 8];

#[inline(always)]
pub fn store_corners<S: Simd>(cell: [Points<S>; 8], solved: &mut Solved) {
    for (corner, rows) in cell.into_iter().zip(solved) {
        corner.store(rows);
    }
}

/// The lanes go last to first, so that a cell is written after those that repeat it.
fn scatter(points: &mut [Rows], cells: &Cells, solved: &Solved) {
    for (&slot, rows) in cells.corners.as_flattened().iter().zip(solved.as_flattened()).rev() {
        points[slot as usize] = *rows;
    }
}

/// Has `solve` take each batch of a sweep, with its words.
pub fn run_sweep(
    solver: &mut MethodSolver<'_>,
    sweep: usize,
    solve: &(impl Fn(&MethodSolver<'_>, &Cells, &mut [Words], &mut Solved) + Sync),
) {
    let (all, own) = (all_batches(solver.method), batches_of(solver.method, sweep));
    let (batches, frames) = (&all[own.clone()], std::mem::take(&mut solver.frames));
    let row_count = frames.len() / all.len();
    let mut words: &mut [Words] = bytemuck::cast_slice_mut(&mut frames[own.start * row_count..]);
    let each = std::iter::from_fn(|| words.split_off_mut(..row_count));
    if batches.len() < 4 * TASK_BATCHES {
        let mut solved = bytemuck::Zeroable::zeroed();
        for (cells, words) in batches.iter().zip(each) {
            solve(solver, cells, words, &mut solved);
            scatter(rows_mut(solver.points), cells, &solved);
        }
    } else {
        let (mut scratch, size) =
            (std::mem::take(solver.scratch), batches.len() * size_of::<Solved>() / size_of::<Row>());
        scratch.resize(scratch.len().max(size), Row::default());
        let all: &mut [Solved] = bytemuck::cast_slice_mut(&mut scratch[..size]);
        let tasks = batches.par_iter().zip(Vec::from_iter(each.take(batches.len()))).zip(&mut *all);
        tasks.with_min_len(TASK_BATCHES).for_each(|((cells, words), solved)| solve(solver, cells, words, solved));
        batches.iter().zip(&*all).for_each(|(cells, solved)| scatter(rows_mut(solver.points), cells, solved));
        *solver.scratch = scratch;
    }
    solver.frames = frames;
}

/// Collides a vertex of the collision mesh as a point mass, and distributes the correction to its cell's corners by
/// their trilinear weights.
#[inline(always)]
fn collide_vertex<S: Simd>(solver: &MethodSolver<'_>, vertices: &CollisionVertices, cell: &mut [Points<S>; 8]) {
    let simd = cell[0].position.simd();
    let (zero, nothing) = (F::splat(simd, 0.0), V3::zero(simd));
    let mut weights = [F::load_array_ref(simd, &vertices[3]); 8];
    let mut movable = zero;
    let mut before = Points { position: nothing, inverse_mass: zero, velocity: nothing };
    for (index, (weight, corner)) in weights.iter_mut().zip(&*cell).enumerate() {
        for (axis, within) in vertices[..3].iter().enumerate() {
            let within = F::load_array_ref(simd, within);
            *weight *= if index >> axis & 1 == 1 { within } else { 1.0 - within };
        }
        before.position += corner.position * *weight;
        before.velocity += corner.velocity * *weight;
        before.inverse_mass += *weight * *weight * corner.inverse_mass;
        movable += weight.only(corner.inverse_mass.simd_gt(0.0));
    }
    // A vertex whose weight is mostly on pinned corners does not collide: it would fling the free ones.
    before.inverse_mass = before.inverse_mass.only(movable.simd_gt(0.5));
    let mut after = before;
    collide(solver.context, V3::splat(simd, solver.frame.origin), solver.time, &mut after);
    let position_change = (after.position - before.position) * PUSH_OUT_SHARE;
    let velocity_change = after.velocity - before.velocity;
    let mass = (1.0 / before.inverse_mass).only(before.inverse_mass.simd_gt(0.0));
    for (weight, corner) in weights.into_iter().zip(cell) {
        let share = weight * corner.inverse_mass * mass;
        corner.position += position_change * share;
        corner.velocity += velocity_change * share;
    }
}

/// Collides the surface, with a sweep for each colour.
pub fn collide_all(solver: &mut MethodSolver<'_>) {
    let step = solver.context.step;
    if solver.context.body.flags & COLLIDES == 0 || step.colliders.is_empty() {
        return;
    }
    for color in 0..COLORS {
        run_sweep(solver, COLORS + color, &|solver, cells, _, solved| {
            with_simd!(step.level, simd => {
                let mut cell = load_corners(simd, rows(solver.points), cells);
                for vertices in Arena::slice(&solver.method.data, cells.vertices.address, cells.vertices.count) {
                    collide_vertex(solver, vertices, &mut cell);
                }
                store_corners(cell, solved);
            })
        });
    }
}

/// Interpolates the surface's points from their cells' corners.
pub fn interpolate_surface(solver: &mut MethodSolver<'_>) {
    let (method, nodes) = (solver.method, rows(solver.points));
    let embedded: &[SurfacePoint] = Arena::slice(&method.data, method.list, method.count);
    in_tasks(&mut rows_mut(solver.embedded)[..embedded.len()], TASK_POINTS, &|first, points| {
        for (point, embedding) in points.iter_mut().zip(&embedded[first..]) {
            let cells: &Cells = Arena::get(&method.data, embedding.cell / 8);
            let (mut position, mut velocity) = (Vec4::ZERO, Vec4::ZERO);
            for (slots, weight) in cells.corners.iter().zip(corner_weights(embedding.within)) {
                let node = &nodes[slots[embedding.cell as usize % 8] as usize];
                position += Vec4::from_array(node[0]) * weight;
                velocity += Vec4::from_array(node[1]) * weight;
            }
            *point = [position.with_w(0.0).to_array(), velocity.to_array()];
        }
    });
}
