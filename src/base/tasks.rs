//! Shares work out among the threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

/// A thread that stands by gives up after this long with no task.
const PATIENCE: Duration = Duration::from_millis(1);

thread_local! {
    /// Whether others stand by for this thread, which must then never stand by itself.
    static IS_LEADING: Cell<bool> = const { Cell::new(false) };
}

/// Gives `run` each run of `task` items and the index of its first, on several threads if there are several runs.
pub fn in_tasks<T: Send>(items: &mut [T], task: usize, run: &(impl Fn(usize, &mut [T]) + Sync)) {
    if items.len() < 2 * task {
        return run(0, items);
    }
    items.par_chunks_mut(task).enumerate().for_each(|(index, items)| run(index * task, items));
}

/// Does `work` in the pool, whose other threads look for tasks throughout. Left alone they would fall asleep in each
/// stretch that has none, and waking one takes longer than many stages do.
pub fn with_threads_awake<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let is_done = AtomicBool::new(false);
    rayon::scope(|scope| {
        (1..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| stand_by(&is_done)));
        let was_leading = IS_LEADING.replace(true);
        let result = work();
        IS_LEADING.set(was_leading);
        is_done.store(true, Ordering::Relaxed);
        result
    })
}

fn stand_by(is_done: &AtomicBool) {
    let mut last_task = Instant::now();
    while !IS_LEADING.get() && !is_done.load(Ordering::Relaxed) && last_task.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => last_task = Instant::now(),
            _ => std::thread::yield_now(),
        }
    }
}
