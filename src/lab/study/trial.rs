//! What is done to a body, and the scenes that do it.

use std::fmt::Write;
use std::path::Path;

use glam::Vec3;

use super::blend::THICKNESS;
use super::specimen::orientation;
use super::{BODY, Blend, OwnTrial, Specimen};
use crate::base::{Invalid, Result, text};
use crate::forces::STANDARD_GRAVITY;

const DROP_HEIGHT: f32 = 1.5;
/// The plate starts at the first of these shares of the body's height, goes down to the second, and back up at the same speed.
const CRUSH: [f32; 2] = [1.1, 0.4];
/// Of the plate each way, and of the twist (s).
const STROKE: f32 = 1.0;
/// The share of its length by which a body is held. A solid is held by whole cells, so this ends just short of where those of 8 and 16 do.
const GRIP: f32 = 0.249;
/// The height of the top of a body that hangs, and of the middle of one that is held level (m).
const HELD_AT: [f32; 2] = [2.0, 1.4];
const TWIST_DEGREES: f32 = 90.0;
/// Farther than any part of a body is from its middle (m).
const BEYOND: f32 = 2.0;

/// Shows how a body has turned and twisted.
const CHECKER: &str =
    "texture = { pattern = \"checker\", colors = [\"#ffffff\", \"#b8b8b8\"] }\ntexture_repeat = [4, 2]\n";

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
    /// It hangs by a quarter of its length.
    Hang,
    /// With no gravity, it is held by a quarter at each end, and one end turns by 90° in 1 s.
    Twist,
    /// It is held level by a quarter at one end.
    Cantilever,
}

impl Trial {
    /// Each of them.
    pub const ALL: &[Self] =
        &[Self::Rest, Self::Drop, Self::Crush, Self::Spin, Self::Hang, Self::Twist, Self::Cantilever];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["rest", "drop", "crush", "spin", "hang", "twist", "cantilever"][self as usize]
    }

    /// s.
    fn duration(self) -> f32 {
        match self {
            Self::Drop | Self::Crush => 5.0,
            Self::Spin => 4.0,
            _ => 3.0,
        }
    }

    /// When it stops doing something to the body (s).
    pub(super) fn disturbs_until(self) -> f64 {
        f64::from(match self {
            Self::Drop => (2.0 * DROP_HEIGHT / STANDARD_GRAVITY).sqrt(),
            Self::Crush | Self::Twist => STROKE,
            _ => 0.0,
        })
    }

    /// The body is called `name`. `strength` is that of its first method.
    pub(super) fn scene(self, name: &str, specimen: &Specimen, blend: &Blend, strength: Option<f32>) -> String {
        let [level, upright] = specimen.lengthwise();
        let rotation = match self {
            Self::Hang => upright,
            Self::Twist | Self::Cantilever => level,
            _ => specimen.lying,
        };
        let size = specimen.bounds(orientation(rotation)).size();
        let (height, camera) = match self {
            Self::Rest | Self::Crush => (size.y / 2.0 + THICKNESS, "[0.8, 1.35, 3.0]\ntarget = [0, 0.45, 0]"),
            Self::Drop => (size.y / 2.0 + THICKNESS + DROP_HEIGHT, "[0.9, 1.6, 3.5]\ntarget = [0, 0.65, 0]"),
            Self::Spin => (0.75, "[0.7, 1.5, 3.0]\ntarget = [0, 0.7, 0]"),
            Self::Hang => (HELD_AT[0] - size.y / 2.0, "[0.9, 1.9, 3.6]\ntarget = [0, 1.2, 0]"),
            Self::Twist => (HELD_AT[1], "[0.5, 2.1, 3.0]\ntarget = [0, 1.4, 0]"),
            Self::Cantilever => (HELD_AT[1], "[0.5, 1.6, 3.6]\ntarget = [-0.1, 1.15, 0]"),
        };
        let gravity = if matches!(self, Self::Spin | Self::Twist) { "gravity = [0, 0, 0]\n" } else { "" };
        let floor = if self.is_on_floor() { "\n[[body]]\nname = \"floor\"\nshape = \"plane\"\n" } else { "" };
        let mut scene = format!(
            "[world]\nduration = {}\nair_density = 0\n{gravity}\n[look]\nkind = \"paper\"\ngrid = false\ncontact_shadows = false\n\n\
             [camera]\nposition = {camera}\nfov = 30\n{floor}",
            self.duration()
        );
        let middle = Vec3::Y * height;
        let mut grip = |name: &str, outward: Vec3| {
            let (face, across) = (middle + outward * size * (0.5 - GRIP), 1.0 - outward.abs());
            let held = outward * (size * GRIP + 0.03);
            scene += &pane(name, face + held / 2.0, across * (size + 0.06) + held.abs());
            let corners = [face - across * BEYOND, face + (across + outward) * BEYOND];
            format!("min = {}, max = {}", corners[0].min(corners[1]), corners[0].max(corners[1]))
        };
        let keys = match self {
            Self::Drop => String::new(),
            Self::Spin => "spin = [0, 0, 3]\ndrag = 1.5\n".to_owned(),
            Self::Rest | Self::Crush => "drag = 6\n".to_owned(),
            Self::Hang => format!("drag = 6\npins = {{ {} }}\n", grip("grip", Vec3::Y)),
            Self::Cantilever => format!("drag = 6\npins = {{ {} }}\n", grip("grip", Vec3::NEG_X)),
            Self::Twist => {
                let [fixed, turning] = [grip("grip", Vec3::NEG_X), grip("crank", Vec3::X)];
                scene += &track("crank.rotation.0", &[0.0, STROKE], &[0.0, TWIST_DEGREES]);
                format!("drag = 6\npins = [{{ {fixed} }}, {{ {turning}, body = \"crank\" }}]\n")
            }
        };
        if self == Self::Crush {
            let [top, bottom] = CRUSH.map(|share| share * size.y + 2.0 * THICKNESS);
            let times = [0.0, STROKE, self.duration()];
            let faces = [top, bottom, bottom + (top - bottom) * (times[2] - STROKE) / STROKE];
            scene += "\n[[body]]\nname = \"plate\"\nshape = { kind = \"box\", size = [4, 1, 4] }\nvisible = false\n";
            scene += &track("plate.position.1", &times, &faces.map(|face| face + 0.5));
            scene += &pane("face", Vec3::ZERO, Vec3::new(1.5, 0.01, 1.5));
            scene += &track("face.position.1", &times, &faces);
        }
        let _ = write!(scene, "{}{CHECKER}{keys}", blend.body(name, &specimen.turned(rotation), middle, strength));
        scene
    }

    fn is_on_floor(self) -> bool {
        matches!(self, Self::Rest | Self::Drop | Self::Crush)
    }
}

