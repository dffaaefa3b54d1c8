//! One generation of a plugin: its process, its private socket, and the calls to its tools.

mod claims;
mod servers;

use std::collections::HashMap;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use futures_util::future::LocalBoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::Services;
use super::calls::{Target, Timeouts};
use super::program::{Gone, Program, Stdio};
use super::registry::Link;
use crate::plugins::runtime::{Launch, Runtime};
use crate::plugins::{Package, tools};
use crate::process::Termination;
use crate::supervision::Ending;
use crate::{ids, time};
pub use claims::Claims;
pub use servers::{Attach, Complete, Register, Unregister};

pub const TIMEOUTS: Timeouts = Timeouts { startup: Duration::from_secs(10), call: Duration::from_secs(30) };

/// Serves the plugin API on a socket, to whoever shows the token. The HTTP layer supplies it.
pub type ServeSocket = fn(UnixListener, Addr<Plugin>, String) -> LocalBoxFuture<'static, ()>;

/// What all plugins share.
pub struct Host {
    pub services: Services,
    pub runtime: Arc<Runtime>,
    pub claims: Claims,
    pub serve: ServeSocket,
}

/// What all generations of one installed plugin share.
pub struct Installation {
    pub host: Arc<Host>,
    pub folder: String,
    pub package: Arc<Package>,
    pub target: Arc<Target>,
    /// Tells this installation from the one that it replaced.
    pub edition: u64,
    pub owner: Recipient<Present>,
}

/// What a ready generation shows of itself. It is sent before the registry hears that it is ready.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub struct Present {
    pub folder: String,
    pub edition: u64,
    /// The generation as clients name it, which no other daemon's will equal.
    pub handle: String,
    pub message: Option<String>,
    pub servers: Vec<Arc<tools::Server>>,
}

/// Why a request on the plugin's socket is refused.
pub enum Refusal {
    Invalid(String),
    Unknown(String),
    Conflict(String),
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
    /// The id of a ping that has not been answered.
    ping: Option<u64>,
}

impl Plugin {
    pub fn new(link: Link, installation: Arc<Installation>) -> Self {
        Self {
            link,
            installation,
            program: None,
            socket: None,
            present: None,
            servers: Vec::new(),
            calls: HashMap::new(),
            ping: None,
        }
    }

    fn spawn(
        &mut self,
        Launch { command, listener }: Launch,
        token: String,
        ctx: &mut Context<Self>,
    ) -> anyhow::Result<()> {
        let host = &self.installation.host;
        self.socket = Some(AbortOnDropHandle::new(actix::spawn((host.serve)(listener, ctx.address(), token))));
        let gone = ctx.address().recipient();
        self.program = Some(Program::start(&self.link, &host.services.spawner, command, Stdio::Logged, gone)?.0);
        ctx.run_later(TIMEOUTS.startup, |plugin, _| {
            if plugin.present.is_none() {
                plugin.kill(format!("did not become ready within {}", time::seconds(TIMEOUTS.startup)));
            }
        });
        Ok(())
    }

    fn become_ready(&mut self, message: Option<String>, ctx: &mut Context<Self>) {
        let Installation { folder, edition, owner, target, .. } = &*self.installation;
        let servers = self.servers.iter().filter_map(servers::Registered::live).collect();
        let handle = format!("{}-{:016x}", self.link.generation(), fastrand::u64(..));
        owner.do_send(
            self.present
                .insert(Present { folder: folder.clone(), edition: *edition, handle, message, servers })
                .clone(),
        );
        target.serve_from(ctx.address().recipient());
        self.link.ready();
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
        let (installation, token) = (self.installation.clone(), ids::secret());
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

/// `happy.ready(text)`.
#[derive(Message)]
#[rtype(result = "Result<(), Refusal>")]
pub struct Ready(pub String);

impl Handler<Ready> for Plugin {
    type Result = Result<(), Refusal>;

    fn handle(&mut self, Ready(message): Ready, ctx: &mut Context<Self>) -> Self::Result {
        if self.present.is_some() {
            return Err(Refusal::Invalid("The plugin is ready already; use status.set to change its text.".into()));
        }
        if !self.link.is_ending() {
            self.become_ready(Some(message), ctx);
        }
        Ok(())
    }
}

/// `happy.status.set(text)`. Before the plugin is ready nothing shows it, and `ready` replaces it.
#[derive(Message)]
#[rtype(result = "Result<(), Refusal>")]
pub struct SetStatus(pub String);

impl Handler<SetStatus> for Plugin {
    type Result = Result<(), Refusal>;

    fn handle(&mut self, SetStatus(message): SetStatus, _: &mut Context<Self>) -> Self::Result {
        if let Some(present) = &mut self.present {
            present.message = Some(message);
            self.installation.owner.do_send(present.clone());
        }
        Ok(())
    }
}
