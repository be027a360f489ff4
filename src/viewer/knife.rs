//! The pointer as a knife, which cuts all that it is dragged across.

use glam::Vec3;

use super::pick::Ray;
use crate::base::Result;
use crate::soft::Blade;
use crate::world::World;

/// It reaches this many times as far as the camera's target is.
const REACH: f32 = 100.0;
/// The stroke is drawn this share of the way to the target, in front of what it cuts.
const DRAWN_AT: f32 = 0.2;

#[derive(Default)]
pub struct Knife {
    /// The pointer's ray in each frame since the button went down.
    stroke: Vec<Ray>,
}

impl Knife {
    pub fn press(&mut self, ray: Ray) {
        self.stroke = vec![ray];
    }

    pub fn is_down(&self) -> bool {
        !self.stroke.is_empty()
    }

    pub fn lift(&mut self) {
        self.stroke.clear();
    }

    /// If it is down, cuts from where it was to `ray`. Gives the springs that it cut. `distance` is that to the camera's target (m).
    pub fn draw_to(&mut self, world: &mut World, ray: Ray, distance: f32) -> Result<usize> {
        let Some(last) = self.stroke.last().copied().filter(|last| last.direction != ray.direction) else {
            return Ok(0);
        };
        self.stroke.push(ray);
        let reach = (REACH * distance).min(0.1 * crate::base::limits::MAGNITUDE);
        let blade = Blade::Stroke { handle: ray.origin, tips: [last.at(reach), ray.at(reach)] };
        let can_part = world.systems.soft.bodies.iter().filter(|(_, body)| body.topology.solid.is_none());
        Vec::from_iter(can_part.map(|(id, _)| id)).into_iter().map(|id| world.cut(id, blade)).sum()
    }

    /// The segments of its stroke.
    pub fn trail(&self, distance: f32) -> impl Iterator<Item = [Vec3; 2]> {
        self.stroke.windows(2).map(move |rays| [rays[0], rays[1]].map(|ray| ray.at(DRAWN_AT * distance)))
    }
}
