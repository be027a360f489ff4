//! What an emitter is.

use std::f32::consts::FRAC_2_SQRT_PI;

use glam::{Quat, UVec2, Vec3};
use serde::{Deserialize, Serialize};

use super::liquid::WATER_COLOR;
use super::records::DEFAULT_COLOR;
use super::{EMITTER, Liquid, Parent};
use crate::appearance::Finish;
use crate::base::check::{self, Checked};
use crate::base::{Color, Growth, Invalid, Material};
use crate::forces::ForceDef;
use crate::geometry::{Aabb, Shape};
use crate::rigid::{BodyId, Layers};

/// Where an emitter's particles are born, about its position and turned with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Source {
    /// Uniformly within this distance (m) along each axis.
    Spread(Vec3),
    /// Uniformly inside a solid shape.
    Inside(Shape),
}

/// A source of particles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmitterDef {
    /// A name for people. One is made up if this is empty.
    pub name: String,
    /// Where it is (m).
    pub position: Vec3,
    /// Turns its source.
    pub rotation: Quat,
    /// Where its particles are born.
    pub source: Source,
    /// Whether they are born at the centres of a grid that fills the source, a diameter apart. That sets `count`.
    pub fill: bool,
    /// The velocity that they are born with, in the world's axes (m/s).
    pub velocity: Vec3,
    /// Their directions fill a cone of this half angle (rad) around `velocity`.
    pub cone: f32,
    /// The particles born; with `looping`, the most alive at once, the oldest giving way.
    pub count: u32,
    /// Particle k is born at k times this (s). 0 is all at once.
    pub spawn_delay: f64,
    /// Each birth comes late by a random share, up to this, of `spawn_delay`.
    pub spawn_variance: f32,
    /// How long each lives (s). By default that is for ever.
    pub lifetime: Option<f64>,
    /// Whether births go on for ever. A batch born all at once repeats every `lifetime`.
    pub looping: bool,
    /// Whether its only births are those that [`World::emit`](crate::World::emit) asks for. `count` is then the most alive at once.
    pub on_demand: bool,
    /// If not, its births pause, and go on from there. Its particles live on.
    pub enabled: bool,
    /// Every so many seconds it clears and starts again.
    pub reset_after: Option<f64>,
    /// At this age (s) it ends for good, and its particles with it.
    pub destroy_after: Option<f64>,
    /// The mass of one particle (kg).
    pub mass: f32,
    /// The radius of one particle (m).
    pub radius: f32,
    /// Speed at birth, bursts included, varies by up to this share either way.
    pub speed_variance: f32,
    /// Radius varies by up to this share either way. Density does not.
    pub size_variance: f32,
    /// Lifetime varies by up to this share either way.
    pub lifetime_variance: f32,
    /// Generators that act on these particles alone.
    pub forces: Vec<ForceDef>,
    /// How they answer to gravity, the air and contact.
    pub material: Material,
    /// The collision layers that they are in.
    pub layers: Layers,
    /// The layers that they collide with.
    pub collides_with: Layers,
    /// Whether they push dynamic and soft bodies. They bounce off those anyway.
    pub pushes: bool,
    /// Whether they collide with each other, and with those of other such emitters, and so pile up like grains.
    pub self_collides: bool,
    /// Makes them a liquid, which pushes everything. `mass`, `pushes` and `self_collides` are then not used.
    pub liquid: Option<Liquid>,
    /// Whether each impact faster than 0.5 m/s is counted, and queued for [`World::drain_hits`](crate::World::drain_hits).
    pub report_hits: bool,
    /// Whether such an impact kills the particle.
    pub dies_on_hit: bool,
    /// A body that the emitter rides on, from where the two are when it is added.
    pub body: Option<BodyId>,
    /// Has its particles born of those of another emitter, and about their places. `count` is then the most alive at once.
    pub parent: Option<Parent>,
    /// Their colour at birth.
    pub color: Option<Color>,
    /// Their colour at the end of their life. By default it does not change.
    pub end_color: Option<Color>,
    /// How large they are drawn at the end of their life, over their size at birth.
    pub end_size: f32,
    /// Colours that are spread evenly over their life, in place of `color` and `end_color`.
    pub colors: Vec<Color>,
    /// The same for their drawn size over their true one, in place of `end_size`.
    pub sizes: Vec<f32>,
    /// The same for a factor of `opacity` or of `glow`, in place of the fading that those have.
    pub opacities: Vec<f32>,
    /// If given, colour and size go by speed and not by age, and reach their end values at this speed (m/s).
    pub full_speed: Option<f32>,
    /// Sprites are drawn as long as they travel in this time (s). By default that is 0.02 if they glow, and else 0.
    pub streak: Option<f32>,
    /// Below 1, sprites are puffs of smoke that hide this share of what is behind their middles.
    pub opacity: f32,
    /// Above 0, sprites are points of light this bright, and not lit balls.
    pub glow: f32,
    /// A shape drawn for each particle, in place of a sprite.
    pub draw: Option<Shape>,
    /// How they take the light. With a texture, a sprite is a square that shows it.
    pub finish: Finish,
    /// The columns and rows of that texture, if it is a flip-book.
    pub frames: Option<UVec2>,
    /// The frames that it plays in a second, over and over. By default it plays once in a particle's life.
    pub frame_rate: Option<f32>,
    /// Textured sprites start at any angle, and turn at up to this rate either way (rad/s). At 0 they are upright.
    pub twirl: f32,
    /// Multiplies the light that their glow casts on what is near.
    pub light: f32,
    /// Draws a ribbon along the last so many seconds of each one's way.
    pub trail: Option<f32>,
    /// A number for the program's own use. The engine only keeps it and hands it back.
    pub user_data: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for EmitterDef {
    fn default() -> Self {
        Self {
            name: String::new(),
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            source: Source::Spread(Vec3::ZERO),
            fill: false,
            velocity: Vec3::ZERO,
            cone: 0.0,
            count: 1000,
            spawn_delay: 0.0,
            spawn_variance: 0.0,
            lifetime: None,
            looping: false,
            on_demand: false,
            enabled: true,
            reset_after: None,
            destroy_after: None,
            mass: 0.001,
            radius: 0.01,
            speed_variance: 0.0,
            size_variance: 0.0,
            lifetime_variance: 0.0,
            forces: Vec::new(),
            material: Material::default(),
            layers: Layers::only(0),
            collides_with: Layers::ALL,
            pushes: false,
            self_collides: false,
            liquid: None,
            report_hits: false,
            dies_on_hit: false,
            body: None,
            parent: None,
            color: None,
            end_color: None,
            end_size: 1.0,
            colors: Vec::new(),
            sizes: Vec::new(),
            opacities: Vec::new(),
            full_speed: None,
            streak: None,
            opacity: 1.0,
            glow: 0.0,
            draw: None,
            finish: Finish::default(),
            frames: None,
            frame_rate: None,
            twirl: 0.0,
            light: 1.0,
            trail: None,
            user_data: 0,
            _growth: Growth,
        }
    }
}

