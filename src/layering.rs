//! Holds the code to the layout that `docs/architecture.md` describes.

use std::path::{Path, PathBuf};

/// A folder imports only from those after it.
const LAYERS: [&str; 13] = [
    "cli", "daemon", "http", "gateway", "actors", "wire", "store", "agents", "domain", "protocol", "config",
    "platform", "util",
];

/// Each crate may be named only in these folders.
const CONFINED: [(&str, &[&str]); 7] = [
    ("actix", &["daemon", "http", "gateway", "actors"]),
    ("actix_web", &["daemon", "http"]),
    // An agent may keep its transcripts in a database of its own.
    ("rusqlite", &["store", "agents"]),
    ("libc", &["platform"]),
    ("nix", &["platform"]),
    ("rustix", &["platform"]),
    ("std::os::linux", &["platform"]),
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

/// The files below `src`, other than this one and those in `except`, whose code has one of these texts.
fn containing(texts: &[&str], except: &[&str]) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = sources(&root);
    files.retain(|file| !except.iter().chain(&["layering.rs"]).any(|excepted| file.starts_with(root.join(excepted))));
    files.retain(|file| {
        let code = std::fs::read_to_string(file).unwrap();
        let mut lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        lines.any(|line| texts.iter().any(|text| line.contains(text)))
    });
    files
}

#[test]
fn one_file_chooses_the_system() {
    let choices = ["target_os", "target_vendor", "target_family", "consts::OS"];
    let mut files = containing(&choices, &["platform/mod.rs"]);
    // Only Linux has a choice of C libraries.
    files.extend(containing(&["target_env"], &["platform/linux"]));
    assert!(files.is_empty(), "these ask which system this is: {files:?}");
}

#[test]
fn what_is_particular_to_a_system_stays_in_its_folder() {
    let of_linux = ["\"/proc", "\"systemctl", "xdg-open", "sd_notify", "landlock::", "seccompiler::"];
    let of_macos = ["Library/", "launchctl", "osascript", "sandbox-exec"];
    for (folder, texts) in [("platform/linux", &of_linux[..]), ("platform/macos", &of_macos)] {
        let files = containing(texts, &[folder]);
        assert!(files.is_empty(), "only {folder} may name {texts:?}, but these do: {files:?}");
    }
}
