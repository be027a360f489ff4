//! Liquids: weakly compressible SPH (Becker and Teschner 2007), in the substeps of contact.
//!
//! A liquid's particle is a grain, and meets bodies as any grain does. Among themselves, and with other grains, they have kernels of
//! their own. In each substep those find each particle's relative density δ = Σ Vⱼ·W, which allows liquids of different densities side
//! by side (Solenthaler and Pajarola 2008), and then its force
//!
//! F = −V·Σ Vⱼ·(p + pⱼ)·∇W + V·Σ Vⱼ·(μ + μⱼ)·(v − vⱼ)·(dW/dr)/r,
//!
//! for volumes V, Wendland's C2 kernel W, pressures p = K·max(δ − 1, 0), and viscosities μ (Morris et al. 1997). The modulus K is at
//! most what the substep allows: sound crosses one spacing in it. A grain has a volume, and no pressure of its own.
//!
//! `cpu/grains/liquid/` and `shaders/contact/liquid/` hold the twin kernels.

mod substeps;

use glam::Vec2;
pub use substeps::{compression_warning, light_body_warning, needed_rates, warnings};

use super::records::ContactBody;
use crate::forces::{Environment, STANDARD_GRAVITY};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Address, Arena, Quad, WORKGROUP_SIZE, quads};
use crate::kernel::{LiquidOffsets, StepUniforms};
use crate::particles::EmitterDef;

/// The kernel's radius, in spacings.
pub const SUPPORT: f32 = 2.4;
/// The kernel's shape (1 − q)⁴·(4q + 1), summed over a cubic lattice; and the share of that which is beyond a wall that it stands on.
pub const LATTICE_SUM: f32 = 4.208_34;
pub const WALL_SHARE: f32 = 0.1873;
/// Neighbours are listed once in this many substeps, as they will be half way to the next time, and within this many kernel radii.
pub const SORT_INTERVAL: u32 = 5;
pub const LIST_RADIUS: f32 = 1.04;
/// A particle meets no more than this many of one row or column of cells. Only births in one place make so many.
pub const LONGEST_ROW: u32 = 1024;
/// Density beyond this share adds no more pressure.
pub const MAX_COMPRESSION: f32 = 0.25;
/// Pressure answers to the density of this share of the time that sound takes to cross a spacing later, which damps sound and nothing else.
const SOUND_DAMPING: f32 = 0.4;
/// The least kinematic viscosity, over s·√(g·s) for a spacing s. With less the particles would not stop jostling.
const MIN_VISCOSITY: f32 = 0.08;
/// The most that is stable, in spacings squared a substep.
pub const MAX_VISCOSITY: f32 = 0.25;
/// A particle that is poured swells to its volume in this time (s), so that those which are born overlapping do not burst.
pub const SWELLING_TIME: f32 = 0.1;
/// Cohesion pulls on what is beyond this share of the kernel's radius, and pushes what is nearer.
pub const COHESION_RANGE: f32 = 0.4;
/// At a `cohesion` of 1, it is the pressure under this many spacings of the liquid. A puddle is then about two deep.
const COHESION_DEPTH: f32 = 250.0;
/// A body that a particle pushes adds to its density within this many radii of it, and is searched for from a ball of this many.
pub const BODY_REACH: f32 = 1.5;
pub const SEARCH_RADII: f32 = 2.2;
/// A particle's nearness to such a body changes by at most this many 255ths in a step, and not while it is within so many of the truth.
/// No force answers to that change, so a quick or a restless one would feed the liquid with energy.
pub const NEARNESS_CHANGE: f32 = 6.0;
pub const NEARNESS_PLAY: f32 = 40.0;
/// A wall is a part of the same surface as a nearer one, if it reaches this share of the way down to that one's plane.
pub const FLUSH: f32 = 0.6;
/// One particle in this many tells the host how much it is compressed, in these units.
pub const SAMPLE_STRIDE: u32 = 16;
pub const COMPRESSION_SCALE: f32 = 4096.0;
/// The modulus is that of a liquid at most this many times as dense as the lightest.
const MAX_DENSITY_RATIO: f32 = 1.5;
/// A grain displaces no more than a ball whose radius is a spacing, nor more than this many times its own mass.
const MAX_DISPLACEMENT: f32 = 10.0;
/// On the device: the quads that each sorted particle takes, and the buckets that a workgroup adds up.
pub const SORTED_QUADS: u32 = 9;
pub const CHUNK_BUCKETS: u32 = 4 * WORKGROUP_SIZE;

/// What a world's liquids have in common.
#[derive(Clone, Copy, Default)]
pub struct Liquids {
    /// Of the coarsest (m); 0 if there are none. All share its kernel.
    pub spacing: f32,
    /// That which gives the modulus (kg/m³).
    pub density: f32,
    /// Whether there are other grains.
    pub has_grains: bool,
}

impl Liquids {
    /// `emitters` are those that collide.
    pub fn of<'a>(emitters: impl Iterator<Item = &'a EmitterDef> + Clone) -> Self {
        let each = emitters.clone().filter_map(|def| Some((2.0 * def.radius, def.liquid?.density)));
        let [spacing, heaviest, lightest] =
            each.fold([0.0, 0.0, f32::MAX], |[most, heaviest, lightest]: [f32; 3], (spacing, density)| {
                [most.max(spacing), heaviest.max(density), lightest.min(density)]
            });
        let has_grains = emitters.into_iter().any(|def| def.is_granular() && def.liquid.is_none());
        Self { spacing, density: heaviest.min(MAX_DENSITY_RATIO * lightest), has_grains }
    }

    pub fn any(self) -> bool {
        self.spacing > 0.0
    }

    /// Sound crosses `rate` spacings in a second, or else one in a substep of length `h`. Substeps that are added for other things must not
    /// make a liquid stiffer: what it was compressed by would burst out.
    pub fn with_sound(self, offsets: LiquidOffsets, h: f32, rate: Option<f32>) -> LiquidOffsets {
        let crossing = rate.map_or(h, |rate| rate.recip().max(h));
        let speed = self.spacing / crossing;
        LiquidOffsets { modulus: self.density * speed * speed, foresight: SOUND_DAMPING * crossing / h, ..offsets }
    }
}

