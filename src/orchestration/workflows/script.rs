//! A workflow's JavaScript runs on a thread of its own. It has no I/O, and its memory and time are limited.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::context::intrinsic::{Eval, Json, MapSet, Promise, RegExp, RegExpCompiler};
use rquickjs::{CatchResultExt, Context, Ctx, Exception, Function, Runtime};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;

pub const MAX_CALLS: usize = 1_000;
const MAX_MEMORY_BYTES: usize = 32 << 20;
const MAX_STACK_BYTES: usize = 512 << 10;
const MAX_MESSAGE_BYTES: usize = 256 << 10;
/// A script may compute for this long. The time that it waits for agents does not count.
pub const MAX_TIME: Duration = Duration::from_secs(5);

/// A message that the script sends to emend.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    Call { id: u64, prompt: String, options: Value },
    Phase(String),
    Log(String),
    Done(Value),
    Failed(String),
}

#[derive(Serialize)]
pub struct Reply {
    pub id: u64,
    pub value: Value,
    /// An error that the script's call throws in place of returning the value.
    pub refusal: Option<String>,
    pub spent: u64,
}

/// The channels to a running script. Dropping them ends the script.
pub struct Script {
    pub messages: mpsc::Receiver<Message>,
    /// This channel has room for the reply to every call.
    pub replies: mpsc::Sender<Reply>,
}

impl Script {
    pub fn start(source: String, arguments: &Value, tokens: Option<u64>) -> std::io::Result<Self> {
        let (outbox, messages) = mpsc::channel(16);
        let (replies, inbox) = mpsc::channel(MAX_CALLS);
        let arguments = arguments.to_string();
        std::thread::Builder::new().stack_size(8 * MAX_STACK_BYTES).spawn(move || {
            let host =
                Rc::new(Host { outbox, deadline: Cell::new(Instant::now() + MAX_TIME), calls: Cell::new(0) });
            let problem = match run(&host, inbox, (source, arguments, tokens.map(|tokens| tokens as f64))) {
                _ if host.is_over() => format!("It computed for over {} s", MAX_TIME.as_secs()),
                Err(problem) => problem,
                Ok(()) => "It waits for a promise that nothing can settle".to_owned(),
            };
            // Nobody listens if the script has given its result.
            let _ = host.outbox.blocking_send(Message::Failed(problem));
        })?;
        Ok(Self { messages, replies })
    }
}

struct Host {
    outbox: mpsc::Sender<Message>,
    deadline: Cell<Instant>,
    calls: Cell<usize>,
}

impl Host {
    fn is_over(&self) -> bool {
        self.outbox.is_closed() || Instant::now() > self.deadline.get()
    }

    fn send(&self, context: &Ctx<'_>, json: &str) -> rquickjs::Result<()> {
        if json.len() > MAX_MESSAGE_BYTES {
            return Err(Exception::throw_range(
                context,
                "A prompt, a line or a result holds at most 256 KiB",
            ));
        }
        let mut message: Message =
            serde_json::from_str(json).map_err(|error| Exception::throw_type(context, &error.to_string()))?;
        if matches!(message, Message::Call { .. }) {
            self.calls.set(self.calls.get() + 1);
        }
        if self.calls.get() > MAX_CALLS {
            message = Message::Failed(format!("It called agent() over {MAX_CALLS} times"));
        }
        let _ = self.outbox.blocking_send(message);
        Ok(())
    }
}

/// Runs the script, and returns once there is nothing left to run or to wait for.
fn run(
    host: &Rc<Host>,
    mut inbox: mpsc::Receiver<Reply>,
    (source, arguments, tokens): (String, String, Option<f64>),
) -> Result<(), String> {
    let runtime = Runtime::new().map_err(|error| error.to_string())?;
    let watcher = host.clone();
    runtime.set_memory_limit(MAX_MEMORY_BYTES);
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    runtime.set_interrupt_handler(Some(Box::new(move || watcher.is_over())));
    let context = Context::custom::<(Eval, RegExpCompiler, RegExp, Json, MapSet, Promise)>(&runtime);
    let sender = host.clone();
    context.map_err(|error| error.to_string())?.with(|context| {
        let evaluate = || {
            let send = Function::new(context.clone(), move |context: Ctx<'_>, json: String| {
                sender.send(&context, &json)
            })?;
            let prelude: Function<'_> = context.eval(include_str!("prelude.js"))?;
            let settle: Function<'_> = prelude.call((send, source, arguments, tokens))?;
            for answered in 0.. {
                while context.drain_jobs().is_err() && !host.is_over() {}
                let since = Instant::now();
                let is_waiting = answered < host.calls.get() && !host.is_over();
                if !is_waiting {
                    break;
                }
                let Some(reply) = inbox.blocking_recv() else { break };
                host.deadline.set(host.deadline.get() + since.elapsed());
                settle.call::<_, ()>((json!(reply).to_string(),))?;
            }
            Ok(())
        };
        evaluate().catch(&context).map_err(|error| error.to_string())
    })
}
