//! Times the stages of one step.

use std::sync::Arc;

use web_time::Instant;

use crate::base::Result;
use crate::gpu::{Gpu, Stopwatch};

/// One call of a stage on the CPU, or one dispatch of it on the device.
pub struct Sample {
    pub stage: &'static str,
    /// The entry point, for a dispatch.
    pub kernel: Option<Arc<str>>,
    pub ms: f64,
}

#[derive(Default)]
pub struct Profile {
    /// Those of the CPU.
    samples: Vec<Sample>,
    /// None on the CPU path, or if the device has no timestamps.
    stopwatch: Option<Stopwatch>,
    /// The stage of each dispatch, and how many of `samples` came before them.
    dispatch_stages: Vec<&'static str>,
    before_dispatches: usize,
}

impl Profile {
    pub fn new(gpu: Option<&Gpu>) -> Self {
        Self { stopwatch: gpu.and_then(Stopwatch::new), ..Self::default() }
    }

    /// The clock is read only if there is a profile.
    pub(super) fn start(profile: &Option<Self>) -> Option<Instant> {
        profile.as_ref().map(|_| Instant::now())
    }

    pub(super) fn stop(profile: &mut Option<Self>, stage: &'static str, started: Option<Instant>) {
        if let (Some(profile), Some(started)) = (profile, started) {
            profile.samples.push(Sample { stage, kernel: None, ms: started.elapsed().as_secs_f64() * 1e3 });
        }
    }

    /// Notes the stages of the dispatches that follow, and gives what times them.
    pub(super) fn time_dispatches(&mut self, stages: impl Iterator<Item = &'static str>) -> Option<&mut Stopwatch> {
        self.dispatch_stages.extend(stages);
        self.before_dispatches = self.samples.len();
        self.stopwatch.as_mut()
    }

    /// Waits for `gpu`, and gives all the samples in the order of the step.
    pub fn finish(mut self, gpu: Option<&Gpu>) -> Result<Vec<Sample>> {
        if let (Some(stopwatch), Some(gpu)) = (self.stopwatch, gpu) {
            let timed = self.dispatch_stages.into_iter().zip(stopwatch.read(gpu)?);
            let samples = timed.map(|(stage, (kernel, ms))| Sample { stage, kernel: Some(kernel), ms });
            self.samples.splice(self.before_dispatches..self.before_dispatches, samples);
        }
        Ok(self.samples)
    }
}
