//! The bytes that each stage reads and writes, counted from the sizes of what a world holds.
//!
//! A record counts once each time that a kernel streams it. What threads share, such as the trees and the tables of the bodies, is
//! taken to stay in the cache, and so are the points that several contacts read. So the counts are a floor.

use super::stage::Contents;
use super::{Systems, order};
use crate::base::Result;
use crate::collision::Grain;
use crate::contact::{Contact, Neighbour, Proxy, StrictNode};
use crate::particles::{EVENT_WORDS, Run};
use crate::soft::records::Point;

/// How many of each thing a step works on.
#[derive(Default)]
pub struct Sizes {
    /// Without the grains and the relatives.
    pub particles: u64,
    pub relatives: u64,
    pub events: u64,
    /// The particles that have one.
    pub trails: u64,
    pub grains: u64,
    /// Each pair of grains counts twice.
    pub neighbours: u64,
    /// The nodes and springs of the soft bodies that take their whole step at once, and of the others.
    pub lone: SoftSizes,
    pub stepped: SoftSizes,
    pub breakable_springs: u64,
    /// The nodes that are in contact.
    pub accumulated_nodes: u64,
    pub triangles: u64,
    /// The vertices, edges, probes and grains that look for contacts.
    pub contact_points: u64,
    pub contacts: u64,
    pub active_contacts: u64,
    pub proxies: u64,
    pub strict_nodes: u64,
}

#[derive(Default)]
pub struct SoftSizes {
    pub nodes: u64,
    pub springs: u64,
    /// The passes over a node in a substep, besides the first, summed over the nodes.
    pub node_passes: u64,
}

/// Of a soft body's point, or a particle.
pub const POINT: u64 = size_of::<Point>() as u64;
/// Its two ends in a byte each, and its length.
pub const SPRING: u64 = 6;
/// A point's sums, its last contact velocity, and its support.
pub const ACCUMULATOR: u64 = 64;
/// Its corners, read and written; half a vertex, likewise; and a third of a node of its tree.
pub const TRIANGLE: u64 = 2 * 16 + POINT + 32 / 3;
pub const QUAD: u64 = size_of::<crate::gpu::Quad>() as u64;
pub const GRAIN: u64 = size_of::<Grain>() as u64;
pub const NEIGHBOUR: u64 = size_of::<Neighbour>() as u64;
pub const CONTACT: u64 = size_of::<Contact>() as u64;
pub const PROXY: u64 = size_of::<Proxy>() as u64;
pub const STRICT_NODE: u64 = size_of::<StrictNode>() as u64;

/// The bytes of each stage in a step like the last, which was `step` − 1. On the GPU path this waits.
pub fn stage_bytes(systems: &mut Systems, step: u64) -> Result<Vec<(&'static str, u64)>> {
    let (contents, census) = (Contents::of(systems), systems.contacts.census(step)?);
    let all = systems.particles.emitters.values().map(|state| u64::from(state.def.count)).sum::<u64>();
    let grains = systems.particles.layout().grain_count as u64;
    let slots_of = |is_counted: fn(&Run) -> bool| {
        let runs = systems.particles.layout().runs.iter().filter(|run| is_counted(run));
        runs.map(|run| u64::from(systems.particles.emitters[run.id].def.count)).sum()
    };
    let relatives = slots_of(|run| run.is_relative);
    let mut sizes = Sizes {
        particles: all.saturating_sub(grains + relatives),
        relatives,
        events: systems.particles.layout().event_words / u64::from(1 + EVENT_WORDS),
        trails: slots_of(|run| run.has_trail),
        grains,
        neighbours: 2 * census.grain_pairs,
        contact_points: census.contact_points,
        contacts: census.contacts,
        active_contacts: census.active_contacts,
        proxies: census.proxies,
        strict_nodes: census.strict_nodes,
        ..Sizes::default()
    };
    for (id, body) in systems.soft.bodies.iter().filter(|(_, body)| !body.is_asleep) {
        let (topology, passes) = (&body.topology, body.methods().count() as u64);
        let nodes = topology.node_count as u64;
        let is_lone = topology.round_count() < 2 && topology.solid.is_none() && !census.touching.contains(&id);
        let own = if is_lone { &mut sizes.lone } else { &mut sizes.stepped };
        own.nodes += nodes;
        own.springs += topology.springs.len() as u64;
        // The later rounds hold about as many points as the first.
        own.node_passes +=
            if topology.round_count() > 1 || topology.solid.is_some() { nodes * (passes + 1) } else { 0 };
        sizes.breakable_springs += if body.inelastic.tears { topology.springs.len() as u64 } else { 0 };
        sizes.accumulated_nodes += if census.touching.contains(&id) { nodes } else { 0 };
        if contents.is_coupled || contents.particles_land {
            sizes.triangles += topology.collision_mesh().triangles.len() as u64;
        }
    }
    let each_substep = (0..contents.substeps).map(|substep| (order::EACH_SUBSTEP, substep));
    let lists = [(order::BEFORE_SUBSTEPS, 0)]
        .into_iter()
        .chain(each_substep)
        .chain([(order::AFTER_SUBSTEPS, contents.substeps)]);
    let mut totals = Vec::<(&str, u64)>::new();
    for (stage, _) in lists
        .flat_map(|(stages, at)| stages.iter().map(move |stage| (stage, at)))
        .filter(|(stage, at)| (stage.is_needed)(&contents, *at))
    {
        match totals.iter_mut().find(|(name, _)| *name == stage.name) {
            Some((_, total)) => *total += (stage.bytes)(&sizes),
            None => totals.push((stage.name, (stage.bytes)(&sizes))),
        }
    }
    Ok(totals)
}
