//! This module runs a command that outlives its call. The output goes to a file, and for `monitor` also to the model.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::process::{self, Ending};
use super::{Shell, Watch};
use crate::api::text::{head_and_tail, one_line, shorten};
use crate::sandbox::Launch;
use crate::store;
use crate::sys::{blocking, terminal_text};
use crate::tools::{ToolContext, ToolError, ToolOutput};

/// Output is gathered for this long, so that lines that come together reach the model together.
const GATHERING_TIME: Duration = Duration::from_millis(200);
const MAX_UNWRITTEN_BYTES: usize = 12 << 20;
/// Past this many bytes, only the end of the output is added to the file, once it is known.
const HEAD_BYTES: usize = 10 << 20;
const TAIL_BYTES: usize = 1 << 20;
const GAP: &str = "\n[Output was left out here.]\n";
const PAST_HEAD: &str =
    "\n[Past 10 MiB, all but the last MiB is left out. That is added when the command ends.]\n";
const MAX_LINE_BYTES: usize = 64 << 10;
const EXCERPT_CHARS: usize = 1_500;

struct Task {
    id: String,
    context: ToolContext,
    stop: CancellationToken,
    watch: Option<Watch>,
    file: Arc<File>,
    path: PathBuf,
    written: usize,
    tail: String,
    output_excerpt: String,
    /// The reason why emend stopped the command. It stays `None` if someone asked for the stop.
    cause: Option<&'static str>,
}

pub async fn start(
    shell: Shell,
    script: String,
    launch: Launch,
    watch: Option<Watch>,
    patience: Duration,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let folder = context.output_folder.clone();
    let made = blocking::run(move || store::new_output_file(&folder, "task-")).await;
    let (file, path) =
        made.map_err(|error| ToolError(format!("Not run: there is no file for its output: {error}.")))?;
    let (id, stop) = context.tasks.add_command(&shell.command, path.clone(), patience)?;
    let told = if watch.is_some() { "each line that it prints" } else { "when it ends" };
    let promise = if context.situation.ends_with_answer {
        format!(
            "While you work, you are told {told}. Your final answer waits up to {} for that; after that the command is \
             stopped, and you hear no more",
            humantime::format_duration(patience)
        )
    } else {
        format!("You will be told {told}, even after you have answered")
    };
    let result = format!(
        "Started {id}. {promise}. task_output waits for it, and task_stop stops it. Its output goes to {}",
        path.display()
    );
    let context = context.clone();
    let file = Arc::new(file);
    let task = Task {
        id,
        context,
        stop,
        watch,
        file,
        path,
        written: 0,
        tail: String::new(),
        output_excerpt: String::new(),
        cause: None,
    };
    tokio::spawn(task.follow(shell, script, launch));
    Ok(result.into())
}

impl Task {
    async fn follow(mut self, shell: Shell, script: String, launch: Launch) {
        let unwritten = Mutex::new(Vec::new());
        let arrived = Notify::new();
        let done = CancellationToken::new();
        let context = ToolContext { cancel: self.stop.clone(), ..self.context.clone() };
        let take = |bytes: &[u8]| {
            let mut unwritten = unwritten.lock();
            unwritten.extend(bytes);
            if unwritten.len() > MAX_UNWRITTEN_BYTES {
                let middle = HEAD_BYTES..unwritten.len() - TAIL_BYTES;
                unwritten.splice(middle, GAP.bytes());
            }
            arrived.notify_one();
        };
        let run = async {
            let _done = done.drop_guard_ref();
            process::run(launch, &script, &shell.directory, Duration::MAX, &context, take).await
        };
        let pass_on = async {
            loop {
                let silence = self.watch.map_or(Duration::MAX, |watch| watch.silence);
                if let Some(Err(_)) = done.run_until_cancelled(timeout(silence, arrived.notified())).await {
                    self.halt("it printed nothing for too long");
                }
                let is_done = done.run_until_cancelled(sleep(GATHERING_TIME)).await.is_none();
                let bytes = whole_lines(&mut unwritten.lock(), is_done);
                self.record(bytes, is_done).await;
                if is_done {
                    return;
                }
            }
        };
        let (ending, ()) = tokio::join!(run, pass_on);
        self.report(ending, &shell.command);
    }

