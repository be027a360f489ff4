//! A tree over a mesh's triangles, with eight children to a node, and the search of one against another.
//!
//! A node bounds its triangles by a ball, by a slab, and by a cone that holds every contact normal that they can have. None of
//! those needs refitting as the mesh turns.

use std::f32::consts::FRAC_PI_2;

use glam::Vec3;

use super::facets::{Facet, Reach, SIDEWAYS_SHARE, TOLERANCE};
use super::piece::{Core, Piece, Pose, Triangle};
use crate::geometry::{Aabb, compact};
use crate::lanes::*;

/// A vertex of more triangles than this is taken to have any normal.
const MAX_FAN: usize = 64;

#[derive(Clone, Copy)]
struct Bound {
    center: Vec3,
    radius: f32,
    /// Of the slab and the cone.
    axis: Vec3,
    half_thickness: f32,
    /// Of the cone's half angle, which is at most a right one.
    sine: f32,
    cosine: f32,
}

impl Bound {
    const NONE: Self = Self {
        center: Vec3::ZERO,
        radius: f32::NEG_INFINITY,
        axis: Vec3::Y,
        half_thickness: 0.0,
        sine: 0.0,
        cosine: 1.0,
    };

    /// Each triangle comes with the widest angle between its normal and one that it can have in a contact.
    fn of(triangles: &[(Triangle, f32)]) -> Self {
        let corners = || triangles.iter().flat_map(|(triangle, _)| triangle.corners);
        let axis = triangles.iter().map(|(triangle, _)| triangle.normal).sum::<Vec3>().normalize_or(Vec3::Y);
        let middle = Aabb::of(corners()).center();
        let heights = Aabb::of(corners().map(|corner| Vec3::splat((corner - middle).dot(axis))));
        let center = middle + axis * heights.center().x;
        let angles = triangles.iter().map(|(triangle, own)| angle_between(triangle.normal, axis) + own);
        let (sine, cosine) = libm::sincosf((angles.fold(0.0, f32::max) + TOLERANCE).min(FRAC_PI_2));
        let radius = corners().map(|corner| corner.distance(center)).fold(0.0, f32::max);
        Self { center, radius, axis, half_thickness: 0.5 * heights.size().x, sine, cosine }
    }
}

fn angle_between(a: Vec3, b: Vec3) -> f32 {
    libm::acosf(a.dot(b).clamp(-1.0, 1.0))
}

/// For each triangle, the widest angle between its normal and that of one which shares a corner with it. It is a right angle on a rim.
fn fan_angles(triangles: &[Triangle]) -> Vec<f32> {
    let corners = triangles
        .iter()
        .enumerate()
        .flat_map(|(index, own)| own.corners.map(|corner| (corner.to_array().map(f32::to_bits), index)));
    let mut corners = Vec::from_iter(corners);
    corners.sort_unstable();
    let mut cosines =
        Vec::from_iter(triangles.iter().map(|own| f32::from(!own.neighbour_tangents.contains(&Vec3::ZERO))));
    for fan in corners.chunk_by(|a, b| a.0 == b.0) {
        for &(_, own) in fan {
            let each = fan.iter().map(|&(_, other)| triangles[own].normal.dot(triangles[other].normal));
            cosines[own] = if fan.len() > MAX_FAN { 0.0 } else { each.fold(cosines[own], f32::min) };
        }
    }
    cosines.into_iter().map(|cosine| libm::acosf(cosine.max(0.0))).collect()
}

/// The children of one node: each field of a `Bound`, by lanes.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Children {
    centers: [[f32; LANES]; 3],
    radii: [f32; LANES],
    axes: [[f32; LANES]; 3],
    half_thicknesses: [f32; LANES],
    sines: [f32; LANES],
    cosines: [f32; LANES],
}

impl Children {
    fn new(bounds: &[Bound]) -> Self {
        let lanes =
            |field: &dyn Fn(&Bound) -> f32| std::array::from_fn(|lane| field(bounds.get(lane).unwrap_or(&Bound::NONE)));
        Self {
            centers: [0, 1, 2].map(|axis| lanes(&|own| own.center[axis])),
            radii: lanes(&|own| own.radius),
            axes: [0, 1, 2].map(|axis| lanes(&|own| own.axis[axis])),
            half_thicknesses: lanes(&|own| own.half_thickness),
            sines: lanes(&|own| own.sine),
            cosines: lanes(&|own| own.cosine),
        }
    }

    #[inline(always)]
    fn bound(&self, lane: usize) -> Bound {
        let vector = |[x, y, z]: &[[f32; LANES]; 3]| Vec3::new(x[lane], y[lane], z[lane]);
        Bound {
            center: vector(&self.centers),
            radius: self.radii[lane],
            axis: vector(&self.axes),
            half_thickness: self.half_thicknesses[lane],
            sine: self.sines[lane],
            cosine: self.cosines[lane],
        }
    }
}

pub struct BallTree {
    /// The first level has a bound for each triangle, and the last has only the root.
    levels: Vec<Vec<Children>>,
    /// In the tree's order.
    pub facets: Vec<Facet>,
}

/// A level, and a bound of it.
type Node = (usize, usize);

/// How one tree sees the other.
#[derive(Clone, Copy)]
struct View {
    /// Of the other.
    pose: Pose,
    travel: Vec3,
    per_travel_squared: f32,
    reach: Reach,
}

