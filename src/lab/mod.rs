//! Measurements of the engine itself: of its speed, and of its support methods.

mod bench;
mod checkup;
mod costs;
mod record;
mod shape_meter;
pub(crate) mod study;
mod suite;

pub use bench::{Timing, deviation, time_step};
pub use checkup::{Check, Finding, KernelName, Mismatch};
pub use costs::{
    Overhead, PassTime, StageTime, Transfers, copy_speed, draw_time, overhead, pass_times, stage_times, streamed_bytes,
    transfers,
};
pub use record::Record;
pub use shape_meter::{Sample, ShapeMeter, Verdict};
pub use study::{
    Blend, Cell, Entry, Estimate, Laboratory, Measure, Measurement, Outcome, OwnTrial, Procedure, Specimen, Status,
    Study, Trial,
};
pub use suite::Workload;

pub use crate::base::output::{FolderDraft, check_writable, discard_drafts_and_exit, write_atomically};
pub use crate::base::text::is_near_miss;
