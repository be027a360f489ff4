//! Keeps each cell that is finished in a file of its own, so that a study goes on after an interruption, and shards can be joined.

use std::fs;
use std::path::PathBuf;

use pliant::lab::{Measurement, write_atomically};

use super::strip::Strip;
use crate::cli::Outcome;

const EXTENSION: &str = "cell";

pub type Record = (Measurement, Option<Strip>);

pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn path(&self, fingerprint: u64) -> PathBuf {
        self.folder.join(format!("{fingerprint:016x}.{EXTENSION}"))
    }

    /// A file ends with its checksum. One that is damaged is passed over, and its cell is run again.
    pub fn read(&self, fingerprint: u64) -> Option<Record> {
        let bytes = fs::read(self.path(fingerprint)).ok()?;
        let (body, sum) = bytes.split_last_chunk()?;
        postcard::from_bytes(body).ok().filter(|_| *sum == checksum(body))
    }

    pub fn write(&self, fingerprint: u64, record: &Record) -> Outcome {
        Ok(write_atomically(&self.path(fingerprint), |file| {
            let body = postcard::to_stdvec(record).map_err(std::io::Error::other)?;
            file.write_all(&body).and_then(|()| file.write_all(&checksum(&body)))
        })?)
    }

    /// Removes the cells of these `fingerprints`, and the folder if nothing else is in it.
    pub fn clear(&self, fingerprints: impl Iterator<Item = u64>) {
        fingerprints.for_each(|fingerprint| _ = fs::remove_file(self.path(fingerprint)));
        let _ = fs::remove_dir(&self.folder);
    }
}

fn checksum(body: &[u8]) -> [u8; 8] {
    xxhash_rust::xxh3::xxh3_64(body).to_le_bytes()
}
