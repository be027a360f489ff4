//! All that a soft body's shape alone decides. Bodies of one shape share it.
//!
//! Points are renumbered into *slots*, so that each patch of the first round is one run of them.

use std::ops::Range;

use glam::{DVec3, UVec2, Vec3, Vec4};

use super::network::Network;
use super::patches::{self, PATCH_POINTS, Patch as Cut};
use super::records::{Batch, Patch, Span};
use crate::geometry::{Aabb, Shape};
use crate::gpu::{Address, Arena, Quad, quads};
use crate::lanes::LANES;

pub struct Topology {
    pub shape: Shape,
    /// The slot of each of the shape's points.
    pub slots: Vec<u32>,
    /// The rest shape's centre of mass, about the shape's origin (m).
    pub center: Vec3,
    pub springs: Vec<[u32; 2]>,
    pub triangles: Vec<[u32; 3]>,
    pub open_edges: usize,
    /// m².
    pub area: f32,
    /// 0 unless it is closed (m³).
    pub volume: f32,
    /// m.
    pub diagonal: f32,
    /// What the kernels read. Addresses in it count from its start, where `rest()` is.
    pub quads: Vec<Quad>,
    /// A `Span` for each eight slots, of rows that list each slot's neighbours in order around it.
    pub rings: Address,
    /// Where each round's `Patch` records are.
    pub rounds: Vec<Range<Address>>,
    /// The first patches of the first round, eight at a time, for as long as the eight are alike.
    pub twins: Vec<Twins>,
}

/// Eight full patches whose springs join the same places.
pub struct Twins {
    /// Of each spring, colour after colour.
    pub ends: Vec<[u8; 2]>,
    /// Each spring's length at rest in each patch (m).
    pub lengths: Vec<[f32; LANES]>,
}

impl Twins {
    fn new(rest: &[Vec4], cuts: &[Cut; LANES]) -> Option<Self> {
        let alike = cuts.iter().all(|cut| cut.slots.len() == PATCH_POINTS && cut.colors == cuts[0].colors);
        let ends = alike.then(|| cuts[0].colors.concat())?;
        let lengths = ends.iter().map(|&ends| cuts.each_ref().map(|cut| rest_length(rest, cut, ends))).collect();
        Some(Self { ends, lengths })
    }
}

fn rest_length(rest: &[Vec4], cut: &Cut, ends: [u8; 2]) -> f32 {
    let [a, b] = ends.map(|end| rest[cut.slots[usize::from(end)] as usize].truncate());
    a.distance(b)
}

impl Topology {
    pub fn new(shape: &Shape) -> Self {
        let Network { positions, shares, springs, surface } = Network::new(shape);
        let grid = if let Shape::Sheet { resolution, .. } = shape { *resolution } else { UVec2::ZERO };
        let order = patches::compact_order(&positions, grid);
        let mut slots = vec![0; order.len()];
        (0..).zip(&order).for_each(|(slot, &point)| slots[point as usize] = slot);
        let slot_of = |point: u32| slots[point as usize];
        let springs: Vec<_> = springs.iter().map(|ends| ends.map(slot_of)).collect();
        let triangles: Vec<_> = surface.iter().flat_map(|mesh| &mesh.triangles).map(|face| face.map(slot_of)).collect();

        let center: DVec3 = positions.iter().zip(&shares).map(|(position, share)| position.as_dvec3() * share).sum();
        let at_rest =
            |&point: &u32| (positions[point as usize].as_dvec3() - center).extend(shares[point as usize]).as_vec4();
        let mut rest: Vec<Vec4> = order.iter().map(at_rest).collect();
        rest.resize(rest.len().next_multiple_of(LANES), Vec4::ZERO);

        let mut arena = Arena(rest.clone());
        let rings = push_rings(&mut arena, rest.len(), &triangles);
        let cuts = patches::rounds(rest.len(), &springs);
        let rounds = cuts.iter().map(|round| push_round(&mut arena, &rest, round)).collect();
        let twins = cuts[0].as_chunks().0.iter().map_while(|eight| Twins::new(&rest, eight)).collect();
        let open_edges = surface.as_ref().map_or(0, |mesh| mesh.open_edges());
        Self {
            shape: shape.clone(),
            center: center.as_vec3(),
            open_edges,
            area: surface.as_ref().map_or(0.0, |mesh| mesh.area() as f32),
            volume: surface.filter(|_| open_edges == 0).map_or(0.0, |mesh| mesh.volume().max(0.0) as f32),
            diagonal: Aabb::of(positions).size().length(),
            quads: arena.0,
            slots,
            springs,
            triangles,
            rings,
            rounds,
            twins,
        }
    }