impl View {
    /// Those of `children` that may face a node of the other tree within reach, or intersect it.
    #[inline(always)]
    fn near<S: Simd>(&self, simd: S, children: &Children, other: &Bound) -> u64 {
        let (offset, travel) =
            (V3::load(simd, &children.centers) - self.pose.transform(other.center), V3::splat(simd, self.travel));
        let apart = offset - travel * (offset.dot(travel) * self.per_travel_squared).at_least(0.0).at_most(1.0);
        let (own_radius, Reach { still, range, slack }) = (F::load_array_ref(simd, &children.radii), self.reach);
        let (radii, farthest) = (own_radius + other.radius, (own_radius + (other.radius + still)).at_least(0.0));
        let is_near = apart.dot(apart).simd_lt(farthest * farthest);

        let (own_axis, other_axis) = (V3::load(simd, &children.axes), V3::splat(simd, self.pose.axes * other.axis));
        let (own_sine, squared) = (F::load_array_ref(simd, &children.sines), offset.dot(offset));
        let cosine = own_axis.dot(other_axis).abs();
        let sine = (1.0 - cosine * cosine).at_least(0.0).sqrt();
        let (own_height, other_height) = (offset.dot(own_axis).abs(), offset.dot(other_axis).abs());
        let thickness = F::load_array_ref(simd, &children.half_thicknesses) + other.half_thickness;
        let gap = (own_height - sine * other.radius).at_least(other_height - sine * own_radius) - thickness;
        let cones_meet =
            cosine.simd_ge(F::load_array_ref(simd, &children.cosines) * other.cosine - own_sine * other.sine);
        let own_width = radii + slack + (own_sine + SIDEWAYS_SHARE) * range;
        let other_width = radii + (slack + (other.sine + SIDEWAYS_SHARE) * range);
        let are_aligned = (squared - own_height * own_height).simd_le(own_width * own_width)
            & (squared - other_height * other_height).simd_le(other_width * other_width);
        let may_intersect = gap.simd_le(0.0) & squared.simd_le(radii * radii);
        (is_near & (may_intersect | (gap.simd_lt(range) & cones_meet & are_aligned))).to_bitmask()
    }
}

impl BallTree {
    /// `pieces` are triangles.
    pub fn new(pieces: &[Piece]) -> Self {
        let triangle = |piece: &Piece| if let Core::Triangle(triangle) = piece.core { Some(triangle) } else { None };
        let triangles = Vec::from_iter(pieces.iter().filter_map(triangle));
        let mut order = Vec::from_iter(triangles.iter().map(|own| own.corners.iter().sum::<Vec3>()).zip(0u32..));
        compact::bisect(&mut order);
        let angles = fan_angles(&triangles);
        let sorted =
            Vec::from_iter(order.iter().map(|&(_, index)| (triangles[index as usize], angles[index as usize])));
        let mut levels = Vec::new();
        for level in 0.. {
            let bounds = Vec::from_iter(sorted.chunks(LANES.pow(level)).map(Bound::of));
            levels.push(bounds.chunks(LANES).map(Children::new).collect());
            if level > 0 && bounds.len() == 1 {
                break;
            }
        }
        Self {
            levels,
            facets: sorted.iter().zip(order).map(|((triangle, _), (_, index))| Facet::new(triangle, index)).collect(),
        }
    }

    #[inline(always)]
    fn bound(&self, (level, index): Node) -> Bound {
        self.levels[level][index / LANES].bound(index % LANES)
    }

    /// Lists the pairs of its facets and `other`'s that may face each other within `reach`, or intersect. The other starts at `pose` and
    /// moves by `travel`, both in this tree's frame.
    #[inline(always)]
    pub fn near_pairs<S: Simd>(
        &self,
        simd: S,
        other: &Self,
        pose: Pose,
        travel: Vec3,
        reach: Reach,
        pairs: &mut Vec<[u32; 2]>,
    ) {
        let ahead = View { pose, travel, per_travel_squared: 1.0 / (travel.length_squared() + TINY), reach };
        let back = View { pose: pose.inverse(), travel: -pose.axes.transpose_mul_vec3(travel), ..ahead };
        let mut open: Vec<[Node; 2]> = Vec::with_capacity(128);
        open.push([(self.levels.len() - 1, 0), (other.levels.len() - 1, 0)]);
        while let Some([own, theirs]) = open.pop() {
            let (own_bound, their_bound) = (self.bound(own), other.bound(theirs));
            if theirs.0 > 1 && (own.0 == 1 || their_bound.radius > own_bound.radius) {
                for child in each_bit(back.near(simd, &other.levels[theirs.0 - 1][theirs.1], &own_bound)) {
                    open.push([own, (theirs.0 - 1, LANES * theirs.1 + child)]);
                }
                continue;
            }
            let children = &self.levels[own.0 - 1][own.1];
            for child in each_bit(ahead.near(simd, children, &their_bound)) {
                if own.0 > 1 {
                    open.push([(own.0 - 1, LANES * own.1 + child), theirs]);
                    continue;
                }
                for facet in each_bit(back.near(simd, &other.levels[0][theirs.1], &children.bound(child))) {
                    pairs.push([(LANES * own.1 + child) as u32, (LANES * theirs.1 + facet) as u32]);
                }
            }
        }
    }
}
