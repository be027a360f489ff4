//! The scenes that can be opened, the file that is watched, and where a tuned scene is saved.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use web_time::Instant;

use crate::base::Result;
use crate::base::output::write_atomically;
use crate::scene::Scene;

/// How often the watched file is looked at.
pub const POLL_PERIOD: Duration = Duration::from_millis(200);
/// The most files of the current folder that are offered.
const MAX_FILES: usize = 50;

/// Each built-in scene with what it shows, and then the scenes in the current folder.
pub fn list() -> Vec<(String, String)> {
    let entries = std::fs::read_dir(".").into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut files: Vec<String> = names.filter(|name| name.ends_with(".toml") && name != "Cargo.toml").collect();
    files.sort();
    let files = files.into_iter().take(MAX_FILES).map(|name| (name, "A file in the current folder".to_owned()));
    Scene::built_in_list().map(|(name, about)| (name.to_owned(), about)).chain(files).collect()
}

type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|about| Ok((about.modified()?, about.len()))).ok()
}

/// Polls a file by its name, so it follows an editor that saves by renaming.
pub struct Watch {
    pub path: PathBuf,
    /// The file's time and size when it was last loaded.
    read: Stamp,
    /// The same at the last poll.
    seen: Stamp,
    polled: Instant,
}

impl Watch {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), read: stamp(path), seen: stamp(path), polled: Instant::now() }
    }

    /// Whether the file has changed, and has then stayed the same for one poll, so that it is not half written.
    pub fn has_changed(&mut self) -> bool {
        if self.polled.elapsed() < POLL_PERIOD / 2 {
            return false;
        }
        let now = stamp(&self.path);
        self.polled = Instant::now();
        std::mem::replace(&mut self.seen, now) == now && now.is_some() && std::mem::replace(&mut self.read, now) != now
    }
}

/// Saves a scene beside its own file, so that the files that it names are found, under a name that replaces nothing.
pub fn save(scene: &Scene) -> Result<PathBuf> {
    let own = scene.file().map_or_else(|| scene.folder().join(scene.name()), Path::to_owned);
    let stem = own.file_stem().unwrap_or_default().to_string_lossy();
    let mut names = (1..).map(|number| own.with_file_name(format!("{stem}-tuned-{number}.toml")));
    let path = names.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    write_atomically(&path, |file| file.write_all(scene.to_toml().as_bytes())).map(|()| path)
}
