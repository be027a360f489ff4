//! Colours, as scenes spell them and as shaders want them.

use glam::Vec3;

/// An sRGB colour: red, green, blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub [u8; 3]);

impl Color {
    /// Reads `#rrggbb` or `#rgb`.
    pub fn from_hex(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('#')?.chars().map(|c| c.to_digit(16).map(|digit| digit as u8));
        match digits.collect::<Option<Vec<u8>>>()?[..] {
            [r, g, b] => Some(Self([17 * r, 17 * g, 17 * b])),
            [r, r2, g, g2, b, b2] => Some(Self([16 * r + r2, 16 * g + g2, 16 * b + b2])),
            _ => None,
        }
    }

    /// Linear light, from 0 to 1.
    pub(crate) fn linear(self) -> Vec3 {
        Vec3::from_array(self.0.map(|byte| {
            let level = f32::from(byte) / 255.0;
            if level <= 0.04045 { level / 12.92 } else { ((level + 0.055) / 1.055).powf(2.4) }
        }))
    }
}
