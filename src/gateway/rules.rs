//! What a call is to the user's rules.

use serde::Deserialize;

use super::{Exchange, builtin};
use crate::actors::directory::{Kind, Provider};
use crate::domain::rules::{Holder, Setting, Source, Subject};
use crate::domain::sessions::permission::Verdict;
use crate::protocol::mcp::catalog::List;
use crate::protocol::mcp::jsonrpc::Object;

/// A longer name is not one that a server has.
const LONGEST_NAME: usize = 256;

/// The arguments of `call_mcp_tool`.
#[derive(Deserialize)]
struct Indirect {
    server: String,
    name: String,
}

impl Exchange<'_> {
    /// What the model is told of a call that `mainstay.toml` denies. That holds in every mode, and for every caller.
    pub(super) fn denial(&self, provider: &Provider, tool: &str) -> Option<String> {
        let config = self.client.gateway.services.config.borrow();
        let holder = match provider.kind {
            Kind::Server(_) => Holder::Server(&provider.name),
            Kind::Plugin(_) => Holder::Plugin(provider.target.child.id().name()),
        };
        let (Holder::Server(name) | Holder::Plugin(name)) = holder;
        if config.may_deny_unread(name) {
            return Some(format!(
                "The call is denied until mainstay.toml is mended, since it may have rules for {name}."
            ));
        }
        Verdict::denied_by_rule(&Setting::denying(&config.settings.rules, holder, tool)?.cite()).into_result().err()
    }

    /// `None` if no rule can allow a call of this tool. The error is its [`Self::denial`], which needs no review.
    pub(super) async fn subject(&self, name: &str, params: &Object) -> Result<Option<Subject>, String> {
        let reached = match builtin::find(self.client, name) {
            None => self.find(List::Tools, name).await.ok().map(|found| (found.provider, found.own)),
            Some(_) if name == builtin::CALL_MCP_TOOL => params
                .get("arguments")
                .and_then(|Indirect { server, name }| Some((builtin::server(self, &server).ok()?.0, name))),
            Some(tool) => return Ok(tool.needs.may_have_rule().then(|| Subject::Builtin { tool: name.to_owned() })),
        };
        let Some((provider, tool)) = reached else { return Ok(None) };
        if let Some(why) = self.denial(&provider, &tool) {
            return Err(why);
        }
        let visitor = &self.client.view.visit.visitor;
        let source = match &provider.kind {
            Kind::Server(entry) => Source::of(entry, visitor.original.as_deref().or(visitor.project.as_deref())),
            Kind::Plugin(_) => Source::Plugin(provider.target.child.id().name().to_owned()),
        };
        Ok((tool.len() <= LONGEST_NAME).then(|| Subject::Tool { server: provider.name.clone(), tool, source }))
    }
}
