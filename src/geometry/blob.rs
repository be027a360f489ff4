//! Smooth closed shapes: the blended signed distance field of tapered capsules, meshed as a surface net (Gibson,
//! "Constrained Elastic Surface Nets", 1998). Each vertex is the mean of its cell's edge crossings, with no relaxation.

use glam::{UVec3, Vec3};
use rayon::prelude::*;

use super::{Aabb, Recipe, TriMesh};
use crate::base::{Invalid, check};

/// A capsule whose radius changes along it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limb {
    /// The centres of its two ends (m).
    pub ends: [Vec3; 2],
    /// Its radius at each (m).
    pub radii: [f32; 2],
}

impl Limb {
    /// From its surface (m); negative inside.
    pub(super) fn distance(&self, point: Vec3) -> f32 {
        let (along, offset) = (self.ends[1] - self.ends[0], point - self.ends[0]);
        let length = along.length().max(1e-12);
        // A limb is a union of spheres. The nearest lies toward the thicker end from the point's projection, by the
        // slope of the side.
        let foot = offset.dot(along) / length;
        let sine = (self.radii[1] - self.radii[0]) / length;
        let lean = offset.distance(along * (foot / length)) * sine / (1.0 - sine * sine).max(1e-12).sqrt();
        let share = ((foot + lean) / length).clamp(0.0, 1.0);
        offset.distance(along * share) - (self.radii[0] + (self.radii[1] - self.radii[0]) * share)
    }
}

/// The signed distance to the limbs (m), as a quadratic smooth minimum of the nearest two. They blend where their
/// distances differ by less than `blend`.
fn field(limbs: &[Limb], blend: f32, point: Vec3) -> f32 {
    let nearest = |[first, second]: [f32; 2], distance: f32| [first.min(distance), second.min(first.max(distance))];
    let [first, second] = limbs.iter().map(|limb| limb.distance(point)).fold([f32::MAX; 2], nearest);
    first - (blend - (second - first)).max(0.0).powi(2) / (4.0 * blend).max(f32::MIN_POSITIVE)
}

impl TriMesh {
    /// The surface around `limbs`, with fillets about `blend` metres wide where they meet, found on a grid of
    /// `resolution` cells along the longest side.
    pub fn blob(limbs: &[Limb], blend: f32, resolution: u32) -> Result<Self, Invalid> {
        Recipe::Blob { limbs: limbs.to_vec(), blend, resolution }.validate()?;
        let balls =
            limbs.iter().flat_map(|limb| [0, 1].map(|end| Aabb::around(limb.ends[end], Vec3::splat(limb.radii[end]))));
        let bounds = balls.fold(Aabb::EMPTY, Aabb::union).grown(if limbs.len() > 1 { blend / 4.0 } else { 0.0 });
        let side = bounds.size().max_element() / resolution as f32;
        let thinnest = limbs.iter().map(|limb| limb.radii[0].max(limb.radii[1])).fold(f32::MAX, f32::min);
        let needed = (bounds.size().max_element() / thinnest).ceil();
        check::that(
            side <= thinnest,
            "resolution",
            format_args!("must be at least {needed} to keep a limb of radius {thinnest}"),
        )?;
        let counts = (bounds.size() / side).as_uvec3() + 4;
        let corner = bounds.center() - (counts - 1).as_vec3() * (side / 2.0);
        let place = |index: u32| UVec3::new(index % counts.x, index / counts.x % counts.y, index / counts.x / counts.y);
        let position = |index: u32| corner + place(index).as_vec3() * side;
        let values: Vec<f32> =
            (0..counts.element_product()).into_par_iter().map(|index| field(limbs, blend, position(index))).collect();

        // Each grid edge that the surface crosses makes a quad, with a corner in each of the four cells around it.
        let strides = [1, counts.x, counts.x * counts.y];
        let mut numbers = rustc_hash::FxHashMap::default();
        let mut sums = Vec::new();
        let mut triangles = Vec::new();
        for (index, axis) in (0..counts.element_product()).flat_map(|index| (0..3).map(move |axis| (index, axis))) {
            let (here, Some(&there)) = (values[index as usize], values.get((index + strides[axis]) as usize)) else {
                continue;
            };
            if (here < 0.0) == (there < 0.0) {
                continue;
            }
            let crossing = position(index) + Vec3::AXES[axis] * (side * (here / (here - there)).clamp(0.01, 0.99));
            let (u, v) = (strides[(axis + 1) % 3], strides[(axis + 2) % 3]);
            let [a, b, c, d] = [0, u, u + v, v].map(|back| {
                let number = *numbers.entry(index.wrapping_sub(back)).or_insert(sums.len() as u32);
                sums.resize(sums.len().max(number as usize + 1), glam::Vec4::ZERO);
                sums[number as usize] += crossing.extend(1.0);
                number
            });
            triangles.extend(if here < 0.0 { [[a, b, c], [a, c, d]] } else { [[a, c, b], [a, d, c]] });
        }
        Self::generated(&sums.iter().map(|sum| sum.truncate() / sum.w).collect::<Vec<_>>(), &triangles)
    }
}
