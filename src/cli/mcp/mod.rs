//! The `mcp` commands.

pub mod bridge;
mod callback;
mod entries;
mod import;
pub mod login;
mod origin;
pub mod purge;
mod replay;
mod serve;
mod trust;

use anyhow::Result;

use super::client::cwd_query;
use super::output::{self, BAD, DIM, GOOD, PLAIN, Table, WARN, styled, word};
use super::{launch, wait_for};
use crate::config::Places;
use crate::wire::servers::{ServerList, ServerStatus};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Be an MCP server on stdin and stdout, with this directory as the project
    Serve(serve::Serve),
    /// Add a server to the global configuration
    Add(Box<entries::Add>),
    /// Take over the servers that your agents and editors have
    Import(import::Import),
    /// Have one process of a server serve every agent
    Share {
        name: String,
        /// One process for each project instead
        #[arg(long)]
        per_project: bool,
    },
    /// Give each agent its own process of a server
    Unshare { name: String },
    /// Offer a server that was disabled again
    Enable {
        name: String,
        /// Offer only this tool of it again; may be repeated
        #[arg(long = "tool", value_name = "TOOL")]
        tools: Vec<String>,
    },
    /// Stop a server and offer it to no agent, but keep its entry
    Disable {
        name: String,
        /// Hide only this tool of it; may be repeated
        #[arg(long = "tool", value_name = "TOOL")]
        tools: Vec<String>,
    },
    /// Sign in to a remote server through the browser
    Login(login::SignIn),
    /// Forget a remote server's login, and revoke its tokens
    Logout { name: String },
    /// Remove a server from the global and runtime configuration
    Remove { name: String },
    /// Show the servers that this directory gets
    List,
    /// Show what this project's own servers would run, and allow it
    Trust(trust::Trust),
}

pub fn run(places: Places, command: Command, json: bool) -> Result<()> {
    match command {
        Command::Serve(options) => serve::run(places, options),
        Command::Add(add) => wait_for(entries::add(&places, *add, json)),
        Command::Remove { name } => wait_for(entries::remove(&places, &name, json)),
        Command::Import(import) => wait_for(import::run(&places, import, json)),
        Command::Share { name, per_project } => wait_for(entries::share(&places, &name, per_project, json)),
        Command::Unshare { name } => wait_for(entries::unshare(&places, &name, json)),
        Command::Enable { name, tools } => wait_for(entries::set_enabled(&places, &name, &tools, true, json)),
        Command::Disable { name, tools } => wait_for(entries::set_enabled(&places, &name, &tools, false, json)),
        Command::Login(sign_in) => wait_for(login::login(&places, sign_in, json)),
        Command::Logout { name } => wait_for(login::logout(&places, &name, json)),
        Command::List => wait_for(list(&places, json)),
        Command::Trust(trust) => wait_for(trust::run(&places, trust, json)),
    }
}

async fn list(places: &Places, json: bool) -> Result<()> {
    let answer: ServerList = launch::daemon(places)?.get(&format!("/mcp-servers?{}", cwd_query()?)).await?;
    if json {
        return output::json(&answer);
    }
    let mut table = Table::new(&["NAME", "LAYER", "SCOPE", "STATUS", "TOOLS", "COMMAND OR URL"]);
    let mut notes = answer.problems;
    for server in &answer.servers {
        for remark in server.error_message.iter().chain(&server.withheld) {
            notes.push(format!("{}: {remark}", server.name));
        }
        let style = match server.status {
            ServerStatus::Connected => GOOD,
            ServerStatus::Failed => BAD,
            ServerStatus::Blocked | ServerStatus::Starting => WARN,
            ServerStatus::Idle | ServerStatus::Stopped | ServerStatus::Disabled => DIM,
        };
        let is_count_unknown = server.status == ServerStatus::Idle && server.tool_count == 0;
        table.row([
            (PLAIN, server.name.clone()),
            (PLAIN, word(server.layer)),
            (PLAIN, word(server.scope)),
            (style, word(server.status)),
            (PLAIN, if is_count_unknown { "-".into() } else { server.tool_count.to_string() }),
            (DIM, server.target.clone()),
        ]);
    }
    let mut text = match (answer.servers.is_empty(), answer.elsewhere.is_empty()) {
        (true, true) => "No MCP servers are configured. Add one with `mainstay mcp add`.\n".into(),
        (true, false) => "This directory gets no MCP servers.\n".into(),
        (false, _) => table.render(true),
    };
    if !answer.elsewhere.is_empty() {
        let names = Vec::from_iter(answer.elsewhere).join(", ");
        text += &format!("\n{}\n", styled(DIM, format!("Only in other projects: {names}.")));
    }
    for note in notes {
        text += &format!("\n{}\n", styled(WARN, note));
    }
    output::print(text)
}
