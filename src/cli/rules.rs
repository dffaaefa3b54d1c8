//! `rules list` and `rules withdraw`.

use anyhow::Result;
use hyper::Method;

use super::launch;
use super::output::{self, DIM, PLAIN, Table, WARN};
use super::pick::{self, Candidate};
use crate::config::Places;
use crate::wire::Empty;
use crate::wire::rules::{Rule, RuleList};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what is allowed without a review, and what is denied
    List,
    /// Withdraw a rule, so that its calls are reviewed again
    Withdraw {
        /// The rule's id, or the start of it
        id: String,
    },
}

pub async fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    let list: RuleList = client.get("/rules").await?;
    match command {
        Command::List if json => output::json(&list),
        Command::List => show(list.rules, places),
        Command::Withdraw { id } => {
            let id =
                pick::one("rule", &id, list.rules.iter().map(|rule| Candidate { id: rule.id.clone(), alias: None }))?;
            let withdrawn: Empty = client.ask(Method::DELETE, &format!("/rules/{id}")).await?;
            output::report(json, &withdrawn, format!("Withdrew the rule {id}."))
        }
    }
}

fn show(rules: Vec<Rule>, places: &Places) -> Result<()> {
    if rules.is_empty() {
        return output::say(
            "There are no rules. The answer to a review can make one, and so can [rules] in mainstay.toml.",
        );
    }
    let mut table = Table::new(&["ID", "RULE", "WHERE", "WHAT"]);
    for rule in rules {
        let place = match (&rule.session_id, &rule.project) {
            (Some(session), _) => format!("session {session}"),
            (_, Some(project)) => output::tilde(project, &places.home),
            _ => "everywhere (mainstay.toml)".into(),
        };
        let (decision, subject) = if rule.lapsed {
            ((WARN, "lapsed".into()), format!("{}, which has changed or gone", rule.subject))
        } else {
            ((PLAIN, output::word(rule.decision)), rule.subject)
        };
        table.row([(DIM, rule.id), decision, (PLAIN, place), (PLAIN, subject)]);
    }
    output::print(table.render(false))
}
