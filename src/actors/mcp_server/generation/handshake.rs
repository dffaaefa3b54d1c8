//! Finding out which generation of the protocol a server speaks, and reading its lists.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use futures_util::future::join_all;

use tokio::time::{Instant, sleep, timeout};

use super::catalogs::Publication;
use super::outbound::{Ask, Initialized, IsReading};
use super::paging::Listing;
use super::remote::FallBack;
use super::{Instance, McpServer};
use crate::actors::calls::{Failure, Reply};
use crate::actors::mcp_server::own_client::Hello;
use crate::actors::registry::Link;
use crate::protocol::mcp::catalog::{Catalog, List};
use crate::protocol::mcp::jsonrpc::{self, Error, Object};
use crate::protocol::mcp::protocol::{self, Era, LEGACY, MODERN, code, meta};
use crate::protocol::mcp::roots::ClientRoots;
use crate::util::{text, time};

/// Some old servers ignore a method that they do not know. One that has read the probe and said
/// nothing for this long is sent `initialize` as well.
const SILENCE: Duration = Duration::from_millis(500);
const READ_CHECK: Duration = Duration::from_millis(50);
/// Prompts and resources may hold up readiness for this long; after that they follow.
const OTHER_LISTS_PATIENCE: Duration = Duration::from_secs(1);

/// Mainstay's own requests to a server.
#[derive(Clone)]
pub(super) struct Peer {
    pub server: Addr<McpServer>,
    pub link: Link,
    pub is_remote: bool,
}

impl Peer {
    pub async fn ask(&self, era: Era, method: &'static str, params: Object) -> Result<Object, Failure> {
        let (reply, answered) = Reply::awaited();
        self.server.do_send(Ask { era, method, params, reply });
        Object::parse(&answered.await?.result).ok_or_else(|| Failure::Unanswered("its answer is not an object".into()))
    }

    /// `None` unless the server speaks the modern revision.
    async fn discover(&self) -> Option<Catalog> {
        let has_ours = |versions: Option<Vec<String>>| {
            versions.is_some_and(|versions| versions.iter().any(|version| version == MODERN))
        };
        let ask = || self.ask(Era::Modern, "server/discover", Object::default());
        let found = match ask().await {
            Err(Failure::Refused(error))
                if error.code() == code::UNSUPPORTED_VERSION && has_ours(error.data().get("supported")) =>
            {
                ask().await.ok()?
            }
            answer => answer.ok()?,
        };
        let info = found.get::<Object>("_meta").and_then(|keys| keys.get(meta::SERVER));
        has_ours(found.get("supportedVersions")).then(|| describe(Era::Modern, info, &found))
    }

    /// Greets again for as long as a refusal points to an older revision, or to the older transport.
    async fn initialize(&self, Hello { version, capabilities, info }: Hello) -> Result<Catalog, String> {
        let info = info.map_or_else(|| jsonrpc::raw(&protocol::identity()), |info| jsonrpc::raw(&info));
        let mut offered = version;
        let answer = loop {
            let params = Object::default().with("protocolVersion", offered).with("capabilities", &capabilities);
            let failure = match self.ask(Era::Legacy, "initialize", params.with("clientInfo", &info)).await {
                Ok(answer) => break answer,
                Err(failure) => failure,
            };
            let verb = if matches!(failure, Failure::Refused(_)) { "refused" } else { "failed" };
            let error = failure.into_error();
            if let Some(older) = protocol::older_version(&error, offered) {
                offered = older;
            } else if !self.server.send(FallBack).await.unwrap_or(false) {
                let said = brief(Failure::Refused(error)).replacen(self.link.id().as_str(), "it", 1);
                return Err(format!("{verb} the handshake: {said}"));
            }
        };
        // A revision that is not known here is still spoken to: what is relayed needs no understanding.
        let version = answer.get("protocolVersion").ok_or("answered the handshake without a protocol version")?;
        // If the actor has gone, this handshake goes with it.
        let _ = self.server.send(Initialized(version)).await;
        Ok(describe(Era::Legacy, answer.get("serverInfo"), &answer))
    }

