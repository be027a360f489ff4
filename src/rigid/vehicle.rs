//! Vehicles: a rigid chassis on wheels that have no mass. The chassis faces its own +x, with +y up.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::body::displacement_by;
use super::solver::Impulses;
use super::{Bodies, BodyId};
use crate::base::Growth;
use crate::base::check;
use crate::base::{Error, Result};

slotmap::new_key_type! {
    /// Names a vehicle in its world. It goes stale when the vehicle or its chassis is removed.
    pub struct VehicleId;
}

/// One wheel of a vehicle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wheel {
    /// Its centre with the suspension fully compressed, from the chassis's origin and in its axes (m).
    pub position: Vec3,
    /// Whether it turns with the steering.
    pub steers: bool,
    /// Whether the engine turns it.
    pub drives: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

/// What a driver does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    /// From -1, full reverse, to 1.
    pub throttle: f32,
    /// From -1, full right, to 1, full left.
    pub steering: f32,
    /// From 0 to 1.
    pub brake: f32,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

/// Wheels, suspension and an engine for a dynamic body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VehicleDef {
    /// A name for people. One is made up if this is empty.
    pub name: String,
    /// The chassis.
    pub body: BodyId,
    /// Its wheels.
    pub wheels: Vec<Wheel>,
    /// Of each wheel (m).
    pub wheel_radius: f32,
    /// How far each wheel hangs below its `position` with no load (m).
    pub travel: f32,
    /// Of each spring (N/m). By default the chassis rests 40% into the travel.
    pub stiffness: Option<f32>,
    /// Of each spring (N·s/m). By default it is half of critical.
    pub damping: Option<f32>,
    /// Of the tyres. A contact uses the geometric mean of this and the ground's.
    pub friction: f32,
    /// Rolling is resisted by a force of this × the load.
    pub rolling_resistance: f32,
    /// At full throttle from rest, over all driven wheels (N). By default it gives 4 m/s².
    pub engine_force: Option<f32>,
    /// The engine's force falls with the square of speed, to nothing at this one (m/s).
    pub top_speed: f32,
    /// Over all wheels (N). By default it gives 9 m/s², if the tyres hold.
    pub brake_force: Option<f32>,
    /// At full lock (rad).
    pub steering_angle: f32,
    /// The controls from each world time (s) on, in order of time.
    pub plan: Vec<(f64, Controls)>,
    /// A number for the program's own use. The engine only keeps it and hands it back.
    pub user_data: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for VehicleDef {
    fn default() -> Self {
        Self {
            name: String::new(),
            body: BodyId::default(),
            wheels: Vec::new(),
            wheel_radius: 0.35,
            travel: 0.3,
            stiffness: None,
            damping: None,
            friction: 2.0,
            rolling_resistance: 0.015,
            engine_force: None,
            top_speed: 40.0,
            brake_force: None,
            steering_angle: 30f32.to_radians(),
            plan: Vec::new(),
            user_data: 0,
            _growth: Growth,
        }
    }
}

/// One wheel, as the last step found it.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct WheelState {
    /// How far its suspension is compressed (m); 0 in the air.
    pub compression: f32,
    /// The force that it bears (N).
    pub load: f32,
    /// To the left (rad).
    pub steering: f32,
    /// How far it has rolled forward, within one turn (rad).
    pub roll: f32,
}

/// A vehicle after a finished step.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct VehicleState {
    /// Along the way that it faces (m/s).
    pub speed: f32,
    /// Its wheels.
    pub wheels: Vec<WheelState>,
}

pub struct Vehicle {
    pub def: VehicleDef,
    pub controls: Controls,
    /// The number of the plan's entries that have been applied or overridden.
    pub planned: usize,
    pub wheels: Vec<(WheelState, Impulses)>,
}

impl Vehicle {
    /// A wheel's steering angle (rad), by Ackermann's geometry: the axles of all steered wheels point at one centre,
    /// which is in line with the unsteered axle.
    pub(super) fn steering(&self, wheel: &Wheel) -> f32 {
        let mean = |steers: bool| {
            let places = self.def.wheels.iter().filter(|wheel| wheel.steers == steers).map(|wheel| wheel.position.x);
            places.clone().sum::<f32>() / places.count() as f32
        };
        let angle = self.controls.steering * self.def.steering_angle;
        let axle = mean(false);
        let curvature = libm::tanf(angle) / (mean(true) - axle).abs();
        match (wheel.steers, curvature.is_finite()) {
            (false, _) => 0.0,
            (true, false) => angle,
            (true, true) => libm::atan2f((wheel.position.x - axle) * curvature, 1.0 + wheel.position.z * curvature),
        }
    }

    /// Where each wheel is, and how it is turned, on a chassis at `position`.
    pub fn wheel_poses(&self, position: Vec3, rotation: Quat) -> impl Iterator<Item = (Vec3, Quat)> {
        self.def.wheels.iter().zip(&self.wheels).map(move |(wheel, (state, _))| {
            let center = wheel.position - Vec3::Y * (self.def.travel - state.compression);
            (
                position + rotation * center,
                rotation * displacement_by(Vec3::Y * state.steering) * displacement_by(Vec3::Z * -state.roll),
            )
        })
    }
}

impl Bodies {
    pub fn add_vehicle(&mut self, def: VehicleDef) -> Result<VehicleId> {
        def.validate()?;
        check::that(self.get(def.body)?.is_dynamic(), "body", "a chassis must be dynamic")?;
        self.wake_edited(def.body);
        let wheels = vec![Default::default(); def.wheels.len()];
        Ok(self.vehicles.insert(Vehicle { def, controls: Controls::default(), planned: 0, wheels }))
    }

    pub fn remove_vehicle(&mut self, id: VehicleId) -> Result<()> {
        let vehicle = self.vehicles.remove(id).ok_or(Error::StaleHandle)?;
        self.wake_edited(vehicle.def.body);
        Ok(())
    }

    pub fn drive(&mut self, id: VehicleId, controls: Controls) -> Result<()> {
        controls.validate()?;
        let vehicle = self.vehicles.get_mut(id).ok_or(Error::StaleHandle)?;
        let (changed, body) = (vehicle.controls != controls, vehicle.def.body);
        vehicle.controls = controls;
        vehicle.planned = vehicle.def.plan.len();
        if changed {
            self.wake_edited(body);
        }
        Ok(())
    }

    pub fn vehicle_state(&self, id: VehicleId) -> Result<VehicleState> {
        let vehicle = self.vehicles.get(id).ok_or(Error::StaleHandle)?;
        let chassis = &self.store[vehicle.def.body];
        Ok(VehicleState {
            speed: chassis.velocity.dot(chassis.rotation * Vec3::X),
            wheels: vehicle.wheels.iter().map(|wheel| wheel.0).collect(),
        })
    }

    /// Applies the planned controls that are due in the step whose middle is at `time`.
    pub(super) fn follow_plans(&mut self, time: f64) {
        let mut changed = Vec::new();
        for vehicle in self.vehicles.values_mut() {
            while let Some(&(_, controls)) = vehicle.def.plan.get(vehicle.planned).filter(|(due, _)| *due <= time) {
                vehicle.controls = controls;
                vehicle.planned += 1;
                changed.push(vehicle.def.body);
            }
        }
        changed.into_iter().for_each(|body| self.wake_edited(body));
    }
}
