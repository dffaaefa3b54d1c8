//! Which instances of which servers should exist, given the configuration and who is connected.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::{Config, Layer, Scope, ServerEntry, ServerSettings, Servers};
use crate::domain::supervision::ChildId;
use crate::util::ids;

pub type Project = Arc<Path>;

/// A client, as far as scopes care.
#[derive(Clone, Default)]
pub struct Visitor {
    pub session: u64,
    /// A real path.
    pub project: Option<Project>,
    /// If that is in a linked worktree, the same folder in the main checkout.
    pub original: Option<Project>,
    /// It wants this server and no other.
    pub only: Option<String>,
    /// Servers that it does not want.
    pub except: Vec<String>,
    /// It has its servers through another connection, so this one is offered none.
    pub is_redundant: bool,
}

impl Visitor {
    /// Whether a server's `projects` let this client have it.
    pub fn is_offered(&self, settings: &ServerSettings) -> bool {
        settings.is_offered_in(self.project.as_deref()) || settings.is_offered_in(self.original.as_deref())
    }
}

/// Who may use an instance.
#[derive(Clone, PartialEq)]
pub enum Audience {
    Everyone,
    /// Those who are left to a shared instance once each project has its own.
    WithoutProject,
    Project(Project),
    Session(u64),
}

impl Audience {
    pub fn includes(&self, visitor: &Visitor) -> bool {
        match self {
            Self::Everyone => true,
            Self::WithoutProject => visitor.project.is_none(),
            Self::Project(project) => visitor.project.as_ref() == Some(project),
            Self::Session(session) => visitor.session == *session,
        }
    }
}

/// One instance. When its plan changes, it starts afresh.
#[derive(Clone, PartialEq)]
pub struct Plan {
    pub entry: Arc<ServerEntry>,
    pub audience: Audience,
    /// Where it runs, and its root. A shared server has none.
    pub project: Option<Project>,
    /// If that is in a linked worktree, the same folder in the main checkout.
    pub original: Option<Project>,
    pub settings: ServerSettings,
}

impl Plan {
    /// Its working directory, unless the entry names another.
    pub fn base(&self, home: &Path) -> PathBuf {
        self.project.as_deref().unwrap_or(home).to_owned()
    }

    /// Git usually ignores an `env_file`, so a worktree that lacks it uses the main checkout's. This looks at the disk.
    pub fn settings_to_start_with(&self) -> ServerSettings {
        let mut settings = self.settings.clone();
        if let (Some(file), Some(project), Some(original)) = (&mut settings.env_file, &self.project, &self.original)
            && !project.join(&file).exists()
            && original.join(&file).is_file()
        {
            *file = original.join(&file).to_string_lossy().into_owned();
        }
        settings
    }

    /// It is shared only because nothing has called for a scope, so asking for roots still can.
    pub fn is_shared_by_default(&self) -> bool {
        self.audience == Audience::Everyone && self.settings.scope.is_none()
    }

    /// Worktrees are many and short-lived, so nothing starts in one before it is needed.
    pub fn is_lazy(&self) -> bool {
        self.settings.lazy || self.original.is_some()
    }

    /// The place in the main checkout that stands for one in its worktree. Any other path stands for itself.
    pub fn in_main_checkout(&self, path: &Path) -> PathBuf {
        let within = self.project.as_ref().and_then(|project| path.strip_prefix(project).ok());
        match self.original.as_ref().zip(within) {
            Some((original, within)) => original.components().chain(within.components()).collect(),
            None => path.to_owned(),
        }
    }