shared! {
    /// What an emitter's grains are to a liquid. It follows their `ContactBody`.
    pub struct Substance {
        /// A grain's volume over the cube of its radius.
        pub shape_factor: f32,
        /// Its mass over that volume (kg/m³).
        pub density: f32,
        /// Pa·s.
        pub viscosity: f32,
        /// Pa.
        pub cohesion: f32,
        /// The drag of a surface on a particle that lies on it (kg/s).
        pub cling: f32,
        /// 1 for a liquid, and 0 for grains.
        pub is_liquid: u32,
        pub spare: Vec2,
    }
}

impl Substance {
    pub fn new(def: &EmitterDef, liquids: Liquids, environment: &Environment) -> Self {
        let (cube, mass) = (def.radius.powi(3), def.particle_mass());
        let Some(liquid) = def.liquid else {
            let ball = 4.0 / 3.0 * std::f32::consts::PI * def.radius.min(liquids.spacing).powi(3);
            let volume = ball.min(MAX_DISPLACEMENT * mass / liquids.density);
            return Self { shape_factor: volume / cube, density: mass / volume, ..Self::default() };
        };
        let least = MIN_VISCOSITY * liquids.spacing * (STANDARD_GRAVITY * liquids.spacing).sqrt();
        let viscosity = liquid.viscosity.max(least * liquid.density);
        let clings = environment.sqrt_friction(&def.material) > 0.0;
        Self {
            shape_factor: 8.0,
            density: liquid.density,
            viscosity,
            cohesion: liquid.cohesion * COHESION_DEPTH * liquids.spacing * liquid.density * STANDARD_GRAVITY,
            // The shear stress across one radius, on one face of its cube.
            cling: 4.0 * def.radius * viscosity * f32::from(clings),
            is_liquid: 1,
            spare: Vec2::ZERO,
        }
    }

    #[inline(always)]
    pub fn of(tables: &[Quad], body: Address) -> &Self {
        Arena::get(tables, body + quads::<ContactBody>())
    }
}

/// The constants of the kernels in one step. Those take positions in kernel radii.
#[derive(Clone, Copy)]
pub struct Scales {
    /// 1/m.
    pub per_radius: f32,
    /// Turns a volume (m³) into its share of the density at the kernel's centre.
    pub per_volume: f32,
    /// Turns that share, times the sum of the pairs' terms, into an impulse (N·s).
    pub impulse: f32,
    /// A spacing squared over a substep (m²/s).
    pub diffusivity: f32,
}

impl Scales {
    pub fn of(uniforms: &StepUniforms) -> Self {
        let (spacing, h) = (uniforms.liquid.spacing, uniforms.h);
        let (per_radius, per_volume) = (1.0 / (SUPPORT * spacing), 1.0 / (LATTICE_SUM * spacing * spacing * spacing));
        Self { per_radius, per_volume, impulse: 20.0 * per_radius * h / per_volume, diffusivity: spacing * spacing / h }
    }
}

pub fn declare(shader: Shader) -> Shader {
    macro_rules! constants {
        ($shader:expr, $($name:ident),*) => { $shader$(.constant(stringify!($name), $name))* };
    }
    let shader = constants!(shader, LATTICE_SUM, WALL_SHARE, SORT_INTERVAL, LIST_RADIUS, LONGEST_ROW, MAX_COMPRESSION);
    let shader = constants!(shader, MAX_VISCOSITY, SWELLING_TIME, COHESION_RANGE, BODY_REACH, SEARCH_RADII);
    constants!(shader, NEARNESS_CHANGE, NEARNESS_PLAY, FLUSH, SAMPLE_STRIDE, COMPRESSION_SCALE, CHUNK_BUCKETS)
        .constant("KERNEL_RADIUS", SUPPORT)
        .record::<Substance>("tables")
        .file(wgsl!("contact/liquid/sorted.wgsl"))
        .file(wgsl!("contact/liquid/sort.wgsl"))
        .file(wgsl!("contact/liquid/walls.wgsl"))
        .file(wgsl!("contact/liquid/density.wgsl"))
        .file(wgsl!("contact/liquid/forces.wgsl"))
}

#[test]
fn a_lattice_on_a_wall_is_at_rest() {
    let cells = (0..125).map(|cell| glam::IVec3::new(cell % 5, cell / 5 % 5, cell / 25) - 2);
    let shape = |cell: glam::IVec3| {
        let q = (cell.as_vec3().length() / SUPPORT).min(1.0);
        (1.0 - q).powi(4) * (4.0 * q + 1.0)
    };
    let (all, beyond): (f32, f32) = (cells.clone().map(shape).sum(), cells.filter(|cell| cell.y < 0).map(shape).sum());
    assert!((all - LATTICE_SUM).abs() < 1e-4 && (beyond / all - WALL_SHARE).abs() < 1e-4, "{all} {}", beyond / all);
}
