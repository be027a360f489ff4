//! The active region: outside it, bodies are parked.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::body::Activity;
use super::keys::ACTIVE_REGION;
use super::{Bodies, Target};
use crate::base::Growth;
use crate::base::{Result, check};
use crate::geometry::Aabb;

/// The cells across the region's radius. The region changes, and is searched, only when its centre enters another.
const CELLS: f32 = 4.0;

/// A cube around a moving point, made of whole cells of a quarter of its `radius`.
///
/// A group of touching or joined bodies whose centres are all outside it is *parked*: it costs nothing, and goes on
/// exactly as it was when the region returns or something touches it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActiveRegion {
    /// Its middle.
    pub center: Target,
    /// It reaches at least this far along each axis (m).
    pub radius: f32,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Bodies {
    pub fn active_region(&self) -> Option<ActiveRegion> {
        self.region
    }

    pub fn set_active_region(&mut self, region: Option<ActiveRegion>) -> Result<()> {
        if let Some(region) = &region {
            self.check_target(&region.center)?;
            check::vector("active_region.center", region.center.position(&self.store))?;
            ACTIVE_REGION.check(region).map_err(|invalid| invalid.under("active_region"))?;
        }
        self.region = region;
        Ok(())
    }

    /// Moves the region to follow its centre, and resumes the parked bodies that it now contains.
    pub(super) fn move_region(&mut self) {
        let cells = self.region.map_or(Aabb::EVERYTHING, |ActiveRegion { center, radius, .. }| {
            let cell = radius / CELLS;
            Aabb::around(((center.position(&self.store) / cell).floor() + 0.5) * cell, Vec3::splat(radius + cell / 2.0))
        });
        if std::mem::replace(&mut self.active_cells, cells) != cells {
            self.wake_within(&cells, |body| matches!(body.activity, Activity::Parked(_)) && cells.holds(body.center));
        }
    }
}
