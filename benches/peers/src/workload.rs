//! What the engines are given, and how the result is judged.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use pliant::glam::{UVec3, Vec3};
use pliant::{Aabb, Shape, World, WorldDef};

/// Points along a side of the cloth.
pub const SIDE: u32 = 256;
/// Of a balloon: each spring's stiffness (N/m), its pressure times its volume (J), and its shape matching (Hz).
pub const STIFFNESS: f32 = 1e5;
pub const GAS_ENERGY: f32 = 5000.0;
pub const MATCHING_HERTZ: f32 = 10.0;
/// Of a soft cube: m, kg, Pa, and Poisson's ratio.
pub const CUBE_SIDE: f32 = 0.5;
pub const CUBE_MASS: f32 = 25.0;
pub const YOUNG: f32 = 5e4;
pub const POISSON: f32 = 0.4;
/// The grains' radius, and the sides of their bin from the origin along x and z (m).
pub const GRAIN_RADIUS: f32 = 0.02;
pub const BIN: [f32; 2] = [2.1, 1.68];

/// A world that takes steps of 1/60 s.
pub trait Engine {
    fn step(&mut self);
    /// Each rigid body's centre, or each soft body's points in turn.
    fn points(&mut self) -> Vec<Vec3>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    /// 2 m of it, level at the start, with one side pinned and springs that do not stretch.
    Cloth { tethers: bool },
    /// The same without tethers, of jittered points in a shuffled order, with a random diagonal in each cell.
    Garment,
    /// 20,000 balls that do not rotate, which have settled ten deep in a bin.
    Grains,
    /// 256 of 162 points, 2 m apart, that fall 0.5 m.
    Balloons { matching: bool },
    /// 64 of 4³ cells that fall into a heap.
    Cubes,
    /// One of those, standing.
    Cube,
    /// Ten staggered layers of 20 × 20 unit cubes.
    Boxes,
    /// Fifteen square layers of them.
    Pyramid,
}

/// One body, about its place. A rigid one is a point.
#[derive(Default)]
pub struct Model {
    pub points: Vec<Vec3>,
    pub springs: Vec<[u32; 2]>,
    pub faces: Vec<[u32; 3]>,
}

