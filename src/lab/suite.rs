//! The built-in workloads of the benchmark, each at any size.

use crate::base::Result;
use crate::scene::{Override, Scene};

/// A kind of work that grows with a size.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// What it is called.
    pub name: &'static str,
    /// What its size counts.
    pub unit: &'static str,
    /// The sizes that it is usually run at, from the smallest.
    pub sizes: [u64; 4],
    text: fn(u64) -> String,
}

const FLOOR: &str = "[[body]]\nshape = 'plane'\n";

/// A `repeat` of about `count` copies on a square.
fn square(count: u64, spacing: f32) -> String {
    let side = (count as f64).sqrt().round().max(1.0);
    format!(
        "repeat = {{ count = [{side}, 1, {}], spacing = [{spacing}, 0, {spacing}] }}\n",
        (count as f64 / side).round().max(1.0)
    )
}

/// Balls of 162 points that land on a floor, in layers that do not meet.
fn balls(count: u64, support: &str) -> String {
    let keys = "shape = { kind = 'sphere', radius = 0.5 }\nposition = [0, 0.55, 0]\nlayers = 1\ncollides_with = 0";
    format!("world.substeps = 10\n{FLOOR}[[soft]]\n{keys}\nsupport = {support}\n{}", square(count, 1.5))
}

fn swirl(count: u64) -> String {
    format!(
        "[[emitter]]\ncount = {count}\nposition = [0, 3, 0]\nspread = 1\ndrag = 0.2\nforces = [{{ kind = 'vortex', strength = 6, pull = 3 }}]\n"
    )
}

/// About `count` grains, eight deep and loosely packed, that start at `height`.
fn grains(count: u64, height: f32) -> String {
    let half = 0.02 * (count as f32 / 8.0).sqrt();
    let keys = "radius = 0.02\nmass = 0.01\nself_collides = true\npushes = true";
    format!(
        "[[emitter]]\ncount = {count}\nposition = [{0}, {1}, {0}]\nspread = [{half}, 0.3, {half}]\n{keys}\n",
        half - 0.4,
        height + 0.32
    )
}

/// A column of about `count` particles of water, twice as high as it is long and half as wide, that falls along a channel.
fn dam(count: u64) -> String {
    let side = (count as f32).cbrt().max(2.0).round() * 0.0125;
    let walls = [("1, 0, 0", 0.0), ("0, 0, 1", 0.0), ("0, 0, -1", side / 2.0)].map(|(normal, z)| {
        format!(
            "[[body]]\nshape = {{ kind = 'plane', normal = [{normal}] }}\nposition = [0, 0, {z}]\nvisible = false\n"
        )
    });
    format!(
        "world.substeps = 24\n{FLOOR}{}[[emitter]]\nshape = {{ kind = 'box', size = [{side}, {}, {}] }}\nposition = [{2}, {side}, {3}]
         fill = true\nradius = 0.00625\nliquid = {{}}\n",
        walls.concat(),
        2.0 * side,
        side / 2.0,
        side / 4.0
    )
}

impl Workload {
    /// The whole suite.
    pub const ALL: &[Self] = &[
        Self {
            name: "emitter",
            unit: "particles",
            sizes: [10_000, 100_000, 1_000_000, 10_000_000],
            text: |count| FLOOR.to_owned() + &swirl(count),
        },
        Self {
            name: "emitters",
            unit: "emitters of 200",
            sizes: [16, 144, 1024, 10_000],
            text: |count| FLOOR.to_owned() + &swirl(200) + &square(count, 1.0),
        },
        Self {
            name: "cloth",
            unit: "points",
            sizes: [1024, 9216, 65_536, 589_824],
            text: |count| {
                let shape = format!("shape = {{ kind = 'sheet', size = 2, resolution = {} }}", count.isqrt().max(2));
                format!("world.substeps = 10\n[[soft]]\n{shape}\npins = [{{ min = [-2, -1, -1], max = [2, 1, -1] }}]")
            },
        },
        Self {
            name: "bodies",
            unit: "balls of gas",
            sizes: [4, 36, 400, 4096],
            text: |count| balls(count, "'pressure-gas'"),
        },
        Self {
            name: "springs",
            unit: "balls",
            sizes: [1, 9, 100, 900],
            text: |count| balls(count, "'springs-all-pairs'"),
        },
        Self {
            name: "matching",
            unit: "balls",
            sizes: [1, 16, 144, 1600],
            text: |count| balls(count, "'shape-clusters'"),
        },
        Self {
            name: "pressure",
            unit: "balls",
            sizes: [1, 16, 144, 1600],
            text: |count| balls(count, "'pressure-axes'"),
        },
        Self { name: "tetrahedra", unit: "balls", sizes: [1, 9, 64, 576], text: |count| balls(count, "'tetrahedra'") },
        Self {
            name: "grains",
            unit: "grains",
            sizes: [500, 4000, 32_000, 256_000],
            text: |count| FLOOR.to_owned() + &grains(count, 0.0),
        },
        Self { name: "liquid", unit: "particles", sizes: [512, 4096, 32_768, 262_144], text: dam },
        Self {
            name: "coupled",
            unit: "jellies, each under a crate and 500 grains",
            sizes: [1, 4, 25, 144],
            text: |count| {
                let crates = "[[body]]\nshape = { kind = 'box', size = 0.3 }\nposition = [0, 0.58, 0]\nmass = 2\n";
                let jelly = "[[soft]]\nshape = { kind = 'box', size = [0.7, 0.4, 0.7] }\nposition = [0, 0.21, 0]\nsupport = 'shape-rotating'\n";
                let copies = square(count, 0.9);
                format!("world.substeps = 20\n{FLOOR}{crates}{copies}{jelly}{copies}{}", grains(500 * count, 0.75))
            },
        },
    ];

    /// Its scene at about this size.
    pub fn scene(&self, size: u64, overrides: &[Override]) -> Result<Scene> {
        Scene::parse(&(self.text)(size), overrides)
    }
}
