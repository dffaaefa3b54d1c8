//! `notify_command`, the user's own way of being told.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::Semaphore;

use super::Notice;
use crate::actors::Services;
use crate::protocol::mcp::jsonrpc::Object;
use crate::util::text;

/// More people than this are not waiting at one desk; further notices are dropped.
const MOST_AT_ONCE: usize = 32;
static ROOM: Semaphore = Semaphore::const_new(MOST_AT_ONCE);
const TIMEOUT: Duration = Duration::from_secs(30);
/// Each with the key of the notice's JSON that it repeats.
const VARIABLES: [(&str, &str); 5] = [
    ("MAINSTAY_KIND", "kind"),
    ("MAINSTAY_SESSION_ID", "sessionId"),
    ("MAINSTAY_ASK", "ask"),
    ("MAINSTAY_QUESTION", "question"),
    ("MAINSTAY_CWD", "cwd"),
];

pub fn run(services: &Services, notice: Notice) {
    let words = services.config().settings.notify_command.clone();
    if words.is_empty() {
        return;
    }
    let Ok(place) = ROOM.try_acquire() else {
        return tracing::warn!("notify_command was not run, because {MOST_AT_ONCE} others have not finished");
    };
    let services = services.clone();
    actix::spawn(async move {
        if let Err(why) = notify(&services, words, &notice).await {
            tracing::warn!(why = format!("{why:#}"), "notify_command failed");
        }
        drop(place);
    });
}

/// The agent's words reach the command in variables and on stdin, never in its command line.
async fn notify(services: &Services, words: Vec<String>, notice: &Notice) -> Result<()> {
    let json = &notice.details;
    let members = Object::parse(json).unwrap_or_default();
    let mut environment = services.user_environment();
    for (name, key) in VARIABLES {
        environment.insert(name.into(), text::printable(&members.get::<String>(key).unwrap_or_default()).into());
    }
    for (name, value) in
        [("MAINSTAY_NOTICE", notice.topic.name()), ("MAINSTAY_TITLE", &notice.title), ("MAINSTAY_TEXT", &notice.text)]
    {
        environment.insert(name.into(), value.into());
    }
    let command = services.users_command(words, environment).await?;
    let asked = services.spawner.ask("notify_command", command, format!("{json}\n").as_bytes(), TIMEOUT).await;
    asked.map(drop).map_err(|why| anyhow!(why))
}
