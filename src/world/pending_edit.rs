//! A copy of the definition that a path leads into. It is changed first, and then handed to the world's typed setter.

use glam::Vec3;

use super::{ForceId, ForceRef, ThingId, WORLD, World, WorldDef};
use crate::appearance::{LOOK, LookDef};
use crate::base::check::Checked;
use crate::base::setting::{Access, path};
use crate::base::{Editor, Result};
use crate::forces::{FORCE, ForceDef};
use crate::particles::{EMITTER, EmitterDef, EmitterId};
use crate::rigid::keys::{ACTIVE_REGION, BODY, CLIP, ROUTE, VEHICLE};
use crate::rigid::{ActiveRegion, BodyDef, BodyId, JointDef, JointId, Route, VehicleDef, VehicleId};
use crate::soft::{SOFT, SoftDef, SoftId};

/// There is a variant for each typed setter.
#[derive(Clone)]
pub enum PendingEdit {
    World(WorldDef),
    Look(LookDef),
    ActiveRegion(ActiveRegion),
    Body(BodyId, BodyDef),
    /// The definition has the body's present pose in place of its first.
    Pose(BodyId, BodyDef),
    /// The definition has the body's present velocity and spin in place of its first.
    Velocity(BodyId, BodyDef),
    /// The path leads into the shape of a body that plays a clip.
    Clip(BodyId, BodyDef),
    Route(BodyId, Route),
    Joint(JointId, JointDef),
    Vehicle(VehicleId, VehicleDef),
    Force(ForceId, ForceDef),
    Emitter(EmitterId, EmitterDef),
    Soft(SoftId, SoftDef),
}

impl PendingEdit {
    /// Of what `steps` lead to in a thing, or else in `[world]`.
    pub fn of(world: &World, thing: Option<ThingId>, steps: &[&str]) -> Result<Self> {
        thing.map_or_else(|| Self::of_world(world, steps), |thing| Self::of_thing(world, thing, steps))
    }

    /// Of what `steps` lead to in `[world]`.
    pub fn of_world(world: &World, steps: &[&str]) -> Result<Self> {
        Ok(match steps {
            [key @ "active_region", _, ..] => {
                Self::ActiveRegion(world.bodies.active_region().ok_or_else(|| path::has_no_parts().under(key))?)
            }
            [path::LOOK, _, ..] => Self::Look(world.look.clone()),
            _ => Self::World(world.def.clone()),
        })
    }

    /// Of what `steps` lead to in a thing.
    pub fn of_thing(world: &World, thing: ThingId, steps: &[&str]) -> Result<Self> {
        Ok(match thing {
            ThingId::Body(id) => Self::of_body(world, id, steps)?,
            ThingId::Joint(id) => Self::Joint(id, world.joint_def(id)?.clone()),
            ThingId::Vehicle(id) => Self::Vehicle(id, world.vehicle_def(id)?.clone()),
            ThingId::Force(id) => Self::Force(id, world.force_def(ForceRef::World(id))?.clone()),
            ThingId::Emitter(id) => Self::Emitter(id, world.emitter_def(id)?.clone()),
            ThingId::Soft(id) => Self::Soft(id, world.soft_def(id)?.clone()),
        })
    }

    fn of_body(world: &World, id: BodyId, steps: &[&str]) -> Result<Self> {
        let def = world.body_def(id)?.clone();
        Ok(match steps {
            ["position" | "rotation", ..] => {
                let now = world.body(id)?;
                Self::Pose(id, BodyDef { position: now.position, rotation: now.orientation, ..def })
            }
            ["velocity" | "spin", ..] => {
                let now = world.body(id)?;
                Self::Velocity(id, BodyDef { velocity: now.velocity, spin: now.spin, ..def })
            }
            ["shape", "clip_speed"] if def.deformation.is_some() => Self::Clip(id, def),
            [key @ "route", _, ..] => {
                Self::Route(id, world.bodies.route(id).ok_or_else(|| path::has_no_parts().under(key))?.clone())
            }
            _ => Self::Body(id, def),
        })
    }

