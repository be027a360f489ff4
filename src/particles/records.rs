//! The structs that the particle kernels read and write, on both paths.

use std::f32::consts::PI;

use glam::{Quat, UVec4, Vec2, Vec3, Vec4};

use super::fill::FillGrid;
use super::liquid::COLOR_DEPTH;
use super::trails::Trail;
use super::{EmitterDef, Source};
use crate::appearance::Texture;
use crate::base::{Color, Invalid};
use crate::forces::{Environment, SPHERE_DRAG_COEFFICIENT};
use crate::geometry::{Shape, voxels};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Address, Gpu, Mirror, quads};

shared! {
    /// Eight particles of 32 bytes each, as a structure of arrays. A row is one SIMD vector on the CPU, and one memory
    /// sector for eight neighbouring GPU threads.
    #[repr(align(64))]
    pub struct Block {
        pub position: [[f32; 8]; 3],
        pub velocity: [[f32; 8]; 3],
        /// s.
        pub age: [f32; 8],
        /// 0 in an empty slot. Otherwise random: the high half sets the size, and the low half the lifetime. A liquid
        /// has one size, and keeps its [`Grain::next`](crate::collision::Grain::next) in the high half.
        pub traits: [u32; 8],
    }
}

const _: () = assert!(size_of::<Block>() <= 32 * crate::lanes::LANES, "a particle may take at most 32 bytes");

/// Flags of an `Emitter`. Its particles collide with bodies.
pub const COLLIDES: u32 = 1;
/// Its particles are grains: the contact solver moves them, in substeps.
pub const GRAINS: u32 = 2;
/// Their impacts are logged.
pub const REPORTS: u32 = 4;
/// An impact kills them.
pub const DIES: u32 = 8;
/// It is mounted on a rigid body.
pub const CARRIED: u32 = 16;
/// Its particles are a liquid.
pub const LIQUID: u32 = 32;
/// They are born apart and all at once, so those of a liquid need not swell.
pub const PACKED: u32 = 64;
/// It has a parent or a child, and `step_relatives` steps it.
pub const RELATIVE: u32 = 128;
/// It has a parent.
pub const CHILD: u32 = 256;
/// A child is not born if a particle lives in its slot.
pub const KEEPS_SLOTS: u32 = 512;
/// What a liquid's particle starts with as its `Grain::next`: its density at rest, and no body near.
pub const NEWBORN_LIQUID: u32 = 0xff00;

shared! {
    /// An emitter's constants for stepping. In the tables it is followed by its `Spawner`, its `Look`, its
    /// `Carrier` and, if it is a relative, its `Family`.
    pub struct Emitter {
        /// Weight less buoyancy (m/s²).
        pub gravity: Vec3,
        /// The rate of linear drag (1/s).
        pub drag: f32,
        /// The address and length of the world's force list, and of its own.
        pub forces: UVec4,
        /// See `Environment::drag_gain`.
        pub drag_gain: f32,
        /// The deceleration over the squared speed, at the mean size (1/m).
        pub quadratic_drag: f32,
        pub lifetime: f32,
        pub lifetime_variance: f32,
        pub radius: f32,
        pub size_variance: f32,
        /// The square root of its friction.
        pub sqrt_friction: f32,
        pub restitution: f32,
        /// Its slots.
        pub count: u32,
        /// Where its `Births` for this step are.
        pub births: Address,
        pub flags: u32,
        pub first_grain: u32,
        pub layers: u32,
        pub collides_with: u32,
        pub name: u32,
        /// At the mean size (1/kg).
        pub inverse_mass: f32,
    }
}

/// The kinds of a `Spawner`'s source.
pub const IN_BOX: u32 = 0;
/// A sphere is a capsule of no length.
pub const IN_CAPSULE: u32 = 1;
pub const IN_TORUS: u32 = 2;
pub const IN_CELLS: u32 = 3;
pub const ON_GRID: u32 = 4;
/// A liquid's births are spread evenly, since clumps would burst: in a box, or in a disc that faces along its velocity.
pub const EVENLY_IN_BOX: u32 = 5;
pub const IN_NOZZLE: u32 = 6;

