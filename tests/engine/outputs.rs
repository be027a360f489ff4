//! What the commands leave on the disk: after a signal, and where there was something before.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::commands::Desk;

/// A process that ends with the test, however that ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Running {
    fn start(mut command: Command) -> Self {
        Self(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }

    fn status(&mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

/// Everything under `folder`, and the bytes of each file.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        found.extend(contents(&path));
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    found
}

fn has_a_draft(desk: &Desk) -> bool {
    contents(&desk.path("")).keys().any(|path| path.to_string_lossy().contains(".pliant-"))
}

/// Runs `short` to its end, and sends each signal twice to a run of `long` that writes the same outputs.
fn signals_change_nothing(short: &str, long: &str) {
    let desk = Desk::new();
    desk.call(short, 0);
    let before = contents(&desk.path(""));
    for signal in ["INT", "TERM", "HUP"].into_iter().filter(|_| cfg!(unix)) {
        let mut child = Running::start(desk.command(long));
        eventually(|| has_a_draft(&desk));
        child.signal(signal);
        child.signal(signal);
        assert_eq!(child.status(), Some(1), "{signal}: {long}");
        let mut after = contents(&desk.path(""));
        // A comparison keeps the cells that it has finished.
        after.retain(|path, _| !path.iter().any(|part| part == "progress"));
        assert!(after == before, "{signal}: {long}");
    }
}

/// Runs `line` when each of `outputs` is a link to nothing, and again once their targets have unusual modes.
#[cfg(unix)]
fn links_and_modes_are_kept(line: &str, outputs: &[&str]) {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::new();
    let target = |output: &str| desk.path("store").join(output);
    for output in outputs {
        let link = desk.path(output);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(format!("{}store/{output}", "../".repeat(output.matches('/').count())), link).unwrap();
    }
    desk.call(line, 0);
    let modes = |path: &Path| if path.is_dir() { 0o710 } else { 0o606 };
    let written: Vec<_> = contents(&desk.path("store")).into_keys().collect();
    written.iter().for_each(|path| fs::set_permissions(path, PermissionsExt::from_mode(modes(path))).unwrap());
    desk.call(line, 0);
    assert!(outputs.iter().all(|output| desk.path(output).is_symlink() && target(output).exists()), "{line}");
    for path in written {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, modes(&path), "{path:?}");
    }
    assert!(!has_a_draft(&desk));
}

#[cfg(not(unix))]
fn links_and_modes_are_kept(_: &str, _: &[&str]) {}

