//! Which of the things that Git ignores can be made again, and so may go with a worktree.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::util::files;

/// Folders that belong to a package manager, an interpreter or a bundler. `build`, `dist` and `out` are not among
/// them, since people also keep their own results under those names.
const NAMES: [&str; 20] = [
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".astro",
    ".angular",
    ".turbo",
    ".parcel-cache",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".gradle",
    ".dart_tool",
    ".zig-cache",
    ".stack-work",
];
/// Files that a tool leaves at the top of a folder that it has made.
const MARKERS: [&str; 2] = ["pyvenv.cfg", "CMakeCache.txt"];
/// How a `CACHEDIR.TAG` has to begin, by the Cache Directory Tagging Specification.
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
/// How far below an ignored folder one looks for a file that is in no such folder.
const DEEPEST: usize = 8;
/// A larger file is taken for work without being read.
const LARGEST_COMPARED: u64 = 64 << 20;

/// Whether nothing is lost with an ignored path, which is relative to the worktree.
pub fn is_expendable(worktree: &Path, ignored: &Path) -> bool {
    // A folder that ignores its own content, as a virtual environment does, is reported file by file.
    let mut above = ignored.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    above.any(|folder| ignores_itself(&worktree.join(folder))) || holds_nothing_else(&worktree.join(ignored), DEEPEST)
}

/// Whether `original` has all that is at `path`: the same file, or a folder with the same files.
pub fn is_copy(path: &Path, original: &Path) -> bool {
    let Ok(found) = path.symlink_metadata() else { return false };
    if found.is_symlink() {
        return path.canonicalize().is_ok_and(|real| original.canonicalize().is_ok_and(|other| real == other));
    }
    if found.is_dir() {
        let is_there = |entry: &std::fs::DirEntry| is_copy(&entry.path(), &original.join(entry.file_name()));
        return files::entries(path).is_ok_and(|entries| entries.iter().all(is_there));
    }
    // A link from the original to this file would lead nowhere afterwards.
    let is_other = original.canonicalize().is_ok_and(|real| real != path);
    let content = |file| files::read(file, LARGEST_COMPARED).ok();
    is_other && content(original).is_some_and(|theirs| content(path) == Some(theirs))
}

fn ignores_itself(folder: &Path) -> bool {
    let rules = files::read_text(&folder.join(".gitignore"), 4096).unwrap_or_default();
    rules.lines().any(|rule| rule.trim() == "*") && is_rebuilt(folder)
}

fn holds_nothing_else(path: &Path, depth: usize) -> bool {
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        // Python's compiled files are often ignored one by one, and not by their folder.
        return path.parent().is_some_and(|folder| folder.ends_with("__pycache__"));
    }
    is_rebuilt(path)
        || depth > 0
            && files::entries(path)
                .is_ok_and(|entries| entries.iter().all(|entry| holds_nothing_else(&entry.path(), depth - 1)))
}

fn is_rebuilt(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    NAMES.contains(&&*name)
        || name.ends_with(".egg-info")
        || MARKERS.iter().any(|marker| folder.join(marker).is_file())
        || is_tagged(&folder.join("CACHEDIR.TAG"))
}

fn is_tagged(tag: &Path) -> bool {
    let mut start = [0; CACHE_SIGNATURE.len()];
    tag.is_file() && File::open(tag).and_then(|mut tag| tag.read_exact(&mut start)).is_ok() && start == *CACHE_SIGNATURE
}
