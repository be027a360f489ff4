//! The bar of time: what has been played, where the world is, and the tracks' keys.

use egui::{Align2, Color32, FontId, Rect, Sense, Shape, Stroke, Ui, pos2, vec2};

use super::action::Action;
use super::session::Session;

const HEIGHT: f32 = 26.0;
/// The pointer takes a key from this far away (points).
const KEY_REACH: f32 = 5.0;
/// The least room for one label of the axis (points).
const LABEL_WIDTH: f32 = 56.0;
/// The most keys that are listed under the pointer.
const MAX_LISTED: usize = 8;
pub const KEY_COLOR: Color32 = Color32::from_rgb(0xf2, 0xb8, 0x4b);

pub fn diamond(center: egui::Pos2, radius: f32, fill: Color32, outline: Color32) -> Shape {
    let corners = [vec2(0.0, -1.0), vec2(1.0, 0.0), vec2(0.0, 1.0), vec2(-1.0, 0.0)].map(|way| center + way * radius);
    Shape::convex_polygon(corners.to_vec(), fill, Stroke::new(1.0, outline))
}

/// The least of 1, 2 or 5 times a power of ten that is at least `least`.
fn round_up(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&round| round >= least).unwrap_or(10.0 * power)
}

/// The time at the bar's end (s). Past the scene's own length it grows in leaps, so that the keys mostly stand still.
fn length(session: &Session, played: f64) -> f64 {
    let last_key = session.scene.tracks().filter_map(|track| track.times.last().copied()).fold(0.0, f64::max);
    let own = session.scene.duration().unwrap_or(5.0).max(last_key).max(0.1);
    if played <= own { own } else { round_up(played) }
}

pub fn show(ui: &mut Ui, width: f32, session: &Session) -> Option<Action> {
    let (response, painter) = ui.allocate_painter(vec2(width, HEIGHT), Sense::click_and_drag());
    let (rect, history, now) =
        (response.rect.shrink2(vec2(KEY_REACH + 1.0, 0.0)), &session.history, session.world.time());
    let played = history.checkpoints.last().map_or(now, |last| last.time.max(now));
    let length = length(session, played);
    let x_of = |time: f64| rect.left() + (time / length) as f32 * rect.width();
    let (line, faint) = (rect.top() + 7.0, ui.visuals().weak_text_color());
    let strip = |end: f64| Rect::from_x_y_ranges(rect.left()..=x_of(end), line - 2.0..=line + 2.0);
    painter.rect_filled(strip(length), 2.0, ui.visuals().widgets.inactive.bg_fill);
    painter.rect_filled(strip(played), 2.0, ui.visuals().selection.bg_fill);

    let spacing = round_up(length * f64::from(LABEL_WIDTH / rect.width().max(1.0)));
    let decimals = (-spacing.log10().floor()).max(0.0) as usize;
    for time in (0..).map(|mark| f64::from(mark) * spacing).take_while(|&time| x_of(time) < rect.right() - 24.0) {
        painter.vline(x_of(time), line + 4.0..=rect.bottom(), Stroke::new(1.0, faint));
        let label = format!("{time:.decimals$} s");
        painter.text(
            pos2(x_of(time) + 3.0, rect.bottom()),
            Align2::LEFT_BOTTOM,
            label,
            FontId::proportional(10.0),
            faint,
        );
    }
    let keys = || {
        session
            .scene
            .tracks()
            .flat_map(|track| track.times.iter().zip(&track.values).map(move |(&time, value)| (time, track, value)))
    };
    let columns = std::collections::BTreeSet::from_iter(keys().map(|(time, ..)| x_of(time).round() as i32));
    painter.extend(columns.into_iter().map(|x| diamond(pos2(x as f32, line), KEY_REACH, KEY_COLOR, Color32::BLACK)));
    painter.vline(x_of(now), rect.y_range(), Stroke::new(2.0, Color32::WHITE));

    let pointer = response.interact_pointer_pos().or(response.hover_pos())?;
    let distance = |time: f64| (x_of(time) - pointer.x).abs();
    let near = Vec::from_iter(keys().filter(|&(time, ..)| distance(time) <= KEY_REACH));
    let nearest = near.iter().map(|&(time, ..)| time).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    let time = nearest.unwrap_or(f64::from(((pointer.x - rect.left()) / rect.width()).clamp(0.0, 1.0)) * length);
    let is_pressed = response.is_pointer_button_down_on() || response.clicked();
    response.on_hover_ui_at_pointer(|ui| {
        for (time, track, value) in near.iter().take(MAX_LISTED) {
            ui.label(format!("{time:.2} s   {} = {value}", track.path));
        }
        if near.is_empty() {
            let (count, used, budget) = (history.checkpoints.len(), history.bytes() >> 20, history.budget >> 20);
            ui.label(format!("{time:.2} s; {count} checkpoints in {used} of {budget} MB"));
        }
    });
    is_pressed.then_some(Action::Seek(time))
}
