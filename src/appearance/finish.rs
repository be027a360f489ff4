//! The surface properties that bodies, particles and soft bodies share.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{PATTERN, Texture};
use crate::base::Growth;
use crate::base::setting::{FRACTION, Field, Form, Number, Optional, Setting, field, pair};

/// How a thing's surface takes the light.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Finish {
    /// A picture that multiplies its colour, in place of any that its mesh has.
    pub texture: Option<Texture>,
    /// How many times that fits along its width and its height.
    pub texture_repeat: Vec2,
    /// From 0, a mirror, to 1, matt. By default it follows the kind of thing.
    pub roughness: Option<f32>,
    /// From 0, paint or plastic, to 1, metal.
    pub metalness: f32,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Finish {
    fn default() -> Self {
        Self { texture: None, texture_repeat: Vec2::ONE, roughness: None, metalness: 0.0, _growth: Growth }
    }
}

impl Finish {
    pub(crate) fn settings() -> [Setting<Self>; 4] {
        type FinishSetting = Setting<Finish>;
        [
            FinishSetting::scene_only("texture", Form::Either(vec![Form::Text, PATTERN.form()]))
                .doc("a PNG or JPEG file, or a [pattern](looks.md#patterns), that multiplies its colour"),
            FinishSetting::looks("texture_repeat", field!(texture_repeat), pair(Number(1e-6..=1e6)).or_one())
                .doc("how many times `texture` fits along its width and its height"),
            FinishSetting::looks("roughness", field!(roughness), Optional(FRACTION))
                .default_from("[by its kind](looks.md#surfaces)")
                .doc("0 is a mirror, and 1 matt"),
            FinishSetting::looks("metalness", field!(metalness), FRACTION).doc("0 is paint or plastic, and 1 metal"),
        ]
    }
}

/// The `opacity` of a rigid or a soft body.
pub(crate) fn opacity<D: 'static>(field: Field<D, f32>) -> Setting<D> {
    Setting::looks("opacity", field, FRACTION).doc("the share of what is behind it that it [hides](looks.md#surfaces)")
}
