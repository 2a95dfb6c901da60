//! This module compares names with the patterns and spellings that people and models write.

use globset::{Glob, GlobBuilder};

/// Whether `name` is `pattern`, in which a last `*` stands for any ending.
pub fn fits_pattern(name: &str, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// Builds a glob whose `*` stops at a slash. An error is a phrase such as "is not a valid glob".
pub fn glob(pattern: &str, ignores_case: bool) -> Result<Glob, String> {
    // The library panics at a pattern that is too large or too deep for a regular expression.
    if pattern.len() > 2_000 || pattern.matches('{').count() > 32 {
        return Err("is over the limit of 2,000 bytes or 32 pairs of braces".to_owned());
    }
    let built = GlobBuilder::new(pattern).literal_separator(true).case_insensitive(ignores_case).build();
    built.map_err(|error| format!("is not a valid glob: {}", error.kind()))
}

/// Returns the known name with the smallest edit distance from `name`, and that distance. Letter case is ignored.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, usize)> {
    let name = name.to_lowercase();
    let with_distance = |known: &'a str| (known, strsim::damerau_levenshtein(&known.to_lowercase(), &name));
    known.into_iter().map(with_distance).min_by_key(|&(_, distance)| distance)
}
