//! Colours, as scenes spell them and as shaders want them.

use glam::Vec3;
use serde::{Deserialize, Serialize};

/// An sRGB colour: red, green, blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Color(pub [u8; 3]);

impl Color {
    pub(crate) const WHITE: Self = Self([0xff; 3]);

    /// Reads `#rrggbb` or `#rgb`.
    pub fn from_hex(text: &str) -> Option<Self> {
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        let level = |high, low| Some(16 * digit(high)? + digit(low)?);
        match *text.as_bytes() {
            [b'#', r, g, b] => Some(Self([level(r, r)?, level(g, g)?, level(b, b)?])),
            [b'#', r, r2, g, g2, b, b2] => Some(Self([level(r, r2)?, level(g, g2)?, level(b, b2)?])),
            _ => None,
        }
    }

    /// Appends `#rrggbb`.
    pub(crate) fn write_hex(self, text: &mut String) {
        text.push('#');
        let digits = self.0.into_iter().flat_map(|level| [level / 16, level % 16]);
        text.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
    }

    /// The nearest to these levels, from 0 to 1.
    pub(crate) fn from_levels(levels: Vec3) -> Self {
        Self(levels.to_array().map(|level| (255.0 * level).round() as u8))
    }

    pub(crate) fn from_linear(light: Vec3) -> Self {
        Self::from_levels(light.map(|x| if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 }))
    }

    /// Linear light, from 0 to 1.
    pub(crate) fn linear(self) -> Vec3 {
        Vec3::from_array(self.0.map(|byte| {
            let level = f32::from(byte) / 255.0;
            if level <= 0.04045 { level / 12.92 } else { ((level + 0.055) / 1.055).powf(2.4) }
        }))
    }
}