shared! {
    /// An emitter's constants for spawning.
    pub struct Spawner {
        pub position: Vec3,
        pub source: u32,
        pub rotation: Quat,
        /// A box's half sides; a capsule's radius, half length and the cylinder's share of its volume; a torus's two
        /// radii; a nozzle's radius and half thickness; the sides of a mesh's cell; or the cells along each side of a grid that is filled.
        pub extent: Vec3,
        /// The seed of its random numbers.
        pub key: u32,
        pub velocity: Vec3,
        /// 1 less the cosine of the cone's half angle.
        pub cone_depth: f32,
        /// Turns +y to the direction of `velocity`.
        pub aim: Quat,
        /// The lowest corner of a mesh's grid, or the first centre of one that is filled.
        pub corner: Vec3,
        /// The cells inside the mesh, a byte for each axis; or the numbers of those that are filled, unless all are.
        pub cells: Address,
        pub cell_count: u32,
        pub spawn_delay: f32,
        pub spawn_variance: f32,
        pub speed_variance: f32,
    }
}

shared! {
    /// An emitter's constants for drawing.
    pub struct Look {
        pub color: Vec3,
        pub glow: f32,
        pub end_color: Vec3,
        pub end_size: f32,
        /// s/m; 0 if colour and size follow age and not speed.
        pub inverse_full_speed: f32,
        /// s.
        pub streak: f32,
        pub opacity: f32,
        /// Of a liquid.
        pub cloudiness: f32,
        /// The rate at which a liquid absorbs each colour (1/m).
        pub absorption: Vec3,
        pub roughness: f32,
        /// A quad for each of its colours, then for each size, and then for each opacity. Where it has none, the fields above hold.
        pub ramps: Address,
        pub color_count: u32,
        pub size_count: u32,
        pub opacity_count: u32,
        /// See `trails.rs`.
        pub trail_points: u32,
        pub trail_rows: u32,
        pub trail_stride: u32,
        /// s.
        pub trail_time: f32,
        /// The columns and rows of its flip-book.
        pub frames: Vec2,
        /// 1/s; 0 if the frames are spread over its life.
        pub frame_rate: f32,
        /// The fastest that a sprite turns (rad/s).
        pub twirl: f32,
        pub texture_repeat: Vec2,
        pub metalness: f32,
        pub spare: u32,
        /// Multiplies the light that its glow casts.
        pub light: Vec3,
        pub more_spare: u32,
    }
}

shared! {
    /// The motion of the body that an emitter is mounted on, at the start of a step.
    pub struct Carrier {
        /// Its rotation since the emitter was mounted.
        pub rotation: Quat,
        /// Where its centre of mass was then.
        pub anchor: Vec3,
        pub spare: u32,
        pub position: Vec3,
        pub more_spare: u32,
        pub velocity: Vec3,
        pub third_spare: u32,
        pub spin: Vec3,
        pub last_spare: u32,
    }
}

shared! {
    /// An emitter's births in one step.
    #[repr(align(16))]
    pub struct Births {
        pub first_slot: u32,
        pub count: u32,
        pub first_number: u32,
        /// 1 if every older particle is removed, as at a reset.
        pub clear: u32,
        /// How long before the step's end the last birth was due (s).
        pub last_age: f32,
        /// If the births come from `World::emit`, the `EmitRequest` of each call.
        pub requests: Address,
        pub request_count: u32,
        /// 1 if its parent's particles may give birth in it.
        pub takes_children: u32,
        /// How fast the emitter moves (m/s). It is at its `position` in the middle of the step.
        pub drift: Vec3,
        pub spare: u32,
    }
}

shared! {
    /// The births of one call of `World::emit`.
    pub struct EmitRequest {
        /// From the emitter's position (m).
        pub shift: Vec3,
        /// The index, among the step's births, that follows its last.
        pub end: u32,
        pub velocity: Vec3,
        pub spare: u32,
    }
}

shared! {
    /// Up to a workgroup of one emitter's slots, so that a workgroup never diverges over its emitter's settings.
    pub struct Job {
        pub emitter: Address,
        pub first_slot: u32,
        pub first_block: u32,
        pub count: u32,
    }
}

pub const SPAWNER_OFFSET: Address = quads::<Emitter>();
pub const LOOK_OFFSET: Address = SPAWNER_OFFSET + quads::<Spawner>();
pub const CARRIER_OFFSET: Address = LOOK_OFFSET + quads::<Look>();
pub const FAMILY_OFFSET: Address = CARRIER_OFFSET + quads::<Carrier>();

