//! Reads text files in the encodings that editors save, and suggests spellings.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::limits::FILE_BYTES;

/// A whole file, unless it is past the size limit.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("the file is larger than {FILE_BYTES} bytes"));
    let file = File::open(path)?;
    if file.metadata()?.len() > FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    if file.take(FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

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

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(64).collect();
    let likeness = |candidate: &str| {
        let contained =
            word.len() >= 3 && (candidate.contains(&word) || candidate.len() >= 3 && word.contains(candidate));
        strsim::normalized_damerau_levenshtein(&word, candidate).max(if contained { 0.55 } else { 0.0 })
    };
    let scored = known.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

/// "did you mean ...?" if a known word is near, else the known words.
pub fn suggest(word: &str, known: &[&str]) -> String {
    const MOST_LISTED: usize = 50;
    match nearest(word, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!("the choices are {}", known[..known.len().min(MOST_LISTED)].join(", ")),
    }
}
