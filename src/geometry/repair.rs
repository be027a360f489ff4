//! Turns the triangles that a file holds into a tidy mesh.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Aabb, TriMesh, enclosed_volume};
use crate::base::sort;

/// Vertices nearer than this share of the bounding box's diagonal are one vertex.
const WELD_TOLERANCE: f32 = 1e-6;
/// The welding grid's cell, in tolerances. Wide cells mean that most vertices look in one only.
const CELL_TOLERANCES: f32 = 32.0;

/// What was found in a mesh, and done to tidy it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Repairs {
    /// Vertices that were merged into others.
    pub welded_vertices: usize,
    /// Vertices that no face used.
    pub unused_vertices: usize,
    /// Faces that were dropped for having two corners alike, or for repeating another.
    pub dropped_faces: usize,
    /// Faces that were turned over.
    pub turned_faces: usize,
}

pub fn repair(vertices: &[Vec3], given: &[[u32; 3]]) -> (TriMesh, Repairs) {
    let welded = weld(vertices, given);
    let welded_face = |face: &[u32; 3]| face.map(|index| welded[index as usize]);
    let keyed = given.iter().map(welded_face).zip(0u32..).map(|(mut key, index)| {
        key.sort_unstable();
        (key, index)
    });
    let mut kept = vec![false; given.len()];
    for alike in sort::by_index(keyed, |(key, _)| key[0]).chunk_by(|a, b| a.0 == b.0) {
        let ([a, b, c], first) = alike[0];
        kept[first as usize] = a != b && b != c;
    }
    let triangles = given.iter().zip(kept).filter(|(_, kept)| *kept).map(|(face, _)| welded_face(face)).collect();
    let mut mesh = without_unused(vertices, triangles);
    let before = mesh.triangles.clone();
    orient(&mut mesh);
    let welded_vertices = (0..).zip(&welded).filter(|(index, stand_in)| index != *stand_in).count();
    let repairs = Repairs {
        welded_vertices,
        unused_vertices: vertices.len() - welded_vertices - mesh.vertices.len(),
        dropped_faces: given.len() - before.len(),
        turned_faces: before.iter().zip(&mesh.triangles).filter(|(before, after)| before != after).count(),
    };
    // A face along a line is kept while there are others, since dropping it would open the surface.
    if mesh.area() == 0.0 {
        mesh.triangles.clear();
    }
    (mesh, repairs)
}

fn used(vertex_count: usize, triangles: &[[u32; 3]]) -> Vec<bool> {
    let mut used = vec![false; vertex_count];
    triangles.as_flattened().iter().for_each(|&index| used[index as usize] = true);
    used
}

/// For each vertex, the one that stands for it.
fn weld(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Vec<u32> {
    let used = used(vertices.len(), triangles);
    let bounds = Aabb::of(vertices.iter().zip(&used).filter(|(_, used)| **used).map(|(&vertex, _)| vertex));
    let tolerance = (WELD_TOLERANCE * bounds.size().length()).max(f32::MIN_POSITIVE);
    let cell = |offset: Vec3| (offset / (CELL_TOLERANCES * tolerance) + 0.5).as_ivec3();
    let mut grid: FxHashMap<IVec3, SmallVec<[u32; 2]>> = FxHashMap::default();
    let mut stand_in = |index: usize| {
        let vertex = vertices[index];
        let offset = vertex - bounds.min;
        let (low, high) = (cell(offset - tolerance), cell(offset + tolerance));
        let cells = (low.x..=high.x)
            .flat_map(|x| (low.y..=high.y).flat_map(move |y| (low.z..=high.z).map(move |z| IVec3::new(x, y, z))));
        let mut near = cells.filter_map(|cell| grid.get(&cell)).flatten().copied();
        near.find(|&other| vertices[other as usize].distance(vertex) <= tolerance).unwrap_or_else(|| {
            grid.entry(cell(offset)).or_default().push(index as u32);
            index as u32
        })
    };
    (0..vertices.len()).map(|index| if used[index] { stand_in(index) } else { index as u32 }).collect()
}

/// Keeps the order of the vertices that are left, so that a pin's index is the file's where nothing was welded.
fn without_unused(vertices: &[Vec3], triangles: Vec<[u32; 3]>) -> TriMesh {
    let mut kept = Vec::new();
    let mut renumbered = Vec::with_capacity(vertices.len());
    for (&vertex, used) in vertices.iter().zip(used(vertices.len(), &triangles)) {
        renumbered.push(kept.len() as u32);
        kept.extend(used.then_some(vertex));
    }
    let triangles = triangles.into_iter().map(|face| face.map(|index| renumbered[index as usize])).collect();
    TriMesh { vertices: kept, triangles }
}

/// One side of one triangle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Side {
    /// The lower vertex, then the higher.
    pub ends: [u32; 2],
    pub triangle: u32,
    /// The corner that it starts from.
    pub corner: u8,
    /// Whether the triangle runs from the lower vertex to the higher.
    pub rising: bool,
}

