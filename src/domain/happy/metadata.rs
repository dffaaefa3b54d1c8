//! How the app is told of the machine and of a session. One known key of the wrong type makes it drop the whole record.
//!
//! The phone writes to both records too, so each is made from the one that the relay has. Their times stay as they are
//! unless something has changed, because a record is written only when it differs.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Member, Tree};
use crate::config::mode::Mode;
use crate::domain::projects::{Project, Workspace};
use crate::domain::sessions::activity::TaskStatus;
use crate::domain::sessions::{Row, Status};
use crate::platform::CONVENTIONS;
use crate::protocol::acp::options::{DEFAULT, Model, Offer};
use crate::protocol::happy::messages::{CLIENT_ID, SESSION_METHODS};
use crate::protocol::happy::relay::LARGEST_ATTACHMENT;
use crate::util::json::merged;
use crate::util::text;
use crate::util::time::Millis;

/// Of one kind. Some agents offer thousands, and a record has to fit in a frame.
const MOST_MODELS: usize = 100;
const MOST_KINDS: usize = 12;
const LONGEST_NAME: usize = 100;

/// Each with the app's kind for it, its name and what it allows.
const MODES: [(Mode, &str, &str, &str); 4] = [
    (Mode::Auto, "safe-yolo", "Auto", "Asks before anything that reaches further than the workspace"),
    (Mode::WorkspaceWrite, "default", "Workspace write", "Changes files only in the workspace"),
    (Mode::ReadOnly, "read-only", "Read only", "Changes nothing"),
    (Mode::FullAccess, "yolo", "Full access", "Does anything without asking"),
];

/// The computer that the daemon runs on.
#[derive(Clone)]
pub struct Host {
    pub name: String,
    pub home: PathBuf,
    pub state: PathBuf,
    pub machine_id: String,
    pub started_at: Millis,
}

/// An agent kind, which the app calls a provider.
pub struct Provider {
    pub id: String,
    pub name: String,
    pub offer: Offer,
}

impl Provider {
    fn describe(&self) -> Value {
        json!({"id": self.id, "kind": self.id, "name": self.name})
    }

    /// `wanted` comes first, whether or not the agent is known to offer it.
    fn models(&self, wanted: &str) -> Vec<Value> {
        let name = if wanted == DEFAULT { "Default" } else { wanted };
        let unlisted = Model { id: wanted.to_owned(), name: name.to_owned(), ..Model::default() };
        let first = self.offer.models.iter().find(|model| model.id == wanted).unwrap_or(&unlisted);
        let others = self.offer.models.iter().filter(|model| model.id != wanted);
        [first].into_iter().chain(others).take(MOST_MODELS).map(|model| self.describe_model(model)).collect()
    }

    fn describe_model(&self, model: &Model) -> Value {
        let name = text::shorten(&model.name, LONGEST_NAME);
        json!({
            "id": model.id,
            "code": model.id,
            "name": name,
            "value": name,
            "providerId": self.id,
            "providerKind": self.id,
            "providerName": self.name,
            "provider": self.describe(),
            "serviceTiers": [],
            "thinkingLevels": self.efforts(&model.id),
            "defaultThinkingLevel": DEFAULT,
        })
    }

    /// Never empty, since the app cannot start a model that has none.
    fn efforts(&self, model: &str) -> Vec<&str> {
        let offered = self.offer.model(model).and_then(|model| model.efforts.as_deref()).unwrap_or_default();
        [DEFAULT].into_iter().chain(offered.iter().map(String::as_str).filter(|effort| *effort != DEFAULT)).collect()
    }
}

fn client() -> Value {
    json!({"id": CLIENT_ID, "name": "Mainstay", "version": crate::VERSION})
}

fn modes(is_offered: impl Fn(Mode) -> bool) -> Vec<Value> {
    let offered = MODES.into_iter().filter(|(mode, ..)| is_offered(*mode));
    offered
        .map(|(code, kind, name, about)| json!({"code": code, "kind": kind, "value": name, "description": about}))
        .collect()
}

fn over(theirs: &Value, ours: Value) -> Value {
    if theirs.is_object() { merged(theirs.clone(), ours) } else { ours }
}

pub struct MachineView<'a> {
    pub host: &'a Host,
    /// Those that can be driven. The first is the default.
    pub providers: Vec<Provider>,
    pub default_mode: Mode,
    pub max_mode: Mode,
}

