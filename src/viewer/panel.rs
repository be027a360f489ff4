//! The panels. Each takes its place from the room that those before it have left, so none covers another.

use egui::{Align2, CollapsingHeader, Color32, Rect, RichText, Ui};
use egui_plot::{Legend, Line, Plot};

use super::action::{Action, CONTROLS};
use super::gallery::Gallery;
use super::knobs::Control;
use super::lineup::Choice;
use super::overlays::Overlay;
use super::playback::Playback;
use super::session::Session;
use super::time_bar::{KEY_COLOR, diamond};
use super::transport;
use crate::base::Color;

/// Of the side panel, and the most of the messages (points).
const WIDTH: f32 = 320.0;
const MESSAGE_WIDTH: f32 = 560.0;
/// In a narrower window the side panel starts folded, so as not to cover the scene (points).
const ROOMY_WIDTH: f32 = 900.0;
/// Between two panels, and within one's frame (points).
const GAP: f32 = 10.0;
/// The most groups of sliders that are listed.
const MAX_GROUPS: usize = 100;
const PATH_COLORS: [Color32; 2] = [Color32::from_rgb(0x5a, 0x9b, 0xff), Color32::from_rgb(0xf5, 0x8a, 0x3a)];

/// What may fill the middle of the window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Page {
    Keys,
    Gallery,
}

/// What the panels keep from frame to frame.
#[derive(Default)]
pub struct Panel {
    pub hidden: bool,
    /// Whether the side panel is only its heading, once the user has said.
    pub folded: Option<bool>,
    pub page: Option<Page>,
    pub overlays: Vec<Overlay>,
    pub choice: Choice,
    pub gallery: Gallery,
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

/// Shows a panel in a `corner` of `room`, and returns where it is. What does not fit is scrolled.
fn place(ui: &Ui, name: &str, room: Rect, corner: Align2, contents: impl FnOnce(&mut Ui)) -> Rect {
    let inside = (room.size() - egui::Vec2::splat(2.0 * GAP)).max(egui::Vec2::splat(20.0));
    let area = egui::Area::new(egui::Id::unique(name)).pivot(corner).fixed_pos(corner.pos_in_rect(&room));
    let shown = area.default_size(room.size()).fade_in(false).show(ui.ctx(), |ui| {
        frame(ui).show(ui, |ui| {
            ui.set_max_size(inside);
            egui::ScrollArea::vertical().min_scrolled_height(0.0).show(ui, contents);
        });
    });
    shown.response.rect
}

fn legends(ui: &mut Ui, overlays: &[Overlay]) {
    egui::Grid::new("legends").show(ui, |ui| {
        for overlay in overlays {
            ui.strong(overlay.label()[0]);
            ui.horizontal(|ui| {
                for (Color([red, green, blue]), meaning) in overlay.legend() {
                    let (swatch, painter) = ui.allocate_painter(egui::vec2(16.0, 4.0), egui::Sense::hover());
                    painter.rect_filled(swatch.rect, 2, Color32::from_rgb(red, green, blue));
                    ui.label(meaning);
                }
            });
            ui.end_row();
        }
    });
}

fn keys(ui: &mut Ui) {
    egui::Grid::new("keys").striped(true).show(ui, |ui| {
        for (keys, effect) in CONTROLS {
            ui.strong(keys);
            ui.label(effect);
            ui.end_row();
        }
    });
}

fn plot(ui: &mut Ui, playback: &Playback) {
    let plot = Plot::new("times")
        .height(130.0)
        .x_axis_label("time in the window (s)")
        .x_grid_spacer(|input| {
            // Two to five ticks, however long it has run; the plot's own are too sparse for so narrow an axis.
            let (from, to) = input.bounds;
            let step_size = 2f64.powf(((to - from).max(1e-3) / 5.0).log2().ceil());
            let ticks = (from / step_size).ceil() as i64..=(to / step_size).floor() as i64;
            ticks
                .map(|tick| egui_plot::GridMark { value: tick as f64 * step_size, step_size: 10.0 * step_size })
                .collect()
        })
        .y_axis_label("a step (ms)")
        .include_y(0.0)
        .legend(Legend::default().position(egui_plot::Corner::LeftTop));
    plot.allow_drag(false).allow_zoom(false).allow_scroll(false).show(ui, |plot| {
        let timings: Vec<_> = playback.timings.iter().collect();
        for run in timings.chunk_by(|a, b| a.on_gpu == b.on_gpu) {
            let path = usize::from(run[0].on_gpu);
            let points = run.iter().map(|timing| [timing.at, timing.ms]).collect::<Vec<_>>();
            plot.line(Line::new(["CPU", "GPU"][path], points).color(PATH_COLORS[path]));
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
                let slider = if knob.unit.is_empty() { slider } else { slider.suffix(format!(" {}", knob.unit)) };
                ui.add(slider.clamping(egui::SliderClamping::Never).update_while_editing(false))
                    .on_hover_text(format!("{}: {}", knob.key, knob.about))
            });
        }
    }
    actions.extend(ui.button("Save as a scene").clicked().then_some(Action::Save));
}

