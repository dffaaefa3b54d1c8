//! `start`, `stop`, `restart` and `logs`: commands about one child, or about a server with all its instances.

use anyhow::Result;
use futures_util::StreamExt;
use http_body_util::BodyExt;
use hyper::Method;
use serde_json::json;

use super::client::{Client, encode};
use super::output::{self, BAD, BOLD, DIM};
use super::{events, launch, status};
use crate::config::Places;
use crate::domain::servers::naming;
use crate::domain::supervision::State;
use crate::platform::{log, system};
use crate::util::text;
use crate::wire::supervisor::{ChildAnswer, ChildLog, ChildLogs};

pub async fn command(places: &Places, id: &str, verb: &str, json: bool) -> Result<()> {
    let path = format!("/supervisor/{}/{verb}", encode(id));
    let answer: ChildAnswer = launch::daemon(places)?.ask(Method::POST, &path).await?;
    if json {
        return output::json(&answer);
    }
    let ChildAnswer { child, instances } = answer;
    let id = &child.id;
    match instances.as_deref() {
        None => output::print(status::summary(&child) + "\n"),
        Some([]) if child.state == State::Stopped => output::say(format!("{id} stopped. No client will start it.")),
        Some([]) => output::say(format!("{id} has no instance just now. Its next client gets a new one.")),
        Some(all) => output::print(all.iter().map(|child| status::summary(child) + "\n").collect::<String>()),
    }
}

pub async fn logs(places: &Places, id: &str, follow: bool, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    if !follow {
        return show_logs(&client, id, json).await;
    }
    let body = client.stream(&format!("/supervisor/{}/logs?follow=true", encode(id))).await?;
    let mut chunks = body.into_data_stream();
    let mut unfinished = Vec::new();
    while let Some(Ok(chunk)) = chunks.next().await {
        unfinished.extend_from_slice(&chunk);
        let text = log::take_text(&mut unfinished);
        if json {
            output::json(&json!({"text": text}))?
        } else {
            output::print(text::printable(&text))?
        }
        if !system::has_reader(std::io::stdout()) {
            return Ok(());
        }
    }
    events::stream_ended(places)
}

pub async fn show_logs(client: &Client, id: &str, json: bool) -> Result<()> {
    let logs: ChildLogs = client.get(&format!("/supervisor/{}/logs", encode(id))).await?;
    if json {
        return output::json(&logs);
    }
    let ChildLogs { log, others, omitted } = &logs;
    if log.group.as_ref() == Some(&log.id) && log.current.generation == 0 && others.is_empty() {
        return output::say(format!("{} has no output since the daemon started.", log.id));
    }
    if *omitted > 0 {
        output::say(format!("The logs of {omitted} older instances are left out. `mainstay status` has their ids."))?;
    }
    for log in others.iter().chain([log]) {
        let is_instance = log.group.as_ref().is_some_and(|group| *group != log.id);
        if is_instance || !others.is_empty() {
            let users = naming::users(&log.agents, log.folder.as_deref());
            let closed = log.removed_at.map(|at| format!("closed {} ago", output::age(at))).unwrap_or_default();
            output::print(output::styled(BOLD, naming::heading(&log.id, &users, &closed)) + "\n")?;
        }
        show_generations(log)?;
        if let Some(failure) = log.last_failure.as_ref().filter(|_| is_instance) {
            let line = format!("Last failure, {} ago: {}", output::age(failure.at), failure.reason);
            output::print(output::styled(BAD, line) + "\n")?;
        }
    }
    Ok(())
}

fn show_generations(logs: &ChildLog) -> Result<()> {
    for generation in logs.previous.iter().chain([&logs.current]) {
        let cut = if generation.truncated { " (older output is gone)" } else { "" };
        output::print(output::styled(DIM, log::heading(generation.generation) + cut) + "\n")?;
        if !generation.text.is_empty() {
            output::say(&generation.text)?;
        }
    }
    Ok(())
}
