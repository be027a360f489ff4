//! Figures, as SVG that stands alone.

use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::scale::Scale;
use super::{Axis, Generated, Style, Tags};
use crate::cli::{Failure, Outcome};

/// Positions in an SVG of plotters are whole numbers, so a figure is drawn at this many times the size that it is shown at.
const ZOOM: u32 = 3;
/// In those units.
const FONT: i32 = 42;
const MARK: f64 = 13.0;
const LEGEND_ROW: i32 = 50;
/// A line of more points than this has this many marks.
const MARKS_ON_A_LINE: usize = 6;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn<T = ()> = Result<T, Box<dyn std::error::Error>>;
/// Its least and its greatest corner.
type Rectangle = [(i32, i32); 2];

#[derive(Clone, Copy)]
pub struct Point {
    pub at: [f64; 2],
    /// The ends of its error bar along each axis.
    pub bars: [[f64; 2]; 2],
}

impl From<[f64; 2]> for Point {
    fn from(at: [f64; 2]) -> Self {
        Self { at, bars: at.map(|value| [value; 2]) }
    }
}

pub struct Series {
    pub name: String,
    pub style: Style,
    pub points: Vec<Point>,
}

/// Series that are few enough to tell apart. If each is one point it is named beside that, and otherwise in a legend.
pub struct Panel(pub Vec<Series>);

/// Panels side by side, with the same axes.
pub struct Figure<'a> {
    /// Of its file, without the extension.
    pub name: String,
    pub title: String,
    pub tags: Tags,
    pub axes: [Axis<'a>; 2],
    pub panels: Vec<Panel>,
}

fn font<'a>() -> TextStyle<'a> {
    TextStyle::from(("sans-serif", FONT)).pos(Pos::new(HPos::Left, VPos::Center))
}

fn draw_mark(area: &Area<'_>, style: Style, (x, y): (i32, i32)) -> Drawn {
    let outline = Vec::from_iter(style.outline(MARK).into_iter().map(|(dx, dy)| (x + dx, y + dy)));
    area.draw(&Polygon::new(outline.clone(), if style.is_filled() { style.rgb() } else { WHITE }))?;
    Ok(area.draw(&PathElement::new(outline, style.rgb().stroke_width(4)))?)
}

/// Names each mark in the nearest place that is not `taken`, with a line to it if that is not beside it.
fn draw_names(
    area: &Area<'_>,
    marks: &[(&str, (i32, i32))],
    mut taken: Vec<Rectangle>,
    [low, high]: Rectangle,
) -> Drawn {
    let gap = 2 * MARK as i32;
    taken.extend(marks.iter().map(|&(_, (x, y))| [(x - gap + 4, y - gap + 4), (x + gap - 4, y + gap - 4)]));
    for &(name, (x, y)) in marks {
        let width = name.chars().count() as i32 * FONT * 9 / 20;
        let rises = (0..24).map(|step| (step + 1) / 2 * if step % 2 == 1 { -FONT / 2 } else { FONT / 2 });
        let sides = rises
            .flat_map(|rise| [gap + rise.abs() / 3, -gap - rise.abs() / 3 - width].map(|shift| (x + shift, y + rise)));
        let mut places =
            sides.map(|(left, middle)| [(left, middle - FONT * 2 / 5), (left + width, middle + FONT * 2 / 5)]);
        let is_free = |[from, to]: &Rectangle| {
            let overlaps = |[a, b]: &Rectangle| from.0 < b.0 && a.0 < to.0 && from.1 < b.1 && a.1 < to.1;
            from.0 > low.0 && to.0 < high.0 && from.1 > low.1 && to.1 < high.1 && !taken.iter().any(overlaps)
        };
        let place @ [from, to] = places.find(is_free).unwrap_or([(x + gap, y), (x + gap + width, y)]);
        let (near, side) = if from.0 > x { (from.0, HPos::Left) } else { (to.0, HPos::Right) };
        let anchor = (near, from.1.midpoint(to.1));
        if (anchor.1 - y).abs() > FONT / 2 {
            area.draw(&PathElement::new([(x, y), anchor], BLACK.mix(0.6).stroke_width(2)))?;
        }
        area.draw(&Text::new(name, anchor, font().pos(Pos::new(side, VPos::Center))))?;
        taken.push(place);
    }
    Ok(())
}

impl Panel {
    fn is_scatter(&self) -> bool {
        self.0.iter().all(|series| series.points.len() <= 1)
    }

