//! The balls, corners and edges of a rigid body that are tested against the triangles of soft bodies. They catch what would slip
//! between those bodies' vertices.

use std::collections::BTreeMap;
use std::f32::consts::{PI, TAU};

use glam::{UVec4, Vec3, Vec4};

use crate::geometry::edges::{Edges, Side};
use crate::geometry::{CompoundPart, Shape, TriMesh};

/// The most pieces that an edge of a box is cut into, and an axis of a capsule or a torus.
const EDGE_PIECES: f32 = 8.0;
const AXIS_PIECES: f32 = 255.0;
/// A mesh's vertex is a probe if the faces at one of its edges meet at more than this (rad), and no sharper one is near it.
const LEAST_BEND: f32 = 0.03;
/// A mesh's edge is probed if its faces meet at more than this (rad). One that is shorter than the spacing must be sharper in
/// proportion, since the probes at its ends nearly cover it.
const LEAST_EDGE_BEND: f32 = 0.1;

#[derive(Default)]
pub struct Probes {
    /// Each centre from the shape's origin, with its radius in `w`.
    pub balls: Vec<Vec4>,
    /// The balls at the ends of each.
    pub edges: Vec<UVec4>,
    /// For each ball and then each edge of a box, the direction out of it; else zeros.
    pub outwards: Vec<Vec3>,
}

/// Whether a shape could pass between vertices that are `spacing` apart.
pub fn is_narrow(shape: &Shape, spacing: f32) -> bool {
    let size = shape.bounds().size();
    let width = match shape {
        Shape::Plane { .. } => return false,
        Shape::Torus { tube, .. } => 2.0 * tube,
        Shape::Compound(compound) => return compound.parts().iter().any(|part| is_narrow(&part.shape, spacing)),
        _ => size.element_sum() - size.min_element() - size.max_element(),
    };
    width < 2.0 * spacing
}

/// The least radius of curvature of a shape's surface (m).
pub fn bluntness(shape: &Shape) -> f32 {
    match shape {
        Shape::Plane { .. } => f32::INFINITY,
        Shape::Torus { tube, .. } => *tube,
        Shape::Compound(compound) => {
            compound.parts().iter().map(|part| bluntness(&part.shape)).fold(f32::INFINITY, f32::min)
        }
        _ => shape.as_round_box().map_or(0.0, |(_, radius)| radius),
    }
}

/// The bluntness under which a shape can show through a surface whose vertices it does not touch. Those are `thickness` from it,
/// on a circle of radius `spacing`/√2.
pub fn showing_bluntness(spacing: f32, thickness: f32) -> f32 {
    (0.5 * spacing * spacing - thickness * thickness) / (2.0 * thickness).max(f32::MIN_POSITIVE)
}

/// Evenly spaced shares from 0 to 1, which cut `length` into at most `most` pieces of about `step`.
fn shares(length: f32, step: f32, most: f32) -> impl Iterator<Item = f32> + Clone {
    let pieces = (length / step).ceil().min(most);
    (0..=pieces as u32).map(move |piece| piece as f32 / pieces.max(1.0))
}

fn edge(from: usize, to: usize) -> UVec4 {
    UVec4::new(from as u32, to as u32, to as u32, 0)
}

impl Probes {
    /// Those of a shape, about `spacing` apart.
    pub fn of(shape: &Shape, spacing: f32) -> Self {
        let mut probes = match (shape, shape.as_round_box()) {
            (_, Some((half, 0.0))) => return Self::of_box(half, spacing),
            (_, Some((half, radius))) => {
                let ball = |share: f32| (half * (2.0 * share - 1.0)).extend(radius);
                Self::of_chain(shares(2.0 * half.y, radius, AXIS_PIECES).map(ball).collect())
            }
            (&Shape::Torus { radius, tube }, _) => {
                let angles = shares(TAU * radius, tube, AXIS_PIECES).skip(1).map(|share| libm::sincosf(TAU * share));
                let balls = angles.map(|(sin, cos)| Vec4::new(radius * cos, 0.0, radius * sin, tube));
                let mut ring = Self::of_chain(balls.collect());
                ring.edges.push(edge(ring.balls.len() - 1, 0));
                ring
            }
            (Shape::Mesh(mesh), _) => Self::of_mesh(mesh, spacing),
            (Shape::Hull(hull), _) => Self::of_mesh(hull.mesh(), spacing),
            (Shape::Cylinder { .. }, _) => {
                shape.surface().map_or_else(Self::default, |mesh| Self::of_mesh(&mesh, spacing))
            }
            (Shape::Compound(compound), _) => return Self::of_parts(compound.parts(), spacing),
            _ => Self::default(),
        };
        probes.outwards = vec![Vec3::ZERO; probes.balls.len() + probes.edges.len()];
        probes
    }