impl Births {
    /// The birth number of the particle in a slot, after these births.
    pub fn number_of(&self, emitter: &Emitter, slot: u32) -> u32 {
        let order = slot + if slot < self.first_slot { emitter.count } else { 0 } - self.first_slot;
        self.first_number.wrapping_add(order).wrapping_sub(if order < self.count { 0 } else { emitter.count })
    }
}

/// A particle dies this share of its lifetime early, so that rounding in its age never keeps it for another step.
const LIFETIME_ROUNDING: f32 = 1e-5;
/// Cells along each side of the grid in which a mesh's inside is found.
const MESH_CELLS: u32 = 96;
/// The time (s) over which a glowing particle draws its streak by default.
const GLOW_STREAK: f32 = 0.02;
const ROUGHNESS: f32 = 0.5;
pub const DEFAULT_COLOR: Color = Color([0xff, 0xa6, 0x3d]);

/// The factor from 1 - `variance` to 1 + `variance` that 16 random bits stand for.
pub fn varied(bits: u32, variance: f32) -> f32 {
    (bits as f32 * (2.0 / 65536.0) - 1.0) * variance + 1.0
}

impl Emitter {
    pub fn new(def: &EmitterDef, environment: &Environment, forces: UVec4, births: Address) -> Self {
        let flags = [
            (COLLIDES, def.material.collides),
            (GRAINS, def.is_granular()),
            (REPORTS, def.report_hits),
            (DIES, def.dies_on_hit),
            (CARRIED, def.body.is_some()),
            (LIQUID, def.liquid.is_some()),
            (PACKED, def.fill && def.spawn_delay == 0.0),
            (CHILD, def.parent.is_some()),
            (KEEPS_SLOTS, def.parent.is_some() && !def.looping),
        ];
        let (material, area) = (&def.material, PI * def.radius * def.radius);
        Self {
            gravity: environment.buoyed_weight(material, def.particle_mass(), 4.0 / 3.0 * area * def.radius),
            drag: environment.linear_drag(material),
            forces,
            drag_gain: environment.drag_gain(material, environment.dt()),
            quadratic_drag: environment.drag_pressure(material, SPHERE_DRAG_COEFFICIENT) * area / def.particle_mass(),
            lifetime: def.lifetime.map_or(f32::MAX / 4.0, |seconds| seconds as f32 * (1.0 - LIFETIME_ROUNDING)),
            lifetime_variance: def.lifetime_variance,
            radius: def.radius,
            size_variance: def.size_variance,
            sqrt_friction: environment.sqrt_friction(material),
            restitution: material.restitution,
            count: def.count,
            births,
            flags: flags.into_iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum(),
            first_grain: 0,
            layers: def.layers.0,
            collides_with: def.collides_with.0,
            name: 0,
            inverse_mass: def.particle_mass().recip(),
        }
    }
}

/// The packed cells inside an emitter's mesh; none for any other source.
pub fn source_cells(source: &Source) -> Result<Vec<u32>, Invalid> {
    let Source::Inside(shape) = source else { return Ok(Vec::new()) };
    let Some(mesh) = shape.triangles() else { return Ok(Vec::new()) };
    let cells: Vec<u32> = voxels::inside(mesh, glam::UVec3::splat(MESH_CELLS))
        .iter()
        .map(|cell| cell.x | cell.y << 8 | cell.z << 16)
        .collect();
    if cells.is_empty() { Err(Invalid::new("shape", "is too thin for particles to be born inside")) } else { Ok(cells) }
}

