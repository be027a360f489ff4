//! Finds the nodes that a pin or a load acts on.

use glam::{Vec3, Vec4};

use super::records::Point;
use super::topology::Topology;
use super::{Load, Part};
use crate::base::Invalid;
use crate::geometry::lattice::corner_weights;

/// A pin or a load on a solid's surface acts on the corners of the cell whose trilinear weight there is more than this.
const MIN_WEIGHT: f32 = 0.01;

/// The slots of the nodes that move a point of the shape: its own, or in a solid the corners of its cell.
pub fn nodes_of(topology: &Topology, point: u32) -> Vec<u32> {
    let slot = topology.slots[point as usize];
    let Some(solid) = &topology.solid else { return vec![slot] };
    let embedding = solid.lattice.embeddings[slot as usize - topology.slot_count()];
    let corners =
        solid.lattice.cells[embedding.cell as usize].corners.into_iter().zip(corner_weights(embedding.within));
    corners.filter(|(_, weight)| *weight > MIN_WEIGHT).map(|(node, _)| node).collect()
}

/// The slots of `part`, each once; none if it is an empty region. `points` are relative to `origin`.
pub fn slots(part: &Part, topology: &Topology, origin: Vec3, points: &[Point]) -> Option<Vec<u32>> {
    let nodes_of = |point: u32| nodes_of(topology, point);
    let mut slots: Vec<u32> = match part {
        Part::Points(listed) => listed.iter().copied().flat_map(nodes_of).collect(),
        Part::Region(region) => {
            // A point that lies on the region's face is inside, however it was rounded.
            let region = region.grown(1e-6 * (topology.diagonal + origin.length()));
            let inside = |slot: &u32| region.holds(origin + points[*slot as usize].position);
            let own =
                (0..).zip(&topology.slots).filter(|(_, slot)| inside(slot)).flat_map(|(point, _)| nodes_of(point));
            Some((0..topology.node_count as u32).filter(inside).chain(own).collect::<Vec<_>>())
                .filter(|all| !all.is_empty())?
        }
    };
    slots.sort_unstable();
    slots.dedup();
    Some(slots)
}

pub fn empty(key: &str, index: usize) -> Invalid {
    Invalid::new(format!("{key}.{index}"), "no point starts in this region of the world")
}

/// The force (N) on each slot; empty if there are no loads.
pub fn loads(loads: &[Load], topology: &Topology, origin: Vec3, points: &[Point]) -> Result<Vec<Vec4>, Invalid> {
    let mut forces = vec![Vec4::ZERO; if loads.is_empty() { 0 } else { topology.slot_count() }];
    for (index, load) in loads.iter().enumerate() {
        let slots = slots(&load.part, topology, origin, points).ok_or_else(|| empty("loads", index))?;
        let share = |slot: &u32| topology.rest()[*slot as usize].w;
        let total: f32 = slots.iter().map(share).sum();
        slots.iter().for_each(|slot| forces[*slot as usize] += (load.force * (share(slot) / total)).extend(0.0));
    }
    Ok(forces)
}
