//! Every route of the daemon, in one table.

use actix_web::Route;
use actix_web::http::Method;
use actix_web::web::{self, ServiceConfig};
use indexmap::IndexMap;
use serde_json::json;

use super::reply::{Reply, ok};
use super::{
    actions, agents, apps, daemon, events, files, mcp, page, plugins, projects, servers, sessions, supervisor, tools,
    usage, workflows,
};

/// These give up HTTP, so `tunnel` serves them and not the router.
const TUNNELS: [&str; 4] =
    ["/mcp", "/mcp/{server}", "/projects/{project}/proxy", "/projects/{project}/workspaces/{workspace}/proxy"];

macro_rules! table {
    ($($method:ident $path:literal $handler:expr;)*) => {
        const ROUTES: &[(Method, &str, fn(Route) -> Route)] = &[$((Method::$method, $path, |route| route.to($handler))),*];
    };
}

table! {
    POST   "/mcp" mcp::post;
    GET    "/mcp" mcp::get;
    DELETE "/mcp" mcp::delete;
    POST   "/mcp/{server}" mcp::post;
    GET    "/mcp/{server}" mcp::get;
    DELETE "/mcp/{server}" mcp::delete;
    GET    "/mcp-servers" servers::list;
    POST   "/mcp-servers/trust" servers::trust;
    POST   "/mcp-servers/{name}/check" servers::check;
    GET    "/skills" tools::skills;
    GET    "/tools" tools::list;
    POST   "/tools/call" tools::call;

    GET    "/health" daemon::health;
    GET    "/node" daemon::node;
    GET    "/routes" list;
    POST   "/reload" daemon::reload;
    POST   "/shutdown" daemon::shutdown;
    POST   "/token/rotate" daemon::rotate_token;
    GET    "/events/live" events::live;
    GET    "/supervisor" daemon::overview;
    GET    "/supervisor/{id:.+}/logs" supervisor::logs;
    POST   "/supervisor/{id:.+}/{verb:start|stop|restart}" supervisor::command;

    POST   "/hooks/{kind}" agents::hook;
    GET    "/agents" agents::list;
    POST   "/agents" agents::launch;
    GET    "/agents/{id}" agents::show;
    GET    "/agents/{id}/terminal" agents::terminal;
    POST   "/agents/{id}/input" agents::input;
    POST   "/agents/{id}/send" agents::send;
    POST   "/agents/{id}/compact" agents::compact;
    POST   "/agents/{id}/stop" agents::stop;
    GET    "/agent-kinds" sessions::kinds;
    POST   "/agent-kinds/{kind}/models" sessions::models;
    GET    "/spend" usage::spend;
    GET    "/providers" usage::providers;
    GET    "/provider-usage" usage::provider_usage;

    GET    "/catalog" sessions::catalog;
    POST   "/timeline" sessions::timeline;
    POST   "/git/watch" projects::watch;
    GET    "/projects" projects::list;
    POST   "/projects" projects::register;
    PATCH  "/projects/{project}" projects::rename;
    GET    "/projects/{project}/file" files::read;
    PUT    "/projects/{project}/file" files::write;
    POST   "/projects/{project}/workspaces" projects::create_workspace;
    PATCH  "/projects/{project}/workspaces/{workspace}" projects::rename;
    POST   "/projects/{project}/workspaces/{workspace}/archive" projects::archive_workspace;
    GET    "/projects/{project}/workspaces/{workspace}/file" files::read;
    PUT    "/projects/{project}/workspaces/{workspace}/file" files::write;

    GET    "/sessions" sessions::list;
    POST   "/sessions" sessions::create;
    GET    "/sessions/{session}" sessions::show;
    GET    "/sessions/{session}/state" sessions::state;
    GET    "/sessions/{session}/transcript" sessions::transcript;
    POST   "/sessions/{session}/messages" actions::send;
    POST   "/sessions/{session}/steer" actions::send;
    POST   "/sessions/{session}/abort" actions::abort;
    PUT    "/sessions/{session}/draft" actions::draft;
    PATCH  "/sessions/{session}/permissions" actions::permissions;
    PATCH  "/sessions/{session}/model" actions::model;
    PATCH  "/sessions/{session}/effort" actions::effort;
    POST   "/sessions/{session}/goal" actions::set_goal;
    PATCH  "/sessions/{session}/goal" actions::goal_status;
    DELETE "/sessions/{session}/goal" actions::clear_goal;
    POST   "/sessions/{session}/archive" actions::archive;
    POST   "/sessions/{session}/unarchive" actions::unarchive;
    POST   "/sessions/{session}/read" actions::read;
    POST   "/sessions/{session}/user-input/{request}" actions::answer;
    POST   "/sessions/{session}/compact" actions::compact;
    POST   "/sessions/{session}/reset" actions::reset;
    POST   "/sessions/{session}/rewind" actions::rewind;
    GET    "/sessions/{session}/external-tool-calls" sessions::external_calls;
    POST   "/sessions/{session}/external-tool-calls/{call}" actions::resolve_call;
    GET    "/external-tool-calls" sessions::external_calls;

    GET    "/workflows" workflows::list;
    POST   "/workflows" workflows::start;
    GET    "/workflows/{id}" workflows::show;
    POST   "/workflows/{id}/stop" workflows::stop;

    GET    "/plugins" plugins::list;
    POST   "/plugins" plugins::install;
    DELETE "/plugins/{name}" plugins::uninstall;
    GET    "/plugins/{name}/log" plugins::log;
    GET    "/plugins/{folder}/generations/{generation}/icon" plugins::icon;
    POST   "/plugin-apps/{app}/generations/{generation}/resources/read" apps::read_resource;
    POST   "/plugin-apps/{app}/generations/{generation}/tools/call" apps::call_tool;
    POST   "/plugin-apps/{app}/generations/{generation}/extensions/io.slopus.happy/storage/{verb:get|set|delete|list}" apps::storage;

    GET    "/" page::file;
    GET    "/web/{path:.+}" page::file;
    GET    "/sdk/connect/src/{path:.+}" page::file;
    POST   "/sign-in" page::sign_in;
    POST   "/sign-in/codes" page::new_code;
}

pub fn register(config: &mut ServiceConfig) {
    let mut by_path = IndexMap::<_, Vec<_>>::new();
    ROUTES
        .iter()
        .for_each(|(method, path, to)| by_path.entry(*path).or_default().push(to(web::method(method.clone()))));
    for (path, routes) in by_path {
        config.service(routes.into_iter().fold(web::resource(path), actix_web::Resource::route));
    }
}

async fn list() -> Reply {
    let plain =
        |segment: &str| segment.split_once(':').map_or_else(|| segment.to_owned(), |(name, _)| format!("{name}}}"));
    let all =
        ROUTES.iter().map(|(method, path, _)| (method.as_str(), *path)).chain(TUNNELS.map(|path| ("CONNECT", path)));
    let all = all.map(
        |(method, path)| json!({"method": method, "path": path.split('/').map(plain).collect::<Vec<_>>().join("/")}),
    );
    ok(&json!({"routes": all.collect::<Vec<_>>()}))
}
