//! The keeper alone. The daemon runs one for each child, and this starts with far less memory than `mainstay` does.

use std::process::ExitCode;

fn main() -> ExitCode {
    mainstay::keep()
}
