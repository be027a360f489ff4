//! Measures a study's cells, several at a time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pliant::Renderer;
use pliant::lab::{Entry, Laboratory};

use super::journal::{Journal, Record};
use super::row::Row;
use super::strip::{FRAME, Strip};
use crate::cli::Outcome;
use crate::cli::output::{Progress, tell};

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn measure_one(laboratory: &Laboratory, entry: Entry<'_>, renderer: Option<&Mutex<&mut Renderer>>) -> Outcome<Record> {
    let mut frames = Vec::new();
    let found = laboratory.measure(entry, |world, camera| {
        let picture = renderer.map(|renderer| locked(renderer).picture(world, camera, FRAME)).transpose()?;
        frames.extend(picture.map(|picture| (world.time(), picture)));
        Ok(())
    })?;
    Ok((found, Strip::of(&frames)?))
}

/// Those that the `journal` has are taken from there. Each of the `workers` has one thread, so that a cell's time does not depend on the others.
pub fn measure<'a>(
    laboratory: &Laboratory,
    entries: &[Entry<'a>],
    journal: &Journal,
    renderer: Option<&mut Renderer>,
    workers: usize,
) -> Outcome<Vec<Row<'a>>> {
    let fingerprints = Vec::from_iter(entries.iter().map(|&entry| laboratory.fingerprint(entry)));
    let records = Vec::from_iter(fingerprints.iter().map(|&fingerprint| journal.read(fingerprint)));
    let mut due = Vec::from_iter((0..entries.len()).filter(|&index| records[index].is_none()));
    if due.len() < entries.len() {
        tell(format_args!("{} of the {} cells were finished earlier", entries.len() - due.len(), entries.len()));
    }
    // Cells of one shape wait for each other's runs of the reference, so shapes take turns.
    due.sort_by_cached_key(|&index| (entries[index].trial.slug(), entries[index].blend.name()));
    let progress = Mutex::new(Progress::of("comparing", due.len() as u64, "cells"));
    let (due, records, renderer) = (Mutex::new(due.into_iter()), Mutex::new(records), renderer.map(Mutex::new));
    let has_failed = AtomicBool::new(false);
    let work = || -> Outcome {
        let next = || locked(&due).next().filter(|_| !has_failed.load(Ordering::Relaxed));
        std::iter::from_fn(next).try_for_each(|index| {
            let record = measure_one(laboratory, entries[index], renderer.as_ref())?;
            journal.write(fingerprints[index], &record)?;
            locked(&records)[index] = Some(record);
            locked(&progress).tick()
        })
    };
    let worker = || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        pool.install(work).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..workers).map(|_| scope.spawn(worker)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let records = std::mem::take(&mut *locked(&records)).into_iter().flatten();
    Ok(entries.iter().zip(records).map(|(&entry, (found, strip))| Row { entry, found, strip }).collect())
}
