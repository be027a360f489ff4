//! Sorts the particles that are partly clear by depth, on the device, and blends them from back to front.

use glam::Vec3;

use super::crowd::{self, Chore, Crowd, Sweeper};
use super::model::Model;
use super::painter::{Draw, Layer, Painter, Studio, Style};
use super::view::{self, Call};
use crate::base::Result;
use crate::gpu::WORKGROUP_SIZE;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::particles::records;

const PUFF: Style = Style::new("place_puff", "paint_puff", Layer::Smoke);
const SLICES: u32 = 1 << 16;

shared! {
    pub struct Puff {
        pub position: Vec3,
        pub radius: f32,
        /// Bytes: the square root of its colour, and the share of the sun that reaches it.
        pub color: u32,
        pub traits: u32,
        /// Half floats: x and y of its streak, then z and its opacity.
        pub travel: u32,
        pub rest: u32,
    }
}

/// The one that sorts, and the one that draws.
pub fn shaders(page_blocks: u32) -> [Shader; 2] {
    let shared = |shader: Shader| shader.declare::<Puff>().constant("SLICES", SLICES);
    [
        shared(crowd::shader("sorted smoke", page_blocks)).file(wgsl!("render/sort.wgsl")),
        shared(view::shader("drawn smoke")).file(wgsl!("render/sprite.wgsl")).file(wgsl!("render/smoke.wgsl")),
    ]
}

pub struct Smoke {
    sorter: Sweeper,
    painter: Painter,
}

impl Smoke {
    pub fn new(studio: &Studio) -> Self {
        let (gpu, [sort, draw]) = (&studio.gpu, shaders(records::page_blocks(&studio.gpu)));
        let own = [gpu.storage("slices of depth", 4 * u64::from(SLICES)), gpu.storage("smoke", 0)];
        Self { sorter: Sweeper::new(studio, &sort, own, None), painter: Painter::new(gpu, &draw, 2) }
    }

    /// Gives the dispatches that sort `crowds`, which are to follow `encoder`'s commands, and the call that draws them.
    pub fn plan(
        &mut self,
        studio: &Studio,
        crowds: &[Crowd],
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<(Vec<Chore>, Draw)> {
        let (gpu, slots) =
            (&studio.gpu, crowds.iter().map(|crowd| crowd.jobs.len() as u32 * WORKGROUP_SIZE).sum::<u32>());
        let bytes = u64::from(slots) * size_of::<Puff>() as u64;
        if bytes > gpu.largest_binding() {
            let most = gpu.largest_binding() / size_of::<Puff>() as u64;
            return Err(crate::base::Invalid::new(
                "opacity",
                format!("this adapter can blend {most} particles, not {slots}"),
            )
            .into());
        }
        if bytes > self.sorter.own[1].size() {
            self.sorter.own[1] = gpu.storage("smoke", bytes);
        }
        encoder.clear_buffer(&self.sorter.own[0], 0, None);
        let mut chores = self.sorter.over(studio, "count_puffs", crowds.iter(), 1);
        chores.push(self.sorter.once(studio, "sum_slices", &crowds[0], 1));
        chores.extend(self.sorter.over(studio, "list_puffs", crowds.iter(), 1));
        let draw = Draw {
            pipelines: self.painter.pipelines(studio, &PUFF),
            storage: self.painter.storage.group(gpu, 0, &self.sorter.own.each_ref()),
            model: Model::numbered(3 * slots),
            call: Call::default(),
            instances: 1,
        };
        Ok((chores, draw))
    }
}
