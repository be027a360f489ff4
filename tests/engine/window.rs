//! The real window, under a virtual X server of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::harness::*;
use crate::outputs::{Running, eventually};

const SCENE: &str = "camera = { position = [0, 2, 9], target = [0, 1, 0] }\nbody = { shape = 'plane' }\n\
                     emitter = { rate = 100, loop = true, radius = 0.1, velocity = [0, 7, 0], cone = 30 }";

fn can_open_a_window() -> bool {
    let installed = |program: &str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(program).exists())
    };
    cfg!(feature = "viewer") && has_gpu() && ["Xvfb", "xdotool", "xwd"].into_iter().all(installed)
}

struct Display {
    name: String,
    _server: Running,
}

impl Display {
    fn start() -> Self {
        let arguments = ["-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "320x240x24"];
        let mut server =
            Running(Command::new("Xvfb").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { name: format!(":{number}"), _server: server }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("DISPLAY", &self.name).env_remove("WAYLAND_DISPLAY");
        command
    }

    fn xdotool(&self, line: &str) -> String {
        String::from_utf8(self.command("xdotool").args(line.split(' ')).output().unwrap().stdout).unwrap()
    }

    fn screenshot(&self) -> Vec<u8> {
        self.command("xwd").args(["-root", "-silent"]).output().unwrap().stdout
    }

    #[track_caller]
    fn wait_for_title(&self, part: &str) {
        eventually(|| self.xdotool("search --name Pliant getwindowname").contains(part));
    }
}

/// A window, paused, on `scene.toml` in a folder of its own, with its panels hidden.
struct Window {
    viewer: Running,
    display: Display,
    folder: tempfile::TempDir,
}

impl Window {
    fn open(scene: &str) -> Self {
        let (display, folder) = (Display::start(), tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("scene.toml"), scene).unwrap();
        let mut command = display.command(env!("CARGO_BIN_EXE_pliant"));
        command.args("view scene.toml --paused --size 320x240 --backend gpu".split(' '));
        command.current_dir(&folder).env("XDG_RUNTIME_DIR", folder.path()).stderr(Stdio::null());
        let window = Self { viewer: Running(command.spawn().unwrap()), display, folder };
        window.display.wait_for_title("GPU path | 0.00 s | paused");
        // The first frame only measures the panels. A title that has changed shows that later ones have been drawn.
        window.display.xdotool("mousemove 300 120 search --name Pliant windowfocus --sync");
        for path in ["CPU path", "GPU path"] {
            window.display.xdotool("key g");
            window.display.wait_for_title(path);
        }
        let with_panels = window.still();
        window.display.xdotool("key h");
        eventually(|| window.still() != with_panels);
        window
    }

    /// The picture, once it has stopped changing.
    fn still(&self) -> Vec<u8> {
        let (mut shot, mut same) = (Vec::new(), 0);
        eventually(|| {
            same = if std::mem::replace(&mut shot, self.display.screenshot()) == shot { same + 1 } else { 0 };
            same >= 3 && shot.iter().filter(|&&byte| byte != 0).count() > shot.len() / 2
        });
        shot
    }

    /// The mean column and row of what is plainly red.
    fn red(&self) -> [f64; 2] {
        let shot = self.display.screenshot();
        let pixels = (0u32..).zip(shot[shot.len() - 4 * 320 * 240..].as_chunks().0);
        let red = pixels
            .filter(|(_, [blue, green, red, _])| *red / 2 > *green.max(blue) && *red > 60)
            .map(|(index, _)| [index % 320, index / 320]);
        let red: Vec<_> = red.collect();
        [0, 1].map(|axis| red.iter().map(|at| f64::from(at[axis])).sum::<f64>() / red.len() as f64)
    }

    /// Presses S, and reads the file of this name once it is there.
    fn save(&self, name: &str) -> String {
        let path = self.folder.path().join(name);
        self.display.xdotool("key s");
        eventually(|| path.exists());
        std::fs::read_to_string(path).unwrap()
    }

    fn close(mut self) {
        self.display.xdotool("key Escape");
        eventually(|| self.viewer.0.try_wait().unwrap().is_some());
        assert!(self.viewer.0.wait().unwrap().success());
    }
}

/// A red ball of this kind that floats in the middle of the window.
fn floating(kind: &str) -> String {
    let support = if kind == "soft" { ", support = 'shape-rotating', drag = 3" } else { "" };
    format!(
        "{WEIGHTLESS}camera = {{ position = [0, 0, 9], target = [0, 0, 0] }}\n{kind} = {{ name = 'ball', shape = {BALL}, color = '#f00'{support} }}"
    )
}

tests!(
    mod display {
        fn the_knife_cuts_a_cloth_in_two() {
            let window = Window::open(
                "camera = { position = [0, 0, 9], target = [0, 0, 0] }\n[soft]\nshape = { kind = 'sheet', size = 3, resolution = 9 }
                 rotation = [90, 0, 0]\ncolor = '#f00'\npins = { min = [-2, 1.4, -1], max = [2, 2, 1] }",
            );
            let (whole, display) = (window.red()[1], &window.display);
            display.xdotool("key k");
            display.wait_for_title("knife");
            display.xdotool("mousemove 40 118 mousedown 1 mousemove 280 122 mouseup 1 key space");
            // The lower half falls out of the picture.
            eventually(|| window.red()[1] < whole - 15.0);
            window.close();
        }

        fn it_pauses_switches_paths_scrubs_back_resets_and_turns() {
            let window = Window::open(SCENE);
            let (first, display) = (window.still(), &window.display);
            display.xdotool("key space");
            display.wait_for_title("fps");
            eventually(|| display.screenshot() != first);
            display.xdotool("key t space g");
            display.wait_for_title("CPU path");
            assert_ne!(window.still(), first);
            eventually(|| {
                display.xdotool("key comma search --name Pliant getwindowname").contains("| 0.00 s | paused")
            });
            eventually(|| display.screenshot() == first);
            display.xdotool("key n n n");
            display.wait_for_title("0.05 s");
            display.xdotool("key r");
            eventually(|| display.screenshot() == first);
            display.xdotool("mousedown 1 mousemove 250 130 mousemove 200 140 mouseup 1");
            eventually(|| display.screenshot() != first);
            window.close();
        }

        fn a_soft_or_rigid_body_is_dragged_to_the_cursor() {
            for kind in ["soft", "body"] {
                let window = Window::open(&floating(kind));
                window.display.xdotool("key space mousemove 160 120 mousedown 1");
                window.display.wait_for_title("holding ball");
                window.display.xdotool("mousemove 260 60");
                eventually(|| {
                    window.red().into_iter().zip([260.0, 60.0]).all(|(at, cursor)| (at - cursor).abs() < 25.0)
                });
                window.display.xdotool("mouseup 1");
                window.close();
            }
        }

        fn a_saved_file_reloads_and_a_mistake_leaves_the_last_good_scene_running() {
            let window = Window::open(&floating("soft"));
            let save = |text: String| std::fs::write(window.folder.path().join("scene.toml"), text).unwrap();
            save(floating("soft").replace("drag = 3", "darg = 3"));
            window.display.wait_for_title("| error");
            window.display.xdotool("key n n n");
            window.display.wait_for_title("0.05 s | paused | error");
            save(floating("soft").replace("drag = 3", "position = [-2, 0, 0]"));
            eventually(|| (window.red()[0] - 86.0).abs() < 5.0);
            assert!(!window.display.xdotool("search --name Pliant getwindowname").contains("error"));
            window.display.xdotool("key s");
            eventually(|| window.folder.path().join("scene-tuned-1.toml").exists());
            window.close();
        }

        fn a_saved_scene_keeps_its_comments_and_is_seen_as_it_was_left() {
            let text = format!("# Mine\n{} # red\n", floating("soft"));
            let window = Window::open(&text);
            assert_eq!(window.save("scene-tuned-1.toml"), text);
            let first = window.still();
            window.display.xdotool("mousedown 3 mousemove 280 110 mousemove 250 90 mouseup 3");
            eventually(|| window.still() != first);
            let saved = window.save("scene-tuned-2.toml");
            assert!(saved.starts_with("# Mine\n") && saved.ends_with(" # red\n"), "{saved}");
            let [left, reopened] = [window.red(), Window::open(&saved).red()];
            assert!(left[0] < 130.0 && (0..2).all(|axis| (left[axis] - reopened[axis]).abs() < 0.5));
        }

        fn a_key_with_ctrl_or_alt_is_no_shortcut() {
            let window = Window::open(&floating("body"));
            window.display.xdotool("key n n ctrl+r alt+r ctrl+c super+g alt+Escape n");
            window.display.wait_for_title("scene.toml | GPU path | 0.05 s | paused");
            window.close();
        }

        fn comparing_shows_the_scene_s_own_mesh_and_gives_the_scene_back_as_it_was() {
            let open_mesh = "kind = 'mesh', vertices = [[0, 0, 0], [2, 0, 0], [0, 2, 0], [0, 0, 2]], \
                             triangles = [[0, 2, 1], [0, 1, 3], [0, 3, 2]]";
            let window = Window::open(&floating("soft").replace(BALL, &format!("{{ {open_mesh} }}")));
            window.display.xdotool("key n n n click 4");
            window.display.wait_for_title("0.05 s");
            let before = window.still();
            for round in 1..=2 {
                window.display.xdotool("key c");
                window.display.wait_for_title("compare | GPU path");
                let lineup = window.save(&format!("compare-tuned-{round}.toml"));
                assert!(
                    lineup.contains("[0, 0, 2]") && lineup.contains("shape-fixed") && !lineup.contains("pressure-gas")
                );
                window.display.xdotool("key c");
                window.display.wait_for_title("scene.toml | GPU path | 0.05 s");
                eventually(|| window.display.screenshot() == before);
            }
            window.close();
        }

        fn resizing_hiding_overlays_and_the_compare_view_are_harmless() {
            let window = Window::open(&floating("soft"));
            for change in ["windowsize 1 1", "windowunmap --sync", "windowmap --sync", "windowsize 200 100"] {
                window.display.xdotool(&format!("search --name Pliant {change}"));
            }
            eventually(|| window.red().into_iter().zip([100.0, 50.0]).all(|(at, middle)| (at - middle).abs() < 3.0));
            window
                .display
                .xdotool("mousemove 100 50 search --name Pliant windowfocus --sync key 1 2 3 4 5 b n f h g c n");
            window.display.wait_for_title("compare | CPU path | 0.02 s | paused");
            window.display.xdotool("key c");
            window.display.wait_for_title("scene.toml | CPU path");
            assert!(!window.display.xdotool("search --name Pliant getwindowname").contains("error"));
            window.close();
        }
    }
);