impl EmitterDef {
    pub(crate) fn validate(&self) -> Checked {
        self.validate_source()?;
        self.draw.iter().try_for_each(Shape::validate_bounded_solid).map_err(|invalid| invalid.under("draw"))?;
        self.validate_values()
    }

    /// The checks that do not read its shapes, and so cost the same for a mesh of any size.
    pub(crate) fn validate_values(&self) -> Checked {
        EMITTER.check(self).and_then(|()| self.validate_rules())
    }

    /// The checks between keys.
    pub(super) fn validate_rules(&self) -> Checked {
        let is_spaced = self.spawn_delay > 0.0;
        check::that(is_spaced || self.spawn_variance == 0.0, "spawn_variance", "needs a `rate` or `spawn_delay`")?;
        let is_mortal = self.lifetime.is_some();
        check::that(is_mortal || self.lifetime_variance == 0.0, "lifetime_variance", "needs a `lifetime`")?;
        let is_aimed = self.velocity != Vec3::ZERO;
        check::that(is_aimed || self.cone == 0.0, "cone", "needs a `velocity` to lie around")?;
        let is_liquid = self.liquid.is_some();
        check::that(!is_liquid || self.size_variance == 0.0, "size_variance", "is not for a `liquid`")?;
        check::that(!is_liquid || self.opacity == 1.0, "opacity", "is not for a `liquid`: set its `cloudiness`")?;
        let is_plain_sprite = self.glow == 0.0 && self.draw.is_none();
        check::that(is_plain_sprite || self.opacity == 1.0, "opacity", "is for sprites that do not glow")?;
        let is_sprite = self.draw.is_none() && !is_liquid;
        check::that(
            is_sprite || self.opacities.is_empty(),
            "opacities",
            "is for sprites: not with `draw` or `liquid`",
        )?;
        let is_textured = self.finish.texture.is_some();
        check::that(!is_textured || is_sprite || self.draw.is_some(), "texture", "is not for a `liquid`")?;
        let of_books =
            [("frames", self.frames.is_some()), ("frame_rate", self.frame_rate.is_some()), ("twirl", self.twirl > 0.0)];
        for (key, is_given) in of_books {
            check::that(!is_given || (is_textured && is_sprite), key, "is for sprites with a `texture`")?;
        }
        self.validate_parent()
    }

