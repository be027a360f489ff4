//! The compare view: support methods side by side, each with its figures under it.

use std::path::Path;

use egui::{Align2, Color32, FontId};
use glam::{Vec2, Vec3};

use super::action::Action;
use super::orbit;
use crate::base::{Color, Error, Result};
use crate::lab::study::{KINDS, lineup};
use crate::lab::{Blend, ShapeMeter};
use crate::scene::{Camera, OwnMesh, Scene};
use crate::world::World;

/// The cost of all pairs grows with the square of the points, and past this many it would stall the window.
const MAX_POINTS_FOR_ALL_PAIRS: u64 = 2000;

/// In a lower window the bodies stand too close for all their figures (points).
const ROOMY_HEIGHT: f32 = 700.0;

/// The shape that is compared.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// By its place in `KINDS`.
    Kind(usize),
    OwnMesh,
}

/// The shape and the methods that are chosen for the comparison.
pub struct Choice {
    subject: Subject,
    own_mesh: Option<OwnMesh>,
    blends: Vec<(Blend, bool)>,
}

impl Default for Choice {
    fn default() -> Self {
        let blends = Blend::all().into_iter().map(|blend| (blend, true)).collect();
        Self { subject: Subject::Kind(0), own_mesh: None, blends }
    }
}

pub fn color32(Color([red, green, blue]): Color) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

impl Choice {
    /// Offers the mesh of a scene that has been opened, and chooses it if it is new.
    pub fn offer_mesh_of(&mut self, scene: &Scene) {
        let mesh = scene.own_mesh();
        match &mesh {
            Some(_) if mesh != self.own_mesh => self.subject = Subject::OwnMesh,
            None if self.subject == Subject::OwnMesh => self.subject = Subject::Kind(0),
            _ => {}
        }
        let is_large =
            |mesh: &Option<OwnMesh>| mesh.as_ref().is_some_and(|mesh| mesh.points > MAX_POINTS_FOR_ALL_PAIRS);
        if is_large(&mesh) != is_large(&self.own_mesh) {
            let all_pairs = self.blends.iter_mut().filter(|(blend, _)| blend.name() == "springs-all-pairs");
            all_pairs.for_each(|(_, chosen)| *chosen = !is_large(&mesh));
        }
        self.own_mesh = mesh;
    }

    fn scene(&self, blends: &[Blend]) -> Result<Scene> {
        let (shape, center, folder) = match (self.subject, &self.own_mesh) {
            (Subject::OwnMesh, Some(mesh)) => (mesh.shape.as_str(), mesh.center, mesh.folder.as_path()),
            (Subject::OwnMesh, None) => (KINDS[0].1, Vec3::ZERO, Path::new("")),
            (Subject::Kind(kind), _) => (KINDS[kind].1, Vec3::ZERO, Path::new("")),
        };
        Scene::made("compare", lineup(shape, center, blends), folder)
    }

    /// Builds the chosen scene with `start`. A method that refuses the shape is left out, with a message that says why.
    pub fn open<T>(&self, start: impl Fn(Scene) -> Result<T>) -> Result<(T, Vec<String>)> {
        let chosen = self.blends.iter().filter(|(_, chosen)| *chosen);
        let mut blends: Vec<Blend> = chosen.map(|(blend, _)| blend.clone()).collect();
        let mut refusals = Vec::new();
        loop {
            let error = match self.scene(&blends).and_then(&start) {
                Err(Error::Scene(error)) => error,
                started => return Ok((started?, refusals)),
            };
            let is_blamed = |blend: &Blend| error.key.starts_with(&format!("{}.support", blend.name()));
            let Some(index) = blends.iter().position(is_blamed) else { return Err(error.into()) };
            refusals.push(format!("{} is left out: {}", blends.remove(index).name(), error.problem));
        }
    }

    /// While it `is_shown`, a change takes effect at once.
    pub fn show(&mut self, ui: &mut egui::Ui, is_shown: bool) -> Option<Action> {
        let mut changed = false;
        ui.horizontal_wrapped(|ui| {
            let own = self.own_mesh.iter().map(|mesh| (Subject::OwnMesh, mesh.name.as_str()));
            let kinds = KINDS.iter().enumerate().map(|(kind, (name, _))| (Subject::Kind(kind), *name));
            for (subject, name) in own.chain(kinds) {
                changed |= ui.selectable_value(&mut self.subject, subject, name).changed();
            }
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

/// A `ShapeMeter` for each soft body.
pub struct Lineup(Vec<ShapeMeter>);

impl Lineup {
    /// Of a world that has not started.
    pub fn new(world: &mut World) -> Result<Self> {
        world.soft_bodies().into_iter().map(|id| Ok(ShapeMeter::new(&world.soft(id)?))).collect::<Result<_>>().map(Self)
    }

    pub fn label(&mut self, ui: &egui::Ui, world: &mut World, camera: &Camera) -> Result<()> {
        let painter = ui.painter();
        let size = Vec2::from(<[f32; 2]>::from(ui.ctx().content_rect().size()));
        for (meter, id) in self.0.iter_mut().zip(world.soft_bodies()) {
            let view = world.soft(id)?;
            let sample = meter.read(&view, 0.0, 0.0);
            let bounds = crate::Aabb::of(view.points().map(|point| point.position));
            let foot = Vec3::new(bounds.center().x, bounds.min.y, bounds.max.z);
            let Some(at) = orbit::project(camera, foot, size).map(|at| egui::pos2(at.x, at.y + 6.0)) else { continue };
            let color = view.def().color.map_or(Color32::WHITE, color32).lerp_to_gamma(Color32::WHITE, 0.35);
            let name = painter.text(
                at,
                Align2::CENTER_TOP,
                &view.def().name,
                FontId::proportional(if size.y < ROOMY_HEIGHT { 12.0 } else { 15.0 }),
                color,
            );
            let [height, volume, error] =
                [sample.height_ratio, sample.volume_ratio, sample.shape_error].map(|share| 100.0 * share);
            let figures = match size.y < ROOMY_HEIGHT {
                true => format!("height {height:.0}%\nshape error {error:.1}%"),
                false => format!(
                    "height {height:.0}%  volume {volume:.0}%\nshape error {error:.1}%  turn {:.0}°",
                    sample.turn
                ),
            };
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

#[test]
fn a_large_mesh_is_compared_without_all_pairs_and_a_scene_with_none_gets_a_sphere() {
    let strip = |points: usize| {
        let vertices: Vec<_> = (0..points).map(|point| [point / 2, point % 2, 0]).collect();
        let triangles: Vec<_> = (2..points).map(|point| [point - 2, point - 1, point]).collect();
        format!("soft.shape = {{ kind = 'mesh', vertices = {vertices:?}, triangles = {triangles:?} }}")
    };
    let mut choice = Choice::default();
    for (text, kind, has_all_pairs) in
        [(strip(4), "mesh", true), (strip(2002), "mesh", false), (String::new(), "sphere", true)]
    {
        choice.offer_mesh_of(&Scene::parse(&text, &[]).unwrap());
        let (lineup, _) = choice.open(|scene| Ok(scene.to_toml())).unwrap();
        assert!(lineup.contains(kind) && lineup.contains("springs-all-pairs") == has_all_pairs);
    }
}
