//! A walk says which files below a folder a command reaches. Where its flags are unclear, that is all of them.

use std::path::Path;

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;

use super::git;
use super::read_only::has_flag;
use crate::workspace::IgnoreLimit;

pub const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "rg"];
/// Programs that read all that is in a folder that they name.
const PACKERS: &[&str] = &["cp", "diff", "mv", "rsync", "scp", "tar", "zip", "7z"];

#[derive(Clone, Default)]
pub struct FolderWalk {
    skips_ignored: bool,
    skips_hidden: bool,
    /// The globs that choose files, in ripgrep's syntax.
    globs: Vec<String>,
    types: Vec<String>,
    pub follows_links: bool,
    /// Whether the files are only perhaps shown, as by `git diff`.
    pub is_incidental: bool,
}

impl FolderWalk {
    pub fn of(program: &str, arguments: &[String]) -> Option<Self> {
        match program {
            "rg" => Some(Self::of_ripgrep(arguments)),
            _ if SEARCHERS.contains(&program) => {
                has_flag(arguments, "rRd", &["recursive", "directories", "dereference-recursive"])
                    .then(|| Self::of_grep(arguments))
            }
            "git" => git::shows_text(arguments).then(|| {
                let skips_ignored = !has_flag(arguments, "", &["no-exclude-standard", "no-index"]);
                Self {
                    skips_ignored,
                    is_incidental: git::from_verb(arguments)[0] != "grep",
                    ..Self::default()
                }
            }),
            _ => PACKERS.contains(&program).then(|| Self { follows_links: true, ..Self::default() }),
        }
    }

    /// Returns a walk of every file but those in the usual folders of installed packages and builds.
    pub fn without_dependencies() -> Self {
        let globs = ["!node_modules/", "!site-packages/", "!target/"].map(str::to_owned).into();
        Self { globs, ..Self::default() }
    }

    fn of_grep(arguments: &[String]) -> Self {
        let follows_links = has_flag(arguments, "R", &["dereference-recursive"]);
        let included: Vec<&str> = values_of(arguments, "", "--include").collect();
        let excluded: Vec<&str> = values_of(arguments, "", "--exclude").collect();
        let folders: Vec<&str> = values_of(arguments, "", "--exclude-dir").collect();
        let is_filter = |flag: &str| flag.starts_with("--inc") || flag.starts_with("--exc");
        let filters = arguments.iter().filter(|flag| is_filter(flag)).count();
        let all = [&included[..], &excluded, &folders].concat();
        // grep reads braces and other marks in another way than our walker does.
        let is_simple =
            |glob: &&str| glob.chars().all(|mark| mark.is_alphanumeric() || "_-.*".contains(mark));
        if filters != all.len()
            || !all.iter().all(is_simple)
            || !are_certainly_flags(arguments, is_filter, "rRE")
        {
            return Self { follows_links, ..Self::default() };
        }
        let mut globs = Vec::new();
        // Where both kinds are given, their order decides, so neither is relied on.
        if included.is_empty() || excluded.is_empty() {
            globs.extend(included.iter().map(|glob| (*glob).to_owned()));
            globs.extend(excluded.iter().map(|glob| format!("!{glob}")));
        }
        globs.extend(folders.iter().map(|glob| format!("!{glob}/")));
        Self { globs, follows_links, ..Self::default() }
    }

    fn of_ripgrep(arguments: &[String]) -> Self {
        let globs: Vec<String> = values_of(arguments, "-g", "--glob").map(str::to_owned).collect();
        let types: Vec<String> = values_of(arguments, "-t", "--type").map(str::to_owned).collect();
        let is_filter = |flag: &str| {
            has_flag(&[flag.to_owned()], "gt", &[])
                || ["--glob", "--iglob", "--type"].iter().any(|start| flag.starts_with(start))
        };
        let filters = arguments.iter().filter(|flag| is_filter(flag)).count();
        let is_plain = are_certainly_flags(arguments, is_filter, "SuN");
        let lifts_ignores = has_flag(arguments, "u", &["unrestricted", "ignore-file"])
            || arguments.iter().any(|flag| flag.starts_with("--no-ignore"));
        let follows_links = has_flag(arguments, "L", &["follow"]);
        if lifts_ignores || filters != globs.len() + types.len() || (filters > 0 && !is_plain) {
            return Self { follows_links, ..Self::default() };
        }
        Self {
            skips_ignored: true,
            skips_hidden: !has_flag(arguments, ".", &["hidden"]),
            globs,
            types,
            follows_links,
            is_incidental: false,
        }
    }

    pub fn walker(&self, folder: &Path, limit: IgnoreLimit) -> WalkBuilder {
        // To walk what the command would skip can only make it ask.
        let skips_ignored = self.skips_ignored && limit.check_start(folder).is_ok();
        let mut walker = WalkBuilder::new(folder);
        // Git's objects are compressed, but its other files can hold a token.
        walker.filter_entry(move |entry| {
            !entry.path().ends_with(".git/objects") && (!skips_ignored || limit.admits(entry))
        });
        if skips_ignored {
            walker.add_custom_ignore_filename(".rgignore");
        }
        // A glob with a folder in it starts from where the command runs, which may not be here.
        let is_portable = self.globs.iter().all(|glob| {
            !glob.trim_end_matches('/').trim_start_matches(['!']).trim_start_matches("**/").contains('/')
        });
        let mut globs = OverrideBuilder::new(folder);
        let mut types = TypesBuilder::new();
        let is_valid = self.globs.iter().all(|glob| globs.add(glob).is_ok());
        types.add_defaults();
        for name in &self.types {
            types.select(name);
        }
        match (globs.build(), types.build()) {
            (Ok(globs), Ok(types)) if is_portable && is_valid => {
                walker.standard_filters(skips_ignored).hidden(self.skips_hidden).overrides(globs).types(types)
            }
            _ => walker.standard_filters(false),
        };
        walker
    }
}

/// Whether every argument that looks like a filter is one, and not a pattern or the value of another flag.
/// `own_switches` are the program's short flags that take no value, beyond those that all searches share.
fn are_certainly_flags(arguments: &[String], is_filter: impl Fn(&str) -> bool, own_switches: &str) -> bool {
    let may_take_value = |argument: &str| match argument.strip_prefix('-') {
        None => false,
        Some(long) if long.starts_with('-') => {
            !long.contains('=') && !["-recursive", "-hidden", "-line-number", "-ignore-case"].contains(&long)
        }
        Some(letters) => {
            !letters.chars().all(|letter| "nilcwxvFHIosq".contains(letter) || own_switches.contains(letter))
        }
    };
    !has_flag(arguments, "ef", &["regexp", "file"])
        && !arguments.iter().any(|argument| argument == "--")
        && !arguments.windows(2).any(|pair| may_take_value(&pair[0]) && is_filter(&pair[1]))
}

/// Returns the values of a flag in any of its spellings, such as `-g x`, `-gx`, `--glob x` and `--glob=x`.
fn values_of<'a>(arguments: &'a [String], short: &str, long: &str) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(at, argument)| {
        let rest = argument.strip_prefix(long).filter(|rest| rest.is_empty() || rest.starts_with('='));
        match rest.or_else(|| argument.strip_prefix(short).filter(|_| !short.is_empty()))? {
            "" => arguments.get(at + 1).map(String::as_str),
            rest => Some(rest.trim_start_matches('=')),
        }
    })
}
