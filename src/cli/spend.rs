//! `spend`.

use std::path::Path;

use anstyle::Style;
use anyhow::Result;
use hyper::Method;

use super::launch;
use super::output::{self, BOLD, DIM, GOOD, PLAIN, Table, WARN, styled, word};
use crate::config::Places;
use crate::domain::spend::budget::Cost;
use crate::domain::spend::report::{By, Group, MOST_DAYS};
use crate::domain::spend::sum::{Sum, dollars};
use crate::util::text;
use crate::util::time::{self, Millis};
use crate::wire::spend::{self as wire, SpendTable};

const BAR_WIDTH: f64 = 24.0;
/// Without `--by`, each table but that of days shows this many of its largest rows.
const TOP: usize = 8;
const NOT_REPORTED: &str = "(not reported)";

#[derive(clap::Args)]
pub struct Spend {
    /// Look for new transcripts now, and wait until they are read
    #[arg(long)]
    refresh: bool,
    /// How many days to count, today included [default: 30, or 12 whole weeks or months]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=MOST_DAYS))]
    days: Option<u64>,
    /// Show only this table, in full
    #[arg(long)]
    by: Option<By>,
}

pub async fn run(places: &Places, Spend { refresh, days, by }: Spend, json: bool) -> Result<()> {
    let days = days.map(|days| format!("&days={days}")).unwrap_or_default();
    let table = by.map(|by| format!("&by={}", word(by))).unwrap_or_default();
    let report: wire::Spend =
        launch::daemon(places)?.ask(Method::GET, &format!("/spend?refresh={refresh}{days}{table}")).await?;
    if json {
        return output::json(&report);
    }
    let mut text = headline(&report);
    for table in report.tables.iter().filter(|table| !table.groups.is_empty()) {
        let most = if by.is_some() || table.by == By::Day { usize::MAX } else { TOP };
        text += &render(table, most, &report.first_day, &places.home);
    }
    let notes = notes(&report).into_iter().map(|note| styled(DIM, note));
    for line in notes.chain(report.problems.iter().map(|problem| styled(WARN, problem))) {
        text += &format!("\n{line}\n");
    }
    output::print(text)
}

fn headline(report: &wire::Spend) -> String {
    let period = if report.days == 1 { "today".to_owned() } else { format!("over the last {} days", report.days) };
    if report.rows.is_empty() {
        return format!("Nothing has been spent {period}, as far as agents' transcripts show.\n");
    }
    let total = &report.total.sum;
    let cost = if total.cost_usd.is_some() { cost(total) } else { "Cost unknown".to_owned() };
    let sessions = report.total.sessions;
    let sessions = format!("{sessions} session{}", if sessions == 1 { "" } else { "s" });
    format!("{}  {} tokens in {sessions} {period}\n", styled(BOLD, cost), count(total.tokens))
}

fn notes(report: &wire::Spend) -> Vec<String> {
    let total = &report.total.sum;
    let mut notes = Vec::new();
    if total.cost_is_list_price {
        notes.push("~ marks a sum with list prices in it. On a subscription, that is not what you pay.".to_owned());
    }
    if total.cost_is_partial && total.cost_usd.is_some() {
        notes.push("+ marks a sum that leaves out use whose cost is unknown.".to_owned());
    }
    if !report.unpriced_models.is_empty() {
        let models = text::listed(&report.unpriced_models, "or");
        notes.push(format!("There is no price for {models}. [prices.\"MODEL\"] in mainstay.toml adds one."));
    }
    notes
}

fn render(SpendTable { by, groups }: &SpendTable, most: usize, first_day: &str, home: &Path) -> String {
    // The bars are of cost only where every row has one.
    let by_cost = groups.iter().all(|group| group.sum.cost_usd.is_some())
        && groups.iter().any(|group| group.sum.cost_usd > Some(0.0));
    let weight = |sum: &Sum| sum.cost_usd.filter(|_| by_cost).unwrap_or(sum.tokens as f64);
    let largest = groups.iter().map(|group| weight(&group.sum)).fold(f64::MIN_POSITIVE, f64::max);

    let name = word(by).to_uppercase();
    let about: &[&str] = match by {
        By::Block => &["KIND"],
        By::Session => &["KIND", "PROJECT"],
        _ => &[],
    };
    let figures = ["COST", "INPUT", "OUTPUT", "CACHE READ", if by_cost { "BY COST" } else { "BY TOKENS" }];
    let mut table = Table::new(&[&[name.as_str()], about, &figures].concat());
    for group in groups.iter().take(most) {
        let sum = &group.sum;
        let mut cells = vec![(PLAIN, label(*by, group, first_day, home, time::now()))];
        let project = group.project.as_deref().map_or("-".to_owned(), |project| output::tilde(project, home));
        cells.extend([group.kind.clone().unwrap_or_default(), project].map(plain).into_iter().take(about.len()));
        cells.extend([cost(sum), count(sum.input), count(sum.output), count(sum.cache_read)].map(plain));
        cells.push((GOOD, "█".repeat((weight(sum) / largest * BAR_WIDTH).ceil().max(0.0) as usize)));
        table.row(cells);
    }
    let hidden = groups.len().saturating_sub(most);
    let more = (hidden > 0).then(|| styled(DIM, format!("and {hidden} more; --by {} shows all", word(by))) + "\n");
    format!("\n{}{}", table.render(false), more.unwrap_or_default())
}

fn plain(cell: String) -> (Style, String) {
    (PLAIN, cell)
}

fn label(by: By, group: &Group, first_day: &str, home: &Path, now: Millis) -> String {
    let name = group.name.as_deref().map_or(NOT_REPORTED.to_owned(), |name| output::tilde(name, home));
    match group.ends_at.filter(|end| by == By::Block && *end > now) {
        _ if group.is_cut => format!("{name} (from {first_day})"),
        Some(end) => format!("{name} ({} left)", time::span(end - now)),
        None => name,
    }
}

fn cost(sum: &Sum) -> String {
    marked(*sum)
}

/// `~$1.20+` has list prices in it, and lacks some costs.
pub fn marked(cost: impl Into<Cost>) -> String {
    let Cost { usd: Some(usd), is_list_price, is_partial } = cost.into() else { return "unknown".to_owned() };
    format!("{}{}{}", if is_list_price { "~" } else { "" }, dollars(usd), if is_partial { "+" } else { "" })
}

/// The value of `--max-cost`.
pub fn parse_dollars(text: &str) -> Result<f64, &'static str> {
    let dollars = text.trim().trim_start_matches('$').parse::<f64>().ok();
    dollars.filter(|dollars| dollars.is_finite() && *dollars > 0.0).ok_or("expected dollars above 0, such as 2.50")
}

fn count(tokens: u64) -> String {
    match tokens {
        ..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1}M", tokens as f64 / 1e6),
        _ => format!("{:.1}G", tokens as f64 / 1e9),
    }
}
