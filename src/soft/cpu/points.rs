//! Loads and stores points in *blocks* of eight, one to a SIMD lane, and computes their area vectors. The twin of
//! `shaders/soft/surface.wgsl`.

use glam::{Mat4, Vec4};

use crate::gpu::Arena;
use crate::lanes::*;
use crate::soft::records::{Point, Span};
use crate::soft::topology::Topology;

/// A point as two rows: position and inverse mass, then velocity and zero.
pub type Rows = [Row; 2];

#[inline(always)]
pub fn rows(points: &[Point]) -> &[Rows] {
    bytemuck::cast_slice(points)
}

#[inline(always)]
pub fn rows_mut(points: &mut [Point]) -> &mut [Rows] {
    bytemuck::cast_slice_mut(points)
}

#[derive(Clone, Copy)]
pub struct Points<S: Simd> {
    pub position: V3<S>,
    pub inverse_mass: F<S>,
    pub velocity: V3<S>,
}

impl<S: Simd> Points<S> {
    #[inline(always)]
    pub fn load(simd: S, block: &[Rows; LANES]) -> Self {
        Self::gather(simd, block.each_ref())
    }

    #[inline(always)]
    pub fn gather(simd: S, block: [&Rows; LANES]) -> Self {
        let (position, inverse_mass) = gather(simd, block.map(|rows| &rows[0]));
        Self { position, inverse_mass, velocity: gather(simd, block.map(|rows| &rows[1])).0 }
    }

    #[inline(always)]
    pub fn store(self, block: &mut [Rows; LANES]) {
        let (x, v) = (self.position, self.velocity);
        let positions = transpose([x.x, x.y, x.z, self.inverse_mass]);
        let velocities = transpose([v.x, v.y, v.z, F::splat(x.simd(), 0.0)]);
        for lane in 0..LANES / 2 {
            [block[lane][0], block[lane + 4][0]] = split(positions[lane]);
            [block[lane][1], block[lane + 4][1]] = split(velocities[lane]);
        }
    }

    /// The predicted positions x + h·v, which constraints are evaluated at.
    #[inline(always)]
    pub fn predicted(&self, h: f32) -> V3<S> {
        self.position + self.velocity * h
    }

    /// Sets the velocity of the points that are not pinned.
    #[inline(always)]
    pub fn set_velocity(&mut self, velocity: V3<S>) {
        self.velocity = velocity.or(self.inverse_mass.simd_gt(0.0), self.velocity);
    }
}

/// The offsets at rest, and the shares of the mass, of a block's points.
#[inline(always)]
pub fn load_rest<S: Simd>(simd: S, topology: &Topology, block: usize) -> (V3<S>, F<S>) {
    gather(simd, Arena::get::<[Row; LANES]>(&topology.quads, (block * LANES) as u32).each_ref())
}

/// The positions of the points in `slots`, predicted `lookahead` seconds on.
#[inline(always)]
pub fn neighbours<S: Simd>(simd: S, points: &[Rows], slots: &[u32; LANES], lookahead: f32) -> V3<S> {
    let mut pairs = [F::splat(simd, 0.0); 4];
    for (lane, pair) in pairs.iter_mut().enumerate() {
        let low = &points[slots[lane] as usize];
        let high = &points[slots[lane + 4] as usize];
        *pair = join(simd, &low[0], &high[0]) + join(simd, &low[1], &high[1]) * lookahead;
    }
    let [x, y, z, _] = transpose(pairs);
    V3::new(x, y, z)
}

/// A third of the summed area vectors of a point's triangles (m²), at positions predicted `lookahead` seconds on.
/// `center` is the point's own. On a closed surface this is ∇V, the gradient of the volume.
#[inline(always)]
pub fn area_vector<S: Simd>(
    topology: &Topology,
    points: &[Rows],
    block: usize,
    center: V3<S>,
    lookahead: f32,
) -> V3<S> {
    let simd = center.simd();
    let ring: &Span = Arena::get(&topology.quads, topology.rings + block as u32);
    let (mut sum, mut last) = (V3::zero(simd), V3::zero(simd));
    for slots in Arena::slice(&topology.quads, ring.address, ring.count) {
        let spoke = neighbours(simd, points, slots, lookahead) - center;
        sum += last.cross(spoke);
        last = spoke;
    }
    sum * (1.0 / 6.0)
}

/// Sixteen sums over a patch, as the columns of a matrix.
#[derive(Clone, Copy)]
pub struct Sums<S: Simd>([(V3<S>, F<S>); 4]);

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self([(V3::zero(simd), F::splat(simd, 0.0)); 4])
    }

    #[inline(always)]
    pub fn add(&mut self, column: usize, xyz: V3<S>, w: F<S>) {
        self.0[column].0 += xyz;
        self.0[column].1 += w;
    }

    #[inline(always)]
    fn column(&self, column: usize) -> Vec4 {
        self.0[column].0.total().extend(self.0[column].1.total())
    }

    /// The totals of eight bodies that have a lane each. The eight arguments are added in the order in which `total`
    /// adds lanes.
    #[inline(always)]
    pub fn total_across([a, b, c, d, e, f, g, h]: &[Self; LANES]) -> [Mat4; LANES] {
        let mut totals = [Mat4::ZERO; LANES];
        for column in 0..4 {
            let [a, b, c, d, e, f, g, h] = [
                a.0[column],
                b.0[column],
                c.0[column],
                d.0[column],
                e.0[column],
                f.0[column],
                g.0[column],
                h.0[column],
            ];
            let xyz = ((a.0 + e.0) + (c.0 + g.0)) + ((b.0 + f.0) + (d.0 + h.0));
            let w = ((a.1 + e.1) + (c.1 + g.1)) + ((b.1 + f.1) + (d.1 + h.1));
            for (lane, pair) in transpose([xyz.x, xyz.y, xyz.z, w]).into_iter().enumerate() {
                let [low, high] = split(pair);
                *totals[lane].col_mut(column) = low.into();
                *totals[lane + 4].col_mut(column) = high.into();
            }
        }
        totals
    }

    #[inline(always)]
    pub fn total(&self) -> Mat4 {
        Mat4::from_cols(self.column(0), self.column(1), self.column(2), self.column(3))
    }
}
