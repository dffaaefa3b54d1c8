//! The manual pages that packages carry, made from the definitions of the commands.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;

use super::help;

pub const MANUAL_COMMAND: &str = "write-manual";

/// Writes a page for each command into a folder that exists.
pub fn write(root: Command, folder: &Path, date: &str) -> Result<()> {
    write_pages(&help::with_examples(root.disable_help_subcommand(true)), folder, date)
        .with_context(|| format!("cannot write the manual to {}", folder.display()))
}

fn write_pages(command: &Command, folder: &Path, date: &str) -> std::io::Result<()> {
    let man = Man::new(command.clone()).source(format!("Mainstay {}", crate::VERSION)).manual("Mainstay").date(date);
    man.generate_to(folder)?;
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        write_pages(inner, folder, date)?;
    }
    Ok(())
}
