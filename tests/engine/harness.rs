//! Registers tests, and what they share.

use std::fmt::Debug;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use libtest_mimic::{Arguments, Trial};
use pliant::glam::{DVec3, UVec2, Vec3};
use pliant::{
    Backend, BodyId, BodyState, Camera, EmitterReport, Gpu, Picture, Renderer, RendererDef, Scene, SoftReport, World,
};

pub const G: f64 = 9.81;
pub const VACUUM: &str = "world.air_density = 0\n";
pub const WEIGHTLESS: &str = "world = { air_density = 0, gravity = [0, 0, 0] }\n";
pub const FLOOR: &str = "[[body]]\nshape = 'plane'\n";

static GPU: LazyLock<pliant::Result<Gpu>> = LazyLock::new(Gpu::new);

pub fn gpu() -> &'static Gpu {
    GPU.as_ref().unwrap_or_else(|error| panic!("{error}"))
}

pub fn has_gpu() -> bool {
    GPU.is_ok()
}

pub fn trial(name: String, can_run: bool, test: impl FnOnce() + Send + 'static) -> Trial {
    let name = name.trim_start_matches("engine::").to_owned();
    let trial = Trial::test(name.clone(), move || {
        let begun = Instant::now();
        test();
        if std::env::var_os("PLIANT_TIMES").is_some() {
            eprintln!("{:.1} s: {name}", begun.elapsed().as_secs_f64());
        }
        Ok(())
    });
    trial.with_ignored_flag(!can_run && std::env::var_os("CI").is_none())
}

/// Leaves out the tests that `slow.txt` lists, unless tests are chosen by name. With `PLIANT_SLOW` set it leaves only those.
pub fn choose(mut trials: Vec<Trial>, arguments: &Arguments) -> Vec<Trial> {
    let list = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/slow.txt")).unwrap();
    let slow = Vec::from_iter(list.lines().filter(|line| !line.starts_with('#')));
    for name in &slow {
        assert!(trials.iter().any(|trial| trial.name() == *name), "slow.txt lists `{name}`, which is not a test");
    }
    let wants_slow = std::env::var_os("PLIANT_SLOW").is_some();
    if wants_slow || arguments.filter.is_none() {
        trials.retain(|trial| slow.contains(&trial.name()) == wants_slow);
    }
    trials
}

