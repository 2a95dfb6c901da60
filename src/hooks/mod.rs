//! The user's own programs, addresses and prompts, called at points in a run.

mod command;
mod http;
mod prompt;
mod reply;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use self::reply::Reply;
use crate::api::Mode;
use crate::api::text::one_line;
use crate::config::{Hook, HookEvent, HookKind, HookSettings};
use crate::providers::SideJobRunner;
use crate::sys::Shared;
pub use reply::{Answer, Permission};

/// At most this many hooks run with nothing waiting for them. Further ones are skipped.
const MAX_IN_BACKGROUND: u32 = 32;
const BATCH_TIME: Duration = Duration::from_secs(15);

/// The hooks of one conversation.
#[derive(Default)]
pub struct Hooks {
    setup: Shared<Mutex<Arc<Setup>>>,
    conversation: Mutex<Identity>,
    /// Counts the hooks that nothing waits for, in all of the project's conversations.
    background: watch::Sender<u32>,
}

#[derive(Default)]
struct Setup {
    settings: HookSettings,
    project: PathBuf,
    secret_variables: Vec<String>,
}

#[derive(Default)]
struct Identity {
    session: String,
    transcript: PathBuf,
    prompts: u64,
    /// The `once` hooks that have been called.
    called: HashSet<String>,
}

/// One event, with what its hooks are told.
pub struct HookCall<'a> {
    pub event: HookEvent,
    /// The text that the hooks' matchers are compared with.
    pub subject: Option<&'a str>,
    pub fields: Value,
    pub mode: Mode,
    pub model: Arc<dyn SideJobRunner>,
    /// Whether the user has rejected the commands that would be waited for.
    pub skips_commands: bool,
}

impl Hooks {
    pub fn configure(&self, settings: HookSettings, project: PathBuf, secret_variables: Vec<String>) {
        *self.setup.lock() = Arc::new(Setup { settings, project, secret_variables });
    }

    /// Returns the same hooks for another conversation.
    pub fn sibling(&self) -> Self {
        Self {
            setup: self.setup.clone(),
            conversation: Mutex::default(),
            background: self.background.clone(),
        }
    }

    pub fn begin_conversation(&self, session: String, transcript: PathBuf) {
        *self.conversation.lock() = Identity { session, transcript, ..Identity::default() };
    }

    pub fn has_conversation(&self) -> bool {
        !self.conversation.lock().session.is_empty()
    }

    pub fn end_conversation(&self) {
        *self.conversation.lock() = Identity::default();
    }

    pub fn count_prompt(&self) {
        self.conversation.lock().prompts += 1;
    }

    pub fn stop_cap(&self) -> u64 {
        self.setup().settings.stop_cap
    }

    pub fn listen_to(&self, event: HookEvent) -> bool {
        let settings = &self.setup().settings;
        !settings.is_disabled && settings.groups.iter().any(|group| group.event == event)
    }

    /// Returns the labels of the commands that `ask` would run and wait for.
    pub fn awaited_commands(&self, event: HookEvent, subject: Option<&str>) -> Vec<String> {
        if !self.listen_to(event) {
            return Vec::new();
        }
        let settings = &self.setup().settings;
        let groups = settings.groups.iter().filter(|group| group.event == event && group.matches(subject));
        groups.flat_map(|group| &group.hooks).filter(|hook| is_awaited_command(hook)).map(label).collect()
    }

    /// Runs the hooks and waits for them, side by side unless one of their groups says otherwise.
    pub async fn ask(&self, hook_call: HookCall<'_>) -> Answer {
        let setup = self.setup();
        let mut input = self.input_for(&hook_call);
        let (mut hooks, is_sequential) = self.select(&setup, &hook_call);
        hooks.retain(|hook| !(hook_call.skips_commands && is_awaited_command(hook)));
        for hook in hooks.extract_if(.., |hook| matches!(hook.kind, HookKind::Command { is_async: true, .. }))
        {
            self.detach(&setup, hook, &input, &hook_call);
        }
        let mut answer = Answer::default();
        for batch in hooks.chunks(if is_sequential { 1 } else { hooks.len().max(1) }) {
            let replies = join_all(
                batch.iter().map(|hook| run(hook_call.event, &setup, hook, &input, &*hook_call.model)),
            )
            .await;
            answer.add(hook_call.event, batch.iter().map(label).zip(replies));
            if let Some(changed) = &answer.input {
                input["tool_input"] = changed.clone();
            }
            if answer.block.is_some() {
                break;
            }
        }
        answer
    }

