//! What a soft body is cut with.

use glam::Vec3;

use crate::base::check::{self, Checked};
use crate::soft::Cut;

/// A part of a plane, in the world. It cuts every spring that passes through it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Blade {
    /// All of a plane.
    Plane {
        /// One of its points (m).
        position: Vec3,
        /// Across it.
        normal: Vec3,
    },
    /// What is near a point of a plane.
    Disc {
        /// Its centre (m).
        position: Vec3,
        /// Across it.
        normal: Vec3,
        /// m.
        radius: f32,
    },
    /// What a knife sweeps as it turns about its handle.
    Stroke {
        /// m.
        handle: Vec3,
        /// Where its tip starts, and where it ends (m).
        tips: [Vec3; 2],
    },
}

impl From<&Cut> for Blade {
    fn from(&Cut { position, normal, range, .. }: &Cut) -> Self {
        range.map_or(Self::Plane { position, normal }, |radius| Self::Disc { position, normal, radius })
    }
}

impl Blade {
    pub(super) fn validate(&self) -> Checked {
        match *self {
            Self::Plane { position, normal } => {
                check::vector("position", position)?;
                check::that(check::is_direction(normal), "normal", check::NO_DIRECTION)
            }
            Self::Disc { position, normal, radius } => {
                Self::Plane { position, normal }.validate()?;
                check::range("radius", radius, 0.0..=f32::INFINITY)
            }
            Self::Stroke { handle, tips } => {
                check::vector("handle", handle).and(tips.into_iter().try_for_each(|tip| check::vector("tips", tip)))
            }
        }
    }

    /// A point of its plane, and a unit normal, which is zero for a stroke that does not move.
    pub(super) fn plane(&self) -> (Vec3, Vec3) {
        match *self {
            Self::Plane { position, normal } | Self::Disc { position, normal, .. } => {
                (position, normal.normalize_or_zero())
            }
            Self::Stroke { handle, tips: [from, to] } => (handle, (from - handle).cross(to - from).normalize_or_zero()),
        }
    }

    /// Whether it has a point of its plane.
    pub(super) fn covers(&self, point: Vec3) -> bool {
        match *self {
            Self::Plane { .. } => true,
            Self::Disc { position, radius, .. } => point.distance(position) <= radius,
            Self::Stroke { handle, tips: [from, to] } => {
                let normal = self.plane().1;
                // Strokes that follow each other overlap a little, so that no spring slips between them.
                let is_inside = |(start, end): (Vec3, Vec3)| {
                    (end - start).normalize().cross(point - start).dot(normal) >= -1e-5 * point.distance(handle)
                };
                [(handle, from), (from, to), (to, handle)].into_iter().all(is_inside)
            }
        }
    }
}
