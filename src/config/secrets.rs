//! Where people keep their keys: the variables and the files that sandboxed code does not get.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Config;
use super::servers::{Transport, names_a_secret};
use crate::platform::{CONVENTIONS, Environment};
use crate::util::files;
use crate::util::secrets::SHORTEST;

/// Below the home directory. A file in a folder that also holds programs or caches is named by itself.
#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    // Keys and password stores
    ".ssh", ".gnupg", ".password-store", ".pki", ".secrets", ".vault-token", ".1password",
    // Clouds and databases
    ".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".gsutil", ".terraformrc", ".terraform.d/credentials.tfrc.json",
    ".pulumi/credentials.json", ".fly/config.yml", ".wrangler", ".cloudflared", ".databrickscfg", ".pgpass", ".my.cnf",
    // Registries
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pypirc", ".docker", ".gem/credentials", ".cargo/credentials",
    ".cargo/credentials.toml", ".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
    ".composer/auth.json", ".nuget/NuGet", ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    // Git
    ".git-credentials", ".git-credential-cache", ".cache/git", ".netrc", ".authinfo",
    // Browsers and mail, with the snaps and Flatpaks in which they often come
    ".mozilla", ".thunderbird", ".librewolf", ".zen", "snap", ".var/app",
    // Coding agents
    ".claude", ".codex", ".gemini", ".cursor", ".qwen", ".copilot", ".codeium", ".cline", ".mcp-auth", ".mcp.json",
    ".happy/access.key",
    // Deeper within those, where a symlink to the user's dotfiles would not be found otherwise
    ".codeium/windsurf", ".cline/data/settings",
    // Where shells export secrets, and note those that were typed
    ".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".env", ".envrc",
    ".bash_history", ".zsh_history",
];
/// Below `~/.config`.
#[rustfmt::skip]
const IN_CONFIG: &[&str] = &[
    "gcloud", "doctl", "hcloud", "rclone", "sops", "op", "1Password", "Bitwarden", "Bitwarden CLI", "containers",
    "pip", "pypoetry", "pnpm", "composer", "helm", "git/credentials", "gh", "hub", "glab-cli", "mozilla",
    "google-chrome", "google-chrome-beta", "google-chrome-unstable", "chromium", "BraveSoftware", "microsoft-edge",
    "vivaldi", "opera", "claude", "Claude", "Cursor", "cursor", "Code", "github-copilot", "opencode", "goose", "zed",
    "Code/User", "devin", "fish", "environment.d",
];
/// Below `~/.local/share`.
const IN_DATA: &[&str] = &["keyrings", "kwalletd", "python_keyring", "uv/credentials", "opencode", "fish", "atuin"];
/// Variables that move one of those, or hold a list of such paths.
#[rustfmt::skip]
const MOVED_BY: &[&str] = &[
    "GNUPGHOME", "PASSWORD_STORE_DIR", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "DOCKER_CONFIG",
    "REGISTRY_AUTH_FILE", "NPM_CONFIG_USERCONFIG", "GH_CONFIG_DIR", "NETRC", "PGPASSFILE", "CLAUDE_CONFIG_DIR",
    "CODEX_HOME", "COPILOT_HOME", "CLINE_DIR", "CLINE_DATA_DIR", "CLINE_MCP_SETTINGS_PATH", "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR", "QWEN_HOME",
];
/// Variables that name a folder, and what is to be hidden in it.
const BELOW_VARIABLE: &[(&str, &[&str])] = &[
    ("XDG_CONFIG_HOME", IN_CONFIG),
    ("XDG_DATA_HOME", IN_DATA),
    ("XDG_RUNTIME_DIR", &["containers"]),
    ("CARGO_HOME", &["credentials", "credentials.toml"]),
    ("GEMINI_CLI_HOME", &[".gemini"]),
    ("HAPPY_HOME_DIR", &["access.key"]),
    ("VSCODE_PORTABLE", &["user-data"]),
    ("ZDOTDIR", &[".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zsh_history"]),
];
/// Claude Code's servers and sign-in. Its backups of that file have longer names.
const CLAUDE_FILE: &str = ".claude.json";

/// How well-known kinds of key begin.
pub const KEY_PREFIXES: [&str; 12] =
    ["sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ"];
pub const SHORTEST_KEY: usize = 20;

/// Whether a variable is likely to hold a credential, by its name or by its value.
pub fn looks_secret(name: &OsStr, value: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let value = value.to_string_lossy();
    // Git's numbered settings can hold a header, and Git refuses to run with only some of them.
    let is_git_setting = name.starts_with("GIT_CONFIG_") && !name.ends_with("GLOBAL") && !name.ends_with("SYSTEM");
    let is_named = names_a_secret(&name) && name != "PWD"
        || ["WEBHOOK", "PRIVATE_", "CONNECTION_STRING", "OP_SESSION", "BW_SESSION"]
            .iter()
            .any(|word| name.contains(word));
    let is_key = value.len() >= SHORTEST_KEY && KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix));
    is_git_setting || is_named || is_key || value.contains("PRIVATE KEY-----") || passwords_in(&value).next().is_some()
}

/// The passwords of the URLs in a text, such as `postgres://ada:hunter2@db`.
fn passwords_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let (user, _) = rest.split(['/', ' ']).next()?.rsplit_once('@')?;
        Some(user.split_once(':')?.1)
    })
}

