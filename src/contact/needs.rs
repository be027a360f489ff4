//! What a world's things can do to each other, so that it pays for no more.

use super::liquid::Liquids;
use super::{Strictness, probes};
use crate::geometry::Shape;
use crate::particles::{EmitterDef, Particles};
use crate::rigid::{Bodies, Body, Layers, Motion};
use crate::soft::{SoftBodies, SoftBody};

/// The substeps a second for contacts that push both ways.
pub const RATE: f64 = 1200.0;
/// Grains under this radius (m) get more, up to twice as many: a pile is squeezed by a length that their size does not change.
const SMALL_GRAIN: f64 = 0.02;

/// The union of some things' layers, and of those that they collide with.
#[derive(Clone, Copy, Default)]
pub struct LayerMasks {
    layers: u32,
    collides_with: u32,
}

impl LayerMasks {
    pub fn of(things: impl IntoIterator<Item = (Layers, Layers)>) -> Self {
        things.into_iter().fold(Self::default(), |all, (layers, collides_with)| Self {
            layers: all.layers | layers.0,
            collides_with: all.collides_with | collides_with.0,
        })
    }

    fn meets(self, other: Self) -> bool {
        self.layers & other.collides_with != 0 && other.layers & self.collides_with != 0
    }

    pub fn meets_body(self, body: &Body) -> bool {
        let def = &body.properties.def;
        def.is_solid() && self.meets(Self::of([(def.layers, def.collides_with)]))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// If any contact or pin can push both ways, the substeps a second that they need.
    pub coupled_rate: Option<f64>,
    /// Whether there can be any such contact but those between grains.
    pub has_obstacles: bool,
    /// Whether no edge of a soft body may ever cross anything.
    pub is_strict: bool,
    /// Whether all that can push is soft bodies on each other, with no moving rigid body to strike them.
    pub only_soft_pairs: bool,
    /// Whether particles that take no substeps can land on a soft body.
    pub particles_land: bool,
    /// Whether points can push a dynamic body by touching it.
    pub pushes_bodies: bool,
    /// The largest radius (m) of the grains that pile up; 0 if there are none.
    pub largest_grain_radius: f32,
    pub liquids: Liquids,
    /// Whether any grain's impacts are logged or kill it.
    pub reports_grain_hits: bool,
    /// The rigid and soft bodies that report their contacts.
    pub reporters: u32,
    pub has_sensors: bool,
    /// Of all the soft bodies that collide.
    pub soft: LayerMasks,
    /// How far apart probes are (m): the longest mean edge of any soft body. It is 0 if no rigid body could have probes.
    pub spacing: f32,
    /// A rigid shape whose radius of curvature is under this (m) can show through some cloth or rope.
    showing_bluntness: f32,
}

impl Needs {
    /// Whether the soft bodies' vertices are not enough to keep a shape out.
    pub fn must_probe(&self, shape: &Shape) -> bool {
        self.is_strict || probes::is_narrow(shape, self.spacing) || probes::bluntness(shape) < self.showing_bluntness
    }

    pub fn of(soft: &SoftBodies, particles: &Particles, bodies: &Bodies, strictness: Strictness) -> Self {
        let colliding = || soft.bodies.values().filter(|body| body.def.material.collides);
        let emitters = || {
            particles.emitters.values().map(|emitter| &emitter.def).filter(|def| def.material.collides && def.count > 0)
        };
        let emitter_masks = |wanted: fn(&&EmitterDef) -> bool| {
            LayerMasks::of(emitters().filter(wanted).map(|def| (def.layers, def.collides_with)))
        };
        let soft_masks = LayerMasks::of(colliding().map(|body| (body.def.layers, body.def.collides_with)));
        let pushing_masks = emitter_masks(|def| def.pushes_bodies());

        let has_soft_pairs = colliding().count() > 1 && soft_masks.meets(soft_masks);
        let is_strict = strictness == Strictness::Strict && colliding().next().is_some();
        let has_self_collision = is_strict || colliding().any(|body| body.def.self_collides);
        let mut dynamic = bodies.store.values().filter(|body| body.is_dynamic());
        let pushes_bodies = dynamic.any(|body| soft_masks.meets_body(body) || pushing_masks.meets_body(body));
        let has_pins = soft.bodies.values().flat_map(|body| &body.attachments).any(|pin| bodies.get(pin.body).is_ok());
        let has_grains = emitters().any(EmitterDef::is_granular);

        let mut bounded = bodies
            .store
            .values()
            .filter(|body| {
                soft_masks.meets_body(body) && body.bounding_radius.is_finite() && body.deforming().is_none()
            })
            .peekable();
        let near_shapes = colliding().take(if bounded.peek().is_some() { usize::MAX } else { 0 });
        let spacing_of = |body: &SoftBody| body.topology.collision_mesh().spacing;
        let open = near_shapes.clone().filter(|body| !body.topology.is_closed());
        let showing = open.map(|body| probes::showing_bluntness(spacing_of(body), body.thickness()));
        let spacing = near_shapes.map(spacing_of).fold(0.0, f32::max);
        let probing = Self { spacing, showing_bluntness: showing.fold(0.0, f32::max), ..Self::default() };
        let has_probed_body = bounded.any(|body| probing.must_probe(&body.properties.def.shape));

        let has_other_contact = has_self_collision || pushes_bodies || has_pins || has_probed_body || has_grains;
        let can_strike = |body: &Body| body.motion != Motion::Static && soft_masks.meets_body(body);
        let piling = || emitters().filter(|def| def.piles_up());
        let smallest_grain = piling().map(|def| f64::from(def.radius)).fold(SMALL_GRAIN, f64::min);
        let rate = RATE * (SMALL_GRAIN / smallest_grain).sqrt().min(2.0);
        Self {
            coupled_rate: (has_soft_pairs || has_other_contact).then_some(rate),
            has_obstacles: (has_soft_pairs || has_other_contact) && (pushes_bodies || !soft.bodies.is_empty()),
            is_strict,
            only_soft_pairs: has_soft_pairs && !has_other_contact && !bodies.store.values().any(can_strike),
            particles_land: emitter_masks(|def| !def.is_granular()).meets(soft_masks),
            pushes_bodies,
            largest_grain_radius: piling().map(|def| def.radius * (1.0 + def.size_variance)).fold(0.0, f32::max),
            liquids: Liquids::of(emitters()),
            reports_grain_hits: emitters().any(|def| def.is_granular() && (def.report_hits || def.dies_on_hit)),
            reporters: (bodies.store.values().filter(|body| body.properties.def.report_contacts).count()
                + soft.bodies.values().filter(|body| body.def.report_contacts).count()) as u32,
            has_sensors: bodies.store.values().any(|body| body.properties.def.sensor),
            soft: soft_masks,
            ..probing
        }
    }
}
