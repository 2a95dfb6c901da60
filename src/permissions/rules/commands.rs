//! A rule's specifier is matched against one command: strictly to allow it, and loosely to stop it.

use crate::permissions::shell::Part;

/// The first operand of these programs says what they do. For those in `RUNNERS`, the first two say it.
const SUBCOMMANDS: &[&str] = &[
    "bundle", "cargo", "cmake", "composer", "dotnet", "git", "go", "gradle", "just", "mix", "mvn", "npm",
    "pnpm", "ruff", "swift", "yarn", "zig",
];
const RUNNERS: &[&str] = &[
    "npm run",
    "pnpm run",
    "yarn run",
    "bun run",
    "python -m",
    "python3 -m",
    "uv run",
    "poetry run",
    "bundle exec",
];
/// These verbs check or build, and no arguments turn them into something else.
const ROUTINE: &[&str] = &[
    "add",
    "bench",
    "build",
    "check",
    "clippy",
    "commit",
    "compile",
    "doc",
    "eslint",
    "fmt",
    "format",
    "jest",
    "lint",
    "mypy",
    "pytest",
    "rspec",
    "ruff",
    "test",
    "tsc",
    "typecheck",
    "unittest",
    "vet",
    "vitest",
];
const CHECKERS: &[&str] =
    &["ctest", "eslint", "jest", "mypy", "pytest", "rspec", "shellcheck", "tsc", "vitest"];

/// Whether `pattern` covers the command as it was written. A pattern with no `*` covers that command alone.
pub fn permits(pattern: &str, part: &Part) -> bool {
    fits(pattern, &part.text())
}

/// Whether the command starts with `pattern`, however its program, quotes and flags are spelled.
pub fn resembles(pattern: &str, part: &Part) -> bool {
    let words: Vec<&str> = part.words[1..].iter().map(|word| word.text()).collect();
    let prefix = format!("{} *", pattern.trim_end_matches(" *"));
    let plain = |program: &str| [&[program], &words[..]].concat().join(" ");
    if [part.text(), plain(part.program()), plain(part.words[0].text())]
        .iter()
        .any(|text| fits(&prefix, text))
    {
        return true;
    }
    let (flags, operands): (Vec<&str>, Vec<&str>) =
        pattern.split_whitespace().partition(|word| word.starts_with('-'));
    let Some((&program, operands)) = operands.split_first() else { return false };
    // Options that take a value may come before a subcommand, as in `git -C x push`.
    let mut starts = (0..=words.len().min(16)).take_while(|&at| {
        at == 0 || words[at - 1].starts_with('-') || (at > 1 && words[at - 2].starts_with('-'))
    });
    let has_operands = |at: usize| {
        let mut given = words[at..].iter().filter(|word| !word.starts_with('-'));
        operands.iter().enumerate().all(|(index, &wanted)| {
            (wanted == "*" && index + 1 == operands.len())
                || given.next().is_some_and(|word| fits(wanted, word))
        })
    };
    fits(program, part.program())
        && flags.iter().all(|flag| resembles_flag(flag, &words))
        && starts.any(has_operands)
}

fn resembles_flag(flag: &str, words: &[&str]) -> bool {
    let in_bundle = |letter: char| {
        words.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
    };
    // Most programs share these long forms of the flags.
    let in_full = |letter: char| {
        words
            .iter()
            .any(|&word| [('f', "--force"), ('r', "--recursive"), ('r', "-R")].contains(&(letter, word)))
    };
    words.iter().any(|word| fits(flag, word.split('=').next().unwrap_or_default()) || fits(flag, word))
        || (!flag.starts_with("--")
            && (2..=4).contains(&flag.len())
            && flag[1..].chars().all(|letter| in_bundle(letter) || in_full(letter)))
}

/// Whether the text matches the pattern, in which `*` is any text, `\*` is a star, and a final ` *` may be nothing.
fn fits(pattern: &str, text: &str) -> bool {
    if pattern.strip_suffix(" *").is_some_and(|alone| fits_whole(alone, text)) {
        return true;
    }
    fits_whole(pattern, text)
}

fn fits_whole(pattern: &str, text: &str) -> bool {
    let pieces: Vec<String> =
        pattern.replace("\\*", "\0").split('*').map(|piece| piece.replace('\0', "*")).collect();
    let [first, middle @ .., last] = &pieces[..] else { return pieces[0] == text };
    let inside = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    let Some(mut rest) = inside else { return false };
    for piece in middle {
        let Some((_, after)) = rest.split_once(piece.as_str()) else { return false };
        rest = after;
    }
    true
}

/// Returns the narrowest specifier that is of use again: a routine verb with any arguments, or else this very command.
pub fn specifier_for(part: &Part, may_be_exact: bool) -> Option<String> {
    let words: Vec<&str> = part.words.iter().take(3).map(|word| word.raw.as_str()).collect();
    let is_routine = |verb: &str| ROUTINE.contains(&verb) && (verb != "add" || words[0] == "git");
    let length = match words[..] {
        _ if !part.settings.is_empty() => None,
        [program, ..] if CHECKERS.contains(&program) => Some(1),
        [program, runner, verb] if RUNNERS.contains(&&*format!("{program} {runner}")) && is_routine(verb) => {
            Some(3)
        }
        [program, verb, ..] if SUBCOMMANDS.contains(&program) && is_routine(verb) => Some(2),
        _ => None,
    };
    if let Some(length) = length {
        return Some(format!("{} *", words[..length].join(" ")));
    }
    let is_fixed = part.words.iter().all(|word| word.value.is_some())
        && part.settings.iter().all(|text| !text.contains(['$', '`']));
    let text = part.text();
    if !may_be_exact || !is_fixed || text.contains(['\n', '\\']) {
        return None;
    }
    Some(text.replace('*', "\\*"))
}