/// Every cell of a grid, with y slowest.
fn grid(UVec3 { x, y, z }: UVec3) -> impl Iterator<Item = Vec3> {
    (0..x * y * z).map(move |cell| UVec3::new(cell % x, cell / x / z, cell / x % z).as_vec3())
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f64 {
    let count = values.len() as f64;
    values.map(f64::from).sum::<f64>() / count
}

/// From 0 to 1, and the same in each run.
fn chance(of: impl Hash) -> f32 {
    (BuildHasherDefault::<DefaultHasher>::new().hash_one(of) >> 40) as f32 / (1 << 24) as f32
}

/// Its first `SIDE` points are the side that is pinned.
pub fn garment() -> Shape {
    let mut slots = Vec::from_iter(0..SIDE * SIDE);
    slots[SIDE as usize..].sort_by_key(|slot| chance(slot).to_bits());
    let (mut points, mut springs) = (vec![Vec3::ZERO; slots.len()], Vec::new());
    for (at, &slot) in (0..).zip(&slots) {
        let [x, z] = [(at % SIDE, 'x'), (at / SIDE, 'z')].map(|(along, axis)| along as f32 + 0.6 * chance((at, axis)));
        points[slot as usize] = Vec3::new(x, 0.0, z) * 2.0 / SIDE as f32;
        let diagonal = if chance((at, '/')) < 0.5 { [at, at + SIDE + 1] } else { [at + 1, at + SIDE] };
        let (has_row, has_column) = (at / SIDE + 1 < SIDE, at % SIDE + 1 < SIDE);
        let links = [(has_row, [at, at + SIDE]), (has_column, [at, at + 1]), (has_row && has_column, diagonal)];
        springs.extend(links.into_iter().filter(|link| link.0).map(|(_, ends)| ends.map(|end| slots[end as usize])));
    }
    Shape::Points { positions: points.into(), springs: springs.into() }
}

impl Workload {
    pub fn is_rigid(self) -> bool {
        matches!(self, Self::Boxes | Self::Pyramid | Self::Grains)
    }

    pub fn is_cloth(self) -> bool {
        matches!(self, Self::Cloth { .. } | Self::Garment)
    }

    /// Those that come first, off the clock.
    pub fn settling_steps(self) -> u32 {
        if self == Self::Grains { 75 } else { 0 }
    }

    pub fn steps(self) -> u32 {
        match self {
            Self::Grains => 30,
            Self::Cloth { .. } | Self::Garment | Self::Balloons { .. } => 60,
            Self::Cubes | Self::Cube => 120,
            Self::Boxes | Self::Pyramid => 240,
        }
    }

    pub fn places(self) -> Vec<Vec3> {
        let staggered =
            |cell: Vec3, spacing: Vec3, shift: f32| cell * spacing + Vec3::new(shift, 0.0, shift) * (cell.y % 2.0);
        match self {
            Self::Cloth { .. } | Self::Garment => vec![Vec3::ZERO],
            Self::Grains => {
                let mut world = crate::own::build(self, 0);
                world.step();
                world.points()
            }
            Self::Balloons { .. } => grid(UVec3::new(16, 1, 16)).map(|cell| 2.0 * cell + Vec3::Y).collect(),
            Self::Cubes => {
                grid(UVec3::splat(4)).map(|cell| staggered(cell, Vec3::splat(0.6), 0.25) + Vec3::Y * 0.4).collect()
            }
            Self::Cube => vec![Vec3::Y * 0.26],
            Self::Boxes => grid(UVec3::new(20, 10, 20))
                .map(|cell| staggered(cell, Vec3::new(1.1, 1.05, 1.1), 0.5) + Vec3::Y * 0.5)
                .collect(),
            Self::Pyramid => {
                let layer = |up: u32| {
                    grid(UVec3::new(15 - up, 1, 15 - up))
                        .map(move |cell| (cell + up as f32 / 2.0) * 1.05)
                        .map(move |at| at.with_y(up as f32 + 0.5))
                };
                (0..15).flat_map(layer).collect()
            }
        }
    }

    pub fn model(self) -> Model {
        if self.is_rigid() {
            return Model { points: vec![Vec3::ZERO], ..Model::default() };
        }
        let mut world = World::new(WorldDef::default()).unwrap();
        let id = world.add_soft(crate::own::soft_body(self)).unwrap();
        let view = world.soft(id).unwrap();
        let mut springs: Vec<_> = view.springs().into_iter().map(|[a, b]| [a.min(b), a.max(b)]).collect();
        springs.sort_unstable();
        Model { points: view.points().map(|point| point.position).collect(), springs, faces: view.triangles() }
    }

    /// What is judged, and its figure, given the points at every tenth step and at the end.
    pub fn quality(self, samples: &[Vec<Vec3>]) -> (&'static str, f64) {
        let (model, places, last) = (self.model(), self.places(), &samples[samples.len() - 1]);
        let bodies = last.chunks(last.len() / places.len());
        let length = |points: &[Vec3], [a, b]: [u32; 2]| points[a as usize].distance(points[b as usize]);
        let volume = |points: &[Vec3]| {
            let corners = model.faces.iter().map(|face| face.map(|point| points[point as usize] - points[0]));
            corners.map(|[a, b, c]| a.dot(b.cross(c))).sum::<f32>()
        };
        match self {
            Self::Grains => {
                let pairs = last.iter().enumerate().flat_map(|(index, a)| last[..index].iter().map(|b| a.distance(*b)));
                let depths = Vec::from_iter(pairs.map(|apart| 2.0 * GRAIN_RADIUS - apart).filter(|&depth| depth > 0.0));
                ("mm mean overlap", 1e3 * mean(depths.into_iter()))
            }
            Self::Cloth { .. } | Self::Garment => {
                let stretch = |now: &Vec<Vec3>| {
                    mean(
                        model
                            .springs
                            .iter()
                            .map(|&ends| (length(now, ends) / length(&model.points, ends) - 1.0).max(0.0)),
                    )
                };
                ("% mean stretch, at worst", 100.0 * samples.iter().map(stretch).fold(0.0, f64::max))
            }
            Self::Balloons { .. } => {
                ("% of the volume", 100.0 * mean(bodies.map(|body| volume(body) / volume(&model.points))))
            }
            Self::Cube => {
                let heights =
                    samples[samples.len() / 2..].iter().map(|points| Aabb::of(points.iter().copied()).size().y);
                ("% sag", 100.0 * (1.0 - mean(heights) / f64::from(CUBE_SIDE)))
            }
            Self::Cubes | Self::Boxes => ("m mean height", mean(last.iter().map(|point| point.y))),
            Self::Pyramid => {
                ("mm mean drift", 1e3 * mean(last.iter().zip(&places).map(|(now, first)| now.distance(*first))))
            }
        }
    }
}
