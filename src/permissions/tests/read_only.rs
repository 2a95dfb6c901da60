//! This test runs generated commands for real. None that is judged read-only may write.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;

use super::*;

/// All paths are relative and stay in the scratch folder, so even a wrong verdict harms nothing.
const PROGRAMS: &[&str] = &[
    "ls",
    "cat",
    "echo",
    "printf",
    "sort",
    "uniq",
    "sed",
    "sed -n",
    "find",
    "find .",
    "grep",
    "head",
    "wc",
    "diff",
    "test",
    "cd",
    "command",
    "time",
    "git diff",
    "git log",
    "git status",
    "git branch",
    "git show",
    "git tag",
    "touch",
    "tee",
    "rm",
];
const ARGUMENTS: &[&str] = &[
    "a",
    "b",
    "new",
    "sub",
    "sub/a",
    "{a['$(touch new)']}",
    "*",
    "-*",
    "?",
    "-",
    "--",
    "-o",
    "-onew",
    "-ro",
    "--output=new",
    "--out",
    "-i",
    "-n",
    "-v",
    "-delete",
    "-fprint",
    "p",
    "'w new'",
    "s/a/b/",
    "'s/a/b/w new'",
    "wnew",
    "{a,new}",
    "-{o,}",
    "$X",
    "\"$X\"",
    "'a b'",
    "\\>",
    "#",
    "$(echo -o)",
    "$(touch new)",
    "`touch new`",
    "<(touch new)",
    "${Y:-`touch new`}",
    "-\\o",
    "-'o'",
    "\"-\"delete",
];
const MARKS: &[&str] = &[
    ";",
    "&&",
    "||",
    "|",
    "\n",
    ">",
    ">>",
    "2>",
    ">&",
    "<",
    "2>&1",
    ">/dev/null",
    "(",
    ")",
    "'",
    "\"",
    "\\\n",
    "\\",
    "`",
    "#",
    "\r",
    "$",
    "<<E\n",
    "<<'E'\n",
    "\nE\n",
    "<<<",
    "!",
    "{",
    "}",
    ";touch new",
    "\ntouch new\n",
    ">&1-1",
    ">&1",
    ">&-",
    "{a['$(touch new)']}>/dev/null",
    "[",
    "]",
];

fn generated(random: &mut Rng) -> String {
    let mut command = String::new();
    for at in 0..random.usize(2..8) {
        let follows_mark = command.trim_end_matches(' ').ends_with([';', '&', '|', '\n', '(']);
        let pool = if at == 0 || follows_mark {
            PROGRAMS
        } else if random.u8(..3) == 0 {
            MARKS
        } else {
            ARGUMENTS
        };
        command += pool[random.usize(..pool.len())];
        command += if random.u8(..6) == 0 { "" } else { " " };
    }
    command
}

/// Reads every file but git's index, in which git keeps a cache of file times.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten()
        .map(|entry| entry.into_path());
    files
        .filter(|path| !path.ends_with(".git/index"))
        .map(|path| (path.clone(), std::fs::read(path).unwrap_or_default()))
        .collect()
}

fn run(command: &str, folder: &Path) -> bool {
    let mut bash = Command::new("bash");
    bash.args(["-c", command]).current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    bash.env("HOME", folder).env("X", "-onew").stdin(Stdio::null()).output().unwrap().status.success()
}

#[test]
fn nothing_that_is_judged_read_only_writes() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let setup = "mkdir sub; printf 'b\\na\\n' | tee a b sub/a ./-delete ./-onew; git init -q --template=; git add a; \
                 git -c user.name=a -c user.email=a@example.com commit -qm a";
    assert!(run(setup, folder));
    let before = contents(folder);
    let mut random = Rng::with_seed(1);
    let commands = std::iter::repeat_with(|| generated(&mut random));
    for command in commands.filter(|command| is_read_only(command, folder)).take(1_500) {
        run(&command, folder);
        assert!(contents(folder) == before, "{command:?} wrote something");
    }
    run("sort -o new a", folder);
    assert!(contents(folder) != before, "a write would not have been noticed");
}