/// A piece of glass that shows where a body is held or pressed.
fn pane(name: &str, position: Vec3, size: Vec3) -> String {
    format!(
        "\n[[body]]\nname = \"{name}\"\nshape = {{ kind = \"box\", size = {size} }}\nposition = {position}\nmotion = \"kinematic\"\n\
         collides = false\ncolor = \"#303844\"\nopacity = 0.18\n"
    )
}

fn track(path: &str, times: &[f32], values: &[f32]) -> String {
    format!("\n[[animate]]\npath = \"{path}\"\ntimes = {times:?}\nvalues = {values:?}\n")
}

/// A trial of a study.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Procedure {
    /// One that Pliant has.
    BuiltIn(Trial),
    /// A scene of the user's.
    Own(OwnTrial),
}

impl From<Trial> for Procedure {
    fn from(trial: Trial) -> Self {
        Self::BuiltIn(trial)
    }
}

impl Procedure {
    /// The name of a built-in trial, or else a scene file in `folder`.
    pub(super) fn open_in(folder: &Path, word: &str, number: usize) -> Result<Self> {
        if let Some(&trial) = Trial::ALL.iter().find(|trial| trial.name().eq_ignore_ascii_case(word)) {
            return Ok(trial.into());
        }
        if Path::new(word).extension().is_none() {
            let hint = text::suggest(word, &Vec::from_iter(Trial::ALL.iter().map(|trial| trial.name())));
            return Err(
                Invalid::new("trials", format!("`{word:.60}` is neither a trial nor a scene file; {hint}")).into()
            );
        }
        OwnTrial::open(&folder.join(word), number).map(Self::Own)
    }

    /// Its own name, or its file's.
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(trial) => trial.name(),
            Self::Own(own) => &own.name,
        }
    }

    /// A name for files, of letters and digits only.
    pub fn slug(&self) -> &str {
        match self {
            Self::BuiltIn(trial) => trial.name(),
            Self::Own(own) => &own.slug,
        }
    }

    pub(super) fn scene(&self, specimen: &Specimen, blend: &Blend) -> String {
        match self {
            Self::BuiltIn(trial) => trial.scene(BODY, specimen, blend, None),
            Self::Own(own) => own.scene(specimen, blend),
        }
    }

    pub(super) fn disturbs_until(&self) -> f64 {
        match self {
            Self::BuiltIn(trial) => trial.disturbs_until(),
            Self::Own(own) => own.last_key,
        }
    }

    /// Whether where the body ends, and which way up, is left to chance.
    pub(super) fn lets_it_roll(&self) -> bool {
        match self {
            Self::BuiltIn(trial) => trial.is_on_floor(),
            Self::Own(own) => !own.is_pinned,
        }
    }

    /// The times that show what it does, in a scene of this `duration` (s).
    pub(super) fn moments(&self, duration: f64) -> [f64; 4] {
        let own = match self {
            Self::BuiltIn(Trial::Drop) => Some([0.5, 0.6, 0.7, 1.0]),
            Self::BuiltIn(Trial::Crush) => Some([0.0, 0.6, 1.0, 1.5]),
            Self::BuiltIn(Trial::Spin | Trial::Twist) => Some([0.0, 0.3, 0.6, 1.0]),
            Self::BuiltIn(_) => Some([0.0, 0.2, 0.5, 1.0]),
            Self::Own(_) => None,
        };
        own.filter(|times| times[3] < duration).unwrap_or([0.0, 0.25, 0.5, 0.75].map(|share| share * duration))
    }
}
