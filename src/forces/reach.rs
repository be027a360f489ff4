//! Where a generator acts, which is what an edit of it must wake.

use glam::Vec3;

use super::{ForceDef, ForceKind};
use crate::geometry::Aabb;

impl ForceDef {
    /// The box outside which this force of the world leaves rigid bodies alone; or none, if it leaves them all alone.
    /// A burst has none, since the step in which it fires does its own waking.
    pub(crate) fn reach(&self) -> Option<Aabb> {
        if !self.enabled || self.needs_gpu() || matches!(self.kind, ForceKind::Burst { .. }) {
            return None;
        }
        let Some(range) = self.range else { return Some(Aabb::EVERYTHING) };
        let near = Aabb::around(self.position.unwrap_or_default(), Vec3::splat(range));
        let ForceKind::Vortex { axis, .. } = self.kind else { return Some(near) };
        // A vortex fades from its axis, which has no end.
        let endless = axis.cmpne(Vec3::ZERO);
        Some(Aabb {
            min: Vec3::select(endless, Aabb::EVERYTHING.min, near.min),
            max: Vec3::select(endless, Aabb::EVERYTHING.max, near.max),
        })
    }

    /// Whether it is the same at each place throughout a step between these two times (s), as it was in the step before.
    pub(crate) fn is_steady(&self, [start, end]: [f64; 2]) -> bool {
        match self.kind {
            _ if !self.enabled => true,
            ForceKind::Burst { time, .. } => time.is_none_or(|time| (time - start).abs() > 1.5 * (end - start)),
            ForceKind::Wind { turbulence, .. } => turbulence == 0.0,
            ForceKind::Vortex { .. } | ForceKind::Attractor { .. } => true,
            ForceKind::Custom(_) => false,
        }
    }

    /// Whether it does just what `other` does.
    pub(crate) fn acts_like(&self, other: &Self) -> bool {
        let Self { kind, enabled, position, range, name: _, user_data: _, _growth } = self;
        (kind, enabled, position, range) == (&other.kind, &other.enabled, &other.position, &other.range)
    }
}
