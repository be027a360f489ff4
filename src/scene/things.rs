//! A scene's things: read, counted against the limits before anything is made, and then added to a world.

use glam::Vec3;
use rustc_hash::FxHashSet;

use super::body::NamedRoute;
use super::body_names::{BodyNames, ThingNames};
use super::emitter::EmitterNames;
use super::joints::NamedJoint;
use super::names::{Kind, Named, named};
use super::node::{Node, Read};
use super::shapes::Shapes;
use super::{body, emitter, parents, soft};
use crate::base::check::{self, Checked};
use crate::base::setting::{Codec, Nested, Parsed, Text, Value};
use crate::base::{Invalid, Result, limits};
use crate::forces::{FORCE, ForceDef};
use crate::geometry::{Aabb, REPEAT, Repeat};
use crate::particles::EmitterDef;
use crate::rigid::keys::VEHICLE;
use crate::rigid::{BodyDef, JointDef, VehicleDef};
use crate::soft::{Part, SoftDef, slots_for};
use crate::world::World;

/// A definition, with the names of the bodies that it refers to.
#[derive(Clone)]
pub enum Def {
    Body(BodyDef, Option<NamedRoute>),
    Joint(NamedJoint),
    /// With the name of its chassis.
    Vehicle(VehicleDef, String),
    Force(ForceDef),
    Emitter(EmitterDef, EmitterNames),
    /// With the name of each pin's body.
    Soft(SoftDef, Vec<Option<String>>),
}

#[derive(Clone)]
pub struct Thing {
    pub named: Named,
    pub def: Def,
    pub repeat: Option<Repeat>,
}

impl Def {
    fn read(kind: Kind, table: &Value, shapes: &mut Shapes) -> Parsed<Self> {
        match kind {
            Kind::Body => body::read(table, shapes).map(|(def, route)| Self::Body(def, route)),
            Kind::Spring => NamedJoint::read_spring(table).map(Self::Joint),
            Kind::Joint => NamedJoint::read_joint(table).map(Self::Joint),
            Kind::Vehicle => {
                Ok(Self::Vehicle(VEHICLE.read(table)?, table.read_required("body", |name| Text.read(name))?))
            }
            Kind::Force => FORCE.read(table).map(Self::Force),
            Kind::Emitter => emitter::read(table, shapes).map(|(def, names)| Self::Emitter(def, names)),
            Kind::Soft => soft::read(table, shapes).map(|(def, pin_bodies)| Self::Soft(def, pin_bodies)),
        }
    }

    /// The names of the bodies that it is joined to, rides on or visits.
    pub fn named_bodies(&self) -> Vec<&str> {
        match self {
            Self::Body(_, route) => route.iter().flat_map(NamedRoute::bodies).collect(),
            Self::Joint(joint) => joint.bodies().collect(),
            Self::Vehicle(_, chassis) => vec![chassis],
            Self::Force(_) => Vec::new(),
            Self::Emitter(_, names) => names.body.as_deref().into_iter().collect(),
            Self::Soft(_, pin_bodies) => pin_bodies.iter().flatten().map(String::as_str).collect(),
        }
    }

    fn validate(&self) -> Checked {
        match self {
            Self::Body(def, _) => def.validate(),
            Self::Joint(joint) => joint.def.kind.validate(),
            Self::Vehicle(def, _) => def.validate(),
            Self::Force(def) => def.validate(),
            Self::Emitter(def, _) => def.validate().and(check_names_differ(&def.forces)),
            Self::Soft(def, _) => def.validate().and(check_names_differ(&def.forces)),
        }
    }

    /// Adds a copy, moved by `offset`.
    fn add(&self, world: &mut World, names: &mut ThingNames, name: String, offset: Vec3) -> Result<()> {
        let ThingNames { bodies, emitters } = names;
        match self.clone() {
            Self::Body(def, _) => {
                let id = world.add_body(BodyDef { name: name.clone(), position: def.position + offset, ..def })?;
                bodies.insert(name, id);
                Ok(())
            }
            Self::Joint(joint) => world.add_joint(JointDef { name, ..joint.resolve(world, bodies)? }).map(drop),
            Self::Vehicle(def, chassis) => {
                world.add_vehicle(VehicleDef { name, body: bodies.find("body", &chassis)?, ..def }).map(drop)
            }
            Self::Force(def) => world.add_force(ForceDef { name, ..def }).map(drop),
            Self::Emitter(mut def, names) => {
                def.body = names.body.map(|body| bodies.find_for(&name, "body", &body)).transpose()?;
                if let (Some(parent), Some(wanted)) = (&mut def.parent, names.parent) {
                    parent.emitter = emitters.find_for(&name, parents::KEY, &wanted)?;
                }
                let id =
                    world.add_emitter(EmitterDef { name: name.clone(), position: def.position + offset, ..def })?;
                emitters.insert(name, id);
                Ok(())
            }
            Self::Soft(mut def, pin_bodies) => {
                for (index, (pin, body)) in def.pins.iter_mut().zip(pin_bodies).enumerate() {
                    pin.body =
                        body.map(|body| bodies.find_for(&name, &format!("pins.{index}.body"), &body)).transpose()?;
                }
                let loads = def.loads.iter_mut().map(|load| &mut load.part);
                for part in def.pins.iter_mut().map(|pin| &mut pin.part).chain(loads) {
                    if let Part::Region(region) = part {
                        *region = Aabb { min: region.min + offset, max: region.max + offset };
                    }
                }
                def.cuts.iter_mut().for_each(|cut| cut.position += offset);
                world.add_soft(SoftDef { name, position: def.position + offset, ..def }).map(drop)
            }
        }
    }
}

