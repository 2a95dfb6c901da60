//! An overlay is the project with unsaved text laid over it, for one command. Whatever the command writes there
//! lands in a folder of ours. Everything here blocks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use ignore::WalkBuilder;
use tempfile::TempDir;

use crate::config::{state_folder, variable};
use crate::edits::lines::{same_but_for_endings, with_bom};
use crate::sys::platform;
use crate::workspace::IgnoreLimit;
use crate::workspace::{BufferView, read_text, real_path};

/// Folders that hold no source, even where no ignore file says so.
const GENERATED: &[&str] = &[".git", "node_modules", "__pycache__", ".venv"];
const MAX_ALTERATIONS: usize = 50;

pub struct Overlay {
    pub(super) layers: Vec<Layer>,
    /// The text that each open file held as the command started.
    texts: HashMap<PathBuf, Arc<str>>,
    started: SystemTime,
    folder: TempDir,
}

pub(super) struct Layer {
    pub real: PathBuf,
    pub unsaved: PathBuf,
    pub written: PathBuf,
    pub work: PathBuf,
    is_project: bool,
}

/// A source file that the command changed. A text of `None` means that the file is not there.
#[derive(PartialEq)]
pub struct Alteration {
    pub path: PathBuf,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
}

impl Overlay {
    pub fn build(roots: &[PathBuf], open: &[BufferView], unsaved: &[BufferView]) -> io::Result<Self> {
        // A build can be too large for a temporary folder that is held in memory.
        let parent = state_folder().filter(|state| !roots.iter().any(|root| state.starts_with(root)));
        let parent = parent.map_or_else(std::env::temp_dir, |state| state.join("overlays"));
        fs::create_dir_all(&parent)?;
        let folder = platform::temporary(0o700).tempdir_in(parent)?;

        let mut places: Vec<PathBuf> = [roots, &shared_build_folders(roots)].concat();
        places.sort();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut layers = Vec::new();
        for (at, real) in places.into_iter().enumerate() {
            let [unsaved, written, work] =
                ["unsaved", "written", "work"].map(|name| folder.path().join(format!("{name}{at}")));
            for path in [&unsaved, &written, &work] {
                fs::create_dir(path)?;
            }
            layers.push(Layer { is_project: roots.contains(&real), real, unsaved, written, work });
        }
        for buffer in unsaved {
            for layer in &layers {
                layer.add(buffer)?;
            }
        }
        let texts = open.iter().rev().map(|buffer| (buffer.path.clone(), buffer.text())).collect();
        Ok(Self { layers, texts, started: SystemTime::now(), folder })
    }

    /// Returns the changes to source files, and the files whose changes cannot be passed on, or not in full.
    pub fn alterations(&self) -> (Vec<Alteration>, Vec<PathBuf>) {
        let mut found = Vec::new();
        let mut dropped = Vec::new();
        for layer in self.layers.iter().filter(|layer| layer.is_project) {
            // A stash or a checkout is half in the files and half in here.
            if layer.written.join(".git").exists() {
                dropped.push(layer.real.join(".git"));
            }
            for (path, written) in layer.sources_written() {
                let is_runnable =
                    |path: &Path| path.metadata().is_ok_and(|file| platform::is_runnable(&file));
                if written.is_file() && is_runnable(&written) != is_runnable(&path) {
                    dropped.push(path.clone());
                }
                match self.compare(&path, &written) {
                    Some((Some(before), Some(after))) if same_but_for_endings(&before, &after) => {}
                    Some((None, None)) => {}
                    Some((before, after)) if found.len() < MAX_ALTERATIONS => {
                        found.push(Alteration { path, before, after })
                    }
                    _ => dropped.push(path),
                }
            }
        }
        dropped.dedup();
        (found, dropped)
    }

