//! The crate's errors.

use std::fmt::{self, Display};
use std::path::PathBuf;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A definition holds a value that cannot be simulated.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A scene has a mistake in it.
    #[error(transparent)]
    Scene(#[from] SceneError),
    /// A mesh file could not be read.
    #[error("{}: {problem}", path.display())]
    Mesh {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A snapshot is damaged, or is not of this world.
    #[error("{name}: {problem}")]
    Snapshot {
        /// Its file, or just `snapshot`.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A program that an export needs is missing, or has failed.
    #[error("{0}")]
    Tool(String),
    /// The thing that a handle named has been removed.
    #[error("the handle names something that is not in this world")]
    StaleHandle,
    /// No graphics adapter could be opened.
    #[error("{0}")]
    NoAdapter(String),
    /// No window could be opened.
    #[error("no window could be opened: {0}")]
    NoDisplay(String),
    /// The graphics device failed, or cannot hold the world.
    #[error("the graphics device failed: {0}")]
    Gpu(String),
    /// In a browser, something was asked for that is still on the device. [`World::fetch`](crate::World::fetch) brings it.
    #[error("that needs state which is still on the graphics device, and a browser cannot wait: fetch it first")]
    WouldWait,
    /// Main memory ran out.
    #[error("out of memory: {bytes} bytes could not be allocated")]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// An output file could not be written. Any earlier file of that name is whole.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
}

impl Error {
    /// Whether the fault lies in what was asked for, and not in the machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Scene(_) | Self::Mesh { .. } | Self::Snapshot { .. })
    }
}

/// A value in a definition that cannot be simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{key}: {problem}")]
#[non_exhaustive]
pub struct Invalid {
    /// The path to the value, as a scene would spell it: `shape.radius`, `forces.0.speed`.
    pub key: String,
    /// What is wrong with it.
    pub problem: String,
    /// If the value is code, the line of it that is at fault, from 1.
    pub line: Option<usize>,
}

impl Invalid {
    pub(crate) fn new(key: impl Display, problem: impl Display) -> Self {
        Self { key: key.to_string(), problem: problem.to_string(), line: None }
    }

    /// A fault in a value itself. The tables that hold the value give it its key.
    pub(crate) fn here(problem: impl Display) -> Self {
        Self::new("", problem)
    }

    /// The same fault, seen from the table that holds `parent`.
    pub(crate) fn under(self, parent: impl Display) -> Self {
        let key = if self.key.is_empty() { parent.to_string() } else { format!("{parent}.{}", self.key) };
        Self { key, ..self }
    }
}

/// A mistake in a scene, and where it is.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub struct SceneError {
    /// The file, or the override that holds the mistake.
    pub source_name: String,
    /// The line, counted from 1, if the mistake is on one.
    pub line: Option<usize>,
    /// The key at fault; empty if the text could not be parsed that far.
    pub key: String,
    /// What is wrong.
    pub problem: String,
    /// The start of the line's text.
    pub excerpt: String,
}

impl Display for SceneError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.source_name)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if !self.key.is_empty() {
            write!(f, ": {}", self.key)?;
        }
        write!(f, ": {}", self.problem)?;
        if !self.excerpt.is_empty() {
            write!(f, "\n    {}", self.excerpt)?;
        }
        Ok(())
    }
}
