//! A scene's camera as a world runs: with its tracks, and moving with what it follows.

use glam::{DVec3, Vec3};

use super::camera::{CameraTable, CameraTrack};
use super::things::Def;
use super::{Camera, Scene, ThingNames};
use crate::base::setting::path;
use crate::base::{Invalid, Result};
use crate::geometry::{Aabb, Shape};
use crate::rigid::{BodyId, Motion};
use crate::world::{ThingId, World, WorldDef};

/// Gives a scene's camera for each frame of one world.
#[derive(Clone)]
pub struct Shot {
    table: CameraTable,
    tracks: Vec<CameraTrack>,
    /// What the camera must see if the scene leaves its place open.
    frame: Aabb,
    /// A count of steps, and what was followed then and where that was.
    remembered: Option<(u64, ThingId, Vec3)>,
}

/// The body, the soft body or the emitter of this name.
pub(super) fn followed(world: &World, name: &str) -> Result<ThingId, Invalid> {
    let can_follow = |thing: &ThingId| matches!(thing, ThingId::Body(_) | ThingId::Soft(_) | ThingId::Emitter(_));
    world.named(name).into_iter().find(can_follow).ok_or_else(|| {
        let known = Vec::from_iter(world.all_names().filter(|name| world.named(name).iter().any(can_follow)));
        Invalid::here(format_args!("no body, soft body or emitter is named `{name:.60}`; {}", path::hint(name, &known)))
    })
}

fn center_of(points: impl Iterator<Item = (Vec3, f32)>) -> Option<Vec3> {
    let add = |(moment, total), (position, mass): (Vec3, f32)| {
        (moment + position.as_dvec3() * f64::from(mass), total + f64::from(mass))
    };
    let (moment, total) = points.fold((DVec3::ZERO, 0.0), add);
    Some((moment / total).as_vec3()).filter(|center| center.is_finite())
}

/// A body's origin, or the centre of mass of a soft body or of an emitter's particles. An emitter that has none is at its source.
fn position_of(world: &mut World, thing: ThingId) -> Result<Vec3> {
    world.finish_step();
    Ok(match thing {
        ThingId::Body(id) => world.body(id)?.position,
        ThingId::Soft(id) => center_of(world.read_soft(id)?.finish()?.iter().map(|point| (point.position, point.mass)))
            .unwrap_or_default(),
        ThingId::Emitter(id) => {
            let particles = world.read_emitter(id)?.finish()?;
            let def = world.emitter_def(id)?;
            let carrier = def.body.and_then(|id| world.body(id).ok());
            let source = carrier.map_or(def.position, |body| body.position + body.orientation * def.position);
            center_of(particles.iter().map(|particle| (particle.position, particle.mass))).unwrap_or(source)
        }
        ThingId::Joint(_) | ThingId::Vehicle(_) | ThingId::Force(_) => Vec3::ZERO,
    })
}

impl Shot {
    /// Notes where the followed thing is, to interpolate from. Call it just before the last step of a frame that has a lag.
    pub fn remember(&mut self, world: &mut World) -> Result<()> {
        world.finish_step();
        let thing = self.followed(world, world.time());
        self.remembered =
            thing.map(|thing| position_of(world, thing).map(|at| (world.steps(), thing, at))).transpose()?;
        Ok(())
    }

    /// The camera `lag` of a step before the world's time. On the GPU path, following a soft body or an emitter reads that back.
    pub fn camera(&self, world: &mut World, lag: f32) -> Result<Camera> {
        let anchor = self.anchor(world, lag)?;
        Ok(self.relative(world, lag).moved(anchor))
    }

    /// The same from what it follows.
    pub(crate) fn relative(&self, world: &World, lag: f32) -> Camera {
        self.table_at(world.time() - f64::from(lag) / world.def().step_rate).fill_in(self.frame)
    }

    /// Where what it follows is, or zero.
    pub(crate) fn anchor(&self, world: &mut World, lag: f32) -> Result<Vec3> {
        world.finish_step();
        let Some(thing) = self.followed(world, world.time() - f64::from(lag) / world.def().step_rate) else {
            return Ok(Vec3::ZERO);
        };
        let now = position_of(world, thing)?;
        let before = self.remembered.filter(|&(steps, known, _)| steps + 1 == world.steps() && known == thing);
        Ok(before.map_or(now, |(.., before)| now.lerp(before, lag)))
    }

