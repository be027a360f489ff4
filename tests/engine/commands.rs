//! The `pliant` binary.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::*;

const SCENE: &str =
    "[[emitter]]\nname = 'p'\ncount = 3\n[[soft]]\nname = 's'\nshape = { kind = 'mesh', file = 'mon maillage.obj' }";

/// A folder that holds `in/scene.toml`, on a machine with no display.
pub struct Desk(TempDir);

pub struct Said {
    pub out: String,
    pub err: String,
}

impl Said {
    pub fn records(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Desk {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("in")).unwrap();
        fs::write(folder.path().join("in/scene.toml"), SCENE).unwrap();
        fs::write(folder.path().join("in/mon maillage.obj"), OCTAHEDRON).unwrap();
        Self(folder)
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pliant"));
        command.current_dir(&self.0).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command.args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command
    }

    /// The names in the folder, hidden ones too.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn call_in(&self, environment: &[(&str, &str)], line: &str, status: i32) -> Said {
        let done = self.command(line).envs(environment.iter().copied()).output().unwrap();
        let said = Said { out: String::from_utf8(done.stdout).unwrap(), err: String::from_utf8(done.stderr).unwrap() };
        assert_eq!(done.status.code(), Some(status), "pliant {line}: {}", said.err);
        said
    }

    /// A `~` in `line` is a space within a word.
    #[track_caller]
    pub fn call(&self, line: &str, status: i32) -> Said {
        self.call_in(&[], line, status)
    }

    /// The most memory that the command is seen to hold.
    fn peak_megabytes(&self, line: &str) -> u64 {
        let mut child = self.command(line).stdout(Stdio::null()).spawn().unwrap();
        let (mut system, id, mut peak) = (sysinfo::System::new().unwrap(), sysinfo::Pid::from_u32(child.id()), 0);
        while child.try_wait().unwrap().is_none() {
            system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), false);
            peak = peak.max(system.process(id).map_or(0, sysinfo::Process::memory));
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        assert!(child.wait().unwrap().success() && peak > 0, "pliant {line}");
        peak >> 20
    }

    fn picture_size(&self, path: &str) -> (u32, u32) {
        let file = std::io::BufReader::new(fs::File::open(self.0.path().join(path)).unwrap());
        png::Decoder::new(file).read_info().unwrap().info().size()
    }
}

