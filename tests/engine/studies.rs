//! Whether a comparison is fair and true, can be set, and goes on after an interruption.

use std::fs;

use pliant::Backend;
use pliant::lab::{Cell, Laboratory, Measure, Specimen, Status, Study, Trial};
use serde_json::Value;

use crate::commands::Desk;
use crate::harness::*;
use crate::laboratory::{figure, study};

const POKE: &str = "world = { duration = 1.5, air_density = 0 }
[[body]]
shape = 'plane'
[[body]]
name = 'finger'
shape = { kind = 'mesh', file = 'tip.obj', scale = 0.2 }
position = [0, 1.3, 0]
[[animate]]
path = 'finger.position.1'
times = [0, 1]
values = [1.3, 0.72]
[[soft]]
name = 'body'
shape = { kind = 'box', size = 0.2 }
position = [0, 0.11, 0]
drag = 6
";

fn number(row: &Value, column: &str) -> f64 {
    row[column].as_f64().unwrap_or_else(|| panic!("{column} of {row}"))
}

/// All but the times.
fn results(mut rows: Vec<Value>) -> Vec<Value> {
    rows.iter_mut().for_each(|row| row.as_object_mut().unwrap().retain(|name, _| !name.starts_with("step_ms")));
    rows
}

fn refusal_of(desk: &Desk, flags: &str) -> String {
    desk.call_in(&[("WGPU_BACKEND", "noop")], &format!("compare -o out {flags}"), 2).err
}

