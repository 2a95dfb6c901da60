//! This module decides where a command runs: as it is, in a sandbox, or over an overlay of unsaved text.

mod bubblewrap;
mod container;
mod overlay;
mod seatbelt;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::{SandboxKind, SandboxSettings};
use crate::git::{MaskedIndex, mask_in_index};
use crate::sys::environment::find_program;
use crate::sys::looks_secret;
pub use overlay::{Alteration, Overlay};

/// In a sandbox, a variable with one of these in its name is withheld, as it may lead out of the sandbox.
const ESCAPE_VARIABLES: [&str; 5] = ["SSH_A", "DBUS_", "DOCKER_HOST", "NVIM", "TMUX"];

/// What a sandboxed command may reach.
#[derive(Default)]
pub struct Limits {
    pub project: Vec<PathBuf>,
    pub is_project_read_only: bool,
    pub writable: Vec<PathBuf>,
    /// The places inside the project that must not be written.
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub index: Option<MaskedIndex>,
    pub has_network: bool,
}

/// The places that the gate wants protected from being written, and those that it wants hidden.
#[derive(Default)]
pub struct Guarded {
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

/// The command line that starts bash. The caller adds the script as one more argument.
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub withheld_variables: Vec<OsString>,
    /// A command line that ends whatever outlives the process group, such as a container.
    pub cleanup: Vec<OsString>,
}

impl Launch {
    fn through(program: PathBuf, mut arguments: Vec<OsString>, bash: &Path) -> Self {
        arguments.extend([bash.into(), "-c".into(), "--".into()]);
        Self { program, arguments, withheld_variables: Vec::new(), cleanup: Vec::new() }
    }
}

impl Limits {
    /// This function blocks.
    pub fn new(
        settings: &SandboxSettings,
        project: Vec<PathBuf>,
        Guarded { protected, hidden }: Guarded,
    ) -> Self {
        let existing = |paths: &[PathBuf]| -> Vec<PathBuf> {
            paths.iter().flat_map(|path| project[0].join(path).canonicalize()).collect()
        };
        let writable = existing(&settings.writable);
        let mut hidden = [hidden, existing(&settings.hidden)].concat();
        hidden.retain(|path| !writable.contains(path) && !project.iter().any(|root| root.starts_with(path)));
        // Nothing can be mounted inside what is already hidden.
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        let index = mask_in_index(&project[0], &hidden).unwrap_or_else(|error| {
            tracing::warn!("git in the sandbox will take hidden files for changed: {error}");
            None
        });
        Self {
            // Where the user lets commands write to the repository, git must be able to replace its index.
            index: index.filter(|index| !writable.iter().any(|path| index.original.starts_with(path))),
            protected: protected.into_iter().filter(|path| !writable.contains(path)).collect(),
            is_project_read_only: settings.is_project_read_only,
            has_network: settings.has_network,
            project,
            writable,
            hidden,
        }
    }
}

/// Whether commands can run over unsaved text here. This function blocks.
pub fn can_overlay(settings: &SandboxSettings) -> bool {
    crate::sys::platform::IS_LINUX
        && matches!(settings.kind, None | Some(SandboxKind::Bubblewrap))
        && find_program("bwrap").is_some()
}

/// Returns how to start a command under these settings. An error says why it must not run. This function blocks.
pub fn launch(
    settings: &SandboxSettings,
    limits: impl FnOnce() -> Result<Limits, String>,
    folder: &Path,
    overlay: Option<&Overlay>,
) -> Result<Launch, String> {
    let find = |name: &str| {
        find_program(name).ok_or_else(|| {
            format!("the sandbox needs {name}, which is not on PATH. Install it, or change `sandbox`")
        })
    };
    let bash = || find_program("bash").ok_or("bash is not on PATH. Install it");
    let mut launch = match (settings.kind, overlay) {
        (None, None) => {
            return Ok(Launch {
                program: bash()?,
                arguments: vec!["-c".into(), "--".into()],
                withheld_variables: Vec::new(),
                cleanup: Vec::new(),
            });
        }
        (None, Some(overlay)) => {
            return Ok(Launch::through(find("bwrap")?, bubblewrap::unconfined(overlay, folder), &bash()?));
        }
        (Some(SandboxKind::Unknown), _) => {
            return Err("the `sandbox` setting could not be read. Correct it".to_owned());
        }
        (Some(SandboxKind::Bubblewrap), _) => {
            Launch::through(find("bwrap")?, bubblewrap::confined(&limits()?, overlay, folder), &bash()?)
        }
        (Some(SandboxKind::Seatbelt), _) => {
            Launch::through(find("sandbox-exec")?, seatbelt::arguments(&limits()?), &bash()?)
        }
        (Some(kind @ (SandboxKind::Docker | SandboxKind::Podman)), _) => {
            let program = find(if kind == SandboxKind::Docker { "docker" } else { "podman" })?;
            let image = settings
                .image
                .as_deref()
                .ok_or("the sandbox has no image. Set sandbox.image to one with bash in it")?;
            // The container inherits no variable, and the client needs its own.
            return Ok(container::launch(program, kind, image, &limits()?, folder));
        }
    };
    let is_secret = |name: &OsString| {
        let name = name.to_string_lossy();
        looks_secret(&name) || ESCAPE_VARIABLES.iter().any(|word| name.contains(word))
    };
    launch.withheld_variables = std::env::vars_os().map(|(name, _)| name).filter(is_secret).collect();
    Ok(launch)
}

/// A command line that is being built.
#[derive(Default)]
struct Arguments(Vec<OsString>);

impl Arguments {
    /// Adds `flags`, which are separated by spaces, and then `paths`.
    fn add(&mut self, flags: &str, paths: &[&Path]) {
        self.0.extend(flags.split(' ').map(OsString::from).chain(paths.iter().map(|&path| path.into())));
    }
}
