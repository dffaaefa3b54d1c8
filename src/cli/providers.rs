//! `providers`: each account's rate-limit windows, as bars of what is left.

use anstyle::{Ansi256Color, AnsiColor, Style};
use anyhow::Result;
use hyper::Method;

use super::launch;
use super::output::{self, BAD, DIM, GOOD, PLAIN, Table, WARN, styled};
use crate::config::Places;
use crate::domain::spend::provider::Standing;
use crate::domain::spend::windows::{Condition, Shown};
use crate::util::time::{self, Millis};
use crate::wire::providers::{Provider, ProviderList};

const BAR_WIDTH: usize = 20;

pub async fn run(places: &Places, refresh: bool, json: bool) -> Result<()> {
    let answer: ProviderList =
        launch::daemon(places)?.ask(Method::GET, &format!("/providers?refresh={refresh}")).await?;
    if json {
        return output::json(&answer);
    }
    let providers = answer.providers;
    if providers.is_empty() {
        return output::say(
            "No provider has reported its limits. A bundle's account probe does, and so do the sessions of some agents.",
        );
    }
    output::print(providers.iter().map(|provider| render(provider, time::now())).collect::<Vec<_>>().join("\n"))
}

fn render(provider: &Provider, now: Millis) -> String {
    let standing = match provider.status {
        Standing::Ok => None,
        Standing::LoggedOut => Some("logged out".to_owned()),
        Standing::Unavailable => Some("unavailable".to_owned()),
    };
    let facts: Vec<_> = [standing, provider.plan.clone(), provider.account_id.clone(), provider.version.clone()]
        .into_iter()
        .flatten()
        .collect();
    let title =
        styled(Ansi256Color(provider.color).on_default().bold(), format!("{} {}", provider.emblem, provider.name));
    let error = provider.error.as_ref().map(|error| styled(WARN, error) + "\n").unwrap_or_default();

    let mut table = Table::new(&["WINDOW", "LEFT", "USED", "RESETS", "PACE", "READ", ""]);
    for window in provider.windows.iter().filter(|window| window.sub_cap_of.is_none()) {
        let caps: Vec<_> = provider
            .windows
            .iter()
            .filter(|cap| !window.scoped && cap.sub_cap_of.as_ref() == Some(&window.label))
            .collect();
        let used =
            |window: &Shown| window.used_percent.map_or_else(|| "unknown".to_owned(), |percent| format!("{percent}%"));
        let resets = match (window.state, window.resets_at) {
            (Condition::Ready, _) => "ready".to_owned(),
            (Condition::Blocked, _) => "blocked".to_owned(),
            (_, Some(at)) => format!("in {}", time::span(at.saturating_sub(now))),
            (_, None) => "-".to_owned(),
        };
        let marks: Vec<_> = caps.iter().map(|cap| format!("│ {} {} used", cap.label, used(cap))).collect();
        let used = if window.state == Condition::Lifted { "∞".to_owned() } else { used(window) };
        table.row([
            (PLAIN, window.label.clone()),
            bar(window, &caps),
            (PLAIN, used),
            (PLAIN, resets),
            pace(window, now),
            (DIM, window.observed_at.map_or_else(|| "-".to_owned(), |at| format!("{} ago", output::age(at)))),
            (DIM, marks.join(", ")),
        ]);
    }
    let windows = match (provider.windows.is_empty(), provider.status) {
        (false, _) => table.render(false),
        (true, Standing::Ok) => styled(DIM, "Its limits are unknown.") + "\n",
        (true, _) => String::new(),
    };
    let advice = provider.advice.as_ref().map(|advice| styled(PLAIN, advice) + "\n").unwrap_or_default();
    format!("{title}  {}\n{error}{windows}{advice}", styled(DIM, facts.join(" · ")))
}

/// What is left, with a mark at what is left of each sub-cap.
fn bar(window: &Shown, caps: &[&Shown]) -> (Style, String) {
    let cells =
        |window: &Shown| window.used_percent.map(|used| (usize::from(100 - used.min(100)) * BAR_WIDTH).div_ceil(100));
    let left = match window.state {
        Condition::Ready | Condition::Lifted => BAR_WIDTH,
        Condition::Blocked | Condition::Spent | Condition::Unknown => 0,
        Condition::Normal => cells(window).unwrap_or(0),
    };
    let is_marked = |cell| caps.iter().filter_map(|cap| cells(cap)).any(|mark| mark.min(BAR_WIDTH - 1) == cell);
    let style = match left {
        _ if window.state == Condition::Unknown => DIM,
        0..=2 => BAD,
        3..=5 => WARN,
        _ => GOOD,
    };
    let glyph = |cell| match cell {
        _ if is_marked(cell) => '│',
        _ if cell < left => '█',
        _ => '░',
    };
    (style, (0..BAR_WIDTH).map(glyph).collect())
}

fn pace(window: &Shown, now: Millis) -> (Style, String) {
    let Some(pace) = window.pace else { return (DIM, "-".to_owned()) };
    let (style, word) = match pace {
        2.0.. => (BAD, " hot"),
        1.5.. => (WARN, " warm"),
        _ if pace > 1.0 => (PLAIN, " warm"),
        // Early in a window, a slow pace means nothing yet.
        ..0.67 if window.elapsed(now) >= Some(0.4) => (AnsiColor::Cyan.on_default(), " cool"),
        _ => (PLAIN, ""),
    };
    (style, format!("{pace:.1}×{word}"))
}
