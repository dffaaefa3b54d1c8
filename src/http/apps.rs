//! Plugins' applications: their resources, their tools and actions, and their storage.

use std::sync::Arc;
use std::time::Instant;

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Path};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Api;
use super::input::Body;
use super::output::{Answer, Json};
use super::reply::{self, ApiError};
use crate::actors::blocking;
use crate::actors::calls::{Call, Request, Target, Update};
use crate::actors::directory::Kind;
use crate::actors::plugin::generation::applications::{ACTION_SERVER, MOST_ACTIONS};
use crate::actors::plugin::generation::{Invoke, IsEnding, Present};
use crate::actors::plugin::owner::{Get, Running};
use crate::actors::record::{Caller, Ending, Recording};
use crate::domain::calls::{Method, Outcome};
use crate::domain::plugins::apps::App;
use crate::domain::plugins::storage::{Storage, StorageFull};
use crate::domain::plugins::tools::Audience;
use crate::protocol::mcp::jsonrpc::{Object, Raw};
use crate::protocol::mcp::protocol;
use crate::util::refusal::Refusal;
use crate::util::{text, time};
use crate::wire::apps::{
    CallAppTool, ReadResource, ResourceContent, ResourceContents, StorageAnswer, StorageRequest, StorageVerb,
};
use crate::wire::tools::{ToolAnswer, ToolResult};

const READ_LIMIT: usize = 64 << 10;
const CALL_LIMIT: usize = 1 << 20;
const STORAGE_LIMIT: usize = 128 << 10;

/// An application of the generation that a route names.
struct Mounted {
    app: Arc<App>,
    present: Present,
    target: Arc<Target>,
}

async fn mounted(api: &Api, request: &HttpRequest) -> Result<Mounted, ApiError> {
    let id = reply::segment(request, "app");
    let gone = || {
        ApiError::not_found(format!("No running plugin has the application {:?}.", text::shorten(&id, 200)))
            .coded("plugin_not_running")
    };
    let (folder, own) = id.rsplit_once(':').ok_or_else(gone)?;
    let (present, target) = api.plugins.send(Running(folder.to_owned())).await?.ok_or_else(gone)?;
    if present.handle != reply::segment(request, "generation") {
        return Err(ApiError::new(StatusCode::CONFLICT, "The plugin has restarted. Load its application again.")
            .coded("stale_generation"));
    }
    let app = present.apps.iter().find(|app| app.entry.id == own).cloned().ok_or_else(gone)?;
    Ok(Mounted { app, present, target })
}

fn invalid(why: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request(why).coded("invalid_input")
}

pub async fn read_resource(
    api: Data<Api>,
    request: HttpRequest,
    body: Body<ReadResource, READ_LIMIT>,
) -> Answer<ResourceContents> {
    let ReadResource { uri } = body.read().await?;
    let Mounted { app, present, .. } = mounted(&api, &request).await?;
    let resource = app.resources.iter().find(|resource| app.uri(&present.folder, &resource.path) == uri);
    let resource =
        resource.ok_or_else(|| invalid(format!("The application has no resource {:?}.", text::shorten(&uri, 400))))?;
    let mut content = ResourceContent { uri, mime_type: resource.media_type.into(), text: None, blob: None };
    if resource.media_type.starts_with("text/") || resource.media_type == "application/json" {
        content.text = Some(String::from_utf8_lossy(&resource.bytes).into_owned());
    } else {
        content.blob = Some(STANDARD.encode(&resource.bytes));
    }
    Ok(Json(ResourceContents { contents: vec![content] }))
}

fn timed_out(target: &Target) -> ApiError {
    ApiError::new(
        StatusCode::GATEWAY_TIMEOUT,
        format!("The plugin did not answer within {}.", time::seconds(target.timeouts().call)),
    )
    .coded("timeout")
}

pub async fn call_tool(
    api: Data<Api>,
    request: HttpRequest,
    body: Body<CallAppTool, CALL_LIMIT>,
) -> Answer<ToolAnswer> {
    let CallAppTool { server, name, arguments } = body.read().await?;
    let mounted = mounted(&api, &request).await?;
    let outcome = if server == ACTION_SERVER && mounted.app.actions.contains(&name) {
        invoke(&api, &mounted, name, arguments).await?
    } else {
        call(&api, &mounted, &server, &name, arguments).await?
    };
    let result = match outcome {
        Ok(result) => result,
        Err(why) => {
            // The generation's end is the better answer, if that is what cost the call.
            let generation = &mounted.present.actor;
            if !generation.connected() || generation.send(IsEnding).await.unwrap_or(true) {
                return Err(ApiError::not_found(why).coded("plugin_not_running"));
            }
            protocol::error_result(&why)
        }
    };
    Ok(Json(ToolAnswer { result: ToolResult(result) }))
}

