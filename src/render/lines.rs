//! Draws lines over a world.

use glam::Vec3;

use super::model::Model;
use super::pipeline::{Draw, Frame, PipelineSet, RenderQueue, Technique};
use super::view;
use crate::base::{Color, Result};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Gpu, Mirror};

/// Each line is drawn twice: where it is visible, and faintly where it is hidden.
pub const fn techniques(vertex: &'static str) -> [Technique; 2] {
    [
        Technique::new(vertex, "line_fragment", RenderQueue::Lines),
        Technique::new(vertex, "hidden_line_fragment", RenderQueue::HiddenLines),
    ]
}

/// As `Segment::color`.
pub fn packed(Color([red, green, blue]): Color) -> u32 {
    u32::from_le_bytes([red, green, blue, 0])
}

shared! {
    pub struct Segment {
        pub start: Vec3,
        /// sRGB bytes.
        pub color: u32,
        pub end: Vec3,
        /// Pixels.
        pub width: f32,
    }
}

impl Segment {
    pub fn new([start, end]: [Vec3; 2], color: Color, width: f32) -> Self {
        Self { start, color: packed(color), end, width }
    }
}

/// The start of every shader that draws lines.
pub fn line_shader(name: &'static str) -> Shader {
    view::shader(name).declare::<Segment>().file(wgsl!("render/lines.wgsl"))
}

pub fn shader() -> Shader {
    line_shader("lines").file(wgsl!("render/segments.wgsl"))
}

pub struct Lines {
    pipeline_set: PipelineSet,
    pub segments: Mirror<Segment>,
}

impl Lines {
    pub fn new(gpu: &Gpu) -> Self {
        Self { pipeline_set: PipelineSet::new(gpu, &shader(), 1, None), segments: Mirror::new("lines") }
    }

    pub fn collect_calls(&mut self, Frame { context, draws, .. }: &mut Frame<'_>) -> Result<()> {
        let storage = self.pipeline_set.storage.group(&context.gpu, 0, &[&self.segments.buffer(&context.gpu)?]);
        let model = Model::numbered(6 * self.segments.table().len() as u32);
        let draw = |technique: &Technique| {
            Draw::new(self.pipeline_set.pipelines(context, technique), &storage, model.clone(), 0, 1)
        };
        draws.extend(techniques("line_vertex").iter().map(draw));
        Ok(())
    }
}
