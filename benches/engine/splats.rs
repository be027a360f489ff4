//! A picture of four million small sparks, splatted by a compute pass and drawn as triangles.

use pliant::glam::UVec2;
use pliant::{Backend, Renderer, RendererDef, Scene};

use crate::race::{Bench, race_in_turns, start};

const SCENE: &str = "
    camera = { position = [0, 0, 16], target = [0, 0, 0] }
    emitter = { count = 4_000_000, spread = 5, radius = 0.005, glow = 1 }";

pub fn run(bench: &mut Bench) {
    let Some(gpu) = bench.gpu.clone() else { return };
    let [mut splats, mut triangles] = [0, u64::MAX].map(|splat_above| {
        let mut renderer = Renderer::new(&gpu, RendererDef { splat_above, ..RendererDef::default() });
        let mut world = start(SCENE, Backend::Gpu(gpu.clone()));
        let camera = Scene::parse(SCENE, &[]).and_then(|scene| scene.camera(&mut world)).unwrap();
        move || drop(renderer.picture(&mut world, &camera, UVec2::new(1280, 720)).unwrap())
    });
    let [fast, slow] = race_in_turns(3, 1, [("splats", &mut splats), ("triangles", &mut triangles)]);
    bench.target("triangles over splats", slow / fast, 1.0..);
}
