//! Writes files so that a failure never damages an earlier one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::{Error, Result};

/// The folder that `path` is in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Blames a failure on `path`.
pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Write { path: path.to_owned(), source }
}

fn refuse_unless_file(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(about) if about.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(about) if !about.is_file() => Err(io::Error::other("it is not a plain file")),
        _ => Ok(()),
    }
}

/// Fails if `path` could not be written, so that long work need not be done in vain. Makes missing folders.
pub fn check_writable(path: &Path) -> Result<()> {
    draft_for(path).map(drop).map_err(cannot_write(path))
}

/// An empty file beside `path`, which is removed unless it is put in its place. Makes missing folders.
pub fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    refuse_unless_file(path)?;
    fs::create_dir_all(folder_of(path))?;
    // Opened by hand, so that it gets the usual permissions and not those of a secret.
    tempfile::Builder::new().prefix(".pliant-").make_in(folder_of(path), |path| File::create_new(path))
}

/// Puts a finished draft in the place of `path`.
pub fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Lets `write` fill a temporary file beside `path`, then renames it. Makes missing folders.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let mut draft = draft_for(path)?;
        let mut buffered = BufWriter::new(draft.as_file_mut());
        write(&mut buffered)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)?;
        publish(draft, path)
    };
    attempt().map_err(cannot_write(path))
}
