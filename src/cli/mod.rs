//! The command line. It uses only the library's public API.

mod args;
mod bake;
mod bench;
mod check;
mod compare;
mod doctor;
mod info;
mod interrupt;
mod output;
mod parse;

mod render;
mod report;
mod run;
mod starter;
mod sweep;
mod view;

use std::process::ExitCode;

use args::{Arguments, Command};

/// Why a command stopped.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Engine(#[from] pliant::Error),
    #[error("{0}")]
    Usage(String),
    #[error("cannot print: {0}")]
    Print(#[from] std::io::Error),
    #[error("interrupted; any earlier output is whole")]
    Interrupted,
    #[error("the device failed {0} of the checks")]
    Mismatches(usize),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Failure {
    fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Print(error) if error.kind() == std::io::ErrorKind::BrokenPipe)
    }
}

pub type Outcome<T = ()> = Result<T, Failure>;

pub fn main() -> ExitCode {
    let failure = match perform(parse::arguments()) {
        Ok(()) => return ExitCode::SUCCESS,
        // A signal may also have killed a pipe's reader or ffmpeg. Report the signal, and not that failure.
        Err(failure) => interrupt::check().err().unwrap_or(failure),
    };
    if failure.is_closed_pipe() {
        // A reader such as `head` has closed the pipe, which is no error.
        return ExitCode::SUCCESS;
    }
    output::tell(format_args!("error: {failure}"));
    let bad_input =
        matches!(&failure, Failure::Usage(_)) || matches!(&failure, Failure::Engine(error) if error.is_bad_input());
    ExitCode::from(if bad_input { 2 } else { 1 })
}

fn perform(Arguments { command, view, threads }: Arguments) -> Outcome {
    if command.as_ref().is_some_and(Command::writes_files) {
        interrupt::watch();
    }
    if let Some(threads) = threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match command.unwrap_or(Command::View(view)) {
        Command::View(args) => view::view(&args),
        Command::Run(args) => run::run(&args),
        Command::Render(args) => render::render(&args),
        Command::Bake(args) => bake::bake(&args),
        Command::Bench(args) => bench::bench(&args),
        Command::Doctor(args) => doctor::doctor(&args),
        Command::Compare(args) => compare::compare(&args),
        Command::Sweep(args) => sweep::sweep(&args),
        Command::Check(args) => check::check(&args),
        Command::New(args) => starter::new(&args),
        Command::Schema => starter::schema(),
        Command::Completions(args) => starter::completions(&args),
        Command::List(format) => info::list(format),
        Command::Adapters(format) => info::adapters(format),
    }
}
