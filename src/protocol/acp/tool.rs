//! A tool call as an agent reports it, piece by piece.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::SERVER;
use crate::util::json::{Lenient, merged};

/// What agents put before the name of one of Mainstay's tools.
const PREFIXES: [&str; 4] = ["mcp__mainstay__", "mcp_mainstay_", "mainstay: ", "mainstay_"];

/// The members of a `tool_call` with those of its updates laid over them.
#[derive(Clone)]
pub struct Report(Value);

impl Default for Report {
    fn default() -> Self {
        Self(Map::new().into())
    }
}

impl Report {
    /// For a call that Mainstay saw and the agent did not mention.
    pub fn of(name: &str, arguments: Value) -> Self {
        Self(json!({"name": name, "rawInput": arguments}))
    }

    pub fn absorb(&mut self, update: Map<String, Value>) {
        for (key, value) in update.into_iter().filter(|(_, value)| !value.is_null()) {
            if key != "_meta" {
                self.0[&key] = value;
                continue;
            }
            // Qwen learns a call's real name late. Other members of `_meta` are whole only the first time.
            let name = value.get("toolName").cloned();
            self.0[&key] = merged(value, self.0[&key].take());
            if let Some(name) = name {
                self.0[&key]["toolName"] = name;
            }
        }
    }

    /// Takes the MCP result of a call that the agent did not report. With none, the call has failed.
    pub fn finish(&mut self, result: Option<Value>) {
        let has_failed = result.as_ref().is_none_or(|result| result["isError"] == true);
        self.0["status"] = if has_failed { "failed" } else { "completed" }.into();
        self.0["rawOutput"] = result.unwrap_or_default();
    }

    pub fn status(&self) -> &str {
        self.0["status"].text()
    }

