//! A scratch home with a project in it, whose only model is a scripted one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use super::{Model, PATIENCE, Reply, poll};

pub const KEY: &str = "sk-scripted-0123456789";
/// The user's own settings, relative to the project.
pub const CONFIG: &str = "../.config/emend/config.toml";
pub const QWEN: &str = "../.qwen/settings.json";

/// `scripts/test-install` names an installed one.
pub fn binary() -> String {
    std::env::var("EMEND_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_emend").to_owned())
}

pub struct Project {
    pub model: Model,
    pub home: PathBuf,
    pub root: PathBuf,
    variables: Vec<(String, String)>,
    memory_cap_mib: Option<u64>,
    _folder: tempfile::TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(script: Vec<Reply>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let root = home.join("project");
        let model = Model::new(script);
        std::fs::create_dir_all(root.join(".git")).unwrap();
        let path = format!(
            "{}:{}",
            Path::new(&binary()).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let variables = [
            ("PATH", path.as_str()),
            ("HOME", home.to_str().unwrap()),
            ("TMPDIR", home.to_str().unwrap()),
            ("LANG", "C.UTF-8"),
            // No test may depend on which servers this machine has, unless it is about them.
            ("EMEND_DETECT_LANGUAGE_SERVERS", "false"),
            ("OPENAI_BASE_URL", &model.url),
            ("OPENAI_API_KEY", KEY),
            ("OPENAI_MODEL", "scripted"),
            // Should a request ever aim at a provider's own address, it still stays on loopback.
            ("HTTPS_PROXY", model.origin()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        Self { model, home, root, variables, memory_cap_mib: None, _folder: folder }
    }

    /// `name` is relative to the project, so `../x` is in the home folder.
    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn with_memory_cap(self, mib: u64) -> Self {
        Self { memory_cap_mib: Some(mib), ..self }
    }

    /// An empty value removes the variable.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.retain(|variable| variable.0 != name);
        self.variables.extend((!value.is_empty()).then(|| (name.to_owned(), value.to_owned())));
        self
    }

    /// With no variable that names a model or its address. `{url}` in `config` is the scripted model's.
    pub fn with_config(self, config: &str) -> Self {
        self.write(CONFIG, config.replace("{url}", &self.model.url).replace("{origin}", self.model.origin()));
        self.with_variable("OPENAI_MODEL", "").with_variable("OPENAI_BASE_URL", "")
    }

    /// Makes it a real repository, with all that it holds committed.
    pub fn committed(self) -> Self {
        self.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        for words in &["init -q", "add -A", "commit -q --allow-empty -m first"] {
            drop(self.git(words));
        }
        self
    }

    #[track_caller]
    pub fn git(&self, words: &str) -> String {
        let output = self.command("git").args(words.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {words}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Besides the project itself.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let listing = self.git("worktree list --porcelain");
        listing.lines().filter_map(|line| line.strip_prefix("worktree ")).skip(1).map(PathBuf::from).collect()
    }

    /// The one JSON file that emend has stored of this kind.
    pub fn state_file(&self, kind: &str) -> PathBuf {
        let files = std::fs::read_dir(self.home.join(".local/state/emend").join(kind)).unwrap();
        files.map(|file| file.unwrap().path()).find(|path| path.extension().unwrap() == "json").unwrap()
    }

    /// The files of the stored conversations.
    pub fn conversations(&self) -> Vec<PathBuf> {
        let pattern = self.home.join(".local/state/emend/conversations/*/*.jsonl");
        glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap).collect()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.root.join(name), content).unwrap();
    }

    pub fn write_program(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        assert!(self.command("chmod").args(["+x", name]).status().unwrap().success());
    }

    /// Runs a line of shell in the project, as the user would.
    #[track_caller]
    pub fn sh(&self, line: &str) {
        let output = self.command("bash").args(["-ec", line]).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Returns the results of these calls in a headless run in that mode, where nobody answers questions.
    pub fn results_in(&self, mode: &str, script: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.model.extend([super::calls(script)]);
        let ran = self.run(&["--mode", mode]);
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        self.model.results()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.root.join(name)).unwrap()
    }

    /// For a poll. A file that another process is making or replacing is empty for the moment.
    pub fn peek(&self, name: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.root.join(name)).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.clone()).current_dir(&self.root);
        command
    }

    pub fn emend(&self) -> Command {
        let Some(cap) = self.memory_cap_mib else { return self.command(&binary()) };
        let mut shell = self.command("sh");
        shell.args(["-c", &format!(r#"ulimit -d {} && exec "$0" "$@""#, cap << 10), &binary()]);
        shell
    }

    /// `emend run`, with nobody at the terminal.
    pub fn run(&self, flags: &[&str]) -> Ran {
        self.invoke(&[&["run"], flags, &["go"]].concat())
    }

    pub fn invoke(&self, arguments: &[&str]) -> Ran {
        finish(self.emend().args(arguments), b"")
    }

    /// The tool results of a headless run in which everything is allowed.
    pub fn results(&self) -> Vec<String> {
        let ran = self.run(&["--mode", "yolo"]);
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        self.model.results()
    }

    pub fn wait_for_child(&self) {
        poll(|| "the command to start".to_owned(), || self.has("pid"));
    }

    /// Waits until the process whose id is in the file `pid` is gone.
    pub fn wait_for_child_to_end(&self) {
        let state = || {
            Command::new("ps").args(["-o", "stat=", "-p", self.read("pid").trim()]).output().unwrap().stdout
        };
        poll(
            || "the command's child to end".to_owned(),
            || matches!(state().trim_ascii().first(), None | Some(b'Z')),
        );
    }
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let input = input.to_owned();
    std::thread::spawn(move || stdin.write_all(&input));
    // A hang must fail its test, and not hold up the others for ever.
    let id = child.id().to_string();
    let (_running, ended) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if ended.recv_timeout(2 * PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            Command::new("kill").args(["-KILL", &id]).status().unwrap();
        }
    });
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
