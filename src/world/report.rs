//! A summary of a world's state.

use glam::{DVec3, Vec3};
use serde::Serialize;

use super::World;
use crate::base::Result;
use crate::contact::Owner;
use crate::geometry::Aabb;
use crate::rigid::{BodyState, VehicleState};
use crate::soft::SoftPoint;

/// The energy of a world (J).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Energy {
    /// Of motion.
    pub kinetic: f64,
    /// Of gravity, from the origin.
    pub potential: f64,
    /// In springs and support.
    pub elastic: f64,
}

/// An emitter in a few numbers. The vectors are over the centres of the living, and zero if there are none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EmitterReport {
    /// The particles alive.
    pub alive: u64,
    /// The particles born so far.
    pub born: u64,
    /// The children of its parent's particles that found no room, and were not born.
    pub dropped: u64,
    /// Their impacts so far, if the emitter reports them.
    pub hits: u64,
    /// Their centre of mass (m).
    pub center: DVec3,
    /// Its velocity (m/s).
    pub velocity: DVec3,
    /// The lowest corner of the box around them (m).
    pub min: Vec3,
    /// The highest corner (m).
    pub max: Vec3,
    /// The speed of the fastest (m/s).
    pub max_speed: f32,
    /// Whether they are grains that sleep. They keep the small velocities that they had.
    pub asleep: bool,
}

/// A soft body in a few numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SoftReport {
    /// The number of its points.
    pub points: u64,
    /// The number of its springs.
    pub springs: u64,
    /// kg.
    pub mass: f32,
    /// Its centre of mass (m).
    pub center: DVec3,
    /// That centre's velocity (m/s).
    pub velocity: DVec3,
    /// The lowest corner of the box around its points (m).
    pub min: Vec3,
    /// The highest corner (m).
    pub max: Vec3,
    /// The speed of its fastest point (m/s).
    pub max_speed: f32,
    /// What it encloses (m³); 0 if it is not closed.
    pub volume: f64,
    /// Whether it sleeps. Its points keep the small velocities that they had.
    pub asleep: bool,
    /// The springs that have broken or been cut.
    pub broken: u64,
    /// The parts of it that are connected.
    pub pieces: u64,
}

/// A world in a few numbers for each thing, beside its name.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The energy of everything.
    pub energy: Energy,
    /// As [`World::warnings`], and a line for anything that has been stopped or is no longer finite.
    pub warnings: Vec<String>,
    /// The rigid bodies.
    pub bodies: Vec<(String, BodyState)>,
    /// The vehicles.
    pub vehicles: Vec<(String, VehicleState)>,
    /// The emitters.
    pub emitters: Vec<(String, EmitterReport)>,
    /// The soft bodies.
    pub soft: Vec<(String, SoftReport)>,
}

/// Sums over a cloud of point masses.
struct Cloud {
    count: u64,
    center: DVec3,
    velocity: DVec3,
    bounds: Aabb,
    max_speed: f32,
}

impl Cloud {
    /// Also adds the cloud's energy, under the acceleration `weight`, to `energy`.
    fn of(points: impl Iterator<Item = (Vec3, Vec3, f32)>, weight: Vec3, energy: &mut Energy) -> Self {
        let mut cloud =
            Self { count: 0, center: DVec3::ZERO, velocity: DVec3::ZERO, bounds: Aabb::EMPTY, max_speed: 0.0 };
        let mut total = 0.0;
        points.for_each(|(position, velocity, mass)| {
            let (mass, squared_speed) = (f64::from(mass), velocity.length_squared());
            cloud.count += 1;
            cloud.center += position.as_dvec3() * mass;
            cloud.velocity += velocity.as_dvec3() * mass;
            cloud.bounds = cloud.bounds.union(Aabb { min: position, max: position });
            cloud.max_speed = cloud.max_speed.max(squared_speed);
            energy.kinetic += 0.5 * mass * f64::from(squared_speed);
            total += mass;
        });
        if cloud.count == 0 {
            return Self { bounds: Aabb::of([Vec3::ZERO]), ..cloud };
        }
        energy.potential -= weight.as_dvec3().dot(cloud.center);
        Self {
            center: cloud.center / total,
            velocity: cloud.velocity / total,
            max_speed: cloud.max_speed.sqrt(),
            ..cloud
        }
    }
}

