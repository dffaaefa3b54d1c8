//! What must hold of our parsers, whatever they are given.
//!
//! `scripts/fuzz` has libFuzzer search for an input that breaks one of these checks. `cargo test` runs them on their
//! seeds, and on a few hundred mutants of those.

mod env_files;
mod envelopes;
mod framing;
mod frontmatter;
mod mutation;
mod packets;
mod seeds;
mod transcripts;

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

pub use mutation::mutate;

use crate::util::files::{self, BOM};

pub struct Target {
    /// Panics if the input breaks a promise.
    pub check: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

pub const ENV_FILES: Target = Target { check: env_files::check, seeds: env_files::seeds };
pub const ENVELOPES: Target = Target { check: envelopes::check, seeds: envelopes::seeds };
pub const FRAMING: Target = Target { check: framing::check, seeds: framing::seeds };
pub const FRONTMATTER: Target = Target { check: frontmatter::check, seeds: frontmatter::seeds };
pub const PACKETS: Target = Target { check: packets::check, seeds: packets::seeds };
pub const TRANSCRIPTS: Target = Target { check: transcripts::check, seeds: transcripts::seeds };

#[cfg(fuzzing)]
impl Target {
    pub fn seed_corpus(&self, corpus: &Path) {
        files::create_folder(corpus).unwrap();
        for seed in (self.seeds)() {
            std::fs::write(corpus.join(crate::util::ids::digest(&seed)), seed).unwrap();
        }
    }
}

/// A check's random choices follow from its input, so that the input alone repeats a failure.
fn random_for(input: &[u8]) -> fastrand::Rng {
    let mut digest = DefaultHasher::new();
    digest.write(input);
    fastrand::Rng::with_seed(digest.finish())
}

/// The text without a byte order mark or a carriage return.
fn plain(input: &[u8]) -> String {
    String::from_utf8_lossy(input).replace('\r', "").replace(BOM, "")
}

/// A [`plain`] text as an editor on Windows saves it.
fn from_windows(text: &str) -> String {
    format!("{BOM}{}", text.replace('\n', "\r\n"))
}

/// What Mainstay reads of a file with this content.
fn saved_and_read(content: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    files::read_text(file.path(), 1 << 20).unwrap()
}

fn in_checkout(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MUTANTS: usize = 300;

    fn run(target: &Target) {
        let seeds = (target.seeds)();
        assert!(seeds.len() >= 10, "the seeds have gone missing");
        let mut random = fastrand::Rng::with_seed(0);
        let mutants = (0..MUTANTS).map(|_| {
            let seed = random.choice(&seeds).unwrap().clone();
            (0..random.u8(1..4)).fold(seed, |input, _| mutate(&input, random.u64(..)))
        });
        for input in seeds.iter().cloned().chain(mutants) {
            let outcome = std::panic::catch_unwind(|| (target.check)(&input));
            assert!(outcome.is_ok(), "the input was b\"{}\"", input.escape_ascii());
        }
    }

    #[test]
    fn env_files() {
        run(&ENV_FILES);
    }

    #[test]
    fn envelopes() {
        run(&ENVELOPES);
    }

    #[test]
    fn framing() {
        run(&FRAMING);
    }

    #[test]
    fn frontmatter() {
        run(&FRONTMATTER);
    }

    #[test]
    fn packets() {
        run(&PACKETS);
    }

    #[test]
    fn transcripts() {
        run(&TRANSCRIPTS);
    }
}
