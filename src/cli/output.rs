//! Printing. Colour reaches only a terminal, and text from children is made harmless on the way.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::platform::terminal::Size;
use crate::util::text;
use crate::util::time::{self, Millis};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Prints text that is ours, or that has been through [`styled`] or [`text::printable`].
///
/// A reader that has left, as `head` does, changes neither what the command does nor its exit code.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let mut text = text.to_string();
    // Stripped as a whole, so that a table is one write.
    if anstream::AutoStream::choice(&stdout) == anstream::ColorChoice::Never {
        text = anstream::adapter::strip_str(&text).to_string();
    }
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Prints anyone's text, ending in a newline.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    let text = text::printable(text.as_ref());
    print(format_args!("{}\n", text.strip_suffix('\n').unwrap_or(&text)))
}

/// Anyone's text, on one line, in a style.
pub fn styled(style: Style, text: impl AsRef<str>) -> String {
    format!("{style}{}{style:#}", text::one_line(text.as_ref()))
}

/// What a command has to say: the JSON if that was asked for, or else the text.
pub fn report(as_json: bool, value: &impl Serialize, text: impl AsRef<str>) -> Result<()> {
    if as_json { json(value) } else { say(text) }
}

/// Anyone's text on stderr, for what is not the command's result.
pub fn aside(style: Style, text: impl AsRef<str>) {
    // There is nowhere to report that stderr is closed.
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", text::printable(text.as_ref()).trim_end());
}

/// Asks on stderr, and reads the answer from stdin. Anything but yes is no.
pub fn confirmed(question: &str) -> Result<bool> {
    eprint!("{question} [y/N] ");
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// The style for the status of a session, a workspace or a workflow.
pub fn tone(status: &str) -> Style {
    match status {
        "running" | "ready" => GOOD,
        "error" | "failed" | "missing" => BAD,
        "kept" => WARN,
        "aborted" | "stopped" | "archived" => DIM,
        _ => PLAIN,
    }
}

pub fn tilde(path: &str, home: &std::path::Path) -> String {
    std::path::Path::new(path).strip_prefix(home).map_or(path.to_owned(), |rest| format!("~/{}", rest.display()))
}

/// How long ago a time was.
pub fn age(at: Millis) -> String {
    time::span(time::now().saturating_sub(at))
}

/// The name that a plain variant, such as a status, has on the wire.
pub fn word(variant: impl Serialize) -> String {
    fmt::from_fn(|formatter| variant.serialize(formatter)).to_string()
}

/// One line of JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    let mut line = String::new();
    for c in serde_json::to_string(value)?.chars() {
        match c {
            // Only raw JSON has these, and only between tokens.
            '\n' | '\r' | '\t' => line.push(' '),
            // JSON lets the C1 controls stand unescaped, and terminals obey them.
            c if text::is_control(c) => line += &format!("\\u{:04x}", u32::from(c)),
            c => line.push(c),
        }
    }
    print(line + "\n")
}

pub struct Table {
    rows: Vec<Vec<(Style, String)>>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self { rows: vec![headings.iter().map(|heading| (DIM, (*heading).to_owned())).collect()] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = (Style, String)>) {
        self.rows.push(cells.into_iter().map(|(style, cell)| (style, text::one_line(&cell))).collect());
    }

    /// With `clip`, the last column is cut to fit the terminal.
    pub fn render(&self, clip: bool) -> String {
        let columns = self.rows[0].len();
        let width = |column: usize| self.rows.iter().map(|row| row[column].1.width() + 2).max().unwrap_or(0);
        let widths: Vec<_> = (0..columns - 1).map(width).collect();
        let terminal = Size::of_stdout().filter(|_| clip).map(|size| usize::from(size.columns));
        let room = terminal.map_or(usize::MAX, |terminal| terminal.saturating_sub(widths.iter().sum()).max(20));
        let line = |row: &Vec<(Style, String)>| {
            let used = row.iter().rposition(|(_, cell)| !cell.is_empty()).unwrap_or(0);
            let padded = row[..used]
                .iter()
                .zip(&widths)
                .map(|((style, cell), width)| format!("{style}{cell}{style:#}{}", " ".repeat(width - cell.width())));
            let (style, last) = &row[used];
            format!("{}{style}{}{style:#}\n", padded.collect::<String>(), text::shorten(last, room))
        };
        self.rows.iter().map(line).collect()
    }
}
