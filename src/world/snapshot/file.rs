//! A snapshot's bytes: `MAGIC`, the version (32 bits), a checksum of the rest (XXH3, 128 bits), and what that version holds.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

use super::sections::Writer;
use crate::base::output::write_atomically;

use crate::base::{Error, Result};

const MAGIC: &[u8; 8] = b"PLIANT\r\n";
const HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>() + size_of::<u128>();
/// The name of a snapshot that was not read from a file.
const UNNAMED: &str = "snapshot";

#[derive(Clone, Copy)]
pub enum Version {
    One = 1,
    Two = 2,
}

impl Version {
    const LATEST: Self = Self::Two;

    fn numbered(number: u32) -> Option<Self> {
        [Self::One, Self::Two].into_iter().find(|&version| version as u32 == number)
    }
}

/// Why a snapshot is not taken. Each reads as what follows its name.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[error("is not a snapshot")]
    NotASnapshot,
    #[error("is of version {0}, and this Pliant reads up to {latest}", latest = Version::LATEST as u32)]
    UnknownVersion(u32),
    #[error("is damaged or cut short: its checksum is wrong")]
    WrongChecksum,
    #[error("is damaged: it is not laid out as its version says")]
    Malformed,
    #[error("has a section `{0}` that this Pliant does not read: it needs a later one")]
    UnknownSection(String),
    #[error("was saved from another scene: `{0}` differs in more than strength, forces or looks")]
    Differs(String),
    #[error("was saved from another scene: that has more things")]
    MoreThings,
    #[error("holds a state that this scene cannot be in")]
    Impossible,
}

impl Refusal {
    fn of(self, name: &str) -> Error {
        Error::Snapshot { name: name.to_owned(), problem: self.to_string() }
    }
}

/// The state of a world between two steps: all that stepping changes, and none of its definitions.
///
/// It can be restored to any world that has the same things in the same order, such as one built from the same scene.
/// That world goes on bit for bit on the same path, and closely on the other. Every later version of Pliant opens it.
#[derive(Clone)]
pub struct Snapshot {
    name: String,
    version: Version,
    bytes: Vec<u8>,
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Snapshot({}, {} bytes)", self.name, self.bytes.len())
    }
}

/// The version of a file, if it is whole.
fn check_header(bytes: &[u8]) -> Result<Version, Refusal> {
    let after_magic = bytes.strip_prefix(MAGIC).and_then(|rest| rest.split_first_chunk());
    let (number, rest) = after_magic.ok_or(Refusal::NotASnapshot)?;
    let number = u32::from_le_bytes(*number);
    let version = Version::numbered(number).ok_or(Refusal::UnknownVersion(number))?;
    match rest.split_first_chunk() {
        Some((sum, contents)) if u128::from_le_bytes(*sum) == xxh3_128(contents) => Ok(version),
        _ => Err(Refusal::WrongChecksum),
    }
}

/// A file of any size. A pipe or a device, which may never end, is refused.
pub(in crate::world) fn read_whole(path: &Path) -> std::io::Result<Vec<u8>> {
    if path.metadata()?.is_file() { std::fs::read(path) } else { Err(std::io::Error::other("it is not a file")) }
}

impl Snapshot {
    /// Takes what [`as_bytes`](Self::as_bytes) gave, and fails if any of it has changed.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::checked(UNNAMED.to_owned(), bytes)
    }

    /// Its file's contents.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let bytes = read_whole(path.as_ref()).map_err(|error| Refusal::Unreadable(error).of(&name))?;
        Self::checked(name, bytes)
    }

    /// Writes a file. If that fails, any earlier file of the name is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |file| file.write_all(&self.bytes))
    }

    pub(in crate::world) fn checked(name: String, bytes: Vec<u8>) -> Result<Self> {
        let version = check_header(&bytes).map_err(|refusal| refusal.of(&name))?;
        Ok(Self { name, version, bytes })
    }

    /// A snapshot of the latest version.
    pub(super) fn of(sections: Writer<'_>) -> Result<Self> {
        let (version, mut bytes) = (Version::LATEST, sections.finish(HEADER_BYTES)?);
        let (header, contents) = bytes.split_at_mut(HEADER_BYTES);
        let fields: [&[u8]; 3] = [MAGIC, &(version as u32).to_le_bytes(), &xxh3_128(contents).to_le_bytes()];
        header.copy_from_slice(&fields.concat());
        Ok(Self { name: UNNAMED.to_owned(), version, bytes })
    }

    /// Its version, and what follows its header.
    pub(super) fn contents(&self) -> (Version, &[u8]) {
        (self.version, &self.bytes[HEADER_BYTES..])
    }

    pub(super) fn refused(&self, refusal: Refusal) -> Error {
        refusal.of(&self.name)
    }
}
