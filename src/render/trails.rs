//! Draws particles' trails as ribbons, from the points that the step has kept.

use super::compute;
use super::model::{Cache, Model};
use super::pipeline::{Draw, Frame, PipelineSet, RenderQueue, Technique};
use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Gpu, WORKGROUP_SIZE};
use crate::particles::{Layout, Particles, records};

const RIBBON: Technique = Technique::new("ribbon_vertex", "ribbon_fragment", RenderQueue::Ribbons);

pub fn shader(page_blocks: u32) -> Shader {
    compute::shader("trails", page_blocks).file(wgsl!("render/trails.wgsl"))
}

pub struct Trails {
    pipeline_set: PipelineSet,
    /// By their number of segments.
    strips: Cache<u32, ()>,
}

impl Trails {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            pipeline_set: PipelineSet::new(gpu, &shader(records::page_blocks(gpu)), 3, None),
            strips: Cache::default(),
        }
    }

    pub fn collect_calls(&mut self, frame: &mut Frame<'_>, particles: &mut Particles) -> Result<()> {
        let gpu = &frame.context.gpu;
        let (tables, points) = (particles.tables.buffer(gpu)?, particles.trails.buffer(gpu)?);
        let pages = particles.pool.device(gpu)?.to_vec();
        for run in particles.layout().runs.iter().filter(|run| run.has_trail) {
            let emitter = &particles.emitters[run.id];
            let indices =
                (0..emitter.trail.rows).flat_map(|segment| [0, 1, 3, 0, 3, 2].map(|corner| 2 * segment + corner));
            let strip = self.strips.get(emitter.trail.rows, &(), || Model::indexed(gpu, &Vec::from_iter(indices)));
            for (page, jobs) in Layout::by_page(particles.tables.table(), run.jobs.clone(), records::page_blocks(gpu)) {
                let storage = self.pipeline_set.storage.group(gpu, page, &[&tables, &pages[page], &points]);
                let slots = jobs.len() as u32 * WORKGROUP_SIZE;
                let instances = if jobs.len() == 1 { slots.min(emitter.def.count) } else { slots };
                let pipelines = self.pipeline_set.pipelines(frame.context, &RIBBON);
                frame.draws.push(Draw::new(pipelines, &storage, strip.clone(), jobs.start, instances));
            }
        }
        self.strips.end_frame();
        Ok(())
    }
}
