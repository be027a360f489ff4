//! Scenes that are irregular, and in which things touch.

use pliant::World;

use crate::contact::{bin, jellies};
use crate::quality::{self, Quality};

pub struct Workload {
    pub name: &'static str,
    pub scene: fn() -> String,
    /// The steps that it takes off the clock, and then on it.
    pub steps: [u32; 2],
    pub quality: fn(&mut World) -> Quality,
}

pub const GRAINS: Workload =
    Workload { name: "grains", scene: grains, steps: [75, 30], quality: quality::grain_overlap };
pub const HEAP: Workload =
    Workload { name: "heap", scene: || jellies(10), steps: [75, 30], quality: quality::crossings };
pub const MODELS: Workload = Workload { name: "models", scene: models, steps: [75, 30], quality: quality::crossings };
pub const DRAPE: Workload = Workload { name: "drape", scene: drape, steps: [45, 30], quality: quality::crossings };
pub const GARMENT: Workload =
    Workload { name: "garment", scene: garment, steps: [1, 60], quality: quality::lowest_point };
pub const MESHES: Workload = Workload { name: "meshes", scene: meshes, steps: [90, 10], quality: quality::mean_height };
pub const TORI: Workload = Workload { name: "tori", scene: tori, steps: [90, 10], quality: quality::mean_height };

/// The same numbers on every machine: Knuth's MMIX generator.
struct Chance(u64);

impl Chance {
    fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * (self.0 >> 40) as f32 / (1 << 24) as f32
    }
}

/// The middle of cell `index` in a grid that has `side` cells along x and z.
fn place(index: u32, side: u32, cell: f32) -> [f32; 3] {
    [index % side, index / side / side, index / side % side].map(|along| (along as f32 + 0.5) * cell)
}

/// 20,000, ten deep.
fn grains() -> String {
    bin(2.1, 1.68)
        + "[[emitter]]\ncount = 20000\nradius = 0.02\nself_collides = true\nposition = [1.05, 0.8, 0.84]\nspread = [1.03, 0.75, 0.82]"
}

/// 64 jellies, no two alike.
fn models() -> String {
    let mut chance = Chance(1);
    let lumps = (0..64).map(|index| {
        let limbs = [(); 3].map(|()| {
            let to = [(); 3].map(|()| chance.between(-0.17, 0.17));
            format!("{{ from = [0, 0, 0], to = {to:?}, radius = {} }}", chance.between(0.1, 0.15))
        });
        format!(
            "[[soft]]\nshape = {{ kind = 'blob', limbs = [{}], blend = 0.05, resolution = {} }}\nposition = {:?}
             support = 'shape-rotating'\ndamping = 8\n",
            limbs.join(", "),
            8 + index % 5,
            place(index, 4, 0.66)
        )
    });
    bin(2.64, 2.64) + &String::from_iter(lumps)
}

fn drape() -> String {
    "world.sleep = false
     body = [{ shape = 'plane' }, { shape = { kind = 'sphere', radius = 0.5 }, position = [0, 0.5, 0], motion = 'static' }]
     [[soft]]\nshape = { kind = 'sheet', size = 2, resolution = 128 }\nposition = [0.03, 1.05, 0.02]\nthickness = 0.005\nself_collides = true"
        .to_owned()
}

/// 255² jittered points in a shuffled order, with a random diagonal in each cell. One side is pinned.
fn garment() -> String {
    const SIDE: usize = 255;
    let (mut chance, mut slots) = (Chance(1), Vec::from_iter(0..SIDE * SIDE));
    slots.sort_by_cached_key(|_| chance.between(0.0, 1.0).to_bits());
    let (mut points, mut springs) = (vec![[0.0; 3]; slots.len()], Vec::new());
    for (at, &slot) in slots.iter().enumerate() {
        let [x, z] = [at / SIDE, at % SIDE].map(|along| 2.0 * (along as f32 + chance.between(-0.3, 0.3)) / SIDE as f32);
        points[slot] = [x, 3.0, z];
        let diagonal = if chance.between(0.0, 1.0) < 0.5 { [at, at + SIDE + 1] } else { [at + 1, at + SIDE] };
        let (has_row, has_column) = (at / SIDE + 1 < SIDE, at % SIDE + 1 < SIDE);
        let links = [(has_row, [at, at + SIDE]), (has_column, [at, at + 1]), (has_row && has_column, diagonal)];
        springs.extend(links.into_iter().filter(|link| link.0).map(|(_, ends)| ends.map(|end| slots[end])));
    }
    format!(
        "world = {{ air_density = 0, sleep = false, substeps = 10 }}
         [[soft]]\nshape = {{ kind = 'points', positions = {points:?}, springs = {springs:?} }}\nmass = {}\nstiffness = inf
         damping = 0\ntethers = false\npins = [{{ points = {:?} }}]",
        slots.len(),
        &slots[..SIDE]
    )
}

/// Fifty rigid bodies that fall into a bin.
fn pile(shape: &str) -> String {
    let body = |index: u32| {
        let rotation = [137.5 * index as f32 % 360.0, 50.0 * index as f32 % 360.0, 0.0];
        format!("[[body]]\nshape = {shape}\nposition = {:?}\nrotation = {rotation:?}\n", place(index, 3, 1.2))
    };
    bin(3.6, 3.6) + &String::from_iter((0..50).map(body))
}

/// A four-legged beast of about 5,000 triangles.
fn meshes() -> String {
    let limb =
        |from: [f32; 3], to: [f32; 3], radius: f32| format!("{{ from = {from:?}, to = {to:?}, radius = {radius} }}");
    let legs = [[-0.1, -0.2], [0.1, -0.2], [-0.1, 0.15], [0.1, 0.15]]
        .map(|[x, z]| limb([x, -0.05, z], [1.3 * x, -0.32, z], 0.07));
    let [trunk, head] =
        [limb([0.0, 0.0, -0.2], [0.0, 0.0, 0.15], 0.18), limb([0.0, 0.2, 0.25], [0.0, 0.17, 0.35], 0.13)];
    pile(&format!("{{ kind = 'blob', limbs = [{trunk}, {head}, {}], blend = 0.05, resolution = 31 }}", legs.join(", ")))
}

fn tori() -> String {
    pile("{ kind = 'torus', radius = 0.35, tube = 0.15 }")
}
