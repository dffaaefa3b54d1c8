//! The variables that one start of a server has, and its entry with references to them filled in.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::config::servers::{Http, Stdio};
use crate::config::{ServerSettings, env_file};
use crate::files;
use crate::process::Environment;

const FILE_LIMIT: u64 = 1 << 20;

pub struct Surroundings {
    pub environment: Environment,
    /// The values of `env_file`, which is where secrets are kept.
    pub secrets: Vec<String>,
    pub expands: bool,
}

impl Surroundings {
    /// `base` is the server's project, or else the home directory.
    pub fn new(environment: Environment, settings: &ServerSettings, base: &Path, home: &Path) -> Result<Self> {
        let mut this = Self { environment, secrets: Vec::new(), expands: settings.expand_variables };
        if this.expands {
            this.environment.insert("PWD".into(), base.into());
        }
        let Some(file) = &settings.env_file else { return Ok(this) };
        let file = base.join(files::expand_home(&this.fill(file)?, home));
        let text = files::read_text(&file, FILE_LIMIT)
            .with_context(|| format!("its env_file {} cannot be read", file.display()))?;
        this.secrets = env_file::apply(&text.replace("\r\n", "\n").replace('\r', "\n"), &mut this.environment)
            .map_err(|what| anyhow!("in its env_file {}, {what}", file.display()))?;
        this.secrets.retain(|value| !value.starts_with('/'));
        Ok(this)
    }

    /// Replaces `${NAME}` and `${NAME:-default}`.
    fn fill(&self, text: &str) -> Result<String> {
        let (mut filled, mut rest) = (String::new(), text);
        while self.expands
            && let Some((before, after)) = rest.split_once("${")
            && let Some((reference, after)) = after.split_once('}')
        {
            let value = env_file::look_up(reference, &self.environment).with_context(|| {
                format!("the variable {reference} is not set. Export it in your shell's profile and run `mainstay reload`, or give the server an env_file")
            })?;
            filled.extend([before, value]);
            rest = after;
        }
        Ok(filled + rest)
    }

    fn fill_values(&self, values: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        values.iter().map(|(name, value)| Ok((name.clone(), self.fill(value)?))).collect()
    }

    pub fn stdio(&self, Stdio { command, args, env, cwd }: &Stdio) -> Result<Stdio> {
        let (args, cwd) =
            (args.iter().map(|word| self.fill(word)), cwd.as_ref().map(|cwd| self.fill(cwd)).transpose()?);
        Ok(Stdio { command: self.fill(command)?, args: args.collect::<Result<_>>()?, env: self.fill_values(env)?, cwd })
    }

    pub fn http(&self, http: &Http) -> Result<Http> {
        let url = url::Url::parse(&self.fill(&http.url)?).context("its url is not valid")?.into();
        Ok(Http { url, headers: self.fill_values(&http.headers)?, ..http.clone() })
    }
}
