//! `agents list`.

use std::collections::HashMap;
use std::path::Path;

use anstyle::{Ansi256Color, Style};
use anyhow::Result;

use crate::cli::output::{self, BAD, DIM, GOOD, PLAIN, Table, WARN, word};
use crate::cli::{events, launch, spend};
use crate::config::Places;
use crate::domain::spend::budget::Cost;
use crate::util::text;
use crate::wire::agents::{Agent, AgentList, AgentStatus, Phase};

/// Enough of an id to tell it from the others, as a rule. Commands take any start of one.
const ID_SHOWN: usize = 18;

pub async fn run(places: &Places, all: bool, watch: bool, json: bool) -> Result<()> {
    let draw = |answer: &AgentList| render(&answer.agents, &places.home);
    events::show(places, &launch::daemon(places)?, &format!("/agents?all={all}"), watch, json, draw).await
}

pub fn brand(agent: &Agent) -> Style {
    Ansi256Color(agent.color).on_default()
}

/// `running/acting`, `waiting`, `failed (gone)`.
pub fn state(agent: &Agent) -> (Style, String) {
    let status = word(agent.status);
    let label = if agent.compacting {
        format!("{status}/compacting")
    } else if agent.phase == Phase::Idle {
        status
    } else {
        format!("{status}/{}", word(agent.phase))
    };
    for (is_marked, mark) in [(agent.gone, "gone"), (agent.ended, "ended"), (agent.stale, "stale")] {
        if is_marked {
            return (DIM, format!("{label} ({mark})"));
        }
    }
    let style = match agent.status {
        AgentStatus::Waiting => WARN.bold(),
        AgentStatus::Running => GOOD,
        AgentStatus::Failed => BAD,
        AgentStatus::Idle | AgentStatus::Success => PLAIN,
    };
    (style, label)
}

/// The question, the error or the task: whichever says most about the row.
pub fn note(agent: &Agent) -> String {
    let Some(ask) = &agent.ask else {
        return agent.error.as_ref().or(agent.task.as_ref()).cloned().unwrap_or_default();
    };
    let question = agent.question.as_deref().unwrap_or_default();
    format!("{}: {question}", word(ask).replace('_', " ")).trim_end_matches(": ").to_owned()
}

fn urgency(agent: &Agent) -> u8 {
    match agent.status {
        AgentStatus::Waiting => 0,
        AgentStatus::Running => 1,
        AgentStatus::Idle | AgentStatus::Success | AgentStatus::Failed => 2,
    }
}

fn or_dash(cell: Option<String>) -> (Style, String) {
    match cell {
        Some(cell) if !cell.is_empty() => (PLAIN, cell),
        _ => (DIM, "-".to_owned()),
    }
}

pub fn render(agents: &[Agent], home: &Path) -> String {
    if agents.is_empty() {
        return "No agents are running. `mainstay hooks install` makes yours report here.\n".into();
    }
    let listed: HashMap<_, _> =
        agents.iter().enumerate().map(|(index, agent)| ((&agent.kind, &agent.session_id), index)).collect();
    let parent = |agent: &Agent| listed.get(&(&agent.kind, agent.parent_id.as_ref()?)).copied();
    // Those who need the user first, and each subagent below its session.
    let mut order: Vec<_> = agents.iter().enumerate().collect();
    order.sort_by_cached_key(|&(index, agent)| {
        let root = parent(agent).unwrap_or(index);
        (agents[root].ended, urgency(&agents[root]), root, root != index)
    });

    let mut table =
        Table::new(&["AGENT", "SESSION", "STATE", "DIRECTORY", "BRANCH", "MODEL", "CONTEXT", "COST", "AGE", ""]);
    for (_, agent) in order {
        let name = if parent(agent).is_some() {
            "└ subagent".to_owned()
        } else {
            format!("{} {}", text::shorten(&agent.emblem, 8), agent.kind)
        };
        let (style, state) = state(agent);
        table.row([
            (brand(agent), name),
            (DIM, agent.session_id.chars().take(ID_SHOWN).collect()),
            (style, state),
            or_dash(agent.cwd.as_deref().map(|cwd| output::tilde(cwd, home))),
            or_dash(agent.branch.as_deref().map(|branch| text::shorten(branch, 32))),
            or_dash(agent.model.as_deref().map(|model| text::shorten(model, 32))),
            or_dash(agent.context_pct.map(|percent| format!("{percent}%"))),
            (
                if agent.cost_usd.is_some() { PLAIN } else { DIM },
                spend::marked(Cost {
                    usd: agent.cost_usd,
                    is_list_price: agent.cost_is_list_price,
                    is_partial: agent.cost_is_partial,
                }),
            ),
            (PLAIN, output::age(agent.updated_at)),
            (if agent.ask.is_some() { style } else { DIM }, text::shorten(&note(agent), 200)),
        ]);
    }
    table.render(true)
}
