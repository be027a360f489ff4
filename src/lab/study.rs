//! Puts one shape with one support through one trial. Each such *cell* is a scene, which replays it.

use std::fmt::Write;
use std::path::Path;
use std::str::FromStr;

use glam::Vec3;

use super::bench::{Timing, time_step};
use super::shape_meter::{Sample, ShapeMeter, Verdict};
use crate::base::{Color, Error, Invalid, Result, text};
use crate::forces::STANDARD_GRAVITY;
use crate::geometry::{Shape, TriMesh};
use crate::scene::Scene;
use crate::soft::Support;
use crate::world::{Backend, World};

/// kg.
const MASS: f32 = 2.0;
/// The stiffness of the surface's springs, in weights a metre. It is too little to stand on.
const STIFFNESS: f32 = 2.0;
/// m.
const THICKNESS: f32 = 0.01;
const DROP_HEIGHT: f32 = 1.5;
/// The plate starts at the first of these shares of the body's height, goes down to the second, and back up at the same speed.
const CRUSH: [f32; 2] = [1.1, 0.4];
/// s, each way.
const CRUSH_TIME: f32 = 1.0;
/// A body whose shape error passes this has blown up.
const BLOWN_UP: f64 = 3.0;
/// Sags that differ by less are the same.
const SAG_TOLERANCE: f64 = 0.01;
/// The search for a strength brackets it in at most this many fourfold steps from its default, and then bisects this
/// many times.
const SEARCH: [u32; 2] = [6, 7];

/// The kinds that need no file: each one's name and its shape in a scene.
pub(crate) const KINDS: [(&str, &str); 4] = [
    ("sphere", "{ kind = \"sphere\", radius = 0.5 }"),
    ("box", "{ kind = \"box\", size = 0.7 }"),
    ("capsule", "{ kind = \"capsule\", radius = 0.22, length = 0.8 }\nrotation = [0, 0, 90]"),
    ("torus", "{ kind = \"torus\", radius = 0.42, tube = 0.2 }"),
];

/// What is done to a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Trial {
    /// It stands on a floor for 3 s, in air thick enough to stop it bobbing.
    Rest,
    /// It falls 1.5 m on the floor.
    Drop,
    /// A plate presses it to 40% of its height, and lets go, in the same air.
    Crush,
    /// With no gravity, it is set spinning at 3 rad/s in air that would stop a rigid body after 115°.
    Spin,
}

impl Trial {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["rest", "drop", "crush", "spin"][self as usize]
    }

    /// s.
    fn duration(self) -> f64 {
        [3.0, 5.0, 5.0, 4.0][self as usize]
    }

    /// When it stops doing something to the body (s).
    fn disturbs_until(self) -> f64 {
        let fall = (2.0 * DROP_HEIGHT / STANDARD_GRAVITY).sqrt();
        f64::from([0.0, fall, CRUSH_TIME, 0.0][self as usize])
    }
}

/// A shape to be tried: a kind, or a mesh that is scaled to a metre.
#[derive(Clone, Debug)]
pub struct Specimen {
    /// The kind, or the file's name.
    pub name: String,
    /// A name for files, of letters and digits only.
    pub slug: String,
    keys: String,
    mesh: Option<TriMesh>,
    height: f32,
}

impl Specimen {
    /// `sphere`, `box`, `capsule` or `torus`; or else a mesh file. `number` tells its files from those of the others.
    pub fn open(word: &str, number: usize) -> Result<Self> {
        let path = Path::new(word);
        let kind = KINDS.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(word));
        if let Some((name, keys)) = kind {
            let mut world = Scene::parse(&format!("[soft]\nshape = {keys}"), &[])?.build()?;
            let (name, height) = ((*name).to_owned(), world.bounds()?.size().y);
            return Ok(Self { slug: format!("{number}{name}"), name, keys: (*keys).to_owned(), mesh: None, height });
        }
        if path.extension().is_none() {
            let hint = text::suggest(word, &KINDS.map(|(kind, _)| kind));
            return Err(
                Invalid::new("shapes", format!("`{word:.60}` is neither a kind nor a mesh file; {hint}")).into()
            );
        }
        let mut mesh = TriMesh::load(path)?;
        let bounds = mesh.bounds();
        mesh.vertices.iter_mut().for_each(|vertex| *vertex = (*vertex - bounds.center()) / bounds.size().max_element());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let letters: String = stem.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        // Without a separator, shape 1 named `1a` and shape 11 named `a` would have the same slug.
        let gap = if letters.starts_with(|first: char| first.is_ascii_digit()) { "x" } else { "" };
        let slug = format!("{number}{gap}{letters}");
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            keys: format!("{{ kind = \"mesh\", file = \"{slug}.obj\" }}"),
            height: Shape::Mesh(mesh.clone().into()).bounds().size().y,
            mesh: Some(mesh),
            slug,
        })
    }

    /// Writes the mesh that its scenes name, if it has one, into their folder.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let Some(mesh) = &self.mesh else { return Ok(()) };
        super::write_atomically(&folder.join(format!("{}.obj", self.slug)), |file| {
            mesh.vertices.iter().try_for_each(|Vec3 { x, y, z }| writeln!(file, "v {x} {y} {z}"))?;
            mesh.triangles.iter().try_for_each(|[a, b, c]| writeln!(file, "f {} {} {}", a + 1, b + 1, c + 1))
        })
    }
}

