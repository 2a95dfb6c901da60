//! This module builds bubblewrap's arguments. A later mount lies over an earlier one, so their order matters.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Arguments, Limits, Overlay};
use crate::config::{home_folder, variable};

/// Commands need these although they live under `/run`: NixOS's programs and, through `RESOLVER`, the name
/// server's address.
const KEPT_IN_RUN: &[&str] = &["/run/current-system", "/run/opengl-driver"];
const RESOLVER: &str = "/etc/resolv.conf";

pub fn confined(limits: &Limits, overlay: Option<&Overlay>, folder: &Path) -> Vec<OsString> {
    let mut arguments = Arguments::default();
    arguments
        .add("--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc", &[]);

    // A read-only socket still takes connections, and these folders hold the editor's, tmux's and Docker's.
    let home = home_folder().and_then(|home| home.canonicalize().ok()).filter(|home| home.parent().is_some());
    let named = ["TMPDIR", "XDG_RUNTIME_DIR"].into_iter().filter_map(variable).map(PathBuf::from);
    let mut emptied: Vec<PathBuf> = ["/tmp", "/var/tmp", "/run"]
        .map(PathBuf::from)
        .into_iter()
        .chain(named)
        .flat_map(|path| path.canonicalize())
        .collect();
    emptied.retain(|path| Some(path) != home.as_ref() && path.parent().is_some());
    for path in &emptied {
        arguments.add("--tmpfs", &[path]);
    }
    arguments.add("--setenv TMPDIR /tmp", &[]);
    let resolver = Path::new(RESOLVER).canonicalize().ok().filter(|_| limits.has_network);
    let kept = KEPT_IN_RUN.iter().map(PathBuf::from).chain(resolver).chain(home);
    for path in kept.filter(|path| emptied.iter().any(|emptied| path.starts_with(emptied))) {
        arguments.add("--ro-bind-try", &[&path, &path]);
    }
    if limits.has_network {
        arguments.add("--share-net", &[]);
    }

    let (inside, outside): (Vec<&PathBuf>, _) =
        limits.writable.iter().partition(|path| limits.project.iter().any(|root| path.starts_with(root)));
    for path in &outside {
        arguments.add("--bind", &[path, path]);
    }
    match overlay {
        Some(overlay) => add_layers(&mut arguments, overlay),
        None => {
            let flag = if limits.is_project_read_only { "--ro-bind" } else { "--bind" };
            for root in &limits.project {
                arguments.add(flag, &[root, root]);
            }
            for path in &limits.protected {
                arguments.add("--ro-bind", &[path, path]);
            }
            for path in inside.iter().filter(|path| !limits.project.contains(path)) {
                arguments.add("--bind", &[path, path]);
            }
        }
    }
    if let Some(index) = &limits.index {
        arguments.add("--ro-bind", &[&index.copy, &index.original]);
    }
    for path in &limits.hidden {
        if path.is_dir() {
            arguments.add("--tmpfs", &[path]);
            arguments.add("--remount-ro", &[path]);
        } else {
            arguments.add("--ro-bind /dev/null", &[path]);
        }
    }
    arguments.add("--chdir", &[folder]);
    arguments.0
}

/// Returns the arguments that add the overlay, and otherwise run the command as it is.
pub fn unconfined(overlay: &Overlay, folder: &Path) -> Vec<OsString> {
    let mut arguments = Arguments::default();
    arguments.add("--die-with-parent --dev-bind / /", &[]);
    add_layers(&mut arguments, overlay);
    arguments.add("--chdir", &[folder]);
    arguments.0
}

fn add_layers(arguments: &mut Arguments, overlay: &Overlay) {
    for layer in &overlay.layers {
        arguments.add("--overlay-src", &[&layer.real]);
        arguments.add("--overlay-src", &[&layer.unsaved]);
        arguments.add("--overlay", &[&layer.written, &layer.work, &layer.real]);
    }
}
