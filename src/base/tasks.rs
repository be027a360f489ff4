//! Shares a slice out among the threads.

use rayon::prelude::*;

/// Gives `run` each run of `task` items and the index of its first, on several threads if there are several runs.
pub fn in_tasks<T: Send>(items: &mut [T], task: usize, run: &(impl Fn(usize, &mut [T]) + Sync)) {
    if items.len() < 2 * task {
        return run(0, items);
    }
    items.par_chunks_mut(task).enumerate().for_each(|(index, items)| run(index * task, items));
}
