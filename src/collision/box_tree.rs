//! The CPU path's tree over a cluster of triangles: up to 32 leaves of eight boxes, tested eight at a time.

use glam::Vec3;

use crate::geometry::Aabb;
use crate::lanes::*;

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Boxes {
    low: [[f32; LANES]; 3],
    high: [[f32; LANES]; 3],
}

impl Boxes {
    const EMPTY: Self = Self { low: [[f32::INFINITY; LANES]; 3], high: [[f32::NEG_INFINITY; LANES]; 3] };

    #[inline(always)]
    fn set(&mut self, lane: usize, bounds: Aabb) {
        for axis in 0..3 {
            self.low[axis][lane] = bounds.min[axis];
            self.high[axis][lane] = bounds.max[axis];
        }
    }

    /// Boxes that are not numbers are left out.
    #[inline(always)]
    fn union(&self) -> Aabb {
        let least = |lanes: [f32; LANES]| lanes.into_iter().fold(f32::INFINITY, |a, b| if b < a { b } else { a });
        let most = |lanes: [f32; LANES]| lanes.into_iter().fold(f32::NEG_INFINITY, |a, b| if b > a { b } else { a });
        Aabb { min: Vec3::from_array(self.low.map(least)), max: Vec3::from_array(self.high.map(most)) }
    }

    /// For each face of `query`, the boxes that are not wholly beyond it.
    #[inline(always)]
    fn within_faces<S: Simd>(&self, simd: S, Aabb { min, max }: &Aabb) -> [Mask<S>; 6] {
        let (low, high) = (V3::load(simd, &self.low), V3::load(simd, &self.high));
        [
            low.x.simd_le(max.x),
            low.y.simd_le(max.y),
            low.z.simd_le(max.z),
            high.x.simd_ge(min.x),
            high.y.simd_ge(min.y),
            high.z.simd_ge(min.z),
        ]
    }

    #[inline(always)]
    fn meeting<S: Simd>(&self, simd: S, query: &Aabb) -> u64 {
        let [a, b, c, d, e, f] = self.within_faces(simd, query);
        ((a & b & c) & (d & e & f)).to_bitmask()
    }

    /// The boxes that are not beyond the same face of a query at both of two times.
    #[inline(always)]
    fn passing<S: Simd>(simd: S, boxes: [&Self; 2], queries: &[Aabb; 2]) -> u64 {
        let (a, b) = (boxes[0].within_faces(simd, &queries[0]), boxes[1].within_faces(simd, &queries[1]));
        ((a[0] | b[0]) & (a[1] | b[1]) & (a[2] | b[2]) & (a[3] | b[3]) & (a[4] | b[4]) & (a[5] | b[5])).to_bitmask()
    }
}

/// Its queries give a bit for each leaf, or for each item of a leaf.
#[derive(Clone, Default)]
pub struct BoxTree {
    /// The leaves' boxes.
    leaves: Vec<Boxes>,
    /// The items' boxes, leaf by leaf.
    items: Vec<Boxes>,
    count: usize,
}

/// A bit for each of `count` things, or for the first 32.
fn first_bits(count: usize) -> u64 {
    (1 << count.min(32)) - 1
}

impl BoxTree {
    #[inline(always)]
    pub fn refit(&mut self, boxes: impl ExactSizeIterator<Item = Aabb>) {
        self.count = boxes.len();
        self.items.clear();
        self.items.resize(self.count.div_ceil(LANES), Boxes::EMPTY);
        for (item, bounds) in boxes.enumerate() {
            self.items[item / LANES].set(item % LANES, bounds);
        }
        self.leaves.clear();
        self.leaves.resize(self.items.len().div_ceil(LANES), Boxes::EMPTY);
        for (leaf, items) in self.items.iter().enumerate() {
            self.leaves[leaf / LANES].set(leaf % LANES, items.union());
        }
    }

    pub fn bounds(&self) -> Aabb {
        self.leaves.iter().map(Boxes::union).fold(Aabb::EMPTY, Aabb::union)
    }

    #[inline(always)]
    pub fn item(&self, item: usize) -> Aabb {
        let Boxes { low, high } = &self.items[item / LANES];
        Aabb { min: super::lane_of(low, item % LANES), max: super::lane_of(high, item % LANES) }
    }

    #[inline(always)]
    pub fn leaves_meeting<S: Simd>(&self, simd: S, query: &Aabb) -> u64 {
        let mut bits = 0;
        for (group, leaves) in self.leaves.iter().enumerate() {
            bits |= leaves.meeting(simd, query) << (LANES * group);
        }
        bits & first_bits(self.items.len())
    }

    #[inline(always)]
    pub fn items_meeting<S: Simd>(&self, simd: S, leaf: usize, query: &Aabb) -> u64 {
        self.items[leaf].meeting(simd, query) & first_bits(self.count - LANES * leaf)
    }

    /// For the same items and the same query at two times: the leaves that it may meet between those.
    #[inline(always)]
    pub fn leaves_passing<S: Simd>(simd: S, [first, last]: &[Self; 2], queries: &[Aabb; 2]) -> u64 {
        let mut bits = 0;
        for (group, (first, last)) in first.leaves.iter().zip(&last.leaves).enumerate() {
            bits |= Boxes::passing(simd, [first, last], queries) << (LANES * group);
        }
        bits & first_bits(first.items.len())
    }

    #[inline(always)]
    pub fn items_passing<S: Simd>(simd: S, [first, last]: &[Self; 2], leaf: usize, queries: &[Aabb; 2]) -> u64 {
        Boxes::passing(simd, [&first.items[leaf], &last.items[leaf]], queries) & first_bits(first.count - LANES * leaf)
    }
}
