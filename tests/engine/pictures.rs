//! What the renderer draws.

use pliant::glam::{UVec2, Vec2, Vec3};
use pliant::{Backend, Camera, Renderer, RendererDef, World};

use crate::harness::*;

const SIDE: u32 = 120;

/// From 10 m with this view, a metre is 6 pixels.
const CAMERA: Camera =
    Camera { position: Vec3::new(0.0, 0.0, 10.0), target: Vec3::ZERO, fov: std::f32::consts::FRAC_PI_2 };

/// The pixels that are plainly red.
fn red_spots(renderer: &mut Renderer, world: &mut World) -> Vec<Vec2> {
    let picture = renderer.picture(world, &CAMERA, UVec2::splat(SIDE)).unwrap();
    let red = (0..).zip(picture.pixels()).filter(|(_, [r, g, b])| i32::from(*r) > 40 + i32::from(*g.max(b)));
    red.map(|(index, _)| UVec2::new(index % SIDE, index / SIDE).as_vec2() + 0.5).collect()
}

tests!(
    mod gpu {
        fn everything_is_drawn_where_it_has_moved_to_on_both_paths() {
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let cloud = "[emitter]\ncount = 500\nspread = 0.7\nradius = 0.1";
            for thing in [
                "[body]\nshape = { kind = 'sphere', radius = 1 }\nmotion = 'kinematic'",
                "[body]\nshape = { kind = 'box', size = 0.1 }\ndraw = { kind = 'capsule', radius = 0.7, length = 1 }\nmotion = 'kinematic'",
                "[soft]\nshape = { kind = 'sphere', radius = 1, subdivisions = 3 }",
                "[soft]\nshape = { kind = 'sheet', size = 2, resolution = 3 }\nrotation = [-90, 0, 0]",
                "[soft]\nshape = { kind = 'rope', from = [-2, 0, 0], to = [2, 0, 0] }\nthickness = 0.5",
                cloud,
                &format!("{cloud}\nglow = 0.3"),
                &format!("{cloud}\ndraw = {{ kind = 'box', size = 0.3 }}"),
            ] {
                for backend in [Backend::CPU, Backend::Gpu(gpu().clone())] {
                    let mut world = start(&backend, &[WEIGHTLESS, thing, "color = '#ff0000'\nvelocity = [-12, 16, 0]"]);
                    let spots = red_spots(&mut renderer, world.run(0.25));
                    assert!((40..400).contains(&spots.len()), "{} pixels of {thing}", spots.len());
                    near((spots.iter().sum::<Vec2>() / spots.len() as f32).extend(0.0), [42.0, 36.0, 0.0], 2.0);
                }
            }
        }

        fn between_two_steps_everything_is_drawn_between_its_places() {
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            for thing in [
                format!("[body]\nshape = {BALL}"),
                format!("[soft]\nshape = {BALL}"),
                "[emitter]\ncount = 1\nradius = 0.5".to_owned(),
            ] {
                let mut world = start(
                    &Backend::Gpu(gpu().clone()),
                    &[WEIGHTLESS, &thing, "color = '#ff0000'\nvelocity = [120, 0, 0]"],
                );
                renderer.remember(world.run(1.0 / 60.0)).and_then(|()| world.step()).unwrap();
                for (lag, metres) in [(0.0, 4.0), (0.25, 3.5), (1.0, 2.0)] {
                    renderer.set_lag(lag);
                    let spots = red_spots(&mut renderer, &mut world);
                    near(spots.iter().sum::<Vec2>().x / spots.len() as f32, 60.0 + 6.0 * metres, 0.8);
                }
            }
        }

        fn the_nearer_smoke_covers_the_farther_whichever_was_made_first() {
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let puffs = |color: &str, z: f32| {
                format!(
                    "[[emitter]]\ncount = 300\nradius = 2\nopacity = 0.5\ncolor = '{color}'\nposition = [0, 0, {z}]"
                )
            };
            for z in [-0.05, 0.05] {
                let mut world = start(&Backend::CPU, &[&puffs("#f00", z), &puffs("#00f", 0.0)]);
                assert_eq!(red_spots(&mut renderer, &mut world).contains(&Vec2::splat(60.5)), z > 0.0);
            }
        }

        fn smoke_of_mixed_colours_gives_the_same_picture_each_time() {
            let puffs = |color| {
                format!("[[emitter]]\ncount = 200\nspread = [3, 3, 0]\nradius = 1\nopacity = 0.5\ncolor = '{color}'")
            };
            let mut world = start(&Backend::CPU, &[&puffs("#f00"), &puffs("#00f")]);
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let [first, second, third] =
                [(); 3].map(|()| renderer.picture(&mut world, &CAMERA, UVec2::splat(SIDE)).unwrap());
            assert!(first.pixels() == second.pixels() && first.pixels() == third.pixels());
        }

        fn splats_give_the_light_that_triangles_do_and_hide_behind_bodies() {
            let sparks = "[emitter]\ncount = 100000\nspread = [6, 3, 0]\nradius = 0.005\nglow = 1\ncolor = '#f00'";
            let wall = body("wall", "{ kind = 'box', size = [9, 9, 1] }", "position = [4.5, 0, 2]; color = '#000'");
            let [triangles, splats] = [u64::MAX, 0].map(|splat_above| {
                let mut renderer = Renderer::new(gpu(), RendererDef { splat_above, ..RendererDef::default() });
                let picture =
                    renderer.picture(&mut start(&Backend::CPU, &[sparks, &wall]), &CAMERA, UVec2::splat(SIDE)).unwrap();
                [35..50, 75..90].map(|columns| {
                    picture.pixels()[60 * SIDE as usize..][columns].iter().map(|pixel| f64::from(pixel[0])).sum::<f64>()
                        / 15.0
                })
            });
            assert!(splats[0] > 2.0 * splats[1], "{splats:?}");
            near(splats[0] / triangles[0], 1.0, 0.1);
        }

        fn size_and_colour_go_by_age_or_by_speed() {
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let mut red = |keys: &str, seconds: f64| {
                let ball = "[emitter]\ncount = 1\nradius = 1\nlifetime = 1\nvelocity = [1, 0, 0]";
                red_spots(&mut renderer, start(&Backend::CPU, &[WEIGHTLESS, ball, keys]).run(seconds)).len() as f64
            };
            let plain = red("color = '#f00'", 0.5);
            near(red("color = '#f00'\nend_size = 3", 0.5) / plain, 4.0, 0.4);
            near(red("color = '#f00'\nstreak = 2", 0.5) / plain, 2.0, 0.3);
            let fast = "color = '#00f'\nend_color = '#f00'\nfull_speed = ";
            assert!(red(&format!("{fast}1"), 0.0) > 0.9 * plain && red(&format!("{fast}10"), 0.9) == 0.0);
        }

        fn dead_and_unborn_particles_are_not_drawn() {
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let mut world = start(
                &Backend::CPU,
                &[WEIGHTLESS, "emitter = { rate = 1, lifetime = 0.5, radius = 1, color = '#f00' }"],
            );
            assert!(!red_spots(&mut renderer, &mut world).is_empty());
            assert_eq!(red_spots(&mut renderer, world.run(0.75)), []);
        }

        fn a_body_casts_a_shadow_on_the_floor() {
            let camera = Camera { position: Vec3::new(0.0, 6.0, 0.1), ..CAMERA };
            let floor_pixels = |more: &str| {
                let mut world = start(&Backend::CPU, &["look.ambient = 0", FLOOR, "color = '#00ff00'", more]);
                let mut renderer = Renderer::new(gpu(), RendererDef::default());
                let picture = renderer.picture(&mut world, &camera, UVec2::splat(SIDE)).unwrap();
                picture.pixels().iter().map(|&[r, g, _]| (g / 2 > r).then_some(g)).collect::<Vec<_>>()
            };
            let ball = "[soft]\nshape = { kind = 'sphere', radius = 1 }\nposition = [0, 2, 0]\ncolor = '#ffffff'";
            let both =
                floor_pixels(ball).into_iter().zip(floor_pixels("")).filter_map(|(with, without)| with.zip(without));
            // The shadow covers 3.9 m² at 10 pixels a metre, and the ball hides some of it.
            let shaded = both.filter(|(with, without)| *with < without / 3 * 2).count();
            assert!((100..400).contains(&shaded), "{shaded}");
        }
    }
);
