//! The log goes to a file for each day, from which a user's report can be diagnosed, and to stderr.

use std::io;
use std::path::PathBuf;

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::config::{no_home, state_folder};
use crate::sys::platform::make_private_folder;

pub const KEPT_DAYS: usize = 7;
/// If the disk cannot keep up, lines past this many are dropped, so that no run waits for the log.
const MAX_QUEUED_LINES: usize = 1_024;

/// Returns the log's folder, once it is known to take files.
pub fn usable_folder() -> io::Result<PathBuf> {
    let folder = state_folder().ok_or_else(no_home)?.join("logs");
    match make_private_folder(&folder).and_then(|()| tempfile::tempfile_in(&folder)) {
        Ok(_) => Ok(folder),
        Err(error) => Err(io::Error::other(format!("{} cannot be written: {error}", folder.display()))),
    }
}

/// The file gets `info` and above, and stderr gets what `EMEND_LOG` asks for. `trace` holds the text of
/// files, so it never goes to the file.
pub fn start(has_file: bool) -> Option<WorkerGuard> {
    let asked =
        std::env::var("EMEND_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    // Libraries log the headers that hold keys, so only emend's own lines pass.
    let own_lines = |level: LevelFilter| Targets::new().with_target("emend", level);
    let to_stderr = fmt::layer().with_writer(io::stderr).with_filter(own_lines(asked));

    let mut to_file = None;
    let mut guard = None;
    let mut problem = None;
    match has_file.then(open_file) {
        Some(Ok(file)) => {
            let (writer, worker) =
                NonBlockingBuilder::default().buffered_lines_limit(MAX_QUEUED_LINES).finish(file);
            let level = asked.clamp(LevelFilter::INFO, LevelFilter::DEBUG);
            to_file = Some(fmt::layer().with_writer(writer).with_filter(own_lines(level)));
            guard = Some(worker);
        }
        Some(Err(error)) => problem = Some(error),
        None => {}
    }
    tracing_subscriber::registry().with(to_stderr).with(to_file).init();
    if let Some(error) = problem {
        tracing::warn!("no log is kept: {error}");
    }
    log_panics();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), process = std::process::id(), "started");
    guard
}

fn open_file() -> io::Result<RollingFileAppender> {
    let folder = usable_folder()?;
    let builder = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(KEPT_DAYS);
    builder.filename_suffix("log").build(folder).map_err(io::Error::other)
}

/// A panic's message can quote a file or a key, so the log gets only its place in emend's source.
fn log_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panicked");
        print(panic);
    }));
}
