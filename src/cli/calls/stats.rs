//! `calls stats`.

use anyhow::Result;
use hyper::Method;

use super::{duration, local_time};
use crate::cli::client::{Client, cwd_query};
use crate::cli::output::{self, BAD, BOLD, DIM, PLAIN, Table, WARN, styled};
use crate::wire::calls::{CallStats, ToolStats, UnusedTools};

const UNKNOWN: &str = "-";

pub async fn run(client: &Client, days: Option<u64>, json: bool) -> Result<()> {
    let days = days.map(|days| format!("&days={days}")).unwrap_or_default();
    let stats: CallStats = client.ask(Method::GET, &format!("/calls/stats?{}{days}", cwd_query()?)).await?;
    if json {
        return output::json(&stats);
    }
    let mut text = headline(&stats) + &table(&stats.tools) + &unused(&stats.unused);
    text.extend(stats.problems.iter().map(|problem| format!("\n{}\n", styled(WARN, problem))));
    output::print(text)
}

fn headline(stats: &CallStats) -> String {
    let calls: u64 = stats.tools.iter().map(|tool| tool.calls).sum();
    let tokens: u64 = stats.tools.iter().filter_map(|tool| tool.context_tokens).sum();
    let period = match stats.since {
        Some(since) => format!("Calls to tools since {} ({} ago): {calls}.", local_time(since), output::age(since)),
        None => "The record has no calls to count.".to_owned(),
    };
    let shortened = if stats.shortened { " Earlier ones have made room for these." } else { "" };
    format!("{period}{shortened}\nThe tools on offer here add about {tokens} tokens to a prompt.\n")
}

fn table(tools: &[ToolStats]) -> String {
    let mut table = Table::new(&["SERVER", "TOOL", "CALLS", "ERRORS", "MEDIAN", "P95", "TOKENS"]);
    let time = |millis: Option<f64>| (PLAIN, millis.map_or(UNKNOWN.into(), duration));
    let used: Vec<_> = tools.iter().filter(|tool| tool.calls > 0).collect();
    for tool in &used {
        table.row([
            (PLAIN, tool.server.clone()),
            (PLAIN, tool.tool.clone()),
            (PLAIN, tool.calls.to_string()),
            (if tool.errors > 0 { BAD } else { DIM }, tool.errors.to_string()),
            time(tool.median_ms),
            time(tool.p95_ms),
            (DIM, tool.context_tokens.map_or(UNKNOWN.into(), |tokens| tokens.to_string())),
        ]);
    }
    if used.is_empty() { String::new() } else { format!("\n{}", table.render(false)) }
}

fn unused(servers: &[UnusedTools]) -> String {
    let mut text = String::new();
    for UnusedTools { server, tools, context_tokens, command } in servers {
        let heading = format!("{server}: about {context_tokens} tokens for tools that were not called in that time");
        let advice = command.as_ref().map(|command| format!("  {DIM}Hide them:{DIM:#} {}\n", styled(PLAIN, command)));
        let names = styled(PLAIN, tools.join(", "));
        text += &format!("\n{}\n  {names}\n{}", styled(BOLD, heading), advice.unwrap_or_default());
    }
    text
}
