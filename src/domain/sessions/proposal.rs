//! What an agent asks to do with a tool of its own, in the parts that a person reads.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::permission::LONGEST_SHOWN;
use super::presentation;
use super::transcript::FileDiff;
use crate::protocol::acp::tool::{Edit, Report};

/// A command or an edit, as it was when its review began.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    /// Where it would run.
    pub folder: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Whole diffs.
    pub files: Vec<FileDiff>,
    /// The arguments that none of the above shows.
    pub other_arguments: Map<String, Value>,
}

impl Proposal {
    /// `None` for any other call, and for one that is too large. The review's text is then all that there is.
    pub fn of(call: &Report, cwd: &Path) -> Option<Self> {
        let command = call.command();
        let edits: Vec<_> = call.edits().collect();
        if command.is_none() && (edits.is_empty() || !call.is_edit()) {
            return None;
        }
        let Value::Object(mut arguments) = call.arguments() else { return None };
        let mut folder = cwd.to_owned();
        if command.is_some() {
            arguments.shift_remove("command");
            if let Some((key, named)) = call.folders().next() {
                folder = cwd.join(named);
                arguments.shift_remove(key);
            }
        }
        arguments.retain(|_, value| !value.as_str().is_some_and(|text| edits.iter().any(|edit| shows(edit, text))));
        let proposal = Self { folder, command, files: presentation::whole_diffs(call), other_arguments: arguments };
        serde_json::to_vec(&proposal).is_ok_and(|json| json.len() <= 4 * LONGEST_SHOWN).then_some(proposal)
    }
}

fn shows(edit: &Edit, argument: &str) -> bool {
    argument == edit.path || argument == edit.new || Some(argument) == edit.old
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn proposal(call: Value) -> Value {
        let mut report = Report::default();
        report.absorb(call.as_object().unwrap().clone());
        json!(Proposal::of(&report, Path::new("/ship")))
    }

    #[test]
    fn a_command_has_its_own_folder_and_hides_no_argument() {
        let input = json!({"command": "make", "workdir": "hold", "dangerouslyDisableSandbox": true});
        assert_eq!(
            proposal(json!({"kind": "execute", "rawInput": input})),
            json!({"folder": "/ship/hold", "command": "make", "files": [], "otherArguments": {"dangerouslyDisableSandbox": true}})
        );
    }

    #[test]
    fn an_edit_keeps_the_arguments_that_its_diff_does_not_show() {
        let diff = json!({"type": "diff", "path": "a", "oldText": "one", "newText": "two"});
        let input = json!({"file_path": "a", "old_string": "one", "new_string": "three", "replace_all": true});
        let shown = proposal(json!({"kind": "edit", "content": [diff], "rawInput": input}));
        assert_eq!(shown["otherArguments"], json!({"new_string": "three", "replace_all": true}));
        assert_eq!(proposal(json!({"kind": "other", "content": [diff]})), Value::Null);
    }
}
