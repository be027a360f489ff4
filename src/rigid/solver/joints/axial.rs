//! A hinge's two limits and its motor. They act about the same axis, so they make one constraint row. A slider's are the same, with metres and newtons
//! for radians and newton metres.
//!
//! The row is solved by an active-set method. Its state says whether the hinge's speed is constrained, and to what;
//! otherwise the motor applies its full torque. After each solve the state is changed if the result contradicts it.

use glam::Vec3;

use crate::rigid::joint::Motor;

/// A hinge that is past a limit is turned back by this share of the violation in each substep, at up to this speed
/// (rad/s).
const RETURN_SHARE: f64 = 0.2;
const RETURN_SPEED: f64 = 10.0;
/// A speed that passes a bound by less than this (rad/s) is put down to rounding.
const SPEED_TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
enum State {
    AtLowerLimit,
    /// The motor pushes forward at full torque. A hinge with no motor is free in this state.
    BelowMotorSpeed,
    AtMotorSpeed,
    /// The motor pushes backward at full torque.
    AboveMotorSpeed,
    AtUpperLimit,
}

#[derive(Clone, Copy)]
pub struct Axial {
    limits: [f64; 2],
    motor_speed: f64,
    /// The largest impulse that the motor gives in a substep (N·m·s).
    motor_impulse: f64,
    /// The lowest and the highest speed that the limits allow now (rad/s).
    speeds: [f64; 2],
    state: State,
    /// The accumulated impulse of the limits and the motor together, in this substep (N·m·s).
    pub impulse: f64,
}

impl Axial {
    /// `last` has the impulses of the lower limit, the upper limit and the motor in the last substep, of `h` seconds.
    pub fn new(limits: Option<[f32; 2]>, motor: Option<Motor>, last: Vec3, h: f32) -> Self {
        let Motor { speed, torque } = motor.unwrap_or(Motor { speed: 0.0, torque: 0.0 });
        let state = match last {
            Vec3 { x: low, .. } if low > 0.0 => State::AtLowerLimit,
            Vec3 { y: high, .. } if high < 0.0 => State::AtUpperLimit,
            Vec3 { z: given, .. } if given >= torque * h => State::BelowMotorSpeed,
            Vec3 { z: given, .. } if given <= -torque * h => State::AboveMotorSpeed,
            _ => State::AtMotorSpeed,
        };
        let limits = limits.map_or([f64::NEG_INFINITY, f64::INFINITY], |limits| limits.map(f64::from));
        let (motor_speed, motor_impulse) = (f64::from(speed), f64::from(torque * h));
        Self { limits, motor_speed, motor_impulse, speeds: limits, state, impulse: last.element_sum().into() }
    }

    pub fn has_motor(&self) -> bool {
        self.motor_impulse > 0.0
    }

    /// Sets the speeds at which a hinge at `angle` would just reach each limit in `h` seconds. One that is past a limit
    /// is turned back if `returns` is set, and otherwise only kept from going farther.
    pub fn set_speed_bounds(&mut self, angle: f64, h: f64, returns: bool) {
        let most_return = if returns { RETURN_SPEED } else { 0.0 };
        let toward = |room: f64| if room >= 0.0 { room / h } else { (room * RETURN_SHARE / h).max(-most_return) };
        let low = -toward(angle - self.limits[0]);
        let high = toward(self.limits[1] - angle);
        self.speeds = [low.min(high), high];
    }

    fn target_speed(&self) -> f64 {
        self.motor_speed.max(self.speeds[0]).min(self.speeds[1])
    }

    /// The speed that the row enforces, if it is in the active set (rad/s).
    pub fn constrained_speed(&self) -> Option<f64> {
        match self.state {
            State::AtLowerLimit => Some(self.speeds[0]),
            State::AtMotorSpeed => Some(self.target_speed()),
            State::AtUpperLimit => Some(self.speeds[1]),
            State::BelowMotorSpeed | State::AboveMotorSpeed => None,
        }
        .filter(|speed| speed.is_finite())
    }

    /// What must be added to `impulse` to make it the motor's full torque; 0 while the speed is constrained.
    pub fn missing_impulse(&self) -> f64 {
        match self.state {
            _ if self.constrained_speed().is_some() => 0.0,
            State::AboveMotorSpeed => -self.motor_impulse - self.impulse,
            _ => self.motor_impulse - self.impulse,
        }
    }

    /// Changes the state if `speed` or the impulse contradicts it, and returns whether it did.
    pub fn update_active_set(&mut self, speed: f64) -> bool {
        let [low, high] = self.speeds;
        let state = if let Some(constrained) = self.constrained_speed() {
            let saturated = |is_behind: bool| if is_behind { self.motor_impulse } else { -self.motor_impulse };
            let side = |is_behind: bool| if is_behind { State::BelowMotorSpeed } else { State::AboveMotorSpeed };
            let slower_is_behind = constrained <= self.motor_speed;
            let faster_is_behind = constrained < self.motor_speed;
            if constrained > low && self.impulse > saturated(slower_is_behind) {
                side(slower_is_behind)
            } else if constrained < high && self.impulse < saturated(faster_is_behind) {
                side(faster_is_behind)
            } else {
                self.state
            }
        } else {
            let past_target = if self.state == State::AboveMotorSpeed {
                self.target_speed() - speed
            } else {
                speed - self.target_speed()
            };
            if self.has_motor() && past_target > SPEED_TOLERANCE {
                State::AtMotorSpeed
            } else if speed < low - SPEED_TOLERANCE {
                State::AtLowerLimit
            } else if speed > high + SPEED_TOLERANCE {
                State::AtUpperLimit
            } else {
                self.state
            }
        };
        std::mem::replace(&mut self.state, state) != state
    }

    /// `impulse`, split into the three parts that [`new`](Self::new) takes.
    pub fn parts(&self) -> Vec3 {
        let motor = self.impulse.clamp(-self.motor_impulse, self.motor_impulse);
        let limits = if self.constrained_speed().is_some() { self.impulse - motor } else { 0.0 };
        glam::DVec3::new(limits.max(0.0), limits.min(0.0), motor).as_vec3()
    }
}
