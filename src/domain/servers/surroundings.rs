//! The variables that one start of a server has, and its entry with references to them filled in.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::config::references::{self, Reader, introduces_script};
use crate::config::servers::{Http, Stdio};
use crate::config::{ServerSettings, env_file};
use crate::platform::Environment;
use crate::util::files;

const FILE_LIMIT: u64 = 1 << 20;

pub struct Surroundings {
    pub environment: Environment,
    /// Further variables for references in the entry, which the process does not get.
    fallback: Environment,
    /// The values of `env_file`, which is where secrets are kept.
    pub secrets: Vec<String>,
    pub expands: bool,
}

impl Surroundings {
    /// `base` is the server's project, or else the home directory.
    pub fn new(environment: Environment, settings: &ServerSettings, base: &Path, home: &Path) -> Result<Self> {
        Self::with_fallback(environment, Environment::default(), settings, base, home)
    }

    pub fn with_fallback(
        environment: Environment,
        fallback: Environment,
        settings: &ServerSettings,
        base: &Path,
        home: &Path,
    ) -> Result<Self> {
        let mut this = Self { environment, fallback, secrets: Vec::new(), expands: settings.expand_variables };
        if this.expands {
            this.environment.insert("PWD".into(), base.into());
        }
        let Some(file) = &settings.env_file else { return Ok(this) };
        let file = base.join(files::expand_home(&this.fill(file)?, home));
        let text = files::read_text(&file, FILE_LIMIT)
            .with_context(|| format!("its env_file {} cannot be read", file.display()))?;
        this.secrets = env_file::apply(&text, &mut this.environment)
            .map_err(|what| anyhow!("in its env_file {}, {what}", file.display()))?;
        this.secrets.retain(|value| !value.starts_with('/'));
        Ok(this)
    }

    pub fn fill(&self, text: &str) -> Result<String> {
        self.fill_for(Reader::Server(&BTreeMap::new()), text)
    }

    fn fill_for(&self, reader: Reader, text: &str) -> Result<String> {
        if !self.expands || !text.contains('$') {
            return Ok(text.to_owned());
        }
        let mut known = self.fallback.clone();
        known.extend(self.environment.clone());
        references::fill(text, &known, reader)
    }

    fn fill_values(&self, values: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        values.iter().map(|(name, value)| Ok((name.clone(), self.fill(value)?))).collect()
    }

    pub fn stdio(&self, Stdio { command, args, env, cwd }: &Stdio) -> Result<Stdio> {
        let mut filled = Vec::new();
        let mut reader = Reader::Server(env);
        for argument in args {
            filled.push(self.fill_for(reader, argument)?);
            reader = if introduces_script(argument) { Reader::Shell(env) } else { Reader::Server(env) };
        }
        let cwd = cwd.as_ref().map(|cwd| self.fill(cwd)).transpose()?;
        Ok(Stdio { command: self.fill(command)?, args: filled, env: self.fill_values(env)?, cwd })
    }

    pub fn http(&self, http: &Http) -> Result<Http> {
        let url = url::Url::parse(&self.fill(&http.url)?).context("its url is not valid")?.into();
        Ok(Http { url, headers: self.fill_values(&http.headers)?, ..http.clone() })
    }
}
