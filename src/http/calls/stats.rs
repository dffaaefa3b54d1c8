//! Each tool's use, beside the context that it costs.

use std::cmp::Reverse;
use std::collections::HashMap;

use actix_web::web::Data;
use indexmap::IndexMap;

use crate::actors::blocking;
use crate::actors::directory::{Kind, Provider};
use crate::config::Layer;
use crate::config::calls::MOST_DAYS;
use crate::domain::calls::stats::Tally;
use crate::gateway::{Exchange, Offered, Options};
use crate::http::Api;
use crate::http::input::Query;
use crate::http::output::{LongAnswer, Prepared};
use crate::http::reply::ApiError;
use crate::protocol::mcp::jsonrpc;
use crate::util::time::{self, DAY};
use crate::wire::calls::{CallStats, CallStatsQuery, ToolStats, UnusedTools, milliseconds};

/// Near enough for English and JSON. Each model counts in its own way.
const BYTES_IN_TOKEN: usize = 4;

pub async fn show(api: Data<Api>, query: Query<CallStatsQuery>) -> LongAnswer<CallStats> {
    let CallStatsQuery { cwd, days } = query.read()?;
    if days.is_some_and(|days| !(1..=MOST_DAYS).contains(&days)) {
        return Err(ApiError::bad_request(format!("days must be from 1 to {MOST_DAYS}.")));
    }
    let client = api.http_clients.sessionless(Options { cwd, ..Options::default() }).await;
    let offered = Exchange::plain(&client.map_err(ApiError::bad_request)?, &jsonrpc::raw(&0)).offered().await;
    let record = &api.gateway.record;
    let (mut tally, shortened) = record.tally(days.map_or(0, |days| time::now().saturating_sub(days * DAY))).await?;
    let problems = record.problem().into_iter().collect();
    let report = move || {
        let since = tally.since;
        let unused = if since.is_some() { unused(&offered, &mut tally) } else { Vec::new() };
        Ok(Prepared::new(&CallStats { since, shortened, tools: rows(&offered, tally), unused, problems }))
    };
    Ok(blocking(report).await?)
}

fn tokens(tool: &Offered) -> u64 {
    tool.bytes.div_ceil(BYTES_IN_TOKEN) as u64
}

fn rows(offered: &[Offered], mut tally: Tally) -> Vec<ToolStats> {
    let mut costs = HashMap::new();
    for tool in offered {
        tally.usage(&tool.server, &tool.tool);
        costs.insert((tool.server.as_str(), tool.tool.as_str()), tokens(tool));
    }
    let mut rows = Vec::new();
    for (server, tools) in tally.servers {
        rows.extend(tools.into_iter().map(|(tool, mut usage)| ToolStats {
            context_tokens: costs.get(&(server.as_str(), tool.as_str())).copied(),
            server: server.clone(),
            tool,
            calls: usage.calls,
            errors: usage.errors,
            median_ms: usage.percentile(50).map(milliseconds),
            p95_ms: usage.percentile(95).map(milliseconds),
        }));
    }
    rows.sort_by_key(|row| Reverse((row.calls, row.context_tokens)));
    rows
}

fn unused(offered: &[Offered], tally: &mut Tally) -> Vec<UnusedTools> {
    let mut by_server = IndexMap::<&str, (&Provider, Vec<&Offered>)>::new();
    let mut used_children = Vec::new();
    for tool in offered {
        let Some(provider) = &tool.provider else { continue };
        if tally.usage(&tool.server, &tool.tool).calls == 0 {
            by_server.entry(&tool.server).or_insert((provider, Vec::new())).1.push(tool);
        } else {
            used_children.push(provider.target.child.id());
        }
    }
    let describe = |(provider, tools): (&Provider, Vec<&Offered>)| {
        let names: Vec<_> = tools.iter().map(|tool| tool.tool.clone()).collect();
        UnusedTools {
            server: provider.name.clone(),
            context_tokens: tools.iter().copied().map(tokens).sum(),
            command: hiding(provider, &names, used_children.contains(&provider.target.child.id())),
            tools: names,
        }
    };
    let mut unused: Vec<_> = by_server.into_values().map(describe).collect();
    unused.sort_by_key(|tools| Reverse(tools.context_tokens));
    unused
}

/// The command that takes these tools off offer. A server names its tools, so they are quoted for the shell.
fn hiding(provider: &Provider, tools: &[String], has_used_tools: bool) -> Option<String> {
    let quote = |word: &str| Some(shlex::try_quote(word).ok()?.into_owned());
    match &provider.kind {
        Kind::Server(entry) if entry.layer != Layer::Project => {
            // By name also if none is used, since the server's prompts and resources may be.
            let flag = |tool: &String| {
                Some(format!(" --tool{}{}", if tool.starts_with('-') { "=" } else { " " }, quote(tool)?))
            };
            let flags: String = tools.iter().map(flag).collect::<Option<_>>()?;
            Some(format!("mainstay mcp disable {}{flags}", quote(&entry.name)?))
        }
        Kind::Plugin(_) if !has_used_tools => {
            Some(format!("mainstay stop {}", quote(provider.target.child.id().as_str())?))
        }
        _ => None,
    }
}
