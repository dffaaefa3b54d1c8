//! Telling from its screen that a built-in agent shows a dialog. No hook reports those that it opens by itself,
//! such as the one that asks for trust in a folder.

/// A dialog ends in a line or two that say which keys answer it. These never stand below the prompt.
const HINTS: [&str; 17] = [
    "enter to confirm",
    "enter confirm",
    "enter to select",
    "enter select",
    "enter to continue",
    "enter continue",
    "enter: select",
    "enter submit",
    "esc to cancel",
    "esc to close",
    "esc to exit",
    "esc to go back",
    "esc back",
    "esc skip",
    "esc dismiss",
    "esc: cancel",
    "waiting for user confirmation",
];

const FRAME_SIDES: [char; 3] = ['│', '┃', ' '];

pub fn is_on(screen: &str) -> bool {
    let lines: Vec<_> =
        screen.lines().map(|line| line.trim_matches(FRAME_SIDES)).filter(|line| !line.is_empty()).collect();
    match lines.split_last() {
        Some((last, inside)) if last.starts_with(['╰', '└']) => has_hint(inside) || has_choice(inside),
        _ => has_hint(&lines),
    }
}

fn has_hint(lines: &[&str]) -> bool {
    let foot = lines[lines.len().saturating_sub(2)..].join(" ").to_lowercase();
    HINTS.iter().any(|hint| foot.contains(hint))
}

/// Whether the frame that ends below these lines has a list with one item chosen. Gemini's and Qwen's name no keys.
fn has_choice(lines: &[&str]) -> bool {
    let is_chosen = |line: &&str| {
        let item = line.strip_prefix("● ").and_then(|item| item.split_once('.'));
        line.starts_with("› ") || item.is_some_and(|(number, _)| number.trim().parse::<u8>().is_ok())
    };
    lines.iter().rev().take_while(|line| !line.starts_with(['╭', '┌'])).any(is_chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialog_is_known_by_its_foot() {
        for (screen, is_dialog) in [
            (" ❯ No, exit\n   Yes\n\n enter to confirm · esc to cancel\n\n", true),
            ("› 1. Review hooks\n  2. Trust all\n  enter confirm · esc skip", true),
            ("› 1. Yes\n  Press enter to\n  confirm", true),
            ("● Press Enter to confirm.\n───\n❯\n───\n  manual mode on · esc to interrupt", false),
            ("╭───╮\n│ Trust it? │\n│ ● 1. Yes │\n│   2. No │\n│ │\n╰───╯", true),
            ("╭───╮\n│ ● 1. Yes │\n╰───╯\n╭───╮\n│ > 1. A draft │\n╰───╯", false),
            ("  ┃  Allow once   Reject   ⇆ select  enter confirm\n  ┃\n  ┃\n", true),
            ("┌───┐\n│ › One provider │\n│   Another │\n│ Terms │\n└───┘", true),
            ("", false),
        ] {
            assert_eq!(is_on(screen), is_dialog, "{screen}");
        }
    }
}