/// A path finds a force of a list by its name, so no two may share one.
fn check_names_differ(forces: &[ForceDef]) -> Checked {
    let mut names = FxHashSet::default();
    let repeated = forces.iter().position(|force| !force.name.is_empty() && !names.insert(&force.name));
    let Some(index) = repeated else { return Ok(()) };
    let problem = format!("`{}` is the name of an earlier force in this list", forces[index].name);
    Err(Invalid::new(format!("forces.{index}.name"), problem))
}

impl Thing {
    fn read(named: Named, table: &Value, shapes: &mut Shapes) -> Parsed<Self> {
        let def = Def::read(named.kind, table, shapes)?;
        let repeat = table.read_key("repeat", |repeat| Nested(&REPEAT).read_checked(repeat))?;
        def.validate()?;
        Ok(Self { named, def, repeat })
    }

    /// The name of each copy, and how far it is from the first.
    fn copies(&self) -> impl ExactSizeIterator<Item = (String, Vec3)> {
        (0..self.repeat.map_or(1, |repeat| repeat.copies())).map(|number| match self.repeat {
            Some(repeat) => (format!("{}#{number}", self.named.name), repeat.offset(number)),
            None => (self.named.name.clone(), Vec3::ZERO),
        })
    }

    pub fn add(&self, world: &mut World, names: &mut ThingNames) -> Result<()> {
        self.copies().try_for_each(|(name, offset)| self.def.add(world, names, name, offset))
    }

    /// Sets its route, once every body that this may name is in the world.
    pub fn set_route(&self, world: &mut World, bodies: &BodyNames) -> Result<()> {
        let Def::Body(_, Some(route)) = &self.def else { return Ok(()) };
        self.copies()
            .try_for_each(|(name, _)| world.set_route(bodies.find("name", &name)?, Some(route.resolve(bodies)?)))
    }
}

/// What the things so far add up to.
#[derive(Default)]
struct Totals {
    things: u64,
    particles: u64,
    soft_points: u64,
    names: FxHashSet<String>,
}

impl Totals {
    fn add(&mut self, thing: &Thing) -> Checked {
        let copies = thing.copies().len() as u64;
        let count = |total: &mut u64, each: u64, most: u64, what: &str, key: &str| {
            *total += each * copies;
            let key = if thing.repeat.is_some() { "repeat" } else { key };
            check::that(*total <= most, key, format_args!("brings the scene to {total} {what}; the most is {most}"))
        };
        count(&mut self.things, 1, limits::THINGS, "things", "name")?;
        match &thing.def {
            Def::Emitter(def, _) => {
                count(&mut self.particles, def.count.into(), limits::PARTICLES, "particles", "count")?
            }
            Def::Soft(def, _) => {
                count(&mut self.soft_points, slots_for(&def.shape), limits::SOFT_POINTS, "soft points", "shape")?
            }
            _ => {}
        }
        let family = thing.repeat.map(|_| thing.named.name.clone());
        let mut names = family.into_iter().chain(thing.copies().map(|(name, _)| name));
        match names.find_map(|name| self.names.replace(name)) {
            Some(name) => Err(Invalid::new("name", format!("`{name}` is the name of something else too"))),
            None => Ok(()),
        }
    }
}

/// Reads every thing from `scene`, which is the value of `root`.
pub fn read(root: &Node, scene: &Value, shapes: &mut Shapes) -> Read<Vec<Thing>> {
    let mut totals = Totals::default();
    let read = |named: Named| {
        let thing = Thing::read(named.clone(), named.table(scene), shapes);
        let counted = thing.and_then(|thing| totals.add(&thing).map(|()| thing));
        counted.map_err(|invalid| named.blame(root, invalid))
    };
    let mut things = named(root).into_iter().map(read).collect::<Read<_>>()?;
    parents::put_first(&mut things, root).map(|()| things)
}
