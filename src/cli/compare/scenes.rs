//! A comparison's folder of scenes. Each file starts with a stamp, by which a later comparison tells what it may
//! remove or replace from what a person has added or edited.

use std::fs;
use std::path::{Path, PathBuf};

use pliant::lab::FolderDraft;

use crate::cli::Outcome;
use crate::cli::report::{keep_a_copy, unwritable};

/// A comment in TOML and in OBJ.
const STAMP: &str = "# The next `pliant compare` into this folder removes this file, unless it is edited or renamed: ";

/// The first line of a file of this name whose other lines are `rest`.
fn stamp(path: &Path, rest: &[u8]) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    format!("{STAMP}{:016x}\n", xxhash_rust::xxh3::xxh3_64(&[name, rest].concat()))
}

/// Whether a comparison wrote the file, under this name, and nobody has changed it.
fn is_untouched(path: &Path) -> bool {
    let could_be = path.extension().is_some_and(|kind| kind == "toml" || kind == "obj");
    let Some(bytes) = could_be.then(|| fs::read(path).ok()).flatten() else { return false };
    bytes.split_at_checked(stamp(path, &[]).len()).is_some_and(|(first, rest)| first == stamp(path, rest).as_bytes())
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

/// Stamps the files of `draft`, and puts them in `folder` in place of an earlier comparison's.
pub fn publish(draft: FolderDraft, folder: &Path) -> Outcome {
    for new in files_in(&draft.path()) {
        let place = folder.join(new.file_name().unwrap_or_default());
        let bytes = fs::read(&new).map_err(unwritable(&place))?;
        if place.is_file() && !is_untouched(&place) {
            let earlier = fs::read(&place).map_err(unwritable(&place))?;
            if earlier != bytes {
                keep_a_copy(&place, &earlier)?;
            }
        }
        fs::write(&new, [stamp(&new, &bytes).as_bytes(), &bytes].concat()).map_err(unwritable(&place))?;
    }
    // A person's scene may name one of the meshes.
    let is_personal = |path: &PathBuf| path.extension().is_some_and(|kind| kind == "toml") && !is_untouched(path);
    let personal = files_in(folder).into_iter().filter(is_personal);
    let texts: Vec<String> = personal.filter_map(|path| fs::read_to_string(path).ok()).collect();
    let is_needed = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".obj") && texts.iter().any(|text| text.contains(&*name))
    };
    Ok(draft.publish(|path| is_untouched(path) && !is_needed(path))?)
}
