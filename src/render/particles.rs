//! Draws particles from the pool that the kernels write. Neighbouring emitters of one style are one call.

use super::crowd::{self, Crowd};
use super::model::{Model, Models};
use super::painter::{Draw, Layer, Painter, Studio, Style};
use super::view::Call;
use crate::base::Result;
use crate::geometry::Shape;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Gpu, WORKGROUP_SIZE};
use crate::particles::{EmitterDef, Layout, Particles, records};

const BALL: Style = Style { shadow_fragment: Some("cut_ball"), ..Style::new("place_ball", "paint_ball", Layer::Cut) };
const SPARK: Style = Style::new("place_spark", "paint_spark", Layer::Glow);
const MESH: Style = Style::model("place_mesh");

pub fn shader(page_blocks: u32) -> Shader {
    crowd::shader("drawn particles", page_blocks)
        .file(wgsl!("render/sprite.wgsl"))
        .file(wgsl!("render/model.wgsl"))
        .file(wgsl!("render/particles.wgsl"))
}

pub fn painter(gpu: &Gpu) -> Painter {
    Painter::new(gpu, &shader(records::page_blocks(gpu)), 2)
}

/// How an emitter's particles are drawn.
enum Manner<'a> {
    Mesh(&'a Shape),
    Smoke,
    Sprite { lit: bool, splatted: bool },
}

impl<'a> Manner<'a> {
    /// Sprites of under `splat_radius` (m) are splatted.
    fn of(def: &'a EmitterDef, splat_radius: f32) -> Self {
        match &def.draw {
            Some(shape) => Self::Mesh(shape),
            None if def.opacity < 1.0 => Self::Smoke,
            None => Self::Sprite { lit: def.glow == 0.0, splatted: def.radius * def.end_size.max(1.0) < splat_radius },
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Mesh(a), Self::Mesh(b)) => a.is_same_as(b),
            (Self::Smoke, Self::Smoke) => true,
            (Self::Sprite { lit, splatted }, Self::Sprite { lit: a, splatted: b }) => (lit, splatted) == (a, b),
            _ => false,
        }
    }
}

/// The particles that need a compute pass.
#[derive(Default)]
pub struct Crowds {
    pub smoke: Vec<Crowd>,
    pub splatted: Vec<Crowd>,
}

/// Adds a call for the particles that can be drawn as they lie, and gives the others.
pub fn plan(
    painter: &mut Painter,
    studio: &Studio,
    models: &mut Models,
    particles: &mut Particles,
    splat_radius: f32,
    draws: &mut Vec<Draw>,
) -> Result<Crowds> {
    let (gpu, mut crowds) = (&studio.gpu, Crowds::default());
    let (tables, pages) = (particles.tables.buffer(gpu)?, particles.pool.device(gpu)?.to_vec());
    let manner = |id| Manner::of(&particles.emitters[id].def, splat_radius);
    for runs in particles.layout().runs.chunk_by(|a, b| manner(a.id).is_like(&manner(b.id))) {
        let all = runs[0].jobs.start..runs[runs.len() - 1].jobs.end;
        for (page, jobs) in Layout::by_page(particles.tables.table(), all.clone(), records::page_blocks(gpu)) {
            let crowd =
                |lit| Crowd { tables: tables.clone(), page: (page, pages[page].clone()), jobs: jobs.clone(), lit };
            // A job's sprites are the vertices of one instance; its meshes are an instance each.
            let (style, model, instances_a_job) = match manner(runs[0].id) {
                Manner::Mesh(shape) => {
                    (&MESH, models.of(gpu, shape, all.len() * WORKGROUP_SIZE as usize), WORKGROUP_SIZE)
                }
                Manner::Sprite { lit, splatted: false } => {
                    (if lit { &BALL } else { &SPARK }, Model::numbered(3 * WORKGROUP_SIZE), 1)
                }
                Manner::Sprite { lit, .. } => {
                    crowds.splatted.push(crowd(lit));
                    continue;
                }
                Manner::Smoke => {
                    crowds.smoke.push(crowd(true));
                    continue;
                }
            };
            draws.push(Draw {
                pipelines: painter.pipelines(studio, style),
                storage: painter.storage.group(gpu, page, &[&tables, &pages[page]]),
                model,
                call: Call { first: jobs.start, ..Call::default() },
                instances: jobs.len() as u32 * instances_a_job,
            });
        }
    }
    Ok(crowds)
}
