//! These tests check the gate's decisions about a scratch project.
//! Only `read_only` and one test in `spellings` run commands.

mod read_only;
mod spellings;
mod table;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::api::Location;
use crate::workspace::Roots;

struct Fixture {
    gate: Gate,
    root: PathBuf,
    _folder: TempDir,
}

impl Fixture {
    /// Each rule is its list's name, a space, and its text.
    fn new(rules: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("pro[j]ect");
        for name in [
            "src/a.rs",
            "src/b.rs",
            "private/x",
            "app/[id]/page",
            "keys/.env",
            ".env",
            ".env.example",
            ".git/config",
            "../outside",
        ] {
            std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            std::fs::write(root.join(name), "b\na\n").unwrap();
        }
        for (link, target) in
            [("to-outside", "../outside"), ("to-private", "private"), ("to-source", "src/a.rs")]
        {
            crate::sys::platform::symlink(target.as_ref(), &root.join(link)).unwrap();
        }
        let list = |name: &str| {
            rules
                .iter()
                .filter_map(|rule| rule.strip_prefix(name))
                .map(|text| Rule::parse(text).unwrap())
                .collect()
        };
        let permissions = Permissions {
            allow: list("allow "),
            ask: list("ask "),
            deny: list("deny "),
            ..Permissions::default()
        };
        let gate = Gate::new(Workspace::new(Roots::new(Vec::new(), root.clone()), None));
        gate.configure(Mode::Default, permissions);
        Self { gate, root, _folder: folder }
    }

    /// `call` is a tool's name and a path, or else a command.
    fn decide(&self, mode: Mode, call: &str) -> Decision {
        let (tool, name) = call.split_once(' ').unwrap_or_default();
        let path = || crate::workspace::real_path(&self.root.join(name)).unwrap();
        let (tool, effect) = match tool {
            "read_file" | "grep_search" | "glob" => (tool, Effect::Read { paths: vec![path()] }),
            "edit" | "write_file" | "delete_file" => (
                tool,
                Effect::Edit {
                    at: Location { path: path(), line: 0 },
                    diff: String::new(),
                    hunks: Vec::new(),
                    texts: Default::default(),
                },
            ),
            "move_file" => (tool, Effect::Move { from: path(), to: self.root.join("moved") }),
            "exit_plan_mode" => (tool, Effect::Plan(name.to_owned())),
            _ => (
                "run_shell_command",
                Effect::Command { command: call.to_owned(), directory: self.root.clone() },
            ),
        };
        self.gate.choose_mode(mode);
        self.gate.decide(tool, &json!({ "file_path": name }), &Action::new(String::new(), effect))
    }

    /// Returns the decision as one character.
    /// The call runs (`R`), asks (`?`), goes to the classifier (`C`), is on the fixed list (`!`), or is denied (`X`).
    fn letter(&self, mode: Mode, call: &str) -> char {
        match self.decide(mode, call) {
            Decision::Allow => 'R',
            Decision::Ask(_) => '?',
            Decision::Classify(_) => 'C',
            Decision::Destructive(..) => '!',
            Decision::Deny(_) => 'X',
        }
    }

    #[track_caller]
    fn expect(&self, mode: Mode, letter: char, calls: &[&str]) {
        let judged = calls.iter().map(|&call| (call, self.letter(mode, call)));
        assert_eq!(judged.filter(|judged| judged.1 != letter).collect::<Vec<_>>(), [], "should be {letter}");
    }
}
