//! Which key asks for which action, on any keyboard layout.

use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey, PhysicalKey};

use super::action::Action;
use super::overlays::Overlay;
use super::panel::Page;

/// The keys of the shortcuts that are not digits, with what a US keyboard has on each.
const US_KEYS: [(KeyCode, &str); 16] = [
    (KeyCode::KeyB, "b"),
    (KeyCode::KeyC, "c"),
    (KeyCode::KeyF, "f"),
    (KeyCode::KeyG, "g"),
    (KeyCode::KeyH, "h"),
    (KeyCode::KeyK, "k"),
    (KeyCode::KeyN, "n"),
    (KeyCode::KeyO, "o"),
    (KeyCode::KeyR, "r"),
    (KeyCode::KeyS, "s"),
    (KeyCode::KeyT, "t"),
    (KeyCode::KeyV, "v"),
    (KeyCode::Minus, "-"),
    (KeyCode::Equal, "="),
    (KeyCode::Comma, ","),
    (KeyCode::Period, "."),
];
const DIGIT_KEYS: [KeyCode; 5] = [KeyCode::Digit1, KeyCode::Digit2, KeyCode::Digit3, KeyCode::Digit4, KeyCode::Digit5];

/// Whether a key that is pressed with these belongs to the desktop or to the panels. Shift and AltGr only choose a
/// symbol.
pub fn is_chord(modifiers: ModifiersState) -> bool {
    modifiers.intersects(ModifiersState::CONTROL | ModifiersState::ALT | ModifiersState::SUPER)
}

/// A shortcut goes by the symbol that a key types. One that the layout cannot type goes by its place on a US keyboard.
pub fn action(key: &Key, place: PhysicalKey, modifiers: ModifiersState) -> Option<Action> {
    match key {
        _ if is_chord(modifiers) => None,
        Key::Named(NamedKey::Escape) => Some(Action::Quit),
        Key::Named(NamedKey::Space) => Some(Action::Pause),
        Key::Named(NamedKey::F1) => Some(Action::Show(Page::Keys)),
        Key::Character(symbol) => by_symbol(&symbol.to_lowercase()).or_else(|| by_place(symbol, place, modifiers)),
        _ => None,
    }
}

fn by_symbol(symbol: &str) -> Option<Action> {
    Some(match symbol {
        "n" => Action::Step,
        "o" => Action::Show(Page::Gallery),
        "r" => Action::Reset,
        "g" => Action::SwitchPath,
        "f" => Action::FrameAll,
        "v" => Action::SceneCamera,
        "t" => Action::Throw,
        "b" => Action::Burst,
        "k" => Action::Knife,
        "c" => Action::ToggleCompare,
        "s" => Action::Save,
        "h" => Action::HidePanel,
        "-" => Action::ScaleSpeed(0.5),
        "+" | "=" => Action::ScaleSpeed(2.0),
        "," => Action::Skip(-1),
        "." => Action::Skip(1),
        digit => Action::Toggle(*Overlay::ALL.get(digit.parse::<usize>().ok()?.checked_sub(1)?)?),
    })
}

fn by_place(symbol: &str, place: PhysicalKey, modifiers: ModifiersState) -> Option<Action> {
    // French and Czech keyboards have other symbols here, and their digits only with Shift.
    if let Some(index) = DIGIT_KEYS.iter().position(|&code| place == code) {
        return Overlay::ALL.get(index).copied().filter(|_| !modifiers.shift_key()).map(Action::Toggle);
    }
    let (_, us_symbol) = US_KEYS.iter().find(|(code, _)| place == *code)?;
    by_symbol(us_symbol).filter(|_| symbol.starts_with(is_of_another_script))
}

/// Past Latin letters and their accents, and not among the signs that Latin layouts have too.
fn is_of_another_script(symbol: char) -> bool {
    matches!(symbol, '\u{370}'..='\u{1cff}' | '\u{2d00}'..)
}

#[test]
fn a_shortcut_heeds_modifiers_and_the_layout() {
    let press = |symbol: &str, code: KeyCode, modifiers| action(&Key::Character(symbol.into()), code.into(), modifiers);
    let (plain, shift) = (ModifiersState::empty(), ModifiersState::SHIFT);
    for chord in [ModifiersState::CONTROL, ModifiersState::ALT, ModifiersState::SUPER] {
        assert_eq!(press("r", KeyCode::KeyR, chord), None);
    }
    assert_eq!(press("R", KeyCode::KeyR, shift), Some(Action::Reset));
    assert_eq!(press("!", KeyCode::Digit1, shift), None);
    // Dvorak
    assert_eq!(press("r", KeyCode::KeyO, plain), Some(Action::Reset));
    assert_eq!(press("p", KeyCode::KeyR, plain), None);
    // Russian, Greek and German
    assert_eq!(press("к", KeyCode::KeyR, plain), Some(Action::Reset));
    assert_eq!(press("σ", KeyCode::KeyS, plain), Some(Action::Save));
    assert_eq!(press("ß", KeyCode::Minus, plain), None);
    // French
    assert_eq!(press("é", KeyCode::Digit2, plain), Some(Action::Toggle(Overlay::ALL[1])));
    assert_eq!(press("-", KeyCode::Digit6, plain), Some(Action::ScaleSpeed(0.5)));
}
