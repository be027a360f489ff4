//! Reads text files in the encodings that editors save, and suggests spellings.

use std::borrow::Cow;

#[cfg(target_family = "wasm")]
pub use super::dropped::read_file;
#[cfg(not(target_family = "wasm"))]
pub use super::input::read_file;

/// Text, and the line of the first bytes in it that had to be replaced.
pub struct Decoded {
    pub text: String,
    pub damaged_line: Option<usize>,
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Every kind of line ending becomes `\n`.
pub fn decode(bytes: &[u8]) -> Decoded {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        (String::from_utf16_lossy(&units), String::from_utf16(&units).is_ok())
    };
    let (text, sound) = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => match String::from_utf8_lossy(bytes) {
            Cow::Borrowed(text) => (text.to_owned(), true),
            Cow::Owned(text) => (text, false),
        },
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let damaged_line = if sound { None } else { text.lines().position(|line| line.contains('\u{fffd}')) };
    Decoded { text, damaged_line: damaged_line.map(|index| index + 1) }
}

/// The Damerau-Levenshtein distance from `word` to `known`, if it is small enough for a typo.
fn slips(word: &str, known: &str) -> Option<usize> {
    /// No typo changes the length by more than this many bytes. The limits spare comparing long texts.
    const MAX_BYTES_APART: usize = 16;
    const LONGEST_COMPARED: usize = 256;
    if word.len().abs_diff(known.len()) > MAX_BYTES_APART || word.len() > LONGEST_COMPARED {
        return None;
    }
    let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let (word, known) = (letters(word), letters(known));
    let allowed = match word.chars().count().max(known.chars().count()) {
        ..=2 => 0,
        7.. if word.chars().next() == known.chars().next() => 2,
        _ => 1,
    };
    Some(strsim::damerau_levenshtein(&word, &known)).filter(|&slips| slips <= allowed)
}

/// Whether `word` looks like `known` mistyped. Apart from case, `_`, `-` and spaces, one letter may be wrong, missing,
/// added or swapped with the next; or two, in a long word that begins rightly.
pub fn is_near_miss(word: &str, known: &str) -> bool {
    slips(word, known).is_some()
}

/// The known word that `word` is most likely a typo of.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let near = known.into_iter().filter_map(|candidate| Some((slips(word, candidate)?, candidate)));
    near.min_by_key(|(slips, _)| *slips).map(|(_, candidate)| candidate)
}

/// "did you mean ...?" if a known word is near, else the known words.
pub fn suggest(word: &str, known: &[&str]) -> String {
    const MAX_LISTED: usize = 50;
    match nearest(word, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!("the choices are {}", known[..known.len().min(MAX_LISTED)].join(", ")),
    }
}
