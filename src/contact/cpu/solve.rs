//! Measures and solves all the contacts and pins at once. The twin of `shaders/contact/solve.wgsl`.
//!
//! It is one Jacobi iteration a substep, with mass splitting (Tonge et al. 2012): each contact is solved as if it had only
//! its share of each mass that it acts on, and its impulse is then applied to the whole mass, so together they cannot
//! overshoot. The normal impulse starts from zero, which makes an overlap a stiff spring. Friction is warm-started, and so
//! does not creep.

use glam::Vec3;
use rayon::prelude::*;

use super::find::Key;
use super::grains::Impact;
use super::impulse::ProxyAccumulator;
use super::measure::Substep;
use super::pins::Pins;
use super::points_of;
use super::states::{POSITION, States, Sum, VELOCITY};
use super::task::{TASK_POINTS, Task};
use crate::base::Result;
use crate::contact::Contacts;
use crate::contact::layout::{Entry, Layout, contact_body};
use crate::contact::proxies::Proxies;
use crate::contact::records::*;
use crate::gpu::Quad;
use crate::kernel::{BufferOffsets, CpuStep};
use crate::lanes::*;
use crate::soft::SoftBodies;

/// The contacts that are worth several threads.
const BUSY_CONTACTS: usize = 1024;

#[derive(Default)]
pub struct Solver {
    /// Those that have contacts, in the order of their jobs; and then the others.
    pub tasks: Vec<Task>,
    /// How many of them have any, and how many that is in all.
    busy_count: usize,
    contact_count: usize,
    pub states: States,
    pins: Pins,
    pub proxy_sums: Vec<ProxyAccumulator>,
}

impl Solver {
    pub fn new(layout: &Layout) -> Self {
        if !layout.needs.has_obstacles {
            return Self::default();
        }
        let jobs = layout.entries.iter().flat_map(|&Entry { address: body, point_count, .. }| {
            let job =
                move |first: u32| Job { body, first, count: (point_count - first).min(TASK_POINTS as u32), place: 0 };
            (0..point_count).step_by(TASK_POINTS).map(job)
        });
        let states = States::new(layout.accumulator_count, layout.node_count);
        Self { tasks: jobs.map(Task::new).collect(), states, ..Self::default() }
    }

    pub fn is_busy(&self) -> bool {
        self.contact_count >= BUSY_CONTACTS
    }

    pub fn contacts(&self) -> impl Iterator<Item = Contact> {
        self.tasks.iter().flat_map(|task| &task.contacts).copied()
    }

    /// Has the next search inherit from `contacts`.
    pub fn start_from(&mut self, mut contacts: Vec<Contact>) {
        contacts.sort_unstable_by_key(|contact| Key::of(contact).order());
        for task in &mut self.tasks {
            let before = |point| contacts.partition_point(|own| (own.body, own.point) < (task.job.body, point));
            contacts[before(task.job.first)..before(task.job.first + task.job.count)].clone_into(&mut task.contacts);
        }
    }

    /// Replaces the contacts with those that the tasks have found.
    pub fn replace_contacts(&mut self, tables: &[Quad], proxies: &Proxies, offsets: &BufferOffsets) {
        if self.tasks.is_empty() {
            return;
        }
        let is_changed = |task: &Task| !(task.keys.is_empty() && task.contacts.is_empty());
        self.tasks.sort_by_key(|task| (task.keys.is_empty(), task.job.body, task.job.first));
        self.busy_count = self.tasks.partition_point(|task| !task.keys.is_empty());
        self.contact_count = self.tasks[..self.busy_count].iter().map(|task| task.keys.len()).sum();
        let (busy, idle) = self.tasks.split_at_mut(self.busy_count);
        let replace = |task: &mut Task| task.replace_contacts(tables, proxies, &self.states);
        each_task(busy, self.contact_count, replace);
        idle.iter_mut().filter(|task| is_changed(task)).for_each(replace);
        self.pins.link(tables, proxies, &self.states, offsets);
        self.states.grant_requests(tables);
    }