/// Declares a module's tests, and its `tests()`. They are grouped by what they need; those in `both` take a backend, and run once on each path.
macro_rules! tests {
    ($(mod $needs:ident { $($(#[$meta:meta])* fn $name:ident($($arguments:tt)*) $body:block)* })*) => {
        $($($(#[$meta])* fn $name($($arguments)*) $body)*)*

        pub fn tests() -> Vec<libtest_mimic::Trial> {
            [$($(tests!(@$needs $name, concat!(module_path!(), "::", stringify!($name)))),*),*].into_iter().flatten().collect()
        }
    };
    (@plain $test:ident, $name:expr) => { vec![crate::harness::trial($name.to_owned(), true, $test)] };
    (@gpu $test:ident, $name:expr) => { vec![crate::harness::trial($name.to_owned(), crate::harness::has_gpu(), $test)] };
    (@display $test:ident, $name:expr) => { vec![crate::harness::trial($name.to_owned(), can_open_a_window(), $test)] };
    (@both $test:ident, $name:expr) => {
        vec![
            crate::harness::trial(format!("{} [cpu]", $name), true, || $test(&pliant::Backend::CPU)),
            crate::harness::trial(format!("{} [gpu]", $name), crate::harness::has_gpu(), || {
                $test(&pliant::Backend::Gpu(crate::harness::gpu().clone()))
            }),
        ]
    };
}

/// Builds the scene that the parts make together.
pub fn start(backend: &Backend, parts: &[&str]) -> World {
    let mut world =
        Scene::parse(&parts.join("\n"), &[]).and_then(|scene| scene.build()).unwrap_or_else(|error| panic!("{error}"));
    world.set_backend(backend.clone()).unwrap();
    world
}

pub const BALL: &str = "{ kind = 'sphere', radius = 0.5 }";
pub const CUBE: &str = "{ kind = 'box', size = 1 }";
/// A cube of side 1, as triangles.
pub const MESH_CUBE: &str = "{ kind = 'mesh', scale = 0.5, \
    vertices = [[-1,-1,-1], [1,-1,-1], [-1,1,-1], [1,1,-1], [-1,-1,1], [1,-1,1], [-1,1,1], [1,1,1]], \
    triangles = [[0,2,1], [1,2,3], [4,5,6], [5,7,6], [0,1,4], [1,5,4], [2,6,3], [3,6,7], [0,4,2], [2,4,6], [1,3,5], [3,7,5]] }";

pub fn sphere(radius: f64) -> String {
    format!("{{ kind = 'sphere', radius = {radius} }}")
}

/// J.
pub fn total_energy(world: &mut World) -> f64 {
    let energy = world.report().unwrap().energy;
    energy.kinetic + energy.potential + energy.elastic
}

/// A `[[body]]`. Its `keys` are parted by semicolons.
pub fn body(name: &str, shape: &str, keys: &str) -> String {
    format!("[[body]]\nname = '{name}'\nshape = {shape}\n{}", keys.replace(';', "\n"))
}

/// An `[[animate]]`. Its `times` and `values` are what stands between their brackets.
pub fn track(path: &str, times: &str, values: &str) -> String {
    format!("[[animate]]\npath = '{path}'\ntimes = [{times}]\nvalues = [{values}]\n")
}

/// The scene of the parts, on the CPU path.
pub fn rigid(parts: &[&str]) -> World {
    start(&Backend::CPU, parts)
}

pub trait Run {
    fn run(&mut self, seconds: f64) -> &mut Self;
    /// What `sample` gives after each step.
    fn trace<T>(&mut self, seconds: f64, sample: impl FnMut(&mut Self) -> T) -> Vec<T>;
    fn first_emitter(&mut self) -> EmitterReport;
    fn first_soft(&mut self) -> SoftReport;
    fn id(&self, name: &str) -> BodyId;
    fn state(&self, name: &str) -> BodyState;
}

impl Run for World {
    fn run(&mut self, seconds: f64) -> &mut Self {
        self.trace(seconds, |_| ());
        self
    }

    fn trace<T>(&mut self, seconds: f64, mut sample: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let steps = (seconds * self.def().step_rate).round() as u32;
        (0..steps).map(|_| self.step().map(|()| sample(self)).unwrap()).collect()
    }

    fn first_emitter(&mut self) -> EmitterReport {
        self.report().unwrap().emitters[0].1
    }

    fn id(&self, name: &str) -> BodyId {
        self.bodies().find(|(_, def)| def.name == name).unwrap().0
    }

    fn state(&self, name: &str) -> BodyState {
        self.body(self.id(name)).unwrap()
    }

    fn first_soft(&mut self) -> SoftReport {
        self.report().unwrap().soft[0].1
    }
}

pub trait Measure: Debug + Copy {
    fn coordinates(self) -> DVec3;
}

macro_rules! measures {
    ($($type:ty => $convert:expr,)*) => {
        $(impl Measure for $type {
            fn coordinates(self) -> DVec3 {
                $convert(self)
            }
        })*
    };
}

measures! {
    f64 => |x| DVec3::X * x,
    f32 => |x| DVec3::X * f64::from(x),
    Vec3 => DVec3::from,
    DVec3 => DVec3::from,
    [f64; 3] => DVec3::from,
}

#[track_caller]
pub fn near(got: impl Measure, want: impl Measure, tolerance: f64) {
    assert!(got.coordinates().distance(want.coordinates()) <= tolerance, "got {got:?}, want {want:?} ± {tolerance}");
}

/// The mean time between the downward crossings of `middle`, in samples.
pub fn period(samples: &[f64], middle: f64) -> f64 {
    let crossing = |(index, pair): (usize, &[f64])| {
        (pair[0] > middle && pair[1] <= middle).then(|| index as f64 + (pair[0] - middle) / (pair[0] - pair[1]))
    };
    let crossings: Vec<f64> = samples.windows(2).enumerate().filter_map(crossing).collect();
    assert!(crossings.len() >= 2, "it does not oscillate");
    (crossings[crossings.len() - 1] - crossings[0]) / (crossings.len() - 1) as f64
}

/// A vacuum whose gravity makes a level floor a slope that falls toward +x.
pub fn slope(degrees: f64) -> String {
    let (sin, cos) = degrees.to_radians().sin_cos();
    format!("world = {{ air_density = 0, gravity = [{}, {}, 0] }}", G * sin, -G * cos)
}

/// The bytes of an OBJ file of an octahedron of radius 1.
pub const OCTAHEDRON: &str = "v 1 0 0\nv 0 1 0\nv 0 0 1\nv -1 0 0\nv 0 -1 0\nv 0 0 -1\n\
                              f 1 2 3\nf 4 6 5\nf 2 4 3\nf 4 5 3\nf 5 1 3\nf 2 1 6\nf 4 2 6\nf 1 5 6\n";

/// The message with which the scene of the parts is refused.
pub fn refusal(parts: &[&str]) -> String {
    Scene::parse(&parts.join("\n"), &[]).and_then(|scene| scene.build()).err().expect("the scene is taken").to_string()
}

/// From 10 m along +z, in a picture in which a metre at the origin is 10 pixels.
pub fn front_view(world: &mut World) -> Picture {
    static RENDERER: LazyLock<Mutex<Renderer>> = LazyLock::new(|| Renderer::new(gpu(), RendererDef::default()).into());
    let camera = Camera { position: Vec3::Z * 10.0, target: Vec3::ZERO, fov: std::f32::consts::FRAC_PI_2 };
    RENDERER.lock().unwrap().picture(world, &camera, UVec2::splat(200)).unwrap()
}

/// The index of the pixel of a `front_view` that shows this x and y (m).
pub fn place(x: f32, y: f32) -> usize {
    (100.0 - 10.0 * y) as usize * 200 + (100.0 + 10.0 * x) as usize
}

/// For each place, `r`, `g` or `b` if that channel leads the others, and else `-`.
pub fn hues(picture: &Picture, places: &[(f32, f32)]) -> String {
    let hue = |&(x, y): &(f32, f32)| {
        let pixel = picture.pixels()[place(x, y)].map(i32::from);
        let leads = |own: usize| (0..3).all(|other| other == own || pixel[own] > pixel[other] + 25);
        (0..3).find(|&channel| leads(channel)).map_or('-', |channel| ['r', 'g', 'b'][channel])
    };
    places.iter().map(hue).collect()
}

/// The sum of the channels at a place of a `front_view`.
pub fn brightness(picture: &Picture, x: f32, y: f32) -> f64 {
    picture.pixels()[place(x, y)].map(f64::from).iter().sum()
}
