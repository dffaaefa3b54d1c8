//! A confinement as a Seatbelt profile.
//!
//! Of the rules for one operation, the last that matches decides. A rule for an operation by its own name outranks one
//! for a family such as `file-read*`, wherever that stands. Paths are parameters, so none is ever quoted.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::platform::sandbox::{Confinement, resolve};

/// Not `file-read-metadata`, which a program needs of each folder on the way to what it may read.
const READ: &str = "file-read-data file-read-xattr";

pub struct Profile {
    text: String,
    /// Number N is the parameter `PN`.
    paths: Vec<PathBuf>,
}

impl Profile {
    pub fn of(confinement: &Confinement) -> Self {
        // Seatbelt sees real paths, and `/tmp` and `/var` are links.
        let real = |paths: &[PathBuf]| paths.iter().map(|path| resolve(path)).collect::<BTreeSet<_>>();
        let writable = real(&confinement.writable);
        let sealed = real(&confinement.sealed);

        let mut profile = Self { text: include_str!("base.sb").to_owned(), paths: Vec::new() };
        if confinement.network {
            profile.text += include_str!("network.sb");
        }
        for path in real(&confinement.hidden) {
            profile.add(&format!("deny {READ}"), "(subpath PATH)", &path);
        }
        for path in real(&confinement.visible).union(&writable) {
            profile.add(&format!("allow {READ}"), "(subpath PATH)", path);
        }
        for folder in &writable {
            profile.add("allow file-write*", "(subpath PATH)", folder);
            profile.add("allow network-bind network-inbound", "(local unix-socket (subpath PATH))", folder);
            profile.add("allow network-outbound", "(remote unix-socket (subpath PATH))", folder);
        }
        if let Some(facade) = &confinement.facade {
            profile.add("allow file-write*", "(literal PATH)", &resolve(&facade.folder).join(&facade.lock));
        }
        for file in &sealed {
            profile.add("deny file-write*", "(literal PATH)", file);
        }
        // A sealed file could be changed while its folder had another name. And a link in the place of a writable
        // folder would decide what the next generation may write.
        let mut fixed: BTreeSet<_> = writable.iter().chain(&sealed).flat_map(|path| path.ancestors()).collect();
        fixed.retain(|path| writable.iter().any(|folder| path.starts_with(folder)));
        for path in fixed {
            profile.add("deny file-write-unlink", "(literal PATH)", path);
        }
        profile
    }

    fn add(&mut self, verdict: &str, filter: &str, path: &Path) {
        let number = self.paths.iter().position(|known| known == path).unwrap_or_else(|| {
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        });
        self.text += &format!("({verdict} {})\n", filter.replace("PATH", &format!("(param \"P{number}\")")));
    }

    /// For `sandbox-exec`.
    pub fn arguments(self) -> Vec<OsString> {
        let definitions = self.paths.iter().enumerate().map(|(number, path)| {
            let mut definition = OsString::from(format!("-DP{number}="));
            definition.push(path);
            definition
        });
        ["-p".into(), self.text.into()].into_iter().chain(definitions).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::sandbox::{Facade, Support};

    fn confinement(writable: &[&str], hidden: &[&str]) -> Confinement {
        Confinement {
            writable: writable.iter().map(PathBuf::from).collect(),
            sealed: Vec::new(),
            facade: None,
            hidden: hidden.iter().map(PathBuf::from).collect(),
            visible: Vec::new(),
            network: false,
            support: Support::detect(),
        }
    }

    /// The rules that follow the base, with each parameter's value in its place.
    fn rules(confinement: &Confinement) -> Vec<String> {
        let arguments = Profile::of(confinement).arguments();
        let mut arguments = arguments.iter().map(|argument| argument.to_str().unwrap());
        assert_eq!(arguments.next(), Some("-p"));
        let mut text = arguments.next().unwrap().strip_prefix(include_str!("base.sb")).unwrap().to_owned();
        for definition in arguments {
            let (name, path) = definition.strip_prefix("-D").unwrap().split_once('=').unwrap();
            text = text.replace(&format!("(param \"{name}\")"), path);
        }
        text.lines().map(str::to_owned).collect()
    }

    #[test]
    fn what_is_granted_follows_what_is_hidden_and_what_is_sealed_comes_last() {
        let git = Confinement {
            visible: vec!["/none/state/code".into()],
            sealed: vec!["/none/work/deep/.git".into()],
            facade: Some(Facade { folder: "/none/repo".into(), taken: Vec::new(), lock: "packed-refs.lock".into() }),
            ..confinement(&["/none/work"], &["/none/state"])
        };
        let expected = [
            "(deny file-read-data file-read-xattr (subpath /none/state))",
            "(allow file-read-data file-read-xattr (subpath /none/state/code))",
            "(allow file-read-data file-read-xattr (subpath /none/work))",
            "(allow file-write* (subpath /none/work))",
            "(allow network-bind network-inbound (local unix-socket (subpath /none/work)))",
            "(allow network-outbound (remote unix-socket (subpath /none/work)))",
            "(allow file-write* (literal /none/repo/packed-refs.lock))",
            "(deny file-write* (literal /none/work/deep/.git))",
            "(deny file-write-unlink (literal /none/work))",
            "(deny file-write-unlink (literal /none/work/deep))",
            "(deny file-write-unlink (literal /none/work/deep/.git))",
        ];
        assert_eq!(rules(&git), expected);
    }

    #[test]
    fn a_path_is_resolved_and_never_part_of_the_text() {
        let scratch = tempfile::tempdir().unwrap();
        let real = scratch.path().canonicalize().unwrap().join("a\") (allow default) (\\");
        let link = scratch.path().join("link");
        std::fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();

        let profile = Profile::of(&confinement(&[], &[link.join("missing").to_str().unwrap()]));
        assert!(!profile.text.contains("allow default"));
        assert_eq!(profile.paths, [real.join("missing")]);
    }

    #[test]
    fn there_is_no_network_unless_it_is_granted() {
        for network in [false, true] {
            let profile = Profile::of(&Confinement { network, ..confinement(&[], &[]) });
            let code: String = profile.text.lines().filter(|line| !line.starts_with(';')).collect();
            assert!(code.starts_with("(version 1)(deny default)"));
            assert_eq!(code.matches('(').count(), code.matches(')').count());
            assert_eq!(code.contains("(allow network"), network);
        }
    }
}