    /// Gets or sets what `steps` lead to. They are those that it was made for.
    pub fn access(&mut self, steps: &[&str], access: Access<'_>) -> Checked {
        let under_first = |invalid: crate::Invalid| invalid.under(steps[0]);
        match self {
            Self::World(def) => WORLD.access(def, steps, access),
            Self::Look(def) => LOOK.access(def, &steps[1..], access.enter(steps[0])),
            Self::ActiveRegion(region) => {
                ACTIVE_REGION.access(region, &steps[1..], access.enter(steps[0])).map_err(under_first)
            }
            Self::Body(_, def) | Self::Pose(_, def) | Self::Velocity(_, def) => BODY.access(def, steps, access),
            Self::Clip(_, def) => CLIP.access(def, &steps[1..], access.enter(steps[0])).map_err(under_first),
            Self::Route(_, route) => ROUTE.access(route, &steps[1..], access.enter(steps[0])).map_err(under_first),
            Self::Joint(_, def) => def.kind.settings().access(def, steps, access),
            Self::Vehicle(_, def) => VEHICLE.access(def, steps, access),
            Self::Force(_, def) => FORCE.access(def, steps, access),
            Self::Emitter(_, def) => EMITTER.access(def, steps, access),
            Self::Soft(_, def) => SOFT.access(def, steps, access),
        }
    }

    /// The one way to write `steps`, which several may name. It fails if they cannot be set.
    pub fn spell(&mut self, steps: &[&str]) -> Result<Vec<String>, crate::Invalid> {
        let mut spelled = Vec::new();
        self.access(steps, Access::Spell(&mut spelled)).map(|()| spelled)
    }

    /// The checks of the whole definition, which its setter will make again.
    pub fn validate(&self) -> Checked {
        match self {
            Self::World(def) => def.validate(),
            Self::Look(def) => def.validate(),
            Self::ActiveRegion(_) | Self::Route(..) => Ok(()),
            Self::Body(_, def) | Self::Pose(_, def) | Self::Velocity(_, def) | Self::Clip(_, def) => def.validate(),
            Self::Joint(_, def) => def.kind.validate(),
            Self::Vehicle(_, def) => def.validate(),
            Self::Force(_, def) => def.validate(),
            Self::Emitter(_, def) => def.validate(),
            Self::Soft(_, def) => def.validate(),
        }
    }

    /// Those of the checks that do not read its shapes.
    pub fn validate_values(&self) -> Checked {
        match self {
            Self::Body(_, def) | Self::Pose(_, def) | Self::Velocity(_, def) | Self::Clip(_, def) => {
                def.validate_values()
            }
            Self::Emitter(_, def) => def.validate_values(),
            Self::Soft(_, def) => def.validate_values(),
            _ => self.validate(),
        }
    }

    /// Whether its key of this `name` changes only what is drawn.
    pub fn is_look(&self, name: &str) -> bool {
        match self {
            Self::Look(_) => true,
            Self::Body(_, def) => BODY.is_look(def, name),
            Self::Emitter(_, def) => EMITTER.is_look(def, name),
            Self::Soft(_, def) => SOFT.is_look(def, name),
            _ => false,
        }
    }

    /// The position of a thing that can be both repeated and moved.
    pub fn position_mut(&mut self) -> Option<&mut Vec3> {
        match self {
            Self::Pose(_, def) => Some(&mut def.position),
            Self::Emitter(_, def) => Some(&mut def.position),
            _ => None,
        }
    }

    pub fn commit(self, world: &mut World, editor: Editor) -> Result<()> {
        match self {
            Self::World(def) => world.edit_def(def, editor),
            Self::Look(def) => world.edit_look(def, editor),
            Self::ActiveRegion(region) => world.set_active_region(Some(region)),
            Self::Body(id, def) | Self::Clip(id, def) => world.edit_body(id, def, editor),
            Self::Pose(id, def) => world.set_pose(id, def.position, def.rotation),
            Self::Velocity(id, def) => world.set_velocity(id, def.velocity, def.spin),
            Self::Route(id, route) => world.bodies.set_route_pace(id, route.speed, route.orbit_radius),
            Self::Joint(id, def) => world.edit_joint(id, def, editor),
            Self::Vehicle(id, def) => world.edit_vehicle(id, def, editor),
            Self::Force(id, def) => world.edit_world_force(id, def, editor),
            Self::Emitter(id, def) => world.edit_emitter(id, def, editor),
            Self::Soft(id, def) => world.edit_soft(id, def, editor),
        }
    }
}
