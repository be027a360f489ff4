//! Reads `[world]`: its declared settings, and then the keys that a [`WorldDef`] does not hold.

use super::body_names::{BodyNames, NamedTarget};
use crate::base::Invalid;
use crate::base::setting::{Codec, Parsed, TIME, Value};
use crate::rigid::ActiveRegion;
use crate::rigid::keys::ACTIVE_REGION;
use crate::world::{SCALE, WORLD, WorldDef};

#[derive(Clone, Default)]
pub struct WorldTable {
    pub def: WorldDef,
    pub duration: Option<f64>,
    pub scale: Option<f64>,
    pub region: Option<NamedRegion>,
}

impl WorldTable {
    pub fn read(table: &Value) -> Parsed<Self> {
        let def = WORLD.read(table)?;
        def.validate()?;
        Ok(Self {
            def,
            duration: table.read_key("duration", |seconds| TIME.read_checked(seconds))?,
            scale: table.read_key("scale", |factor| SCALE.read_checked(factor))?,
            region: table.read_key("active_region", NamedRegion::read)?,
        })
    }
}

/// An active region whose centre may be a name.
#[derive(Clone)]
pub struct NamedRegion {
    pub center: NamedTarget,
    /// All but its centre.
    region: ActiveRegion,
}

impl NamedRegion {
    fn read(table: &Value) -> Parsed<Self> {
        let region = ACTIVE_REGION.read(table)?;
        Ok(Self { center: table.read_required("center", NamedTarget::read)?, region })
    }

    pub fn resolve(&self, bodies: &BodyNames) -> Result<ActiveRegion, Invalid> {
        Ok(ActiveRegion { center: self.center.resolve("active_region.center", bodies)?, ..self.region })
    }
}
