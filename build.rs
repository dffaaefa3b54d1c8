//! Tells Cargo about embedded folders, names the keeper's build, and has the binary linked so that it starts quickly.
//!
//! Every keeper and every `hooks feed` is a fresh start, and most of a start is the dynamic loader's
//! work and page faults.

use std::collections::BTreeSet;
use std::env::var;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKED_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// Links only with glibc 2.36 or later, the first that can load packed relocations. Linkers pack them for any glibc.
const NEEDS_PACKING_GLIBC: &str = r#"unsafe extern "C" { safe fn arc4random() -> u32; } fn main() { arc4random(); }"#;
const ANY_PROGRAM: &str = "fn main() {}";
/// Spares each start one shared library.
const OWN_UNWINDER: &str = "-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state";
const HOT_FUNCTIONS: &str = "hot-functions.txt";
/// All that a keeper runs, below `src/platform`.
#[rustfmt::skip]
const KEEPER_SOURCES: [&str; 14] = [
    "control.rs", "decisions/keeper.rs", "folder.rs", "identity.rs", "keeper.rs", "keeping.rs", "leftovers.rs", "linux",
    "macos", "sandbox", "signals.rs", "system.rs", "tracking.rs", "tree.rs",
];

fn main() {
    // Cargo sees edits to embedded files by itself, but not files that are added or removed.
    for embedded in ["sdk/happy-plugins/src", "sdk/connect/src", "sdk/template", "web", "examples", "agents"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
    let mut digest = DefaultHasher::new();
    for part in KEEPER_SOURCES {
        let source = format!("src/platform/{part}");
        println!("cargo::rerun-if-changed={source}");
        absorb(source.as_ref(), &mut digest);
    }
    println!("cargo::rustc-env=KEEPER_SOURCE={:016x}", digest.finish());
    // The rest is for the linkers of Linux.
    if !var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        return;
    }
    let scratch = PathBuf::from(var("OUT_DIR").expect("Cargo names a folder"));
    let has_glibc = var("CARGO_CFG_TARGET_ENV").is_ok_and(|libc| libc == "gnu");
    if has_glibc && links_with(NEEDS_PACKING_GLIBC, PACKED_RELOCATIONS, &scratch) {
        println!("cargo::rustc-link-arg-bins={PACKED_RELOCATIONS}");
    }
    if var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
        let script = scratch.join("hot.ld");
        fs::write(&script, hot_section()).expect("Cargo's folder can be written");
        for argument in [OWN_UNWINDER.to_owned(), format!("-T{}", script.display())] {
            if links_with(ANY_PROGRAM, &argument, &scratch) {
                println!("cargo::rustc-link-arg-bins={argument}");
            }
        }
    }
}

/// A linker script that puts the functions of everyday work side by side. The kernel maps code in runs of 64 KiB,
/// so the same functions scattered among the rest would bring in most of the binary.
///
/// The hash that ends a symbol tells apart the copies of a generic function, and changes with the compiler and the
/// dependencies. So the very symbols come first, and then all that have the same names.
fn hot_section() -> String {
    let list = fs::read_to_string(HOT_FUNCTIONS).expect("the list of hot functions can be read");
    let mut exact = String::new();
    let mut alike = String::new();
    let mut names = BTreeSet::new();
    for line in list.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line.starts_with('#') {
            exact += ") *(";
            alike += ") *(";
        } else if let Some((name, _)) = line.rsplit_once("17h").filter(|(_, hash)| hash.len() == 16) {
            exact += &rule(&format!("{line}*"));
            if names.insert(name) {
                alike += &rule(&format!("{name}17h*"));
            }
        } else {
            exact += &rule(line);
        }
    }
    format!("SECTIONS {{ .text.hot : {{ *crt*.o(.text {exact} {alike}) }} }} INSERT BEFORE .text;")
}

fn rule(pattern: &str) -> String {
    format!(" .text.{pattern} .text.unlikely.{pattern}\n")
}

/// Whether the linker that this build uses links a program with an argument. Not all of them read a script.
fn links_with(program: &str, argument: &str, scratch: &Path) -> bool {
    let source = scratch.join("probe.rs");
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut rustc = Command::new(var("RUSTC").expect("Cargo names the compiler"));
    rustc.args(flags.split_terminator('\x1f')).args(var("TARGET").map(|target| format!("--target={target}")));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}"))).arg(format!("-Clink-arg={argument}"));
    rustc.arg("--out-dir").args([scratch, &source]);
    fs::write(&source, program).and_then(|()| rustc.output()).is_ok_and(|built| built.status.success())
}

fn absorb(path: &Path, digest: &mut DefaultHasher) {
    match fs::read_dir(path) {
        Ok(entries) => {
            let sorted: BTreeSet<_> = entries.flatten().map(|entry| entry.path()).collect();
            for path in sorted {
                absorb(&path, digest);
            }
        }
        Err(_) => digest.write(&fs::read(path).expect("the keeper's source can be read")),
    }
}
