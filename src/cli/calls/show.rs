//! `calls show`.

use std::path::Path;

use anyhow::Result;
use hyper::Method;
use serde_json::Value;

use super::{local_time, tone, took, who};
use crate::cli::client::{Client, encode};
use crate::cli::output::{self, BOLD, DIM, PLAIN, styled, word};
use crate::protocol::mcp::jsonrpc::Raw;
use crate::util::text;
use crate::wire::calls::{CallContents, RecordedCall};

pub async fn run(client: &Client, id: &str, home: &Path, json: bool) -> Result<()> {
    // Decoded as two halves, since raw JSON cannot be read through `flatten`.
    let answer: Raw = client.ask(Method::GET, &format!("/calls/{}", encode(id))).await?;
    if json {
        return output::json(&answer);
    }
    let call: RecordedCall = serde_json::from_str(answer.get())?;
    let contents: CallContents = serde_json::from_str(answer.get())?;
    output::print(facts(&call, home) + &sections(&call, &contents))
}

fn facts(call: &RecordedCall, home: &Path) -> String {
    let served_by = call.child.as_ref().zip(call.generation);
    let facts = [
        ("Began", Some(format!("{} ({} ago)", local_time(call.at), output::age(call.at)))),
        ("Took", Some(took(call))),
        ("Caller", Some(who(&call.caller, home))),
        ("Session", call.caller.session_id.clone()),
        ("Served by", served_by.map(|(child, generation)| format!("{child}, generation {generation}"))),
        ("Allowed by", call.allowed_by.clone()),
    ];
    let title = styled(BOLD, format!("{} {}", call.server, call.tool));
    let mut text = format!("{title}  {}\n", styled(tone(call.outcome), word(call.outcome)));
    for (name, value) in facts {
        text.extend(value.map(|value| format!("  {DIM}{name:<12}{DIM:#}{}\n", styled(PLAIN, value))));
    }
    text
}

fn sections(call: &RecordedCall, contents: &CallContents) -> String {
    let payload = |name: &str, json: &Option<Raw>, bytes: u64, is_cut: bool| {
        let size = text::size(bytes);
        match json {
            Some(json) if is_cut => section(&format!("{name} (the beginning of {size})"), &readable(json)),
            Some(json) => section(name, &readable(json)),
            None if bytes > 0 => section(name, &format!("{size}, not kept. See [calls] in mainstay.toml.")),
            None => String::new(),
        }
    };
    let log = match contents.log.as_deref() {
        Some("") => Some("It had written nothing."),
        None => call.generation.map(|_| "It is no longer kept."),
        lines => lines,
    };
    let optional = |heading, body: Option<&str>| body.map(|body| section(heading, body)).unwrap_or_default();
    [
        optional("Error", call.error.as_deref()),
        payload("Arguments", &contents.arguments, contents.arguments_bytes, contents.arguments_cut),
        payload("Result", &contents.result, contents.result_bytes, contents.result_cut),
        optional("The server's log, up to the end of the call", log),
        optional("What it logged next", contents.later_log.as_deref()),
    ]
    .concat()
}

fn section(heading: &str, body: &str) -> String {
    let lines: String = text::printable(body).lines().map(|line| format!("  {line}\n")).collect();
    format!("\n{}\n{lines}", styled(BOLD, heading))
}

fn readable(json: &Raw) -> String {
    match serde_json::from_str(json.get()) {
        Ok(Value::String(beginning)) => beginning,
        Ok(value) => format!("{value:#}"),
        Err(_) => json.to_string(),
    }
}