    fn add_up(&mut self, tables: &[Quad], sum: Sum) {
        let tasks = &self.tasks[..self.busy_count];
        self.states.add_up(tables, sum, tasks.iter().map(|task| &task.pushes).chain([&self.pins.pushes]));
        for push in tasks.iter().flat_map(|task| &task.proxy_pushes).chain(&self.pins.proxy_pushes) {
            let own = &mut self.proxy_sums[push.proxy as usize];
            match sum {
                Sum::Weights => own.count += 1.0,
                Sum::Impulses => {
                    own.linear += push.linear;
                    own.angular += push.angular;
                }
            }
        }
    }
}

fn each_task(tasks: &mut [Task], contact_count: usize, run: impl Fn(&mut Task) + Sync + Send) {
    if contact_count < BUSY_CONTACTS { tasks.iter_mut().for_each(run) } else { tasks.par_iter_mut().for_each(run) }
}

impl Contacts {
    /// Measures the contacts at the start of `substep`, and splits each mass among the active ones and the pins.
    pub fn measure_contacts(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies, substep: u32) -> Result<()> {
        if !self.cpu.has_substeps {
            return Ok(());
        }
        let (points, solver) = (&points_of!(self, soft), &mut self.cpu.solver);
        solver.states.load(step, points, substep as f32 * step.uniforms.h);
        let substep = Substep { step, points, states: &solver.states };
        each_task(&mut solver.tasks[..solver.busy_count], solver.contact_count, |task| {
            with_simd!(step.level, simd => task.measure(simd, &substep));
        });
        solver.add_up(points.tables, Sum::Weights);
        solver.states.split_embedded_masses(points);
        Ok(())
    }

    /// Solves what was measured. Nodes, grains and proxies take their impulses when they move.
    pub fn solve_contacts(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies) -> Result<()> {
        if !self.cpu.has_substeps {
            return Ok(());
        }
        let (points, solver) = (&points_of!(self, soft), &mut self.cpu.solver);
        let substep = Substep { step, points, states: &solver.states };
        each_task(&mut solver.tasks[..solver.busy_count], solver.contact_count, |task| {
            with_simd!(step.level, simd => task.solve(simd, &substep, &solver.proxy_sums));
        });
        solver.pins.solve(&substep, &solver.proxy_sums, &mut self.cpu.contact_velocities);
        if step.uniforms.impulse_slots > 0 {
            solver.tasks[..solver.busy_count].iter().for_each(|task| task.log_impulses(&substep));
            solver.pins.log_impulses(&substep);
        }
        solver.add_up(points.tables, Sum::Impulses);
        if self.layout.needs.reports_grain_hits {
            self.record_hits(step);
        }
        Ok(())
    }

    /// Logs the grains' impacts. A grain meets several triangles of a body at once, and only the one that it would pass
    /// farthest counts, and none while it is still in contact with another.
    fn record_hits(&mut self, step: &CpuStep<'_>) {
        let (tables, solver) = (self.tables.table(), &mut self.cpu.solver);
        for task in &mut solver.tasks[..solver.busy_count] {
            for (index, speed) in task.impacts.drain(..) {
                let Contact { body, point, other, piece, normal, gap, .. } = task.contacts[index as usize];
                let state = &solver.states.states[task.links[index as usize].points[0] as usize];
                let shift = Vec3::from_slice(&state[VELOCITY]) * step.uniforms.h;
                let first = task.contacts.partition_point(|own| (own.point, own.other) < (point, other));
                let mut rivals =
                    task.contacts[first..].iter().take_while(|own| (own.point, own.other) == (point, other));
                let end_gap = |own: &Contact| own.gap + shift.dot(own.normal);
                let nearest =
                    rivals.clone().filter(|own| own.is_active()).min_by(|a, b| end_gap(a).total_cmp(&end_gap(b)));
                if nearest.is_some_and(|own| own.piece == piece) && rivals.all(|own| own.state != ContactState::ACTIVE)
                {
                    let place = Vec3::from_slice(&state[POSITION]) - normal * state[POSITION][3] - normal * gap;
                    let impact = Impact { struck: contact_body(tables, other).name, point: place, normal, speed };
                    self.cpu.grains.record_hit(step, contact_body(tables, body), point, impact);
                }
            }
        }
    }
}
