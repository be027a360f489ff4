//! What a saved game holds of the soft bodies besides their state: their definitions, how their pins took hold, and their places in the
//! pool.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pins::Pins;
use super::{Attachment, SoftBodies, SoftDef, SoftId};
use crate::base::registry::{Registry, Saved};
use crate::base::{Error, Result, check, limits};
use crate::forces::ForceDef;
use crate::gpu::Ranges;
use crate::rigid::{Bodies, BodyId};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    def: SoftDef,
    pins: Pins,
    most_pinned: usize,
    attachments: Vec<Attachment>,
    holders: Vec<(BodyId, Vec<u32>)>,
    reserved_rate: f64,
    points: Range<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definitions {
    bodies: Saved<SoftId, Body>,
    point_ranges: Ranges,
}

impl Definitions {
    pub fn forces_mut(&mut self) -> impl Iterator<Item = &mut ForceDef> {
        self.bodies.things.iter_mut().flat_map(|(_, body)| &mut body.def.forces)
    }
}

impl SoftBodies {
    /// The pins that wait to hear where their nodes are must have heard.
    pub fn definitions(&self) -> Definitions {
        let bodies = self.bodies.save(|_, body| Body {
            def: body.def.clone(),
            pins: body.pins.clone(),
            most_pinned: body.most_pinned,
            attachments: body.attachments.clone(),
            holders: body.holders.clone(),
            reserved_rate: body.reserved_rate,
            points: body.points.clone(),
        });
        Definitions { bodies, point_ranges: self.point_ranges.clone() }
    }

    /// Fills an empty set of soft bodies. Topologies that `earlier` has made are shared with it.
    pub fn define(&mut self, saved: &Definitions, bodies: &Bodies, earlier: &Self) -> Result<()> {
        self.recent.clone_from(&earlier.recent);
        self.bodies = Registry::awaiting(&saved.bodies).ok_or(Error::StaleHandle)?;
        for (_, saved) in &saved.bodies.things {
            // Its pins took hold where things then were, perhaps of a body that has gone since.
            let id = self.add(SoftDef { pins: Vec::new(), ..saved.def.clone() }, bodies, 0)?;
            let slots = saved
                .pins
                .each
                .iter()
                .flat_map(|pin| pin.slots.iter().copied())
                .chain(saved.attachments.iter().map(|own| own.slot));
            let (body, end) = (&mut self.bodies[id], slots.max().map_or(0, |last| last as usize + 1));
            check::that(
                end <= saved.points.len() && saved.pins.each.len() >= saved.def.pins.len(),
                "pins",
                "are not those of its points",
            )?;
            body.def.pins.clone_from(&saved.def.pins);
            body.pins = saved.pins.clone();
            body.most_pinned = saved.most_pinned;
            body.attachments.clone_from(&saved.attachments);
            body.holders.clone_from(&saved.holders);
            body.reserved_rate = saved.reserved_rate;
            // One that is held by a node which tearing has made is equipped once the snapshot has torn it.
            if (1..=body.topology.node_count).contains(&end) {
                body.equip(None)?;
            }
        }
        Ok(())
    }

    /// Whether a pin or a holder names a node that only tearing makes. Nothing can be prepared until the body is torn again.
    pub fn awaits_tearing(&self) -> bool {
        self.bodies.values().any(|body| {
            let pinned =
                body.pins.each.iter().flat_map(|pin| &pin.slots).chain(body.attachments.iter().map(|own| &own.slot));
            let inside = body.holders.iter().flat_map(|(_, inside)| inside).filter(|_| body.topology.solid.is_none());
            pinned.chain(inside).any(|&slot| slot as usize >= body.topology.node_count)
        })
    }

    /// Once their state is restored, gives the bodies the places in the pool that they had. How often an open contact is measured
    /// depends on its neighbours there.
    pub fn take_places(&mut self, saved: &Definitions) -> Result<()> {
        let places = || saved.bodies.things.iter().map(|(id, body)| (*id, body.points.clone()));
        let end = places().map(|(_, place)| place.end).max().unwrap_or(0);
        let fits = end as u64 <= 16 * limits::SOFT_POINTS
            && places().all(|(id, place)| place.len() == self.bodies[id].points.len());
        check::that(fits, "points", "are not as many as it had")?;
        self.point_ranges = saved.point_ranges.clone();
        if places().any(|(id, place)| place != self.bodies[id].points) {
            let (old, mut moved) = (self.points.host()?, vec![Default::default(); end]);
            for (id, place) in places() {
                moved[place.clone()].copy_from_slice(&old[std::mem::replace(&mut self.bodies[id].points, place)]);
            }
            self.points.replace(moved);
            self.invalidate();
        }
        Ok(())
    }
}
