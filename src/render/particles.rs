//! Draws particles from the simulation's pool. Neighbouring emitters that are drawn the same way share a draw call.

use super::compute::{self, ParticleBatch};
use super::model::{Model, Models};
use super::pipeline::{Draw, PipelineSet, RenderContext, RenderQueue, Technique};
use super::view::CallUniforms;
use crate::base::Result;
use crate::geometry::Shape;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Gpu, WORKGROUP_SIZE};
use crate::particles::{EmitterDef, Layout, Particles, records};

const BALL: Technique = Technique {
    shadow_fragment: Some("ball_shadow_fragment"),
    ..Technique::new("ball_vertex", "ball_fragment", RenderQueue::Cutout)
};
const DROP: Technique = Technique {
    shadow_fragment: Some("drop_shadow_fragment"),
    ..Technique::new("drop_vertex", "ball_fragment", RenderQueue::Liquid)
};
const SPARK: Technique = Technique::new("spark_vertex", "spark_fragment", RenderQueue::Additive);
const MESH: Technique = Technique::model("mesh_vertex");

pub fn shader(page_blocks: u32) -> Shader {
    compute::shader("drawn particles", page_blocks)
        .file(wgsl!("render/sprite.wgsl"))
        .file(wgsl!("render/model.wgsl"))
        .file(wgsl!("render/particles.wgsl"))
}

pub fn pipeline_set(gpu: &Gpu) -> PipelineSet {
    PipelineSet::new(gpu, &shader(records::page_blocks(gpu)), 2)
}

/// How an emitter's particles are drawn.
enum DrawMode<'a> {
    Mesh(&'a Shape),
    Smoke,
    Liquid,
    Sprite { lit: bool, splatted: bool },
}

impl<'a> DrawMode<'a> {
    /// Sprites of under `splat_radius` (m) are splatted.
    fn of(def: &'a EmitterDef, splat_radius: f32) -> Self {
        match &def.draw {
            Some(shape) => Self::Mesh(shape),
            None if def.liquid.is_some() && def.glow == 0.0 => Self::Liquid,
            None if def.opacity < 1.0 => Self::Smoke,
            None => Self::Sprite { lit: def.glow == 0.0, splatted: def.radius * def.end_size.max(1.0) < splat_radius },
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Mesh(a), Self::Mesh(b)) => a.is_same_as(b),
            (Self::Smoke, Self::Smoke) | (Self::Liquid, Self::Liquid) => true,
            (Self::Sprite { lit, splatted }, Self::Sprite { lit: a, splatted: b }) => (lit, splatted) == (a, b),
            _ => false,
        }
    }
}

/// The particles that need a compute pass.
#[derive(Default)]
pub struct ComputeBatches {
    pub smoke: Vec<ParticleBatch>,
    pub splatted: Vec<ParticleBatch>,
}

/// Adds draw calls for the particles that are drawn straight from the pool, and returns those that need a compute pass.
pub fn collect_calls(
    pipeline_set: &mut PipelineSet,
    context: &RenderContext,
    models: &mut Models,
    particles: &mut Particles,
    splat_radius: f32,
    draws: &mut Vec<Draw>,
) -> Result<ComputeBatches> {
    let (gpu, mut batches) = (&context.gpu, ComputeBatches::default());
    let tables = particles.tables.buffer(gpu)?;
    let pages = particles.pool.device(gpu)?.to_vec();
    let mode = |id| DrawMode::of(&particles.emitters[id].def, splat_radius);
    for runs in particles.layout().runs.chunk_by(|a, b| mode(a.id).is_like(&mode(b.id))) {
        let all = runs[0].jobs.start..runs[runs.len() - 1].jobs.end;
        for (page, jobs) in Layout::by_page(particles.tables.table(), all.clone(), records::page_blocks(gpu)) {
            let batch = |lit| ParticleBatch {
                tables: tables.clone(),
                page: (page, pages[page].clone()),
                jobs: jobs.clone(),
                lit,
            };
            // A job's sprites are the vertices of one instance; its meshes are an instance each.
            let (technique, model, instances_per_job) = match mode(runs[0].id) {
                DrawMode::Mesh(shape) => {
                    (&MESH, models.of(gpu, shape, all.len() * WORKGROUP_SIZE as usize), WORKGROUP_SIZE)
                }
                DrawMode::Liquid => (&DROP, Model::numbered(3 * WORKGROUP_SIZE), 1),
                DrawMode::Sprite { lit, splatted: false } => {
                    (if lit { &BALL } else { &SPARK }, Model::numbered(3 * WORKGROUP_SIZE), 1)
                }
                DrawMode::Sprite { lit, .. } => {
                    batches.splatted.push(batch(lit));
                    continue;
                }
                DrawMode::Smoke => {
                    batches.smoke.push(batch(true));
                    continue;
                }
            };
            draws.push(Draw {
                pipelines: pipeline_set.pipelines(context, technique),
                storage: pipeline_set.storage.group(gpu, page, &[&tables, &pages[page]]),
                model,
                call: CallUniforms { first: jobs.start, ..CallUniforms::default() },
                instances: jobs.len() as u32 * instances_per_job,
            });
        }
    }
    Ok(batches)
}
