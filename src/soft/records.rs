//! The structs that the soft-body kernels read and write, on both paths.

use glam::{Quat, UVec4, Vec2, Vec3, Vec4};

use crate::gpu::Address;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;

shared! {
    /// A point mass. Velocity is stored, and not derived from two positions as in PBD: far from the origin that
    /// difference would round gravity away in `f32`.
    #[repr(align(32))]
    pub struct Point {
        /// From its body's origin (m).
        pub position: Vec3,
        /// 1/kg; 0 if it is pinned, and then no kernel changes its velocity.
        pub inverse_mass: f32,
        pub velocity: Vec3,
        /// Always 0.
        pub spare: f32,
    }
}

shared! {
    /// A body's local frame. Clustered shape matching also keeps two for each cluster. The pool of them holds [`Words`] too.
    pub struct Frame {
        /// Follows a free body, so that its points stay near zero where `f32` is fine (m).
        pub origin: Vec3,
        pub spare: f32,
        /// The best fit of the rest shape to the points, kept by shape matching.
        pub rotation: Quat,
    }
}

/// A frame's room, used for eight numbers that a material remembers. A *word* is one of those.
pub type Words = [f32; 8];

/// Flags of a `Body`. It has springs, and their stiffness is not 0.
pub const SPRINGS: u32 = 1;
/// A force generator acts on it, or air drag on its faces.
pub const FIELDS: u32 = 2;
pub const COLLIDES: u32 = 4;
/// No point is pinned to the world, so its origin follows it.
pub const FREE: u32 = 8;
/// It has `pressure-gas`.
pub const GAS: u32 = 16;
/// It has `shape-rotating`.
pub const MATCHING: u32 = 32;
pub const TETHERED: u32 = 64;
/// It has a method with passes of its own.
pub const HAS_PASSES: u32 = 128;
/// It is a lattice of cells. Its surface is embedded in the cells, and collides in place of the nodes.
pub const SOLID: u32 = 256;
/// It is one patch with no passes, so one workgroup runs its whole step unless it is in two-way contact.
pub const SMALL: u32 = 512;
/// Its springs and cells are solved in reverse order in every other substep. A fixed Gauss-Seidel order puts a torque
/// on a stressed body, and the reverse order cancels it; without this a balloon would spin itself up.
pub const ALTERNATES: u32 = 1024;
/// Some of its points are pinned to a body that can move.
pub const ATTACHED: u32 = 2048;
/// No kernel steps it.
pub const ASLEEP: u32 = 4096;
/// Its tethers are followed by their anchors' velocities.
pub const MOVING_TETHERS: u32 = 8192;
/// Its springs have `widths`, and can break.
pub const TEARS: u32 = 16384;
/// They have `lengths` too, and can flow.
pub const YIELDS: u32 = 32768;
/// It has torn apart, so each piece is damped by itself.
pub const IN_PIECES: u32 = 65536;