impl Spawner {
    pub fn new(def: &EmitterDef, key: u32, cells: Address, cell_count: u32) -> Self {
        let (mut corner, in_box) = (Vec3::ZERO, if def.liquid.is_some() { EVENLY_IN_BOX } else { IN_BOX });
        let (source, extent) = match &def.source {
            _ if def.fill => {
                let grid = FillGrid::of(def);
                corner = grid.corner;
                (ON_GRID, grid.counts)
            }
            _ if let Some(radius) = def.nozzle_radius() => (IN_NOZZLE, Vec3::new(radius, 0.25 * def.radius, 0.0)),
            Source::Spread(_) => (in_box, def.birth_bounds().max),
            Source::Inside(Shape::Cylinder { radius, length }) => (IN_CAPSULE, Vec3::new(*radius, length * 0.5, 1.0)),
            Source::Inside(Shape::Torus { radius, tube }) => (IN_TORUS, Vec3::new(*radius, *tube, 0.0)),
            Source::Inside(shape) => match shape.as_round_box() {
                Some((half, 0.0)) => (in_box, half),
                Some((half, radius)) => (IN_CAPSULE, Vec3::new(radius, half.y, half.y / (half.y + radius * 2.0 / 3.0))),
                None => {
                    corner = shape.bounds().min;
                    (IN_CELLS, shape.bounds().size() / MESH_CELLS as f32)
                }
            },
        };
        let aim = Quat::from_rotation_arc(Vec3::Y, def.velocity.normalize_or(Vec3::Y));
        Self {
            position: def.position,
            source,
            rotation: if source == IN_NOZZLE { aim } else { def.rotation },
            extent,
            key,
            velocity: def.velocity,
            cone_depth: 2.0 * libm::sinf(def.cone / 2.0).powi(2),
            aim,
            corner,
            cells,
            cell_count,
            spawn_delay: def.spawn_delay as f32,
            spawn_variance: def.spawn_variance,
            speed_variance: def.speed_variance,
        }
    }
}

impl Look {
    /// What `Look::ramps` leads to.
    pub fn ramps(def: &EmitterDef) -> Vec<Vec4> {
        let numbers = def.sizes.iter().chain(&def.opacities).map(|&number| Vec4::splat(number));
        def.colors.iter().map(|color| color.linear().extend(0.0)).chain(numbers).collect()
    }

    pub fn new(def: &EmitterDef, ramps: Address, trail: &Trail) -> Self {
        let (color, liquid) = (def.first_color(), def.liquid.unwrap_or_default());
        let depth = liquid.color_depth.unwrap_or(COLOR_DEPTH * 2.0 * def.radius);
        Self {
            color: color.linear(),
            glow: def.glow,
            end_color: def.end_color.unwrap_or(color).linear(),
            end_size: def.end_size,
            inverse_full_speed: def.full_speed.map_or(0.0, f32::recip),
            streak: def.streak.unwrap_or(if def.glow > 0.0 && def.finish.texture.is_none() {
                GLOW_STREAK
            } else {
                0.0
            }),
            opacity: def.opacity,
            cloudiness: liquid.cloudiness,
            absorption: color.linear().map(|share| -libm::logf(share.max(1e-3)) / depth),
            roughness: def.finish.roughness.unwrap_or(ROUGHNESS),
            ramps,
            color_count: def.colors.len() as u32,
            size_count: def.sizes.len() as u32,
            opacity_count: def.opacities.len() as u32,
            trail_points: trail.points.start as u32,
            trail_rows: trail.rows,
            trail_stride: trail.stride,
            trail_time: def.trail.unwrap_or(0.0),
            frames: def.frames.or(def.finish.texture.as_ref().map(Texture::frames)).unwrap_or_default().as_vec2(),
            frame_rate: def.frame_rate.unwrap_or(0.0),
            twirl: def.twirl,
            texture_repeat: def.finish.texture_repeat,
            metalness: def.finish.metalness,
            spare: 0,
            // A texture covers the square around a sprite's disc.
            light: def
                .finish
                .texture
                .as_ref()
                .filter(|_| def.glow > 0.0)
                .map_or(Vec3::ONE, |texture| texture.mean() * (4.0 / PI))
                * def.light,
            more_spare: 0,
        }
    }
}

/// The blocks in one page of the pool on `gpu`.
pub fn page_blocks(gpu: &Gpu) -> u32 {
    Mirror::<Block>::page_len(gpu) as u32
}

/// Declares what both stepping and drawing need.
pub fn declare(shader: Shader, page_blocks: u32) -> Shader {
    shader
        .declare::<Block>()
        .record::<Emitter>("tables")
        .record::<Spawner>("tables")
        .record::<Look>("tables")
        .record::<Job>("tables")
        .constant("PAGE_BLOCKS", page_blocks)
        .file(wgsl!("particles/particle.wgsl"))
}
