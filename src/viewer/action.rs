//! What the keys and the buttons ask for.

use std::path::PathBuf;

use winit::keyboard::{Key, NamedKey};

use super::overlays::Overlay;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Pause,
    Step,
    Reset,
    /// Multiplies the speed of time.
    Hasten(f64),
    /// Goes to this mark of the timeline.
    Scrub(usize),
    /// Goes this many marks on.
    Skip(isize),
    SwitchPath,
    FrameAll,
    Throw,
    Burst,
    Toggle(Overlay),
    Compare,
    /// Compares, or goes back to the scene before.
    ToggleCompare,
    Open(PathBuf),
    /// Applies this group of sliders.
    Tune(usize),
    Save,
    HidePanel,
    Help,
    Quit,
}

/// What F1 lists.
pub const CONTROLS: [(&str, &str); 19] = [
    ("drag a body", "pull it, or the point of a soft body"),
    ("Ctrl + drag", "move a static or kinematic body"),
    ("drag elsewhere, Shift + drag", "orbit"),
    ("right drag", "pan"),
    ("wheel", "zoom"),
    ("F", "frame everything"),
    ("T", "throw a ball at the cursor"),
    ("B", "blast things away from the cursor"),
    ("arrows", "drive the first vehicle"),
    ("Space", "pause"),
    ("N", "one step"),
    ("- and +", "slower, faster"),
    (", and .", "back and on along the timeline"),
    ("R", "reset"),
    ("G", "switch between CPU and GPU"),
    ("1 to 5", "springs, goals, contacts, colliders, octree"),
    ("C", "compare the support methods, and go back"),
    ("S, H", "save the tuned scene; hide the panels"),
    ("F1, Esc", "this list; quit"),
];

impl Action {
    pub fn of(key: &Key) -> Option<Self> {
        Some(match key {
            Key::Named(NamedKey::Escape) => Self::Quit,
            Key::Named(NamedKey::Space) => Self::Pause,
            Key::Named(NamedKey::F1) => Self::Help,
            Key::Character(letter) => match letter.to_lowercase().as_str() {
                "n" => Self::Step,
                "r" => Self::Reset,
                "g" => Self::SwitchPath,
                "f" => Self::FrameAll,
                "t" => Self::Throw,
                "b" => Self::Burst,
                "c" => Self::ToggleCompare,
                "s" => Self::Save,
                "h" => Self::HidePanel,
                "-" => Self::Hasten(0.5),
                "+" | "=" => Self::Hasten(2.0),
                "," => Self::Skip(-1),
                "." => Self::Skip(1),
                digit => Self::Toggle(*Overlay::ALL.get(digit.parse::<usize>().ok()?.checked_sub(1)?)?),
            },
            _ => return None,
        })
    }
}