shared! {
    /// A body's constants. Addresses count quads.
    pub struct Body {
        /// m/s².
        pub gravity: Vec3,
        pub flags: u32,
        /// The address and length of the world's force list, and of its own.
        pub forces: UVec4,
        pub first_point: u32,
        /// Its nodes, padded to a multiple of eight. A solid's embedded points follow these.
        pub slot_count: u32,
        /// The index of its `Frame`.
        pub frame: u32,
        /// Where its topology starts.
        pub topology: Address,
        /// Where its vertex rings are, from the start of its topology.
        pub rings: Address,
        /// Where it keeps values between dispatches, if its step takes several.
        pub scratch: Address,
        pub patch_count: u32,
        /// XPBD's α̃ = α/h² for its springs, where α = 1/stiffness (1/kg).
        pub scaled_compliance: f32,
        /// The share of its velocity relative to the body's rigid motion that a point loses in a step.
        pub damping: f32,
        /// The rate of linear drag (1/s).
        pub drag: f32,
        /// See `Environment::drag_gain`.
        pub drag_gain: f32,
        /// The air's force along a face's normal, over area and squared speed (kg/m³).
        pub face_drag: f32,
        /// The collision radius of each point (m).
        pub thickness: f32,
        /// The square root of its friction.
        pub sqrt_friction: f32,
        pub restitution: f32,
        /// The share of the way to its goal that shape matching takes a point in a substep.
        pub matching: f32,
        /// Pa.
        pub bulk_modulus: f32,
        /// m³.
        pub rest_volume: f32,
        /// The volume at which the gas is at the pressure outside (m³).
        pub gas_volume: f32,
        /// The radius at which a rope or network is drawn (m).
        pub line_radius: f32,
        pub spare: Vec2,
        /// What the log of impulses calls it.
        pub log_name: u32,
        /// A quad for each slot: its tether's anchor, and in `w` the tether's length.
        pub tethers: Address,
        pub layers: u32,
        pub collides_with: u32,
        /// The first word of its springs' widths, and of their lengths at rest. See `inelastic.rs`.
        pub widths: u32,
        pub lengths: u32,
        /// The impulses in a substep at which a spring of width 1 flows, and breaks (N·s).
        pub yield_impulse: f32,
        pub tear_impulse: f32,
        /// What a plastic strain of 1 adds to the first (N·s).
        pub hardening: f32,
        /// Its explicit forces are evaluated this share of a substep ahead. See `support/explicit.rs`.
        pub lookahead: f32,
    }
}

shared! {
    /// See `patches.rs`. Addresses count from the start of the topology.
    pub struct Patch {
        /// A `SpringColor` for each colour.
        pub colors: Address,
        pub color_count: u32,
        pub slots: Address,
        pub slot_count: u32,
    }
}

shared! {
    /// The springs of one colour of a patch.
    pub struct SpringColor {
        /// Of their `SpringBatch`es.
        pub address: Address,
        pub count: u32,
        /// Among the words that a body keeps for its springs, spring i has `first_word` + i · `stride`.
        pub first_word: u32,
        pub stride: u32,
    }
}

shared! {
    /// The widths that one workgroup looks through for a broken spring.
    pub struct TearJob {
        pub first_word: u32,
        pub word_count: u32,
        /// The word of their first note.
        pub first_note: u32,
        pub spare: u32,
    }
}

shared! {
    /// A list in a table.
    pub struct Span {
        pub address: Address,
        pub count: u32,
        pub spare: Vec2,
    }
}

impl Span {
    pub fn new(address: Address, count: usize) -> Self {
        Self { address, count: count as u32, spare: Vec2::ZERO }
    }
}

shared! {
    /// The part of a body that one workgroup works on.
    pub struct Job {
        pub body: Address,
        /// Of its `Patch`, or of a method's `MethodRecord`.
        pub address: Address,
        /// Its index among that body's jobs in the dispatch.
        pub index: u32,
        /// Which of the method's passes this is.
        pub pass_index: u32,
    }
}

shared! {
    /// The fields of a `MethodInstance` that its shader reads.
    pub struct MethodRecord {
        pub data: Address,
        pub list: Address,
        pub count: u32,
        pub first_frame: u32,
        pub params: Vec4,
        pub more_params: Vec4,
        /// Where its own scratch starts.
        pub scratch: Address,
        /// Of its `CornerLists` in `data`.
        pub corner_lists: Address,
        pub spare: Vec2,
    }
}

/// Eight springs of one colour: their two ends, as indices in the patch, and their rest lengths.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct SpringBatch {
    pub a: [u8; 8],
    pub b: [u8; 8],
    /// At rest (m).
    pub length: [f32; 8],
}

/// Declares what both stepping and drawing need.
pub fn declare(shader: Shader) -> Shader {
    shader
        .declare::<Point>()
        .declare::<Frame>()
        .record::<Body>("tables")
        .record::<Span>("topology")
        .file(wgsl!("soft/surface.wgsl"))
}
