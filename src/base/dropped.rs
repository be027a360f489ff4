//! The only files that there are in a browser: those that the page has handed over.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;

thread_local! {
    static FILES: RefCell<BTreeMap<OsString, Vec<u8>>> = RefCell::default();
}

/// Lets scenes and models read `bytes` as the file of this name, in any folder. They can read nothing else, and fetch nothing.
pub fn provide_file(name: &str, bytes: Vec<u8>) {
    FILES.with_borrow_mut(|files| files.insert(name.into(), bytes));
}

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = FILES.with_borrow(|files| files.get(path.file_name()?).cloned());
    bytes.ok_or_else(|| io::Error::other("a page has only the files that are dropped on it"))
}