    /// The keys of its stored catalog, which holds for as long as the same thing runs in the same place. With the digest
    /// of a `client`, they hold only for clients like that one. Without, they lead to what it last offered anybody.
    pub fn catalog_keys(&self, client: Option<&str>) -> CatalogKeys {
        let key_for = |folder: &str| {
            let client = client.map(|client| format!("\0{client}")).unwrap_or_default();
            ids::digest(format!("{}\0{}\0{folder}{client}", self.entry.name, self.entry.transport.canonical()))
        };
        let own = key_for(&format!("{:?}", self.project));
        let mut keys = CatalogKeys { read: vec![own.clone()], written: vec![own] };
        if let Some(original) = &self.original {
            // A project's worktrees leave a catalog for each other, which the main checkout never reads.
            let of_worktrees = key_for(&format!("worktrees of {original:?}"));
            keys.read.extend([key_for(&format!("{:?}", self.original)), of_worktrees.clone()]);
            keys.written.push(of_worktrees);
        }
        // A server that has been shared until now is not missing from listings while its project's instance starts.
        if self.settings.scope.is_none() && self.project.is_some() {
            keys.read.push(key_for("None"));
        }
        keys
    }
}

pub struct CatalogKeys {
    /// Its own, and then those that may stand in until it has one, the best first.
    pub read: Vec<String>,
    pub written: Vec<String>,
}

pub fn scope(config: &Config, entry: &ServerEntry) -> Scope {
    let settings = config.settings.server(&entry.name);
    match (settings.scope, entry.layer) {
        (Some(Scope::Session), _) => Scope::Session,
        // Trust is given for one project, so its entries never serve another.
        (_, Layer::Project) => Scope::Project,
        _ if !settings.projects.is_empty() || config.directory_bound.contains(&entry.name) => Scope::Project,
        (scope, _) => scope.unwrap_or(Scope::Shared),
    }
}

/// The id of the instance that a visitor would use, and who shares it.
pub fn instance(name: &str, scope: Scope, visitor: &Visitor) -> Option<(ChildId, Audience)> {
    let (suffix, audience) = match (scope, &visitor.project) {
        (Scope::Shared, _) => (String::new(), Audience::Everyone),
        (Scope::Session, _) => (format!("@session-{}", visitor.session), Audience::Session(visitor.session)),
        (Scope::Project, Some(project)) => {
            let folder =
                crate::protocol::mcp::names::normalize(&project.file_name().unwrap_or_default().to_string_lossy());
            let hash = ids::digest(project.as_os_str().as_encoded_bytes());
            (format!("@{folder:.32}-{hash:.8}"), Audience::Project(project.clone()))
        }
        (Scope::Project, None) => return None,
    };
    Some((ChildId::new("mcp", &format!("{name}{suffix}")), audience))
}