impl Panel {
    /// Returns where each panel is.
    pub fn show(
        &mut self,
        ui: &Ui,
        session: &mut Session,
        playback: &mut Playback,
        actions: &mut Vec<Action>,
    ) -> Vec<Rect> {
        let (mut room, mut taken) = (ui.ctx().content_rect().shrink(GAP), Vec::new());
        if !self.hidden {
            let bar = transport::show(ui, session, playback, actions);
            room.max.y = bar.top() - GAP;
            let side = place(ui, "panel", room.with_max_x(room.left() + WIDTH + 2.0 * GAP), Align2::LEFT_TOP, |ui| {
                self.contents(ui, session, playback, actions);
            });
            room.min.x = side.right() + GAP;
            taken.extend([bar, side]);
        }
        if let Some(notices) = self.notices(ui, session, room) {
            room.min.y = notices.bottom() + GAP;
            taken.push(notices);
        }
        if !self.hidden && !self.overlays.is_empty() {
            let legend = place(ui, "legend", room, Align2::RIGHT_BOTTOM, |ui| legends(ui, &self.overlays));
            room.max.y = legend.top() - GAP;
            taken.push(legend);
        }
        taken.extend(self.page.map(|page| {
            place(ui, &format!("{page:?}"), room, Align2::CENTER_CENTER, |ui| {
                ui.horizontal(|ui| {
                    ui.heading(if page == Page::Keys { "Keys" } else { "Scenes" });
                    actions.extend(ui.button("Close").clicked().then_some(Action::Show(page)));
                });
                if page == Page::Keys { keys(ui) } else { self.gallery.show(ui, session.scene.name(), actions) }
            })
        }));
        taken
    }

    fn contents(&mut self, ui: &mut Ui, session: &mut Session, playback: &Playback, actions: &mut Vec<Action>) {
        let is_folded = self.folded.unwrap_or(ui.ctx().content_rect().width() < ROOMY_WIDTH);
        if !is_folded {
            ui.set_width(WIDTH);
        }
        ui.horizontal_wrapped(|ui| {
            ui.label(RichText::new(session.scene.name()).heading().strong());
            actions.extend(ui.button("Other scenes").clicked().then_some(Action::Show(Page::Gallery)));
            if ui.button(if is_folded { "Settings" } else { "Fold" }).clicked() {
                self.folded = Some(!is_folded);
            }
        });
        if is_folded {
            return;
        }
        ui.label(session.scene.about());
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
        CollapsingHeader::new("Forces and stiffness").default_open(true).show(ui, |ui| {
            ui.spacing_mut().slider_width = 84.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            sliders(ui, session, actions);
        });
    }

    /// Shows the error and the messages. An error shows even while the panels are hidden.
    fn notices(&self, ui: &Ui, session: &Session, room: Rect) -> Option<Rect> {
        let messages: Vec<&String> =
            self.message.iter().chain(session.warnings.iter().take(3)).filter(|_| !self.hidden).collect();
        if self.last_error.is_none() && messages.is_empty() {
            return None;
        }
        let own =
            room.with_min_x(room.left().max(room.right() - MESSAGE_WIDTH)).with_max_y(room.top() + 0.4 * room.height());
        Some(place(ui, "notices", own, Align2::RIGHT_TOP, |ui| {
            if let Some(last_error) = &self.last_error {
                ui.label(RichText::new(last_error).monospace().color(Color32::from_rgb(255, 130, 120)));
            }
            messages.into_iter().for_each(|message| _ = ui.colored_label(Color32::from_rgb(235, 205, 130), message));
        }))
    }
}

#[test]
fn no_panel_covers_another_or_leaves_the_window() {
    let screen = Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1280.0, 720.0));
    for (scene, page) in [("maelstrom", Page::Keys), ("methods", Page::Gallery)] {
        let mut session =
            Session::new(crate::Scene::built_in(scene, &[]).unwrap().scaled(0.001).unwrap(), false, 0).unwrap();
        let mut panel = Panel {
            page: Some(page),
            overlays: Overlay::ALL.to_vec(),
            gallery: Gallery::new(),
            last_error: Some("a long error\n".repeat(40)),
            message: Some("a wide message ".repeat(30)),
            ..Panel::default()
        };
        let (context, mut places) = (egui::Context::default(), Vec::new());
        // A panel's size is known from the frame before.
        for _ in 0..8 {
            let input = egui::RawInput { screen_rect: Some(screen), ..Default::default() };
            let mut output = context
                .run_ui(input, |ui| places = panel.show(ui, &mut session, &mut Playback::new(false), &mut Vec::new()));
            output.textures_delta.clear();
        }
        assert_eq!(places.len(), 5);
        for (index, place) in places.iter().enumerate() {
            assert!(screen.contains_rect(*place) && place.height() > 20.0, "{places:?}");
            assert!(places[..index].iter().all(|other| !other.intersects(*place)), "{places:?}");
        }
    }
}
