//! The real window, under a virtual X server of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::*;

const SCENE: &str = "camera = { position = [0, 2, 9], target = [0, 1, 0] }\nbody = { shape = 'plane' }\n\
                     emitter = { rate = 100, loop = true, radius = 0.1, velocity = [0, 7, 0], cone = 30 }";

fn can_open_a_window() -> bool {
    let installed = |program: &str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(program).exists())
    };
    cfg!(feature = "viewer") && has_gpu() && ["Xvfb", "xdotool", "xwd"].into_iter().all(installed)
}

/// A process that ends with the test, however that ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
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

/// The limit only keeps a failure from hanging.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

tests!(
    mod display {
        fn the_picture_changes_pauses_resets_and_turns() {
            let (display, folder) = (Display::start(), tempfile::tempdir().unwrap());
            std::fs::write(folder.path().join("jet.toml"), SCENE).unwrap();
            let mut command = display.command(env!("CARGO_BIN_EXE_pliant"));
            command.args("view jet.toml --paused --size 320x240 --backend gpu".split(' '));
            let mut viewer = Running(
                command
                    .current_dir(&folder)
                    .env("XDG_RUNTIME_DIR", folder.path())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            );
            display.wait_for_title("GPU path | 0.00 s | paused");
            let mut first = Vec::new();
            let is_drawn = |shot: &[u8]| shot.iter().filter(|&&byte| byte != 0).count() > shot.len() / 2;
            eventually(|| std::mem::replace(&mut first, display.screenshot()) == first && is_drawn(&first));

            display.xdotool("mousemove 100 100 search --name Pliant windowfocus --sync");
            display.xdotool("key space");
            display.wait_for_title("fps");
            eventually(|| display.screenshot() != first);
            display.xdotool("key space g r");
            display.wait_for_title("CPU path | 0.00 s | paused");
            eventually(|| display.screenshot() == first);

            display.xdotool("mousedown 1 mousemove 150 130 mousemove 200 140 mouseup 1");
            eventually(|| display.screenshot() != first);
            display.xdotool("key Escape");
            eventually(|| viewer.0.try_wait().unwrap().is_some());
            assert!(viewer.0.wait().unwrap().success());
        }
    }
);
