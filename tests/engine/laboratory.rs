//! `compare`, `bench` and `sweep`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::commands::Desk;
use crate::harness::*;

pub fn study(desk: &Desk, flags: &str) -> Vec<Value> {
    desk.call_in(&[("WGPU_BACKEND", "noop")], &format!("compare -o out --json {flags}"), 0).records()
}

pub fn figure(rows: &[Value], [shape, method, trial]: [&str; 3], column: &str) -> f64 {
    let row =
        rows.iter().find(|row| row["shape"] == shape && row["method"] == method && row["trial"] == trial).unwrap();
    // A body that has blown up has no figures, and has done worse than any that has.
    row[column].as_f64().unwrap_or(f64::INFINITY)
}

tests!(
    mod plain {
        fn selective_springs_hold_less_than_brute_force() {
            let rows = study(&Desk::new(), "--methods springs-selective,springs-all-pairs --trials rest");
            for shape in ["sphere", "capsule", "torus"] {
                let [few, all] = ["springs-selective", "springs-all-pairs"]
                    .map(|method| figure(&rows, [shape, method, "rest"], "volume_ratio"));
                assert!(few < 0.8 && all > 0.9, "{shape}: {few} and {all}");
            }
        }

        fn fixed_shape_matching_turns_back() {
            let rows = study(&Desk::new(), "--shapes box --methods shape-fixed,shape-rotating --trials spin");
            near(figure(&rows, ["box", "shape-fixed", "spin"], "turn_degrees"), 0.0, 0.5);
            near(figure(&rows, ["box", "shape-rotating", "spin"], "turn_degrees"), 114.3, 1.5);
        }

        fn box_and_axis_pressure_keep_only_a_sphere_in_shape_as_it_turns() {
            let rows = study(&Desk::new(), "--methods pressure-box,pressure-axes --trials spin");
            for method in ["pressure-box", "pressure-axes"] {
                let [round, long, concave] =
                    ["sphere", "capsule", "torus"].map(|shape| figure(&rows, [shape, method, "spin"], "shape_error"));
                assert!(round < 0.01 && long.min(concave) > 0.05, "{method}: {round}, {long}, {concave}");
            }
        }

        fn matching_tunes_to_one_sag_or_says_that_it_cannot() {
            let rows = study(
                &Desk::new(),
                "--shapes sphere --methods none,shape-rotating,springs-farthest --trials rest --match sag --sag 0.2",
            );
            assert_eq!(
                rows.iter().map(|row| row["status"].as_str().unwrap()).collect::<Vec<_>>(),
                ["unmatched", "ok", "ok"]
            );
            rows[1..].iter().for_each(|row| near(row["height_ratio"].as_f64().unwrap(), 0.8, 0.01));
        }

        fn a_cell_replays_a_refusal_is_a_row_and_names_stay_text() {
            let desk = Desk::new();
            fs::write(desk.path("=<b>.obj"), OCTAHEDRON.replace("f 1 5 6\n", "")).unwrap();
            let rows = study(&desk, "--shapes box,=<b>.obj --methods pressure-gas --trials crush");
            assert!(rows[1]["status"] == "refused" && rows[1]["note"].as_str().unwrap().contains("3 open edges"));
            let ends = desk
                .call(&format!("run out/{} --json --every 9999 --backend cpu", rows[0]["scene"].as_str().unwrap()), 0)
                .records();
            let [first, last] = [0, 1].map(|end| ends[end]["soft"]["body"]["volume"].as_f64().unwrap());
            near(last / first, rows[0]["volume_ratio"].as_f64().unwrap(), 1e-5);
            let [page, table] =
                ["out/report.html", "out/results.csv"].map(|name| fs::read_to_string(desk.path(name)).unwrap());
            assert!(
                page.contains("<svg") && !page.contains("<img") && !page.contains("=<b>") && !table.contains("\n=<b>")
            );
        }

        fn meshes_of_one_file_name_get_labels_of_their_own() {
            let desk = Desk::new();
            for folder in ["in/a", "in/b"] {
                fs::create_dir(desk.path(folder)).unwrap();
                fs::write(desk.path(&format!("{folder}/m.obj")), OCTAHEDRON).unwrap();
            }
            let shapes = "in/a/m.obj,in/b/m.obj,in/mon~maillage.obj,Box,box";
            let rows = study(&desk, &format!("--shapes {shapes} --methods none --trials rest"));
            let labels: Vec<_> = rows.iter().map(|row| row["shape"].as_str().unwrap().replace('\\', "/")).collect();
            assert_eq!(labels, ["a/m.obj", "b/m.obj", "mon maillage.obj", "box"]);
        }

        fn a_reused_folder_loses_its_stale_scenes_and_nothing_of_a_person_s() {
            let desk = Desk::new();
            let scene = |name: &str| desk.path(&format!("out/scenes/{name}"));
            let names = || {
                let entries = fs::read_dir(scene("")).unwrap();
                entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect::<BTreeSet<_>>()
            };
            study(&desk, "--shapes box,in/mon~maillage.obj --methods none --trials rest,spin");
            study(&desk, "--shapes box --methods none --trials rest");
            assert!(names().iter().eq(["1box-none-rest.toml"]), "{:?}", names());

            study(&desk, "--shapes box,in/mon~maillage.obj --methods none --trials rest,spin");
            fs::copy(scene("2monmaillage-none-rest.toml"), scene("copy.toml")).unwrap();
            let edited = fs::read_to_string(scene("1box-none-rest.toml")).unwrap() + "# mine\n";
            for name in ["1box-none-rest.toml", "1box-none-spin.toml", "notes.txt"] {
                fs::write(scene(name), &edited).unwrap();
            }
            study(&desk, "--shapes box --methods none --trials rest");
            let mine = ["1box-none-rest-edited-1.toml", "1box-none-spin.toml", "notes.txt"];
            assert!(mine.iter().all(|name| fs::read_to_string(scene(name)).unwrap() == edited));
            assert_eq!(names().len(), mine.len() + 3, "{:?}", names());
            desk.call("check out/scenes/copy.toml", 0);
        }

        fn bench_says_what_its_sizes_count() {
            let desk = Desk::new();
            assert!(desk.call("bench --help", 0).out.contains("cloth: points"));
            let said = desk.call("bench --suite cloth --sizes 9 --steps 1 --repeats 1 --backend cpu -o out", 0);
            assert!(said.out.contains("size counts points"), "{}", said.out);
            let stages = said.out.split_once("The stages of cloth on the CPU path at 9 points").unwrap().1;
            assert!(stages.contains("MB") && stages.contains("step_lone_soft_bodies"), "{stages}");
            assert!(!fs::read_to_string(desk.path("out/report.html")).unwrap().contains("not run to its end"));
        }

        fn bench_counts_a_world_s_own_bytes_and_writes_figures() {
            let desk = Desk::new();
            let rows = desk
                .call("bench --suite emitter --sizes 1e5,4e5 --steps 1 --repeats 2 --backend cpu -o out --json", 0)
                .records();
            let [few, many] = [0, 1].map(|row| rows[row]["world_bytes"].as_f64().unwrap());
            near((many - few) / 3e5, 32.0, 1.0);
            assert!(many < rows[1]["memory_bytes"].as_f64().unwrap());
            assert!(fs::read_to_string(desk.path("out/figures/1-emitter.svg")).unwrap().contains("time a step (ms)"));
            assert!(fs::read_to_string(desk.path("out/tables/1-emitter.tex")).unwrap().contains("world bytes"));
        }

        fn a_sweep_has_the_measures_of_a_comparison_unless_its_file_was_begun_without() {
            let desk = Desk::new();
            let row = &study(&desk, "--shapes sphere --methods pressure-gas --trials rest")[0];
            let sweep =
                format!("sweep out/{} --vary body.drag=6,0 --backend cpu -o s.csv", row["scene"].as_str().unwrap());
            desk.call(&sweep, 0);
            let table = || {
                Vec::from_iter(
                    fs::read_to_string(desk.path("s.csv"))
                        .unwrap()
                        .lines()
                        .map(|line| Vec::from_iter(line.split(',').map(String::from))),
                )
            };
            let whole = table();
            let column = |name: &str| whole[0].iter().position(|own| *own == format!("soft.body.{name}")).unwrap();
            for name in ["height_ratio", "volume_ratio", "shape_error", "peak_strain", "deflection", "recovery_s"] {
                near(whole[1][column(name)].parse::<f64>().unwrap(), row[name].as_f64().unwrap(), 1e-9);
            }
            assert_eq!(whole[1][column("settled")], "true");
            let without = |row: &Vec<String>| [&row[..column("height_ratio")], &row[column("settled") + 1..]].concat();
            fs::write(desk.path("s.csv"), [0, 1].map(|row| without(&whole[row]).join(",") + "\n").concat()).unwrap();
            assert!(desk.call(&sweep, 0).out.contains("1 runs added"));
            assert!(table().iter().all(|row| row.len() == without(&whole[0]).len()));
        }

        fn the_doctor_says_at_once_that_it_has_no_adapter_or_nowhere_to_write() {
            let desk = Desk::new();
            assert!(desk.call_in(&[("WGPU_BACKEND", "noop")], "doctor", 1).err.contains("adapter"));
            assert!(desk.call("doctor -o in/scene.toml/report.json", 1).err.contains("report.json"));
            assert!(!desk.path("pliant-doctor.json").exists());
        }

        fn a_sweep_is_the_sum_of_its_shards_and_resumes_after_a_torn_row() {
            let desk = Desk::new();
            let sweep = |flags: &str, status| {
                desk.call(
                    &format!("sweep in/scene.toml --steps 3 --vary p.count=1,2 --vary s.mass=1..100:3:log {flags}"),
                    status,
                )
            };
            let hashes = |name: &str| {
                let text = fs::read_to_string(desk.path(name)).unwrap();
                text.lines()
                    .skip(1)
                    .map(|line| line.split(',').take(5).collect::<Vec<_>>().join(","))
                    .collect::<Vec<_>>()
            };
            for flags in ["-o all.csv", "-o 1.csv --shard 1/2", "-o 2.csv --shard 2/2"] {
                sweep(flags, 0);
            }
            let (whole, mut joined) = (hashes("all.csv"), [hashes("1.csv"), hashes("2.csv")].concat());
            joined.sort();
            assert!(whole == joined && whole.len() == 6 && whole[1].starts_with("1,1,10,ok,"), "{whole:?}");
            let text = fs::read(desk.path("all.csv")).unwrap();
            fs::write(desk.path("all.csv"), &text[..text.len() - 30]).unwrap();
            assert!(sweep("-o all.csv", 0).out.contains("1 runs added") && hashes("all.csv") == whole);
            sweep("-o all.csv --set p.mass=2", 2);
            assert_eq!(hashes("all.csv"), whole);
        }
    }

    mod gpu {
        fn the_suite_is_timed_over_sizes_and_written_out() {
            let desk = Desk::new();
            let records =
                desk.call("bench --suite emitter --sizes 100,1000 --steps 2 --repeats 2 -o out --json", 0).records();
            assert!(records.iter().map(|record| record["size"].as_u64().unwrap()).eq([100, 100, 1000, 1000]));
            let ratio = records[2]["step_ms"].as_f64().unwrap() / records[3]["step_ms"].as_f64().unwrap();
            near(records[3]["speedup"].as_f64().unwrap() / ratio, 1.0, 1e-3);
            let [page, table] =
                ["out/report.html", "out/results.csv"].map(|name| fs::read_to_string(desk.path(name)).unwrap());
            assert!(table.lines().count() == 5 && page.contains("<svg") && page.contains(&gpu().summary().name));
        }
    }
);
