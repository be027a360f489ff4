//! The stages of `contact/`.

use std::ops::Range;

use crate::contact::{PASSES, PROJECTIONS};
use crate::gpu::{Address, Launch, WORKGROUP_SIZE, drivers};
use crate::step::gpu::{Module, Planner};
use crate::step::stage::Stage;
use crate::step::traffic::*;

/// The most workgroups that share out the list of contacts.
const CONTACT_WORKGROUPS: u32 = 4096;

pub const REFIT_AHEAD: Stage = Stage {
    name: "refit_ahead",
    about: "fits the trees over the soft bodies' triangles to where those are going",
    is_needed: |contents, _| (contents.is_coupled && !contents.are_asleep) || contents.particles_land,
    cpu: |cpu| cpu.contacts.refit_ahead(cpu.step, cpu.soft),
    gpu: |plan| refit(plan, plan.contents.has_contacts()),
    // Each triangle's record, and its share of the vertices and of the tree.
    bytes: |sizes| sizes.triangles * TRIANGLE,
};

pub const FIND_CONTACTS: Stage = Stage {
    name: "find_contacts",
    about: "lists the grains' neighbours and the contacts that may close before the next search, and marks their soft bodies as in contact",
    is_needed: |contents, _| contents.has_contacts(),
    cpu: |cpu| cpu.contacts.find_contacts(cpu.step, cpu.soft, cpu.substep),
    gpu: |plan| {
        let layout = plan.contacts.layout();
        // The sort also measures the grains' bounds, which the CPU follows.
        plan.dispatch(Module::Contact, "sort_grains", launch(&layout.grain_jobs));
        if layout.offsets.bucket_count > 0 {
            plan.dispatch(Module::Contact, "find_neighbours", launch(&layout.grain_jobs));
        }
        if plan.contents.has_obstacles {
            plan.dispatch(Module::Contact, "find_contacts", launch(&layout.point_jobs));
        }
    },
    // The points, the old and the new lists, and the grains as they are sorted and as they look.
    bytes: |sizes| {
        sizes.contact_points * POINT
            + sizes.contacts * 2 * CONTACT
            + sizes.grains * 2 * GRAIN
            + sizes.neighbours * 2 * NEIGHBOUR
    },
};

pub const FIND_CONTACTS_AGAIN: Stage = Stage {
    name: "find_contacts_again",
    about: "repeats that 240 times a second, if grains pile up or a liquid can push anything",
    is_needed: |contents, substep| contents.has_contacts() && substep > 0 && substep % contents.search_interval == 0,
    ..FIND_CONTACTS
};

pub const ADVANCE_GRAINS_AND_PROXIES: Stage = Stage {
    name: "advance_grains_and_proxies",
    about: "ends the previous substep of grains, which gather their neighbours' impulses, and of proxies; then accelerates them",
    is_needed: |contents, _| contents.has_contacts(),
    cpu: |cpu| {
        if cpu.contacts.has_substeps() {
            cpu.contacts.advance_grains(cpu.step, cpu.substep);
            cpu.contacts.advance_proxies(&cpu.step.uniforms, cpu.substep);
        }
        Ok(())
    },
    gpu: |plan| {
        let layout = plan.contacts.layout();
        if layout.has_only_liquids() && plan.substep > 0 {
            return;
        }
        // The workgroups after the grains' each move a group of proxies.
        let jobs = layout.grain_jobs.start..layout.grain_jobs.end + layout.proxy_group_count();
        let launch = Launch { pass_index: layout.grain_jobs.len() as u32, ..launch(&jobs) };
        plan.dispatch(Module::Contact, "advance_grains_and_proxies", launch);
    },
    // Each of those both ways.
    bytes: |sizes| {
        sizes.grains * (2 * GRAIN + 2 * ACCUMULATOR) + sizes.neighbours * 2 * NEIGHBOUR + sizes.proxies * 2 * PROXY
    },
};

pub const MEASURE_CONTACTS: Stage = Stage {
    name: "measure_contacts",
    about: "finds each contact's gap and normal, and splits each mass among the contacts and pins that are active",
    is_needed: |contents, _| contents.has_contacts() && contents.has_obstacles,
    cpu: |cpu| cpu.contacts.measure_contacts(cpu.step, cpu.soft, cpu.substep),
    gpu: |plan| over_contacts(plan, "measure_contacts"),
    // The contacts both ways, and the nodes.
    bytes: |sizes| sizes.contacts * 2 * CONTACT + sizes.accumulated_nodes * (POINT + ACCUMULATOR),
};

pub const SOLVE_CONTACTS: Stage = Stage {
    name: "solve_contacts",
    about: "solves them all at once, and adds up their impulses",
    is_needed: |contents, _| contents.has_contacts() && contents.has_obstacles,
    cpu: |cpu| cpu.contacts.solve_contacts(cpu.step, cpu.soft),
    gpu: |plan| over_contacts(plan, "solve_contacts"),
    // The contacts, the active ones again, and the nodes.
    bytes: |sizes| (sizes.contacts + sizes.active_contacts) * CONTACT + sizes.accumulated_nodes * (POINT + ACCUMULATOR),
};

