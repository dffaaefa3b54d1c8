//! Every route of the daemon, in one table. The router and `docs/openapi.yaml` are both made from it.

use actix_web::Route;
use actix_web::http::Method;
use actix_web::web::{self, ServiceConfig};
use indexmap::IndexMap;

#[cfg(test)]
use super::openapi::{Line, Schemas, Signature};
use super::output::Json;
use super::{
    actions, agents, apps, browsers, calls, catalog, daemon, events, files, happy, mcp, page, plugins, projects, rules,
    servers, sessions, supervisor, tools, usage, workflows, workspaces,
};
use crate::wire::daemon::{self as wire, RouteList};

/// These `CONNECT` routes give up HTTP, so `tunnel` serves them and not the router.
pub const TUNNELS: [(&str, &str); 4] = [
    ("/mcp", "MCP with one message a line, and the query of POST /mcp. The bridge uses this."),
    ("/mcp/{server}", "The same, for one server."),
    ("/projects/{project}/proxy", "An HTTP proxy, for requests with an absolute URL and for CONNECT host:port."),
    ("/projects/{project}/workspaces/{workspace}/proxy", "The same."),
];

/// A line is `METHOD "pattern" handler, "Summary" [status "note", …];`. A doc comment above it is its description.
///
/// The query, the body and the answer are those in the handler's signature. The brackets list the route's own refusals,
/// and may put a note on a status that the handler returns. Only the method, pattern and handler reach the binary.
macro_rules! table {
    ($($tag:literal {$(
        $(#[doc = $description:literal])*
        $method:ident $pattern:literal $handler:path, $summary:literal $([$($status:literal $($note:literal)?),*])?;
    )*})*) => {
        const ROUTES: &[(Method, &str, fn(Route) -> Route)] =
            &[$($((Method::$method, $pattern, |route| route.to($handler)),)*)*];

        #[cfg(test)]
        pub fn lines(schemas: &mut Schemas) -> Vec<Line> {
            vec![$($(Line {
                tag: $tag,
                method: Method::$method,
                pattern: $pattern,
                description: concat!($($description),*),
                summary: $summary,
                signature: Signature::of($handler, schemas),
                statuses: &[$($(($status, concat!($($note)?))),*)?],
            },)*)*]
        }
    };
}

table! {
    "Tools" {
        POST   "/mcp" mcp::post, "Send an MCP message over streamable HTTP";
        GET    "/mcp" mcp::get, "Open an MCP session's standing stream" [404, 405 "The request names no session."];
        DELETE "/mcp" mcp::delete, "End an MCP session" [200 "Ended.", 404, 405 "The request names no session."];
        POST   "/mcp/{server}" mcp::post, "The same, for one server under its own names";
        GET    "/mcp/{server}" mcp::get, "The same, for one server" [404, 405 "The request names no session."];
        DELETE "/mcp/{server}" mcp::delete, "The same, for one server"
               [200 "Ended.", 404, 405 "The request names no session."];
        GET    "/mcp-servers" servers::list, "List the configured servers";
        POST   "/mcp-servers/trust" servers::trust, "Trust a project's servers, or withdraw that"
               [404 "The project has no such server.", 409 "The entry has changed.", 422 "The project's file is invalid."];
        POST   "/mcp-servers/{name}/check" servers::check, "Start a server as a first call would" [404, 422];
        GET    "/skills" tools::skills, "List the skills";
        GET    "/tools" tools::list, "List the tools of plugins and servers";
        POST   "/tools/call" tools::call, "Call a tool" [404, 502 "No result came."];
        GET    "/rules" rules::list, "List the rules that allow or deny calls";
        DELETE "/rules/{id}" rules::withdraw, "Withdraw a rule" [200 "Withdrawn.", 404, 422 "It is one of `mainstay.toml`."];
    }

    "Calls" {
        GET    "/calls" calls::list, "List the recorded calls, and those under way";
        /// Each line is a `RecordedCall`, sent when the call ends, and before that if it takes a while. An empty line is a
        /// sign of life, and `{"gap": true}` stands for calls that a slow reader has missed.
        GET    "/calls/live" calls::follow, "Follow the calls" [200 "Lines of JSON."];
        GET    "/calls/stats" calls::stats::show, "Add up each tool's calls, beside the context that it costs";
        GET    "/calls/{id}" calls::show, "Show a call, with its payloads and its server's log" [404];
    }

    "Daemon" {
        GET    "/health" daemon::health, "Say that the daemon is ready";
        GET    "/node" daemon::node, "Name the Node that plugins get" [422];
        GET    "/routes" list, "List every route";
        POST   "/reload" daemon::reload, "Read the configuration, the bundles and the login shell's environment again"
               [422 "A file is invalid, and its last valid content stays in force."];
        POST   "/shutdown" daemon::shutdown, "Stop every child and the daemon"
               [422 "A restart would lose changes that are not stored yet."];
        POST   "/token/rotate" daemon::rotate_token, "Replace the token, and end the event streams";
        GET    "/events/live" events::live, "Follow every change" [503 "There are too many subscribers."];
    }

    "Supervisor" {
        GET    "/supervisor" daemon::overview, "List the children";
        /// `id` is a child's id, whose slashes need no escape, or a name that only one child has. A server's name, or
        /// `mcp/NAME`, stands for all its instances.
        GET    "/supervisor/{id:.+}/logs" supervisor::logs, "Read a child's log"
               [200 "The log, or with `follow` a stream of text.", 404];
        POST   "/supervisor/{id:.+}/{verb:start|stop|restart}" supervisor::command, "Start, stop or restart a child"
               [404, 422 "It did not come up."];
    }

    "Agents" {
        POST   "/hooks/{kind}" agents::hook, "Report an agent's event" [404];
        GET    "/agents" agents::list, "List what agents are doing";
        POST   "/agents" agents::launch, "Launch a detached agent" [422];
        /// `id` is either id of a session, its latest launch's, or the start of the agent's or the launch's. An ambiguous
        /// one is 422, and so is a session that is not detached, on the routes below this one.
        GET    "/agents/{id}" agents::show, "Show an observed or launched session" [404, 422];
        GET    "/agents/{id}/terminal" agents::terminal, "Watch a detached agent's terminal"
               [200 "The scrollback, then new output.", 404, 422];
        POST   "/agents/{id}/input" agents::input, "Press keys in it, or resize it" [404, 422];
        POST   "/agents/{id}/send" agents::send, "Type a text and Enter" [404, 422];
        POST   "/agents/{id}/compact" agents::compact, "Type its compact command" [404, 422];
        POST   "/agents/{id}/stop" agents::stop, "End it" [404, 422];
        GET    "/agent-kinds" catalog::kinds, "List the kinds of agent";
        POST   "/agent-kinds/{kind}/models" catalog::models, "Start an agent to ask for its models" [404, 422];
        GET    "/spend" usage::spend, "Add up what agents have spent";
        GET    "/providers" usage::providers, "Show accounts and their rate limits";
        GET    "/provider-usage" usage::provider_usage, "The same, in the shape of Rig's clients";
    }

    "Projects" {
        GET    "/catalog" catalog::catalog, "Load projects, workspaces and sessions at one cursor";
        POST   "/timeline" catalog::timeline, "Say when sessions worked, waited and asked";
        POST   "/git/watch" projects::watch, "Accept the request of Rig's client, and watch nothing";
        GET    "/projects" projects::list, "List projects and workspaces";
        POST   "/projects" projects::register, "Register the top folder of a repository"
               [200 "The project, new or known.", 400 "`invalid_request`", 403 "`path_inaccessible`", 404 "`path_missing`",
                409 "`project_id_conflict`, `managed_workspace_unavailable`",
                422 "`not_directory`, `not_git_repository`, `not_git_top_level`"];
        PATCH  "/projects/{project}" projects::rename_project, "Rename a project" [200 "Renamed.", 404];
        GET    "/projects/{project}/file" files::read, "Read a file" [403, 404, 413 "The file is too large."];
        PUT    "/projects/{project}/file" files::write, "Write a file, if it is as expected" [403, 404, 409];
        GET    "/projects/{project}/setup" workspaces::project_setup, "Show the set-up in a project's own file" [404, 422];
        POST   "/projects/{project}/setup/trust" workspaces::trust_setup, "Trust that set-up, or withdraw that" [404];
        GET    "/workspaces" workspaces::summaries, "List workspaces with their sessions, cost and changes";
        POST   "/projects/{project}/workspaces" projects::create_workspace, "Make a worktree"
               [202 "It is `initializing`; `workspace_updated` has the outcome.", 404,
                409 "A workspace of another project has that `id`.", 422];
        PATCH  "/projects/{project}/workspaces/{workspace}" projects::rename_workspace, "Rename a workspace"
               [200 "Renamed.", 404];
        /// If it is archived already and its folder was kept, the folder is checked again and removed if it is clean.
        POST   "/projects/{project}/workspaces/{workspace}/archive" projects::archive_workspace,
               "Archive a workspace and its sessions" [202 "It is `archiving`.", 404];
        POST   "/projects/{project}/workspaces/{workspace}/setup" workspaces::set_up, "Set a workspace up again"
               [202 "It is `initializing`; `workspace_updated` has the outcome.", 404, 422 "It is archived."];
        GET    "/projects/{project}/workspaces/{workspace}/diff" workspaces::diff, "Show what a workspace has changed"
               [404, 422];
        POST   "/projects/{project}/workspaces/{workspace}/merge" workspaces::merge, "Merge a workspace into a branch"
               [404, 422 "Git or a hook refused, or the target has uncommitted work in the way."];
        GET    "/projects/{project}/workspaces/{workspace}/file" files::read, "Read a workspace's file"
               [403, 404, 413 "The file is too large."];
        PUT    "/projects/{project}/workspaces/{workspace}/file" files::write, "Write a workspace's file"
               [403, 404, 409];
    }

    "Sessions" {
        GET    "/sessions" catalog::sessions, "List sessions";
        POST   "/sessions" sessions::create, "Create a driven session"
               [404, 409 "A session in another folder has that `id`.", 422];
        /// Here and below, `session` may also be the agent's own id for an observed session.
        GET    "/sessions/{session}" sessions::show, "Show a session" [404];
        /// Its subagents and its workflows go with it. Only what it spent is kept.
        DELETE "/sessions/{session}" sessions::delete, "Delete a session" [404, 422 "It is still running."];
        GET    "/sessions/{session}/state" sessions::state, "Load a session and its newest turns at one cursor" [404];
        GET    "/sessions/{session}/transcript" sessions::transcript, "Load a page of turns"
               [200 "The turns.", 404, 409 "The session has no such run."];
        POST   "/sessions/{session}/messages" actions::send, "Start a run, or steer the one under way" [404, 422];
        POST   "/sessions/{session}/steer" actions::send, "The same" [404, 422];
        POST   "/sessions/{session}/abort" actions::abort, "Stop the run and the session's subagents and workflows"
               [404, 422];
        DELETE "/sessions/{session}/undelivered/{message}" actions::drop_message,
               "Keep an undelivered message from going with the next" [404, 422 "It is not waiting."];
        PUT    "/sessions/{session}/draft" actions::draft, "Keep a draft" [404];
        PATCH  "/sessions/{session}/permissions" actions::permissions, "Change the permission mode" [404, 422];
        PATCH  "/sessions/{session}/model" actions::model, "Change the model or the provider" [404, 422];
        PATCH  "/sessions/{session}/effort" actions::effort, "Change the effort" [404, 422];
        POST   "/sessions/{session}/goal" actions::set_goal, "Set a goal" [404, 422];
        PATCH  "/sessions/{session}/goal" actions::goal_status, "Change the goal's status" [404, 422];
        DELETE "/sessions/{session}/goal" actions::clear_goal, "Clear the goal" [404, 422];
        POST   "/sessions/{session}/archive" actions::archive, "Hide the session" [404];
        POST   "/sessions/{session}/unarchive" actions::unarchive, "List it again" [404, 422];
        POST   "/sessions/{session}/read" actions::read, "Mark it as read" [404];
        POST   "/sessions/{session}/user-input/{request}" actions::answer, "Answer a question or a review"
               [404, 422 "No such question is waiting, or the session is not driven."];
        POST   "/sessions/{session}/compact" actions::compact, "Compact the agent's context" [404, 422];
        POST   "/sessions/{session}/reset" actions::reset, "Remove every turn" [404, 422];
        POST   "/sessions/{session}/rewind" actions::rewind, "Remove a user's message and all after it" [404, 422];
        GET    "/sessions/{session}/external-tool-calls" sessions::external_calls,
               "List its calls to an application's tools" [404];
        POST   "/sessions/{session}/external-tool-calls/{call}" actions::resolve_call, "Give such a call its result"
               [404, 409 "It has another result already.", 422];
        /// Without `status`, the pending ones.
        GET    "/external-tool-calls" sessions::external_calls, "List such calls of all sessions";
    }

    "Workflows" {
        GET    "/workflows" workflows::list, "List workflows";
        POST   "/workflows" workflows::start, "Start or resume a workflow" [404, 422];
        GET    "/workflows/{id}" workflows::show, "Show a workflow, with its calls and its log" [404];
        POST   "/workflows/{id}/stop" workflows::stop, "Stop a workflow and its agents" [404];
    }

    "Plugins" {
        GET    "/plugins" plugins::list, "List the plugins";
        POST   "/plugins" plugins::install, "Install a plugin" [400 "`invalid_request`", 422 "`install_failed`"];
        DELETE "/plugins/{name}" plugins::uninstall, "Uninstall a plugin"
               [404 "`plugin_not_found`", 500 "`uninstall_failed`"];
        GET    "/plugins/{name}/log" plugins::log, "Read the end of a plugin's log" [404];
        GET    "/plugins/{folder}/generations/{generation}/icon" plugins::icon, "Fetch a plugin's icon"
               [404 "`plugin_not_found`", 409 "`stale_generation`", 422 "`icon_unavailable`"];
        POST   "/plugins/{folder}/storage/{verb:get|set|delete|list}" apps::plugin_storage,
               "Use a plugin's storage, whether or not it runs"
               [400 "`invalid_input`", 404 "`plugin_not_found`", 507 "`storage_full`"];
        POST   "/plugin-apps/{app}/generations/{generation}/resources/read" apps::read_resource,
               "Read an application's file" [400 "`invalid_input`", 404 "`plugin_not_running`", 409 "`stale_generation`"];
        POST   "/plugin-apps/{app}/generations/{generation}/tools/call" apps::call_tool,
               "Call an application's action or tool"
               [404 "`plugin_not_running`, `tool_not_found`", 409 "`stale_generation`", 429 "`too_many_actions`",
                504 "`timeout`"];
        POST   "/plugin-apps/{app}/generations/{generation}/extensions/io.slopus.happy/storage/{verb:get|set|delete|list}" apps::storage,
               "Use the plugin's storage"
               [400 "`invalid_input`", 404 "`plugin_not_running`", 409 "`stale_generation`", 507 "`storage_full`"];
    }

    "Happy" {
        GET    "/happy" happy::status, "Say how sync with the Happy app is doing";
        DELETE "/happy" happy::unpair, "Stop sync, and forget its keys";
        /// The answer has the `invitation` for the phone to scan, and `happy_changed` tells of the outcome. With `import`,
        /// the daemon is paired when this answers.
        POST   "/happy/pairing" happy::pair, "Pair with the Happy app"
               [422 "Sync is turned off, the relay is out of reach, or there is no sign-in to import."];
        DELETE "/happy/pairing" happy::cancel_pairing, "Stop waiting for the phone";
    }

    "Page" {
        GET    "/" page::file, "Fetch the web page" [200 "The page, as HTML."];
        GET    "/web/{path:.+}" page::file, "Fetch one of its files" [404];
        GET    "/sdk/connect/src/{path:.+}" page::file, "Fetch a module of the Connect client" [404];
        POST   "/sign-in" browsers::sign_in, "Trade a one-time code for a browser's credential"
               [401 "The code is unknown, used or too old."];
        POST   "/sign-in/codes" browsers::new_code, "Make a one-time code" [403 "A browser asked."];
        GET    "/browsers" browsers::list, "List the browsers that are signed in";
        DELETE "/browsers/{id}" browsers::revoke, "Revoke a browser's credential" [200 "Revoked.", 404];
    }
}

pub fn register(config: &mut ServiceConfig) {
    let mut by_pattern = IndexMap::<_, Vec<_>>::new();
    for (method, pattern, with_handler) in ROUTES {
        by_pattern.entry(*pattern).or_default().push(with_handler(web::method(method.clone())));
    }
    for (pattern, routes) in by_pattern {
        config.service(routes.into_iter().fold(web::resource(pattern), actix_web::Resource::route));
    }
}

/// `/web/{path:.+}` reads `/web/{path}`.
pub fn without_patterns(pattern: &str) -> String {
    let plain = |segment: &str| match segment.split_once(':') {
        Some((name, _)) => format!("{name}}}"),
        None => segment.to_owned(),
    };
    pattern.split('/').map(plain).collect::<Vec<_>>().join("/")
}

async fn list() -> Json<RouteList> {
    let routed = ROUTES.iter().map(|(method, pattern, _)| (method.as_str(), *pattern));
    let tunnels = TUNNELS.map(|(path, _)| ("CONNECT", path));
    let describe =
        |(method, pattern): (&str, &str)| wire::Route { method: method.into(), path: without_patterns(pattern) };
    Json(RouteList { routes: routed.chain(tunnels).map(describe).collect() })
}
