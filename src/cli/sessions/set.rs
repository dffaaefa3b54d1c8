//! `sessions set`: another model, effort or mode for a session that exists.

use anyhow::{Context, Result};

use super::{describe, route};
use crate::cli::client::Client;
use crate::cli::output;
use crate::config::mode::Mode;
use crate::protocol::acp::options::DEFAULT;
use crate::wire::Empty;
use crate::wire::actions::{NewEffort, NewModel, PermissionMode};
use crate::wire::sessions::{SessionAnswer, SessionRow};

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Changes {
    /// Hand the session to this kind of agent, between runs
    #[arg(long, value_name = "KIND")]
    provider: Option<String>,
    /// One of those in `mainstay sessions models`, or default
    #[arg(long)]
    model: Option<String>,
    /// One of the model's efforts, or default
    #[arg(long)]
    effort: Option<String>,
    /// How much it may do
    #[arg(long)]
    mode: Option<Mode>,
}

pub async fn run(client: &Client, id: &str, changes: Changes, json: bool) -> Result<()> {
    let outcome = apply(client, id, changes).await;
    let session = describe(client, id).await?;
    let now = settings(&session.row);
    // Each is a request of its own, so those before the one that failed have been made.
    outcome.with_context(|| format!("not all was changed, and the session has {now}"))?;
    output::report(json, &SessionAnswer { session }, format!("The session has {now}."))
}

/// The model goes before the effort, since it decides which efforts there are.
async fn apply(client: &Client, id: &str, Changes { provider, model, effort, mode }: Changes) -> Result<()> {
    if provider.is_some() || model.is_some() {
        let model = NewModel { model_id: model.unwrap_or_else(|| DEFAULT.into()), provider_id: provider };
        client.amend::<Empty>(&route(id, "model"), &model).await?;
    }
    if let Some(effort) = effort {
        let effort = NewEffort { effort: Some(effort).filter(|effort| effort != DEFAULT) };
        client.amend::<Empty>(&route(id, "effort"), &effort).await?;
    }
    if let Some(permission_mode) = mode {
        client.amend::<Empty>(&route(id, "permissions"), &PermissionMode { permission_mode }).await?;
    }
    Ok(())
}

fn settings(SessionRow { provider_id, model_id, effort, permission_mode, .. }: &SessionRow) -> String {
    let effort = effort.as_deref().unwrap_or(DEFAULT);
    format!("the agent {provider_id}, the model {model_id}, the effort {effort} and the mode {permission_mode}")
}