impl MachineView<'_> {
    pub fn metadata(&self, theirs: &Value) -> Value {
        let Host { name, home, state, started_at, .. } = self.host;
        let providers = &self.providers[..self.providers.len().min(MOST_KINDS)];
        let models = providers.iter().flat_map(|provider| provider.models(provider.offer.default_model()));
        let mut ours = json!({
            "host": name,
            "platform": CONVENTIONS.name,
            "happyCliVersion": crate::VERSION,
            "homeDir": home.to_string_lossy(),
            "happyHomeDir": state.to_string_lossy(),
            "happyLibDir": state.to_string_lossy(),
            "displayName": theirs["displayName"].as_str().map_or_else(|| format!("{name} (Mainstay)"), str::to_owned),
            "machineKind": CLIENT_ID,
            "rigOnly": true,
            "rigMetadataVersion": 1,
            "client": client(),
            // The app would make worktrees through a shell.
            "capabilities": {"newSession": !providers.is_empty(), "resume": false, "worktrees": false},
            "cliAvailability": {
                "claude": false, "codex": false, "gemini": false, "openclaw": false, "agy": false, "rig": true,
                "detectedAt": started_at,
            },
            "providers": providers.iter().map(Provider::describe).collect::<Vec<_>>(),
            "models": models.collect::<Vec<_>>(),
            "operatingModes": modes(|mode| mode <= self.max_mode),
            "resumeSupport": {
                "rpcAvailable": false, "requiresSameMachine": true, "requiresHappyAgentAuth": false,
                "happyAgentAuthenticated": false, "detectedAt": started_at,
            },
            "sessionCreation": {
                "idempotencyKey": "clientRequestId",
                "pendingRetryAfterMs": RETRY_AFTER,
                "resultKinds": ["success", "pending", "requestToApproveDirectoryCreation", "error"],
            },
        });
        if let Some(Provider { id, offer, .. }) = providers.first() {
            let mode = self.default_mode.min(self.max_mode);
            ours["defaults"] =
                json!({"providerId": id, "modelId": offer.default_model(), "effort": DEFAULT, "permissionMode": mode});
        }
        over(theirs, ours)
    }
}

/// When the app is to ask again for a session that has not reached the relay yet, in milliseconds.
pub const RETRY_AFTER: u64 = 2000;

pub struct SessionView<'a> {
    pub host: &'a Host,
    pub tree: &'a Tree,
    pub provider: Provider,
    pub project: Option<Project>,
    pub workspace: Option<Workspace>,
    pub max_mode: Mode,
    pub is_archived: bool,
    /// A pick of the phone's has been refused, so its pickers are to show what is in force.
    pub resets_picks: bool,
}

impl SessionView<'_> {
    pub fn metadata(&self, theirs: &Value) -> Value {
        let Member { row, facts } = &self.tree.top;
        let title = self.title();
        let lifecycle = if self.is_archived { "archived" } else { "running" };
        let since = |was_so: bool, then: &Value| then.as_u64().filter(|_| was_so).unwrap_or(facts.clock);
        let mut ours = json!({
            "path": row.cwd.to_string_lossy(),
            "host": self.host.name,
            "homeDir": self.host.home.to_string_lossy(),
            "machineId": self.host.machine_id,
            "startedBy": if row.is_driven() { "daemon" } else { "terminal" },
            "name": title,
            "summary": {"text": title, "updatedAt": since(theirs["name"] == title, &theirs["summary"]["updatedAt"])},
            "flavor": row.provider_id,
            "client": client(),
            "rigMetadataVersion": 1,
            "session": {
                "status": if self.tree.top.row.open_requests().next().is_some() { json!("waiting") } else { json!(row.status) },
                "permissionMode": row.permission_mode,
                "modelLocked": !row.is_driven(),
            },
            "capabilities": capabilities(row),
            "activity": self.activity(),
            "lifecycleState": lifecycle,
            "lifecycleStateSince": since(theirs["lifecycleState"] == lifecycle, &theirs["lifecycleStateSince"]),
        });
        if let Some(Project { group, kind, .. }) = &self.project {
            ours["project"] = json!({"id": group.id, "kind": kind, "name": group.name});
        }
        if let Some(Workspace { group, .. }) = &self.workspace {
            ours["workspace"] = json!({"id": group.id, "kind": "git_worktree", "name": group.name});
        }
        over(theirs, merged(ours, self.pickers(theirs)))
    }

    fn title(&self) -> String {
        let row = &self.tree.top.row;
        let title = row.title.as_deref().unwrap_or(&self.provider.name);
        if row.is_driven() { title.to_owned() } else { format!("{title} (in a terminal)") }
    }

    fn pickers(&self, theirs: &Value) -> Value {
        let row = &self.tree.top.row;
        let mode = row.permission_mode;
        let effort = row.effort.as_deref().unwrap_or(DEFAULT);
        let mut efforts = self.provider.efforts(&row.model_id);
        if !efforts.contains(&effort) {
            efforts.push(effort);
        }
        let mut pickers = json!({
            "provider": self.provider.describe(),
            "providers": [self.provider.describe()],
            "model": {"id": row.model_id, "providerId": row.provider_id},
            "models": self.provider.models(&row.model_id),
            "currentModelCode": row.model_id,
            "currentModelProviderId": row.provider_id,
            "reasoning": {"current": effort, "levels": efforts},
            "thoughtLevels": efforts.iter().map(|effort| json!({"code": effort, "value": effort})).collect::<Vec<_>>(),
            "currentThoughtLevelCode": effort,
            "currentOperatingModeCode": mode,
            "operatingModes": modes(|offered| offered <= self.max_mode || offered == mode),
        });
        // The phone's own picks outrank these, and come back with each message. An old one would undo a later change.
        let is_outdated = |keys: &[&str]| self.resets_picks || keys.iter().any(|key| theirs[key] != pickers[key]);
        let is_mode_outdated = is_outdated(&["currentOperatingModeCode"]);
        if is_outdated(&["currentModelCode", "currentModelProviderId", "currentThoughtLevelCode"]) {
            pickers["modelMode"] = Value::Null;
            pickers["effortLevel"] = Value::Null;
        }
        if is_mode_outdated {
            pickers["permissionMode"] = json!(mode);
        }
        pickers
    }

    fn activity(&self) -> Value {
        let subagents = |status| self.tree.subagents.iter().filter(|member| member.row.status == status).count();
        let tasks = &self.tree.top.facts.tasks;
        let count = |status| tasks.iter().filter(|task| task.status == status).count();
        let running = self.tree.subagents.iter().filter(|member| member.is_running());
        let workflows: std::collections::HashSet<_> =
            running.filter_map(|member| member.row.workflow_id.as_ref()).collect();
        json!({
            "subagents": {
                "running": subagents(Status::Running), "queued": subagents(Status::Queued), "total": self.tree.all_subagents,
            },
            "workflows": {"running": workflows.len(), "total": workflows.len()},
            "processes": {"running": 0},
            "tasks": {
                "pending": count(TaskStatus::Pending),
                "inProgress": count(TaskStatus::InProgress),
                "completed": count(TaskStatus::Completed),
                "total": tasks.len(),
            },
        })
    }
}

