//! `mcp serve`: works out what an agent is to be offered, and then becomes its bridge.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::Result;

use super::{bridge, origin};
use crate::cli::client::{absolute, encode};
use crate::config::Places;
use crate::platform::{link, system};

#[derive(clap::Args)]
pub struct Serve {
    /// Stand in for this one server, under its own names
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    server: Option<String>,
    /// Leave out a server that the agent has an entry of its own for
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, conflicts_with = "server")]
    except: Vec<String>,
    /// Leave out the servers that `mcp import` took from agents
    #[arg(long, conflicts_with = "server")]
    except_imported: bool,
    /// Offer this imported server all the same
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, requires = "except_imported")]
    with: Vec<String>,
    /// List only three tools, which search, describe and call the others
    #[arg(long)]
    compact: bool,
    /// Refuse or review calls as a session in this mode would [default: full_access]
    #[arg(long)]
    mode: Option<crate::config::mode::Mode>,
}

pub fn run(places: Places, options: Serve) -> Result<()> {
    let route = route(&places, options)?;
    // A bridge lasts as long as its window, so the small program takes this one's place. If it cannot, this one stays.
    if let Some(link) = link::beside(system::own_path()?.as_ref()) {
        // Process listings go on showing the command that the agent has.
        let mut words = std::env::args_os();
        let name = words.next().unwrap_or_default();
        let _ = Command::new(link).arg0(name).args(words).env(bridge::ROUTE_VARIABLE, &route).exec();
    }
    bridge::run(places, &route)
}

fn route(places: &Places, Serve { server, mut except, except_imported, with, compact, mode }: Serve) -> Result<String> {
    let project = origin::project(places)?;
    except.extend(origin::switched_off(places, project.as_deref(), server.as_deref())?);
    if except_imported {
        except.extend(origin::imported(places).filter(|name| !with.contains(name)));
    }
    let mut query = vec![format!("compact={compact}")];
    if let Some(project) = project {
        query.push(format!("cwd={}", encode(&absolute(&project)?)));
    }
    query.extend(except.iter().map(|name| format!("except={}", encode(name))));
    if let Some(mode) = mode {
        query.push(format!("mode={mode}"));
    }
    let server = server.map(|name| format!("/{}", encode(&name))).unwrap_or_default();
    Ok(format!("/mcp{server}?{}", query.join("&")))
}