    fn of_parts(parts: &[CompoundPart], spacing: f32) -> Self {
        let (mut all, mut edge_outwards) = (Self::default(), Vec::new());
        for part in parts {
            let (Self { balls, edges, outwards }, first) = (Self::of(&part.shape, spacing), all.balls.len());
            let mut outwards = outwards.into_iter().map(|outward| part.rotation * outward);
            all.outwards.extend(outwards.by_ref().take(balls.len()));
            edge_outwards.extend(outwards);
            all.edges.extend(edges.iter().map(|own| edge(first + own.x as usize, first + own.y as usize)));
            all.balls.extend(balls.iter().map(|ball| part.place(ball.truncate()).extend(ball.w)));
        }
        all.outwards.extend(edge_outwards);
        all
    }

    fn of_chain(balls: Vec<Vec4>) -> Self {
        Self { edges: (1..balls.len()).map(|to| edge(to - 1, to)).collect(), balls, outwards: Vec::new() }
    }

    fn of_box(half: Vec3, spacing: f32) -> Self {
        let signs = |corner: usize| Vec3::from_array([0, 1, 2].map(|axis| (corner >> axis & 1) as f32 * 2.0 - 1.0));
        let mut probes = Self::default();
        probes.balls.extend((0..8).map(|corner| (half * signs(corner)).extend(0.0)));
        probes.outwards.extend((0..8).map(|corner| signs(corner).normalize()));
        let mut edge_outwards = Vec::new();
        let sides = (0..8).flat_map(|corner| (0..3).map(move |axis| (corner, axis)));
        for (corner, axis) in sides.filter(|(corner, axis)| corner >> axis & 1 == 0) {
            let (along, outward) =
                (Vec3::AXES[axis] * (2.0 * half[axis]), (signs(corner) + Vec3::AXES[axis]).normalize());
            let mut last = corner;
            for share in shares(2.0 * half[axis], spacing, EDGE_PIECES).filter(|share| share.fract() > 0.0) {
                probes.edges.push(edge(last, probes.balls.len()));
                last = probes.balls.len();
                probes.balls.push((half * signs(corner) + along * share).extend(0.0));
                probes.outwards.push(outward);
            }
            probes.edges.push(edge(last, corner | 1 << axis));
            edge_outwards.resize(probes.edges.len(), outward);
        }
        probes.outwards.extend(edge_outwards);
        probes
    }

    fn of_mesh(mesh: &TriMesh, spacing: f32) -> Self {
        let vertices = mesh.vertices();
        let normal = |side: &Side| {
            let [a, b, c] = mesh.corners(side.triangle as usize);
            (b - a).cross(c - a).normalize_or_zero()
        };
        let (mut bends, mut edges) = (vec![0f32; vertices.len()], Vec::new());
        for sides in Edges::new(mesh.triangles()).iter() {
            // The chord between two unit normals is nearly their angle.
            let bend = if let [one, other] = sides { normal(one).distance(normal(other)) } else { PI };
            let ends = sides[0].ends.map(|end| end as usize);
            ends.into_iter().for_each(|end| bends[end] = bends[end].max(bend));
            if bend * (vertices[ends[0]].distance(vertices[ends[1]]) / spacing).min(1.0) > LEAST_EDGE_BEND {
                edges.push(ends);
            }
        }
        let mut sharpest = BTreeMap::new();
        for vertex in (0..vertices.len()).filter(|&vertex| bends[vertex] > LEAST_BEND) {
            let cell = (vertices[vertex] * (2.0 / spacing)).floor().as_ivec3().to_array();
            let best = sharpest.entry(cell).or_insert(vertex);
            if bends[vertex] > bends[*best] {
                *best = vertex;
            }
        }
        let mut kept: Vec<usize> = sharpest.into_values().chain(edges.iter().flatten().copied()).collect();
        kept.sort_unstable();
        kept.dedup();
        let ball_of = |vertex: usize| kept.partition_point(|&other| other < vertex);
        Self {
            edges: edges.iter().map(|&[from, to]| edge(ball_of(from), ball_of(to))).collect(),
            balls: kept.iter().map(|&vertex| vertices[vertex].extend(0.0)).collect(),
            outwards: Vec::new(),
        }
    }
}
