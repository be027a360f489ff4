//! Writes files so that a failure never damages an earlier one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{Error, Result};

/// Lets `write` fill a temporary file beside `path`, then renames it. Makes missing folders.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Opened by hand, so that it gets the usual permissions and not those of a secret.
        let mut file = tempfile::Builder::new().prefix(".pliant-").make_in(folder, |path| File::create_new(path))?;
        let mut buffered = BufWriter::new(file.as_file_mut());
        write(&mut buffered)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(|source| Error::Write { path: path.to_owned(), source })
}
