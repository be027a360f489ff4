//! A page that needs no other file, and says what made it.

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pliant::lab::write_atomically;
use pliant::{AdapterSummary, Gpu};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::cli::Outcome;

/// What a measurement was made on.
pub struct Machine {
    pub cpu: String,
    pub threads: usize,
    pub adapter: Option<AdapterSummary>,
}

impl Machine {
    /// `gpu` is the adapter that was timed, if any was.
    pub fn new(gpu: Option<&Gpu>) -> Self {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let cpu =
            system.iter().flat_map(System::cpus).next().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Self {
            cpu: cpu.unwrap_or(std::env::consts::ARCH).to_owned(),
            threads: rayon::current_num_threads(),
            adapter: gpu.map(Gpu::summary),
        }
    }

    pub fn describe(&self) -> String {
        let adapter = self
            .adapter
            .as_ref()
            .map(|adapter| format!("; GPU: {}, {} on {}", adapter.name, adapter.driver, adapter.api));
        format!("CPU: {}, {} threads{}", self.cpu, self.threads, adapter.unwrap_or_default())
    }

    pub fn caveat(&self) -> Option<&'static str> {
        let is_software = self.adapter.as_ref().is_some_and(|adapter| adapter.software);
        is_software.then_some(
            "The adapter is software: it runs on the same CPU, and its times say nothing about a graphics card.",
        )
    }
}

/// What a figure is of, for the filters.
#[derive(Clone, Default)]
pub struct Tags {
    pub shape: Option<String>,
    pub trial: Option<String>,
}

/// A menu for each of these columns, which hides the rows and the figures that have another value. The page's script fills them.
pub fn filters(columns: &[&str]) -> Markup {
    html! { form.filters { @for column in columns { label { (column) " " select name=(column) { option value="" { "all" } } } } } }
}

/// The command line that is running, as a shell would take it.
fn command() -> String {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    shlex::try_join(["pliant"].into_iter().chain(words.iter().map(String::as_str))).unwrap_or_default()
}

pub fn page(path: &Path, title: &str, machine: &Machine, body: &Markup) -> Outcome {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; title { (title) } style { (PreEscaped(include_str!("page.css"))) } }
            body {
                h1 { (title) }
                p { "Pliant " (env!("CARGO_PKG_VERSION")) ". " (machine.describe()) ". This command makes it again:" }
                pre { (command()) }
                @if let Some(caveat) = machine.caveat() { p.warning { (caveat) } }
                (body)
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    Ok(write_atomically(path, |file| file.write_all(page.0.as_bytes()))?)
}