async fn invoke(
    api: &Api,
    Mounted { app, present, target }: &Mounted,
    action: String,
    input: Value,
) -> Result<Result<Raw, String>, ApiError> {
    let busy = || {
        let why = format!("A plugin may have {MOST_ACTIONS} actions under way at once.");
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, why).coded("too_many_actions")
    };
    let recording = begin_recording(api, target, None, &action, &input.to_string());
    let failed = |outcome, why: &str| recording.end(Ending::failed(outcome, why));
    let invoked = present.actor.send(Invoke { app: app.entry.id.clone(), action, input }).await;
    let outcome = match invoked {
        Err(_) => Err("The plugin has ended.".to_owned()),
        Ok(None) => {
            failed(Outcome::Error, "The plugin has too many actions under way.");
            return Err(busy());
        }
        Ok(Some(answer)) => {
            let Ok(answer) = tokio::time::timeout(target.timeouts().call, answer).await else {
                failed(Outcome::Timeout, "The action did not finish in time.");
                return Err(timed_out(target));
            };
            answer.map_err(|_| "The application ended during the action.".to_owned())
        }
    };
    match &outcome {
        Ok(result) => recording.end_with(Ok(result)),
        Err(why) => failed(Outcome::Error, why),
    }
    Ok(outcome)
}

async fn call(
    api: &Api,
    Mounted { present, target, .. }: &Mounted,
    server: &str,
    name: &str,
    arguments: Value,
) -> Result<Result<Raw, String>, ApiError> {
    let servers = present.servers.iter().filter(|known| known.registration.name == server);
    if !servers
        .flat_map(|known| &known.registration.tools)
        .any(|tool| tool.name == name && tool.visibility().contains(&Audience::App))
    {
        let name = text::shorten(name, 200);
        let server = text::shorten(server, 200);
        let why = format!("The plugin has no tool {name:?} of the server {server:?} for its applications.");
        return Err(ApiError::not_found(why).coded("tool_not_found"));
    }
    let recording = begin_recording(api, target, Some(server), name, &arguments.to_string());
    let request = Request {
        method: "tools/call".into(),
        params: Object::default().with("name", name).with("arguments", arguments),
        meta: Object::default(),
        caller: Arc::default(),
        server: Some(server.into()),
        mirrors: Vec::new(),
    };
    let began = Instant::now();
    let call = Call::new(target.clone(), Arc::new(request));
    let outcome = async {
        let mut call = call?;
        loop {
            if let Update::Done(outcome) = call.next().await {
                recording.was_served(&call);
                return outcome;
            }
        }
    };
    let outcome = outcome.await;
    recording.end_with(outcome.as_ref().map(|answer| &answer.result));
    match outcome {
        Err(_) if began.elapsed() >= target.timeouts().call => Err(timed_out(target)),
        outcome => Ok(outcome.map(|answer| answer.result).map_err(|failure| failure.into_error().message())),
    }
}

/// An action has no server.
fn begin_recording(api: &Api, target: &Target, server: Option<&str>, tool: &str, arguments: &str) -> Recording {
    let caller = Caller { kind: "application".into(), ..Caller::default() };
    let recording = api.gateway.record.begin(caller.into(), Method::Tool, tool, arguments);
    let snapshot = api.services.directory.snapshot();
    let mut providers = snapshot.providers.get(target.child.id()).into_iter().flatten();
    let provider = providers
        .find(|provider| matches!(&provider.kind, Kind::Plugin(own) if server.is_some() && own.as_deref() == server));
    recording.goes_to(provider.map_or(target.child.id().name(), |provider| &provider.name), &target.child);
    recording.is_sent(&target.child);
    recording
}

pub async fn storage(
    api: Data<Api>,
    request: HttpRequest,
    path: Path<(String, String, StorageVerb)>,
    body: Body<StorageRequest, STORAGE_LIMIT>,
) -> Answer<StorageAnswer> {
    let (_, _, verb) = path.into_inner();
    let body = body.read().await?;
    let mounted = mounted(&api, &request).await?;
    use_storage(&api, &mounted.present.folder, verb, body).await
}

/// For a host whose application saves its work because its generation has ended.
pub async fn plugin_storage(
    api: Data<Api>,
    path: Path<(String, StorageVerb)>,
    body: Body<StorageRequest, STORAGE_LIMIT>,
) -> Answer<StorageAnswer> {
    let (folder, verb) = path.into_inner();
    let body = body.read().await?;
    api.plugins.send(Get(folder.clone())).await?.ok_or_else(|| super::plugins::not_found(&folder))?;
    use_storage(&api, &folder, verb, body).await
}

async fn use_storage(api: &Api, folder: &str, verb: StorageVerb, body: StorageRequest) -> Answer<StorageAnswer> {
    let storage = Storage(api.services.places.data.join(folder));
    let done = blocking(move || {
        let mut answer = StorageAnswer::default();
        match verb {
            StorageVerb::Get => answer.value = storage.get(&body.key())?,
            StorageVerb::Set => storage.set(&body.key(), body.value)?,
            StorageVerb::Delete => storage.delete(&body.key())?,
            StorageVerb::List => answer.keys = Some(storage.keys()?),
        }
        Ok(answer)
    });
    done.await.map(Json).map_err(|error| match error {
        full if full.is::<StorageFull>() => {
            ApiError::new(StatusCode::INSUFFICIENT_STORAGE, full.to_string()).coded("storage_full")
        }
        refusal if refusal.is::<Refusal>() => invalid(refusal),
        other => other.into(),
    })
}
