//! What the bodies that report their contacts have touched in the last step, and what is in the sensors.

use glam::Vec3;

use super::narrow::Manifold;
use super::{Bodies, Body, BodyId, Motion, PlacedShape};

/// Bodies that do not push each other still touch while they are within this share of their margin.
const TOUCHING: f32 = 0.05;

/// Two bodies that touch or are about to. The lower id is first.
pub struct RigidTouch {
    pub ids: [BodyId; 2],
    /// m.
    pub point: Vec3,
    /// What the first gave the second (N·s).
    pub impulse: Vec3,
    pub is_close: bool,
}

impl Body {
    /// Whether a sensor of these layers, which collides with those, tells of it.
    fn is_sensed(&self, [layers, collides_with]: [u32; 2]) -> bool {
        let [own_layers, own_collides_with] = self.layer_masks();
        let meets = own_layers & collides_with != 0 && layers & own_collides_with != 0;
        meets && self.motion != Motion::Static && self.properties.def.is_solid()
    }
}

impl Bodies {
    /// Of the pairs that were solved in the step that has just ended.
    pub fn touches(&self) -> impl Iterator<Item = RigidTouch> {
        self.batches.iter().flat_map(|batch| batch.transfers()).filter_map(|(index, transfer)| {
            let pair = &self.pairs[index];
            let bearing = pair.manifolds.iter().find(|manifold| manifold.has_impulse()).or(pair.manifolds.first());
            let (arms, bodies) =
                (transfer.arms.or(bearing.map(|manifold| manifold.arms))?, pair.ids.map(|id| &self.store[id]));
            // The arms are of earlier in the step, so the body that has moved less places the point.
            let [first, second] = pair.ids.map(|id| self.step_motions[id].last.shift.length());
            let side = usize::from(second < first || (second == first && bodies[0].is_dynamic()));
            let gap = TOUCHING * bodies[0].margin().min(bodies[1].margin());
            let is_close = pair.manifolds.iter().flat_map(Manifold::points).any(|point| point.separation <= gap);
            Some(RigidTouch {
                ids: pair.ids,
                point: bodies[side].center + arms[side],
                impulse: transfer.impulse,
                is_close,
            })
        })
    }

    /// The bodies that are in a sensor, or that have passed through it in the last step.
    pub fn within_sensor(&self, sensor: &PlacedShape, masks: [u32; 2], mut visit: impl FnMut(BodyId, &Body)) {
        self.each_within(&sensor.bounds(), |id, body| {
            let has_passed = || {
                let (direction, length) = self.step_motions[id].last.shift.normalize_and_length();
                body.awake_index().is_some()
                    && length > body.min_extent
                    && sensor.cast_at(body, direction, length).is_some()
            };
            if body.is_sensed(masks) && (sensor.overlaps(body) || has_passed()) {
                visit(id, body);
            }
        });
    }
}