tests!(
    mod plain {
        fn an_output_that_cannot_or_must_not_be_written_is_refused_before_the_work() {
            let desk = Desk::new();
            desk.call("run in/scene.toml --seconds 1e9 --save in/scene.toml", 2);
            assert_eq!(fs::read_to_string(desk.path("in/scene.toml")).unwrap(), SCENE);
            desk.call("run in/scene.toml --seconds 1e9 --save in/scene.toml/x", 1);
            desk.call("bench in/scene.toml --seconds 1e9 --backend cpu -o in/scene.toml", 1);
            fs::write(desk.path("in/results.csv"), "shape,step_ms\n").unwrap();
            assert!(desk.call("bench in/scene.toml --backend cpu -o in", 2).err.contains("another command"));
        }

        fn run_samples_the_start_every_nth_step_and_the_end() {
            let records = Desk::new()
                .call("run in/scene.toml --steps 5 --every 2 --points --json --backend cpu --threads 1", 0)
                .records();
            assert_eq!(records.iter().map(|record| record["step"].as_u64().unwrap()).collect::<Vec<_>>(), [0, 2, 4, 5]);
            let end = &records[3];
            assert_eq!((end["backend"].as_str(), end["adapter"].is_null()), (Some("cpu"), true));
            assert_eq!(end["emitters"]["p"]["positions"].as_array().unwrap().len(), 3);
            assert_eq!(end["soft"]["s"]["masses"].as_array().unwrap().len(), 6);
            assert_ne!(end["hash"], records[2]["hash"]);
        }

        fn bad_input_exits_with_2_and_says_what() {
            let desk = Desk::new();
            for (line, hint) in [
                ("run jelies", "`jellies`"),
                ("run in/scene.toml --set p.count=-1", "p.count"),
                ("run in/scene.toml --seconds -1", "--seconds"),
                ("run in/scene.toml --every 0", "--every"),
                ("render in/scene.toml -o x.png --size 0x5", "--size"),
                ("check in/gone.obj", "gone.obj"),
            ] {
                let said = desk.call(line, 2);
                assert!(said.err.contains(hint) && said.out.is_empty(), "{}", said.err);
            }
        }

        fn a_mesh_file_is_a_scene_in_which_it_lands_and_keeps_its_volume() {
            let records = Desk::new().call("run in/mon~maillage.obj --every 1000 --json --backend cpu", 0).records();
            let [start, end] = [0, 1].map(|index| &records[index]["soft"]["model"]);
            near(end["min"][1].as_f64().unwrap(), 0.01, 0.01);
            near(end["volume"].as_f64().unwrap() / start["volume"].as_f64().unwrap(), 1.0, 0.03);
        }

        fn with_no_driver_it_runs_on_the_cpu_unless_the_gpu_is_asked_for() {
            let (desk, bare) = (Desk::new(), [("WGPU_BACKEND", "noop")]);
            let said = desk.call_in(&bare, "view in/scene.toml --steps 2", 0);
            assert!(said.out.contains("CPU path") && said.err.contains("install"), "{}", said.err);
            assert!(desk.call_in(&bare, "run in/scene.toml --backend gpu", 1).err.contains("adapter"));
        }

        fn a_run_is_saved_and_resumed_and_a_foreign_snapshot_is_bad_input() {
            let desk = Desk::new();
            let end = |flags: &str| desk.call(&format!("run in/scene.toml --json {flags}"), 0).records().pop().unwrap();
            end("--steps 4 --save half");
            let (whole, resumed) = (end("--steps 9"), end("--steps 5 --resume half --every 2"));
            assert!(resumed["step"] == 9 && resumed["hash"] == whole["hash"]);
            assert!(desk.call("run jellies --resume half", 2).err.contains("half: was saved from another scene"));
        }

        fn a_release_s_snapshot_of_a_built_in_scene_goes_on_with_the_things_of_then() {
            let desk = Desk::new();
            fs::write(desk.path("then.toml"), include_str!("../../scenes/released/jellies.toml")).unwrap();
            let end = |flags: &str| desk.call(&format!("run {flags} --json --backend cpu"), 0).records().pop().unwrap();
            end("then.toml --steps 2 --save then");
            assert_eq!(end("jellies --steps 1 --resume then")["hash"], end("then.toml --steps 3")["hash"]);
            assert_ne!(end("jellies --steps 3")["hash"], end("then.toml --steps 3")["hash"]);
            assert_eq!(end("tour --steps 1")["step"], 1);
        }

        fn scale_multiplies_particles_and_copies_and_keeps_the_timing() {
            let desk = Desk::new();
            let scene = "emitter = { name = 'p', count = 100, rate = 100 }\nbody = { shape = { kind = 'box', size = 1 }, repeat = { count = [2, 1, 3], spacing = [2, 0, 2] } }";
            fs::write(desk.path("s.toml"), scene).unwrap();
            let end = &desk.call("run s.toml --scale 4 --seconds 0.5 --json", 0).records()[0];
            assert!(end["emitters"]["p"]["born"] == 201 && end["bodies"].as_object().unwrap().len() == 24);
        }

        fn new_writes_a_scene_that_runs_and_replaces_nothing() {
            let desk = Desk::new();
            desk.call("new", 0);
            assert_eq!(desk.call("run scene.toml --steps 2 --json", 0).records()[0]["warnings"], serde_json::json!([]));
            assert!(desk.call("new scene", 2).err.contains("exists"));
            assert!(desk.call("completions bash", 0).out.contains("--resume"));
        }

        fn flags_may_stand_before_the_command() {
            let desk = Desk::new();
            let end = &desk
                .call("--threads 1 --backend=cpu --json --set p.count=7 run in/scene.toml --steps 2", 0)
                .records()[0];
            assert!(end["step"] == 2 && end["emitters"]["p"]["born"] == 7);
            assert!(desk.call("--paused list", 2).err.contains("--paused"));
        }

        fn a_flag_gets_a_hint_only_for_a_near_miss() {
            let desk = Desk::new();
            assert!(desk.call("run jellies --stpes 1", 2).err.contains("similar"));
            assert!(!desk.call("run jellies --speed 1", 2).err.contains("similar"));
        }

        fn a_full_disk_leaves_the_earlier_output_and_nothing_else() {
            let desk = Desk::new();
            for name in ["x.usda", "x.pvd"].into_iter().filter(|_| cfg!(unix)) {
                fs::write(desk.path(name), "earlier").unwrap();
                let (before, line) = (desk.names(), format!("bake in/scene.toml -o {name} --steps 1e9 --backend cpu"));
                // A limit on the size of files fails a write as a full disk does.
                let limited = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" {line}");
                let full = Command::new("sh")
                    .args(["-c", &limited, env!("CARGO_BIN_EXE_pliant")])
                    .current_dir(&desk.0)
                    .output()
                    .unwrap();
                assert!(
                    full.status.code() == Some(1)
                        && String::from_utf8_lossy(&full.stderr).contains(&format!("cannot write {name}"))
                );
                assert_eq!(
                    (desk.names(), fs::read_to_string(desk.path(name)).unwrap()),
                    (before, "earlier".to_owned())
                );
            }
        }

        fn a_closed_pipe_ends_a_run_quietly_and_its_snapshot_is_still_saved() {
            let desk = Desk::new();
            let mut command = desk.command("run in/scene.toml --steps 3000 --every 1 --json --backend cpu --save end");
            let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            drop(child.stdout.take());
            let done = child.wait_with_output().unwrap();
            assert!(done.status.success() && done.stderr.is_empty() && desk.path("end").exists());
        }

        fn list_describes_every_scene() {
            let names: Vec<Value> =
                Desk::new().call("list --json", 0).records().into_iter().map(|scene| scene["name"].clone()).collect();
            assert_eq!(names, pliant::Scene::built_in_names().collect::<Vec<_>>());
        }
    }

    mod gpu {
        fn with_no_display_it_leaves_a_picture_and_replaces_none() {
            let desk = Desk::new();
            for name in ["pliant.png", "pliant-2.png"] {
                assert!(desk.call("in/scene.toml --steps 1 --size 64x48", 0).out.contains(name));
                assert_eq!(desk.picture_size(name), (64, 48));
            }
        }

        fn render_writes_every_frame_of_a_series() {
            let desk = Desk::new();
            desk.call("render in/scene.toml -o out/%03d.png --steps 2 --size 33x20 --backend gpu", 0);
            assert_eq!(fs::read_dir(desk.0.path().join("out")).unwrap().count(), 3);
            assert_eq!(desk.picture_size("out/002.png"), (33, 20));
            assert!(desk.call("render in/scene.toml -o in/scene.toml/x.png --steps 0", 1).err.contains("x.png"));
        }

        fn a_longer_film_of_a_coupled_scene_takes_no_more_memory() {
            let desk = Desk::new();
            let net = "world.substeps = 2\nsoft.shape = { kind = 'sheet', size = 2, resolution = 17 }\n";
            fs::write(desk.path("net.toml"), net.to_owned() + &body("ball", BALL, "position = [0, 0.6, 0]")).unwrap();
            let [short, long] = [10, 150].map(|steps| {
                desk.peak_megabytes(&format!("render net.toml -o %03d.png --size 32x32 --backend gpu --steps {steps}"))
            });
            assert!(long < short + 40, "{short} MB, then {long} MB");
        }

        fn with_no_ffmpeg_a_video_is_refused_and_the_earlier_one_is_whole() {
            let desk = Desk::new();
            fs::write(desk.path("x.mp4"), "earlier").unwrap();
            assert!(desk.call_in(&[("PATH", "in")], "render in/scene.toml -o x.mp4", 1).err.contains("install it"));
            assert_eq!((desk.names().len(), fs::read(desk.path("x.mp4")).unwrap().len()), (2, 7));
        }

        fn bench_times_a_wgsl_force_on_the_gpu_path_alone() {
            let desk = Desk::new();
            fs::write(desk.path("w.toml"), "emitter.forces = { kind = 'wgsl', code = 'return position;' }").unwrap();
            let records = desk.call("bench w.toml --steps 1 --repeats 1 --json", 0).records();
            assert!(records.len() == 1 && records[0]["backend"] == "gpu" && records[0]["deviation"].is_null());
        }

        fn bench_reports_both_paths_on_an_adapter_that_is_listed() {
            let desk = Desk::new();
            let [cpu, gpu] = &desk.call("bench in/scene.toml --steps 3 --json", 0).records()[..] else {
                panic!("not two records")
            };
            assert_eq!([&cpu["dispatches"], &gpu["dispatches"]], [0, 5]);
            assert!(gpu["deviation"].as_f64().unwrap() < 1e-4);
            assert_eq!(desk.call("adapters --json", 0).records()[0]["name"], gpu["adapter"]);
        }
    }
);