    /// The births in one round of its schedule.
    pub(super) fn scheduled_count(&self) -> u64 {
        if self.on_demand || self.parent.is_some() { 0 } else { self.count.into() }
    }

    /// The largest that a particle of the mean size is drawn (m).
    pub(crate) fn drawn_radius(&self) -> f32 {
        self.radius * self.sizes.iter().copied().reduce(f32::max).unwrap_or(self.end_size.max(1.0))
    }

    /// Whether the two have their births at the same times.
    pub(super) fn keeps_time_with(&self, other: &Self) -> bool {
        let schedule = |def: &Self| {
            let period = def.lifetime.filter(|_| def.looping && def.spawn_delay == 0.0);
            (def.spawn_delay, def.looping, def.on_demand, period, def.reset_after, def.destroy_after)
        };
        schedule(self) == schedule(other)
    }

    /// Whether its particles take substeps.
    pub(crate) fn is_granular(&self) -> bool {
        self.material.collides && (self.pushes_bodies() || self.self_collides)
    }

    pub(crate) fn pushes_bodies(&self) -> bool {
        self.pushes || self.liquid.is_some()
    }

    pub(crate) fn piles_up(&self) -> bool {
        self.self_collides && self.liquid.is_none()
    }

    /// Of one particle of the mean size (kg).
    pub(crate) fn particle_mass(&self) -> f32 {
        self.liquid.map_or(self.mass, |liquid| (liquid.density * (2.0 * self.radius).powi(3)).max(1e-18))
    }

    /// A liquid cannot come from a point. With no `spread`, a stream leaves by a disc of this radius (m), which carries it at its speed, or
    /// at 1 m/s.
    pub(crate) fn nozzle_radius(&self) -> Option<f32> {
        let is_stream = self.liquid.is_some() && !self.fill && !self.on_demand && self.spawn_delay > 0.0;
        let side_by_side = || 2.0 * self.radius / (self.spawn_delay as f32 * self.velocity.length().max(1.0));
        (is_stream && matches!(self.source, Source::Spread(Vec3::ZERO)))
            .then(|| self.radius * FRAC_2_SQRT_PI * side_by_side().min(self.count as f32).max(1.0).sqrt())
    }

    /// The box that its births are in, in its own axes. A liquid with no `spread` has the room that it needs.
    pub(crate) fn birth_bounds(&self) -> Aabb {
        let (&Source::Spread(spread), true) = (&self.source, self.liquid.is_some() && !self.fill) else {
            return self.source.bounds();
        };
        let least = match self.nozzle_radius() {
            Some(radius) => radius,
            None if spread != Vec3::ZERO || self.on_demand => self.radius,
            None => self.radius * libm::cbrtf(self.count as f32).max(1.0),
        };
        Aabb::around(Vec3::ZERO, spread.max(Vec3::splat(least)))
    }

    /// The colour of its particles at birth.
    pub(crate) fn first_color(&self) -> Color {
        let is_painted = self.finish.texture.is_some() || self.draw.as_ref().is_some_and(Shape::is_painted);
        let usual = if self.liquid.is_some() { WATER_COLOR } else { DEFAULT_COLOR };
        self.colors.first().copied().or(self.color).unwrap_or(if is_painted { Color::WHITE } else { usual })
    }

    pub(super) fn grain_count(&self) -> u64 {
        u64::from(self.count) * u64::from(self.is_granular())
    }

    fn validate_source(&self) -> Checked {
        match &self.source {
            Source::Spread(_) => Ok(()),
            Source::Inside(Shape::Mesh(mesh)) if mesh.open_edges() > 0 => {
                let edges = mesh.open_edges();
                Err(Invalid::new("shape", format!("has no inside: it must be closed, and {edges} edges are open")))
            }
            Source::Inside(shape) => shape.validate_bounded_solid().map_err(|fault| fault.under("shape")),
        }
    }
}
