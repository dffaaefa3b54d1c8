//! Where macOS keeps things.

use crate::platform::conventions::Conventions;

pub const CONVENTIONS: Conventions = Conventions {
    name: "darwin",
    caveat: Some("Mainstay's code for macOS compiles, and has never been run by its makers"),

    rig_config: "Happy/Config",
    rig_plugins: "Happy/Plugins",
    rig_workspaces: "Happy/Workspaces",
    applications: Some("Library/Application Support"),
    private: &[
        "Library/Keychains",
        "Library/Cookies",
        "Library/HTTPStorages",
        "Library/Safari",
        "Library/Mail",
        "Library/Messages",
        "Library/Containers",
        "Library/Group Containers",
        "Library/Thunderbird",
        "Library/Preferences/pnpm",
        "Library/Application Support/Google",
        "Library/Application Support/Chromium",
        "Library/Application Support/Firefox",
        "Library/Application Support/Microsoft Edge",
        "Library/Application Support/Arc",
        "Library/Application Support/Vivaldi",
        "Library/Application Support/com.operasoftware.Opera",
        // Where Terminal notes what was typed
        ".zsh_sessions",
        ".bash_sessions",
    ],

    claude_managed: "/Library/Application Support/ClaudeCode",
    gemini_settings: "/Library/Application Support/GeminiCli/settings.json",
    qwen_settings: "/Library/Application Support/QwenCode/settings.json",

    opener: "/usr/bin/open",
    base_path: "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
    // The `env` of older versions has no `-0`.
    print_environment: r#"/usr/bin/env -0 || /usr/bin/perl -e 'print map "$_=$ENV{$_}\0", keys %ENV'"#,
    install_git: "xcode-select --install",
    end_holder_of: |file| format!("kill $(lsof -t {file})"),
};

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn rigs_folders_are_where_rig_has_them() {
        let home = Path::new("/Users/ada");
        assert_eq!(home.join(CONVENTIONS.rig_config), Path::new("/Users/ada/Happy/Config"));
        assert_eq!(home.join(CONVENTIONS.rig_plugins), Path::new("/Users/ada/Happy/Plugins"));
        assert!(CONVENTIONS.private.iter().all(|path| home.join(path).starts_with(home)));
    }
}
