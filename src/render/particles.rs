//! Draws particles from the simulation's pool. Neighbouring emitters that are drawn the same way share a draw call.

use super::coat::{self, Style};
use super::compute::{self, ParticleBatch};
use super::model::Model;
use super::pipeline::{Draw, Frame, PipelineSet, RenderQueue, Technique};
use super::textures::Textures;
use crate::appearance::Texture;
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
const MESH: [Technique; 2] = Technique::models("mesh_vertex", "painted_mesh_vertex");

pub fn shader(page_blocks: u32) -> Shader {
    compute::shader("drawn particles", page_blocks)
        .with(coat::declare)
        .file(wgsl!("render/sprite.wgsl"))
        .file(wgsl!("render/particles.wgsl"))
}

pub fn pipeline_set(gpu: &Gpu, textures: &Textures) -> PipelineSet {
    PipelineSet::new(gpu, &shader(records::page_blocks(gpu)), 2, Some(&textures.layout))
}

/// How an emitter's particles are drawn.
enum DrawMode<'a> {
    Mesh(&'a Shape, Style<'a>),
    /// Sorted and blended.
    Smoke(Option<&'a Texture>),
    Liquid,
    Sprite {
        lit: bool,
        splatted: bool,
    },
}

impl<'a> DrawMode<'a> {
    /// Sprites of under `splat_radius` (m) are splatted.
    fn of(def: &'a EmitterDef, splat_radius: f32) -> Self {
        let is_clear = def.opacity < 1.0 || (def.glow == 0.0 && !def.opacities.is_empty());
        match &def.draw {
            Some(shape) => Self::Mesh(shape, Style::of(shape, &def.finish, 1.0)),
            None if def.liquid.is_some() && def.glow == 0.0 => Self::Liquid,
            None if is_clear || def.finish.texture.is_some() => Self::Smoke(def.finish.texture.as_ref()),
            None => Self::Sprite { lit: def.glow == 0.0, splatted: def.drawn_radius() < splat_radius },
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Mesh(a, style), Self::Mesh(b, other)) => a.is_same_as(b) && style == other,
            (Self::Smoke(a), Self::Smoke(b)) => a == b,
            (Self::Liquid, Self::Liquid) => true,
            (Self::Sprite { lit, splatted }, Self::Sprite { lit: a, splatted: b }) => (lit, splatted) == (a, b),
            _ => false,
        }
    }
}

/// The particles that need a compute pass.
#[derive(Default)]
pub struct ComputeBatches {
    pub smoke: Vec<ParticleBatch>,
    /// Those of the smoke's sprites.
    pub textures: Vec<Texture>,
    pub splatted: Vec<ParticleBatch>,
}

impl ComputeBatches {
    /// Its place among the textures, from 1.
    fn number_of(&mut self, texture: &Texture) -> u32 {
        let known = self.textures.iter().position(|known| known == texture);
        self.textures.extend(known.is_none().then(|| texture.clone()));
        known.map_or(self.textures.len(), |place| place + 1) as u32
    }
}

/// Adds draw calls for the particles that are drawn straight from the pool, and returns those that need a compute pass.
pub fn collect_calls(
    pipeline_set: &mut PipelineSet,
    frame: &mut Frame<'_>,
    particles: &mut Particles,
    splat_radius: f32,
) -> Result<ComputeBatches> {
    let (gpu, mut batches) = (&frame.context.gpu, ComputeBatches::default());
    let tables = particles.tables.buffer(gpu)?;
    let pages = particles.pool.device(gpu)?.to_vec();
    let mode = |id| DrawMode::of(&particles.emitters[id].def, splat_radius);
    for runs in particles.layout().runs.chunk_by(|a, b| mode(a.id).is_like(&mode(b.id))) {
        let all = runs[0].jobs.start..runs[runs.len() - 1].jobs.end;
        for (page, jobs) in Layout::by_page(particles.tables.table(), all.clone(), records::page_blocks(gpu)) {
            let batch = ParticleBatch::new(&tables, &pages, page, jobs.clone());
            // A job's sprites are the vertices of one instance; its meshes are an instance each.
            let mut draw = |technique: &Technique, model, instances_per_job: u32| {
                let storage = pipeline_set.storage.group(gpu, page, &[&tables, &pages[page]]);
                let pipelines = pipeline_set.pipelines(frame.context, technique);
                Draw::new(pipelines, &storage, model, jobs.start, jobs.len() as u32 * instances_per_job)
            };
            let sprites = Model::numbered(3 * WORKGROUP_SIZE);
            match mode(runs[0].id) {
                DrawMode::Mesh(shape, style) => {
                    let model = frame.models.of(gpu, shape, all.len() * WORKGROUP_SIZE as usize, style.is_painted);
                    let draw = draw(&MESH[usize::from(style.is_painted)], model, WORKGROUP_SIZE);
                    style.push(gpu, frame.textures, shape, draw, &mut frame.draws);
                }
                DrawMode::Liquid => frame.draws.push(draw(&DROP, sprites, 1)),
                DrawMode::Sprite { lit, splatted: false } => {
                    frame.draws.push(draw(if lit { &BALL } else { &SPARK }, sprites, 1))
                }
                DrawMode::Sprite { lit, .. } => batches.splatted.push(ParticleBatch { lit, ..batch }),
                DrawMode::Smoke(texture) => {
                    let sprite = texture.map_or(0, |texture| batches.number_of(texture));
                    batches.smoke.push(ParticleBatch { sprite, ..batch });
                }
            }
        }
    }
    Ok(batches)
}
