//! Copies *grains*, the particles that push bodies or collide with each other, to the contact solver and back.
//!
//! The twin of `shaders/particles/grains.wgsl`.

use crate::collision::{Grain, lane_of};
use crate::lanes::LANES;
use crate::particles::records::{Births, Block, Emitter, LIQUID, NEWBORN_LIQUID, PACKED, varied};

/// A block's accelerations and birth times in this step.
pub struct BlockStep {
    pub first_slot: u32,
    pub accelerations: [[f32; LANES]; 3],
    /// How far into the step each is born (s).
    pub waits: [f32; LANES],
    /// s.
    pub dt: f32,
}

pub fn release_grains(
    emitter: &Emitter,
    births: &Births,
    found: &BlockStep,
    block: &Block,
    grains: &mut [Grain; LANES],
) {
    for (lane, grain) in grains.iter_mut().enumerate() {
        let size = varied(block.traits[lane] >> 16, emitter.size_variance);
        *grain = Grain {
            position: lane_of(&block.position, lane),
            radius: if block.traits[lane] == 0 { 0.0 } else { size * emitter.radius },
            velocity: lane_of(&block.velocity, lane),
            inverse_mass: emitter.inverse_mass / (size * size * size),
            acceleration: lane_of(&found.accelerations, lane),
            birth_time: found.waits[lane],
            number: births.number_of(emitter, found.first_slot + lane as u32),
            ..Grain::default()
        };
        if emitter.flags & LIQUID != 0 {
            let is_newborn = block.age[lane] <= found.dt;
            grain.next = if is_newborn { NEWBORN_LIQUID } else { block.traits[lane] >> 16 };
            if grain.birth_time == 0.0 {
                grain.birth_time =
                    if emitter.flags & PACKED == 0 { (found.dt - block.age[lane]).min(0.0) } else { -1e3 };
            }
        }
    }
}

pub fn collect_grains(emitter: &Emitter, grains: &[Grain; LANES], block: &mut Block) {
    for (lane, grain) in grains.iter().enumerate() {
        if grain.radius == 0.0 {
            block.traits[lane] = 0;
            continue;
        }
        if emitter.flags & LIQUID != 0 {
            block.traits[lane] = grain.next << 16 | block.traits[lane] & 0xffff | 1;
        }
        for axis in 0..3 {
            block.position[axis][lane] = grain.position[axis];
            block.velocity[axis][lane] = grain.velocity[axis];
        }
    }
}
