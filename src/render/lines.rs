//! Draws lines over a world.

use glam::Vec3;

use super::model::Model;
use super::painter::{Draw, Layer, Painter, Studio, Style};
use super::view::{self, Call};
use crate::base::{Color, Result};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Gpu, Mirror};

const STYLES: [Style; 2] =
    [Style::new("place_line", "paint_line", Layer::Ink), Style::new("place_line", "paint_hidden_line", Layer::Hidden)];

shared! {
    pub struct Stroke {
        pub start: Vec3,
        /// sRGB bytes.
        pub color: u32,
        pub end: Vec3,
        /// Pixels.
        pub width: f32,
    }
}

impl Stroke {
    pub fn new([start, end]: [Vec3; 2], Color([red, green, blue]): Color, width: f32) -> Self {
        Self { start, color: u32::from_le_bytes([red, green, blue, 0]), end, width }
    }
}

pub fn shader() -> Shader {
    view::shader("lines").declare::<Stroke>().file(wgsl!("render/lines.wgsl"))
}

pub struct Lines {
    painter: Painter,
    pub strokes: Mirror<Stroke>,
}

impl Lines {
    pub fn new(gpu: &Gpu) -> Self {
        Self { painter: Painter::new(gpu, &shader(), 1), strokes: Mirror::new("lines") }
    }

    /// What is hidden shows faintly.
    pub fn plan(&mut self, studio: &Studio, draws: &mut Vec<Draw>) -> Result<()> {
        let storage = self.painter.storage.group(&studio.gpu, 0, &[&self.strokes.buffer(&studio.gpu)?]);
        let model = Model::numbered(6 * self.strokes.table().len() as u32);
        draws.extend(STYLES.iter().map(|style| Draw {
            pipelines: self.painter.pipelines(studio, style),
            storage: storage.clone(),
            model: model.clone(),
            call: Call::default(),
            instances: 1,
        }));
        Ok(())
    }
}
