//! Checks a device's kernels against their twins on the CPU.
//!
//! Each check is a small scene. The CPU path takes it to where its kernels have work, and both paths then take a few steps from that
//! snapshot. The checks build on each other, so the kernels that only failed checks have run are the suspects.

use glam::Vec3;
use serde::Serialize;

use super::deviation;
use crate::base::{Error, Result};
use crate::gpu::Gpu;
use crate::scene::{Override, Scene};
use crate::soft::Support;
use crate::world::{Backend, World};

/// The steps that both paths take.
const STEPS: u32 = 2;

/// A scene that both paths must agree on.
#[derive(Clone, Debug)]
pub struct Check {
    /// What it is of.
    pub name: String,
    scene: String,
    /// The steps that the CPU path takes first.
    lead: u32,
    /// How far apart the paths may end (m).
    tolerance: f32,
}

/// A kernel, and the stage of docs/architecture.md that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelName {
    /// The stage's name.
    pub stage: String,
    /// Its entry point.
    pub kernel: String,
}

/// What came of a [`Check`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check's name.
    pub check: String,
    /// How far apart the paths' points and rigid bodies ended (m).
    pub deviation: f32,
    /// How far they may.
    pub tolerance: f32,
    /// Whether a second run on the device gave the same bits.
    pub repeats: bool,
    /// Those that the device ran.
    pub kernels: Vec<KernelName>,
}

impl Finding {
    /// Whether the paths agree, and the device repeats.
    pub fn is_sound(&self) -> bool {
        self.deviation <= self.tolerance && self.repeats
    }

    /// Its kernels that none of the sound `findings` ran; or if there are none, all of them.
    pub fn suspects(&self, findings: &[Self]) -> Vec<KernelName> {
        let is_cleared =
            |kernel: &KernelName| findings.iter().any(|other| other.is_sound() && other.kernels.contains(kernel));
        let new = Vec::from_iter(self.kernels.iter().filter(|kernel| !is_cleared(kernel)).cloned());
        if new.is_empty() { self.kernels.clone() } else { new }
    }
}

/// A check that has failed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// Its name.
    pub check: String,
    /// What is wrong.
    pub problem: String,
    /// See [`Finding::suspects`]. There are none if the device failed.
    pub suspects: Vec<KernelName>,
}

impl Mismatch {
    /// One for each of `findings` that is not sound.
    pub fn all(findings: &[Finding]) -> impl Iterator<Item = Self> {
        findings.iter().filter(|finding| !finding.is_sound()).map(|finding| {
            let problem = match finding.repeats {
                true => {
                    format!("the paths end {:.1e} m apart, and may by {:.0e}", finding.deviation, finding.tolerance)
                }
                false => "two runs on the device differ".to_owned(),
            };
            Self { check: finding.check.clone(), problem, suspects: finding.suspects(findings) }
        })
    }

    /// That of a check which ended in `error`.
    pub fn failure(check: &str, error: &Error) -> Self {
        Self { check: check.to_owned(), problem: error.to_string(), suspects: Vec::new() }
    }
}

const FLOOR: &str = "[[body]]\nshape = 'plane'\n";
const CHILDREN: &str =
    "[[emitter]]\ncount = 900\nparent = { emitter = 'emitter0', on = 'flight', count = 5 }\ntrail = 0.1\n";
const SHEET: &str = "[[soft]]\nshape = { kind = 'sheet', size = 1, resolution = 20 }\nposition = [0, 0.5, 0]
                     pins = [{ min = [-1, -1, -1], max = [1, 1, -0.49] }]\n";

/// A squat ball that spins, and is about to land. It has 162 points with 2 `subdivisions`, and four times as many with each more.
fn ball(subdivisions: u32, support: &str) -> String {
    format!(
        "{FLOOR}[[soft]]\nshape = {{ kind = 'sphere', radius = 0.3, subdivisions = {subdivisions} }}\nposition = [0, 0.32, 0]
         velocity = [0.3, -1.5, 0]\nspin = [1, 0, 2]\nsupport = {support}\n"
    )
}