    /// Starts the hooks, and ignores what they say.
    pub fn tell(&self, hook_call: HookCall<'_>) {
        let setup = self.setup();
        let input = self.input_for(&hook_call);
        for hook in self.select(&setup, &hook_call).0 {
            self.detach(&setup, hook, &input, &hook_call);
        }
    }

    /// Waits until no hook is running in the background.
    pub async fn settle(&self) {
        // The sender is in `self`, so waiting cannot fail.
        let _ = self.background.subscribe().wait_for(|&count| count == 0).await;
    }

    fn setup(&self) -> Arc<Setup> {
        self.setup.lock().clone()
    }

    fn select(&self, setup: &Setup, hook_call: &HookCall<'_>) -> (Vec<Hook>, bool) {
        let groups = setup
            .settings
            .groups
            .iter()
            .filter(|group| group.event == hook_call.event && group.matches(hook_call.subject));
        let is_due = |hook: &&Hook| match &hook.kind {
            HookKind::Http { url, once: true, .. } => {
                self.conversation.lock().called.insert(format!("{} {url}", hook_call.event))
            }
            _ => true,
        };
        let hooks = groups.clone().flat_map(|group| &group.hooks).filter(is_due).cloned().collect();
        let is_sequential = groups.clone().any(|group| group.is_sequential);
        (hooks, is_sequential)
    }

    fn input_for(&self, hook_call: &HookCall<'_>) -> Value {
        let conversation = self.conversation.lock();
        let mut input = json!({
            "session_id": conversation.session,
            "transcript_path": conversation.transcript.to_string_lossy(),
            "cwd": self.setup().project.to_string_lossy(),
            "hook_event_name": hook_call.event.to_string(),
            "timestamp": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            "permission_mode": hook_call.mode.to_string().replace('-', "_"),
            "prompt_id": format!("{}-{}", conversation.session, conversation.prompts),
        });
        for (name, value) in hook_call.fields.as_object().into_iter().flatten() {
            input[name] = value.clone();
        }
        input
    }

    fn detach(&self, setup: &Arc<Setup>, hook: Hook, input: &Value, hook_call: &HookCall<'_>) {
        if *self.background.borrow() >= MAX_IN_BACKGROUND {
            return tracing::warn!("skipped the hook {}: too many are still running", label(&hook));
        }
        let background = self.background.clone();
        background.send_modify(|count| *count += 1);
        let setup = setup.clone();
        let input = input.clone();
        let model = hook_call.model.clone();
        let event = hook_call.event;
        tokio::spawn(async move {
            if let Reply::Failed(cause) = run(event, &setup, &hook, &input, &*model).await {
                tracing::warn!("the hook {} {cause}", label(&hook));
            }
            background.send_modify(|count| *count -= 1);
        });
    }
}

async fn run(
    event: HookEvent,
    setup: &Setup,
    hook: &Hook,
    input: &Value,
    model: &dyn SideJobRunner,
) -> Reply {
    let time =
        if event == HookEvent::PostToolBatch { hook.timeout().min(BATCH_TIME) } else { hook.timeout() };
    let reply = async {
        match &hook.kind {
            HookKind::Command { command, env, shell, .. } => {
                command::run(setup, command, shell.as_deref(), env, input).await
            }
            HookKind::Http { url, headers, allowed_env_vars, .. } => {
                http::post(url, headers, allowed_env_vars, input).await
            }
            HookKind::Prompt { prompt, model: name } => {
                prompt::ask(model, name.as_deref(), prompt, input, time).await
            }
        }
    };
    match timeout(time, reply).await {
        Ok(Ok(reply)) => reply,
        Ok(Err(cause)) => Reply::Failed(cause),
        Err(_) => Reply::Failed(format!("timed out after {} s", time.as_secs_f64())),
    }
}

fn is_awaited_command(hook: &Hook) -> bool {
    matches!(hook.kind, HookKind::Command { is_async: false, .. })
}

fn label(hook: &Hook) -> String {
    let what = match &hook.kind {
        HookKind::Command { command: text, .. } | HookKind::Prompt { prompt: text, .. } => text,
        // The rest of an address may be a secret.
        HookKind::Http { url, .. } => {
            url.split(['/', '?', '#']).nth(2).and_then(|server| server.rsplit('@').next()).unwrap_or_default()
        }
    };
    format!("`{}`", one_line(hook.name.as_deref().unwrap_or(what), 40))
}