    /// `read`, `edit`, `execute` and so on.
    pub fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or("other")
    }

    pub fn title(&self) -> &str {
        self.0["title"].text()
    }

    fn own_name(&self) -> Option<&str> {
        ["/name", "/_meta/claudeCode/toolName", "/_meta/toolName"].iter().find_map(|at| self.0.pointer(at)?.as_str())
    }

    /// The server and tool of an MCP call, from an agent that names them apart.
    fn server_and_tool(&self) -> Option<(&str, &str)> {
        let input = &self.0["rawInput"];
        let gemini = &self.0["_meta"]["gemini-cli"]["mcp"];
        let codex =
            (self.0["_meta"]["is_mcp_tool_call"] == true).then(|| (input["server"].text(), input["tool"].text()));
        codex.or(gemini["server_name"].as_str().zip(gemini["tool_name"].as_str()))
    }

    /// A model can choose the title of a command or a file, so those are never taken for MCP calls.
    fn could_be_mcp(&self) -> bool {
        self.kind() == "other" || self.server_and_tool().is_some()
    }

    /// Which of Mainstay's tools this is, if it is one.
    pub fn mainstay_tool(&self) -> Option<&str> {
        if let Some((server, tool)) = self.server_and_tool() {
            return (server == SERVER).then_some(tool);
        }
        let name = self.own_name().unwrap_or(self.title());
        PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).filter(|_| self.could_be_mcp())
    }

    /// Whether this could be the agent's report of that call to the MCP endpoint. Some agents
    /// report no arguments, and most change the punctuation of names.
    pub fn could_be(&self, tool: &str, arguments: &Value) -> bool {
        let plain = |name: &str| name.split('(').next().unwrap_or(name).replace(['-', '.'], "_");
        let reported = self.arguments();
        let is_unknown = reported.as_object().is_some_and(Map::is_empty);
        self.could_be_mcp() && plain(self.name()).ends_with(&plain(tool)) && (is_unknown || reported == *arguments)
    }

    pub fn name(&self) -> &str {
        let by_server = self.server_and_tool().map(|(_, tool)| tool);
        let title = Some(self.title()).filter(|title| !title.is_empty() && self.kind() != "execute");
        self.mainstay_tool().or(by_server).or(self.own_name()).or(title).unwrap_or(self.kind())
    }

    pub fn arguments(&self) -> Value {
        let input = &self.0["rawInput"];
        let is_wrapped = self.0["_meta"]["is_mcp_tool_call"] == true;
        match if is_wrapped { &input["arguments"] } else { input } {
            Value::Null => Map::new().into(),
            arguments => arguments.clone(),
        }
    }

    pub fn edits(&self) -> impl Iterator<Item = Edit<'_>> {
        let diffs = self.0["content"].items().iter().filter(|entry| entry["type"] == "diff");
        diffs.map(|diff| Edit { path: diff["path"].text(), old: diff["oldText"].as_str(), new: diff["newText"].text() })
    }

    /// Takes the arguments that reached the endpoint, for an agent that reports none.
    pub fn complete(&mut self, arguments: &Value) {
        if self.arguments() != *arguments && self.server_and_tool().is_none() || self.0["rawInput"].is_null() {
            self.0["rawInput"] = arguments.clone();
        }
    }

    /// The files that it says it touches.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let entries = self.0["locations"].items().iter().chain(self.0["content"].items());
        entries.filter_map(|entry| entry["path"].as_str()).map(Path::new)
    }

    pub fn command(&self) -> Option<String> {
        if self.kind() != "execute" || self.could_be_mcp() {
            return None;
        }
        let command = &self.0["rawInput"]["command"];
        let words = command.as_array().and_then(|words| shlex::try_join(words.iter().map(Lenient::text)).ok());
        Some(words.unwrap_or_else(|| command.as_str().unwrap_or(self.title()).to_owned()))
    }

    /// The folders that a command's arguments ask for, each with its argument's name.
    pub fn folders(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let input = &self.0["rawInput"];
        ["cwd", "workdir", "dir_path", "directory"].into_iter().filter_map(|key| Some((key, input[key].as_str()?)))
    }

    /// Whether its text is all there is to a command: it asks for no other folder, and not to leave a sandbox.
    pub fn is_plain_command(&self, cwd: &Path) -> bool {
        let input = &self.0["rawInput"];
        // Without the command among its arguments there is only a title, which may be any summary of it.
        !input["command"].is_null()
            && input["dangerouslyDisableSandbox"] != true
            && self.folders().all(|(_, folder)| cwd.join(folder) == cwd)
    }

    pub fn is_edit(&self) -> bool {
        self.kind() == "edit" && !self.could_be_mcp()
    }

    pub fn output(&self) -> String {
        let raw = &self.0["rawOutput"];
        let blocks = self.0["content"].items().iter().map(|entry| &entry["content"]);
        let blocks = blocks.chain(raw["result"]["content"].items()).chain(raw["content"].items());
        let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        let plain = [raw, &raw["formatted_output"], &raw["output"], &raw["error"]["message"], &raw["error"]];
        match plain.into_iter().find_map(Value::as_str) {
            _ if !texts.is_empty() => texts.join("\n"),
            Some(text) => text.to_owned(),
            None if raw.is_null() => String::new(),
            None => raw.to_string(),
        }
    }
}

/// A change to one file.
pub struct Edit<'a> {
    pub path: &'a str,
    /// `None` for a new file.
    pub old: Option<&'a str>,
    pub new: &'a str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_tools_are_known_in_each_agents_spelling_and_a_command_cannot_pose_as_one() {
        let codex = |server| json!({"kind": "execute", "rawInput": {"server": server, "tool": "t"}, "_meta": {"is_mcp_tool_call": true}});
        for (report, expected) in [
            (json!({"kind": "other", "name": "mcp__mainstay__t"}), Some("t")),
            (json!({"kind": "other", "title": "mainstay_t"}), Some("t")),
            (
                json!({"title": "t(q: 1)", "_meta": {"gemini-cli": {"mcp": {"server_name": "mainstay", "tool_name": "t"}}}}),
                Some("t"),
            ),
            (codex("mainstay"), Some("t")),
            (codex("other"), None),
            (json!({"kind": "execute", "title": "mainstay_t; rm -r ."}), None),
            (json!({"kind": "other", "name": "Task", "title": "mcp__mainstay__t"}), None),
        ] {
            assert_eq!(Report(report.clone()).mainstay_tool(), expected, "{report}");
        }
    }
}
