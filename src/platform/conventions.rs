//! Where a system keeps things, and what it calls them.

pub struct Conventions {
    /// As Node's `process.platform` has it.
    pub name: &'static str,
    /// What `doctor` has to say of Mainstay on this system.
    pub caveat: Option<&'static str>,

    /// Rig's folders, below the home directory.
    pub rig_config: &'static str,
    pub rig_plugins: &'static str,
    pub rig_workspaces: &'static str,
    /// Where desktop applications keep their settings, below the home directory. `None` if that is with all others.
    pub applications: Option<&'static str>,
    /// The system's own stores of keys and of private data, below the home directory.
    pub private: &'static [&'static str],

    /// Where an organisation sets each agent up.
    pub claude_managed: &'static str,
    pub gemini_settings: &'static str,
    pub qwen_settings: &'static str,

    /// The program that opens a URL.
    pub opener: &'static str,
    /// The `PATH` from which a login starts.
    pub base_path: &'static str,
    /// A shell command that prints each variable as `NAME=value` and NUL.
    pub print_environment: &'static str,
    /// Commands to suggest to the user.
    pub install_git: &'static str,
    pub end_holder_of: fn(file: &str) -> String,
}
