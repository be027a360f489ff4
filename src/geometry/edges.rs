//! Which triangles meet at each edge of a mesh.

use std::sync::OnceLock;

use crate::base::sort;

/// A half-edge: one side of one triangle.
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

pub struct Edges {
    /// Sorted, so that the half-edges of each edge are adjacent.
    sides: Vec<Side>,
    /// For each vertex, the first of those whose lower end it is.
    starts: OnceLock<Vec<u32>>,
}

impl Edges {
    pub fn new(triangles: &[[u32; 3]]) -> Self {
        let sides = (0..).zip(triangles).flat_map(|(triangle, face)| {
            [0, 1, 2].map(|corner| {
                let (from, to) = (face[corner], face[(corner + 1) % 3]);
                Side { ends: [from.min(to), from.max(to)], triangle, corner: corner as u8, rising: from < to }
            })
        });
        Self { sides: sort::by_index(sides, |side| side.ends[0]), starts: OnceLock::new() }
    }

    /// The sides of each edge.
    pub fn iter(&self) -> impl Iterator<Item = &[Side]> {
        self.sides.chunk_by(|a, b| a.ends == b.ends)
    }

    /// The sides between two vertices, in either order.
    pub fn sides_of(&self, [a, b]: [u32; 2]) -> &[Side] {
        let ends = [a.min(b), a.max(b)];
        let starts = self.starts.get_or_init(|| {
            let mut starts = Vec::new();
            (0..).zip(&self.sides).for_each(|(index, side)| starts.resize(side.ends[0] as usize + 1, index));
            starts
        });
        let from = starts.get(ends[0] as usize).map_or(&[][..], |&start| &self.sides[start as usize..]);
        let from = &from[from.iter().take_while(|side| side.ends < ends).count()..];
        &from[..from.iter().take_while(|side| side.ends == ends).count()]
    }

    /// For each triangle, whether the side from each corner is among `pairs`.
    pub fn listed(&self, pairs: impl Iterator<Item = [u32; 2]>) -> Vec<[bool; 3]> {
        let mut listed = vec![[false; 3]; self.sides.len() / 3];
        pairs
            .flat_map(|ends| self.sides_of(ends))
            .for_each(|side| listed[side.triangle as usize][usize::from(side.corner)] = true);
        listed
    }

    /// The sides of each non-manifold edge, where more than two triangles meet.
    pub fn non_manifold(&self) -> impl Iterator<Item = &[Side]> {
        self.iter().filter(|edge| edge.len() > 2)
    }
}

/// An edge's rising half-edges minus its falling ones, once the triangles that `is_turned` picks are flipped. It is 0
/// at every edge of a closed surface.
pub fn imbalance(sides: &[Side], mut is_turned: impl FnMut(u32) -> bool) -> isize {
    sides.iter().map(|side| if side.rising != is_turned(side.triangle) { 1 } else { -1 }).sum()
}