    fn halt(&mut self, cause: &'static str) {
        self.cause = self.cause.or(Some(cause));
        self.stop.cancel();
    }

    async fn record(&mut self, bytes: Vec<u8>, is_last: bool) {
        let file = self.file.clone();
        let secrets = self.context.secrets.clone();
        let room = HEAD_BYTES.saturating_sub(self.written);
        let mut tail = std::mem::take(&mut self.tail);
        let (text, tail) = blocking::run(move || {
            let mut text = secrets.scrub(&terminal_text(&String::from_utf8_lossy(&bytes)));
            // What comes next redraws this line, and must not be joined to it.
            if bytes.ends_with(b"\r") && !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            let (head, rest) = text.split_at(text.floor_char_boundary(room));
            let gap = if tail.is_empty() && !rest.is_empty() { PAST_HEAD } else { "" };
            tail += rest;
            tail.drain(..tail.floor_char_boundary(tail.len().saturating_sub(TAIL_BYTES)));
            // With a full disk the command still runs, and its end is still reported.
            let _ = (&*file).write_all([head, gap, if is_last { &tail } else { "" }].concat().as_bytes());
            (text, tail)
        })
        .await;
        self.tail = tail;
        self.written += text.len();
        self.output_excerpt =
            head_and_tail(&(std::mem::take(&mut self.output_excerpt) + &text), EXCERPT_CHARS, "[…]");
        if self.stop.is_cancelled() {
            return;
        }
        let Some(watch) = self.watch.as_mut() else { return };
        let lines = text.lines().filter(|line| !line.trim().is_empty()).take(watch.lines);
        let lines: Vec<String> = lines.map(|line| shorten(line, 500)).collect();
        watch.lines -= lines.len();
        if watch.lines == 0 {
            self.halt("it reached max_events");
        }
        if !lines.is_empty() {
            let note =
                format!("<output task={:?}>\n{}\n</output>", self.id, shorten(&lines.join("\n"), 10_000));
            self.context.tasks.tell_model(&note, true);
        }
    }

    fn report(self, ending: std::io::Result<Ending>, command: &str) {
        let is_asked = matches!(ending, Ok(Ending::Cancelled)) && self.cause.is_none();
        let fate = match (ending, self.cause) {
            (Ok(Ending::Exited { status, left_processes: false }), _) => format!("has ended ({status})"),
            (Ok(Ending::Exited { status, .. }), _) => {
                format!("has ended ({status}), and so has what it left running with &")
            }
            (Ok(_), Some(cause)) => format!("was stopped, as {cause}"),
            (Ok(_), None) => "was stopped".to_owned(),
            (Err(error), _) => format!("could not be run: {error}"),
        };
        let mut note = format!("[{} {fate}. Its output is in {}]", self.id, self.path.display());
        if self.watch.is_none() && !is_asked && !self.output_excerpt.trim().is_empty() {
            note += &format!("\n<output task={:?}>\n{}\n</output>", self.id, self.output_excerpt.trim());
        }
        if is_asked {
            self.context.tasks.tell_model(&note, false);
        } else {
            self.context.tasks.post(note);
        }
        let for_user = if is_asked { None } else { Some(format!("`{}` {fate}", one_line(command, 40))) };
        self.context.tasks.remove(&self.id, for_user);
    }
}

/// Takes the complete lines out of `unwritten`, because an API key or a character must not be split between two writes.
fn whole_lines(unwritten: &mut Vec<u8>, is_last: bool) -> Vec<u8> {
    let end = memchr::memrchr2(b'\n', b'\r', unwritten).map_or(0, |at| at + 1);
    let end = if is_last || unwritten.len() - end > MAX_LINE_BYTES { unwritten.len() } else { end };
    unwritten.drain(..end).collect()
}
