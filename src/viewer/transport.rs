//! The bar along the bottom: pause, step, reset, speed and the time bar.

use super::action::Action;
use super::panel::Page;
use super::playback::{Playback, SPEEDS};
use super::session::Session;

/// What the bar takes besides the time bar (points).
const FIXED_WIDTH: f32 = 680.0;

/// Returns where it is.
pub fn show(ui: &egui::Ui, session: &Session, playback: &mut Playback, actions: &mut Vec<Action>) -> egui::Rect {
    let width = ui.ctx().content_rect().width();
    let time = session.world.time();
    let area =
        egui::Area::new(egui::Id::unique("transport")).anchor(egui::Align2::LEFT_BOTTOM, [10.0, -10.0]).fade_in(false);
    let shown = area.show(ui.ctx(), |ui| {
        super::panel::frame(ui).show(ui, |ui| {
            ui.horizontal(|ui| {
                let pause = if playback.paused { "Play" } else { "Pause" };
                for (label, action) in [
                    (pause, Action::Pause),
                    ("Step", Action::Step),
                    ("Reset", Action::Reset),
                    ("Keys", Action::Show(Page::Keys)),
                ] {
                    actions.extend(ui.add_sized([46.0, 18.0], egui::Button::new(label)).clicked().then_some(action));
                }
                ui.add(egui::Slider::new(&mut playback.speed, SPEEDS).logarithmic(true).suffix("×"))
                    .on_hover_text("The speed of time");
                ui.separator();
                actions.extend(super::time_bar::show(ui, (width - FIXED_WIDTH).max(60.0), session));
                let [frames, speed] = playback.rates;
                ui.monospace(if playback.paused {
                    format!("{time:7.2} s")
                } else {
                    format!("{time:7.2} s {frames:4.0} fps {speed:5.2}× real")
                });
            });
        });
    });
    shown.response.rect
}