    /// The points, and the massless ones that fill the last eight.
    pub fn slot_count(&self) -> usize {
        self.slots.len().next_multiple_of(LANES)
    }

    /// For each slot, its offset from the centre of mass at rest, and in `w` its share of the mass.
    pub fn rest(&self) -> &[Vec4] {
        &self.quads[..self.slot_count()]
    }

    pub fn is_closed(&self) -> bool {
        self.volume > 0.0
    }

    /// The length (m) that default strengths scale with: the diameter of a sphere of its area, or else its diagonal.
    pub fn size(&self) -> f32 {
        if self.area > 0.0 { (self.area / std::f32::consts::PI).sqrt() } else { self.diagonal.max(1e-3) }
    }

    pub fn patches(&self, round: usize) -> &[Patch] {
        let range = &self.rounds[round];
        Arena::slice(&self.quads, range.start, range.len() as u32 / quads::<Patch>())
    }
}

fn push_round(arena: &mut Arena, rest: &[Vec4], round: &[Cut]) -> Range<Address> {
    let patches: Vec<Patch> = round.iter().map(|cut| push_patch(arena, rest, cut)).collect();
    arena.extend(&patches)..arena.end()
}

fn push_patch(arena: &mut Arena, rest: &[Vec4], cut: &Cut) -> Patch {
    let mut colors = Vec::new();
    for springs in &cut.colors {
        colors.push(Span::new(arena.end(), springs.len()));
        for springs in springs.chunks(LANES) {
            // A short batch is filled with its last spring, so that every lane has points to read.
            let lanes: [[u8; 2]; LANES] = std::array::from_fn(|lane| springs[lane.min(springs.len() - 1)]);
            let length = lanes.map(|ends| rest_length(rest, cut, ends));
            arena.push(Batch { a: lanes.map(|ends| ends[0]), b: lanes.map(|ends| ends[1]), length });
        }
    }
    Patch {
        colors: arena.extend(&colors),
        color_count: colors.len() as u32,
        slots: arena.extend(&cut.slots),
        slot_count: cut.slots.len() as u32,
    }
}

/// A slot's neighbours in order, so that each two in a row make one of its triangles. The slot itself stands between
/// fans that do not join, and pads the end: a triangle with it as two corners has no area.
fn ring(slot: u32, fan: &mut [[u32; 3]]) -> Vec<u32> {
    const USED: u32 = u32::MAX;
    let mut ring = Vec::new();
    for start in 0..fan.len() {
        let mut next = Some(start).filter(|&start| fan[start][0] != USED);
        if next.is_some() {
            ring.extend((!ring.is_empty()).then_some(slot));
            ring.push(fan[start][1]);
        }
        while let Some(index) = next {
            let far = fan[index][2];
            fan[index][0] = USED;
            ring.push(far);
            let from = fan.partition_point(|corner| corner[1] < far);
            next = (from..fan.len()).take_while(|&other| fan[other][1] == far).find(|&other| fan[other][0] != USED);
        }
    }
    ring
}

fn push_rings(arena: &mut Arena, slot_count: usize, triangles: &[[u32; 3]]) -> Address {
    let mut corners: Vec<[u32; 3]> =
        triangles.iter().flat_map(|&[a, b, c]| [[a, b, c], [b, c, a], [c, a, b]]).collect();
    corners.sort_unstable();
    let mut rings = vec![Vec::new(); slot_count];
    for fan in corners.chunk_by_mut(|a, b| a[0] == b[0]) {
        let slot = fan[0][0];
        rings[slot as usize] = ring(slot, fan);
    }
    let mut spans = Vec::new();
    for (first, rings) in (0..).step_by(LANES).zip(rings.chunks(LANES)) {
        let length = rings.iter().map(Vec::len).max().unwrap_or(0);
        spans.push(Span::new(arena.end(), length));
        for row in 0..length {
            let neighbour = |lane: usize| rings[lane].get(row).copied().unwrap_or(first + lane as u32);
            arena.push::<[u32; LANES]>(std::array::from_fn(neighbour));
        }
    }
    arena.extend(&spans)
}
