//! `calls`: the list, and following it.

mod show;
mod stats;

use std::collections::HashMap;
use std::path::Path;

use anstyle::Style;
use anyhow::Result;
use futures_util::StreamExt;
use http_body_util::BodyExt;
use hyper::Method;

use super::client::{Client, encode};
use super::output::{self, BAD, DIM, GOOD, PLAIN, Table, WARN, styled, word};
use super::{events, launch};
use crate::config::Places;
use crate::config::calls::MOST_DAYS;
use crate::domain::calls::Outcome;
use crate::platform::system;
use crate::util::time::{self, Millis};
use crate::wire::calls::{CallList, CallMaker, CallNews, MOST_CALLS, RecordedCall};

/// A person sees a screenful, and a script gets the route's default.
const SHOWN: u64 = 30;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Calls {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only the calls to this server, or to the plugin in this folder
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only the calls to this tool, by its server's own name for it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only the calls of this kind of agent
    #[arg(long, value_name = "KIND")]
    agent: Option<String>,
    /// Only the calls of this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only those that have ended, and not well
    #[arg(long)]
    failed: bool,
    /// Only those with this outcome
    #[arg(long, conflicts_with = "failed")]
    outcome: Option<Outcome>,
    /// Only those that have this text in their names, arguments, result or error
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only those older than this call
    #[arg(long, value_name = "ID", conflicts_with = "follow")]
    before: Option<String>,
    /// How many to show [default: 30, or 100 as JSON]
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u64).range(1..=MOST_CALLS as u64))]
    limit: Option<u64>,
    /// Keep showing new calls, one a line
    #[arg(short, long)]
    follow: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a call's arguments and result, and its server's log from that time
    Show { id: String },
    /// Show each tool's use and speed beside the context that it costs, and the tools that nobody calls
    Stats {
        /// Count only the last days [default: all that the record has]
        #[arg(long, value_parser = clap::value_parser!(u64).range(1..=MOST_DAYS))]
        days: Option<u64>,
    },
}

impl Calls {
    fn filter(&self) -> String {
        let outcome = self.outcome.map(word);
        let given = [
            ("server", &self.server),
            ("tool", &self.tool),
            ("agent", &self.agent),
            ("session", &self.session),
            ("outcome", &outcome),
            ("search", &self.search),
            ("before", &self.before),
            ("failed", &self.failed.then(|| "true".to_owned())),
        ];
        given.iter().filter_map(|(key, value)| Some(format!("{key}={}&", encode(value.as_ref()?)))).collect()
    }

    async fn fetch(&self, client: &Client, json: bool) -> Result<CallList> {
        let limit = self.limit.or((!json).then_some(SHOWN)).map(|limit| format!("limit={limit}"));
        client.ask(Method::GET, &format!("/calls?{}{}", self.filter(), limit.unwrap_or_default())).await
    }
}

pub async fn run(places: &Places, options: Calls, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    match &options.command {
        Some(Command::Show { id }) => show::run(&client, id, &places.home, json).await,
        Some(Command::Stats { days }) => stats::run(&client, *days, json).await,
        None if options.follow => follow(&client, places, &options, json).await,
        None if json => output::json(&options.fetch(&client, json).await?),
        None => list(options.fetch(&client, json).await?, !options.filter().is_empty(), &places.home),
    }
}

fn list(CallList { calls, more, problems }: CallList, is_filtered: bool, home: &Path) -> Result<()> {
    let mut table = Table::new(&["ID", "TIME", "OUTCOME", "TOOK", "SERVER", "TOOL", "CALLER", "ERROR"]);
    for call in &calls {
        table.row(cells(call, home));
    }
    let mut text = match calls.last() {
        None if is_filtered => "No call in the record matches.\n".to_owned(),
        None => "The record has no calls.\n".to_owned(),
        Some(oldest) => {
            let older = if more { format!(" `--before {}` lists older ones.", oldest.id) } else { String::new() };
            format!("{}\n{}\n", table.render(true), styled(DIM, format!("`mainstay calls show ID` shows one.{older}")))
        }
    };
    text.extend(problems.iter().map(|problem| styled(WARN, problem) + "\n"));
    output::print(text)
}

async fn follow(client: &Client, places: &Places, options: &Calls, json: bool) -> Result<()> {
    let print = |call: &RecordedCall| {
        if json {
            return output::json(call);
        }
        let line = cells(call, &places.home).map(|(style, cell)| styled(style, cell)).join("  ");
        output::print(line + "\n")
    };
    // Before the list, so that no call falls between the two. Some may then be in both.
    let mut chunks = client.stream(&format!("/calls/live?{}", options.filter())).await?.into_data_stream();
    let earlier = options.fetch(client, json).await?.calls;
    earlier.iter().rev().try_for_each(print)?;
    let shown: HashMap<_, _> = earlier.into_iter().map(|call| (call.id, call.outcome)).collect();
    let is_news = |call: &RecordedCall| {
        shown.get(&call.id).is_none_or(|known| *known == Outcome::Running && call.outcome != Outcome::Running)
    };

    let mut unfinished = Vec::new();
    while let Some(Ok(chunk)) = chunks.next().await {
        unfinished.extend_from_slice(&chunk);
        let whole = memchr::memrchr(b'\n', &unfinished).map_or(0, |end| end + 1);
        for news in serde_json::Deserializer::from_slice(&unfinished[..whole]).into_iter() {
            match news? {
                CallNews::Call(call) if is_news(&call) => print(&call)?,
                CallNews::Call(_) => {}
                CallNews::Gap { .. } => {
                    output::aside(WARN, "Calls came faster than they were read, so some are left out.")
                }
            }
        }
        unfinished.drain(..whole);
        if !system::has_reader(std::io::stdout()) {
            return Ok(());
        }
    }
    events::stream_ended(places)
}

fn cells(call: &RecordedCall, home: &Path) -> [(Style, String); 8] {
    [
        (DIM, call.id.clone()),
        (PLAIN, local_time(call.at)),
        (tone(call.outcome), word(call.outcome)),
        (PLAIN, took(call)),
        (PLAIN, call.server.clone()),
        (PLAIN, crate::util::text::shorten(&call.tool, 60)),
        (PLAIN, who(&call.caller, home)),
        (DIM, call.error.clone().unwrap_or_default()),
    ]
}

fn tone(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Ok => GOOD,
        Outcome::Running => PLAIN,
        Outcome::Denied | Outcome::Cancelled => WARN,
        Outcome::Error | Outcome::Timeout => BAD,
    }
}

/// With the date, unless that is today's.
fn local_time(at: Millis) -> String {
    let local = |at: Millis| {
        jiff::Timestamp::from_millisecond(at.cast_signed())
            .unwrap_or_default()
            .to_zoned_datetime(jiff::tz::TimeZone::system())
    };
    let then = local(at);
    then.strftime(if then.date() == local(time::now()).date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
}

fn took(call: &RecordedCall) -> String {
    call.duration_ms.map_or_else(|| format!("{} so far", output::age(call.at)), duration)
}

fn duration(millis: f64) -> String {
    match millis {
        ..10.0 => format!("{millis:.2} ms"),
        ..1000.0 => format!("{millis:.0} ms"),
        ..60_000.0 => format!("{:.1} s", millis / 1000.0),
        _ => time::span(millis as Millis),
    }
}

fn who(caller: &CallMaker, home: &Path) -> String {
    let kind = caller.kind.as_deref().unwrap_or("(unnamed)");
    caller.cwd.as_ref().map_or_else(|| kind.to_owned(), |cwd| format!("{kind} in {}", output::tilde(cwd, home)))
}
