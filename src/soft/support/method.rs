//! A support method, set up for one body: its parameters, tables and passes, which both paths run. Bending and loads
//! are set up in the same way.

use glam::{DVec3, Quat, Vec4};

use super::{Support, constant};
use crate::base::Invalid;
use crate::forces::STANDARD_GRAVITY;
use crate::gpu::shader::Shader;
use crate::gpu::{Address, Quad, WORKGROUP_SIZE};
use crate::lanes::*;
use crate::soft::cpu::points::{Points, rows};
use crate::soft::cpu::solver::MethodSolver;
use crate::soft::inelastic::Inelastic;
use crate::soft::records::{Body, Frame, Point};
use crate::soft::substeps::Vibration;
use crate::soft::topology::Topology;
use crate::soft::{SoftDef, bending, pieces};

/// Loads act first, then bending, then the support methods, and last the damping of pieces.
const LOADS_RANK: usize = 0;
const BENDING_RANK: usize = 1;
const PIECES_RANK: usize = usize::MAX;

/// A method's shader and its CPU twin.
pub struct Kernel {
    pub name: &'static str,
    pub source: fn(Shader) -> Shader,
    /// The functions of the shader that are passes.
    pub entries: &'static [&'static str],
    /// The CPU twin of the passes of a substep.
    pub solve: fn(&mut MethodSolver<'_>),
    /// The CPU twin of the passes after the step.
    pub after_step: fn(&mut MethodSolver<'_>),
}

impl Kernel {
    pub const fn new(
        name: &'static str,
        source: fn(Shader) -> Shader,
        entries: &'static [&'static str],
        solve: fn(&mut MethodSolver<'_>),
    ) -> Self {
        Self { name, source, entries, solve, after_step: |_| () }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum When {
    /// In each substep, after the springs.
    Substep,
    AfterStep,
}

/// One dispatch of a method's shader.
#[derive(Clone)]
pub struct Pass {
    pub entry: &'static str,
    pub groups: u32,
    pub when: When,
}

impl Pass {
    /// In each substep, with a thread for each of `items`.
    pub fn over(entry: &'static str, items: usize) -> Self {
        Self { entry, groups: (items as u32).div_ceil(WORKGROUP_SIZE), when: When::Substep }
    }
}

/// How a method is run.
#[derive(Clone)]
pub enum Action {
    /// By the kernels that every body runs. The function sets its fields of the body's record, given the substep (s).
    Fused(fn(&MethodInstance, f32, &mut Body)),
    /// By a kernel of its own.
    Passes(&'static Kernel, Vec<Pass>),
}

/// What a method's words stand for. A snapshot has them in the order given here.
#[derive(Clone, Copy, PartialEq)]
pub enum Remembered {
    /// For each side of each triangle, the angle at rest and the tilt of its hinge.
    Hinges,
    /// For each cell, its plastic strain.
    Cells,
}

/// Says that a method's frames are `Words`.
#[derive(Clone)]
pub struct Memory {
    pub kind: Remembered,
    /// The word of each number.
    pub words: Vec<u32>,
}

#[derive(Clone)]
pub struct MethodInstance {
    pub action: Action,
    /// A body's methods run in this order.
    pub rank: usize,
    /// Numbers for its kernel, which each method describes. The first is its strength, in the unit of that setting.
    pub params: Vec4,
    pub more_params: Vec4,
    /// Tables for its kernel. Addresses in them count from their start.
    pub data: Vec<Quad>,
    /// Whether `data` changes with its strength.
    pub data_holds_forces: bool,
    /// The address of one list in `data`, whose length is `count`.
    pub list: Address,
    pub count: u32,
    /// Its state between steps, as it starts.
    pub frames: Vec<Frame>,
    pub memory: Option<Memory>,
    /// The scratch that its passes need on the device, and where its corner lists are in `data`. See `explicit.rs`.
    pub scratch_quads: u32,
    pub corner_lists: Address,
    /// The share of a substep (s) by which its forces look ahead.
    pub lookahead: fn(&MethodInstance, f32) -> f32,
    /// The springs that it adds.
    pub spring_count: usize,
    /// Their ends; empty if it does not store them.
    pub springs: Vec<[u32; 2]>,
    pub vibration: Option<Vibration>,
    /// A warning, to follow the name of its body.
    pub caveat: Option<String>,
    /// That vibration's ω² at a stiffness of 1, if finding it takes a pass over the body.
    pub inverse_effective_mass: f32,
    /// Its potential energy (J).
    pub energy: fn(&MethodView<'_>) -> f64,
    /// The parts of the body that it matches to their rest shapes; none for any other method.
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the viewer shows them"))]
    pub goals: fn(&MethodInstance, &Topology) -> Vec<MatchedPart>,
}

/// Some nodes' goals: their `arms`, turned, from their centre of mass.
#[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the viewer shows them"))]
pub struct MatchedPart {
    pub rotation: GoalRotation,
    /// Each node's slot, and its arm (m) with its share of the mass in `w`.
    pub arms: Vec<(u32, Vec4)>,
}

#[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the viewer shows them"))]
pub enum GoalRotation {
    Fixed(Quat),
    /// That of the body's own frame.
    Body,
    /// That of this one of the method's frames, and then that of the next.
    Frames(u32),
}

impl MethodInstance {
    pub fn new(action: Action, params: Vec4) -> Self {
        Self {
            action,
            rank: LOADS_RANK,
            params,
            more_params: Vec4::ZERO,
            data: Vec::new(),
            data_holds_forces: false,
            list: 0,
            count: 0,
            frames: Vec::new(),
            memory: None,
            scratch_quads: 0,
            corner_lists: 0,
            lookahead: |_, _| 1.0,
            spring_count: 0,
            springs: Vec::new(),
            vibration: None,
            caveat: None,
            inverse_effective_mass: 0.0,
            energy: |_| 0.0,
            goals: |_, _| Vec::new(),
        }
    }

    /// A method with a pass for each of the kernel's entries, and a thread for each point.
    pub fn over_points(kernel: &'static Kernel, info: &BodyInfo<'_>, params: Vec4) -> Self {
        let passes = kernel.entries.iter().map(|entry| Pass::over(entry, info.topology.slot_count()));
        Self::new(Action::Passes(kernel, passes.collect()), params)
    }
}

/// What a method is told about the body that it is set up for.
pub struct BodyInfo<'a> {
    pub topology: &'a Topology,
    /// kg.
    pub mass: f32,
    pub def: &'a SoftDef,
    pub inelastic: Inelastic,
    /// The springs that it has so far, lower slot first and in order.
    pub springs: Vec<[u32; 2]>,
}

impl BodyInfo<'_> {
    /// Its weight under standard gravity, whatever the world's is (N).
    pub fn weight(&self) -> f32 {
        self.mass * STANDARD_GRAVITY
    }

    /// Of a slot (1/kg).
    pub fn inverse_mass(&self, slot: u32) -> f32 {
        (self.mass * self.topology.rest()[slot as usize].w).recip()
    }

    fn join(&mut self, springs: &[[u32; 2]]) {
        self.springs.extend(springs.iter().map(|&[a, b]| [a.min(b), a.max(b)]));
        self.springs.sort_unstable();
    }
}

/// Read access to one method and to its body's current state.
#[derive(Clone, Copy)]
pub struct MethodView<'a> {
    pub topology: &'a Topology,
    pub method: &'a MethodInstance,
    pub points: &'a [Point],
    /// The method's own frames.
    pub frames: &'a [Frame],
    /// The body's best-fit rotation.
    pub rotation: Quat,
    /// The substep (s).
    pub h: f32,
}

impl MethodView<'_> {
    #[inline(always)]
    pub fn block<S: Simd>(&self, simd: S, block: usize) -> Points<S> {
        Points::load(simd, &rows(self.points).as_chunks().0[block])
    }

    /// The method's words.
    pub fn words(&self) -> &[f32] {
        bytemuck::cast_slice(self.frames)
    }

    pub fn position(&self, slot: u32) -> DVec3 {
        self.points[slot as usize].position.as_dvec3()
    }
}

/// A body's methods, in the order in which they run. `loads` is the force on each slot (N), or empty. One that has torn has no support.
pub fn all(mut info: BodyInfo<'_>, loads: Vec<Vec4>) -> Result<Vec<MethodInstance>, Invalid> {
    let BodyInfo { def, topology, .. } = info;
    let mut methods = Vec::new();
    if !loads.is_empty() {
        methods.push(constant::constant_forces(&info, 0.0, loads));
    }
    if def.bending.is_some_and(|stiffness| stiffness > 0.0) {
        methods.push(MethodInstance { rank: BENDING_RANK, ..bending::instantiate(&info) });
    }
    if topology.torn.is_some() {
        methods.extend(pieces::instantiate(topology).map(|method| MethodInstance { rank: PIECES_RANK, ..method }));
        return Ok(methods);
    }
    if def.support.iter().any(Support::adds_springs) {
        info.join(&topology.springs);
    }
    for kind in Support::all() {
        let Some(index) = def.support.iter().position(|support| support.method() == kind.method()) else { continue };
        let method = def.support[index].instantiate(&info).map_err(|fault| fault.under(format!("support.{index}")))?;
        info.join(&method.springs);
        methods.push(MethodInstance { rank: kind.rank(), ..method });
    }
    Ok(methods)
}

/// Gives what [`all`] made the strengths of the body's definition, and keeps the tables. `loads` is given only if it has changed.
pub fn set_strengths(methods: &mut [MethodInstance], info: &BodyInfo<'_>, mut loads: Option<Vec<Vec4>>) {
    for method in methods {
        match method.rank {
            LOADS_RANK => method.data = loads.take().unwrap_or_else(|| std::mem::take(&mut method.data)),
            BENDING_RANK => bending::set_strengths(info, method),
            PIECES_RANK => {}
            rank => {
                let support = info.def.support.iter().find(|support| support.rank() == rank);
                support.expect("an edit keeps the list of methods").set_strengths(info, method);
            }
        }
    }
}