fn overflow(name: &str, position: DVec3, velocity: DVec3) -> Option<String> {
    let finite = position.is_finite() && velocity.is_finite();
    (!finite).then(|| format!("`{name}` has gone past the range of numbers: lower its forces and speeds"))
}

fn stopped(name: &str) -> String {
    format!("`{name}` was stopped, since its motion went past the range of numbers: lower its forces and speeds")
}

impl World {
    /// Sums everything up. On the GPU path this waits, and reads it all back.
    pub fn report(&mut self) -> Result<Report> {
        self.prepare()?;
        self.systems.contacts.losses.collect(true)?;
        self.systems.particles.tallies.host()?;
        let environment = self.def.environment();
        let mut report = Report { warnings: self.warnings(), ..Report::default() };
        report.bodies.extend(self.bodies.iter().map(|(_, def, state)| (def.name.clone(), state)));
        let halted = self.bodies.store.values().filter(|body| body.is_stopped());
        report.warnings.extend(halted.map(|body| stopped(&body.properties.def.name)));
        for body in self.bodies.store.values().filter(|body| body.is_dynamic()) {
            let (def, mass) = (&body.properties.def, f64::from(body.properties.mass));
            report.energy.kinetic += body.kinetic_energy();
            report.energy.potential -= mass * environment.weight(&def.material).as_dvec3().dot(body.center.as_dvec3());
            report.warnings.extend(overflow(&def.name, body.center.into(), body.velocity.into()));
        }
        report.energy.elastic +=
            self.bodies.joints.values().map(|joint| joint.elastic_energy(&self.bodies.store)).sum::<f64>();
        report.energy.elastic += self.bodies.suspension_energy();
        for (id, def) in self.vehicles() {
            report.vehicles.push((def.name.clone(), self.vehicle(id)?));
        }
        for id in self.emitters() {
            let view = self.systems.particles.view(id)?;
            let points = view.particles().map(|particle| (particle.position, particle.velocity, particle.mass));
            let cloud = Cloud::of(points, environment.weight(&view.def().material), &mut report.energy);
            report.warnings.extend(overflow(&view.def().name, cloud.center, cloud.velocity));
            let Cloud { count: alive, center, velocity, bounds: Aabb { min, max }, max_speed } = cloud;
            let hits = if view.def().report_hits { self.systems.hits.count(id.name())? } else { 0 };
            let (born, asleep) = (view.born(), self.systems.contacts.is_asleep(Owner::Emitter(id)));
            let emitter = EmitterReport {
                alive,
                born,
                dropped: view.dropped(),
                hits,
                center,
                velocity,
                min,
                max,
                max_speed,
                asleep,
            };
            report.emitters.push((view.def().name.clone(), emitter));
        }
        for id in self.soft_bodies() {
            let view = self.systems.soft.view(id)?;
            let weight = environment.weight(&view.def().material);
            let parts = |point: SoftPoint| (point.position, point.velocity, point.mass);
            let Cloud { center, velocity, .. } = Cloud::of(view.nodes().map(parts), weight, &mut report.energy);
            let Cloud { count: points, bounds: Aabb { min, max }, max_speed, .. } =
                Cloud::of(view.points().map(parts), weight, &mut Energy::default());
            report.warnings.extend(overflow(&view.def().name, center, velocity));
            report.warnings.extend(view.is_stopped().then(|| stopped(&view.def().name)));
            report.energy.elastic += view.elastic_energy();
            let (springs, mass, volume) = (view.spring_count() as u64, view.mass(), view.volume());
            let asleep = view.def().enabled && self.systems.contacts.is_asleep(Owner::Soft(id));
            let (broken, pieces) = (view.broken(), view.pieces() as u64);
            let soft = SoftReport {
                points,
                springs,
                mass,
                center,
                velocity,
                min,
                max,
                max_speed,
                volume,
                asleep,
                broken,
                pieces,
            };
            report.soft.push((view.def().name.clone(), soft));
        }
        Ok(report)
    }
}
