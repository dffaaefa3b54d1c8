//! The spellings of a model's name.

/// What tells two spellings apart. Routers write `4.5` where the maker writes `4-5`.
pub fn key(name: &str) -> String {
    name.to_lowercase().replace('.', "-")
}

/// A name without what a client, a router or a cloud has added to it.
pub fn bare(spelling: &str) -> &str {
    let name = spelling.trim().trim_end_matches("[1m]");
    // A router's `anthropic/NAME`, and Vertex's `NAME@20250929`.
    let name = name.rsplit('/').next().unwrap_or(name);
    let name = name.split('@').next().unwrap_or(name);
    // Bedrock's `us.anthropic.NAME-v1:0`.
    let name = match name.split_once("anthropic.") {
        Some((_, name)) => {
            name.rsplit_once("-v").filter(|(_, version)| is_version(version)).map_or(name, |(name, _)| name)
        }
        None => name,
    };
    if name.is_empty() { spelling } else { name }
}

fn is_version(text: &str) -> bool {
    text.split(':').all(is_number)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A name without the date of its snapshot, or `-latest`.
pub fn undated(name: &str) -> &str {
    let has_shape = |suffix: &str, shape: &str| {
        suffix
            .bytes()
            .zip(shape.bytes())
            .all(|(byte, wanted)| byte == wanted || wanted == b'#' && byte.is_ascii_digit())
    };
    let without = |shape: &str| {
        let (start, suffix) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
        (!start.is_empty() && has_shape(suffix, shape)).then_some(start)
    };
    ["-20######", "-20##-##-##", "-latest"].into_iter().find_map(without).unwrap_or(name)
}
