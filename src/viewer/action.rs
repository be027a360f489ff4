//! What the keys and the buttons ask for.

use std::path::PathBuf;

use super::knobs::Control;
use super::overlays::Overlay;
use super::panel::Page;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Pause,
    Step,
    Reset,
    /// Multiplies the speed of time.
    ScaleSpeed(f64),
    /// Goes to this time (s).
    Seek(f64),
    /// Goes this many checkpoints forward, or back.
    Skip(isize),
    SwitchPath,
    FrameAll,
    Throw,
    Burst,
    /// Makes the pointer a knife, or a hand again.
    Knife,
    Toggle(Overlay),
    Compare,
    /// Compares, or goes back to the scene before.
    ToggleCompare,
    Open(PathBuf),
    /// Applies this group of sliders.
    Tune(usize),
    /// Gives a control of this group a key, at the present time and with its present value.
    SetKey(usize, Control),
    /// Has the camera follow the scene's tracks again.
    SceneCamera,
    Save,
    HidePanel,
    /// Opens a page, or closes it if it is open.
    Show(Page),
    Quit,
}

/// What F1 lists.
pub const CONTROLS: [(&str, &str); 21] = [
    ("drag a body", "pull it, or the point of a soft body"),
    ("Ctrl + drag", "move a static or kinematic body"),
    ("drag elsewhere, Shift + drag", "orbit"),
    ("right drag", "pan"),
    ("wheel", "zoom"),
    ("F, V", "frame everything; go back to the scene's camera"),
    ("T", "throw a ball at the cursor"),
    ("B", "blast things away from the cursor"),
    ("K", "make the pointer a knife, which cuts where it is dragged; and back"),
    ("arrows", "drive the first vehicle"),
    ("Space", "pause"),
    ("N", "one step"),
    ("- and +", "slower, faster"),
    (", and .", "back and on along the timeline"),
    ("R", "reset"),
    ("G", "switch between CPU and GPU"),
    ("1 to 5", "springs, goals, contacts, colliders, octree"),
    ("C", "compare the support methods, and go back"),
    ("S, H", "save the tuned scene and the camera; hide the panels"),
    ("O", "open a scene from the gallery"),
    ("F1, Esc", "this list; quit"),
];

impl Action {
    /// Whether it repeats while its key is held down.
    pub fn repeats(&self) -> bool {
        matches!(self, Self::Step | Self::Skip(_) | Self::ScaleSpeed(_) | Self::Throw | Self::Burst)
    }
}
