//! The side panel: scenes, sliders, overlays, the compare view and the plot of times.

use egui::{CollapsingHeader, Color32, RichText, Ui};
use egui_plot::{Legend, Line, Plot};

use super::action::{Action, CONTROLS};
use super::knobs::Control;
use super::lineup::Choice;
use super::overlays::Overlay;
use super::playback::Playback;
use super::session::Session;
use super::time_bar::{KEY_COLOR, diamond};

const WIDTH: f32 = 290.0;
/// The most groups of sliders that are listed.
const MAX_GROUPS: usize = 100;
const PATH_COLORS: [Color32; 2] = [Color32::from_rgb(0x5a, 0x9b, 0xff), Color32::from_rgb(0xf5, 0x8a, 0x3a)];

/// What the panels keep from frame to frame.
#[derive(Default)]
pub struct Panel {
    pub hidden: bool,
    pub shows_help: bool,
    pub overlays: Vec<Overlay>,
    pub choice: Choice,
    /// Each scene's name, and what it shows.
    pub scene_list: Vec<(String, String)>,
    /// The last error, until something succeeds in its place.
    pub last_error: Option<String>,
    pub message: Option<String>,
}

pub fn frame(ui: &Ui) -> egui::Frame {
    egui::Frame::window(ui.style())
        .fill(Color32::from_rgba_unmultiplied(18, 20, 27, 232))
        .shadow(egui::Shadow::NONE)
        .inner_margin(9.0)
}

fn plot(ui: &mut Ui, playback: &Playback) {
    let plot =
        Plot::new("times").height(100.0).include_y(0.0).legend(Legend::default().position(egui_plot::Corner::LeftTop));
    plot.allow_drag(false).allow_zoom(false).allow_scroll(false).show_axes([false, true]).show(ui, |plot| {
        let timings: Vec<_> = playback.timings.iter().collect();
        for run in timings.chunk_by(|a, b| a.on_gpu == b.on_gpu) {
            let path = usize::from(run[0].on_gpu);
            let points = run.iter().map(|timing| [timing.at, timing.ms]).collect::<Vec<_>>();
            plot.line(Line::new(["CPU, ms a step", "GPU, ms a step"][path], points).color(PATH_COLORS[path]));
        }
    });
}

/// A diamond, which is filled if the control has a track. Says whether it was clicked.
fn key_button(ui: &mut Ui, is_animated: bool) -> bool {
    let (response, painter) = ui.allocate_painter(egui::vec2(12.0, 16.0), egui::Sense::click());
    let outline = if is_animated || response.hovered() { KEY_COLOR } else { ui.visuals().weak_text_color() };
    painter.add(diamond(
        response.rect.center(),
        4.5,
        if is_animated { KEY_COLOR } else { Color32::TRANSPARENT },
        outline,
    ));
    response.on_hover_text("Set a key at this time").clicked()
}

/// Changing a control that has a track sets a key, once the pointer lets go.
fn sliders(ui: &mut Ui, session: &mut Session, actions: &mut Vec<Action>) {
    for (index, group) in session.groups.iter_mut().enumerate().take(MAX_GROUPS) {
        let mut row =
            |ui: &mut Ui, control: Control, is_animated: bool, add: &mut dyn FnMut(&mut Ui) -> egui::Response| {
                let (is_keyed, widget) = ui.horizontal(|ui| (key_button(ui, is_animated), add(ui))).inner;
                if is_keyed
                    || (is_animated
                        && (widget.drag_stopped() || (widget.changed() && !widget.is_pointer_button_down_on())))
                {
                    actions.push(Action::SetKey(index, control));
                } else if widget.changed() && !is_animated {
                    actions.push(Action::Tune(index));
                }
                widget.is_pointer_button_down_on()
            };
        let title = RichText::new(&group.title).strong();
        match &mut group.switch {
            Some([on, _]) => {
                _ = row(ui, Control::Switch, group.is_switch_animated, &mut |ui| ui.checkbox(on, title.clone()))
            }
            None => _ = ui.label(title),
        }
        for (number, knob) in group.knobs.iter_mut().enumerate() {
            let label = knob
                .key
                .strip_prefix("support.")
                .and_then(|key| key.split_once('.'))
                .map_or(&*knob.key, |(_, key)| key);
            knob.is_held = row(ui, Control::Knob(number), knob.is_animated, &mut |ui| {
                let slider =
                    egui::Slider::new(&mut knob.value, knob.range.clone()).logarithmic(knob.logarithmic).text(label);
                ui.add(slider.clamping(egui::SliderClamping::Never).update_while_editing(false))
                    .on_hover_text(&knob.key)
            });
        }
    }
    actions.extend(ui.button("Save as a scene").clicked().then_some(Action::Save));
}

