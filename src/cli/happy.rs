//! `happy pair`, `happy status` and `happy unpair`.

use std::time::Duration;

use anstyle::{Ansi256Color, Color, Style};
use anyhow::{Result, bail};
use hyper::Method;

use super::client::Client;
use super::output::{self, BAD, DIM, GOOD, PLAIN, Table, WARN};
use super::{launch, signals};
use crate::config::Places;
use crate::domain::happy::pairing::RELAY_VARIABLES;
use crate::util::text;
use crate::wire::happy::{HappyInvitation, HappyState, HappyStatus, NewHappyPairing};

const POLL: Duration = Duration::from_millis(250);
/// The light modules that a scanner needs on each side.
const MARGIN: usize = 4;
/// Both colours are set, and are not among the 16 that a theme changes.
const BLACK_ON_WHITE: Style = Ansi256Color(16).on_default().bg_color(Some(Color::Ansi256(Ansi256Color(231))));

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a QR code for the Happy app to scan, and wait for the phone
    Pair {
        /// The relay that the app is set to [default: Rig's or the Happy CLI's, else Happy's public one]
        #[arg(long, value_name = "URL")]
        relay: Option<String>,
        /// Use the Happy CLI's sign-in in place of a scan
        #[arg(long)]
        import: bool,
    },
    /// Say whether sync is on, to which relay, and what waits to be sent
    Status,
    /// Stop sync, and forget the keys
    Unpair,
}

pub async fn run(places: &Places, command: Command, json: bool) -> Result<()> {
    let client = launch::daemon(places)?;
    match command {
        Command::Pair { relay, import } => pair(&client, relay, import, json).await,
        Command::Status => {
            let status = client.get("/happy").await?;
            if json { output::json(&status) } else { show(status) }
        }
        Command::Unpair => {
            let status: HappyStatus = client.ask(Method::DELETE, "/happy").await?;
            let done = "Sync is off, and its keys are forgotten. What the phone has already can be deleted in the app.";
            output::report(json, &status, done)
        }
    }
}

async fn pair(client: &Client, relay: Option<String>, import: bool, json: bool) -> Result<()> {
    // The daemon may have been started without the variables of this shell. The Happy CLI does not read Rig's.
    let variables = &RELAY_VARIABLES[usize::from(import)..];
    let relay = relay.or_else(|| variables.iter().find_map(|name| text::unless_blank(std::env::var(name).ok())));
    let told_to_end = signals::told_to_end()?;
    let mut status: HappyStatus = client.submit("/happy/pairing", &NewHappyPairing { relay, import }).await?;
    if !json {
        output::say(status.terms.join("\n") + "\n\n")?;
    }
    if let Some(invitation) = status.invitation.clone() {
        if json { output::json(&status) } else { show_invitation(&invitation) }?;
        status = tokio::select! {
            status = await_phone(client, &invitation) => status?,
            () = told_to_end => {
                client.ask::<HappyStatus>(Method::DELETE, "/happy/pairing").await?;
                bail!("Pairing was cancelled.")
            }
        };
    }
    let relay = status.relay.as_deref().unwrap_or_default();
    output::report(json, &status, format!("Paired through {relay}. `mainstay happy status` shows how sync is doing."))
}

async fn await_phone(client: &Client, invitation: &HappyInvitation) -> Result<HappyStatus> {
    loop {
        tokio::time::sleep(POLL).await;
        let status: HappyStatus = client.get("/happy").await?;
        match (&status.invitation, &status.pairing_error) {
            (Some(open), _) if open.link == invitation.link => {}
            (Some(_), _) => bail!("Another pairing has taken the place of this one."),
            (None, Some(why)) => bail!("{why}"),
            (None, None) if status.relay.is_none() => bail!("The daemon has restarted. Pair again."),
            (None, None) => return Ok(status),
        }
    }
}

fn show_invitation(HappyInvitation { link, qr, relay, .. }: &HappyInvitation) -> Result<()> {
    output::print(draw(qr))?;
    output::say(format!(
        "\n{link}\n\nScan the code in the Happy app, or paste the link there. The app has to be set to {relay}.\n\
         Whoever scans it first can reach your agents. Waiting for the phone; Ctrl-C cancels."
    ))
}

/// Two rows of modules to a line.
fn draw(rows: &[String]) -> String {
    let is_dark = |x: usize, y: usize| {
        let module = || rows.get(y.checked_sub(MARGIN)?)?.as_bytes().get(x.checked_sub(MARGIN)?);
        module() == Some(&b'1')
    };
    let side = rows.len() + 2 * MARGIN;
    let mut picture = String::new();
    for y in (0..side).step_by(2) {
        let cell = |x| match (is_dark(x, y), is_dark(x, y + 1)) {
            (true, true) => '█',
            (true, false) => '▀',
            (false, true) => '▄',
            (false, false) => ' ',
        };
        picture += &format!("{BLACK_ON_WHITE}{}{BLACK_ON_WHITE:#}\n", (0..side).map(cell).collect::<String>());
    }
    picture
}

fn show(status: HappyStatus) -> Result<()> {
    let (style, state) = match status.state {
        HappyState::Unpaired => (DIM, "not paired"),
        HappyState::Off => (DIM, "off"),
        HappyState::Connecting => (PLAIN, "connecting"),
        HappyState::Connected => (GOOD, "on"),
        HappyState::Offline => (WARN, "offline"),
        HappyState::NeedsPairing => (BAD, "refused"),
    };
    output::print(format_args!("Sync is {}.\n", output::styled(style, state)))?;
    let mut lines = Vec::from_iter(status.reason);
    if let Some(relay) = status.relay {
        lines.push(format!("Relay: {relay}\nSessions that the phone can reach: {}", status.sessions));
    }
    if status.skipped > 0 {
        lines.push(format!("Skipped as unreadable or too large: {}", status.skipped));
    }
    if status.invitation.is_some() {
        lines.push("A pairing is waiting for the phone.".into());
    }
    output::say(lines.join("\n"))?;
    if status.waiting.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(&["WAITING", "WHY"]);
    for backlog in status.waiting {
        table.row([(PLAIN, backlog.session_id), (PLAIN, backlog.reason)]);
    }
    output::print(format_args!("\n{}", table.render(false)))
}
