//! The gallery: a picture of each built-in scene, and the scenes of the current folder.

use egui::{Align2, Color32, ColorImage, FontId, Rect, Sense, TextureHandle, Ui, vec2};

use super::action::Action;
use super::scene_files;
use crate::scene::thumbnail;

/// Of a picture, and of the name under it (points).
const PICTURE_SIZE: egui::Vec2 = vec2(142.0, 80.0);
const NAME_HEIGHT: f32 = 19.0;

struct Entry {
    name: String,
    about: String,
    /// Decoded when it is first shown. A file has none.
    picture: Option<TextureHandle>,
}

#[derive(Default)]
pub struct Gallery(Vec<Entry>);

fn load(ui: &Ui, name: &str) -> Option<TextureHandle> {
    let pixels = image::load_from_memory(thumbnail(name)?).ok()?.into_rgb8();
    let image = ColorImage::from_rgb([pixels.width() as usize, pixels.height() as usize], &pixels);
    Some(ui.ctx().load_texture(name, image, egui::TextureOptions::LINEAR))
}

impl Gallery {
    pub fn new() -> Self {
        Self(scene_files::list().into_iter().map(|(name, about)| Entry { name, about, picture: None }).collect())
    }

    /// Looks at the current folder again.
    pub fn refresh(&mut self) {
        *self = Self::new();
    }

    /// `current` is the name of the scene that is playing.
    pub fn show(&mut self, ui: &mut Ui, current: &str, actions: &mut Vec<Action>) {
        ui.horizontal_wrapped(|ui| {
            for Entry { name, about, picture } in &mut self.0 {
                let (response, painter) = ui.allocate_painter(PICTURE_SIZE + vec2(0.0, NAME_HEIGHT), Sense::click());
                let place = Rect::from_min_size(response.rect.min, PICTURE_SIZE);
                *picture = picture.take().or_else(|| load(ui, name));
                match picture {
                    Some(picture) => egui::Image::new(&*picture).corner_radius(3).paint_at(ui, place),
                    None => _ = painter.rect_filled(place, 3, ui.visuals().widgets.inactive.bg_fill),
                }
                let is_marked = response.hovered() || name == current;
                let color = if is_marked { Color32::WHITE } else { ui.visuals().text_color() };
                if is_marked {
                    painter.rect_stroke(place, 3, egui::Stroke::new(2.0, color), egui::StrokeKind::Inside);
                }
                painter.text(
                    place.left_bottom() + vec2(1.0, 2.0),
                    Align2::LEFT_TOP,
                    &*name,
                    FontId::proportional(13.0),
                    color,
                );
                actions.extend(response.on_hover_text(&*about).clicked().then(|| Action::Open(name.as_str().into())));
            }
        });
        ui.weak("Or drop a scene or a mesh on the window.");
    }
}
