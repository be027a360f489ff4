//! What soft bodies remember of flow and of tearing, to and from a snapshot's records.

use super::v2;
use crate::base::Result;
use crate::base::limits::{RUNAWAY, SOFT_POINTS};
use crate::soft::{Inelastic, MaterialState, SoftBodies, SoftBody, Torn};

pub fn save(soft: &mut SoftBodies) -> Result<Vec<v2::Material>> {
    soft.receive_notes(u64::MAX)?;
    let frames = soft.frames.host()?;
    let torn =
        |Torn { sources, shares, springs, triangles, broken }| v2::Torn { sources, shares, springs, triangles, broken };
    let materials =
        soft.bodies.values().enumerate().filter(|(_, body)| body.has_material_state()).map(|(soft_body, body)| {
            let MaterialState { lengths, broken, hinges, cells } = body.material_state(&frames[body.frames.clone()]);
            let (Inelastic { yields, tears }, torn) = (body.inelastic, body.topology.torn.clone().map(torn));
            v2::Material {
                soft_body,
                yields,
                tears,
                torn,
                lengths,
                broken,
                parts_at: body.tearing.parts_at,
                hinges,
                cells,
            }
        });
    Ok(materials.collect())
}

/// To be called after [`save`].
pub fn save_partings(soft: &SoftBodies) -> Vec<v2::Parting> {
    let due = soft.bodies.values().enumerate().filter(|(_, body)| body.tearing.parts_at.is_some());
    due.map(|(soft_body, body)| v2::Parting { soft_body, springs: body.tearing.noted.clone() }).collect()
}

pub fn can_take_partings(materials: &[v2::Material], partings: &[v2::Parting]) -> bool {
    partings.iter().all(|v2::Parting { soft_body, springs }| {
        let saved = materials.iter().find(|saved| saved.soft_body == *soft_body);
        springs.is_sorted_by(|a, b| a < b)
            && saved.is_some_and(|saved| springs.iter().all(|spring| saved.broken.binary_search(spring).is_ok()))
    })
}

fn can_be_left_of(body: &SoftBody, torn: &v2::Torn) -> bool {
    let (intact, node_count) = (&body.intact, torn.shares.len());
    let are_nodes = |slots: &[u32]| {
        slots.iter().enumerate().all(|(index, slot)| (*slot as usize) < node_count && !slots[..index].contains(slot))
    };
    intact.solid.is_none()
        && node_count == intact.node_count + torn.sources.len()
        && torn.sources.iter().all(|&slot| (slot as usize) < intact.node_count)
        && torn.shares.iter().all(|share| (f32::MIN_POSITIVE..=1.0).contains(share))
        && torn.springs.iter().all(|ends| are_nodes(ends))
        && torn.springs.len() <= intact.springs.len() + 3 * intact.triangles.len()
        && torn.triangles.iter().all(|corners| are_nodes(corners))
        && torn.triangles.len() == intact.triangles.len()
        && torn.broken < 1 << 60
}

fn fits(body: &SoftBody, saved: &v2::Material) -> bool {
    let springs = saved.torn.as_ref().map_or(body.intact.springs.len(), |torn| torn.springs.len());
    let cells = body.intact.solid.as_ref().map_or(0, |solid| solid.lattice.cells.len());
    let cell_numbers = body.def.support.iter().map(|support| support.plastic_numbers()).sum::<usize>();
    saved.torn.as_ref().is_none_or(|torn| can_be_left_of(body, torn))
        && [0, springs].contains(&saved.lengths.len())
        && [0, 6 * body.intact.triangles.len()].contains(&saved.hinges.len())
        && [0, cells * cell_numbers].contains(&saved.cells.len())
        && saved.broken.is_sorted_by(|a, b| a < b)
        && saved.broken.iter().all(|&spring| (spring as usize) < springs)
        && [&saved.lengths, &saved.hinges, &saved.cells].into_iter().flatten().all(|number| number.abs() < RUNAWAY)
}

/// The slots and the poses that each body has once it has taken these records, unless it cannot.
pub fn sizes(soft: &SoftBodies, materials: &[v2::Material]) -> Option<Vec<(u64, usize)>> {
    let (mut materials, mut sizes) = (materials.iter().peekable(), Vec::new());
    for (rank, body) in soft.bodies.values().enumerate() {
        let saved = materials.next_if(|saved| saved.soft_body == rank && fits(body, saved));
        sizes.push(match saved.and_then(|saved| saved.torn.as_ref()) {
            Some(torn) => (torn.shares.len().next_multiple_of(crate::lanes::LANES) as u64, 1),
            None => (body.intact.rest().len() as u64, body.pose_count),
        });
    }
    (materials.next().is_none() && sizes.iter().map(|(slots, _)| slots).sum::<u64>() <= SOFT_POINTS).then_some(sizes)
}

/// To be called before the points are restored, with records that have [`sizes`].
pub fn restore(soft: &mut SoftBodies, materials: Vec<v2::Material>, partings: Vec<v2::Parting>) -> Result<()> {
    soft.forget_tears();
    let mut partings = rustc_hash::FxHashMap::from_iter(partings.into_iter().map(|own| (own.soft_body, own.springs)));
    soft.receive_notes(u64::MAX)?;
    let torn =
        |v2::Torn { sources, shares, springs, triangles, broken }| Torn { sources, shares, springs, triangles, broken };
    let mut materials = materials.into_iter().peekable();
    for (rank, id) in Vec::from_iter(soft.bodies.keys()).into_iter().enumerate() {
        soft.bodies[id].tearing = Default::default();
        match materials.next_if(|saved| saved.soft_body == rank) {
            Some(v2::Material { yields, tears, torn: saved, lengths, broken, parts_at, hinges, cells, .. }) => {
                let state = MaterialState { lengths, broken, hinges, cells };
                soft.restore_material(id, Inelastic { yields, tears }, saved.map(torn), &state)?;
                let noted = partings.remove(&rank).unwrap_or(state.broken);
                if parts_at.is_some() && !noted.is_empty() {
                    soft.bodies[id].tearing.parts_at = parts_at;
                    soft.bodies[id].tearing.noted = noted;
                }
            }
            None if soft.bodies[id].has_material_state() => {
                soft.restore_material(id, Inelastic::default(), None, &MaterialState::default())?
            }
            None => {}
        }
    }
    soft.pack()
}
