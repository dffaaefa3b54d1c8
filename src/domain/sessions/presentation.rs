//! How the calls that an agent reports are shown in a transcript and in a review.

use std::time::Duration;

use serde_json::{Map, Value, json};
use similar::{ChangeTag, TextDiff};

use super::transcript::{Block, DiffLine, Exploration, FileChange, FileDiff, Hunk, LineChange, Presentation};
use crate::protocol::acp::tool::{Edit, Report};
use crate::util::text;

/// How much of a tool's output is kept in the transcript. The agent has all of it.
const LONGEST_OUTPUT: usize = 64 << 10;
const LONGEST_NAME: usize = 500;
/// Past this, a diff is still right but no longer the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(50);

/// How much of a diff is given.
#[derive(Clone, Copy)]
struct Extent {
    lines: usize,
    line_length: usize,
}

impl Extent {
    const WHOLE: Self = Self { lines: usize::MAX, line_length: usize::MAX };
    const IN_TRANSCRIPT: Self = Self { lines: 4000, line_length: 2000 };
}

pub fn tool_name(report: &Report) -> String {
    text::shorten(report.name(), LONGEST_NAME)
}

pub fn call_block(report: &Report, id: &str) -> Block {
    let explores = |operation| Some(Presentation::Exploration { operations: vec![operation] });
    let presentation = match (report.command(), report.kind(), report.paths().next()) {
        (Some(command), ..) => Some(Presentation::ExecCommand { command, output: None }),
        (_, "read", Some(path)) => explores(Exploration::Read { name: path.to_string_lossy().into_owned() }),
        (_, "search", _) => explores(Exploration::Search { command: report.title().to_owned() }),
        _ => None,
    };
    Block::ToolCall { id: id.to_owned(), name: tool_name(report), arguments: report.arguments(), presentation }
}

pub fn result_block(report: &Report, id: &str) -> Block {
    let output = report.output();
    let is_command = report.command().is_some();
    let display = text::shorten(unfenced(&output).filter(|_| is_command).unwrap_or(&output), LONGEST_OUTPUT);
    let files = diffs(report, Extent::IN_TRANSCRIPT);
    let presentation = if files.is_empty() {
        report.command().map(|command| Presentation::ExecCommand { command, output: Some(display.clone()) })
    } else {
        Some(Presentation::FileDiff { files })
    };
    Block::ToolResult {
        tool_call_id: id.to_owned(),
        tool_name: tool_name(report),
        display,
        rendered: Vec::new(),
        is_error: (report.status() == "failed").then_some(true),
        presentation,
    }
}

/// The inside of a text that is one code fence. Claude Code sends a command's output so, for clients that show Markdown.
fn unfenced(output: &str) -> Option<&str> {
    let (opening, rest) = output.split_once('\n')?;
    let (inside, fence) = rest.trim_end().rsplit_once('\n')?;
    let is_fence = fence.len() >= 3 && fence.bytes().all(|byte| byte == b'`');
    (is_fence && opening.starts_with(fence) && !inside.lines().any(|line| line.starts_with(fence))).then_some(inside)
}

/// What a review is shown as the call's arguments. Some agents describe an edit by its diffs alone.
pub fn particulars(report: &Report) -> Value {
    let arguments = report.arguments();
    if !arguments.as_object().is_some_and(Map::is_empty) {
        return arguments;
    }
    let files = whole_diffs(report);
    if files.is_empty() { arguments } else { json!({"files": files}) }
}

pub fn whole_diffs(report: &Report) -> Vec<FileDiff> {
    diffs(report, Extent::WHOLE)
}

fn diffs(report: &Report, extent: Extent) -> Vec<FileDiff> {
    report.edits().map(|edit| diff(&edit, extent)).collect()
}

fn diff(edit: &Edit, extent: Extent) -> FileDiff {
    let changes = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(edit.old.unwrap_or_default(), edit.new);
    let mut hunks = Vec::new();
    let mut room = extent.lines;
    for group in changes.grouped_ops(3) {
        let mut lines = Vec::new();
        for change in group.iter().flat_map(|operation| changes.iter_changes(operation)).take(room) {
            let kind = match change.tag() {
                ChangeTag::Insert => LineChange::Add,
                ChangeTag::Delete => LineChange::Delete,
                ChangeTag::Equal => LineChange::Context,
            };
            let text = text::shorten(change.value().trim_end_matches(['\n', '\r']), extent.line_length);
            lines.push(DiffLine { kind, text });
        }
        let Some(first) = group.first().filter(|_| !lines.is_empty()) else { break };
        room -= lines.len();
        hunks.push(Hunk { old_start: first.old_range().start + 1, new_start: first.new_range().start + 1, lines });
    }
    let kind = if edit.old.is_some() { FileChange::Update } else { FileChange::Add };
    FileDiff { path: edit.path.to_owned(), kind, hunks }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fence_around_all_of_an_output_is_taken_off() {
        for (output, expected) in [
            ("```console\none\ntwo\n```", Some("one\ntwo")),
            ("````\n```\n````\n", Some("```")),
            ("```\none\n```\nand\n```\ntwo\n```", None),
            ("See:\n```\none\n```", None),
        ] {
            assert_eq!(unfenced(output), expected, "{output}");
        }
    }

    #[test]
    fn a_diff_is_cut_for_the_transcript_and_whole_for_a_review() {
        let new = "line\n".repeat(5000);
        let edit = Edit { path: "a.txt", old: None, new: &new };
        let lines = |extent| diff(&edit, extent).hunks.iter().map(|hunk| hunk.lines.len()).sum::<usize>();
        assert_eq!(lines(Extent::IN_TRANSCRIPT), 4000);
        assert_eq!(lines(Extent::WHOLE), 5000);
    }
}