/// Every side of every triangle, those of one edge together.
pub fn sorted_sides(triangles: &[[u32; 3]]) -> Vec<Side> {
    let sides = (0..).zip(triangles).flat_map(|(triangle, face)| {
        [0, 1, 2].map(|corner| {
            let (from, to) = (face[corner], face[(corner + 1) % 3]);
            Side { ends: [from.min(to), from.max(to)], triangle, corner: corner as u8, rising: from < to }
        })
    });
    sort::by_index(sides, |side| side.ends[0])
}

/// Faces that hang together by edges with two faces each.
struct Piece {
    faces: Vec<usize>,
    closed: bool,
}

/// Winds each piece one way: outward if it is closed, else as most of its faces were.
fn orient(mesh: &mut TriMesh) {
    let (pieces, flipped) = agree_within_pieces(&mesh.triangles);
    for (face, _) in mesh.triangles.iter_mut().zip(&flipped).filter(|(_, flipped)| **flipped) {
        face.swap(1, 2);
    }
    let measure = |piece: &Piece| {
        let bounds = Aabb::of(piece.faces.iter().flat_map(|&face| mesh.corners(face)));
        let about = bounds.center().as_dvec3();
        let volume = enclosed_volume(piece.faces.iter().map(|&face| mesh.corners(face).map(|x| x.as_dvec3() - about)));
        let mostly_flipped = 2 * piece.faces.iter().filter(|&&face| flipped[face]).count() > piece.faces.len();
        (bounds, volume, (volume < 0.0) != mostly_flipped, mostly_flipped)
    };
    let measures: Vec<_> = pieces.iter().map(measure).collect();
    let largest = measures.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).copied();
    let Some((outer_bounds, _, outer_came_inward, _)) = largest else { return };
    for (piece, (bounds, volume, came_inward, mostly_flipped)) in pieces.iter().zip(measures) {
        // A piece inside the largest, and wound against it, is the wall of a hollow.
        let hollow = came_inward != outer_came_inward && outer_bounds.contains(&bounds);
        if if piece.closed { (volume < 0.0) != hollow } else { mostly_flipped } {
            piece.faces.iter().for_each(|&face| mesh.triangles[face].swap(1, 2));
        }
    }
}

/// The pieces, and which faces must turn over to agree with the first face of theirs.
fn agree_within_pieces(triangles: &[[u32; 3]]) -> (Vec<Piece>, Vec<bool>) {
    let mut neighbours = vec![[None; 3]; triangles.len()];
    for edge in sorted_sides(triangles).chunk_by(|a, b| a.ends == b.ends) {
        if let [a, b] = *edge {
            let disagree = a.rising == b.rising;
            neighbours[a.triangle as usize][usize::from(a.corner)] = Some((b.triangle as usize, disagree));
            neighbours[b.triangle as usize][usize::from(b.corner)] = Some((a.triangle as usize, disagree));
        }
    }
    let (mut flipped, mut reached) = (vec![false; triangles.len()], vec![false; triangles.len()]);
    let mut pieces = Vec::new();
    for seed in 0..triangles.len() {
        if std::mem::replace(&mut reached[seed], true) {
            continue;
        }
        let mut piece = Piece { faces: vec![seed], closed: true };
        let mut next = 0;
        while let Some(&face) = piece.faces.get(next) {
            next += 1;
            piece.closed &= neighbours[face].iter().all(Option::is_some);
            for &(other, disagree) in neighbours[face].iter().flatten() {
                if !std::mem::replace(&mut reached[other], true) {
                    flipped[other] = flipped[face] != disagree;
                    piece.faces.push(other);
                }
            }
        }
        pieces.push(piece);
    }
    (pieces, flipped)
}