    async fn greet(&self, instance: &Instance, has_roots: bool) -> Result<Catalog, String> {
        let mut initialize = pin!(self.initialize(hello(instance, has_roots)));
        // Assumed until the probe succeeds, so that a process that chokes on it is not probed twice.
        let known = if self.is_remote { *instance.era.lock() } else { instance.era.lock().replace(Era::Legacy) };
        if known == Some(Era::Legacy) {
            return match initialize.await {
                Err(refusal) => timeout(SILENCE, self.discover()).await.ok().flatten().ok_or(refusal),
                greeted => greeted,
            };
        }
        let mut probe = pin!(self.discover());
        let silence = async {
            while !self.server.send(IsReading).await.unwrap_or(true) {
                sleep(READ_CHECK).await;
            }
            sleep(SILENCE.min(instance.plan.entry.startup_timeout / 4)).await;
        };
        tokio::select! {
            biased;
            found = &mut probe => return match found { Some(modern) => Ok(modern), None => initialize.await },
            () = silence => {}
        }
        // Both greetings are out now. A server that accepts `initialize` is in a legacy session from then on.
        tokio::select! {
            biased;
            greeted = &mut initialize => match greeted {
                Err(refusal) => timeout(SILENCE, probe).await.ok().flatten().ok_or(refusal),
                greeted => greeted,
            },
            found = &mut probe => match found {
                Some(modern) => Ok(timeout(SILENCE, initialize).await.ok().and_then(Result::ok).unwrap_or(modern)),
                None => initialize.await,
            },
        }
    }
}

/// A server of one client is greeted as that client would. Any other is told what Mainstay can do for it, and whether the
/// client that is calling can too shows later.
fn hello(instance: &Instance, has_roots: bool) -> Hello {
    let mut hello = instance.client.as_ref().and_then(|client| client.hello()).unwrap_or_else(|| {
        let elicitation = Object::default().with("form", Object::default());
        let capabilities = Object::default().with("elicitation", elicitation).with("sampling", Object::default());
        Hello { version: LEGACY[0], capabilities, info: None }
    });
    if has_roots {
        hello.capabilities.set_default("roots", Object::default().with("listChanged", true));
    }
    hello
}

fn describe(era: Era, info: Option<Object>, greeting: &Object) -> Catalog {
    Catalog {
        era: Some(era),
        info: info.unwrap_or_default(),
        capabilities: greeting.get("capabilities").unwrap_or_default(),
        instructions: greeting.get("instructions"),
        ..Catalog::default()
    }
}

pub(super) fn brief(failure: Failure) -> String {
    text::shorten(&failure.into_error().message(), 300)
}

pub(super) struct Greeted {
    pub catalog: Arc<Catalog>,
    pub publication: Publication,
    /// The lists that are still missing from it.
    pub unread: Vec<List>,
    /// When each list expires, if it does.
    pub expiries: [Option<Instant>; 4],
    /// The server has been told that there are roots, if it is a legacy one.
    pub has_roots: bool,
}

/// The error is a phrase that says why the server is not ready.
pub(super) async fn connect(
    server: Addr<McpServer>,
    instance: Arc<Instance>,
    link: Link,
    is_offered_project: bool,
) -> Result<Greeted, String> {
    let has_roots = match instance.roots.clone() {
        // The instance ends with its client's connection, and so does this wait.
        Some(mut roots) => {
            roots.wait_for(|roots| !matches!(roots, ClientRoots::Unknown)).await.is_ok_and(|roots| roots.are_offered())
        }
        None => is_offered_project,
    };
    let peer = Peer { server, link, is_remote: instance.is_remote() };
    let limit = instance.plan.entry.startup_timeout;
    let late = |_| format!("did not become ready within {}", time::seconds(limit));
    let mut catalog = timeout(limit, peer.greet(&instance, has_roots)).await.map_err(late)??;
    let era = *instance.era.lock().insert(catalog.era.unwrap_or(Era::Legacy));

    // Asked even of a server that declares no tools, since some have them all the same.
    let has_tools = catalog.capabilities.has("tools");
    let tools = match peer.list(era, List::Tools, if has_tools { limit } else { SILENCE }).await {
        Ok(tools) => tools,
        Err(Failure::Refused(error)) if error.code() == Error::METHOD_NOT_FOUND => Listing::default(),
        Err(failure) if has_tools => return Err(format!("did not list its tools: {}", brief(failure))),
        Err(_) => Listing::default(),
    };
    let mut expiries = [None; 4];
    let mut keep = |catalog: &mut Catalog, list: List, listing: Listing| {
        *catalog.list_mut(list) = listing.items;
        expiries[list as usize] = listing.expiry;
    };
    keep(&mut catalog, List::Tools, tools);
    let others: Vec<_> =
        List::ALL[1..].iter().copied().filter(|list| catalog.capabilities.has(list.capability())).collect();
    let read = join_all(others.iter().map(|&list| timeout(OTHER_LISTS_PATIENCE, peer.list(era, list, limit)))).await;
    let mut unread = Vec::new();
    for (list, listing) in others.into_iter().zip(read) {
        match listing {
            Ok(listing) => keep(&mut catalog, list, listing.unwrap_or_default()),
            Err(_) => unread.push(list),
        }
    }
    let catalog = Arc::new(catalog);
    let publication = instance.prepare(catalog.clone()).await?;
    Ok(Greeted { catalog, publication, unread, expiries, has_roots })
}
