//! The process that runs a workflow's JavaScript. The script has no I/O, and its memory and time are limited.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;
use std::time::Instant;

use rquickjs::context::intrinsic::{Eval, Json, MapSet, Promise, RegExp, RegExpCompiler};
use rquickjs::{CatchResultExt, Context, Ctx, Exception, Function, Runtime};

use super::script::{MAX_CALLS, MAX_TIME, Message, Start};

const MAX_MEMORY_BYTES: usize = 32 << 20;
const MAX_STACK_BYTES: usize = 512 << 10;
const MAX_MESSAGE_BYTES: usize = 256 << 10;

/// Reads a script and then the replies to its calls from stdin, and writes its messages to stdout.
pub fn interpret() -> io::Result<()> {
    let start: Start = serde_json::from_str(&io::stdin().lines().next().transpose()?.unwrap_or_default())?;
    let thread = std::thread::Builder::new().stack_size(8 * MAX_STACK_BYTES).spawn(move || {
        let host = Rc::new(Host { deadline: Cell::new(Instant::now() + MAX_TIME), calls: Cell::new(0) });
        let problem = match run(&host, start) {
            _ if host.is_over() => format!("It computed for over {} s", MAX_TIME.as_secs()),
            Err(problem) => problem,
            Ok(()) => "It waits for a promise that nothing can settle".to_owned(),
        };
        tell(&Message::Failed(problem));
    })?;
    thread.join().map_err(|_| io::Error::other("the interpreter has crashed"))
}

fn tell(message: &Message) {
    // Nobody listens once the script has given its result.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(message));
}

struct Host {
    deadline: Cell<Instant>,
    calls: Cell<usize>,
}

impl Host {
    fn is_over(&self) -> bool {
        Instant::now() > self.deadline.get()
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
        tell(&message);
        Ok(())
    }
}

/// Runs the script, and returns once there is nothing left to run or to wait for.
fn run(host: &Rc<Host>, Start { source, arguments, tokens }: Start) -> Result<(), String> {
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
                let Some(Ok(reply)) = io::stdin().lines().next() else { break };
                host.deadline.set(host.deadline.get() + since.elapsed());
                settle.call::<_, ()>((reply,))?;
            }
            Ok(())
        };
        evaluate().catch(&context).map_err(|error| error.to_string())
    })
}
