//! What a saved game holds of the rigid bodies besides their state: their definitions, and what was worked out when each was added.

use serde::{Deserialize, Serialize};

use crate::base::registry::{Registry, Saved};
use crate::base::{Error, Result};
use crate::rigid::solver::JointFrame;
use crate::rigid::{ActiveRegion, Bodies, BodyDef, BodyId, JointDef, JointId, Route, VehicleDef, VehicleId};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    def: BodyDef,
    route: Option<Route>,
    /// Those that hold, in the order in which it came by them.
    joints: Vec<JointId>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Joint {
    def: JointDef,
    /// As it was added, wherever its bodies then were.
    frames: [JointFrame; 2],
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definitions {
    bodies: Saved<BodyId, Body>,
    joints: Saved<JointId, Joint>,
    vehicles: Saved<VehicleId, VehicleDef>,
    region: Option<ActiveRegion>,
}

impl Bodies {
    pub fn definitions(&self) -> Definitions {
        Definitions {
            bodies: self.store.save(|id, body| Body {
                def: body.properties.def.clone(),
                route: self.route(id).cloned(),
                joints: body.joints.clone(),
            }),
            joints: self
                .joints
                .save(|_, joint| Joint { def: joint.def.clone(), frames: joint.first_frames.unwrap_or(joint.frames) }),
            vehicles: self.vehicles.save(|_, vehicle| vehicle.def.clone()),
            region: self.active_region(),
        }
    }

    /// Fills an empty set of bodies. Shapes that `earlier` has prepared are shared with it.
    pub fn define(&mut self, saved: &Definitions, earlier: &Self) -> Result<()> {
        self.shapes = earlier.shapes.clone();
        self.store = Registry::awaiting(&saved.bodies).ok_or(Error::StaleHandle)?;
        self.joints = Registry::awaiting(&saved.joints).ok_or(Error::StaleHandle)?;
        self.vehicles = Registry::awaiting(&saved.vehicles).ok_or(Error::StaleHandle)?;
        saved.bodies.things.iter().try_for_each(|(_, body)| self.add(body.def.clone()).map(drop))?;
        for (id, Joint { def, frames }) in &saved.joints.things {
            self.add_joint(def.clone())?;
            self.joints[*id].frames = *frames;
            self.joints[*id].first_frames = None;
        }
        for (id, Body { route, joints, .. }) in &saved.bodies.things {
            route.iter().try_for_each(|route| self.set_route(*id, Some(route.clone())))?;
            self.store[*id].joints.sort_by_key(|own| joints.iter().position(|saved| saved == own));
        }
        saved.vehicles.things.iter().try_for_each(|(_, def)| self.add_vehicle(def.clone()).map(drop))?;
        self.set_active_region(saved.region)
    }
}
