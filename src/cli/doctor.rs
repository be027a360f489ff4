//! `pliant doctor`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use pliant::lab::{self, Check, Finding, Mismatch, StageTime, Timing, Workload};
use pliant::{AdapterSummary, Backend, Gpu};
use serde::Serialize;

use super::args::Format;
use super::output::{print, print_json, tell};
use super::report::Machine;
use super::{Failure, Outcome, interrupt};

/// The steps that warm a world up, and those that are timed.
const STEPS: [u32; 2] = [3, 5];
/// A workload's next size takes about this many times as long as its last.
const GROWTH: u32 = 12;

#[derive(Args)]
pub struct Doctor {
    /// The report to write
    #[arg(short, long, value_name = "FILE", default_value = "pliant-doctor.json")]
    output: PathBuf,
    /// Part of the name of the adapter to check (see `pliant adapters`)
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    /// About how long to spend on timing the suite; 0 leaves that out
    #[arg(long, value_name = "S", default_value = "40", value_parser = clap::value_parser!(u16).range(0..=3600))]
    timing_seconds: u16,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Time {
    workload: &'static str,
    size: u64,
    unit: &'static str,
    cpu: Timing,
    gpu: Timing,
    gpu_stages: Vec<StageTime>,
}

#[derive(Serialize)]
struct Report {
    version: &'static str,
    system: String,
    cpu: String,
    threads: usize,
    adapter: AdapterSummary,
    mismatches: Vec<Mismatch>,
    findings: Vec<Finding>,
    times: Vec<Time>,
}

impl Doctor {
    fn say(&self, line: impl std::fmt::Display) -> Outcome {
        if self.format.json { Ok(()) } else { print(line) }
    }

    /// Runs the checks until the device fails, if it does.
    fn check(&self, gpu: &Gpu, report: &mut Report) -> Outcome {
        for check in Check::all() {
            interrupt::check()?;
            match check.run(gpu) {
                Ok(finding) => {
                    let verdict = if finding.is_sound() { "ok" } else { "MISMATCH" };
                    self.say(format_args!(
                        "{verdict:9} {:32} {:.1e} m from the CPU path",
                        check.name, finding.deviation
                    ))?;
                    report.findings.push(finding);
                }
                Err(error) => {
                    report.mismatches.push(Mismatch::failure(&check.name, &error));
                    break;
                }
            }
        }
        report.mismatches.extend(Mismatch::all(&report.findings));
        Ok(())
    }

    /// Times each workload at as many of its sizes as its share of the time allows.
    fn time(&self, gpu: &Gpu, report: &mut Report) -> Outcome {
        let share = Duration::from_secs(self.timing_seconds.into()) / Workload::ALL.len() as u32;
        for workload in Workload::ALL.iter().filter(|_| !share.is_zero()) {
            let start = Instant::now();
            for size in workload.sizes {
                let began = Instant::now();
                let time = time(workload, size, gpu)?;
                let (name, unit, cpu, gpu) = (workload.name, workload.unit, time.cpu.step_ms, time.gpu.step_ms);
                self.say(format_args!("{name:10} CPU {cpu:8.2} ms   GPU {gpu:8.2} ms   {size} {unit}"))?;
                report.times.push(time);
                if start.elapsed() + began.elapsed() * GROWTH > share {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn time(workload: &Workload, size: u64, gpu: &Gpu) -> Outcome<Time> {
    let scene = workload.scene(size, &[])?;
    let on = |backend| -> Outcome<_> {
        let mut world = scene.build()?;
        world.set_backend(backend)?;
        let times = (0..STEPS[0] + STEPS[1]).map(|_| interrupt::check().and_then(|()| Ok(lab::time_step(&mut world)?)));
        let mut times = times.collect::<Outcome<Vec<_>>>()?;
        Ok((Timing::of(&mut times[STEPS[0] as usize..], world.dispatches()), world))
    };
    let ((cpu, _), (gpu, mut world)) = (on(Backend::CPU)?, on(Backend::Gpu(gpu.clone()))?);
    Ok(Time { workload: workload.name, size, unit: workload.unit, cpu, gpu, gpu_stages: lab::stage_times(&mut world)? })
}

pub fn doctor(args: &Doctor) -> Outcome {
    lab::check_writable(&args.output)?;
    let gpu = args.adapter.as_deref().map_or_else(Gpu::new, Gpu::named)?;
    let machine = Machine::new(Some(&gpu));
    args.say(machine.describe())?;
    machine.caveat().into_iter().for_each(tell);
    let mut report = Report {
        version: env!("CARGO_PKG_VERSION"),
        system: format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH),
        cpu: machine.cpu,
        threads: machine.threads,
        adapter: gpu.summary(),
        mismatches: Vec::new(),
        findings: Vec::new(),
        times: Vec::new(),
    };
    args.check(&gpu, &mut report)?;
    match args.time(&gpu, &mut report) {
        Err(Failure::Engine(error)) => report.mismatches.push(Mismatch::failure("timing", &error)),
        other => other?,
    }
    lab::write_atomically(&args.output, |file| Ok(serde_json::to_writer_pretty(file, &report)?))?;
    if args.format.json {
        print_json(&report)?;
    }
    for Mismatch { check, problem, suspects, .. } in &report.mismatches {
        tell(format_args!("{check}: {problem}"));
        suspects
            .iter()
            .for_each(|own| tell(format_args!("  suspect: the stage {}, in its kernel {}", own.stage, own.kernel)));
    }
    tell(format_args!("wrote {}; attach it to a report", args.output.display()));
    match report.mismatches.len() {
        0 => args.say(format_args!("All {} checks agree with the CPU path, and repeat.", report.findings.len())),
        count => Err(Failure::Mismatches(count)),
    }
}
