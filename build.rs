//! Cargo sees edits to embedded files by itself, but not files that are added or removed.

fn main() {
    for embedded in ["sdk/happy-plugins/src", "examples", "agents"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
}
