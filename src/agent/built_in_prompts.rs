//! The built-in commands that stand for a prompt. A command of the user's with the same name takes their place.

use crate::api::Prompt;

pub struct BuiltInPrompt {
    pub name: &'static str,
    pub hint: &'static str,
    pub description: &'static str,
    text: &'static str,
}

pub const REVIEW: &str = "review";
pub const FINISH: &str = "finish";
/// The file in which git has its user write a commit's message.
pub const COMMIT_MESSAGE_FILE: &str = "COMMIT_EDITMSG";

pub const BUILT_IN_PROMPTS: &[BuiltInPrompt] = &[
    BuiltInPrompt {
        name: "init",
        hint: "[what to cover]",
        description: "Draft an AGENTS.md for this project",
        text: "Write an AGENTS.md at the top of this project, for coding agents that have never seen it. First read the \
               README, the build and CI files, and some of the code. Give the commands that build, test and lint it, how \
               to run one test, where things live, and the conventions that the code follows but does not show at a \
               glance. Leave out general advice, and whatever you have not confirmed. Stay under 60 lines. If such a \
               file exists, improve it and keep what is true. Carry over what matters from a CLAUDE.md, which is no \
               longer read once an AGENTS.md is beside it.",
    },
    BuiltInPrompt {
        name: "commit",
        hint: "[what to stress]",
        description: "Commit the changes, with a message in the project's style",
        text: "Make one git commit. Look at `git status`, the diff and the last ten messages. If anything is staged, \
               commit just that. Otherwise stage by name the files that belong to the change, and nothing that may hold \
               secrets. Write the message in the style of the earlier ones, and have it say why the change was made. Do \
               not amend, push or skip hooks.",
    },
    BuiltInPrompt {
        name: FINISH,
        hint: "[what to mind]",
        description: "Carry my latest change of a name, signature or type through the project",
        text: "I have changed the declarations below by hand. Carry each change through the project: its uses, \
               implementations, tests and docs. Keep my own edits as they are, and change nothing else. Where a use needs \
               a value that the code around it does not give, choose the one that keeps today's behaviour, and tell me. \
               What was found for you follows each edit. It may be incomplete, and a word may match by chance.",
    },
    BuiltInPrompt {
        name: REVIEW,
        hint: "[what to review]",
        description: "Review the changes, and mark the findings in the code",
        text: "Review the changes that are not committed, new files included, or else the last commit, unless something \
               else is named below. Read the code around each change. Look for faults: wrong results, lost data, security \
               holes, races, and callers or tests that were missed. Report only what you have confirmed, and no matters of \
               taste. Change nothing.\n\nYour answer is read by a program. Give each finding as one list item of this form, \
               the worst first, with the line's number in the file as it is now:\n\
               - path:line: error|warning|note: what goes wrong, and when\n\
               If you find nothing, say so in one sentence.",
    },
];

const IN_COMMIT_BUFFER: &str = "Git is waiting for a commit message in the current file. Look at `git diff --staged` and \
    the last ten messages. Then use the edit tool to put a message at the top of that file, in the style of the earlier \
    ones, that says why the change was made. Keep the lines that are there. Do not run `git commit`.";

impl BuiltInPrompt {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN_PROMPTS.iter().find(|known| known.name.eq_ignore_ascii_case(name))
    }

    pub fn fill(&self, arguments: &str, prompt: &Prompt) -> String {
        let is_in_commit_buffer =
            prompt.focus.as_ref().is_some_and(|focus| focus.path.ends_with(COMMIT_MESSAGE_FILE));
        let text = if self.name == "commit" && is_in_commit_buffer { IN_COMMIT_BUFFER } else { self.text };
        format!("{text}\n\n{arguments}").trim_end().to_owned()
    }
}
