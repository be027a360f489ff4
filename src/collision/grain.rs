//! A particle that pushes or piles up, for the length of a step.

use glam::Vec3;

use crate::gpu::Address;
use crate::gpu::shared::{shared, shared_enum};

shared_enum! {
    /// A grain that an impact kills stays for one more substep, in which it hands over the rest of its momentum.
    pub struct GrainFate {
        const ALIVE = 0;
        /// In the substep of the impact.
        const STRUCK = 1;
        /// In the next.
        const DYING = 2;
    }
}

shared! {
    /// The particles' kernel releases it, the contact stages take it through the substeps, and the particles' kernel takes it back.
    #[repr(align(64))]
    pub struct Grain {
        pub position: Vec3,
        /// 0 in an empty slot (m).
        pub radius: f32,
        pub velocity: Vec3,
        /// 1/kg.
        pub inverse_mass: f32,
        /// By everything but contact, throughout the step (m/s²).
        pub acceleration: Vec3,
        /// How far into the step it is born (s); 0 if it was born before, or for a liquid, minus its age.
        pub birth_time: f32,
        /// Its place among its emitter's births.
        pub number: u32,
        /// On the device, 1 more than the index of the next grain in its bucket of the grid. A liquid's keeps two bytes
        /// here: its density, in 255ths of that at rest; and below that, how near it is to a body that it pushes.
        pub next: u32,
        pub contact_body: Address,
        pub fate: GrainFate,
    }
}
