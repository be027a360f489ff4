//! The compare view: support methods side by side, each with its figures under it.

use egui::{Align2, Color32, FontId};
use glam::{Vec2, Vec3};

use super::action::Action;
use super::orbit;
use crate::base::{Color, Result};
use crate::lab::Blend;
use crate::lab::gauge::Gauge;
use crate::lab::study::{KINDS, lineup};
use crate::scene::{Camera, Scene};
use crate::world::World;

/// What is chosen for it.
pub struct Choice {
    kind: usize,
    blends: Vec<(Blend, bool)>,
}

impl Default for Choice {
    fn default() -> Self {
        Self { kind: 0, blends: Blend::all().into_iter().map(|blend| (blend, true)).collect() }
    }
}

pub fn color32(Color([red, green, blue]): Color) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

impl Choice {
    pub fn scene(&self) -> Result<Scene> {
        let chosen: Vec<_> = self.blends.iter().filter(|(_, chosen)| *chosen).map(|(blend, _)| blend.clone()).collect();
        Scene::made("compare", lineup(self.kind, &chosen))
    }

    /// While it `is_shown`, a change takes effect at once.
    pub fn show(&mut self, ui: &mut egui::Ui, is_shown: bool) -> Option<Action> {
        let mut changed = false;
        ui.horizontal_wrapped(|ui| {
            (0..)
                .zip(KINDS)
                .for_each(|(kind, (name, _))| changed |= ui.selectable_value(&mut self.kind, kind, name).changed());
        });
        egui::Grid::new("methods").show(ui, |ui| {
            for pair in self.blends.chunks_mut(2) {
                pair.iter_mut().for_each(|(blend, chosen)| changed |= ui.checkbox(chosen, blend.name()).changed());
                ui.end_row();
            }
        });
        (ui.button("Show side by side").clicked() || (changed && is_shown)).then_some(Action::Compare)
    }
}

/// A gauge for each soft body.
pub struct Lineup(Vec<Gauge>);

impl Lineup {
    /// Of a world that has not started.
    pub fn new(world: &mut World) -> Result<Self> {
        world.soft_bodies().into_iter().map(|id| Ok(Gauge::new(&world.soft(id)?))).collect::<Result<_>>().map(Self)
    }

    pub fn label(&mut self, ui: &egui::Ui, world: &mut World, camera: &Camera) -> Result<()> {
        let (painter, size) = (ui.painter(), Vec2::from(<[f32; 2]>::from(ui.ctx().content_rect().size())));
        for (gauge, id) in self.0.iter_mut().zip(world.soft_bodies()) {
            let view = world.soft(id)?;
            let (sample, bounds) =
                (gauge.read(&view, 0.0, 0.0), crate::Aabb::of(view.points().map(|point| point.position)));
            let foot = Vec3::new(bounds.center().x, bounds.min.y, bounds.max.z);
            let Some(at) = orbit::project(camera, foot, size).map(|at| egui::pos2(at.x, at.y + 6.0)) else { continue };
            let color = view.def().color.map_or(Color32::WHITE, color32).lerp_to_gamma(Color32::WHITE, 0.35);
            let name = painter.text(at, Align2::CENTER_TOP, &view.def().name, FontId::proportional(15.0), color);
            let figures = format!(
                "height {:.0}%  volume {:.0}%\nshape error {:.1}%  turn {:.0}°",
                100.0 * sample.height_ratio,
                100.0 * sample.volume_ratio,
                100.0 * sample.shape_error,
                sample.turn
            );
            painter.text(
                name.center_bottom(),
                Align2::CENTER_TOP,
                figures,
                FontId::proportional(11.0),
                Color32::from_gray(215),
            );
        }
        Ok(())
    }
}