fn capabilities(row: &Row) -> Value {
    let is_driven = row.is_driven();
    json!({
        "abort": is_driven,
        "attachments": {"enabled": is_driven, "maxBytes": LARGEST_ATTACHMENT, "mediaTypes": ["image/*"]},
        "files": {"browse": false, "read": false, "search": false, "write": false},
        "modelSelection": is_driven,
        "reasoningSelection": is_driven,
        "permissionModeSelection": is_driven,
        "resume": false,
        "rpcMethods": SESSION_METHODS,
        "shell": false,
        "steering": is_driven,
    })
}

#[cfg(test)]
mod tests {
    use super::super::tests::tree;
    use super::*;
    use crate::protocol::happy::vectors;

    fn host() -> Host {
        Host {
            name: "box".into(),
            home: "/home/ada".into(),
            state: "/home/ada/.happy/rig/happy".into(),
            machine_id: "m".into(),
            started_at: 1_700_000_000_000,
        }
    }

    fn claude() -> Provider {
        Provider { id: "claude".into(), name: "Claude Code".into(), offer: Offer::default() }
    }

    fn session(model: &str, theirs: &Value) -> Value {
        let tree = tree(|top| {
            top.row.provider_id = "claude".into();
            top.row.model_id = model.into();
        });
        let view = SessionView {
            host: &host(),
            tree: &tree,
            provider: claude(),
            project: None,
            workspace: None,
            max_mode: Mode::Auto,
            is_archived: false,
            resets_picks: false,
        };
        view.metadata(theirs)
    }

    #[test]
    fn the_machine_is_described_as_the_app_expects() {
        let view = MachineView {
            host: &host(),
            providers: vec![claude()],
            default_mode: Mode::Auto,
            max_mode: Mode::FullAccess,
        };
        let mut expected = vectors::shapes()["machineMetadata"].take();
        expected["happyCliVersion"] = crate::VERSION.into();
        expected["client"]["version"] = crate::VERSION.into();
        for (number, (.., about)) in MODES.into_iter().enumerate() {
            expected["operatingModes"][number]["description"] = about.into();
        }
        assert_eq!(view.metadata(&Value::Null), expected);
        assert_eq!(view.metadata(&json!({"displayName": "Mine"}))["displayName"], "Mine");
    }

    #[test]
    fn a_sessions_controls_are_described_as_the_app_expects() {
        let expected = &vectors::shapes()["sessionMetadata"];
        let ours = session(DEFAULT, &Value::Null);
        for key in
            ["capabilities", "session", "models", "model", "providers", "reasoning", "thoughtLevels", "permissionMode"]
        {
            assert_eq!(ours[key], expected[key], "{key}");
        }
    }

    #[test]
    fn a_pick_of_the_phones_lasts_until_the_desk_changes_the_same_thing() {
        let picks = json!({"modelMode": "claude:opus", "permissionMode": "read_only"});
        let picked = merged(session("sonnet", &Value::Null), picks);
        assert_eq!(session("sonnet", &picked), picked);
        let changed = session("haiku", &picked);
        assert_eq!((&changed["modelMode"], &changed["permissionMode"]), (&Value::Null, &json!("read_only")));
    }
}
