//! The support methods on one body.

use std::str::FromStr;

use glam::Vec3;

use crate::base::{Color, Invalid, Result, text};
use crate::forces::STANDARD_GRAVITY;
use crate::soft::Support;

/// kg.
const MASS: f32 = 2.0;
/// The stiffness of the surface's springs, in weights a metre. It is too little to stand on.
const STIFFNESS: f32 = 2.0;
/// m.
pub const THICKNESS: f32 = 0.01;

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

    /// What it is drawn in. The three classic pressures are red, yellow and blue.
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

    /// The key of its first method's strength.
    pub fn strength_key(&self) -> Option<&'static str> {
        self.0.first()?.strength_key()
    }

    pub(super) fn methods(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(Support::method)
    }

    /// The keys of a body that is too limp to stand without it. `strength` is that of its first method.
    pub(super) fn keys(&self, strength: Option<f32>) -> String {
        let method = |(index, name): (usize, &str)| match strength.zip(self.strength_key()).filter(|_| index == 0) {
            Some((value, key)) => format!("{{ method = \"{name}\", {key} = {value:e} }}"),
            None => format!("\"{name}\""),
        };
        let [red, green, blue] = self.color().0;
        format!(
            "mass = {MASS}\nstiffness = {}\ndamping = 5\nthickness = {THICKNESS}\nsupport = [{}]\n\
             color = \"#{red:02x}{green:02x}{blue:02x}\"\n",
            STIFFNESS * MASS * STANDARD_GRAVITY,
            self.methods().enumerate().map(method).collect::<Vec<_>>().join(", ")
        )
    }

    /// The `[[soft]]` of such a body.
    pub(super) fn body(&self, name: &str, shape: &str, position: Vec3, strength: Option<f32>) -> String {
        format!("\n[[soft]]\nname = \"{name}\"\nshape = {shape}\nposition = {position}\n{}", self.keys(strength))
    }
}
