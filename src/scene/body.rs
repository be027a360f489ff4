//! Reads `[[body]]`: its declared settings, and then its shapes and its route.

use super::body_names::{BodyNames, NamedTarget};
use super::shapes::Shapes;
use crate::base::Invalid;
use crate::base::setting::{Parsed, Value};
use crate::rigid::keys::{BODY, ROUTE};
use crate::rigid::{BodyDef, Motion, Route};

/// A route whose waypoints may be names.
#[derive(Clone)]
pub struct NamedRoute {
    waypoints: Vec<NamedTarget>,
    /// All but its waypoints.
    route: Route,
}

impl NamedRoute {
    fn read(table: &Value) -> Parsed<Self> {
        let route = ROUTE.read(table)?;
        let waypoints = table.read_required("waypoints", |list| list.read_items(NamedTarget::read))?;
        Ok(Self { waypoints, route })
    }

    /// The names among its waypoints.
    pub fn bodies(&self) -> impl Iterator<Item = &str> {
        self.waypoints.iter().filter_map(NamedTarget::body)
    }

    pub fn resolve(&self, bodies: &BodyNames) -> Result<Route, Invalid> {
        let numbered = self.waypoints.iter().enumerate();
        let waypoints = numbered.map(|(index, waypoint)| waypoint.resolve(&format!("route.waypoints.{index}"), bodies));
        Ok(Route { waypoints: waypoints.collect::<Result<_, _>>()?, ..self.route.clone() })
    }
}

pub fn read(table: &Value, shapes: &mut Shapes) -> Parsed<(BodyDef, Option<NamedRoute>)> {
    let mut def = BODY.read(table)?;
    match table.read_required("shape", |shape| shapes.read_clip(shape))? {
        Some((clip, clip_speed)) => {
            let BodyDef { shape, deformation, .. } = BodyDef::playing(clip);
            def = BodyDef { shape, deformation, clip_speed, ..def };
        }
        None => def.shape = table.read_required("shape", |shape| shapes.read(shape))?,
    }
    def.draw = table.read_key("draw", |shape| shapes.read(shape))?;
    def.finish.texture = shapes.read_texture(table)?;
    let route = table.read_key("route", NamedRoute::read)?;
    if route.is_some() {
        def.motion.get_or_insert(Motion::Kinematic);
    }
    Ok((def, route))
}
