//! Covers a closed mesh with the cells of a grid, and says where in them each of its vertices lies.

use glam::{UVec3, Vec3};

use super::{TriMesh, voxels};

/// The least share of a cell that counts as filled. A cell that the surface only grazes must still carry it.
const LEAST_FILL: f32 = 0.15;
/// A point of the surface belongs to the cell that is this far (in cells) inside it, so that a face on the border
/// between two cells does not claim the empty one.
const INSET: f32 = 1e-3;

pub struct Cell {
    pub place: UVec3,
    /// Its nodes. Bit 0 of the index is set at the high end along x, bit 1 along y and bit 2 along z.
    pub corners: [u32; 8],
    /// The share of it that lies inside the mesh.
    pub fill: f32,
}

/// Where a vertex is.
#[derive(Clone, Copy)]
pub struct Home {
    pub cell: u32,
    /// From 0 to 1 along each side.
    pub within: Vec3,
}

pub struct Lattice {
    /// The sides of a cell (m). The cells span the mesh's bounds exactly, so they are only nearly cubes.
    pub cell_size: Vec3,
    pub nodes: Vec<Vec3>,
    pub cells: Vec<Cell>,
    pub homes: Vec<Home>,
    /// The faces that have a cell on one side only.
    pub hull: Vec<[u32; 3]>,
}

fn corner(index: usize) -> UVec3 {
    UVec3::new(index as u32 & 1, index as u32 >> 1 & 1, index as u32 >> 2)
}

/// The trilinear weight of each corner of a cell, at a point `within` it.
pub fn corner_weights(within: Vec3) -> [f32; 8] {
    std::array::from_fn(|index| Vec3::select(corner(index).cmpeq(UVec3::ONE), within, 1.0 - within).element_product())
}

struct Grid {
    counts: UVec3,
    corner: Vec3,
    cell_size: Vec3,
}

impl Grid {
    fn index(counts: UVec3, place: UVec3) -> usize {
        (place.x + counts.x * (place.y + counts.y * place.z)) as usize
    }

    fn scaled(&self, point: Vec3) -> Vec3 {
        (point - self.corner) / self.cell_size
    }

    /// The cell under a point of the surface.
    fn under(&self, point: Vec3, normal: Vec3) -> UVec3 {
        (self.scaled(point) - normal * INSET).as_uvec3().min(self.counts - 1)
    }

    /// How full each cell is. Every cell that the surface passes has some, so that thin parts stay joined.
    fn fills(&self, mesh: &TriMesh, normals: &[Vec3]) -> Vec<f32> {
        let split: u32 = if self.counts.max_element() <= 32 { 4 } else { 2 };
        let mut fills = vec![0.0; self.counts.element_product() as usize];
        for voxel in voxels::inside(mesh, self.counts * split) {
            fills[Self::index(self.counts, voxel / split)] += (split.pow(3) as f32).recip();
        }
        let mut touch = |point, normal| {
            let fill: &mut f32 = &mut fills[Self::index(self.counts, self.under(point, normal))];
            *fill = fill.max(LEAST_FILL);
        };
        mesh.vertices.iter().zip(normals).for_each(|(&vertex, &normal)| touch(vertex, normal));
        for [a, b, c] in mesh.faces() {
            let (u, v) = (b - a, c - a);
            let steps = (2.0 * (u.abs().max(v.abs()) / self.cell_size).max_element()) as u32 + 1;
            let normal = u.cross(v).normalize_or_zero();
            for (i, j) in (0..steps).flat_map(|i| (0..steps - i).map(move |j| (i as f32, j as f32))) {
                touch(a + (u * (i + 0.33) + v * (j + 0.33)) / steps as f32, normal);
            }
        }
        fills
    }
}

impl Lattice {
    /// With `resolution` cells along the mesh's longest side.
    pub fn new(mesh: &TriMesh, resolution: u32) -> Self {
        let (bounds, normals) = (mesh.bounds(), mesh.vertex_normals());
        let size = bounds.size();
        let counts = (size / size.max_element() * resolution as f32).round().as_uvec3().max(UVec3::ONE);
        let grid = Grid { counts, corner: bounds.min, cell_size: size / counts.as_vec3() };
        let fills = grid.fills(mesh, &normals);
        let filled = |place: UVec3| place.cmplt(counts).all() && fills[Grid::index(counts, place)] > 0.0;

        let (mut nodes, mut cells, mut hull) = (Vec::new(), Vec::new(), Vec::new());
        let mut node_numbers = vec![None; (counts + 1).element_product() as usize];
        let mut cell_numbers = vec![0; fills.len()];
        for (index, &fill) in (0..).zip(&fills).filter(|(_, fill)| **fill > 0.0) {
            let place = UVec3::new(index % counts.x, index / counts.x % counts.y, index / counts.x / counts.y);
            let corners: [u32; 8] = std::array::from_fn(|index| {
                let place = place + corner(index);
                *node_numbers[Grid::index(counts + 1, place)].get_or_insert_with(|| {
                    nodes.push(bounds.min + size * (place.as_vec3() / counts.as_vec3()));
                    nodes.len() as u32 - 1
                })
            });
            for (axis, step) in UVec3::AXES.into_iter().enumerate() {
                let [own, u, v] = [0, 1, 2].map(|turn| 1 << ((axis + turn) % 3));
                let sides =
                    [(place.wrapping_sub(step), [0, v, u + v, u]), (place + step, [0, u, u + v, v].map(|i| i + own))];
                for (_, face) in sides.into_iter().filter(|(beyond, _)| !filled(*beyond)) {
                    let [a, b, c, d] = face.map(|index| corners[index]);
                    hull.extend([[a, b, c], [a, c, d]]);
                }
            }
            cell_numbers[index as usize] = cells.len() as u32;
            cells.push(Cell { place, corners, fill: fill.max(LEAST_FILL) });
        }
        let home = |(&vertex, &normal): (&Vec3, &Vec3)| {
            let place = grid.under(vertex, normal);
            Home { cell: cell_numbers[Grid::index(counts, place)], within: grid.scaled(vertex) - place.as_vec3() }
        };
        Self {
            cell_size: grid.cell_size,
            nodes,
            cells,
            homes: mesh.vertices.iter().zip(&normals).map(home).collect(),
            hull,
        }
    }

    /// A few of the mesh's vertices that stand for all: the outermost in each eighth of a cell. Each vertex gets its own.
    pub fn landmarks(&self, mesh: &TriMesh) -> Vec<u32> {
        let eighth = |home: &Home| home.cell as usize * 8 + home.within.cmpge(Vec3::splat(0.5)).bitmask() as usize;
        let mut outward = vec![Vec3::ZERO; self.cells.len() * 8];
        self.homes.iter().zip(mesh.vertex_normals()).for_each(|(home, normal)| outward[eighth(home)] += normal);
        let mut best = vec![(f32::NEG_INFINITY, 0); outward.len()];
        for (vertex, home) in (0..).zip(&self.homes) {
            let height = (home.within * self.cell_size).dot(outward[eighth(home)]);
            if height > best[eighth(home)].0 {
                best[eighth(home)] = (height, vertex);
            }
        }
        self.homes.iter().map(|home| best[eighth(home)].1).collect()
    }
}
