//! Where Linux keeps things.

use crate::platform::conventions::Conventions;

pub const CONVENTIONS: Conventions = Conventions {
    name: "linux",
    caveat: None,

    rig_config: "happy/config",
    rig_plugins: "happy/plugins",
    rig_workspaces: "happy/workspaces",
    applications: None,
    private: &[],

    claude_managed: "/etc/claude-code",
    gemini_settings: "/etc/gemini-cli/settings.json",
    qwen_settings: "/etc/qwen-code/settings.json",

    opener: "xdg-open",
    base_path: "/usr/local/bin:/usr/bin:/bin",
    print_environment: "/usr/bin/env -0",
    install_git: "apt install git",
    end_holder_of: |file| format!("fuser -k -TERM {file}"),
};
