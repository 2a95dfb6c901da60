//! This module matches a rule's specifier against a path.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use path_clean::PathClean;

use crate::api::patterns;
use crate::config::home_folder;
use crate::workspace::real_path;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Default)]
pub struct PathPattern {
    /// Each reading is a folder and a glob that must match below it. With no glob, the folder and all in it match.
    readings: Vec<(PathBuf, Option<GlobMatcher>)>,
}

impl PathPattern {
    /// Compiles a specifier. That of a deny or ask rule is read in every way that its author may have meant.
    /// This function blocks.
    pub fn new(specifier: &str, roots: &[PathBuf], is_wide: bool) -> Self {
        let mut pattern = Self::default();
        let top = [PathBuf::from("/")];
        let home = Vec::from_iter(home_folder());
        let (bases, rest): (&[PathBuf], _) = match specifier {
            _ if specifier.starts_with("//") => (&top, specifier),
            _ if specifier == "~" || specifier.starts_with("~/") => (&home, &specifier[1..]),
            _ => (roots, specifier),
        };
        let rest = rest.trim_matches('/');
        for base in bases {
            pattern.add(base, rest, is_wide);
        }
        if is_wide && !specifier.trim_end_matches('/').contains('/') && specifier != "~" {
            for root in roots {
                pattern.add(root, &format!("**/{rest}"), true);
            }
        }
        // People forget that one slash means the project.
        if is_wide && specifier.starts_with('/') && !rest.starts_with(WILDCARDS) && rest.contains('/') {
            pattern.add(&top[0], rest, true);
        }
        if is_wide && specifier.starts_with("**/") {
            pattern.add(&top[0], rest, true);
        }
        pattern
    }

    fn add(&mut self, base: &Path, pattern: &str, is_wide: bool) {
        let names: Vec<&str> = pattern.split('/').collect();
        let plain = names.iter().take_while(|name| !name.contains(WILDCARDS)).count();
        let folder = base.join(names[..plain].join("/"));
        let rest = names[plain..].join("/");
        let glob = |text: &str| patterns::glob(text, is_wide).ok().map(|glob| glob.compile_matcher());
        // An allow rule follows no symlink in the project, or whoever can make one would choose what is allowed.
        let is_in_project = base.parent().is_some() && home_folder().as_deref() != Some(base);
        let real = real_path(&folder).ok().filter(|_| is_wide || !is_in_project);
        for folder in [Some(folder.clean()), real].into_iter().flatten() {
            match rest.as_str() {
                "" | "**" => self.readings.push((folder, None)),
                _ => {
                    let itself = rest.strip_suffix("/**").filter(|_| is_wide);
                    let globs = [Some(&*rest), itself].into_iter().flatten().filter_map(glob);
                    self.readings.extend(globs.map(|glob| (folder.clone(), Some(glob))));
                    // Brackets can be part of a name, as in `app/[id]`.
                    if is_wide {
                        self.readings.push((folder.join(rest.trim_end_matches("/**")), None));
                    }
                }
            }
        }
    }

    /// Whether the pattern covers the path. A deny or ask rule that covers a folder covers all in it.
    pub fn matches(&self, path: &Path, is_wide: bool) -> bool {
        self.readings.iter().any(|(folder, glob)| {
            let levels = if is_wide { usize::MAX } else { 1 };
            let fits = |below: &Path| {
                let mut places = below.ancestors().take(levels).filter(|place| !place.as_os_str().is_empty());
                glob.as_ref().is_none_or(|glob| places.any(|place| glob.is_match(place)))
            };
            path.strip_prefix(folder).is_ok_and(fits)
        })
    }

    /// Returns the folders and files that the pattern names before any wildcard.
    pub fn bases(&self) -> impl Iterator<Item = &Path> {
        self.readings.iter().map(|(folder, _)| folder.as_path())
    }

    pub fn whole_places(&self) -> impl Iterator<Item = &Path> {
        self.readings.iter().filter(|(_, glob)| glob.is_none()).map(|(folder, _)| folder.as_path())
    }
}

/// Returns the specifier that covers this path and no other.
pub fn specifier_for(path: &Path, root: &Path) -> Option<String> {
    let escaped = |path: &Path| {
        path.to_str().filter(|text| !text.is_empty() && !text.contains('\\')).map(globset::escape)
    };
    let in_home = || Some(format!("~/{}", escaped(path.strip_prefix(home_folder()?).ok()?)?));
    match path.strip_prefix(root) {
        Ok(below) => Some(format!("/{}", escaped(below)?)),
        // A rule for the home folder or one above it is anything but narrow.
        Err(_) if home_folder().is_some_and(|home| home.starts_with(path)) || root.starts_with(path) => None,
        Err(_) => in_home().or_else(|| Some(format!("/{}", escaped(path)?)).filter(|_| path.is_absolute())),
    }
}
