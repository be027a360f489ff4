//! The choice of path.

use crate::gpu::Gpu;
use crate::lanes::InstructionSet;
use crate::step::Runner;

/// Where particles and soft bodies are simulated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Backend {
    /// On the threads of the current `rayon` pool. It needs no adapter.
    Cpu(InstructionSet),
    /// As compute passes on this device.
    Gpu(Gpu),
}

impl Backend {
    /// The CPU path, with the best instructions that this processor has.
    pub const CPU: Self = Self::Cpu(InstructionSet::Best);

    /// `"cpu"` or `"gpu"`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Gpu(_) => "gpu",
        }
    }

    /// The device, on the GPU path.
    pub fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::Cpu(_) => None,
            Self::Gpu(gpu) => Some(gpu),
        }
    }

    pub(super) fn runner(&self) -> Runner {
        match self {
            Self::Cpu(set) => Runner::Cpu(set.level()),
            Self::Gpu(gpu) => Runner::on_gpu(gpu),
        }
    }
}

/// Which path to take, before any adapter is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum PathChoice {
    /// The GPU path on a hardware adapter, unless the scene is too small to gain; else the CPU path.
    #[default]
    Auto,
    /// The CPU path.
    Cpu,
    /// The GPU path, even on a software adapter.
    Gpu,
}

impl PathChoice {
    /// The same choice, but that `Auto` is the GPU path for a world that [needs it](super::World::needs_gpu), and the CPU path for one
    /// whose few points push each other or rigid bodies.
    pub fn suited_to(self, world: &mut super::World) -> Self {
        match self {
            Self::Auto if world.needs_gpu() => Self::Gpu,
            Self::Auto if world.is_small_and_coupled() => Self::Cpu,
            choice => choice,
        }
    }

    /// The path chosen, if `gpu` is the adapter at hand.
    pub fn backend_on(self, gpu: &Gpu) -> Backend {
        let on_gpu = self == Self::Gpu || (self == Self::Auto && !gpu.summary().software);
        if on_gpu { Backend::Gpu(gpu.clone()) } else { Backend::CPU }
    }
}