    /// `root` is the whole figure, and its legend starts at the height `legend_top` there.
    fn draw(
        &self,
        root: &Area<'_>,
        area: &Area<'_>,
        axes: [Axis<'_>; 2],
        scales: [Scale; 2],
        legend_top: i32,
    ) -> Drawn {
        let [across, up] = scales;
        let mut builder = ChartBuilder::on(area);
        let mut chart =
            builder.margin(18).x_label_area_size(110).y_label_area_size(170).build_cartesian_2d(across, up)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(7).y_labels(7).max_light_lines(0).bold_line_style(BLACK.mix(0.1).stroke_width(2));
        mesh.axis_style(BLACK.stroke_width(3)).set_all_tick_mark_size(12).label_style(("sans-serif", FONT));
        mesh.x_desc(axes[0].label).y_desc(axes[1].label).draw()?;
        let pixel = |[x, y]: [f64; 2]| chart.backend_coord(&(x, y));
        let (columns, rows) = chart.plotting_area().get_pixel_range();
        let (mut marks, mut names, mut taken) = (Vec::new(), Vec::new(), Vec::new());
        for (index, Series { name, style, points }) in self.0.iter().enumerate() {
            let points = Vec::from_iter(
                points.iter().filter(|point| axes[0].can_show(point.at[0]) && axes[1].can_show(point.at[1])),
            );
            let line =
                |points: Vec<(i32, i32)>, width| root.draw(&PathElement::new(points, style.rgb().stroke_width(width)));
            line(points.iter().map(|point| pixel(point.at)).collect(), 5)?;
            for &&Point { at: [x, y], bars: [sideways, upright] } in &points {
                let bars = [(sideways.map(|x| pixel([x, y])), (0, 8)), (upright.map(|y| pixel([x, y])), (8, 0))];
                for ([from, to], (dx, dy)) in bars.into_iter().filter(|([from, to], _)| from != to) {
                    taken.push([(from.0 - dx, to.1 - dy), (to.0 + dx, from.1 + dy)]);
                    let [from, to] = [from, to].map(|(x, y)| [(x, y), (x - dx, y - dy), (x + dx, y + dy), (x, y)]);
                    line([from, to].concat(), 2)?;
                }
            }
            // The marks of lines that lie on each other are staggered.
            let stride = if points.len() > 2 * MARKS_ON_A_LINE { points.len() / MARKS_ON_A_LINE } else { 1 };
            let marked = points.iter().skip(stride * (2 * index + 1) / (2 * self.0.len())).step_by(stride);
            marks.extend(marked.map(|point| (*style, pixel(point.at))));
            if self.is_scatter() {
                names.extend(points.iter().map(|point| (name.as_str(), pixel(point.at))));
            } else {
                let (x, y) = (columns.start, legend_top + LEGEND_ROW * (2 * index as i32 + 1) / 2);
                line(vec![(x, y), (x + 90, y)], 5)?;
                marks.push((*style, (x + 45, y)));
                root.draw(&Text::new(name.as_str(), (x + 110, y), font()))?;
            }
        }
        draw_names(root, &names, taken, [(columns.start, rows.start), (columns.end, rows.end)])?;
        marks.into_iter().try_for_each(|(style, at)| draw_mark(root, style, at))
    }
}

impl Figure<'_> {
    /// Its text, and the width that it is shown at.
    fn svg(&self) -> Drawn<(String, u32)> {
        let all = || self.panels.iter().flat_map(|panel| &panel.0).flat_map(|series| &series.points);
        let is_scatter = self.panels.iter().all(Panel::is_scatter);
        let margins = if is_scatter { [[0.15, 0.2], [0.07, 0.07]] } else { [[0.03; 2], [0.05; 2]] };
        // On a logarithmic axis a bar may reach down without end.
        let ends = |axis: usize| {
            let low = move |point: &Point| {
                point.bars[axis][0].max(if self.axes[axis].logarithmic { point.at[axis] / 2.0 } else { f64::MIN })
            };
            let shown = all().filter(move |point| self.axes[axis].can_show(point.at[axis]));
            shown.flat_map(move |point| [point.at[axis], low(point), point.bars[axis][1]])
        };
        let scales = [0, 1].map(|axis| self.axes[axis].over(ends(axis), margins[axis]));
        let legends = self.panels.iter().filter(|panel| !panel.is_scatter()).map(|panel| panel.0.len() as u32);
        let (panel_width, plot_height) = match self.panels.len() {
            1 if is_scatter => (1950, 1260),
            1 => (1380, 930),
            _ => (1020, 780),
        };
        let legend_height = legends.max().unwrap_or(0) * LEGEND_ROW as u32 + 12;
        let size = (panel_width * self.panels.len().max(1) as u32, plot_height + legend_height);
        let mut text = String::new();
        let root = SVGBackend::with_string(&mut text, size).into_drawing_area();
        root.fill(&WHITE)?;
        let plots = root
            .split_vertically(plot_height)
            .0
            .titled(&self.title.replace(char::is_control, " "), ("sans-serif", FONT + 6))?;
        for (panel, area) in self.panels.iter().zip(plots.split_evenly((1, self.panels.len().max(1)))) {
            panel.draw(&root, &area, self.axes, scales.clone(), plot_height as i32)?;
        }
        root.present()?;
        drop((plots, root));
        let [drawn, shown] = [1, ZOOM].map(|zoom| format!("width=\"{}\" height=\"{}\"", size.0 / zoom, size.1 / zoom));
        Ok((text.replacen(&drawn, &shown, 1), size.0 / ZOOM))
    }

    /// Adds its file to `folder`, and gives it for a page.
    pub fn publish(&self, folder: &mut Generated) -> Outcome<Markup> {
        let (svg, width) = self.svg().map_err(|error| Failure::Print(std::io::Error::other(error.to_string())))?;
        folder.add(&format!("{}.svg", self.name), svg.as_bytes())?;
        Ok(html! {
            figure style={ "width: " (width) "px" } title={ "figures/" (self.name) ".svg" }
                data-shape=[&self.tags.shape] data-trial=[&self.tags.trial] { (PreEscaped(svg)) }
        })
    }
}
