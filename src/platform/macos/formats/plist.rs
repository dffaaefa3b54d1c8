//! The daemon as a launchd agent: see launchd.plist(5).

pub const LABEL: &str = "local.mainstay";
/// Below the home directory.
pub const FILE: &str = "Library/LaunchAgents/local.mainstay.plist";

pub const HEADING: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by `mainstay service install`. -->"#;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;")
}

/// The line that names the program.
pub fn start_line(program: &str) -> String {
    format!("<array><string>{}</string><string>serve</string><string>--service</string></array>", escape(program))
}

pub fn text(program: &str, variables: &[(&str, String)]) -> String {
    let variable =
        |(name, value): &(&str, String)| format!("    <key>{name}</key><string>{}</string>\n", escape(value));
    let variables: String = variables.iter().map(variable).collect();
    // A job that is not `Interactive` is throttled, with all that it starts. By default launchd waits 10 s between starts,
    // which also bounds what a daemon that can never start costs.
    format!(
        r#"{HEADING}
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  {}
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>20</integer>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#,
        start_line(program)
    )
}

/// By what `launchctl print-disabled` has printed. Before macOS 13 it says `true` for disabled.
pub fn is_disabled(listing: &str) -> bool {
    let mut states = listing.lines().filter_map(|line| line.split_once("=>"));
    states.any(|(label, state)| label.trim().trim_matches('"') == LABEL && ["disabled", "true"].contains(&state.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_text() {
        let text = text("/Users/a&b/<mainstay>", &[("MAINSTAY_HOME", "/x</string>".into())]);
        assert_eq!(text, include_str!("example.plist"));
        assert!(text.starts_with(HEADING) && FILE.ends_with(&format!("/{LABEL}.plist")));
    }

    #[test]
    fn only_its_own_line_disables_it() {
        for (listing, disabled) in [
            ("disabled services = {\n\t\"local.mainstay\" => disabled\n}", true),
            ("disabled services = {\n\t\"local.mainstay\" => true\n}", true),
            ("disabled services = {\n\t\"local.mainstay\" => enabled\n\t\"local.mainstay2\" => disabled\n}", false),
            ("", false),
        ] {
            assert_eq!(is_disabled(listing), disabled, "{listing}");
        }
    }
}
