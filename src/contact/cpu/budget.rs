//! Stops a search whose contacts would not fit in memory. Their number is known only as they are found.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::{Error, Result, memory};

/// Memory is asked for each time that this many more bytes are needed.
const CHECK_INTERVAL: usize = 1 << 23;

#[derive(Default)]
pub struct Budget {
    /// Bytes.
    needed: AtomicUsize,
    failure: OnceLock<Error>,
}

impl Budget {
    /// Runs one task of the search, unless memory has run out. The task gives the bytes that it will need beyond what it has.
    pub fn admit(&self, find: impl FnOnce() -> usize) {
        let bytes = if self.failure.get().is_none() { find() } else { 0 };
        let before = self.needed.fetch_add(bytes, Ordering::Relaxed);
        if before / CHECK_INTERVAL != (before + bytes) / CHECK_INTERVAL
            && let Err(error) = memory::check(before + bytes + CHECK_INTERVAL)
        {
            self.failure.get_or_init(|| error);
        }
    }

    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}
