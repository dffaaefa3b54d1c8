//! One generation of a plugin: its process, its private socket, and the calls to its tools.

pub mod applications;
mod claims;
pub mod hooks;
pub mod messages;
mod servers;
mod watched;

use std::collections::HashMap;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use futures_util::future::LocalBoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::owner::Plugins;
use crate::actors::Services;
use crate::actors::calls::{Target, Timeouts};
use crate::actors::health::Health;
use crate::actors::outbox::Outbox;
use crate::actors::probe::owner::Probes;
use crate::actors::program::{Gone, Program, Stdio};
use crate::actors::projects::Projects;
use crate::actors::registry::Link;
use crate::actors::session::Sessions;
use crate::actors::session::observed::intake::Intake;
use crate::domain::plugins::apps::App;
use crate::domain::plugins::runtime::{Launch, Runtime};
use crate::domain::plugins::{Package, tools};
use crate::domain::supervision::Ending;
use crate::platform::Termination;
use crate::util::refusal::{Refusable, require};
use crate::util::{ids, time};
pub use claims::Claims;
pub use messages::{Invoke, IsEnding, Rewrite};

/// The SDK drops a stream on which one event is larger.
const EVENT_LIMIT: usize = 1 << 20;
/// A stream also ends when its process does, and then the exit is the better explanation.
const EXIT_PATIENCE: Duration = Duration::from_millis(100);

/// Serves the plugin API on a socket, to whoever shows the token. The HTTP layer supplies it.
pub type ServeSocket = fn(UnixListener, Addr<Plugin>, Arc<Installation>, String) -> LocalBoxFuture<'static, ()>;

/// What all plugins share.
pub struct Host {
    pub services: Services,
    pub sessions: Sessions,
    pub projects: Projects,
    pub intake: Intake,
    pub probes: Addr<Probes>,
    pub runtime: Arc<Runtime>,
    pub claims: Claims,
    pub serve: ServeSocket,
}

impl Host {
    pub fn timeouts(&self) -> Timeouts {
        let settings = self.services.config().settings.supervision;
        Timeouts { startup: settings.plugin_start_timeout, call: settings.plugin_call_timeout }
    }
}

/// An event on one of the plugin's streams.
fn event_line(event: &impl serde::Serialize) -> String {
    format!("{}\n", crate::protocol::mcp::jsonrpc::raw(event))
}

/// What all generations of one installed plugin share.
pub struct Installation {
    pub host: Arc<Host>,
    pub folder: String,
    pub package: Arc<Package>,
    pub target: Arc<Target>,
    /// Tells this installation from the one that it replaced.
    pub edition: u64,
    pub owner: Addr<Plugins>,
}

/// What a ready generation shows of itself. It is sent before the registry is told that it is ready.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub struct Present {
    pub folder: String,
    pub edition: u64,
    /// The generation as clients name it, which no other daemon's will equal.
    pub handle: String,
    pub message: Option<String>,
    pub servers: Vec<Arc<tools::Server>>,
    pub apps: Vec<Arc<App>>,
    pub has_hook: bool,
    pub actor: Addr<Plugin>,
}

pub struct Plugin {
    link: Link,
    installation: Arc<Installation>,
    program: Option<Program>,
    socket: Option<AbortOnDropHandle<()>>,
    /// Set once the plugin is ready.
    present: Option<Present>,
    servers: Vec<servers::Registered>,
    calls: HashMap<u64, servers::Pending>,
    health: Health,
    /// The id of the last ping, until that is answered.
    ping: Option<u64>,
    handle: String,
    hook: Option<hooks::Hook>,
    tracing: Option<hooks::Tracing>,
    applications: Vec<applications::Application>,
}

impl Plugin {
    pub fn new(link: Link, installation: Arc<Installation>) -> Self {
        let settings = installation.host.services.config().settings.plugin(&installation.folder);
        Self {
            health: Health::new(settings.memory_limit_mb),
            handle: format!("{}-{:016x}", link.generation(), fastrand::u64(..)),
            link,
            installation,
            program: None,
            socket: None,
            present: None,
            servers: Vec::new(),
            calls: HashMap::new(),
            ping: None,
            hook: None,
            tracing: None,
            applications: Vec::new(),
        }
    }

    fn spawn(
        &mut self,
        Launch { command, listener }: Launch,
        token: String,
        ctx: &mut Context<Self>,
    ) -> anyhow::Result<()> {
        let host = &self.installation.host;
        let serving = (host.serve)(listener, ctx.address(), self.installation.clone(), token);
        self.socket = Some(AbortOnDropHandle::new(actix::spawn(serving)));
        let gone = ctx.address().recipient();
        self.program = Some(Program::start(&self.link, &host.services.spawner, command, Stdio::Logged, gone)?.0);
        let timeout = host.timeouts().startup;
        ctx.run_later(timeout, move |plugin, _| {
            if plugin.present.is_none() {
                plugin.kill(format!("did not become ready within {}", time::seconds(timeout)));
            }
        });
        Ok(())
    }