tests!(
    mod plain {
        fn a_signal_leaves_an_earlier_bake_as_it_was() {
            for name in ["x.usda", "x.pvd"] {
                let bake = format!("bake in/scene.toml -o {name} --backend cpu --fps 0.1");
                signals_change_nothing(&format!("{bake} --steps 1"), &format!("{bake} --steps 1e9"));
            }
        }

        fn a_signal_leaves_an_earlier_comparison_as_it_was() {
            signals_change_nothing(
                "compare --backend cpu --shapes sphere --methods none --trials rest",
                "compare --backend cpu --match sag",
            );
        }

        fn under_nohup_a_hangup_is_ignored_and_sigterm_is_not() {
            for (signal, status) in [("HUP", 0), ("TERM", 1)].into_iter().filter(|_| cfg!(unix)) {
                let desk = Desk::new();
                // It cannot end before the test has read what it prints.
                let line = "run in/scene.toml --steps 3000 --every 1 --json --backend cpu --save end";
                let mut command = Command::new("nohup");
                command.arg(env!("CARGO_BIN_EXE_pliant")).args(line.split(' ')).current_dir(desk.path(""));
                let mut child = Running::start(command);
                let mut out = child.0.stdout.take().unwrap();
                std::io::Read::read_exact(&mut out, &mut [0]).unwrap();
                child.signal(signal);
                std::io::copy(&mut out, &mut std::io::sink()).unwrap();
                assert_eq!((child.status(), desk.path("end").exists()), (Some(status), status == 0));
            }
        }

        fn an_interrupted_benchmark_keeps_its_finished_rows() {
            let desk = Desk::new();
            let sizes = ["10", "20"].into_iter().chain(["1e6"; 500]).collect::<Vec<_>>().join(",");
            let line = format!("bench --suite emitter --sizes {sizes} --steps 20 --backend cpu -o out");
            let read = |name: &str| fs::read_to_string(desk.path(name)).unwrap_or_default();
            if cfg!(unix) {
                let mut child = Running::start(desk.command(&line));
                eventually(|| read("out/results.csv").contains("emitter,20,particles"));
                child.signal("TERM");
                assert_eq!(child.status(), Some(1));
                assert!(read("out/results.csv").contains("emitter,10,particles") && !has_a_draft(&desk));
                assert!(read("out/report.html").contains("not run to its end"));
                let printed = std::io::read_to_string(child.0.stdout.take().unwrap()).unwrap();
                assert!(printed.lines().any(|line| line.split_whitespace().take(2).eq(["emitter", "10"])), "{printed}");
            }
        }

        fn every_output_goes_through_a_link_and_keeps_its_mode() {
            let scene = "in/scene.toml --steps 1 --backend cpu";
            links_and_modes_are_kept(&format!("bake {scene} -o x.usda"), &["x.usda"]);
            links_and_modes_are_kept(&format!("bake {scene} -o x.pvd"), &["x.pvd"]);
            links_and_modes_are_kept(&format!("bake {scene} -o x.pvd"), &["x.frames"]);
            links_and_modes_are_kept(&format!("bake {scene} -o x.pvd"), &["x.frames/soft-00001.vtp"]);
            links_and_modes_are_kept(&format!("run {scene} --save end"), &["end"]);
            links_and_modes_are_kept(&format!("sweep {scene} --vary p.count=1,2 -o x.csv"), &["x.csv"]);
            links_and_modes_are_kept(&format!("bench {scene} --repeats 1 -o out"), &["out"]);
            let compare = "compare --shapes sphere --methods none --trials rest --backend cpu -o out";
            links_and_modes_are_kept(compare, &["out/report.html", "out/results.csv", "out/scenes"]);
        }

        fn an_index_behind_a_link_finds_its_frames_by_either_name() {
            #[cfg(unix)]
            {
                let desk = Desk::new();
                std::os::unix::fs::symlink("in/real.pvd", desk.path("link.pvd")).unwrap();
                for (output, is_movable) in [("link.pvd", false), ("in/real.pvd", true)] {
                    desk.call(&format!("bake in/scene.toml --steps 0 --backend cpu -o {output}"), 0);
                    let index = fs::read_to_string(desk.path("link.pvd")).unwrap();
                    let frame = Path::new(index.split("file=\"").nth(1).unwrap().split('"').next().unwrap());
                    assert!(desk.path("in").join(frame).is_file() && frame.is_relative() == is_movable);
                }
                std::os::unix::fs::symlink("loop.usda", desk.path("loop.usda")).unwrap();
                assert!(desk.call("bake in/scene.toml --backend cpu -o loop.usda", 1).err.contains("loop.usda"));
            }
        }

        fn a_bake_replaces_its_own_frames_and_leaves_all_else() {
            let desk = Desk::new();
            desk.call("bake in/scene.toml -o x.pvd --steps 5 --backend cpu", 0);
            let others =
                [".DS_Store", "Thumbs.db", "desktop.ini", "._soft-00005.vtp", ".directory", "notes", "soft-7.vtp"];
            others.iter().for_each(|name| fs::write(desk.path("x.frames").join(name), name).unwrap());
            desk.call("bake in/scene.toml -o x.pvd --steps 2 --backend cpu", 0);
            let found = contents(&desk.path("x.frames"));
            assert_eq!(found.len(), 2 * 3 + others.len());
            assert!(others.iter().all(|name| found[&desk.path("x.frames").join(name)] == name.as_bytes()));
        }

        fn the_usd_extent_of_a_rope_or_a_network_holds_its_width() {
            let desk = Desk::new();
            for shape in ["'rope', from = [0, 2, 0], to = [1, 2, 0]", "'points', positions = [[0, 2, 0], [1, 2, 0]]"] {
                fs::write(desk.path("s.toml"), format!("[soft]\nthickness = 0.25\nshape = {{ kind = {shape} }}"))
                    .unwrap();
                desk.call("bake s.toml -o x.usda --steps 0 --backend cpu", 0);
                let stage = fs::read_to_string(desk.path("x.usda")).unwrap();
                let extent = stage.split("extent.timeSamples").nth(1).unwrap().split(['[', ']']).nth(1).unwrap();
                let numbers: Vec<f64> =
                    extent.split(['(', ')', ',', ' ']).filter_map(|word| word.parse().ok()).collect();
                crate::harness::near(<[f64; 3]>::try_from(&numbers[..3]).unwrap(), [-0.25, 1.75, -0.25], 1e-5);
                crate::harness::near(<[f64; 3]>::try_from(&numbers[3..]).unwrap(), [1.25, 2.25, 0.25], 1e-5);
            }
        }
    }

    mod gpu {
        fn a_signal_leaves_an_earlier_video_as_it_was() {
            let render = "render in/scene.toml -o x.mp4 --size 32x32 --backend cpu";
            signals_change_nothing(&format!("{render} --steps 1"), &format!("{render} --steps 1e9"));
        }

        fn work_that_is_stuck_is_stopped_and_leaves_no_draft() {
            #[cfg(unix)]
            {
                let desk = Desk::new();
                // An encoder that takes the start of a frame and no more.
                let script = "#!/bin/sh\nhead -c 1 >in/taken\nwhile kill -0 $PPID; do sleep 0.1; done\n";
                fs::write(desk.path("in/ffmpeg"), script).unwrap();
                fs::set_permissions(desk.path("in/ffmpeg"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
                    .unwrap();
                let mut command = desk.command("render in/scene.toml -o x.mp4 --size 640x640 --backend cpu");
                command.env("PATH", format!("in:{}", std::env::var("PATH").unwrap()));
                let mut child = Running::start(command);
                eventually(|| fs::read(desk.path("in/taken")).is_ok_and(|bytes| !bytes.is_empty()));
                assert!(has_a_draft(&desk));
                child.signal("TERM");
                assert_eq!(child.status(), Some(1));
                assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 1);
            }
        }

        fn pictures_and_videos_go_through_a_link_and_keep_their_modes() {
            for (output, link) in [("x.mp4", "x.mp4"), ("100%done.png", "100%done.png"), ("film/%d.png", "film")] {
                links_and_modes_are_kept(&format!("render in/scene.toml -o {output} --size 32x32 --steps 1"), &[link]);
            }
        }
    }
);
