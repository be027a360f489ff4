//! A user's scene as a trial.

use std::path::Path;

use glam::{Quat, Vec3};
use toml_edit::visit_mut::{VisitMut, visit_table_like_mut};
use toml_edit::{DocumentMut, Item, TableLike};

use super::specimen::{orientation, slug};
use super::{BODY, Blend, Specimen};
use crate::base::{Invalid, Result, SceneError};
use crate::geometry::Aabb;
use crate::scene::Scene;

/// The keys of the scene's body that a study always replaces. It gives the others only where the scene has none.
const REPLACED: [&str; 4] = ["shape", "position", "support", "color"];

/// A scene with a soft body named `body`, which stands in for each shape with each method.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnTrial {
    /// Its file's name.
    pub name: String,
    pub(super) slug: String,
    /// With the whole paths of the files that it names.
    text: String,
    /// The middle of the bottom of the stand-in's bounds.
    foot: Vec3,
    orientation: Quat,
    pub(super) is_pinned: bool,
    /// The time of the last key of its tracks (s).
    pub(super) last_key: f64,
}

/// Calls a function on every table of a document.
struct EachTable<F>(F);

impl<F: FnMut(&mut dyn TableLike)> VisitMut for EachTable<F> {
    fn visit_table_like_mut(&mut self, table: &mut dyn TableLike) {
        visit_table_like_mut(self, table);
        self.0(table);
    }
}

/// `text` has been read as a scene, so it is TOML.
fn edited(text: &str, edit: impl FnMut(&mut dyn TableLike)) -> String {
    let mut document: DocumentMut = text.parse().unwrap_or_default();
    EachTable(edit).visit_document_mut(&mut document);
    document.to_string()
}

impl OwnTrial {
    /// `number` tells its files from those of the others.
    pub fn open(path: &Path, number: usize) -> Result<Self> {
        let scene = Scene::open(path, &[])?;
        let mut world = scene.build()?;
        let is_body = |id: &_| world.soft_def(*id).is_ok_and(|def| def.name == BODY);
        let id = world.soft_bodies().into_iter().find(is_body).ok_or_else(|| SceneError {
            source_name: path.display().to_string(),
            line: None,
            key: "soft".to_owned(),
            problem: format!("a trial needs a soft body named `{BODY}`, which stands in for each shape"),
            excerpt: String::new(),
        })?;
        let folder = std::path::absolute(path).map_err(|error| Invalid::new("trials", error))?.with_file_name("");
        let mut last_key = 0f64;
        let text = edited(&scene.to_toml(), |table| {
            for key in ["file", "texture"] {
                if let Some(name) = table.get(key).and_then(Item::as_str) {
                    table.insert(key, folder.join(name).to_string_lossy().as_ref().into());
                }
            }
            let times = table.get("times").and_then(Item::as_array).into_iter().flatten();
            let times = times.filter_map(|time| time.as_float().or(time.as_integer().map(|whole| whole as f64)));
            last_key = times.fold(last_key, f64::max);
        });
        let view = world.soft(id)?;
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            slug: slug(path, number),
            text,
            foot: foot(Aabb::of(view.points().map(|point| point.position))),
            orientation: view.def().rotation,
            is_pinned: !view.def().pins.is_empty(),
            last_key,
        })
    }

    pub(super) fn scene(&self, specimen: &Specimen, blend: &Blend) -> String {
        edited(&self.text, |table| {
            if table.get("name").and_then(Item::as_str) != Some(BODY) || !table.contains_key("shape") {
                return;
            }
            let turned = if table.contains_key("rotation") { self.orientation } else { orientation(specimen.lying) };
            let position = self.foot - foot(specimen.bounds(turned));
            let keys =
                format!("shape = {}\nposition = {position}\n{}", specimen.turned(specimen.lying), blend.keys(None));
            for (key, value) in keys.parse::<DocumentMut>().unwrap_or_default().iter() {
                if REPLACED.contains(&key) || !table.contains_key(key) {
                    table.insert(key, value.clone());
                }
            }
        })
    }
}

fn foot(bounds: Aabb) -> Vec3 {
    bounds.center().with_y(bounds.min.y)
}