    fn become_ready(&mut self, message: Option<String>, ctx: &mut Context<Self>) {
        let Installation { folder, edition, target, .. } = &*self.installation;
        self.present = Some(Present {
            folder: folder.clone(),
            edition: *edition,
            handle: self.handle.clone(),
            message,
            servers: self.servers.iter().filter_map(servers::Registered::live).collect(),
            apps: Vec::new(),
            has_hook: self.has_hook(),
            actor: ctx.address(),
        });
        target.serve_from(ctx.address().recipient());
        self.show_change();
        self.link.ready();
    }

    /// Tells the catalog what a ready generation shows now.
    fn show_change(&mut self) {
        let apps = self.apps();
        if let Some(present) = self.present.as_mut().filter(|_| !self.link.is_ending()) {
            present.apps = apps;
            self.installation.owner.do_send(present.clone());
        }
    }

    fn ready(&mut self, message: String, ctx: &mut Context<Self>) -> Refusable {
        require!(self.present.is_none(), Invalid, "The plugin is ready already; use status.set to change its text.");
        if !self.link.is_ending() {
            self.become_ready(Some(message), ctx);
        }
        Ok(())
    }

    fn set_status(&mut self, message: String) {
        if let Some(present) = &mut self.present {
            present.message = Some(message);
        }
        self.show_change();
    }

    fn require_starting(&self, what: &str) -> Refusable {
        require!(self.present.is_none(), Invalid, "{what} must be started before happy.ready() is called.");
        Ok(())
    }

    /// The generation fails if this stream is lost.
    fn depend_on(&self, stream: Outbox, what: String, ctx: &mut Context<Self>) {
        let lost = async move {
            stream.closed().await;
            tokio::time::sleep(EXIT_PATIENCE).await;
        };
        ctx.spawn(lost.into_actor(self).map(move |(), plugin, _| {
            if !plugin.link.is_ending() && !plugin.link.is_dying() {
                plugin.kill(format!("lost the stream of {what}"));
            }
        }));
    }

    /// The plugin's own `close()` of something that it cannot do without.
    fn close_for_good(&mut self, what: &str, ctx: &mut Context<Self>) {
        if self.present.is_some() {
            self.link.conclude(Ending::Normal, format!("closed {what}"));
            self.stop(ctx);
        } else if !self.link.is_ending() {
            self.kill(format!("closed {what} before it was ready"));
        }
    }

    /// Ends the generation in good order. The socket keeps serving until the process is gone.
    fn stop(&mut self, ctx: &mut Context<Self>) {
        self.fail_calls();
        match self.program.take() {
            Some(program) => program.stop(),
            None if self.socket.is_none() => ctx.stop(),
            None => {}
        }
    }

    fn kill(&mut self, reason: String) {
        self.link.conclude(Ending::Failure, reason);
        self.fail_calls();
        self.program = None;
    }
}

impl Actor for Plugin {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.link.on_stop(ctx, Self::stop);
        let Some(main) = self.installation.package.main.clone() else { return self.become_ready(None, ctx) };
        let installation = self.installation.clone();
        let token = ids::secret();
        self.link.logs().conceal([token.clone()]);
        let prepare = async move {
            let Installation { host, folder, .. } = &*installation;
            host.runtime.prepare(folder, &main, &token, &host.services.config()).await.map(|launch| (launch, token))
        };
        ctx.spawn(prepare.into_actor(self).map(|prepared, plugin, ctx| {
            if let Err(error) = prepared.and_then(|(launch, token)| plugin.spawn(launch, token, ctx)) {
                plugin.link.conclude(Ending::Failure, Termination::NotStarted(format!("{error:#}")).to_string());
                ctx.stop();
            }
        }));
    }
}

impl Handler<Gone> for Plugin {
    type Result = ();

    fn handle(&mut self, Gone(end): Gone, ctx: &mut Context<Self>) {
        match (&end, &self.present) {
            (Termination::Code(0), Some(_)) => self.link.conclude(Ending::Normal, end.to_string()),
            (Termination::Code(0), None) => self.link.conclude(Ending::Failure, format!("{end} before it was ready")),
            _ => self.link.conclude(Ending::Failure, end.to_string()),
        }
        self.fail_calls();
        ctx.stop();
    }
}
