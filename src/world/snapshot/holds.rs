//! How soft bodies' pins hold, to and from a snapshot's records.

use super::v2;
use crate::base::Result;
use crate::base::limits::MAGNITUDE;
use crate::geometry::{Binding, Shape};
use crate::rigid::Bodies;
use crate::soft::{Hold, Holder, SoftBodies};

pub fn save(soft: &SoftBodies) -> Vec<v2::Holds> {
    let binding = |&Binding { triangle, weights, offset }| v2::Binding { triangle, weights, offset };
    let switched = soft.bodies.values().enumerate().filter(|(_, body)| body.pins.first_holds.is_some());
    let holds = switched.map(|(soft_body, body)| {
        let pins = body.pins.each.iter().map(|pin| {
            let Hold { holds, arms, bindings } = &pin.hold;
            v2::Hold { holds: *holds, arms: arms.clone(), bindings: bindings.iter().map(binding).collect() }
        });
        v2::Holds { soft_body, pins: pins.collect() }
    });
    holds.collect()
}

pub fn save_catches(soft: &SoftBodies) -> Vec<v2::Catch> {
    let each = soft.bodies.values().enumerate().flat_map(|(soft_body, body)| {
        let pins = body.pins.each.iter().enumerate();
        pins.filter_map(move |(pin, own)| Some(v2::Catch { soft_body, pin, holds_at: own.holds_at? }))
    });
    each.collect()
}

pub fn can_take_catches(holds: &[v2::Holds], catches: &[v2::Catch]) -> bool {
    catches.iter().all(|own| holds.iter().any(|holds| holds.soft_body == own.soft_body && own.pin < holds.pins.len()))
}

fn fits(saved: &v2::Hold, holder: Holder, nodes: usize, bodies: &Bodies) -> bool {
    let is_in_range = |vector: glam::Vec3| vector.abs().cmple(glam::Vec3::splat(4.0 * MAGNITUDE)).all();
    let (arms, bindings, triangles) = match holder {
        Holder::World => (0, 0, 0),
        Holder::Rigid(_) => (nodes, 0, 0),
        Holder::Deforming(id) => match bodies.get(id).map(|body| &body.properties.def.shape) {
            Ok(Shape::Mesh(mesh)) => (0, nodes, mesh.triangles.len()),
            _ => (0, nodes, usize::MAX),
        },
    };
    (saved.arms.len(), saved.bindings.len()) == (arms, bindings)
        && saved.arms.iter().copied().all(is_in_range)
        && saved.bindings.iter().all(|&v2::Binding { triangle, weights, offset }| {
            (triangle as usize) < triangles && is_in_range(weights.extend(0.0)) && is_in_range(offset)
        })
}

pub fn can_take(soft: &SoftBodies, bodies: &Bodies, holds: &[v2::Holds]) -> bool {
    let live = Vec::from_iter(soft.bodies.values().map(|body| &body.pins.each));
    holds.is_sorted_by(|a, b| a.soft_body < b.soft_body)
        && holds.iter().all(|saved| {
            live.get(saved.soft_body).is_some_and(|pins| {
                let mut pairs = pins.iter().zip(&saved.pins);
                !pins.is_empty()
                    && pins.len() == saved.pins.len()
                    && pairs.all(|(pin, saved)| fits(saved, pin.holder, pin.slots.len(), bodies))
            })
        })
}

/// To be called once the points are restored, with records that it [can take](can_take).
pub fn restore(soft: &mut SoftBodies, holds: Vec<v2::Holds>, catches: &[v2::Catch]) -> Result<()> {
    let ids = Vec::from_iter(soft.bodies.keys());
    soft.restore_catches(catches.iter().map(|own| (ids[own.soft_body], own.pin, own.holds_at)));
    let binding = |v2::Binding { triangle, weights, offset }| Binding { triangle, weights, offset };
    let hold = |v2::Hold { holds, arms, bindings }| Hold {
        holds,
        arms,
        bindings: bindings.into_iter().map(binding).collect(),
    };
    let (mut holds, mut has_switched) = (holds.into_iter().peekable(), false);
    for (rank, body) in soft.bodies.values_mut().enumerate().filter(|(_, body)| !body.pins.each.is_empty()) {
        let saved = holds.next_if(|saved| saved.soft_body == rank);
        has_switched |= saved.is_some() || body.pins.first_holds.is_some();
        let (origin, points) =
            (soft.frames.host()?[body.frames.start].origin, &soft.points.host()?[body.points.clone()]);
        body.restore_pins(saved.map(|saved| saved.pins.into_iter().map(hold).collect()), origin, points);
    }
    if has_switched {
        soft.invalidate();
    }
    Ok(())
}
