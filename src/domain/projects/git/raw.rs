//! Git's lists of paths, as `-z` has them. A path is bytes, which need not be UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub const SUBMODULE_MODE: &str = "160000";

pub fn fields(listed: &[u8]) -> impl Iterator<Item = &[u8]> {
    listed.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub fn path(field: &[u8]) -> &Path {
    OsStr::from_bytes(field).as_ref()
}

pub fn paths(listed: &[u8]) -> impl Iterator<Item = &Path> {
    fields(listed).map(path)
}

/// Adds an item to a list that Git is to read: some text, and then a path.
pub fn push(list: &mut Vec<u8>, before: &str, path: &Path) {
    list.extend([before.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat());
}

/// One line of `diff --raw`.
#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    /// The former path of a file that was renamed.
    pub from: Option<PathBuf>,
    /// Git's letter, such as `A` or `D`.
    pub status: char,
    pub old_mode: String,
    pub new_mode: String,
    pub old_object: String,
}

/// Takes the entries that the fields begin with, and leaves what follows them.
pub fn entries<'a>(fields: &mut std::iter::Peekable<impl Iterator<Item = &'a [u8]>>) -> Vec<Entry> {
    let mut next = || {
        let heading = String::from_utf8_lossy(&fields.next_if(|field| field.starts_with(b":"))?[1..]);
        let [old_mode, new_mode, old_object, _, status] = heading.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let status = status.chars().next()?;
        let from = if status == 'R' { Some(path(fields.next()?).to_owned()) } else { None };
        Some(Entry {
            path: path(fields.next()?).to_owned(),
            from,
            status,
            old_mode: old_mode.to_owned(),
            new_mode: new_mode.to_owned(),
            old_object: old_object.to_owned(),
        })
    };
    std::iter::from_fn(&mut next).collect()
}
