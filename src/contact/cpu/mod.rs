//! The contact kernels of the CPU path.
//!
//! Each contact is measured and solved alone, eight to a vector. What they give the points is then added up in a fixed order, so
//! threads change no bit.

mod budget;
mod buried;
mod edges;
mod find;
mod gaps;
mod grains;
mod grazing;
mod impulse;
mod measure;
mod pins;
mod points;
mod proxies;
mod soft_meshes;
mod solve;
mod states;
mod strict;
mod task;

use glam::Vec3;

pub(super) use self::points::ContactPoints;
use self::solve::Solver;
use super::Contacts;
use super::cache::WarmStart;
use super::layout::{Layout, contact_body};
use super::neighbours;
use super::records::{ALWAYS_IN_CONTACT, ASLEEP, Contact, NODE, Pin, is_dormant};
use crate::base::{Result, memory};
use crate::collision::{Grain, NodeContacts, SoftContacts, SoftMeshes, lane_of, set_lane};
use crate::gpu::{Address, Arena, Quad};
use crate::lanes::LANES;

/// About what a grain or a vertex takes in the solver, and in the grid or among the triangles, without its contacts.
const BYTES_PER_POINT: usize = 300;
const BUSY_GRAINS: usize = 1024;

#[derive(Default)]
pub struct State {
    /// The layout and the step that the contacts are ready for.
    pub(super) ready_for: Option<(u64, u64)>,
    grains: grains::Grains,
    soft_meshes: SoftMeshes,
    /// As `WarmStart::contact_velocities`, but that the soft nodes' are in `nodes`.
    contact_velocities: Vec<Vec3>,
    nodes: Vec<NodeContacts>,
    /// By a soft body's first frame: whether anything is near it.
    has_neighbour: Vec<bool>,
    /// By a soft body's first frame: whether it has a contact or a pin in this step.
    in_contact: Vec<bool>,
    /// By a soft body's first frame: the closed body that it is deep in, or 0.
    tangled: Vec<Address>,
    /// Whether there are grains, or any soft body is in contact.
    has_substeps: bool,
    solver: Solver,
    /// The contacts that are kept as they are, because of sleep.
    dormant: Vec<Contact>,
    /// Whether anything has gone to sleep or woken since the last step.
    pub(super) has_sleep_changed: bool,
    strict: strict::Strict,
}

impl State {
    fn contacts(&self, layout: &Layout, tables: &[Quad]) -> Vec<Contact> {
        let pairs = neighbours::to_contacts(layout, tables, self.grains.neighbours());
        self.solver.contacts().chain(pairs).chain(self.dormant.iter().copied()).collect()
    }

    /// Has the next search inherit from `contacts`, but for those that are dormant.
    fn start_from(&mut self, tables: &[Quad], mut contacts: Vec<Contact>) {
        let sleeps = |own: &mut Contact| is_dormant(contact_body(tables, own.body), contact_body(tables, own.other));
        self.dormant = contacts.extract_if(.., sleeps).collect();
        self.grains.start_from(neighbours::extract(tables, &mut contacts));
        self.solver.start_from(contacts);
    }

    pub(super) fn warm_start(&self, layout: &Layout, tables: &[Quad]) -> WarmStart {
        let nodes = self.nodes.iter().flat_map(|block| (0..LANES).map(|lane| lane_of(&block.contact_velocity, lane)));
        let others = self.contact_velocities[self.nodes.len() * LANES..].iter().copied();
        WarmStart { contact_velocities: nodes.chain(others).collect(), contacts: self.contacts(layout, tables) }
    }
}

impl Contacts {
    /// Readies the CPU's state for the step that is begun, from the warm start if it has not taken the step before.
    pub fn begin_cpu_step(&mut self) -> Result<()> {
        let (layout, tables, cpu) = (&self.layout, self.tables.table(), &mut self.cpu);
        if cpu.ready_for != Some((layout.serial, self.step)) {
            memory::check(layout.accumulator_count.saturating_sub(cpu.contact_velocities.len()) * BYTES_PER_POINT)?;
            let WarmStart { contact_velocities, contacts } = self.warm_start.take().unwrap_or_default();
            cpu.solver = Solver::new(layout);
            cpu.start_from(tables, contacts);
            cpu.has_sleep_changed = false;
            cpu.soft_meshes = SoftMeshes::default();
            cpu.strict = strict::Strict::default();
            cpu.contact_velocities = contact_velocities;
            cpu.contact_velocities.resize(layout.accumulator_count, Vec3::ZERO);
            cpu.nodes = vec![NodeContacts::default(); layout.node_count / LANES];
            for (block, velocities) in cpu.nodes.iter_mut().zip(cpu.contact_velocities.chunks(LANES)) {
                for (lane, &velocity) in velocities.iter().enumerate() {
                    set_lane(&mut block.contact_velocity, lane, velocity);
                }
            }
            for pin in Arena::slice::<Pin>(tables, layout.offsets.pins, layout.offsets.pin_count) {
                let node = (contact_body(tables, pin.body).first + (pin.node & !NODE)) as usize;
                cpu.nodes[node / LANES].is_pinned[node % LANES] = 1.0;
            }
        }
        cpu.ready_for = Some((layout.serial, self.step + 1));
        if std::mem::take(&mut cpu.has_sleep_changed) {
            cpu.start_from(tables, cpu.contacts(layout, tables));
        }
        cpu.has_substeps = false;
        cpu.tangled.clear();
        cpu.tangled.resize(layout.frame_count, 0);
        cpu.in_contact.clear();
        cpu.in_contact.resize(layout.frame_count, false);
        let bodies = layout.point_entries().iter().map(|entry| contact_body(tables, entry.address));
        bodies
            .filter(|body| body.has(ALWAYS_IN_CONTACT) && !body.has(ASLEEP))
            .for_each(|body| cpu.in_contact[body.frame as usize] = true);
        cpu.solver.proxy_sums.clear();
        cpu.solver.proxy_sums.resize(self.proxies.records.len(), impulse::ProxyAccumulator::default());
        Ok(())
    }

    /// Whether the CPU path's last step had contacts or grains enough for several threads.
    pub fn are_busy(&self) -> bool {
        !self.are_asleep && (self.cpu.solver.is_busy() || self.cpu.grains.records.len() >= BUSY_GRAINS)
    }

    /// Whether the CPU path has any work for the contact substeps: grains, or a soft body that touches something.
    pub fn has_substeps(&self) -> bool {
        self.cpu.has_substeps
    }

    pub fn soft_contacts(&mut self) -> SoftContacts<'_> {
        SoftContacts {
            in_contact: &self.cpu.in_contact,
            nodes: &mut self.cpu.nodes,
            sums: &self.cpu.solver.states.sums,
        }
    }

    pub fn grains(&self) -> &[Grain] {
        &self.cpu.grains.records
    }

    pub fn grains_mut(&mut self) -> &mut Vec<Grain> {
        &mut self.cpu.grains.records
    }

    pub fn soft_meshes(&self) -> &SoftMeshes {
        &self.cpu.soft_meshes
    }
}

/// The contact points as they are now. It is a macro so that it borrows only the fields that it reads.
macro_rules! points_of {
    ($contacts:expr, $soft:expr) => {
        $crate::contact::cpu::ContactPoints {
            tables: $contacts.tables.table(),
            nodes: $soft.points.host()?,
            frames: $soft.frames.host()?,
            grains: &$contacts.cpu.grains,
            node_contacts: &$contacts.cpu.nodes,
            proxies: &$contacts.proxies,
        }
    };
}
use points_of;
