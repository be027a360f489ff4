//! Ctrl-C stops long work at its next step, so that temporary files are removed. A second one stops it at once.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Failure, Outcome};

static ASKED: AtomicBool = AtomicBool::new(false);

/// From now on the work must `check`. Until then Ctrl-C has its usual effect.
pub fn watch() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        let _ = ctrlc::set_handler(|| {
            if ASKED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
        });
    });
}

pub fn check() -> Outcome {
    if ASKED.load(Ordering::Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
}
