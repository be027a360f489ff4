//! Tunes a method until its body sags as far as is asked.

use super::Blend;
use super::cell::soft_named;
use crate::base::Result;
use crate::scene::Override;
use crate::world::World;

/// Sags that differ by less are the same.
const TOLERANCE: f64 = 0.01;
/// The search ends once it is this near.
const AIM: f64 = 0.001;
/// It brackets the sag in at most this many fourfold steps from the default, and then narrows that this many times.
const SEARCH: [u32; 2] = [6, 8];
/// These keep only a volume, so a body spreads until its surface's springs stop it, however strong they are.
const HELD_BY_SKIN: [&str; 2] = ["pressure-gas", "pressure-box"];

/// The setting that governs how far a body sags.
#[derive(Clone, Copy, PartialEq)]
pub enum Knob {
    /// This key of its first method.
    Method(&'static str),
    /// The `stiffness` of its surface.
    Skin,
}

impl Knob {
    pub fn of(blend: &Blend) -> Option<Self> {
        let is_held_by_skin = HELD_BY_SKIN.contains(&blend.methods().next()?);
        let has_no_skin = blend.methods().any(is_solid);
        if is_held_by_skin && !has_no_skin { Some(Self::Skin) } else { blend.strength_key().map(Self::Method) }
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Method(key) => key,
            Self::Skin => "body.stiffness",
        }
    }

    /// Its value in the soft `body` of that name.
    pub fn value(self, world: &mut World, body: &str) -> Result<Option<f32>> {
        let view = world.soft(soft_named(world, body)?)?;
        Ok(if self == Self::Skin { view.def().stiffness } else { view.strengths().next() })
    }

    pub fn is_set_by(self, change: &Override) -> bool {
        match self {
            Self::Method(key) => change.path().starts_with("body.support.") && change.path().ends_with(key),
            Self::Skin => change.path() == self.key(),
        }
    }

    pub fn set(self, body: &str, value: f32) -> Override {
        let path = match self {
            Self::Method(key) => format!("{body}.support.0.{key}"),
            Self::Skin => format!("{body}.stiffness"),
        };
        Override::new(path, format_args!("{value:e}"))
    }
}

pub fn is_solid(method: &str) -> bool {
    ["tetrahedra", "hexahedra"].contains(&method)
}

/// A method's strength, as a multiple of its default. That holds at any resolution, which a spring's own stiffness would not.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub factor: f32,
    /// The share of its height that the body then loses, if it holds together.
    pub sag: Option<f64>,
}

impl Tuning {
    /// Why it is not good enough for the sag that was `wanted`.
    pub fn miss(self, wanted: f64) -> Option<String> {
        let start = format!("it cannot be tuned to a sag of {wanted}");
        match self.sag {
            Some(sag) => ((sag - wanted).abs() > TOLERANCE).then(|| format!("{start}; the nearest is {sag:.3}")),
            None => Some(start),
        }
    }
}

/// The best that it finds. Unless it `can_tune`, that is the default.
pub fn search(wanted: f64, can_tune: bool, mut sag_at: impl FnMut(f32) -> Result<Option<f64>>) -> Result<Tuning> {
    let mut best = Tuning { factor: 1.0, sag: None };
    // How much too far it sags. A body that flies apart counts as too stiff.
    let excess_of = |sag: Option<f64>| sag.map_or(-1.0, |sag| sag - wanted);
    let mut attempt = |factor: f32| -> Result<(f32, f64)> {
        let sag = sag_at(factor)?;
        if excess_of(sag).abs() < excess_of(best.sag).abs() {
            best = Tuning { factor, sag };
        }
        Ok((factor, excess_of(sag)))
    };
    let mut near = attempt(1.0)?;
    let (is_limp, mut far) = (near.1 > 0.0, None::<(f32, f64)>);
    let mut left = if can_tune { SEARCH } else { [0; 2] };
    let mut last = near;
    while last.1.abs() > AIM && left[usize::from(far.is_some())] > 0 {
        left[usize::from(far.is_some())] -= 1;
        last = attempt(match far {
            None => near.0 * if is_limp { 4.0 } else { 0.25 },
            // False position on a logarithmic scale, kept away from the ends so that the bracket always shrinks.
            Some((factor, excess)) => {
                near.0 * (factor / near.0).powf((near.1 / (near.1 - excess)).clamp(0.15, 0.85) as f32)
            }
        })?;
        if (last.1 > 0.0) == is_limp { near = last } else { far = Some(last) }
    }
    Ok(best)
}
