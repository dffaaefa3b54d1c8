//! Holds the code to the layout that `docs/architecture.md` describes.

use std::path::{Path, PathBuf};

/// A folder imports only from those after it.
const LAYERS: [&str; 13] = [
    "cli", "daemon", "http", "gateway", "actors", "wire", "store", "agents", "domain", "protocol", "config",
    "platform", "util",
];

/// Each crate may be named only in these folders.
const CONFINED: [(&str, &[&str]); 6] = [
    ("actix", &["daemon", "http", "gateway", "actors"]),
    ("actix_web", &["daemon", "http"]),
    // An agent may keep its transcripts in a database of its own.
    ("rusqlite", &["store", "agents"]),
    ("libc", &["platform"]),
    ("nix", &["platform"]),
    ("rustix", &["platform"]),
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// The files of a layer in which a path begins with `prefix`.
fn naming(layer: &str, prefix: &str) -> Vec<PathBuf> {
    let is_part_of_name = |character: char| character.is_alphanumeric() || "_:".contains(character);
    let mut files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
    files.retain(|file| {
        let code = std::fs::read_to_string(file).unwrap();
        code.split(|character| !is_part_of_name(character)).any(|path| path.starts_with(prefix))
    });
    files
}

#[test]
fn imports_point_down() {
    for (position, layer) in LAYERS.iter().enumerate() {
        for higher in &LAYERS[..position] {
            let files = naming(layer, &format!("crate::{higher}"));
            assert!(files.is_empty(), "{layer} is below {higher}, but these import it: {files:?}");
        }
    }
}

#[test]
fn frameworks_and_system_calls_stay_in_their_folders() {
    for (name, allowed) in CONFINED {
        for layer in LAYERS.iter().filter(|layer| !allowed.contains(layer)) {
            let files = naming(layer, &format!("{name}::"));
            assert!(files.is_empty(), "only {allowed:?} may use {name}, but these do: {files:?}");
        }
    }
}
