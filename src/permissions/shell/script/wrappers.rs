//! This module finds the commands that a command may run in turn, as `sudo` and `sh -c` do.

use super::{MAX_DEPTH, Part, Walker, Word};
use crate::permissions::shell::SHELLS;

/// The command that a wrapper runs is taken to start within this many of the wrapper's arguments.
const MAX_WRAPPER_WORDS: usize = 12;
/// Programs that run a command from among their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chrt", "command", "doas", "env", "exec", "flock", "ionice", "nice", "nohup",
    "npx", "parallel", "setsid", "stdbuf", "strace", "sudo", "taskset", "time", "timeout", "watch", "xargs",
];

impl Walker {
    /// Adds whatever commands the part may run.
    pub(super) fn guess_from(&mut self, part: &Part) {
        let is_wrapper = WRAPPERS.contains(&part.program());
        let starts = (1..part.words.len()).filter(|&at| {
            let follows_exec = ["-exec", "-execdir", "-ok", "-okdir"].contains(&part.words[at - 1].text());
            (follows_exec || (is_wrapper && at <= MAX_WRAPPER_WORDS))
                && !part.words[at].text().starts_with('-')
        });
        let inner =
            starts.map(|at| Part { words: part.words[at..].to_vec(), is_guess: true, ..part.clone() });
        let inner: Vec<Part> = inner.take(MAX_WRAPPER_WORDS).collect();
        if inner.first().is_some_and(|first| first.words[0].value.is_none()) {
            self.mark_opaque();
        }
        for shell in inner.iter().chain([part]).filter(|part| SHELLS.contains(&part.program())) {
            self.guess_from_shell(shell);
        }
        self.script.parts.extend(inner);
    }

    fn guess_from_shell(&mut self, shell: &Part) {
        let is_bundle = |word: &Word| word.text().starts_with(['-', '+']) && !word.text().starts_with("--");
        let has = |letter: char| {
            shell.words[1..].iter().any(|word| is_bundle(word) && word.text().contains(letter))
        };
        let is_operand = |pair: &&[Word]| {
            let is_value = is_bundle(&pair[0]) && pair[0].text().contains(['o', 'O']);
            !is_value && !pair[1].text().starts_with(['-', '+'])
        };
        let operands: Vec<&Word> = shell.words.windows(2).filter(is_operand).map(|pair| &pair[1]).collect();
        let reads_input = has('s')
            || operands.first().is_none_or(|script| {
                script.text().starts_with("/dev/") || script.text().starts_with("/proc/")
            });
        let lines: Vec<String> = match shell.program() {
            _ if shell.words.iter().any(|word| word.value.is_none()) => return self.mark_opaque(),
            "eval" => vec![shell.words[1..].iter().map(Word::text).collect::<Vec<_>>().join(" ")],
            program if has('c') || program == "trap" => shell.words[1..]
                .iter()
                .filter(|word| !is_bundle(word))
                .take(4)
                .map(|word| word.text().to_owned())
                .collect(),
            _ if reads_input => return self.mark_opaque(),
            _ => Vec::new(),
        };
        let was_guessing = std::mem::replace(&mut self.is_guessing, true);
        self.depth += MAX_DEPTH / 5;
        for line in &lines {
            self.read(line);
        }
        self.depth -= MAX_DEPTH / 5;
        self.is_guessing = was_guessing;
    }
}
