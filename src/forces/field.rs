//! What the generators do at a place. The twin of `shaders/forces/field.wgsl`.

use glam::UVec4;

use super::gusts::gust;
use super::table::{ATTRACTOR, BIRTH_BURST, Force, TIMED_BURST, VORTEX, WIND};
use crate::gpu::{Arena, Quad};
use crate::lanes::random::Random;
use crate::lanes::*;

/// Nearer than this (m²) is a burst's very centre.
pub const CENTER: f32 = 1e-14;

/// Points that feel the field for a step.
pub struct Probe<S: Simd> {
    pub start: V3<S>,
    /// Where they will be half way through it.
    pub middle: V3<S>,
    /// How much of the step they exist for (s).
    pub span: F<S>,
    /// Tells them apart, for random directions.
    pub number: U<S>,
}

pub struct Field<S: Simd> {
    /// m/s².
    pub acceleration: V3<S>,
    /// The air's velocity (m/s).
    pub air: V3<S>,
    /// Velocity gained at the start of the step (m/s).
    pub kick: V3<S>,
}

#[inline(always)]
fn fade<S: Simd>(force: &Force, distance: F<S>) -> F<S> {
    (1.0 - distance * force.inverse_range).at_least(0.0)
}

#[inline(always)]
fn burst<S: Simd>(force: &Force, position: V3<S>, number: U<S>) -> V3<S> {
    let offset = position - force.position;
    let distance = offset.safe_length();
    let anywhere = Random::new(force.key, number).in_cap(2.0);
    let away = (offset * (1.0 / distance)).or(offset.dot(offset).simd_gt(CENTER), anywhere);
    away * (fade(force, distance) * force.strength)
}

#[inline(always)]
fn vortex<S: Simd>(force: &Force, position: V3<S>) -> V3<S> {
    let (offset, axis) = (position - force.position, V3::splat(position.simd(), force.vector));
    let radial = offset - axis * offset.dot(axis);
    let distance = radial.safe_length();
    let swirl = (axis.cross(radial) * force.strength - radial * force.pull) * (1.0 / distance);
    (swirl + force.vector * force.lift) * fade(force, distance)
}

#[inline(always)]
fn wind<S: Simd>(force: &Force, position: V3<S>, time: f32) -> V3<S> {
    let mut air = V3::splat(position.simd(), force.vector);
    if force.strength > 0.0 {
        air += gust(force, position, time);
    }
    if force.inverse_range > 0.0 {
        air = air * fade(force, (position - force.position).length());
    }
    air
}

#[inline(always)]
fn attractor<S: Simd>(force: &Force, position: V3<S>) -> V3<S> {
    let offset = position - force.position;
    let distance = offset.safe_length();
    offset * (fade(force, distance) * -force.strength / distance)
}

/// The forces of the world and of one owner.
#[derive(Clone, Copy)]
pub struct Forces<'a>([&'a [Force]; 2]);

impl<'a> Forces<'a> {
    pub fn new(tables: &'a [Quad], lists: UVec4) -> Self {
        Self([Arena::slice(tables, lists.x, lists.y), Arena::slice(tables, lists.z, lists.w)])
    }
}

/// The sum of `forces` in the step numbered `step`, whose middle is at `time`.
#[inline(always)]
pub fn field<S: Simd>(forces: Forces<'_>, probe: &Probe<S>, step: u32, time: f32) -> Field<S> {
    let zero = V3::zero(probe.start.simd());
    let mut sum = Field { acceleration: zero, air: zero, kick: zero };
    for list in forces.0 {
        for force in list {
            match force.kind {
                VORTEX => sum.acceleration += vortex(force, probe.middle),
                WIND => sum.air += wind(force, probe.middle, time),
                ATTRACTOR => sum.acceleration += attractor(force, probe.middle),
                TIMED_BURST if force.step == step => {
                    sum.kick += burst(force, probe.start, probe.number).only(probe.span.simd_ge(force.lead));
                }
                _ => {}
            }
        }
    }
    sum
}

/// The velocity that an emitter's own bursts give a particle born at `position`.
#[inline(always)]
pub fn birth_kick<S: Simd>(forces: Forces<'_>, position: V3<S>, number: U<S>) -> V3<S> {
    let mut sum = V3::zero(position.simd());
    for force in forces.0[1] {
        if force.kind == BIRTH_BURST {
            sum += burst(force, position, number);
        }
    }
    sum
}
