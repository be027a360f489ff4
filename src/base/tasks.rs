//! Shares work out among the threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use web_time::{Duration, Instant};

/// A spinning thread gives up after this long with no task.
const PATIENCE: Duration = Duration::from_millis(1);

thread_local! {
    /// Whether this thread is running the work that others spin for. It must then never spin itself.
    static IS_LEADING: Cell<bool> = const { Cell::new(false) };
}

/// Calls `run` with each chunk of `task` items and the index of the chunk's first, in parallel. Fewer than two whole
/// chunks are run as one, on this thread.
pub fn in_tasks<T: Send>(items: &mut [T], task: usize, run: &(impl Fn(usize, &mut [T]) + Sync)) {
    if items.len() < 2 * task {
        return run(0, items);
    }
    items.par_chunks_mut(task).enumerate().for_each(|(index, items)| run(index * task, items));
}

/// Runs `work` while the pool's other threads spin, looking for tasks. Otherwise they would sleep between parallel
/// sections, and waking one takes longer than many sections do.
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
