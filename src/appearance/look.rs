//! The sky, the sun and the floor that a world is seen in.

use std::sync::LazyLock;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::base::check::Checked;
use crate::base::setting::{
    Codec, FRACTION, Form, HexColor, List, Number, Optional, Parsed, Setting, Switch, Table, Value, Words, direction,
    field,
};
use crate::base::{Color, Growth};

/// A named look, which gives what a [`LookDef`] leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum LookKind {
    /// A grey backdrop under soft lamps.
    #[default]
    Studio,
    /// A blue sky with clouds, and a high sun.
    Daylight,
    /// A low, warm sun.
    Dusk,
    /// Stars and moonlight, for what glows.
    Night,
    /// White, with a floor that shows only shadows: for figures.
    Paper,
}

const KINDS: [(&str, LookKind); 5] = [
    ("studio", LookKind::Studio),
    ("daylight", LookKind::Daylight),
    ("dusk", LookKind::Dusk),
    ("night", LookKind::Night),
    ("paper", LookKind::Paper),
];

/// The light and the background of a world's pictures. What is `None` or empty comes from its `kind`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LookDef {
    /// The named look that it starts from.
    pub kind: LookKind,
    /// One colour, or those of the zenith and of the horizon. It is shown as it is given, and it lights things.
    pub sky: Vec<Color>,
    /// Toward the sun.
    pub sun: Option<Vec3>,
    /// Of the sun's light.
    pub sun_color: Option<Color>,
    /// How bright the sun makes a white surface that faces it; 1 is the display's white.
    pub sun_strength: Option<f32>,
    /// The same for light that comes from all around, besides the sky's.
    pub ambient: Option<f32>,
    /// The share of the sky that is cloudy.
    pub clouds: Option<f32>,
    /// Multiplies the light on all but the sky.
    pub exposure: f32,
    /// Whether a floor with no texture has a grid.
    pub grid: bool,
    /// Whether creases, and the ground near things, are darker for seeing less of the sky.
    pub contact_shadows: bool,
    /// Whether pictures have alpha in place of a sky. A floor with no colour of its own then shows only shadows.
    pub transparent: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for LookDef {
    fn default() -> Self {
        LookKind::default().into()
    }
}

impl From<LookKind> for LookDef {
    fn from(kind: LookKind) -> Self {
        Self {
            kind,
            sky: Vec::new(),
            sun: None,
            sun_color: None,
            sun_strength: None,
            ambient: None,
            clouds: None,
            exposure: 1.0,
            grid: true,
            contact_shadows: true,
            transparent: false,
            _growth: Growth,
        }
    }
}

pub static LOOK: LazyLock<Table<LookDef>> = LazyLock::new(|| {
    type LookSetting = Setting<LookDef>;
    const BY_KIND: &str = "by `kind`";
    let settings = [
        LookSetting::looks("kind", field!(kind), Words(&KINDS)).doc("the named look that it starts from"),
        LookSetting::looks("sky", field!(sky), List::of(HexColor).count(0..=2))
            .default_from(BY_KIND)
            .doc("one colour, or the zenith's and the horizon's; it is shown as given, and lights things"),
        LookSetting::looks("sun", field!(sun), Optional(direction())).default_from(BY_KIND).doc("toward the sun"),
        LookSetting::looks("sun_color", field!(sun_color), Optional(HexColor))
            .default_from(BY_KIND)
            .doc("of its light"),
        LookSetting::looks("sun_strength", field!(sun_strength), Optional(Number(0.0..=100.0)))
            .default_from(BY_KIND)
            .doc("how bright it makes a white surface that faces it; 1 is the display's white"),
        LookSetting::looks("ambient", field!(ambient), Optional(Number(0.0..=100.0)))
            .default_from(BY_KIND)
            .doc("the same for light from all around, besides the sky's"),
        LookSetting::looks("clouds", field!(clouds), Optional(FRACTION))
            .default_from("by `kind`; 0 with `sky`")
            .doc("the share of the sky that is cloudy"),
        LookSetting::looks("exposure", field!(exposure), Number(0.0..=1e3))
            .doc("multiplies the light on all but the sky"),
        LookSetting::looks("grid", field!(grid), Switch).doc("whether a floor with no texture has a grid"),
        LookSetting::looks("contact_shadows", field!(contact_shadows), Switch)
            .doc("creases, and the ground near things, are darker for seeing less of the sky"),
        LookSetting::looks("transparent", field!(transparent), Switch)
            .doc("a PNG has alpha in place of the sky, and a floor with no `color` shows only shadows"),
    ];
    Table::new("look", LookDef::default(), settings)
});

