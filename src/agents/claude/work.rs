//! Claude Code's own turns and background tasks. Its ACP adapter passes on those messages of the Agent SDK that a client
//! asks for.

use serde_json::{Value, json};

use crate::protocol::acp::work::{BackgroundTask, Work, WorkExtension};
use crate::util::json::Lenient;

const STATE: &str = "session_state_changed";
const TASKS: &str = "background_tasks_changed";

pub const EXTENSION: WorkExtension = WorkExtension { request, read };

fn request(meta: &mut Value) {
    let wanted = [STATE, TASKS].map(|subtype| json!({"type": "system", "subtype": subtype}));
    meta["claudeCode"]["emitRawSDKMessages"] = json!(wanted);
}

fn read(method: &str, params: &Value) -> Option<Work> {
    if method != "_claude/sdkMessage" {
        return None;
    }
    let message = &params["message"];
    match message["subtype"].text() {
        STATE if message["state"] == "idle" => Some(Work::Ended),
        STATE => Some(Work::Begun),
        TASKS => {
            // An ambient task is Claude's own housekeeping.
            let tasks = message["tasks"].items().iter().filter(|task| task["ambient"] != true);
            let task = |task: &Value| BackgroundTask {
                id: task["task_id"].text().to_owned(),
                description: task["description"].text().to_owned(),
            };
            Some(Work::Tasks(tasks.map(task).collect()))
        }
        _ => None,
    }
}
