//! The counts of children and the points of trails, to and from a snapshot's records.

use super::v2::{Children, Trail};
use crate::base::Result;
use crate::particles::{EmitterId, Particles, Tally};

/// No emitter gets this far, so counting on from a snapshot cannot overflow.
const LAST_BIRTH: u64 = 1 << 62;

/// The place and the handle of each emitter that has a parent.
fn children(particles: &Particles) -> Vec<(usize, EmitterId)> {
    let all = particles.emitters.iter().enumerate();
    all.filter(|(_, (_, state))| state.def.parent.is_some()).map(|(place, (id, _))| (place, id)).collect()
}

pub fn save_children(particles: &mut Particles) -> Result<Vec<Children>> {
    let ids = children(particles);
    let save = |(emitter, id)| {
        let Tally { numbered, blocked, excess, .. } = particles.tally(id)?;
        Ok(Children { emitter, numbered, blocked, excess })
    };
    ids.into_iter().map(save).collect()
}

pub fn save_trails(particles: &mut Particles) -> Result<Vec<Trail>> {
    let all = particles.trails.host()?;
    let trails = particles.emitters.values().enumerate().filter(|(_, state)| !state.trail.points.is_empty());
    let saved = trails.map(|(emitter, state)| Trail {
        emitter,
        stride: state.trail.stride,
        points: all[state.trail.points.clone()].iter().map(|point| point.truncate()).collect(),
    });
    Ok(saved.collect())
}

pub fn can_take(particles: &Particles, saved: &[Children]) -> bool {
    children(particles).iter().map(|(place, _)| *place).eq(saved.iter().map(|own| own.emitter))
        && saved.iter().all(|own| own.blocked <= own.numbered && own.numbered.max(own.excess) < LAST_BIRTH)
}

/// To be called once the particles are restored, with children that they [can take](can_take). A trail is only drawn, so one that was
/// saved with another length, or not at all, starts again.
pub fn restore(particles: &mut Particles, saved: &[Children], trails: &[Trail]) -> Result<()> {
    for ((_, id), &Children { numbered, blocked, excess, .. }) in children(particles).into_iter().zip(saved) {
        let next_slot = (numbered % u64::from(particles.emitters[id].def.count)) as u32;
        particles.tallies.write(id.name() as usize, &[Tally { numbered, blocked, excess, next_slot, spare: 0 }])?;
    }
    for (place, id) in Vec::from_iter(particles.emitters.keys()).into_iter().enumerate() {
        let own = particles.emitters[id].trail.clone();
        let found = trails.binary_search_by_key(&place, |saved| saved.emitter).ok().map(|index| &trails[index]);
        match found.filter(|saved| (saved.stride, saved.points.len()) == (own.stride, own.points.len())) {
            _ if own.points.is_empty() => {}
            Some(saved) => {
                let points = particles.trails.overwrite(own.points).iter_mut();
                points.zip(&saved.points).for_each(|(point, saved)| *point = saved.extend(0.0));
            }
            None => particles.restart_trail(id)?,
        }
    }
    Ok(())
}
