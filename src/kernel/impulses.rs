//! The log of the impulses that soft bodies and grains exchange with things that report their contacts: a sum for each pair, in each
//! step. Sums are in fixed point, so the order of their terms changes no bit. The twin of `shaders/kernel/impulses.wgsl`.
//!
//! On the device it is a hash table at the end of the `atomics`, which is read back after each step with no wait.

use std::sync::{Mutex, PoisonError};

use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;

use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Fetch, Gpu, Spares};
use crate::lanes::*;

/// Set in the name of a thing that reports its contacts.
pub const REPORTED: u32 = 1 << 30;
/// Set in the name that an emitter has in this log. A soft body's is its frame with `SOFT_NAME`, and a rigid body's is its number.
pub const EMITTER_NAME: u32 = 1 << 29;
/// The units in 1 N·s, or in 1 N·m·s.
const SCALE: f64 = (1u64 << 32) as f64;
/// A slot has two names, and then each sum as two words, low first.
const SLOT_WORDS: u32 = 2 + 2 * TERMS as u32;
const TERMS: usize = 10;
/// The table has this many slots for each thing that reports, within these bounds.
const SLOTS_PER_REPORTER: u32 = 32;
const SLOTS: [u32; 2] = [256, 16_384];

/// Whether the impulses between the things of these names are logged. A name of 0 is nothing's.
#[inline(always)]
pub fn is_logged(giver: u32, taker: u32) -> bool {
    (giver | taker) & REPORTED != 0 && giver != 0 && taker != 0 && giver != taker
}

/// Of the impulses J that one thing gave another at the points p: ΣJ, Σp×J, Σ|J|·p and Σ|J|.
#[derive(Clone, Copy, Default)]
pub struct ImpulseSum([i64; TERMS]);

impl ImpulseSum {
    fn of(impulse: Vec3, point: Vec3) -> Self {
        let ([x, y, z], size) = (impulse.to_array(), impulse.length());
        let ([u, v, w], [a, b, c]) = (point.cross(impulse).to_array(), (point * size).to_array());
        Self([x, y, z, u, v, w, a, b, c, size].map(|term| (f64::from(term) * SCALE) as i64))
    }

    pub fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = own.wrapping_add(other));
    }

    /// What the other thing gave back.
    pub fn reversed(mut self) -> Self {
        self.0[..6].iter_mut().for_each(|term| *term = term.wrapping_neg());
        self
    }

    fn vector(&self, first: usize) -> DVec3 {
        DVec3::from_array([0, 1, 2].map(|axis| self.0[first + axis] as f64 / SCALE))
    }

    /// N·s.
    pub fn impulse(&self) -> Vec3 {
        self.vector(0).as_vec3()
    }

    /// N·m·s.
    pub fn moment_about(&self, center: Vec3) -> Vec3 {
        (self.vector(3) - center.as_dvec3().cross(self.vector(0))).as_vec3()
    }

    /// Their mean place, weighted by their sizes (m). None if they were too slight to count.
    pub fn point(&self) -> Option<Vec3> {
        (self.0[9] > 0).then(|| (self.vector(6) * (SCALE / self.0[9] as f64)).as_vec3())
    }
}

/// By the names of the giver and the taker.
pub type ImpulseSums = FxHashMap<[u32; 2], ImpulseSum>;

/// What the CPU's threads add up in a step.
#[derive(Default)]
pub struct StepImpulses(Mutex<ImpulseSums>);

impl StepImpulses {
    /// Each is the names of the giver and the taker, the impulse, and its point.
    pub fn add(&self, impulses: impl Iterator<Item = ([u32; 2], Vec3, Vec3)>) {
        let mut sums = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (names, impulse, point) in impulses.filter(|&([giver, taker], ..)| is_logged(giver, taker)) {
            sums.entry(names).or_default().add(ImpulseSum::of(impulse, point));
        }
    }

    /// The same for `lanes`, each of which has its own giver and taker.
    #[inline(always)]
    pub fn add_lanes<S: Simd>(&self, names: [U<S>; 2], impulses: V3<S>, points: V3<S>, lanes: Mask<S>) {
        if lanes.any_true() {
            self.add(
                each_lane(lanes).map(|lane| ([names[0][lane], names[1][lane]], impulses.lane(lane), points.lane(lane))),
            );
        }
    }

    pub fn finish(self) -> LoggedImpulses {
        LoggedImpulses::Here(self.0.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Those of one step.
pub enum LoggedImpulses {
    Here(ImpulseSums),
    Coming(Fetch<u32>),
}

impl LoggedImpulses {
    /// The sums, and whether any pair found no room in the device's table.
    pub fn finish(self, spares: &mut Spares) -> Result<(ImpulseSums, bool)> {
        let words = match self {
            Self::Here(sums) => return Ok((sums, false)),
            Self::Coming(read) => read.finish_keeping(spares)?,
        };
        let slots = words[1..].chunks_exact(SLOT_WORDS as usize).filter(|slot| slot[1] != 0);
        let sum = |words: &[u32]| {
            std::array::from_fn(|term| (u64::from(words[2 * term]) | u64::from(words[2 * term + 1]) << 32) as i64)
        };
        Ok((slots.map(|slot| ([slot[0], slot[1]], ImpulseSum(sum(&slot[2..])))).collect(), words[0] != 0))
    }
}

/// Where the table is among the words of the device's `atomics`. Its first word says whether it has overflowed.
#[derive(Clone, Copy)]
pub struct ImpulseTable {
    pub first: u32,
    pub slots: u32,
}

impl ImpulseTable {
    /// For a world in which so many things report.
    pub fn slots_for(reporters: u32) -> u32 {
        if reporters == 0 {
            0
        } else {
            reporters.saturating_mul(SLOTS_PER_REPORTER).clamp(SLOTS[0], SLOTS[1]).next_power_of_two()
        }
    }

    pub fn words(self) -> u32 {
        if self.slots == 0 { 0 } else { 1 + self.slots * SLOT_WORDS }
    }

    fn bytes(self) -> [u64; 2] {
        [self.first, self.words()].map(|words| u64::from(words) * size_of::<u32>() as u64)
    }

    pub fn clear(self, gpu: &Gpu, atomics: &wgpu::Buffer) {
        let ([offset, size], mut encoder) = (self.bytes(), gpu.encoder());
        encoder.clear_buffer(atomics, offset, Some(size));
        gpu.queue().submit([encoder.finish()]);
    }

    /// Starts to read it, and leaves its words empty for whatever has them in the next step.
    pub fn take(self, gpu: &Gpu, atomics: &wgpu::Buffer, spares: &mut Spares) -> LoggedImpulses {
        let [offset, size] = self.bytes();
        let read = Fetch::start(gpu, atomics, offset, size, spares);
        self.clear(gpu, atomics);
        LoggedImpulses::Coming(read)
    }
}

/// `is_logged` and `log_impulse`, for the shaders of a world in which nothing reports.
pub(super) const UNLOGGED: &str = wgsl!("kernel/unlogged.wgsl");

/// Has a simulation shader keep the log.
pub fn with_impulse_log(mut shader: Shader) -> Shader {
    shader.source = shader.source.replacen(UNLOGGED, "", 1);
    shader.constant("REPORTED", REPORTED).constant("IMPULSE_SLOT_WORDS", SLOT_WORDS).file(wgsl!("kernel/impulses.wgsl"))
}
