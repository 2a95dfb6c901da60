//! Many runs in one editor, with faults chosen by a seed. `SOAK_RUNS` and `SOAK_SEED` change the defaults.
#![cfg(target_os = "linux")]

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::support::*;

const END: &str = "# end";
const APPLY: &str = "workspace/applyEdit";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Cancel,
    CutStream,
    Busy,
    Refusal,
    CancelledCommand,
    KilledServer,
    OvertakenEdit,
    KilledEmend(Moment),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    Stream,
    Edit,
    Command,
}

struct Soak<'a> {
    project: &'a Project,
    editor: Editor,
    /// By prompt, as the request of a cancelled run may come late.
    replies: Arc<Mutex<HashMap<String, VecDeque<Reply>>>>,
    /// The lines that must be in the buffer and in the file `log`, once each.
    expected: Vec<String>,
    /// The lines that must be in neither.
    forbidden: Vec<String>,
    random: Rng,
}

fn start(project: &Project, text: &str, random: &mut Rng) -> Editor {
    let options = json!({ "initializationOptions": { "mode": "yolo" } });
    let mut editor = Editor::start(project, random.choice(Profile::ALL).unwrap(), options);
    editor.open_with(FILE, text);
    editor
}

impl Soak<'_> {
    fn run(&mut self, number: u64, fault: Fault) {
        let line = format!("a{number}.");
        let prompt = format!("run {number}.");
        let project = self.project;
        let holds_edit =
            matches!(fault, Fault::Refusal | Fault::OvertakenEdit | Fault::KilledEmend(Moment::Edit));
        let work = match fault {
            Fault::CancelledCommand | Fault::KilledEmend(Moment::Command) => {
                shell(&format!("echo {line} >> ../log; {}", STUBBORN))
            }
            Fault::KilledServer => call("mcp__faulty__hang", json!({})),
            _ if holds_edit || self.random.bool() => edit(FILE, END, &format!("{line}\n{END}")),
            _ => shell(&format!("echo {line} >> ../log")),
        };
        let gate = Gate::default();
        let script = match fault {
            Fault::CutStream => vec![work.clone().finish(None), work],
            Fault::Busy => vec![Reply::error(429, "slow down").header("retry-after-ms", "1"), work],
            Fault::KilledEmend(Moment::Stream) => vec![work.pause(&gate)],
            _ => vec![work],
        };
        self.replies.lock().unwrap().insert(prompt.clone(), script.into());
        for name in &["pid", "server/requests"] {
            drop(std::fs::remove_file(project.root.join(name)));
        }
        println!("Run {number}: {fault:?}");
        self.editor.save(FILE);
        self.editor.holds = Vec::from_iter(holds_edit.then_some(APPLY));
        // An edit that is refused after a keystroke is rightly tried again.
        let types_first = holds_edit || self.random.bool();
        if types_first {
            self.type_line();
        }
        self.editor.prompt(&prompt);
        if !types_first {
            self.type_line();
        }
        self.strike(fault, &prompt);
        gate.open();
        self.editor.forget();
        match fault {
            Fault::Cancel | Fault::KilledServer => {}
            Fault::Refusal | Fault::KilledEmend(Moment::Stream | Moment::Edit) => {
                self.forbidden.push(line.clone())
            }
            _ => self.expected.push(line.clone()),
        }
        if let Fault::KilledEmend(moment) = fault {
            let request = self.next_request(number);
            assert_has(&request, &prompt);
            assert_eq!(request.contains(&line), moment != Moment::Stream);
        }
    }

    /// The scripted model fails the test if a request holds a call without its result.
    fn next_request(&mut self, number: u64) -> String {
        self.editor.ask(&format!("run after {number}."));
        self.editor.forget();
        self.project.model.leaders_request().to_string()
    }

    /// Anywhere above the blank lines, below which the agent works.
    fn type_line(&mut self) {
        let line = format!("t{}.", self.expected.len());
        let text = self.editor.text(FILE);
        let above =
            text.split_inclusive('\n').take_while(|line| *line != "\n").map(str::len).collect::<Vec<_>>();
        let at = above[..self.random.usize(..=above.len())].iter().sum();
        self.editor.type_at(FILE, at..at, &format!("{line}\n"));
        self.expected.push(line);
    }

    /// Returns once the run is over.
    fn strike(&mut self, fault: Fault, prompt: &str) {
        let editor = &mut self.editor;
        let project = self.project;
        match fault {
            Fault::Cancel => editor.command("emend.cancel", json!([])),
            Fault::Refusal => {
                let request = editor.take_held(APPLY);
                editor.holds.clear();
                editor.respond(&request, json!({ "applied": false, "failureReason": "read-only" }));
            }
            Fault::OvertakenEdit => {
                let request = editor.take_held(APPLY);
                editor.holds.clear();
                self.type_line();
                self.editor.apply(&request);
            }
            Fault::CancelledCommand => {
                editor.serve_until(|| project.has("pid"));
                editor.command("emend.cancel", json!([]));
            }
            Fault::KilledServer => {
                editor.serve_until(|| project.peek("server/requests").contains("hang"));
                let killed = project.command("kill").args(["-9", &project.read("server/pid")]).status();
                assert!(killed.unwrap().success());
            }
            Fault::KilledEmend(moment) => {
                match moment {
                    Moment::Stream => editor.serve_until(|| self.replies.lock().unwrap()[prompt].is_empty()),
                    Moment::Edit => drop(editor.take_held(APPLY)),
                    Moment::Command => editor.serve_until(|| project.has("pid")),
                }
                editor.process.kill().and_then(|()| editor.process.wait()).unwrap();
                *editor = start(project, editor.text(FILE), &mut self.random);
                return editor.command("emend.resume", json!([]));
            }
            _ => {}
        }
        self.editor.finish();
    }

    /// Its children, dead ones too, and its open files.
    fn holdings(&self) -> (usize, usize) {
        let all =
            |pattern| glob::glob(&format!("/proc/{}/{pattern}", self.editor.process.id())).unwrap().flatten();
        let children = all("task/*/children").flat_map(std::fs::read_to_string);
        (children.map(|listed| listed.split_whitespace().count()).sum(), all("fd/*").count())
    }

    fn resident_kib(&self) -> u64 {
        let output = self
            .project
            .command("ps")
            .args(["-o", "rss=", "-p", &self.editor.process.id().to_string()])
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().parse().unwrap()
    }
}

