//! Times the workloads in which things touch with `pliant run`, so that another build can take turns with this one.
//! `PLIANT_RELEASED` names the binary of the release.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use pliant::{Backend, Snapshot};
use tempfile::TempDir;

use crate::race::{Bench, start};
use crate::workloads::{self, Workload};

const ROUNDS: usize = 5;

/// A build, with a workload that it has let settle.
struct Settled {
    binary: OsString,
    workload: &'static Workload,
    folder: TempDir,
}

impl Settled {
    fn new(binary: OsString, workload: &'static Workload) -> Self {
        let own = Self { binary, workload, folder: tempfile::tempdir().unwrap() };
        std::fs::write(own.path("scene.toml"), (workload.scene)()).unwrap();
        own.run(workload.steps[0], &["--save", "settled"]);
        own
    }

    fn of_this_build(workload: &'static Workload) -> Self {
        Self::new(env!("CARGO_BIN_EXE_pliant").into(), workload)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The mean step (ms).
    fn run(&self, steps: u32, flags: &[&str]) -> f64 {
        let mut command = Command::new(&self.binary);
        command.args(["run", "scene.toml", "--backend", "cpu", "--json", "--steps", &steps.to_string()]).args(flags);
        let output = command.current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["step_ms"].as_f64().unwrap()
    }

    fn time(&self, threads: usize) -> f64 {
        self.run(self.workload.steps[1], &["--resume", "settled", "--threads", &threads.to_string()])
    }

    fn say(&self, who: &str, milliseconds: f64) {
        self.run(self.workload.steps[1], &["--resume", "settled", "--save", "end"]);
        let mut world = start(&(self.workload.scene)(), Backend::CPU);
        world.restore(&Snapshot::load(self.path("end")).unwrap()).unwrap();
        let (what, figure) = (self.workload.quality)(&mut world);
        println!("  {:58} {milliseconds:9.3} ms  {figure:.2} {what}", format!("{}, {who}", self.workload.name));
    }
}

/// The median of each figure over the rounds.
fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds = [(); ROUNDS].map(|()| round());
    std::array::from_fn(|kind| *rounds.map(|round| round[kind]).select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1)
}

pub fn against_the_release(bench: &mut Bench) {
    let Some(released) = std::env::var_os("PLIANT_RELEASED").map(|path| std::path::absolute(path).unwrap()) else {
        return println!("  left out: PLIANT_RELEASED does not name the release's binary");
    };
    let threads = rayon::current_num_threads();
    for (workload, target) in
        [(&workloads::GRAINS, 6.0), (&workloads::HEAP, 2.0), (&workloads::MODELS, 2.0), (&workloads::DRAPE, 2.0)]
    {
        let builds = [Settled::of_this_build(workload), Settled::new(released.clone().into(), workload)];
        let [own, other] = medians(|| builds.each_ref().map(|build| build.time(threads)));
        builds[0].say("this build", own);
        builds[1].say("the release", other);
        bench.target(&format!("{}: times as fast", workload.name), other / own, target..);
    }
}

pub fn meshes(bench: &mut Bench) {
    let piles = [&workloads::MESHES, &workloads::TORI].map(Settled::of_this_build);
    let times = medians(|| piles.each_ref().map(|pile| pile.time(rayon::current_num_threads())));
    piles.iter().zip(times).for_each(|(pile, time)| pile.say("this build", time));
    bench.target("meshes over tori", times[0] / times[1], ..=8.0);
}

/// Two runs at once, on a thread each, show what the machine allows. What two threads fall short of that is counted as
/// work on one thread, by Amdahl's law.
pub fn threads(bench: &mut Bench) {
    use workloads::*;
    for workload in [&GRAINS, &HEAP, &MODELS, &DRAPE, &GARMENT, &MESHES] {
        let own = Settled::of_this_build(workload);
        let [shared, ratio, serial] = medians(|| {
            let (alone, shared) = (own.time(1), own.time(2));
            let together = std::thread::scope(|scope| {
                let other = scope.spawn(|| own.time(1));
                (own.time(1) + other.join().unwrap()) / 2.0
            });
            [shared, alone / shared, 2.0 * shared / together - 1.0]
        });
        own.say("two threads", shared);
        bench.target(&format!("{}: two threads against one", workload.name), ratio, 1.7..);
        bench.target(&format!("{}: the share on one thread", workload.name), serial, ..=0.05);
    }
}