    /// What it follows now, and in the step before.
    #[cfg(feature = "viewer")]
    pub(crate) fn subjects(&self, world: &World) -> impl Iterator<Item = ThingId> {
        [0.0, world.def().step_rate.recip()].into_iter().filter_map(|back| self.followed(world, world.time() - back))
    }

    #[cfg(feature = "viewer")]
    pub(crate) fn is_animated(&self) -> bool {
        !self.tracks.is_empty()
    }

    fn table_at(&self, time: f64) -> CameraTable {
        let mut table = self.table.clone();
        self.tracks.iter().for_each(|track| track.apply(&mut table, time));
        table
    }

    fn followed(&self, world: &World, time: f64) -> Option<ThingId> {
        world.named(&self.table_at(time).follow?).first().copied()
    }
}

impl Scene {
    /// The rigid body of `world` that its camera moves with, if it has one.
    pub fn followed_body(&self, world: &World) -> Option<BodyId> {
        let name = self.camera.follow.as_ref()?;
        world.bodies().find(|(_, def)| def.name == *name).map(|(id, _)| id)
    }

    /// Its camera at the world's time. What the scene leaves open is chosen so as to see all of `world`; and, if that has not started,
    /// where its things are about to go.
    pub fn camera(&self, world: &mut World) -> Result<Camera> {
        self.shot(world)?.camera(world, 0.0)
    }

    /// Its camera from now on. What the scene leaves open is chosen once, as [`camera`](Self::camera) does.
    pub fn shot(&self, world: &mut World) -> Result<Shot> {
        world.finish_step();
        let mut shot = Shot {
            table: self.camera.clone(),
            tracks: self.camera_tracks.clone(),
            frame: Aabb::EMPTY,
            remembered: None,
        };
        let around = |radius: f32| Aabb::around(Vec3::ZERO, Vec3::splat(radius));
        shot.frame = match shot.followed(world, world.time()) {
            _ if shot.table_at(world.time()).is_complete() => Aabb::EMPTY,
            Some(ThingId::Body(id)) => around(world.bodies.store[id].bounding_radius * 3.0),
            Some(ThingId::Soft(id)) => around(world.systems.soft.bodies[id].start.size().length()),
            Some(_) => around(self.bounds_of_sampled_particles()?.size().max_element().max(1.0) / 2.0),
            None => self.bounds_to_see(world)?,
        };
        Ok(shot)
    }

    fn bounds_to_see(&self, world: &mut World) -> Result<Aabb> {
        let mut bounds = world.bounds()?;
        if world.steps() == 0 {
            bounds = bounds.union(self.bounds_of_sampled_particles()?);
        }
        for (_, def) in world.bodies() {
            if let Shape::Plane { normal } = def.shape
                && !bounds.is_empty()
            {
                let normal = def.rotation * normal.normalize();
                bounds =
                    bounds.union(Aabb::of([bounds.center() - (bounds.center() - def.position).project_onto(normal)]));
            }
        }
        Ok(bounds)
    }

    /// The box that a few particles of each emitter cross in their first 1.5 s, among the static bodies.
    fn bounds_of_sampled_particles(&self) -> Result<Aabb> {
        const SAMPLE: u32 = 256;
        const STEP_RATE: f64 = 20.0;
        const STEPS: u32 = 30;
        let mut world = World::new(WorldDef { step_rate: STEP_RATE, ..self.world.def.clone() })?;
        let mut added = ThingNames::default();
        for mut thing in self.things.iter().cloned() {
            match &mut thing.def {
                Def::Emitter(def, names) => {
                    let count = def.count.min(SAMPLE);
                    def.trail = None;
                    def.spawn_delay = (def.spawn_delay * f64::from(def.count) / f64::from(count.max(1))).min(1e9);
                    def.count = count;
                    def.mass = def.particle_mass();
                    def.liquid = None;
                    def.fill = false;
                    def.pushes = false;
                    def.self_collides = false;
                    names.body = None;
                    def.forces.retain(|force| !force.needs_gpu());
                }
                Def::Body(def, _) if def.motion() != Motion::Static => continue,
                Def::Force(def) if def.needs_gpu() => continue,
                Def::Force(_) | Def::Body(..) => {}
                _ => continue,
            }
            thing.add(&mut world, &mut added)?;
        }
        (0..STEPS).try_fold(Aabb::EMPTY, |bounds, _| world.step().and(world.bounds()).map(|now| bounds.union(now)))
    }
}
