//! Hooks and bridges alone. Agents start these all the time, and this loads in half the time that `mainstay` takes.

use std::process::ExitCode;

fn main() -> ExitCode {
    mainstay::link()
}
