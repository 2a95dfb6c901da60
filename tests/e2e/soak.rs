//! Many runs in one editor, with faults chosen by a seed. `SOAK_RUNS` and `SOAK_SEED` change the defaults.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::support::*;

const END: &str = "# end";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Cancel,
    CutStream,
    Busy,
    Refusal,
    CancelledCommand,
    KilledServer,
    KilledEmend,
}

struct Soak<'a> {
    project: &'a Project,
    editor: Editor,
    /// By prompt, as the request of a cancelled run may come late.
    replies: Arc<Mutex<HashMap<String, VecDeque<Reply>>>>,
    /// The lines that must be in the buffer and in the file `log`, once each.
    expected: Vec<String>,
}

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn start(project: &Project, text: &str) -> Editor {
    let mut editor =
        Editor::start(project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open_with(FILE, text);
    editor
}

impl Soak<'_> {
    fn run(&mut self, number: u64, fault: Fault, is_edit: bool) {
        let (line, prompt, project) = (format!("a{number}."), format!("run {number}."), self.project);
        let work = match fault {
            Fault::CancelledCommand | Fault::KilledEmend => {
                shell(&format!("echo {line} >> ../log; {}", STUBBORN))
            }
            Fault::KilledServer => call("mcp__faulty__hang", json!({})),
            _ if is_edit || fault == Fault::Refusal => edit(FILE, END, &format!("{line}\n{END}")),
            _ => shell(&format!("echo {line} >> ../log")),
        };
        let before = match fault {
            Fault::CutStream => Some(work.clone().finish(None)),
            Fault::Busy => Some(Reply::error(429, "slow down").header("retry-after-ms", "1")),
            _ => None,
        };
        self.replies.lock().unwrap().insert(prompt.clone(), before.into_iter().chain([work]).collect());
        ["pid", "server/requests"]
            .iter()
            .for_each(|name| drop(std::fs::remove_file(project.root.join(name))));
        println!("Run {number}: {fault:?}");
        self.editor.save(FILE);
        self.editor.holds = Vec::from_iter((fault == Fault::Refusal).then_some("workspace/applyEdit"));
        self.editor.prompt(&prompt);
        self.type_line(format!("t{number}."));
        self.strike(fault);
        if !matches!(fault, Fault::Cancel | Fault::Refusal | Fault::KilledServer) {
            self.expected.push(line);
        }
        self.editor.forget();
    }

    fn type_line(&mut self, line: String) {
        self.editor.type_over(FILE, "", &format!("{line}\n"));
        self.expected.push(line);
    }

    /// Returns once the run is over.
    fn strike(&mut self, fault: Fault) {
        let (editor, project) = (&mut self.editor, self.project);
        match fault {
            Fault::Cancel => editor.command("emend.cancel", json!([])),
            Fault::Refusal => {
                let request = editor.take_held("workspace/applyEdit");
                editor.holds.clear();
                editor.respond(&request, json!({ "applied": false, "failureReason": "read-only" }));
            }
            Fault::CancelledCommand => {
                editor.serve_until(|| project.has("pid"));
                editor.command("emend.cancel", json!([]));
            }
            Fault::KilledServer => {
                editor.serve_until(|| {
                    project.has("server/requests") && project.read("server/requests").contains("hang")
                });
                assert!(
                    project
                        .command("kill")
                        .args(["-9", &project.read("server/pid")])
                        .status()
                        .unwrap()
                        .success()
                );
            }
            Fault::KilledEmend => {
                editor.serve_until(|| project.has("pid"));
                editor.process.kill().and_then(|()| editor.process.wait()).unwrap();
                *editor = start(project, editor.text(FILE));
                return editor.command("emend.resume", json!([]));
            }
            _ => {}
        }
        editor.finish();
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

/// The scripted model fails the test if any request holds a call without its result.
#[test]
fn faults_lose_no_keystroke_repeat_no_call_and_leak_nothing() {
    let (runs, mut random) = (variable("SOAK_RUNS", 80), Rng::with_seed(variable("SOAK_SEED", 1)));
    let server =
        json!({ "command": "python3", "args": [format!("{PEERS}/tool_server.py"), 0], "cwd": "server" });
    let settings = json!({ "mcpServers": { "faulty": server } }).to_string();
    let project =
        Project::new(vec![]).with(QWEN, settings).with("server/pid", "").with(FILE, "").with("../log", "");
    let editor = start(&project, &format!("\n\n\n\n\n{END}\n"));
    let mut soak = Soak { project: &project, editor, replies: Arc::default(), expected: Vec::new() };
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
    let (mut faults, mut warm) =
        (vec![None, None, Cancel, CutStream, Busy, Refusal, CancelledCommand, KilledServer, KilledEmend], 0);
    for number in 0..runs {
        // The second half is one process's, to see its memory.
        faults.retain(|&fault| number < runs / 2 || fault != KilledEmend);
        if number == runs * 2 / 3 {
            warm = soak.resident_kib();
        }
        if number % 10 == 0 {
            soak.editor.command("emend.new", json!([]));
        }
        soak.run(number, faults[random.usize(..faults.len())], random.bool());
    }
    let at_end = soak.resident_kib();
    println!("Resident: {warm} KiB after two thirds of {runs} runs, {at_end} KiB after all");
    assert!(at_end < warm + 3_000);

    let text = soak.editor.text(FILE).to_owned();
    for (page, lines) in text.lines().collect::<Vec<_>>().chunks(500).enumerate() {
        let (prompt, arguments) =
            (format!("run page {page}."), json!({ "file_path": FILE, "offset": page * 500, "limit": 500 }));
        soak.replies.lock().unwrap().insert(prompt.clone(), [call("read_file", arguments)].into());
        soak.editor.ask(&prompt);
        assert_has(project.model.results().pop().unwrap(), &lines.join("\n"));
    }
    let all = format!("{}{}", soak.editor.text(FILE), project.read("../log"));
    let count = |line: &str| all.lines().filter(|other| *other == line).count();
    assert_eq!(soak.expected.iter().filter(|line| count(line) != 1).collect::<Vec<_>>(), [] as [&String; 0]);
    assert!(all.lines().all(|line| line.is_empty() || count(line) == 1));
    drop(soak);
    poll(|| format!("{:?} to end", processes_in(&project)), || processes_in(&project).is_empty());
}
