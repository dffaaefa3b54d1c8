//! Telling from an agent's processes that it runs the shell command for which it asked permission.

use crate::platform::identity::Identity;
use crate::util::time::Millis;

/// How much of a command's start stands for all of it. A stored command, and a command line, may both be cut.
const COMPARED: usize = 200;

/// When the agent started this command, if it did so after `asked_at` and the command still runs.
pub fn started_at(agent: Identity, command: &str, asked_at: Millis) -> Option<Millis> {
    let started = agent.started_since(asked_at);
    started.into_iter().find(|process| is_part_of(&process.command_line, command)).map(|process| process.at)
}

/// A shell has the command as an argument, until it gives way to the command's last program. In doubt this says no,
/// since the process may be a hook, or another command that was allowed while this one still waits.
fn is_part_of(command_line: &str, command: &str) -> bool {
    let command = command.trim();
    let is_shell = command_line.contains(&format!("c {}", &command[..command.floor_char_boundary(COMPARED)]));
    let words: Vec<_> = command_line.split_whitespace().collect();
    let is_spelled_out = |words: &[&str]| {
        words.split_first().is_some_and(|(program, arguments)| {
            let name = program.rsplit('/').next().unwrap_or(program);
            let mut named =
                command.split(|character: char| character.is_whitespace() || "/;&|()'\"".contains(character));
            !name.is_empty()
                && !name.starts_with('-')
                && named.any(|word| word == name)
                && arguments.iter().all(|argument| command.contains(argument))
        })
    };
    // A script comes after its interpreter, which the command does not name.
    let is_script = words.get(1).is_some_and(|word| word.contains('/')) && is_spelled_out(&words[1..]);
    is_shell || is_spelled_out(&words) || is_script
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_counts_only_if_the_command_spells_it_out() {
        for (command_line, command, expected) in [
            ("/bin/bash -lc make && make check", "make && make check", true),
            ("sleep 4", "touch a; sleep 4", true),
            ("/opt/rust/bin/cargo test --lib", "cd crate && cargo test --lib", true),
            ("/usr/bin/python3 /venv/bin/pytest -k a b", "pytest -k 'a b'", true),
            ("/bin/sh ./build.sh", "./build.sh", true),
            ("npm test", "npm run lint", false),
            ("npm test", "cargo test", false),
            ("/bin/bash -lc ring-bell", "bash install.sh", false),
            ("git status --porcelain", "git push", false),
            ("", "make", false),
        ] {
            assert_eq!(is_part_of(command_line, command), expected, "{command_line} of {command}");
        }
    }
}
