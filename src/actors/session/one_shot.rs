//! An agent that is started for one question and has no session of ours: to learn its models, or to
//! review a call. It gets no tools from Mainstay, and is refused whatever it asks for.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use crate::actors::{Services, blocking};
use crate::agents::acp;
use crate::config::mode::Mode;
use crate::domain::sessions::input::text_block;
use crate::platform;
use crate::protocol::acp::messages::{PermissionAnswer, Update};
use crate::protocol::acp::{Agent, Inbound, Incoming, Peer, Wanted};
use crate::protocol::mcp::jsonrpc::{self, Error};
use crate::util::{ids, text};

const LONGEST_ANSWER: usize = 1 << 20;
const LONGEST_COMPLAINT: u64 = 4096;

pub(super) struct OneShot<'a> {
    pub services: &'a Services,
    pub kind: &'a str,
    pub cwd: &'a Path,
}

impl OneShot<'_> {
    /// `work` is given the agent with a new session open, and the text that it has said since its last tool call.
    pub async fn run<T>(&self, work: impl AsyncFnOnce(&Agent, &RefCell<String>) -> Result<T>) -> Result<T> {
        let Self { services, kind, cwd } = *self;
        let config = services.config();
        let known = services.kinds.current().require(kind)?.clone();
        let environment = self.services.user_environment();
        let folder = cwd.to_owned();
        let (command, terms) =
            blocking(move || acp::prepare(&known, environment, &folder, Mode::ReadOnly, None)).await?;
        let (mut process, pipes) = services.spawner.spawn(&format!("errand/{kind}"), command)?;
        let _issued = services.grants.issue(process.keeper(), &ids::secret(), cwd.to_owned(), None);
        process.started().await.map_err(|end| anyhow!("{kind} {end}"))?;
        let (peer, inbound) = Peer::connect(pipes.stdin, pipes.stdout);
        let agent = Agent::new(peer, terms, cwd.to_owned(), config.settings.sessions.start_timeout);
        let said = RefCell::new(String::new());

        let done = async {
            agent.greet().await?;
            agent.open(None, "").await?;
            work(&agent, &said).await
        };
        let lost = async {
            let mut complaint = Vec::new();
            let drain = platform::read_start(pipes.stderr, LONGEST_COMPLAINT, &mut complaint);
            let (end, ..) = tokio::join!(process.ended(), listen(inbound, &agent, &said), drain);
            bail!("{kind} {end}. {}", text::one_line(&String::from_utf8_lossy(&complaint)))
        };
        let outcome = tokio::select! {
            biased;
            outcome = done => outcome,
            outcome = lost => outcome,
        };
        agent.peer.close("Its one question has been answered");
        process.kill().await;
        outcome
    }

    pub async fn ask(&self, wanted: &Wanted, question: String) -> Result<String> {
        let ask = async |agent: &Agent, said: &RefCell<String>| {
            agent.configure(wanted).await?;
            agent.prompt(vec![text_block(question)]).await?;
            Ok(said.take())
        };
        self.run(ask).await
    }
}

async fn listen(mut inbound: Inbound, agent: &Agent, said: &RefCell<String>) {
    while let Ok(Some(incoming)) = inbound.next().await {
        match incoming {
            Incoming::Update { update: Update::AgentMessageChunk(chunk), .. }
                if said.borrow().len() < LONGEST_ANSWER =>
            {
                said.borrow_mut().push_str(chunk.text());
            }
            Incoming::Update { update: Update::ToolCall(_), .. } => said.borrow_mut().clear(),
            Incoming::Update { update, .. } => agent.take_update(&update),
            Incoming::Request { id, method, params } if method == "session/request_permission" => {
                agent.peer.respond(&id, Ok(jsonrpc::raw(&PermissionAnswer::choose(&params, Some(false)))));
            }
            Incoming::Request { id, method, .. } => agent.peer.respond(&id, Err(Error::unknown_method(&method))),
            Incoming::Withdrawal(_) | Incoming::Notification { .. } | Incoming::Junk(_) => {}
        }
        tokio::task::yield_now().await;
    }
}