tests!(
    mod plain {
        fn a_body_that_has_turned_keeps_its_height() {
            let rows = study(&Desk::new(), "--shapes capsule --methods shape-rotating --trials spin");
            assert!(number(&rows[0], "turn_degrees") > 100.0);
            near(number(&rows[0], "height_ratio"), 1.0, 1e-3);
        }

        fn a_measure_of_rest_waits_for_it_or_says_that_it_has_not() {
            let (desk, cell) =
                (Desk::new(), "--shapes torus --methods shape-rotating --trials drop --set world.duration=3");
            let row = &study(&desk, cell)[0];
            assert!(row["status"] == "ok" && number(row, "seconds") > 3.2, "{row}");
            let replay = desk.call(&format!("run out/{} --json --backend cpu", row["scene"].as_str().unwrap()), 0);
            near(number(&replay.records()[0], "time"), number(row, "seconds"), 1e-9);
            // Then it is at the top of its first bounce.
            assert_eq!(study(&desk, &format!("{cell} --seconds 1"))[0]["status"], "unsettled");
        }

        fn gas_and_box_pressure_are_matched_by_their_skin_and_a_solid_is_truest() {
            let methods = ["pressure-gas", "pressure-box", "shape-rotating", "hexahedra"];
            let desk = Desk::new();
            let rows = study(
                &desk,
                &format!("--shapes capsule --methods {} --trials rest,hang --match sag", methods.join(",")),
            );
            for (row, key) in rows.iter().zip(["body.stiffness", "body.stiffness", "frequency", "young"]) {
                assert!(row["status"] == "ok" && row["strength_key"] == key, "{row}");
                near(number(row, "height_ratio"), 0.85, 0.01);
            }
            let errors = methods.map(|method| figure(&rows, ["capsule", method, "hang"], "reference_error"));
            assert!(errors[..3].iter().all(|&other| errors[3] < other), "{errors:?}");
            assert!(fs::read_to_string(desk.path("out/report.html")).unwrap().contains("In hang, hexahedra ("));
        }

        fn a_solid_as_fine_as_the_reference_has_no_error() {
            let flags = "--shapes capsule --methods hexahedra --trials rest,twist --set body.support.0.resolution=16";
            study(&Desk::new(), flags).iter().for_each(|row| near(number(row, "reference_error"), 0.0, 1e-4));
        }

        fn a_body_that_ends_a_drop_as_it_rests_has_the_same_error() {
            let rows = study(&Desk::new(), "--shapes torus --methods pressure-gas --trials rest,drop");
            near(number(&rows[1], "reference_error") / number(&rows[0], "reference_error"), 1.0, 0.1);
        }

        fn a_solid_s_lattice_grows_with_its_points() {
            let desk = Desk::new();
            study(&desk, "--shapes capsule --methods tetrahedra --trials spin --seconds 0.05 --resolutions 900");
            let scene = fs::read_dir(desk.path("out/scenes"))
                .unwrap()
                .map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
            assert_eq!(scene.filter(|text| text.contains("resolution = 12")).count(), 1);
        }

        fn an_open_mesh_has_a_report_with_no_volume_and_no_reference() {
            let desk = Desk::new();
            fs::write(desk.path("open.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 3 4\n").unwrap();
            let row = &study(&desk, "--shapes open.obj --methods shape-rotating --trials rest --seconds 0.2")[0];
            assert!(
                row["volume_ratio"].is_null()
                    && row["reference_error"].is_null()
                    && desk.path("out/report.html").exists()
            );
        }

        fn a_shift_is_what_a_finer_study_finds() {
            let (desk, cell) = (Desk::new(), "--shapes box --methods springs-selective --trials rest");
            let rows = study(&desk, &format!("{cell} --resolutions 100,196"));
            assert_eq!([0, 1].map(|row| number(&rows[row], "points")), [98.0, 218.0]);
            let height = |row: &Value| number(row, "height_ratio");
            near(number(&rows[0], "height_ratio_resolution_shift"), height(&rows[1]) - height(&rows[0]), 1e-9);
            assert_eq!(rows[0]["converged"], "false");
            let doubled = 2.0 * number(&rows[0], "substeps");
            let short = study(&desk, &format!("{cell} --resolutions 100 --set world.substeps={doubled}"));
            near(number(&rows[0], "height_ratio_substep_shift"), height(&short[0]) - height(&rows[0]), 1e-9);
        }

        fn held_bodies_hang_twist_and_droop() {
            let rows =
                study(&Desk::new(), "--shapes capsule --methods hexahedra --trials hang,twist,cantilever --repeats 2");
            assert!(number(&rows[0], "height_ratio") > 1.005 && number(&rows[0], "turn_degrees") < 1.0);
            // The ends are at 0° and 90°.
            near(number(&rows[1], "turn_degrees"), 45.0, 2.0);
            assert!(number(&rows[2], "deflection") > 3.0 * number(&rows[0], "deflection"));
            assert!(number(&rows[2], "deflection_spread") < 1e-3 && number(&rows[2], "peak_strain_spread") > 0.0);
        }

        fn a_setting_reaches_the_cells_that_have_it() {
            let (desk, cells) =
                (Desk::new(), "--shapes capsule --methods none,shape-fixed --trials spin --seconds 0.1");
            let rows =
                study(&desk, &format!("{cells} --set body.damping=7 --set body.support.shape-fixed.frequency=3"));
            assert!(rows[0]["strength"].is_null() && rows[1]["strength"] == 3.0);
            assert!(
                fs::read_to_string(desk.path("out/scenes/1capsule-none-spin.toml")).unwrap().contains("damping = 7")
            );
            let series = fs::read_to_string(desk.path("out/series.csv")).unwrap();
            assert!(series.starts_with("shape,method,trial,points,time,") && series.lines().count() == 1 + 2 * 7);
            assert!(refusal_of(&desk, &format!("{cells} --set body.dampin=7")).contains("`damping`"));
            for change in ["shape.radius=1", "support=tetrahedra", "support.0.method=none"] {
                assert!(refusal_of(&desk, &format!("{cells} --set body.{change}")).contains("the study's own"));
            }
        }

        fn a_study_is_a_file_with_trials_of_its_own() {
            let desk = Desk::new();
            fs::write(desk.path("in/tip.obj"), OCTAHEDRON).unwrap();
            fs::write(desk.path("in/poke.toml"), POKE).unwrap();
            let text =
                "shapes = 'box'\nmethods = ['shape-rotating']\ntrials = ['poke.toml']\nset = ['body.friction=1']\n";
            fs::write(desk.path("in/study.toml"), text).unwrap();
            let row = &study(&desk, "in/study.toml")[0];
            assert!(
                row["trial"] == "poke.toml" && number(row, "peak_strain") > 0.1 && number(row, "reference_error") > 0.0,
                "{row}"
            );
            let start =
                desk.call(&format!("run out/{} --steps 0 --json --backend cpu", row["scene"].as_str().unwrap()), 0);
            let body = &start.records()[0]["soft"]["body"];
            near(
                [&body["min"][1], &body["max"][1], &body["mass"]].map(|own| own.as_f64().unwrap()),
                pliant::glam::DVec3::new(0.01, 0.71, 2.0),
                1e-5,
            );
            for (line, words) in [
                ("seconds = -1", "seconds"),
                ("sag = 0.2", "match"),
                ("repeat = 2", "`repeats`"),
                ("resolutions = [1]", "resolutions"),
            ] {
                fs::write(desk.path("in/bad.toml"), format!("{text}{line}")).unwrap();
                let said = refusal_of(&desk, "in/bad.toml");
                assert!(said.contains("bad.toml:5") && said.contains(words), "{said}");
            }
            for (from, to, words) in [
                ("shape-rotating", "shape-rotatin", "bad.toml:2"),
                ("friction", "frction", "bad.toml:4"),
                ("poke", "scene", "named `body`"),
            ] {
                fs::write(desk.path("in/bad.toml"), text.replace(from, to)).unwrap();
                let said = refusal_of(&desk, "in/bad.toml");
                assert!(said.contains(words), "{said}");
            }
        }

        fn shards_share_out_a_study_and_their_cells_are_not_run_again() {
            let (desk, cells) = (Desk::new(), "--shapes capsule --methods none,shape-fixed,pressure-gas --trials rest");
            let whole = results(study(&desk, cells));
            assert!(!desk.path("out/progress").exists());
            let [first, second] = [1, 2].map(|shard| study(&desk, &format!("{cells} --shard {shard}/2")));
            let joined = vec![first[0].clone(), second[0].clone(), first[1].clone()];
            assert_eq!(results(joined.clone()), whole);
            let damaged = fs::read_dir(desk.path("out/progress")).unwrap().next().unwrap().unwrap().path();
            fs::write(&damaged, &fs::read(&damaged).unwrap()[..99]).unwrap();
            let resumed = study(&desk, cells);
            assert_eq!(resumed.iter().zip(&joined).filter(|(now, then)| now == then).count(), 2);
            assert_eq!(results(resumed), whole);
        }

        fn figures_that_are_stale_go_and_those_of_a_person_stay() {
            let (desk, cell) = (Desk::new(), "--shapes capsule --methods shape-fixed --seconds 0.1 --trials");
            let file = |name: &str| desk.path(&format!("out/figures/{name}.svg"));
            study(&desk, &format!("{cell} rest,drop"));
            let text = fs::read_to_string(file("1capsule-rest-energy")).unwrap();
            assert!(["time (s)", "energy (J)", "shape-fixed"].iter().all(|words| text.contains(words)));
            ["1capsule-rest-energy", "1capsule-drop-energy", "mine"]
                .iter()
                .for_each(|name| fs::write(file(name), "edited").unwrap());
            study(&desk, &format!("{cell} rest"));
            for name in ["1capsule-rest-energy-edited-1", "1capsule-drop-energy", "mine"] {
                assert_eq!(fs::read_to_string(file(name)).unwrap(), "edited");
            }
            assert!(!file("1capsule-drop-volume").exists() && !desk.path("out/tables/1capsule-drop.tex").exists());
        }

        fn a_cell_of_the_library_runs_and_is_matched_on_its_own() {
            let (desk, specimen, blend) =
                (Desk::new(), Specimen::open("sphere", 1).unwrap(), "shape-rotating".parse().unwrap());
            let cell = Cell { specimen: &specimen, blend: &blend, trial: Trial::Rest, strength: None };
            let (strength, miss) = cell.match_sag(0.2, &desk.path(""), &Backend::CPU).unwrap();
            let outcome = Cell { strength, ..cell }.run(&desk.path(""), &Backend::CPU).unwrap();
            assert!(miss.is_none() && outcome.status == Status::Done && outcome.strength == strength);
            near(outcome.verdict.last.height_ratio, 0.8, 0.002);
        }
    }

    mod both {
        fn a_study_of_the_library_measures_a_cell_and_shows_its_moments(backend: &Backend) {
            let (desk, mut times) = (Desk::new(), Vec::new());
            let study = Study {
                specimens: vec![Specimen::open("capsule", 1).unwrap()],
                blends: vec!["shape-rotating".parse().unwrap()],
                trials: vec![Trial::Rest.into()],
                overrides: vec!["world.duration=1".parse().unwrap()],
                ..Study::new().unwrap()
            };
            let laboratory = Laboratory::new(study, &desk.path(""), backend.clone()).unwrap();
            let note = |world: &mut pliant::World, _: &_| {
                times.push(world.time());
                Ok(())
            };
            let found = laboratory.measure(laboratory.entries()[0], note).unwrap();
            assert!(found.status == Status::Done && found.is_converged() && times.len() == 5, "{found:?}");
            near(found.get(Measure::HeightRatio).value, 0.955, 0.003);
        }
    }

    mod gpu {
        fn each_cell_has_a_strip_and_all_methods_a_video() {
            let desk = Desk::new();
            let rows = desk
                .call(
                    "compare -o out --json --backend cpu --shapes capsule --methods none,shape-fixed --trials rest",
                    0,
                )
                .records();
            let strip = image::open(desk.path("out").join(rows[0]["strip"].as_str().unwrap())).unwrap().to_rgb8();
            // The body with no support collapses, so its last frame has less in it than its first.
            let ink = |frame: u32| {
                strip.enumerate_pixels().filter(|(x, _, pixel)| x / 320 == frame && pixel[0] < 170).count()
            };
            assert!(strip.width() == 5 * 320 && ink(0) > 3000 && ink(4) < ink(0), "{} and {}", ink(0), ink(4));
            assert!(fs::metadata(desk.path("out/side-by-side.mp4")).unwrap().len() > 10_000);
        }
    }
);
