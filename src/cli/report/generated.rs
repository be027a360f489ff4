//! A folder of files that a command makes anew each time. A list of their checksums lets the next run remove those, and keep what a person has
//! added or edited.

use std::fs;
use std::path::{Path, PathBuf};

use pliant::lab::{FolderDraft, write_atomically};

use super::unwritable;
use crate::cli::Outcome;
use crate::cli::output::tell;

const LIST: &str = "checksums.txt";

pub struct Generated {
    folder: PathBuf,
    draft: FolderDraft,
    /// The lines of the new list.
    lines: Vec<String>,
}

fn line(path: &Path, bytes: &[u8]) -> String {
    format!("{:016x} {}", xxhash_rust::xxh3::xxh3_64(bytes), path.file_name().unwrap_or_default().display())
}

/// Copies a person's file to a name that nothing has, before it is replaced.
pub fn keep_a_copy(path: &Path, bytes: &[u8]) -> Outcome {
    let [stem, kind] = [path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    let mut names = (1..).map(|number| path.with_file_name(format!("{stem}-edited-{number}.{kind}")));
    let copy = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    write_atomically(&copy, |file| file.write_all(bytes))?;
    tell(format_args!("{} had been edited, and is kept as {}", path.display(), copy.display()));
    Ok(())
}

impl Generated {
    pub fn begin(folder: PathBuf) -> Outcome<Self> {
        Ok(Self { draft: FolderDraft::create(&folder)?, folder, lines: Vec::new() })
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Outcome {
        self.lines.push(line(name.as_ref(), bytes));
        Ok(fs::write(self.draft.path().join(name), bytes).map_err(unwritable(&self.folder.join(name)))?)
    }

    /// Puts the new files in place of the earlier ones.
    pub fn publish(self) -> Outcome {
        let Self { folder, draft, lines } = self;
        let earlier = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
        if lines.is_empty() && earlier.is_empty() {
            return Ok(());
        }
        let is_listed = |path: &Path, bytes: &[u8]| earlier.lines().any(|known| known == line(path, bytes));
        for new in &lines {
            let place = folder.join(new.split_once(' ').unwrap_or_default().1);
            match place.is_file().then(|| fs::read(&place)).transpose().map_err(unwritable(&place))? {
                Some(bytes) if !is_listed(&place, &bytes) && line(&place, &bytes) != *new => {
                    keep_a_copy(&place, &bytes)?
                }
                _ => {}
            }
        }
        fs::write(draft.path().join(LIST), lines.join("\n") + "\n").map_err(unwritable(&folder.join(LIST)))?;
        Ok(draft.publish(|path| fs::read(path).is_ok_and(|bytes| is_listed(path, &bytes)))?)
    }
}
