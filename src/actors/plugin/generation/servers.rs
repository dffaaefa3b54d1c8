//! A plugin's MCP servers: their registration, their streams, and the calls that travel on those.

use std::path::Path;
use std::sync::Arc;

use actix::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use super::claims::Claim;
use super::{EVENT_LIMIT, Installation, Plugin, event_line};
use crate::actors::calls::{Answer, Caller, Failure, Instruction, Reply, Request};
use crate::actors::outbox::{Drain, Outbox, Refused};
use crate::actors::{health, unique};
use crate::domain::plugins::tools::{self, MOST_SERVERS};
use crate::protocol::mcp::jsonrpc::{Error, Raw};
use crate::protocol::mcp::protocol::{self, Era};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::text;

const BACKLOG_LIMIT: usize = 32 << 20;

pub(super) struct Registered {
    id: String,
    server: Arc<tools::Server>,
    stream: Option<Outbox>,
    with_caller: bool,
    _claims: [Claim; 2],
}

impl Registered {
    pub fn live(&self) -> Option<Arc<tools::Server>> {
        self.stream.as_ref().map(|_| self.server.clone())
    }

    fn name(&self) -> &str {
        &self.server.registration.name
    }

    fn send(&self, line: String) -> Result<(), Refused> {
        self.stream.as_ref().ok_or(Refused::Closed)?.push(line)
    }
}

/// What a plugin reads on a server's stream.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Event<'a> {
    Call {
        call_id: String,
        tool: &'a str,
        arguments: &'a Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        caller: Option<Origin<'a>>,
    },
    Cancel {
        call_id: String,
    },
}

/// What a plugin is told of a caller.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Origin<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
}

fn call_event(id: u64, tool: &str, arguments: &Value, caller: Option<&Caller>) -> String {
    let caller = caller.map(|caller| Origin {
        cwd: caller.project.as_deref().and_then(Path::to_str),
        session_id: caller.session.as_deref(),
    });
    event_line(&Event::Call { call_id: id.to_string(), tool, arguments, caller })
}

fn answer(result: Raw) -> Result<Answer, Failure> {
    Ok(Answer { result, era: Era::Legacy })
}

/// A call that the plugin has been sent, and the server that it went to.
pub(super) type Pending = (Reply, usize);

impl Plugin {
    pub(super) fn fail_calls(&mut self) {
        let why_ended = self.link.why_ended();
        for (_, (reply, _)) in self.calls.drain() {
            reply.fail(&why_ended);
        }
    }

    fn position(&self, id: &str) -> Result<usize, Refusal> {
        let found = self.servers.iter().position(|registered| registered.id == id);
        found.ok_or_else(|| Refusal::Unknown("There is no such MCP server registration.".into()))
    }

    fn relay(&mut self, id: u64, request: &Request, reply: Reply) {
        // Dropping the reply leaves the request for the next generation.
        if self.link.is_ending() || self.link.is_dying() {
            return;
        }
        if request.method != "tools/call" {
            return reply.finish(Err(Failure::Refused(Error::unknown_method(&request.method))));
        }
        let is_meant = |registered: &Registered| Some(registered.name()) == request.server.as_deref();
        let Some(index) = self.servers.iter().position(is_meant) else {
            return reply.fail(format!("{} no longer has that server.", self.link.id()));
        };
        let registered = &self.servers[index];
        let tool = request.params.get::<String>("name").unwrap_or_default();
        let arguments = match request.params.raw("arguments").map(|raw| serde_json::from_str(raw.get())) {
            None | Some(Ok(Value::Null)) => Value::Object(Map::new()),
            Some(Ok(arguments)) => arguments,
            Some(Err(error)) => return reply.fail(format!("Invalid arguments for {tool}: {error}")),
        };
        let event = call_event(id, &tool, &arguments, registered.with_caller.then_some(&request.caller));
        if event.len() > EVENT_LIMIT {
            return reply.fail(format!(
                "The arguments are too large: a plugin takes at most {}.",
                text::size(EVENT_LIMIT as u64)
            ));
        }
        if let Err(error) = registered.server.check_call(&tool, &arguments) {
            return reply.finish(answer(protocol::error_result(&error.to_string())));
        }
        match registered.send(event) {
            Ok(()) => drop(self.calls.insert(id, (reply.delivered(), index))),
            Err(Refused::Full) => reply.fail(format!("{} is not reading its calls.", self.link.id())),
            Err(Refused::Closed) => {}
        }
    }

