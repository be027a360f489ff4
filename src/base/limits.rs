//! The largest sizes accepted. Anything larger is refused before it is allocated.

/// Particle slots in one world. They take 6.4 GB.
pub const PARTICLES: u64 = 200_000_000;
/// Soft-body points in one world. They fill the 128 MiB binding that WebGPU guarantees.
pub const SOFT_POINTS: u64 = 4_000_000;
/// Bodies, emitters and soft bodies in one scene, copies included.
pub const THINGS: u64 = 1_000_000;
/// Force generators in one list.
pub const FORCES: usize = 1_000;
/// Subdivisions of a sphere: 655,362 points.
pub const SUBDIVISIONS: u32 = 8;
/// Soft-body substeps in one step.
pub const SUBSTEPS: u32 = 2_400;
/// Bytes in a scene or mesh file.
pub const FILE_BYTES: u64 = 1 << 30;
/// Magnitude of a length, speed or acceleration. Products of four such numbers still fit an `f32`.
pub const MAGNITUDE: f32 = 1e7;
/// The smallest length (m) that a shape may have.
pub const SMALLEST_LENGTH: f32 = 1e-6;
/// Points of a body with `springs-all-pairs`: 200 million springs.
pub const ALL_PAIRS_POINTS: usize = 20_000;
/// Cells along the longest side of a body with `tetrahedra` or `hexahedra`.
pub const LATTICE_CELLS: u32 = 128;
/// Slots of particles that push or pile up, in one world.
pub const GRAINS: u64 = 10_000_000;
/// `WorldDef::contact_room`.
pub const CONTACT_ROOM: f32 = 1e3;
/// Impacts that wait to be drained.
pub const HITS: usize = 65_536;
/// The events of contacts and sensors that wait to be drained.
pub const EVENTS: usize = 65_536;
/// A body is stopped once a speed (m/s), spin (rad/s) or acceleration (m/s²) of it passes this, or is not a number.
pub const RUNAWAY: f32 = 1e12;
/// Bytes in the WGSL of one force.
pub const FORCE_CODE_BYTES: usize = 16_384;
/// Operators and brackets in one statement of that.
pub const FORCE_STATEMENT_SIGNS: usize = 200;
/// Pixels along a side of a texture.
pub const TEXTURE_SIDE: u32 = 16_384;
/// Pixels in a texture: 8192 × 8192.
pub const TEXTURE_PIXELS: u64 = 1 << 26;
/// Values in a ramp of colour, size or opacity.
pub const RAMP_VALUES: usize = 64;
/// Points in all the trails of one world; a particle has up to 18. They fill the 128 MiB binding that WebGPU guarantees.
pub const TRAIL_POINTS: u64 = 1 << 23;
