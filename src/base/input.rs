//! Reads the files that scenes and models name.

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
