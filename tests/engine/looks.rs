//! The sky, the sun, the floor and the film.

use pliant::glam::UVec2;
use pliant::{Backend, Film, LookKind, Picture, Scene};

use crate::harness::*;

fn view(parts: &[&str]) -> Picture {
    front_view(&mut start(&Backend::CPU, parts))
}

/// A red ball of radius 2 at the origin, on a floor.
fn ball_on_floor() -> String {
    let floor = body("floor", "'plane'", "position = [0, -2, 0]");
    floor + "\n" + &body("ball", &sphere(2.0), "motion = 'static'; color = '#f00'")
}

tests!(
    mod plain {
        fn a_look_is_named_set_and_animated() {
            let sets = ["look=dusk", "look.exposure=2"].map(|text| text.parse().unwrap());
            let sky = track("look.sky", "0, 1", "['#000000', '#204060'], '#ffffff'");
            let mut world = Scene::parse(&sky, &sets).unwrap().build().unwrap();
            assert_eq!((world.look().kind, world.look().exposure), (LookKind::Dusk, 2.0));
            assert_eq!(world.run(0.5).look().sky, [[128; 3], [144, 160, 176]].map(pliant::Color));
            assert!(refusal(&["look = 'dask'"]).contains("dusk") && world.set("look.sun", [0, 0, 0]).is_err());
        }

        fn a_thing_that_is_named_look_keeps_its_paths() {
            let scene = Scene::parse(&body("look", BALL, ""), &["look.friction=2".parse().unwrap()]).unwrap();
            assert_eq!(scene.build().unwrap().get("look.friction").unwrap().as_f64(), Some(2.0));
        }
    }

    mod gpu {
        fn the_sky_is_shown_as_it_is_given_in_any_light() {
            for (sky, wanted) in [("#ffffff", [255, 255, 255]), ("#f0c020", [240, 192, 32]), ("#102030", [16, 32, 48])]
            {
                let picture = view(&[&format!("look = {{ kind = 'daylight', sky = '{sky}', exposure = 3 }}")]);
                for pixel in [0, 20_100, 39_999].map(|index| picture.pixels()[index]) {
                    near(pixel.map(f64::from), wanted.map(f64::from), 1.8);
                }
            }
            assert_eq!(hues(&view(&["look.sky = ['#00f', '#f00']"]), &[(0.0, 9.9), (0.0, 0.0)]), "br");
        }

        fn the_sun_the_sky_and_the_exposure_light_things() {
            let white = body("ball", &sphere(3.0), "motion = 'static'; color = '#aaa'");
            let lit = |look: &str| view(&[&format!("look = {{ {look} }}"), &white]);
            let from_right = lit("sun = [1, 0, 0], sun_color = '#0f0', sky = '#000'");
            assert_eq!(hues(&from_right, &[(-2.0, 0.0), (2.0, 0.0)]), "-g");
            assert_eq!(hues(&lit("sun_strength = 0, ambient = 0, sky = '#f00'"), &[(0.0, 2.0)]), "r");
            let [dim, bright] = ["exposure = 0.25", "exposure = 1"].map(|look| brightness(&lit(look), 0.0, 0.0));
            near(bright / dim, 4f64.powf(1.0 / 2.2), 0.15);
        }

        fn the_grid_is_on_the_floor_alone() {
            let terrain = "{ kind = 'terrain', size = 30, resolution = 5, height = 0.01 }";
            for (shape, has_grid) in
                [("'plane'", true), ("{ kind = 'plane', normal = [0, 0.2, 1] }", false), (terrain, false)]
            {
                let ground = body("ground", shape, "position = [0, -3, 0]; motion = 'static'");
                assert_eq!(
                    view(&["look.grid = true", &ground]) != view(&["look.grid = false", &ground]),
                    has_grid,
                    "{shape}"
                );
            }
        }

        fn the_ground_is_darker_near_a_thing_and_nowhere_else() {
            let [with, without] = [true, false].map(|is_on| {
                view(&[
                    &format!("look = {{ kind = 'paper', sun_strength = 0, grid = false, contact_shadows = {is_on} }}"),
                    &ball_on_floor(),
                ])
            });
            let darkening = |x, y| brightness(&without, x, y) - brightness(&with, x, y);
            assert!(darkening(0.0, -2.15) > 30.0, "{}", darkening(0.0, -2.15));
            assert!([(7.0, -3.0), (0.0, -9.0), (0.0, 0.0), (0.0, 2.3)].into_iter().all(|(x, y)| darkening(x, y) < 4.0));
        }

        fn a_transparent_picture_has_things_and_their_shadows() {
            let picture = view(&["look = { transparent = true, grid = false, sun = [-1, 1, 0] }", &ball_on_floor()]);
            let alphas = [(0.0, 5.0), (-6.0, -4.0), (2.5, -2.05), (0.0, 0.0)]
                .map(|(x, y)| picture.alpha().unwrap()[place(x, y)]);
            assert!(matches!(alphas, [0, 0, 60..=220, 255]), "{alphas:?}");
            let mut png = Vec::new();
            picture.write_png(&mut png).unwrap();
            assert_eq!(image::load_from_memory(&png).unwrap().color(), image::ColorType::Rgba8);
            assert!(view(&[]).alpha().is_none());
        }

        fn a_film_averages_light_and_not_levels() {
            let mut film = Film::new(UVec2::splat(100));
            ["#000", "#fff"].into_iter().for_each(|sky| film.expose(&view(&[&format!("look.sky = '{sky}'")])).unwrap());
            near(film.develop().pixels()[0].map(f64::from), [188.0; 3], 2.0);
            assert!(Film::new(UVec2::splat(150)).expose(&view(&[])).is_err());
        }

        fn a_blurred_ball_is_as_long_as_it_travels_while_the_shutter_is_open() {
            let folder = tempfile::tempdir().unwrap();
            let ball = body("ball", BALL, "velocity = [80, 0, 0]; position = [-8, 0, 0]; color = '#f00'");
            let scene = [
                WEIGHTLESS,
                "look.sky = '#000'\ncamera = { position = [0, 0, 10], target = [0, 0, 0], fov = 90 }",
                &ball,
            ];
            std::fs::write(folder.path().join("a.toml"), scene.join("\n")).unwrap();
            let flags = "render a.toml -o a.png --size 200x200 --seconds 0.1 --fps 10 --motion-blur 10 --shutter 0.5 --supersample 2";
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_pliant"));
            assert!(command.args(flags.split(' ')).current_dir(&folder).output().unwrap().status.success());
            let picture = image::open(folder.path().join("a.png")).unwrap().into_rgb8();
            let red = Vec::from_iter((0..200).filter(|&x| picture.get_pixel(x, 100)[0] > 30));
            near([f64::from(red[0]), f64::from(red[red.len() - 1]), 0.0], [59.0, 104.0, 0.0], 3.0);
        }
    }
);