/// Rows of small jellies, of which the first two collide.
fn jellies(rows: u32) -> String {
    let jelly = "[[soft]]\nshape = { kind = 'sphere', radius = 0.2, subdivisions = 0 }\nsupport = 'shape-rotating'\ngravity_scale = 0";
    format!(
        "{jelly}\nrepeat = {{ count = [{rows}, 1, {rows}], spacing = [2, 0, 2] }}\n{jelly}\nposition = [-0.4, 0.03, 0.02]\nvelocity = [1, 0, 0]\n"
    )
}

impl Check {
    /// All of them, in the order that they build on each other. Together they run every kernel of the simulation.
    pub fn all() -> Vec<Self> {
        let sparks =
            "[[emitter]]\ncount = 500\nposition = [0, 0.6, 0]\nspread = [0.4, 0.05, 0.4]\nvelocity = [0, -2, 0]\n";
        let swirl =
            "drag = 0.5\nforces = [{ kind = 'vortex', strength = 3 }, { kind = 'wind', velocity = [2, 0, 0] }]\n";
        let ring = "[[body]]\nshape = { kind = 'torus', radius = 0.3, tube = 0.1 }\nposition = [0, 0.3, 0]\nmotion = 'static'\n";
        let sand =
            "[[emitter]]\ncount = 300\nposition = [0, 0.12, 0]\nspread = 0.1\nradius = 0.015\nself_collides = true\n";
        let water = "[[emitter]]\nspread = 0.1\nposition = [0, 0.1, 0]\nfill = true\nradius = 0.0125\nliquid = {}\n";
        let hinged = "[[body]]\nname = 'crate'\nshape = { kind = 'box', size = 0.2 }\nposition = [0, 0.7, 0]\nvelocity = [0, -2, 0]\nmass = 1\n";
        let strict = "world.contact = 'strict'\n[[soft]]\nshape = { kind = 'sheet', size = 0.5, resolution = 5 }\nthickness = 0.002\ngravity_scale = 0
                      [[soft]]\nshape = { kind = 'rope', from = [-0.4, 0.02, 0.03], to = [0.4, 0.02, 0.05], points = 6 }\nthickness = 0.002\nvelocity = [0, -1, 0]";
        let figure = "[[body]]\nshape = { kind = 'figure', height = 0.48, resolution = 64, clip = 'dance' }\n";
        let far = ball(2, "'shape-rotating'").replace("position = [0, 0.32, 0]", "position = [100, 0.32, 100]");
        let clay = |method| {
            format!("{}\nyield_strength = 500", ball(2, &format!("{{ method = '{method}', resolution = 4 }}")))
        };
        let methods = Support::all()
            .into_iter()
            .map(|support| (support.method().to_owned(), ball(2, &format!("'{}'", support.method())), 2, 2e-4));
        let first = [
            ("particles", format!("{sparks}{swirl}"), 2, 1e-4),
            ("particles on colliders", format!("{FLOOR}{ring}{sparks}"), 4, 1e-3),
            ("children and trails", format!("{FLOOR}{sparks}{CHILDREN}"), 13, 1e-3),
            ("a cloth", SHEET.to_owned(), 6, 1e-4),
            ("a cloth that resists bending", format!("{SHEET}bending = 1e-3"), 6, 1e-4),
        ];
        let last = [
            ("a ball far from the origin", far, 2, 2e-4),
            ("a large ball", ball(3, "['pressure-gas', 'shape-rotating']"), 2, 2e-4),
            ("a large solid of hexahedra", ball(2, "{ method = 'hexahedra', resolution = 16, young = 2e3 }"), 1, 2e-4),
            ("clay of tetrahedra", clay("tetrahedra"), 1, 1e-3),
            ("clay of hexahedra", clay("hexahedra"), 1, 1e-3),
            ("a shell that creases", format!("{}\nbending = 0.02\nyield_strength = 20", ball(2, "'none'")), 2, 1e-3),
            ("a cloth in pieces", format!("{SHEET}tear_strength = 1e3\ncuts = {{ position = [0.01, 0, 0] }}"), 3, 1e-3),
            ("a large solid", ball(2, "{ method = 'tetrahedra', resolution = 16, young = 2e3 }"), 1, 2e-4),
            ("particles on a cloth", format!("{SHEET}{sparks}"), 1, 2e-3),
            ("grains that pile up", format!("{FLOOR}{sand}"), 40, 2e-3),
            ("water", format!("{FLOOR}{water}"), 3, 1e-3),
            ("two jellies", jellies(1), 3, 1e-3),
            ("two jellies among 576", jellies(24), 3, 1e-3),
            ("a crate on a large jelly", format!("{hinged}{}", ball(3, "'shape-rotating'")), 1, 2e-3),
            (
                "honey and grains on a cloth",
                format!(
                    "{SHEET}{sand}{}",
                    water.replace("0.1, 0]", "0.61, 0]").replace("{}", "{ viscosity = 9, cohesion = 0.3 }")
                ),
                4,
                2e-3,
            ),
            ("a cloth and particles on a figure that dances", format!("{figure}{SHEET}{sparks}"), 10, 2e-3),
            ("strict contact", strict.to_owned(), 1, 2e-3),
        ];
        let named = |(name, scene, lead, tolerance): (&str, _, _, _)| (name.to_owned(), scene, lead, tolerance);
        let all = first.map(named).into_iter().chain(methods).chain(last.map(named));
        all.map(|(name, scene, lead, tolerance)| Self { name, scene, lead, tolerance }).collect()
    }

