//! The examples with which a command's help ends.

use clap::Command;

/// A command shows those that begin with its name, and a group the first of each of its commands.
const EXAMPLES: &str = r#"demo
serve --port 4600
start
start plugin/notes
stop memory
restart memory
restart
shutdown
reload
status --watch
logs memory --follow
events --json
open
happy pair
happy pair --relay https://happy.example.com
happy status
happy unpair
connect claude
connect codex --dry-run
disconnect claude
exec 'Explain this repository'
exec --provider codex --mode read_only --json 'List the open problems'
exec --worktree 'Fix the login'
sessions list
sessions new --provider claude --workspace fix-login
sessions show k3v9
sessions send k3v9 'Now add a test' --wait
sessions answer k3v9 Allow
sessions set k3v9 --model opus --effort high
sessions stop k3v9
sessions archive k3v9
sessions unarchive k3v9
sessions delete k3v9
sessions models claude
rules list
rules withdraw 3fa9
workflows run review.ts --args '{"base": "main"}'
workflows run review.ts --resume w7c2
workflows list
workflows show w7c2
workflows stop w7c2
projects list
projects add ~/code/shop
projects rename shop 'Web shop'
workspaces list
workspaces new fix-login --base main
workspaces rename fix-login sign-in
workspaces trust
workspaces setup fix-login
workspaces diff fix-login --stat
workspaces merge fix-login --commit --squash -m 'Fix the login'
workspaces archive fix-login
browsers list
browsers revoke k3f9
token rotate
plugins new my-plugin
plugins dev index.ts --call Tools/greet --arguments '{"name": "world"}'
plugins run index.test.ts
plugins install ./my-plugin --watch
plugins list
plugins logs my-plugin
plugins uninstall my-plugin
tools list
tools list memory
tools describe mcp__memory__search_nodes
tools call mcp__memory__search_nodes '{"query": "deploy"}'
calls --server memory --failed
calls --follow
calls show 657f1c2a9b3e0
calls stats --days 7
mcp import
mcp import claude --dry-run
mcp add memory -- npx -y @modelcontextprotocol/server-memory
mcp add issues --url https://example.com/mcp --bearer-token-env-var ISSUES_TOKEN
mcp list
mcp share memory
mcp unshare memory
mcp disable memory
mcp disable memory --tool delete_entities
mcp enable memory
mcp login issues
mcp logout issues
mcp trust --dry-run
mcp remove memory
mcp serve
mcp serve --server memory
skills list
agents list --watch
agents run claude 'Fix the parser' --detach
agents resume 4f1c
agents attach 4f1c
agents send 4f1c 'Now add a test'
agents compact 4f1c
agents stop 4f1c
agents register my-agent
agents check my-agent --replay events.jsonl
hooks install claude
hooks install claude --status-line
hooks uninstall
hooks feed --source my-agent
spend --days 7 --by model
spend --by block
providers --refresh
coverage
service install
service uninstall
uninstall --dry-run
completions bash
doctor"#;

pub fn with_examples(mut command: Command) -> Command {
    command.build();
    add_examples(command, "")
}

/// `path` is the words that lead to the command, each followed by a space.
fn add_examples(command: Command, path: &str) -> Command {
    let mut examples: Vec<_> = EXAMPLES.lines().filter(|line| format!("{line} ").starts_with(path)).collect();
    if path.is_empty() {
        examples = vec!["demo", "mcp import", "connect claude", "status"];
    } else if command.has_subcommands() {
        examples.dedup_by_key(|line| line.split(' ').nth(1));
    }
    let lines: String = examples.iter().map(|line| format!("\n  mainstay {line}")).collect();
    command.after_help(format!("Example{}:{lines}", if examples.len() == 1 { "" } else { "s" })).mut_subcommands(
        |inner| {
            let path = format!("{path}{} ", inner.get_name());
            if inner.get_name() == "help" { inner } else { add_examples(inner, &path) }
        },
    )
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        fn visit(command: &Command) {
            assert!(command.get_after_help().unwrap().to_string().contains("mainstay "), "{}", command.get_name());
            for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help") {
                visit(inner);
            }
        }
        visit(&with_examples(Cli::command()));
        for line in EXAMPLES.lines() {
            assert!(Cli::try_parse_from(shlex::split(&format!("mainstay {line}")).unwrap()).is_ok(), "{line}");
        }
    }
}
