//! A scene's things: read, counted against the limits before anything is made, and then added to a world.

use glam::Vec3;
use rustc_hash::FxHashSet;

use super::common::Repeat;
use super::names::{Kind, Named, named};
use super::node::{Fault, Node, Read};
use super::roster::Roster;
use super::shapes::Shapes;
use super::table::Table;
use super::{body, emitter, forces, joints, soft, vehicle};
use crate::base::check::Checked;
use crate::base::{Invalid, Result, limits};
use crate::forces::ForceDef;
use crate::geometry::Aabb;
use crate::particles::EmitterDef;
use crate::rigid::{BodyDef, JointDef, VehicleDef};
use crate::soft::{Part, SoftDef, slots_for};
use crate::world::World;

#[derive(Clone)]
pub enum Def {
    Body(BodyDef, Option<body::Tour>),
    Joint(joints::Joint),
    /// With the name of its chassis.
    Vehicle(VehicleDef, String),
    Force(ForceDef),
    /// With the name of the body that it rides on.
    Emitter(EmitterDef, Option<String>),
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
    fn validate(&self) -> Checked {
        match self {
            Self::Body(def, _) => def.validate(),
            Self::Joint(joint) => joint.def.kind.validate(),
            Self::Vehicle(def, _) => def.validate(),
            Self::Force(def) => def.validate(),
            Self::Emitter(def, _) => def.validate(),
            Self::Soft(def, _) => def.validate(),
        }
    }

    /// Adds a copy, moved by `offset`.
    fn add(&self, world: &mut World, roster: &mut Roster, name: String, offset: Vec3) -> Result<()> {
        match self.clone() {
            Self::Body(def, _) => {
                let id = world.add_body(BodyDef { name: name.clone(), position: def.position + offset, ..def })?;
                roster.note(name, id);
                Ok(())
            }
            Self::Joint(joint) => world.add_joint(JointDef { name, ..joint.resolve(world, roster)? }).map(drop),
            Self::Vehicle(def, chassis) => {
                world.add_vehicle(VehicleDef { name, body: roster.find("body", &chassis)?, ..def }).map(drop)
            }
            Self::Force(def) => world.add_force(ForceDef { name, ..def }).map(drop),
            Self::Emitter(def, carrier) => {
                let body = carrier.map(|carrier| roster.find_own("body", &carrier, &name)).transpose()?;
                world.add_emitter(EmitterDef { name, body, position: def.position + offset, ..def }).map(drop)
            }
            Self::Soft(mut def, holders) => {
                for (index, (pin, holder)) in def.pins.iter_mut().zip(holders).enumerate() {
                    pin.body = holder
                        .map(|holder| roster.find_own(&format!("pins.{index}.body"), &holder, &name))
                        .transpose()?;
                }
                let loads = def.loads.iter_mut().map(|load| &mut load.part);
                for part in def.pins.iter_mut().map(|pin| &mut pin.part).chain(loads) {
                    if let Part::Region(region) = part {
                        *region = Aabb { min: region.min + offset, max: region.max + offset };
                    }
                }
                world.add_soft(SoftDef { name, position: def.position + offset, ..def }).map(drop)
            }
        }
    }
}

impl Thing {
    fn read(named: Named, node: &Node, shapes: &mut Shapes) -> Read<Self> {
        let mut repeated = |read: fn(&mut Table<'_>, &mut Shapes) -> Read<Def>| {
            Table::read(node, |table| {
                table.get::<String>("name")?;
                Ok((read(table, shapes)?, table.get("repeat")?))
            })
        };
        let (def, repeat) = match named.kind {
            Kind::Body => repeated(|table, shapes| body::read(table, shapes).map(|(def, tour)| Def::Body(def, tour)))?,
            Kind::Spring => (Def::Joint(Table::read(node, joints::spring)?), None),
            Kind::Joint => (Def::Joint(Table::read_tagged(node, "kind", joints::joint)?), None),
            Kind::Vehicle => (Table::read(node, vehicle::read).map(|(def, chassis)| Def::Vehicle(def, chassis))?, None),
            Kind::Force => (Def::Force(forces::force(node)?), None),
            Kind::Emitter => {
                repeated(|table, shapes| emitter::read(table, shapes).map(|(def, body)| Def::Emitter(def, body)))?
            }
            Kind::Soft => {
                repeated(|table, shapes| soft::read(table, shapes).map(|(def, bodies)| Def::Soft(def, bodies)))?
            }
        };
        def.validate().map_err(|invalid| node.blame(invalid))?;
        Ok(Self { named, def, repeat })
    }

    /// The name of each copy, and how far it is from the first.
    fn copies(&self) -> impl ExactSizeIterator<Item = (String, Vec3)> {
        (0..self.repeat.map_or(1, |repeat| repeat.copies())).map(|number| match self.repeat {
            Some(repeat) => (format!("{}#{number}", self.named.name), repeat.offset(number)),
            None => (self.named.name.clone(), Vec3::ZERO),
        })
    }

    pub fn add(&self, world: &mut World, roster: &mut Roster) -> Result<()> {
        self.copies().try_for_each(|(name, offset)| self.def.add(world, roster, name, offset))
    }

    /// Sets its route, once every body that this may name is in the world.
    pub fn dispatch(&self, world: &mut World, roster: &Roster) -> Result<()> {
        let Def::Body(_, Some(tour)) = &self.def else { return Ok(()) };
        self.copies()
            .try_for_each(|(name, _)| world.set_route(roster.find("name", &name)?, Some(tour.resolve(roster)?)))
    }

    /// Points at the value in the scene that `invalid` is about.
    pub fn blame(&self, root: &Node, invalid: Invalid) -> Fault {
        self.named.node(root).blame(invalid).under(&self.named.name)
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
            crate::base::check::that(
                *total <= most,
                key,
                format_args!("brings the scene to {total} {what}; the most is {most}"),
            )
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

pub fn read(root: &Node, shapes: &mut Shapes) -> Read<Vec<Thing>> {
    let mut totals = Totals::default();
    let read = |named: Named| {
        let (node, name) = (named.node(root), named.name.clone());
        let thing = Thing::read(named, node, shapes).map_err(|fault| fault.under(name))?;
        totals.add(&thing).map_err(|invalid| thing.blame(root, invalid))?;
        Ok(thing)
    };
    named(root).into_iter().map(read).collect()
}