/// `trusted` gives the entries of a project's own file that the user has approved. `rooted` names the
/// shared servers that have asked for roots, of which each project gets an instance too.
pub fn plans<'a>(
    config: &Config,
    visitors: impl Iterator<Item = &'a Visitor>,
    trusted: impl Fn(&Project) -> Servers,
    rooted: &BTreeSet<String>,
) -> BTreeMap<ChildId, Plan> {
    let configured = config.servers();
    let mut plans = BTreeMap::new();
    let mut add = |entry: &Arc<ServerEntry>, scope, visitor: &Visitor| {
        let Some((id, audience)) = instance(&entry.name, scope, visitor).filter(|_| entry.enabled) else { return };
        let settings = config.settings.server(&entry.name);
        let project = visitor.project.clone();
        let lacks_directory = project.is_none() && config.directory_bound.contains(&entry.name);
        if visitor.is_offered(settings) && !lacks_directory {
            // Another project on the list is no reason to start afresh.
            let settings = ServerSettings { projects: Vec::new(), ..settings.clone() };
            let original = visitor.original.clone();
            plans.insert(id, Plan { entry: entry.clone(), audience, project, original, settings });
        }
    };
    let (shared, scoped): (Vec<_>, Vec<_>) =
        configured.values().partition(|entry| scope(config, entry) == Scope::Shared);
    for entry in shared {
        add(entry, Scope::Shared, &Visitor::default());
    }
    for visitor in visitors.filter(|visitor| !visitor.is_redundant) {
        let own = visitor.project.as_ref().map(&trusted).unwrap_or_default();
        let unshadowed = own.values().filter(|entry| !configured.contains_key(&entry.name));
        let wanted = |entry: &&Arc<ServerEntry>| {
            visitor.only.as_ref().is_none_or(|only| *only == entry.name) && !visitor.except.contains(&entry.name)
        };
        for entry in scoped.iter().copied().chain(unshadowed).filter(wanted) {
            add(entry, scope(config, entry), visitor);
        }
        for entry in rooted.iter().filter_map(|name| configured.get(name)).filter(wanted) {
            add(entry, Scope::Project, visitor);
        }
    }
    plans
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Places;
    use crate::util::files;

    fn visitor(session: u64, project: Option<&str>) -> Visitor {
        Visitor { session, project: project.map(|project| Path::new(project).into()), ..Visitor::default() }
    }

    #[test]
    fn the_settings_and_the_client_decide_which_instances_exist() {
        let in_app = visitor(1, Some("/projects/app"));
        let excluding = Visitor { except: vec!["docs".into()], ..in_app.clone() };
        let shared = Audience::Everyone;
        let of_app = Audience::Project(Path::new("/projects/app").into());
        let nowhere = visitor(1, None);
        for (settings, has_asked_for_roots, client, expected) in [
            ("", false, &in_app, vec![&shared]),
            ("", true, &in_app, vec![&shared, &of_app]),
            ("", true, &nowhere, vec![&shared]),
            ("scope = 'project'", false, &in_app, vec![&of_app]),
            ("scope = 'project'", false, &excluding, vec![]),
            ("scope = 'session'", false, &nowhere, vec![&Audience::Session(1)]),
            ("projects = ['/projects']", false, &in_app, vec![&of_app]),
            ("projects = ['/archive']", false, &in_app, vec![]),
        ] {
            let root = tempfile::tempdir().unwrap();
            let places = Places::under(root.path());
            let servers =
                "[mcp_servers]\ndocs.url = 'http://localhost/'\noff = { url = 'http://localhost/', enabled = false }";
            files::write_private(&places.global_config(), servers.as_bytes()).unwrap();
            files::write_private(&places.settings(), format!("[servers.docs]\n{settings}").as_bytes()).unwrap();
            let config = Config::load_valid(&places).unwrap();
            let rooted = if has_asked_for_roots { BTreeSet::from(["docs".to_owned()]) } else { BTreeSet::new() };

            let plans = plans(&config, [client].into_iter(), |_| Servers::default(), &rooted);
            assert!(plans.values().map(|plan| &plan.audience).eq(expected), "{settings}: {:?}", plans.keys());
        }
    }

    #[test]
    fn a_scope_decides_who_shares_an_instance() {
        let first = visitor(1, Some("/projects/app"));
        // The same client, another in its project, one in a project of the same name, and one in none.
        let others =
            [first.clone(), visitor(2, Some("/projects/app")), visitor(3, Some("/archive/app")), visitor(4, None)];
        for (scope, prefix, shared_with) in [
            (Scope::Shared, "mcp/docs", [true, true, true, true]),
            (Scope::Project, "mcp/docs@app-", [true, true, false, false]),
            (Scope::Session, "mcp/docs@session-1", [true, false, false, false]),
        ] {
            let (id, audience) = instance("docs", scope, &first).unwrap();
            assert!(id.as_str().starts_with(prefix), "{id}");
            for (other, is_shared) in others.iter().zip(shared_with) {
                let has_same_id = instance("docs", scope, other).is_some_and(|(other, _)| other == id);
                assert_eq!((has_same_id, audience.includes(other)), (is_shared, is_shared), "{id} {}", other.session);
            }
        }
    }

    #[test]
    fn a_client_without_a_project_has_no_instance_of_a_projects_server() {
        assert!(instance("docs", Scope::Project, &visitor(1, None)).is_none());
        assert!(Audience::WithoutProject.includes(&visitor(1, None)));
        assert!(!Audience::WithoutProject.includes(&visitor(1, Some("/projects/app"))));
    }
}
