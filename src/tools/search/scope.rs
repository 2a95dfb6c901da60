//! A scope is the files that a search covers: a walk, and the globs that narrow it.

use std::path::{Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};

use crate::api::patterns::glob;
use crate::tools::{ToolContext, ToolError};
use crate::workspace::{Walk, WalkEntry};

pub struct Scope {
    pub walk: Walk,
    project: PathBuf,
    wanted: Vec<GlobSet>,
    unwanted: Vec<GlobSet>,
}

impl Scope {
    /// A glob that starts with `!` names files to leave out.
    pub async fn new(
        path: Option<&str>,
        globs: &[String],
        includes_ignored: bool,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let mut start = context.resolve_optional(path).await?;
        let project = context.workspace.roots.first();
        let mut wanted = Vec::new();
        let mut unwanted = Vec::new();
        let has_one_wanted = globs.iter().filter(|glob| !glob.starts_with('!')).count() == 1;
        for glob in globs {
            if let Some(pattern) = glob.strip_prefix('!') {
                let pattern = pattern.trim_end_matches('/');
                let anywhere = if pattern.contains('/') { "" } else { "**/" };
                unwanted.extend([compile_glob(pattern)?, compile_glob(&format!("{anywhere}{pattern}/**"))?]);
            } else if let Some((folder, below)) = split_at_folder(glob).filter(|_| has_one_wanted) {
                let base = start.as_deref().filter(|_| folder.starts_with("..")).unwrap_or(Path::new(""));
                start = Some(context.resolve(&base.join(folder).to_string_lossy()).await?);
                wanted.push(compile_glob(&format!("./{below}"))?);
            } else if let Ok(inside) = Path::new(glob).strip_prefix(&project) {
                wanted.push(compile_glob(&format!("./{}", inside.display()))?);
            } else {
                wanted.push(compile_glob(glob)?);
            }
        }
        let mut walk = context.workspace.walk(start.as_deref());
        walk.honours_ignore_files = !includes_ignored;
        // In the whole project, a link leads only to files that are found anyway, unless a glob names the link.
        walk.follows_links =
            start.is_some() || globs.iter().any(|glob| glob.trim_start_matches("**/").contains('/'));
        Ok(Self { walk, project, wanted, unwanted })
    }

    pub fn has(&self, entry: &WalkEntry) -> bool {
        !entry.is_folder && self.has_path(entry.through_link.as_deref().unwrap_or(&entry.path))
    }

    /// Models write a glob from the folder that is searched, or from the project's top.
    pub fn has_path(&self, path: &Path) -> bool {
        let below_start = self.walk.relative(path);
        let in_project = path.strip_prefix(&self.project).unwrap_or(below_start);
        let matches = |glob: &GlobSet| glob.is_match(below_start) || glob.is_match(in_project);
        (self.wanted.is_empty() || self.wanted.iter().any(matches)) && !self.unwanted.iter().any(matches)
    }
}

/// As in ignore files, a pattern with no slash matches a name at any depth. Brackets are a class of characters, and also
/// stand for themselves, as they do in the name `[id]`.
pub fn compile_glob(pattern: &str) -> Result<GlobSet, ToolError> {
    let anchored = match pattern.trim_start_matches("./") {
        folder if folder.ends_with('/') => format!("{folder}**"),
        relative if pattern.contains('/') => relative.to_owned(),
        name => format!("**/{name}"),
    };
    let invalid = |problem: String| ToolError(format!("The pattern {problem}."));
    let mut set = GlobSetBuilder::new();
    match (glob(&anchored, true), glob(&anchored.replace('[', "[[]"), true)) {
        (Err(problem), Err(_)) => return Err(invalid(problem)),
        (as_class, as_text) => {
            for reading in [as_class, as_text].into_iter().flatten() {
                set.add(reading);
            }
        }
    }
    set.build().map_err(|error| invalid(format!("is not a valid glob: {}", error.kind())))
}

/// Splits a pattern that does not start in the searched folder into the folder that it names and the pattern below that.
fn split_at_folder(pattern: &str) -> Option<(&str, &str)> {
    let literal = pattern.split(['*', '?', '[', '{']).next()?;
    let is_elsewhere = ["/", "~/", "../"].iter().any(|start| literal.starts_with(start));
    Some(pattern.split_at(literal.rfind('/').filter(|_| is_elsewhere)? + 1))
}