/// The methods on one body: `none`, a method's name, or several joined by `+`.
#[derive(Clone, Debug, PartialEq)]
pub struct Blend(Vec<Support>);

impl FromStr for Blend {
    type Err = Invalid;

    fn from_str(words: &str) -> Result<Self, Invalid> {
        let known = Support::all();
        let find = |word: &str| {
            known.iter().copied().find(|support| support.method().eq_ignore_ascii_case(word)).ok_or_else(|| {
                let names: Vec<_> = known.iter().map(Support::method).chain(["none"]).collect();
                Invalid::new("methods", format!("`{word:.60}` is not known; {}", text::suggest(word, &names)))
            })
        };
        words
            .split('+')
            .map(str::trim)
            .filter(|word| !word.eq_ignore_ascii_case("none"))
            .map(find)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Blend {
    /// `none`, and then each method alone, family by family.
    pub fn all() -> Vec<Self> {
        let families = ["springs", "shape", "pressure"];
        let mut methods = Support::all();
        methods.sort_by_key(|support| {
            families.iter().position(|family| support.method().starts_with(family)).unwrap_or(families.len())
        });
        [Self(Vec::new())].into_iter().chain(methods.into_iter().map(|support| Self(vec![support]))).collect()
    }

    /// As it is written.
    pub fn name(&self) -> String {
        if self.0.is_empty() {
            "none".to_owned()
        } else {
            self.0.iter().map(Support::method).collect::<Vec<_>>().join("+")
        }
    }

    /// What it is drawn and plotted in. The three classic pressures are red, yellow and blue.
    pub fn color(&self) -> Color {
        let hex = match self.name().as_str() {
            "none" => 0x8a8f99,
            "springs-all-pairs" => 0x1f8f52,
            "springs-farthest" => 0x6cc04a,
            "springs-selective" => 0xa9b83c,
            "shape-fixed" => 0xc79be8,
            "shape-rotating" => 0x7d45c9,
            "shape-clusters" => 0xdf66c0,
            "pressure-constant" => 0xe23b32,
            "pressure-box" => 0xf4c92b,
            "pressure-axes" => 0x2f6fe4,
            "pressure-gas" => 0x35c2d1,
            "tetrahedra" => 0xf58a3a,
            "hexahedra" => 0xa8572a,
            other => xxhash_rust::xxh3::xxh3_64(other.as_bytes()) as u32 & 0x7f7f7f | 0x404040,
        };
        let [_, red, green, blue] = u32::to_be_bytes(hex);
        Color([red, green, blue])
    }

    /// The `[[soft]]` of a body that is too limp to stand without it. `strength` is that of its first method.
    fn body(&self, name: &str, shape: &str, Vec3 { x, y, z }: Vec3, strength: Option<f32>) -> String {
        let method =
            |(index, support): (usize, &Support)| match strength.zip(self.strength_key()).filter(|_| index == 0) {
                Some((value, key)) => format!("{{ method = \"{}\", {key} = {value:e} }}", support.method()),
                None => format!("\"{}\"", support.method()),
            };
        let [red, green, blue] = self.color().0;
        format!(
            "\n[[soft]]\nname = \"{name}\"\nshape = {shape}\nposition = [{x}, {y}, {z}]\nmass = {MASS}\nstiffness = {}\ndamping = 5\n\
             thickness = {THICKNESS}\nsupport = [{}]\ncolor = \"#{red:02x}{green:02x}{blue:02x}\"\n",
            STIFFNESS * MASS * STANDARD_GRAVITY,
            self.0.iter().enumerate().map(method).collect::<Vec<_>>().join(", ")
        )
    }

    /// The key of its first method's strength.
    pub fn strength_key(&self) -> Option<&'static str> {
        self.0.first()?.strength_key()
    }
}

/// A scene of a `shape`, whose middle is at `center`, dropped side by side with each of `blends`. Each body is
/// named for its blend.
#[cfg(feature = "viewer")]
pub(crate) fn lineup(shape: &str, center: Vec3, blends: &[Blend]) -> String {
    // Between columns and between rows (m), with room for the labels.
    const SPACING: [f32; 2] = [2.7, 4.6];
    let columns = blends.len().div_ceil(blends.len().div_ceil(4).max(1)).max(1);
    let width = columns as f32 * SPACING[0];
    let depth = blends.len().div_ceil(columns) as f32 * SPACING[1];
    let distance = (1.3 * depth).max(3.0 + 1.25 * width);
    let target = Vec3::new(-0.09 * distance, 0.0, 0.1 * depth);
    let mut scene = format!(
        "about = 'Support methods side by side'\nworld.air_density = 0\nbody = {{ name = 'floor', shape = 'plane' }}\n\
         camera = {{ position = {}, target = {target}, fov = 30 }}\n",
        target + distance * Vec3::new(0.0, 0.64, 0.77)
    );
    for (index, blend) in blends.iter().enumerate() {
        let x = ((index % columns) as f32 + 0.5) * SPACING[0] - width / 2.0;
        let z = ((index / columns) as f32 + 0.5) * SPACING[1] - depth / 2.0;
        scene += &blend.body(&blend.name(), shape, Vec3::new(x, 1.1, z) - center, None);
        scene += "drag = 1\nlayers = 1\ncollides_with = 0\n";
    }
    scene
}

/// How a cell went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It ran to its end.
    Done,
    /// The method cannot take this shape.
    Refused,
    /// The body flew apart.
    BlewUp,
}

