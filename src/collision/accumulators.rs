//! The first words of the device's `atomics`. Words 0 and 1 count the two lists of contacts.

/// The most contacts that any search of this step has found.
pub const MAX_FOUND: u32 = 2;
/// Not 0 if a fixed-point sum has overflowed in this step.
pub const OVERFLOWED: u32 = 3;
/// The name of a soft body that strict contact has found crossed in this step, without `SOFT_NAME`; or 0.
pub const CROSSED: u32 = 4;
/// For a sample of the liquids' particles: by how much they are denser than at rest, in all and in fixed point; and their number.
pub const COMPRESSION: u32 = 5;
pub const SAMPLE_COUNT: u32 = 6;
/// The grains' neighbours that the last search has listed.
pub const NEIGHBOUR_COUNT: u32 = 7;
/// The small soft bodies that are in contact in this step.
pub const TOUCHING_COUNT: u32 = 8;
/// Four words for each point accumulator follow: see `shaders/collision/accumulators.wgsl`.
pub const FIRST_SUM: u32 = 12;