/// The secrets in the environment and in the servers' entries, whether or not those servers run.
pub fn values(config: &Config) -> Vec<String> {
    let servers = config.servers();
    let unmarked = config.secret_variables();
    let variables = config.environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let mut named: Vec<_> = variables.collect();
    for entry in servers.values() {
        match &entry.transport {
            Transport::Stdio(stdio) => {
                named.extend(stdio.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
                let mut flag = "";
                for argument in &stdio.args {
                    let is_flag = argument.starts_with('-');
                    named.extend(argument.split_once('=').filter(|(name, _)| !name.contains("://")));
                    named.push((if is_flag { "" } else { flag }, argument));
                    flag = if is_flag && !argument.contains('=') { argument } else { "" };
                }
            }
            Transport::Http(http) => {
                named.extend(http.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
                named.push(("", &http.url));
            }
        }
    }
    named.retain(|(name, value)| unmarked.contains(*name) || looks_secret(name.as_ref(), value.as_ref()));
    named.into_iter().flat_map(|(_, value)| secret_parts(value)).map(str::to_owned).collect()
}

/// Whether a JSON text quotes a secret of this environment.
pub fn is_quoted_in(json: &str, environment: &Environment) -> bool {
    let values = environment.iter().filter(|(name, value)| looks_secret(name, value));
    let secrets = values.filter_map(|(_, value)| value.to_str()).flat_map(secret_parts);
    secrets.filter(|secret| secret.len() >= SHORTEST).any(|secret| {
        let string = serde_json::Value::from(secret).to_string();
        json.contains(&string[1..string.len() - 1])
    })
}

/// The value, and the passwords within it. A path is no secret, and neither is a reference to one.
fn secret_parts(value: &str) -> impl Iterator<Item = &str> {
    passwords_in(value).chain([value]).filter(|_| !value.starts_with(['/', '$']))
}

/// The stores of keys, whether or not they exist yet, less those within a `granted` path. This reads folders.
pub fn stores(home: &Path, config: &Config, granted: &[PathBuf]) -> Vec<PathBuf> {
    let variable = |name: &str| config.environment.get(OsStr::new(name)).filter(|value| !value.is_empty());
    let mut stores = vec![home.join(CLAUDE_FILE)];
    let mut add_below = |folder: PathBuf, names: &[&str]| stores.extend(names.iter().map(|name| folder.join(name)));
    add_below(home.to_owned(), IN_HOME);
    add_below(home.join(".config"), IN_CONFIG);
    if let Some(applications) = CONVENTIONS.applications {
        add_below(home.join(applications), IN_CONFIG);
    }
    add_below(home.join(".local/share"), IN_DATA);
    for (name, below) in BELOW_VARIABLE {
        if let Some(folder) = variable(name) {
            add_below(home.join(files::expand_home(&folder.to_string_lossy(), home)), below);
        }
    }
    for value in MOVED_BY.iter().filter_map(|name| variable(name)) {
        let paths = std::env::split_paths(value).map(|path| home.join(path));
        stores.extend(paths.filter(|path| !home.starts_with(path)));
    }
    stores.extend(config.settings.env_files().map(|file| home.join(files::expand_home(file, home))));
    let in_home = files::entries(home).unwrap_or_default().into_iter();
    let of_claude = in_home.filter(|entry| entry.file_name().to_string_lossy().starts_with(CLAUDE_FILE));
    stores.extend(of_claude.map(|entry| entry.path()));

    let is_withheld = |store: &PathBuf| !granted.iter().any(|grant| store.starts_with(grant));
    stores.retain(is_withheld);
    let linked: Vec<_> = stores.iter().flat_map(|store| linked_files(store)).collect();
    stores.extend(linked);
    // These are not looked into, since the system may ask the user about that.
    stores.extend(CONVENTIONS.private.iter().map(|name| home.join(name)).filter(is_withheld));
    stores
}

/// A manager of dotfiles leaves only a symlink in the store, and keeps the file itself elsewhere.
fn linked_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = files::entries(folder).unwrap_or_default().into_iter();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.map(|entry| entry.path()).filter(|path| path.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_value() {
        for (name, value, is_secret) in [
            ("OPENAI_API_KEY", "x", true),
            ("npm_config__authToken", "x", true),
            ("SSH_AUTH_SOCK", "/run/agent", true),
            ("SLACK_WEBHOOK_URL", "https://example.com/x", true),
            ("DATABASE_URL", "postgres://ada:hunter2@db/shop", true),
            ("FORGE", "ghp_0123456789012345678901234567890", true),
            ("GIT_CONFIG_COUNT", "1", true),
            ("DATABASE_URL", "postgres://ada@db:5432/shop", false),
            ("GIT_AUTHOR_NAME", "Ada", false),
            ("GIT_CONFIG_GLOBAL", "/etc/team.gitconfig", false),
            ("LANG", "sk-SK", false),
            ("XDG_SESSION_TYPE", "wayland", false),
            ("PATH", "/usr/bin", false),
        ] {
            assert_eq!(looks_secret(name.as_ref(), value.as_ref()), is_secret, "{name}={value}");
        }
    }
}
