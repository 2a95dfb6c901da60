//! This module runs a command in a Docker or Podman container that sees the project, and nothing else of this machine.

use std::path::{Path, PathBuf};

use super::{Arguments, Launch, Limits};
use crate::config::SandboxKind;
use crate::sys::platform::Ownership;

pub fn launch(program: PathBuf, kind: SandboxKind, image: &str, limits: &Limits, folder: &Path) -> Launch {
    let name = format!("emend-{:016x}", fastrand::u64(..));
    let mut arguments = Arguments::default();
    arguments.add(
        &format!(
            "run --rm --init --name {name} --cap-drop ALL --security-opt no-new-privileges --env HOME=/tmp"
        ),
        &[],
    );
    // What the command writes must belong to the project's owner.
    match (kind, limits.project[0].metadata().map(|folder| Ownership::of(&folder))) {
        (SandboxKind::Docker, Ok(owner)) => {
            arguments.add(&format!("--user {}:{}", owner.user, owner.group), &[])
        }
        _ => arguments.add("--userns keep-id", &[]),
    }
    if !limits.has_network {
        arguments.add("--network none", &[]);
    }
    // A mount is a line of CSV.
    let field = |key: &str, path: &Path| format!("\"{key}={}\"", path.to_string_lossy().replace('"', "\"\""));
    let bind = |source: &Path, target: &Path, is_read_only: bool| {
        format!(
            "type=bind,{},{}{}",
            field("source", source),
            field("target", target),
            if is_read_only { ",readonly" } else { "" }
        )
    };
    let is_visible =
        |path: &&PathBuf| limits.project.iter().chain(&limits.writable).any(|root| path.starts_with(root));
    let hide = |path: &PathBuf| {
        if path.is_dir() {
            format!("type=tmpfs,{}", field("target", path))
        } else {
            bind(Path::new("/dev/null"), path, true)
        }
    };
    let mut mounts = Vec::new();
    for root in &limits.project {
        mounts.push(bind(root, root, limits.is_project_read_only));
    }
    for path in limits.writable.iter().filter(|path| !limits.project.contains(path)) {
        mounts.push(bind(path, path, false));
    }
    for path in limits.protected.iter().filter(|path| !limits.hidden.contains(path)) {
        mounts.push(bind(path, path, true));
    }
    if let Some(index) = &limits.index {
        mounts.push(bind(&index.copy, &index.original, true));
    }
    for path in limits.hidden.iter().filter(is_visible) {
        mounts.push(hide(path));
    }
    for mount in mounts {
        arguments.add("--mount", &[mount.as_ref()]);
    }
    arguments.add("--workdir", &[folder]);
    arguments.add("--", &[image.as_ref()]);
    let cleanup = vec![program.clone().into(), "rm".into(), "--force".into(), name.into()];
    Launch { cleanup, ..Launch::through(program, arguments.0, Path::new("bash")) }
}