/// The processes whose working directory is in the project.
fn processes_in(project: &Project) -> Vec<String> {
    let is_inside = |process: &std::path::PathBuf| {
        process.join("cwd").read_link().is_ok_and(|folder| folder.starts_with(&project.root))
    };
    let all = glob::glob("/proc/[0-9]*").unwrap().flatten().filter(is_inside);
    all.filter_map(|process| std::fs::read_to_string(process.join("cmdline")).ok()).collect()
}

#[test]
fn faults_lose_no_keystroke_repeat_no_call_and_leak_nothing() {
    let runs = number_from_environment("SOAK_RUNS", 80);
    let mut random = Rng::with_seed(number_from_environment("SOAK_SEED", 1));
    let server =
        json!({ "command": "python3", "args": [format!("{PEERS}/tool_server.py"), 0], "cwd": "server" });
    let settings = json!({ "mcpServers": { "faulty": server } }).to_string();
    let project =
        Project::new(vec![]).with(QWEN, settings).with("server/pid", "").with(FILE, "").with("../log", "");
    let editor = start(&project, &format!("\n\n\n\n\n{END}\n"), &mut random);
    let (replies, expected, forbidden) = Default::default();
    let mut soak = Soak { project: &project, editor, replies, expected, forbidden, random };
    let replies = soak.replies.clone();
    project.model.answer_with(move |request| {
        let prompts =
            request["messages"].as_array()?.iter().rev().filter(|message| message["role"] == "user");
        let prompt = prompts
            .filter_map(|message| message["content"].as_str()?.lines().rfind(|line| line.starts_with("run ")))
            .next()?;
        replies.lock().unwrap().get_mut(prompt)?.pop_front()
    });

    use Fault::*;
    let mut faults =
        vec![None, Cancel, CutStream, Busy, Refusal, OvertakenEdit, CancelledCommand, KilledServer];
    faults.extend([Moment::Stream, Moment::Edit, Moment::Command].map(KilledEmend));
    let mut warm = 0;
    let mut open_files = 0;
    for number in 0..runs {
        // The second half is one process's, to see its memory.
        faults.retain(|fault| number < runs / 2 || !matches!(fault, KilledEmend(_)));
        if number == runs * 2 / 3 {
            warm = soak.resident_kib();
            open_files = soak.holdings().1;
        }
        let fault = *soak.random.choice(&faults).unwrap();
        soak.run(number, fault);
        if number % 10 == 9 {
            soak.next_request(number);
            soak.editor.command("emend.new", json!([]));
        }
    }
    let at_end = soak.resident_kib();
    println!("Resident: {warm} KiB after two thirds of {runs} runs, {at_end} KiB after all");
    assert!(at_end < warm + 3_000);

    let text = soak.editor.text(FILE).to_owned();
    for (page, lines) in text.lines().collect::<Vec<_>>().chunks(500).enumerate() {
        let prompt = format!("run page {page}.");
        let arguments =
            json!({ "file_path": FILE, "offset": page * 500, "limit": 500, "line_numbers": false });
        soak.replies.lock().unwrap().insert(prompt.clone(), [call("read_file", arguments)].into());
        soak.editor.ask(&prompt);
        assert_has(project.model.results().pop().unwrap(), &lines.join("\n"));
    }
    let all = format!("{}{}", soak.editor.text(FILE), project.read("../log"));
    let count = |line: &str| all.lines().filter(|other| *other == line).count();
    assert_eq!(soak.expected.iter().filter(|line| count(line) != 1).collect::<Vec<_>>(), [] as [&String; 0]);
    assert_eq!(soak.forbidden.iter().find(|line| count(line) != 0), Option::None);
    assert!(all.lines().all(|line| line.is_empty() || count(line) == 1));
    // Its children are the MCP server and what ends that if emend is killed. Pipes and a connection come and go.
    let state = || (processes_in(&project).len(), soak.holdings());
    let is_tidy = || matches!(state(), (3, (2, files)) if files <= open_files + 8);
    poll(|| format!("fewer processes or files than {:?}: {:?}", state(), processes_in(&project)), is_tidy);
    drop(soak);
    poll(|| format!("{:?} to end", processes_in(&project)), || processes_in(&project).is_empty());
}
