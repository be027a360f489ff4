//! Draws particles from the pool that the kernels write. Neighbouring emitters of one style are one call.

use super::model::{Model, Models};
use super::painter::{Draw, Layer, Painter, Studio, Style};
use super::view::{self, Call};
use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Gpu, WORKGROUP_SIZE};
use crate::particles::{EmitterDef, Layout, Particles, records};

const BALL: Style = Style { shadow_fragment: Some("cut_ball"), ..Style::new("place_ball", "paint_ball", Layer::Cut) };
const SPARK: Style = Style::new("place_spark", "paint_spark", Layer::Glow);
const MESH: Style = Style::model("place_mesh");

pub fn shader(page_blocks: u32) -> Shader {
    records::declare(view::shader("drawn particles"), page_blocks)
        .constant("WORKGROUP_SIZE", WORKGROUP_SIZE)
        .file(wgsl!("render/model.wgsl"))
        .file(wgsl!("render/particles.wgsl"))
}

pub fn painter(gpu: &Gpu) -> Painter {
    Painter::new(gpu, &shader(records::page_blocks(gpu)), 2)
}

fn look_alike(a: &EmitterDef, b: &EmitterDef) -> bool {
    match (&a.draw, &b.draw) {
        (Some(a), Some(b)) => a.is_same_as(b),
        (None, None) => (a.glow > 0.0) == (b.glow > 0.0),
        _ => false,
    }
}

pub fn plan(
    painter: &mut Painter,
    studio: &Studio,
    models: &mut Models,
    particles: &mut Particles,
    draws: &mut Vec<Draw>,
) -> Result<()> {
    let gpu = &studio.gpu;
    let (tables, pages) = (particles.tables.buffer(gpu)?, particles.pool.device(gpu)?.to_vec());
    let emitters = &particles.emitters;
    for runs in particles.layout().runs.chunk_by(|a, b| look_alike(&emitters[a.id].def, &emitters[b.id].def)) {
        let (def, jobs) = (&emitters[runs[0].id].def, runs[0].jobs.start..runs[runs.len() - 1].jobs.end);
        // A job's sprites are the vertices of one instance; its meshes are an instance each.
        let (style, model, instances_a_job) = match &def.draw {
            Some(shape) => (&MESH, models.of(gpu, shape, jobs.len() * WORKGROUP_SIZE as usize), WORKGROUP_SIZE),
            None => (if def.glow > 0.0 { &SPARK } else { &BALL }, Model::numbered(3 * WORKGROUP_SIZE), 1),
        };
        for (page, jobs) in Layout::by_page(particles.tables.table(), jobs, records::page_blocks(gpu)) {
            draws.push(Draw {
                pipelines: painter.pipelines(studio, style),
                storage: painter.storage.group(gpu, page, &[&tables, &pages[page]]),
                model: model.clone(),
                call: Call { first: jobs.start, ..Call::default() },
                instances: jobs.len() as u32 * instances_a_job,
            });
        }
    }
    Ok(())
}