/// A table, or the word of its `kind`.
pub fn look_form() -> Form {
    Form::Either(vec![Words(&KINDS).form(), LOOK.form()])
}

/// A look with nothing left out.
pub struct Preset {
    pub zenith: Color,
    pub horizon: Color,
    pub sun: Vec3,
    pub sun_color: Color,
    pub sun_strength: f32,
    pub ambient: f32,
    pub clouds: f32,
    /// How brightly the sky shines around the sun.
    pub halo: f32,
    /// How bright the stars are.
    pub stars: f32,
    /// The share of light that bloom spreads, if anything glows.
    pub bloom: f32,
    /// Of a plane that has none; or else that shows only shadows.
    pub floor: Option<Color>,
    /// The floor is half hidden by haze this many times as far from the camera's target as the camera is.
    pub visibility: f32,
}

impl LookKind {
    fn preset(self) -> Preset {
        let rgb = |hex: u32| Color([(hex >> 16) as u8, (hex >> 8) as u8, hex as u8]);
        let studio = Preset {
            zenith: rgb(0x1c202a),
            horizon: rgb(0x3c4350),
            sun: Vec3::new(-0.48, 0.8, 0.36),
            sun_color: rgb(0xfff3e2),
            sun_strength: 1.3,
            ambient: 0.42,
            clouds: 0.0,
            halo: 0.0,
            stars: 0.0,
            bloom: 0.14,
            floor: Some(rgb(0x5b606b)),
            visibility: 1.0,
        };
        match self {
            Self::Studio => studio,
            Self::Daylight => Preset {
                zenith: rgb(0x3f7fd4),
                horizon: rgb(0xc3d9ec),
                sun: Vec3::new(-0.5, 0.72, 0.48),
                sun_color: rgb(0xfff1d8),
                sun_strength: 1.25,
                ambient: 0.06,
                clouds: 0.4,
                halo: 0.25,
                bloom: 0.04,
                floor: Some(rgb(0x9c968a)),
                visibility: 9.0,
                ..studio
            },
            Self::Dusk => Preset {
                zenith: rgb(0x232c5c),
                horizon: rgb(0xc98672),
                sun: Vec3::new(-0.8, 0.33, 0.42),
                sun_color: rgb(0xffc48c),
                sun_strength: 1.9,
                ambient: 0.18,
                clouds: 0.35,
                halo: 0.45,
                bloom: 0.09,
                floor: Some(rgb(0x7c7a7e)),
                visibility: 8.0,
                ..studio
            },
            Self::Night => Preset {
                zenith: rgb(0x03050e),
                horizon: rgb(0x141c33),
                sun: Vec3::new(-0.45, 0.7, 0.3),
                sun_color: rgb(0xa9c0ff),
                sun_strength: 0.22,
                ambient: 0.035,
                stars: 1.0,
                floor: Some(rgb(0x555a66)),
                visibility: 2.5,
                ..studio
            },
            Self::Paper => Preset {
                zenith: rgb(0xffffff),
                horizon: rgb(0xffffff),
                sun_color: rgb(0xffffff),
                sun_strength: 0.75,
                ambient: 0.0,
                bloom: 0.0,
                floor: None,
                ..studio
            },
        }
    }
}

impl LookDef {
    /// Reads a table, or the word of its `kind`.
    pub(crate) fn read(value: &Value) -> Parsed<Self> {
        let def = if let Value::Text(_) = value { Words(&KINDS).read(value)?.into() } else { LOOK.read(value)? };
        def.validate().map(|()| def)
    }

    pub(crate) fn validate(&self) -> Checked {
        LOOK.check(self)
    }

    pub(crate) fn filled_in(&self) -> Preset {
        let mut named = self.kind.preset();
        if let (Some(&zenith), Some(&horizon)) = (self.sky.first(), self.sky.last()) {
            named = Preset { zenith, horizon, clouds: 0.0, halo: 0.0, stars: 0.0, ..named };
        }
        Preset {
            sun: self.sun.unwrap_or(named.sun).normalize(),
            sun_color: self.sun_color.unwrap_or(named.sun_color),
            sun_strength: self.sun_strength.unwrap_or(named.sun_strength),
            ambient: self.ambient.unwrap_or(named.ambient),
            clouds: self.clouds.unwrap_or(named.clouds),
            floor: named.floor.filter(|_| !self.transparent),
            ..named
        }
    }
}