pub const FINISH_GRAINS_AND_PROXIES: Stage = Stage {
    name: "finish_grains_and_proxies",
    about: "ends the final substep of grains and proxies",
    ..ADVANCE_GRAINS_AND_PROXIES
};

pub const NOTE_POSITIONS: Stage = Stage {
    name: "note_positions",
    about: "under strict contact, notes where every node and rigid vertex starts",
    is_needed: |contents, _| contents.has_contacts() && contents.is_strict,
    cpu: |cpu| cpu.contacts.note_positions(cpu.step, cpu.soft),
    gpu: |plan| plan.dispatch(Module::Contact, "note_positions", launch(&plan.contacts.layout().strict.nodes)),
    // Each node, and its record.
    bytes: |sizes| sizes.strict_nodes * (POINT + STRICT_NODE),
};

pub const PREVENT_CROSSINGS: Stage = Stage {
    name: "prevent_crossings",
    about: "under strict contact, corrects the previous substep's move so that no edge has crossed a triangle",
    is_needed: |contents, substep| contents.has_contacts() && contents.is_strict && substep > 0,
    cpu: |cpu| cpu.contacts.prevent_crossings(cpu.step, cpu.soft, cpu.substep),
    gpu: |plan| {
        let jobs = &plan.contacts.layout().strict;
        let (nodes, pairs) = (launch(&jobs.nodes), Launch::new(0, striding_workgroups(plan, jobs.edges.len() as u32)));
        plan.dispatch(Module::Contact, "track_nodes", nodes);
        plan.dispatch(Module::Contact, "refit_paths", launch(&jobs.clusters));
        plan.dispatch(Module::Contact, "find_pairs", launch(&jobs.edges));
        for pass_index in 0..PASSES {
            let projects = pass_index % (PROJECTIONS + 1) < PROJECTIONS;
            let kernels =
                if projects { ["project_pairs", "correct_nodes"] } else { ["divide_pairs", "truncate_moves"] };
            plan.dispatch(Module::Contact, kernels[0], Launch { pass_index, ..pairs });
            plan.dispatch(Module::Contact, kernels[1], Launch { pass_index, ..nodes });
        }
    },
    // Each node, and its record both ways. The pairs are not counted, since only the device knows of them.
    bytes: |sizes| sizes.strict_nodes * (POINT + 2 * STRICT_NODE),
};

pub const PREVENT_FINAL_CROSSINGS: Stage =
    Stage { name: "prevent_final_crossings", about: "does the same for the final substep", ..PREVENT_CROSSINGS };

pub const REFIT_BEHIND: Stage = Stage {
    name: "refit_behind",
    about: "fits the trees to how the triangles did move, for particles to land on",
    is_needed: |contents, _| contents.particles_land,
    cpu: |cpu| cpu.contacts.refit_behind(cpu.step, cpu.soft),
    gpu: |plan| refit(plan, true),
    // As `REFIT_AHEAD`.
    bytes: |sizes| sizes.triangles * TRIANGLE,
};

fn launch(jobs: &Range<Address>) -> Launch {
    Launch::new(jobs.start, jobs.len() as u32)
}

/// Fits each cluster's tree, and the tree over the clusters if anything `is_searched` for in it.
fn refit(plan: &mut Planner<'_>, is_searched: bool) {
    let layout = plan.contacts.layout();
    plan.dispatch(Module::Contact, "refit_clusters", launch(&layout.cluster_jobs));
    if !is_searched || layout.cluster_jobs.is_empty() {
        return;
    }
    // A bitonic sort. A workgroup does at once all the steps that stay within its own keys.
    let (keys, leaves) = (layout.offsets.cluster_count.next_power_of_two(), 3 * layout.offsets.first_cluster_leaf + 1);
    let over = |count: u32, pass_index| Launch { pass_index, ..Launch::new(0, count.div_ceil(WORKGROUP_SIZE)) };
    for run in WORKGROUP_SIZE.ilog2()..=keys.max(WORKGROUP_SIZE).ilog2() {
        for stride in (WORKGROUP_SIZE.ilog2()..run).rev() {
            plan.dispatch(Module::Contact, "merge_clusters", over(keys / 2, run << 8 | stride));
        }
        plan.dispatch(Module::Contact, "sort_clusters", over(if 1 << run < keys { keys } else { leaves }, run));
    }
    let levels = std::iter::successors(Some(leaves / WORKGROUP_SIZE), |nodes| Some(nodes / WORKGROUP_SIZE));
    for nodes in levels.take_while(|&nodes| nodes > 1) {
        plan.dispatch(Module::Contact, "reduce_clusters", over(nodes, nodes));
    }
}

/// Only the device knows how many contacts there are, so some threads for each contact point stride over them.
fn over_contacts(plan: &mut Planner<'_>, entry: &str) {
    let jobs = plan.contents.crowd.at_most(plan.contacts.layout().point_jobs.len() as u32);
    plan.dispatch(Module::Contact, entry, Launch::new(0, striding_workgroups(plan, jobs)));
}

fn striding_workgroups(plan: &Planner<'_>, jobs: u32) -> u32 {
    jobs.saturating_mul(drivers::threads_for_each_point(plan.gpu)).min(CONTACT_WORKGROUPS)
}