/// The results of a cell.
#[non_exhaustive]
pub struct Outcome {
    /// How it went.
    pub status: Status,
    /// Why it was refused, or what the world warned of.
    pub note: String,
    /// At the start and after each step.
    pub samples: Vec<Sample>,
    /// A summary of the samples.
    pub verdict: Verdict,
    /// How long its steps took.
    pub timing: Timing,
    /// The strength of its first method, in the unit of that key.
    pub strength: Option<f32>,
    /// Its springs, those of its support included.
    pub springs: usize,
    /// The memory of its points and its tables.
    pub bytes: usize,
    /// The substeps in a step.
    pub substeps: u32,
    /// Its scene, and its world at the end, unless it was refused.
    pub end: Option<(Scene, World)>,
}

/// One shape with one support in one trial.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    /// The shape.
    pub specimen: &'a Specimen,
    /// The support.
    pub blend: &'a Blend,
    /// What is done to it.
    pub trial: Trial,
    /// The strength of its first method, unless that is the default.
    pub strength: Option<f32>,
}

impl Cell<'_> {
    /// The name of its scene's file.
    pub fn file_name(&self) -> String {
        format!("{}-{}-{}.toml", self.specimen.slug, self.blend.name(), self.trial.name())
    }

    /// The text of its scene.
    pub fn scene(&self) -> String {
        let height = self.specimen.height;
        let lift = height / 2.0 + THICKNESS + [0.0, DROP_HEIGHT, 0.0, 0.75 - height / 2.0][self.trial as usize];
        let mut scene = format!("[world]\nduration = {}\nair_density = 0\n", self.trial.duration());
        scene += if self.trial == Trial::Spin { "gravity = [0, 0, 0]\n" } else { "" };
        scene += "\n[camera]\nposition = [0.9, 1.6, 3.1]\ntarget = [0, 0.55, 0]\nfov = 30\n\n[[body]]\nname = \"floor\"\nshape = \"plane\"\n";
        scene += if self.trial == Trial::Spin { "collides = false\n" } else { "" };
        if self.trial == Trial::Crush {
            let [top, bottom] = CRUSH.map(|share| share * height + 2.0 * THICKNESS + 0.5);
            let end = self.trial.duration() as f32;
            let last = bottom + (top - bottom) * (end - CRUSH_TIME) / CRUSH_TIME;
            let _ = write!(
                scene,
                "\n[[body]]\nname = \"plate\"\nshape = {{ kind = \"box\", size = [4, 1, 4] }}\nvisible = false\n\n\
                 [[animate]]\npath = \"plate.position.1\"\ntimes = [0, {CRUSH_TIME}, {end}]\nvalues = [{top}, {bottom}, {last}]\n"
            );
        }
        scene += &self.blend.body("specimen", &self.specimen.keys, Vec3::Y * lift, self.strength);
        scene
            + match self.trial {
                Trial::Spin => "spin = [0, 0, 3]\ndrag = 1.5\n",
                Trial::Drop => "",
                Trial::Rest | Trial::Crush => "drag = 6\n",
            }
    }

    /// Runs it. Its specimen must have been saved in `folder`.
    pub fn run(&self, folder: &Path, backend: &Backend) -> Result<Outcome> {
        let mut outcome = Outcome {
            status: Status::Refused,
            note: String::new(),
            samples: Vec::new(),
            verdict: Verdict::default(),
            timing: Timing::default(),
            strength: None,
            springs: 0,
            bytes: 0,
            substeps: 0,
            end: None,
        };
        let (scene, mut world) =
            match Scene::parse_in(&self.scene(), folder).and_then(|scene| scene.build().map(|world| (scene, world))) {
                Err(Error::Scene(error)) => return Ok(Outcome { note: error.problem, ..outcome }),
                built => built?,
            };
        world.set_backend(backend.clone())?;
        let (id, mut times) = (world.soft_bodies()[0], Vec::new());
        let mut meter = ShapeMeter::new(&world.soft(id)?);
        outcome.status = loop {
            let (time, energy) = (world.time(), world.report()?.energy);
            let sample = meter.read(&world.soft(id)?, time, energy.kinetic + energy.potential + energy.elastic);
            if !(sample.shape_error < BLOWN_UP && sample.energy.is_finite()) {
                break Status::BlewUp;
            }
            outcome.samples.push(sample);
            if time + 1e-9 >= self.trial.duration() {
                break Status::Done;
            }
            times.push(time_step(&mut world)?);
        };
        let view = world.soft(id)?;
        outcome.strength = view.strengths().next();
        outcome.springs = view.spring_count();
        outcome.bytes = view.bytes();
        Ok(Outcome {
            verdict: Verdict::of(&outcome.samples, self.trial.disturbs_until()),
            timing: Timing::of(&mut times, world.dispatches()),
            note: world.warnings().join("; "),
            substeps: world.substeps(),
            end: Some((scene, world)),
            ..outcome
        })
    }

    /// Looks for the strength at which the body loses the share `sag` of its height at rest. Gives the best that it
    /// found, and if that is not good enough, why.
    pub fn match_sag(&self, sag: f64, folder: &Path, backend: &Backend) -> Result<(Option<f32>, Option<String>)> {
        let mut best = (None, f64::INFINITY);
        // How much too far it sags at a strength, and that strength.
        let mut excess = |strength: Option<f32>| -> Result<_> {
            let outcome = Cell { strength, trial: Trial::Rest, ..*self }.run(folder, backend)?;
            let excess = if outcome.status == Status::Done {
                1.0 - outcome.verdict.last.height_ratio - sag
            } else {
                f64::NEG_INFINITY
            };
            if excess.abs() < best.1.abs() {
                best = (outcome.strength, excess);
            }
            Ok((excess, outcome.strength))
        };
        if let (first, Some(default)) = excess(None)? {
            let factor = if first > 0.0 { 4.0 } else { 0.25 };
            let mut near = default;
            let mut far = None;
            for _ in 0..SEARCH[0] * u32::from(first.abs() > SAG_TOLERANCE / 4.0) {
                if (excess(Some(near * factor))?.0 > 0.0) != (first > 0.0) {
                    far = Some(near * factor);
                    break;
                }
                near *= factor;
            }
            for _ in 0..SEARCH[1] {
                let Some(middle) = far.map(|far| (near * far).sqrt()) else { break };
                (near, far) =
                    if (excess(Some(middle))?.0 > 0.0) == (first > 0.0) { (middle, far) } else { (near, Some(middle)) };
            }
        }
        let miss = format!("it cannot be tuned to a sag of {sag}; the nearest is {:.3}", sag + best.1);
        Ok((best.0, (best.1.abs() > SAG_TOLERANCE).then_some(miss)))
    }
}