    /// The wire has no ping, but a plugin that is alive answers a call to a tool that it does not have.
    pub(super) fn ping(&mut self) -> u64 {
        let id = *self.ping.insert(unique());
        if let Some(server) = self.servers.iter().find(|server| server.stream.is_some()) {
            // A ping that cannot be sent goes unanswered, which is the right outcome.
            let _ = server.send(call_event(id, &format!("mainstay-ping-{id}"), &Value::Object(Map::new()), None));
        }
        id
    }
}

impl Handler<Instruction> for Plugin {
    type Result = ();

    fn handle(&mut self, instruction: Instruction, ctx: &mut Context<Self>) {
        let Some(instruction) = health::admit(self, instruction) else { return };
        match instruction {
            Instruction::Relay { id, request, reply } => {
                self.relay(id, &request, reply);
                health::at_work(self, ctx);
            }
            Instruction::Cancel { id, timed_out } => {
                let Some((_, server)) = self.calls.remove(&id) else { return };
                // A plugin that misses this completes a call for which nobody waits.
                let _ = self.servers[server].send(event_line(&Event::Cancel { call_id: id.to_string() }));
                health::given_up(self, timed_out, ctx);
                health::between_calls(self, ctx);
            }
            Instruction::Answer { .. }
            | Instruction::Resubscribe
            | Instruction::Refresh { .. }
            | Instruction::MakeWay => {}
        }
    }
}

impl Plugin {
    pub(super) fn register_server(&mut self, server: tools::Server) -> Refusable<String> {
        self.require_starting("MCP servers")?;
        let Installation { host, folder, package, .. } = &*self.installation;
        let name = &server.registration.name;
        if self.servers.len() >= MOST_SERVERS {
            return Err(Refusal::Invalid(format!("A plugin may have at most {MOST_SERVERS} MCP servers.")));
        }
        if self.servers.iter().any(|other| tools::identity(other.name()) == tools::identity(name)) {
            return Err(Refusal::Conflict(format!("The plugin already has an MCP server named like {name:?}.")));
        }
        let claim = |name: &str| {
            let taken = |other| {
                Refusal::Conflict(format!("The plugin in {other:?} already offers tools under the name {name:?}."))
            };
            host.claims.take(tools::identity(name), folder).map_err(taken)
        };
        let claims = [claim(&package.manifest.name)?, claim(&server.listed_name)?];
        let id = unique().to_string();
        self.servers.push(Registered {
            id: id.clone(),
            server: Arc::new(server),
            stream: None,
            with_caller: false,
            _claims: claims,
        });
        Ok(id)
    }

    pub(super) fn attach_server(&mut self, id: &str, with_caller: bool, ctx: &mut Context<Self>) -> Refusable<Drain> {
        let index = self.position(id)?;
        self.require_starting("MCP servers")?;
        require!(self.servers[index].stream.is_none(), Conflict, "That registration's stream is open already.");
        let (outbox, drain) = Outbox::new(BACKLOG_LIMIT);
        self.servers[index].stream = Some(outbox.clone());
        self.servers[index].with_caller = with_caller;
        self.depend_on(outbox, format!("its MCP server {:?}", self.servers[index].name()), ctx);
        Ok(drain)
    }

    pub(super) fn complete_call(&mut self, registration: &str, call: &str, result: Result<Raw, String>) -> Refusable {
        self.position(registration)?;
        self.health.answered();
        let id = call.parse().ok();
        if self.ping.take_if(|ping| Some(*ping) == id).is_some() {
            return Ok(());
        }
        let pending = id.and_then(|id| self.calls.remove(&id));
        let (reply, _) =
            pending.ok_or_else(|| Refusal::Unknown("That call is no longer waiting for a result.".into()))?;
        let invalid = |why| protocol::error_result(&format!("{} gave an invalid result: {why}", self.link.id()));
        reply.finish(answer(result.unwrap_or_else(invalid)));
        Ok(())
    }

    pub(super) fn unregister_server(&mut self, id: &str, ctx: &mut Context<Self>) -> Refusable {
        let index = self.position(id)?;
        if self.servers[index].stream.is_some() {
            self.close_for_good(&format!("its MCP server {:?}", self.servers[index].name()), ctx);
        } else if self.present.is_none() {
            // Calls name their server by position, and begin only once the plugin is ready.
            self.servers.remove(index);
        }
        Ok(())
    }
}