    /// Returns the file's text before and after the command.
    /// Returns `None` for what is not text, and for a file that was also changed outside meanwhile.
    #[expect(clippy::type_complexity, reason = "the two fields of an `Alteration`")]
    fn compare(&self, path: &Path, written: &Path) -> Option<(Option<Arc<str>>, Option<Arc<str>>)> {
        let kind = written.symlink_metadata().ok()?.file_type();
        // The kernel marks a removed file with a device.
        let after = if platform::is_whiteout(kind) {
            None
        } else {
            Some(read_text(written).ok().filter(|_| kind.is_file())?.text)
        };
        let before = match (self.texts.get(path), path.symlink_metadata()) {
            (Some(text), _) => Some(text.clone()),
            (None, Ok(real)) if real.is_file() && real.modified().ok()? <= self.started => {
                Some(read_text(path).ok()?.text)
            }
            (None, Ok(_)) => return None,
            (None, Err(_)) => None,
        };
        // A folder on the way may have been a symlink that the command replaced.
        let is_in_place = real_path(path).is_ok_and(|real| real == path);
        is_in_place.then_some((before, after))
    }
}

impl Layer {
    fn add(&self, buffer: &BufferView) -> io::Result<()> {
        let Ok(below) = buffer.path.strip_prefix(&self.real) else { return Ok(()) };
        let copy = self.unsaved.join(below);
        fs::create_dir_all(copy.parent().unwrap_or(&self.unsaved))?;
        let has_bom = read_text(&buffer.path).is_ok_and(|file| file.has_bom);
        fs::write(&copy, with_bom(has_bom, &buffer.text()))?;
        if let Ok(real) = buffer.path.metadata() {
            fs::set_permissions(copy, real.permissions())?;
        }
        Ok(())
    }

    /// Returns the real path of each source file that the command wrote, and the path of the command's version.
    fn sources_written(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut ignores = WalkBuilder::new(&self.real).hidden(false).require_git(false).build_matchers();
        let limit = IgnoreLimit::new(&[".gitignore", ".ignore"]);
        let starts_too_large = limit.check_start(&self.real).is_err();
        let mut found = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            // Without the rules, generated files are only offered too.
            if starts_too_large || limit.check_folder(&self.real.join(&folder)).is_err() {
                ignores.clear();
            }
            for entry in fs::read_dir(self.written.join(&folder)).into_iter().flatten().flatten() {
                let below = folder.join(entry.file_name());
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let real = self.real.join(&below);
                let is_cache = [&real, &entry.path()].iter().any(|place| place.join("CACHEDIR.TAG").exists());
                let is_generated = is_cache || GENERATED.iter().any(|&name| entry.file_name() == name);
                if is_generated
                    || ignores
                        .iter_mut()
                        .any(|rules| rules.matched(&below, is_folder || real.is_dir()).is_ignore())
                {
                    continue;
                }
                // The kernel marks a folder that was removed and made again, and lists nothing of what it held.
                let was_replaced = is_folder && real.is_dir() && platform::is_opaque(&entry.path());
                if !is_folder || was_replaced {
                    found.push((real, entry.path()));
                }
                if is_folder {
                    pending.push(below);
                }
            }
        }
        found.sort();
        found
    }
}

/// Returns Cargo's build folders outside the project.
/// They need a layer too, or a build of unsaved text would pass for fresh there.
fn shared_build_folders(roots: &[PathBuf]) -> Vec<PathBuf> {
    let packages =
        roots.iter().flat_map(|root| root.ancestors()).filter(|folder| folder.join("Cargo.toml").exists());
    let named = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]
        .into_iter()
        .filter_map(variable)
        .map(|folder| roots[0].join(folder));
    let is_outside = |folder: &PathBuf| !roots.iter().any(|root| folder.starts_with(root));
    let real =
        packages.map(|folder| folder.join("target")).chain(named).flat_map(|folder| real_path(&folder));
    real.filter(|folder| {
        is_outside(folder)
            && !roots.iter().any(|root| root.starts_with(folder))
            && fs::create_dir_all(folder).is_ok()
    })
    .collect()
}

impl Drop for Overlay {
    /// Removes the overlay.
    /// The kernel leaves a folder in it that even its owner may not enter, so that is opened first.
    fn drop(&mut self) {
        for layer in &self.layers {
            let _ = platform::open_to_owner(&layer.work.join("work"));
        }
        if let Err(error) = fs::remove_dir_all(self.folder.path()) {
            tracing::warn!("cannot remove {}: {error}", self.folder.path().display());
        }
    }
}
