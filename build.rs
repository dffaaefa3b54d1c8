//! Tells Cargo about embedded folders, names the keeper's build, and has the binary linked so that it starts quickly.
//!
//! Every keeper and every `hooks feed` is a fresh start of this binary, and most of a start is the
//! dynamic loader's work.

use std::collections::BTreeSet;
use std::env::var;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::process::Command;

/// The first that can load packed relocations.
const PACKING_GLIBC: (u32, u32) = (2, 36);

fn main() {
    // Cargo sees edits to embedded files by itself, but not files that are added or removed.
    for embedded in ["sdk/happy-plugins/src", "sdk/connect/src", "sdk/template", "web", "examples", "agents"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
    let mut digest = DefaultHasher::new();
    for source in ["src/process/control.rs", "src/process/keeper.rs", "src/process/sandbox", "src/process/tree.rs"] {
        println!("cargo::rerun-if-changed={source}");
        absorb(source.as_ref(), &mut digest);
    }
    println!("cargo::rustc-env=KEEPER_SOURCE={:016x}", digest.finish());
    // Only a binary for this very machine can go by what this machine has.
    if var("TARGET") == var("HOST") && glibc().is_some_and(|version| version >= PACKING_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn absorb(path: &Path, digest: &mut DefaultHasher) {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .collect::<BTreeSet<_>>()
            .iter()
            .for_each(|it| absorb(it, digest)),
        Err(_) => digest.write(&fs::read(path).expect("the keeper's source can be read")),
    }
}

fn glibc() -> Option<(u32, u32)> {
    let printed = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = printed.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