    /// Runs it on the CPU and twice on `gpu`.
    pub fn run(&self, gpu: &Gpu) -> Result<Finding> {
        self.run_changed(gpu, &[])
    }

    /// The same, but with `changes` to the scene on the device alone, as a faulty kernel would make.
    pub fn run_changed(&self, gpu: &Gpu, changes: &[Override]) -> Result<Finding> {
        pollster::block_on(self.run_with(gpu, changes, async || _ = gpu.wait()))
    }

    /// As [`run`](Self::run), but it never blocks: it awaits `pause` while the device works.
    pub async fn run_polling(&self, gpu: &Gpu, pause: impl AsyncFn()) -> Result<Finding> {
        self.run_with(gpu, &[], pause).await
    }

    async fn run_with(&self, gpu: &Gpu, changes: &[Override], pause: impl AsyncFn()) -> Result<Finding> {
        let mut twin = Scene::parse(&self.scene, &[])?.build()?;
        (0..self.lead).try_for_each(|_| twin.step())?;
        let snapshot = twin.snapshot()?;
        (0..STEPS).try_for_each(|_| twin.step())?;
        let mut kernels = Vec::new();
        let mut on_device = async || -> Result<World> {
            let mut world = Scene::parse(&self.scene, changes)?.build()?;
            world.set_backend(Backend::Gpu(gpu.clone()))?;
            world.restore(&snapshot)?;
            for _ in 0..STEPS {
                while !world.try_step()? {
                    pause().await;
                }
                for (stage, kernel) in world.last_kernels() {
                    let name = KernelName { stage: stage.to_owned(), kernel: kernel.to_owned() };
                    kernels.extend((!kernels.contains(&name)).then_some(name));
                }
            }
            while !world.fetch()? {
                pause().await;
            }
            Ok(world)
        };
        let (mut world, mut again) = (on_device().await?, on_device().await?);
        let positions = |world: &World| Vec::from_iter(world.bodies.iter().map(|(.., state)| state.position));
        let bodies = positions(&world).into_iter().zip(positions(&twin)).map(|(own, twin)| Vec3::distance(own, twin));
        let deviation = bodies
            .fold(deviation(&mut world, &mut twin)?, |most, own| if own > most || own.is_nan() { own } else { most });
        let repeats = world.hash()? == again.hash()?;
        Ok(Finding { check: self.name.clone(), deviation, tolerance: self.tolerance, repeats, kernels })
    }
}