impl Panel {
    pub fn show(&mut self, ui: &Ui, session: &mut Session, playback: &Playback, actions: &mut Vec<Action>) {
        let screen = ui.ctx().content_rect();
        if !self.hidden {
            egui::Area::new(egui::Id::unique("panel"))
                .fixed_pos([10.0, 10.0])
                .default_size(screen.size())
                .fade_in(false)
                .show(ui.ctx(), |ui| {
                    frame(ui).show(ui, |ui| {
                        ui.set_width(WIDTH);
                        ui.set_max_height((screen.height() - 90.0).max(40.0));
                        egui::ScrollArea::vertical().show(ui, |ui| self.contents(ui, session, playback, actions));
                    });
                });
        }
        self.notices(ui, session);
        let help = egui::Window::new("Keys").open(&mut self.shows_help).collapsible(false).resizable(false);
        help.anchor(egui::Align2::CENTER_CENTER, [0.0; 2]).frame(frame(ui)).show(ui.ctx(), |ui| {
            egui::Grid::new("keys").striped(true).show(ui, |ui| {
                for (keys, effect) in CONTROLS {
                    ui.strong(keys);
                    ui.label(effect);
                    ui.end_row();
                }
            })
        });
    }

    fn contents(&mut self, ui: &mut Ui, session: &mut Session, playback: &Playback, actions: &mut Vec<Action>) {
        ui.label(RichText::new(session.scene.name()).heading().strong());
        ui.label(session.scene.about());
        CollapsingHeader::new("Scenes").show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                for (name, about) in &self.scene_list {
                    let button = ui.selectable_label(name == session.scene.name(), name).on_hover_text(about);
                    actions.extend(button.clicked().then(|| Action::Open(name.into())));
                }
            });
            ui.weak("Or drop a scene or a mesh on the window.");
        });
        CollapsingHeader::new("Path and time").default_open(true).show(ui, |ui| {
            ui.horizontal(|ui| {
                let on_gpu = session.world.backend().gpu().is_some();
                for (name, is_on) in [("CPU", !on_gpu), ("GPU", on_gpu)] {
                    actions
                        .extend((ui.selectable_label(is_on, name).clicked() && !is_on).then_some(Action::SwitchPath));
                }
                ui.label(playback.timings.back().map_or(String::new(), |last| format!("{:.2} ms a step", last.ms)));
            });
            plot(ui, playback);
        });
        CollapsingHeader::new("Overlays").default_open(true).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                for (overlay, [name, about]) in Overlay::ALL.map(|overlay| (overlay, overlay.label())) {
                    let button = ui.selectable_label(self.overlays.contains(&overlay), name).on_hover_text(about);
                    actions.extend(button.clicked().then_some(Action::Toggle(overlay)));
                }
            });
        });
        CollapsingHeader::new("Compare methods")
            .show(ui, |ui| actions.extend(self.choice.show(ui, session.lineup.is_some())));
        CollapsingHeader::new("Forces and stiffness").default_open(true).show(ui, |ui| sliders(ui, session, actions));
    }

    /// Shows the error and the messages. An error shows even while the panels are hidden.
    fn notices(&mut self, ui: &Ui, session: &Session) {
        let messages: Vec<&String> =
            self.message.iter().chain(session.warnings.iter().take(3)).filter(|_| !self.hidden).collect();
        if self.last_error.is_none() && messages.is_empty() {
            return;
        }
        let width = (ui.ctx().content_rect().width() - WIDTH - 70.0).clamp(150.0, 560.0);
        egui::Area::new(egui::Id::unique("notices"))
            .anchor(egui::Align2::RIGHT_TOP, [-10.0, 10.0])
            .fade_in(false)
            .show(ui.ctx(), |ui| {
                frame(ui).show(ui, |ui| {
                    ui.set_max_width(width);
                    self.last_error.iter().for_each(|last_error| {
                        _ = ui.label(RichText::new(last_error).monospace().color(Color32::from_rgb(255, 130, 120)))
                    });
                    messages
                        .into_iter()
                        .for_each(|message| _ = ui.colored_label(Color32::from_rgb(235, 205, 130), message));
                });
            });
    }
}
