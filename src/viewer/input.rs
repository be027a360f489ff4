//! What the window has yet to act on, and what each such thing needs from the device first.
//!
//! A native program waits for a read-back wherever it needs one. A browser cannot, so there an input stays in a queue until its need is met.

use winit::event::WindowEvent;

use super::action::Action;
use crate::base::Result;
use crate::gpu::CAN_WAIT;
use crate::world::World;

pub enum Input {
    Event(WindowEvent),
    Action(Action),
    /// The end of a frame, at which the next steps fall due.
    Tick,
    /// A page asks for this scene.
    #[cfg(target_family = "wasm")]
    Scene(Box<crate::Scene>),
    #[cfg(target_family = "wasm")]
    Pause,
}

/// Each has those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    /// The device has finished the last step.
    Rest,
    /// The soft bodies' points are in main memory.
    SoftPoints,
    Everything,
}

impl Need {
    /// Starts to bring what is lacking, and does not wait.
    pub fn is_met(self, world: &mut World) -> Result<bool> {
        match self {
            _ if CAN_WAIT => Ok(true),
            Self::Nothing => Ok(true),
            Self::Rest => Ok(!world.is_busy()),
            Self::SoftPoints => world.fetch_soft(),
            Self::Everything => world.fetch(),
        }
    }
}

impl Input {
    pub fn need(&self, is_cutting: bool) -> Need {
        use Action::{Burst, Compare, FrameAll, Seek, Skip, SwitchPath, Throw, ToggleCompare, Tune};
        match self {
            Self::Action(SwitchPath | FrameAll | Seek(_) | Skip(_) | Compare | ToggleCompare) => Need::Everything,
            Self::Action(Throw | Burst | Tune(_)) | Self::Event(WindowEvent::MouseInput { .. }) => Need::SoftPoints,
            Self::Tick if is_cutting => Need::SoftPoints,
            Self::Event(WindowEvent::KeyboardInput { .. }) => Need::Rest,
            Self::Event(_) => Need::Nothing,
            _ => Need::Rest,
        }
    }
}
