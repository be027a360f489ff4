//! A particle and soft-body engine. Particles, spring networks and soft bodies run as compute passes on a graphics
//! device, or on a threaded and vectorised CPU twin of those passes. Rigid bodies stay on the CPU.
//!
//! Things go into a [`World`] as plain definitions and come back as handles. Units are SI, and +y is up.
//!
//! ```
//! use pliant::glam::Vec3;
//! use pliant::{BodyDef, Shape, SoftDef, Support, World, WorldDef};
//!
//! let mut world = World::new(WorldDef::default())?;
//! world.add_body(BodyDef::floor())?;
//! let ball = world.add_soft(SoftDef {
//!     shape: Shape::sphere(0.5),
//!     position: Vec3::new(0.0, 2.0, 0.0),
//!     support: vec![Support::gas()],
//!     ..SoftDef::default()
//! })?;
//! for _ in 0..120 {
//!     world.step()?;
//! }
//! assert!(world.soft(ball)?.points().all(|point| point.position.y > 0.0));
//! # Ok::<(), pliant::Error>(())
//! ```
//!
//! [`World::set_backend`] moves a running world to a [`Gpu`] or back, [`Scene`] makes worlds from TOML, and
//! [`Renderer`] draws them.
//!
//! Definitions gain fields as the engine grows, so always end one with `..Default::default()`.

mod appearance;
mod base;
mod collision;
mod contact;
pub mod export;
mod forces;
mod geometry;
mod gpu;
mod kernel;
pub mod lab;
mod lanes;
#[cfg(test)]
mod layer_tests;
mod particles;
mod render;
mod rigid;
mod scene;
#[cfg(test)]
mod shader_tests;
mod soft;
mod step;
#[cfg(feature = "viewer")]
pub mod viewer;
mod world;

pub use appearance::{Finish, LookDef, LookKind, Pattern, Texture};
#[cfg(target_family = "wasm")]
pub use base::dropped::provide_file;
pub use base::setting::Value;
pub use base::{Color, Error, Invalid, Material, Result, SceneError, limits};
pub use contact::{Losses, Strictness};
pub use forces::{CustomForce, Effects, ForceDef, ForceField, ForceKind};
pub use geometry::{Aabb, Clip, ClipChoice, Compound, CompoundPart, Hull, Limb, Repairs, Shape, TriMesh, vectors};
pub use gpu::{AdapterSummary, Gpu};
pub use lanes::InstructionSet;
pub use particles::{EmitterDef, EmitterId, EmitterView, Liquid, Parent, Particle, Source, Trigger};
pub use render::{Film, ParticleInstances, PassDef, PassRenderer, Picture, Renderer, RendererDef, SoftMesh, Unpacker};
pub use rigid::{
    ActiveRegion, BodyDef, BodyId, BodyState, BroadPhase, Controls, Deformation, JointDef, JointId, JointKind, Layers,
    Mass, Motion, Motor, RayHit, Route, Target, VehicleDef, VehicleId, VehicleState, Wheel, WheelState,
};
pub use scene::{Camera, Override, Scene, Shot};
pub use soft::{
    Blade, Cut, Load, Part, Pin, SoftDef, SoftId, SoftPoint, SoftSurface, SoftView, Substeps, Support, Tear, support,
};
pub use world::{
    Backend, Ease, EmitterReport, Energy, Event, EventKind, Events, Filter, ForceId, ForceRef, Hit, Hits, Impulse,
    ParticleBuffer, PathChoice, Query, QueryHit, Reading, Report, SavedGame, Slide, Snapshot, SoftBuffers, SoftFilter,
    SoftReport, Struck, Thing, TrackDef, TrackId, World, WorldDef,
};
pub use {glam, wgpu};

/// Compiles the manual's code, and runs what needs no device.
#[cfg(all(doctest, feature = "viewer"))]
#[doc = concat!(include_str!("../docs/library.md"), include_str!("../docs/games.md"), include_str!("../docs/snapshots.md"))]
struct Manual;
