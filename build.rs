//! Tells Cargo about embedded folders, and has the binary linked so that it starts quickly.
//!
//! Every keeper and every `hooks feed` is a fresh start of this binary, and most of a start is the
//! dynamic loader's work.

use std::env::var;
use std::process::Command;

/// The first that can load packed relocations.
const PACKING_GLIBC: (u32, u32) = (2, 36);

fn main() {
    // Cargo sees edits to embedded files by itself, but not files that are added or removed.
    for embedded in ["sdk/happy-plugins/src", "sdk/connect/src", "sdk/template", "web", "examples", "agents"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
    // Only a binary for this very machine can go by what this machine has.
    if var("TARGET") == var("HOST") && glibc().is_some_and(|version| version >= PACKING_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc() -> Option<(u32, u32)> {
    let printed = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = printed.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
