//! How far the phone reaches: which modes it may choose, and in which folders it may start a session.

use std::path::{Component, Path, PathBuf};

use clap::ValueEnum;

use crate::config::happy::HappySettings;
use crate::config::mode::Mode;
use crate::domain::projects;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::{files, text};

const LONGEST_PATH: usize = 4096;

/// The mode that the phone has named, if it may choose that one.
pub fn chosen_mode(name: &str, settings: &HappySettings) -> Refusable<Mode> {
    let mode = Mode::from_str(name, false).map_err(|_| Refusal::unknown("mode", name))?;
    require!(
        mode <= settings.max_mode,
        Forbidden,
        "The phone may choose no mode above {}. `max_mode` under [happy] in mainstay.toml raises that.",
        settings.max_mode
    );
    Ok(mode)
}

/// The real path of a folder in which the phone may start a session. It need not exist yet. `known` has the folder of
/// each project and workspace, with that of its project. This reads folders.
pub fn starting_folder(
    named: &str,
    home: &Path,
    known: &[(PathBuf, PathBuf)],
    settings: &HappySettings,
) -> Refusable<PathBuf> {
    require!(named.len() <= LONGEST_PATH, Invalid, "The folder's path is too long.");
    let path = files::expand_home(named, home);
    let is_plain = path.is_absolute() && path.components().all(|part| part != Component::ParentDir);
    require!(is_plain, Invalid, "The folder's path must begin with / or ~, and have no `..` in it.");
    // Links are followed as far as the path exists, so none leads out of a project.
    let resolve = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    let real: PathBuf = path.ancestors().find_map(resolve).unwrap_or_default().components().collect();

    let root = projects::root_of(&real);
    let project = known.iter().find(|(folder, _)| folder == root).map(|(_, project)| project);
    let named = text::shorten(named, 200);
    require!(
        project.is_some() || settings.start_anywhere,
        Forbidden,
        "{named} is in no project that Mainstay knows. Add it with `mainstay projects add`, or set `start_anywhere` \
         under [happy] in mainstay.toml."
    );
    let is_left_out = settings.excludes(&real, home) || project.is_some_and(|project| settings.excludes(project, home));
    require!(!is_left_out, Forbidden, "{named} is left out of sync by `exclude` under [happy] in mainstay.toml.");
    Ok(real)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_starts_only_where_it_would_belong_to_a_known_project() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        for folder in ["shop/.git", "shop/src", "shop/vendor/.git", "secret/.git", "other"] {
            std::fs::create_dir_all(home.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(home.join("other"), home.join("shop/link")).unwrap();
        let known = [home.clone(), home.join("shop"), home.join("secret")].map(|path| (path.clone(), path));
        let settings = HappySettings { exclude: vec!["~/secret".into()], ..HappySettings::default() };
        for (named, expected) in [
            ("~", Some("")),
            ("~/shop/", Some("shop")),
            ("~/shop/src", Some("shop/src")),
            ("~/shop/new/deep", Some("shop/new/deep")),
            ("~/other", None),
            ("~/shop/vendor", None),
            ("~/shop/link", None),
            ("~/shop/link/new", None),
            ("~/shop/new/../../other", None),
            ("~/secret", None),
            ("shop", None),
        ] {
            let found = starting_folder(named, &home, &known, &settings).ok();
            assert_eq!(found, expected.map(|folder| home.join(folder)), "{named}");
        }
    }
}
