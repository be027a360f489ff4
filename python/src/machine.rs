//! The threads and the graphics device that all worlds of a process share.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use pliant::{Backend, Gpu, PathChoice, Renderer, RendererDef};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Failure, Outcome};

/// The process that imported the module.
static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);

pub fn note_process() {
    FIRST_PROCESS.store(std::process::id(), Relaxed);
}

/// A forked process has none of its parent's threads, and would wait for them for ever. It gets a pool of its own.
fn pool_after_fork() -> Outcome<Option<&'static ThreadPool>> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let process = std::process::id();
    if process == FIRST_PROCESS.load(Relaxed) {
        return Ok(None);
    }
    let mut known = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if known.is_none_or(|(owner, _)| owner != process) {
        *known = Some((process, Box::leak(Box::new(ThreadPoolBuilder::new().build()?))));
    }
    Ok(known.map(|(_, pool)| pool))
}

/// Does `work` where the engine's parallel sections find threads.
pub fn with_threads<T: Send>(work: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    match pool_after_fork()? {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// The same, with the interpreter's lock released.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    py.detach(|| with_threads(work))
}

pub fn gpu() -> Outcome<&'static Gpu> {
    static GPU: OnceLock<(u32, pliant::Result<Gpu>)> = OnceLock::new();
    let (process, gpu) = GPU.get_or_init(|| (std::process::id(), Gpu::new()));
    if *process != std::process::id() {
        return Err(Failure(
            "a graphics device does not survive a fork: start processes with the method `spawn`".to_owned(),
        ));
    }
    Ok(gpu.as_ref()?)
}

/// A renderer that is not in use, with the pipelines that it has compiled.
static SPARE_RENDERER: Mutex<Option<Renderer>> = Mutex::new(None);

pub fn take_renderer() -> Outcome<Renderer> {
    let gpu = gpu()?;
    let spare = SPARE_RENDERER.lock().unwrap_or_else(PoisonError::into_inner).take();
    Ok(spare.unwrap_or_else(|| Renderer::new(gpu, RendererDef::default())))
}

pub fn keep_renderer(renderer: Renderer) {
    *SPARE_RENDERER.lock().unwrap_or_else(PoisonError::into_inner) = Some(renderer);
}

pub fn path_choice(word: &str) -> Outcome<PathChoice> {
    match word.to_lowercase().as_str() {
        "auto" => Ok(PathChoice::Auto),
        "cpu" => Ok(PathChoice::Cpu),
        "gpu" => Ok(PathChoice::Gpu),
        _ => Err(Failure(format!("backend: must be \"auto\", \"cpu\" or \"gpu\", not {word:?}"))),
    }
}

pub fn backend(choice: PathChoice) -> Outcome<Backend> {
    match choice {
        PathChoice::Cpu => Ok(Backend::CPU),
        PathChoice::Gpu => Ok(choice.backend_on(gpu()?)),
        _ => Ok(gpu().map_or(Backend::CPU, |gpu| choice.backend_on(gpu))),
    }
}
