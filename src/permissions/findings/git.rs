//! This module examines a read-only git command: what the repository would make it run, and what it would show.

use std::io::ErrorKind;

use super::Examiner;
use crate::api::Mode;
use crate::api::text::one_line;
use crate::api::tool_names::SHELL;
use crate::git::{GitError, Repository};
use crate::permissions::policy::Ruling;
use crate::permissions::shell::{GitOutput, GitRead, Use};

/// What the rules and the earlier parts of the command line mean for one git command.
#[derive(Clone, Copy)]
pub struct GitContext {
    /// Whether a rule allows the command, whatever it runs.
    pub is_allowed: bool,
    /// Whether a command before it may have changed the repository.
    pub has_written: bool,
}

impl Examiner<'_> {
    /// Returns whether the command needs approval because it would run a program that the repository names.
    pub(super) fn git_read(&mut self, read: &GitRead, context: GitContext) -> bool {
        if self.found.denial.is_some() {
            return false;
        }
        let inspected = read.inspect().and_then(|repository| {
            self.git_output(read, &repository, context.has_written)?;
            Ok(repository)
        });
        let repository = match inspected {
            Ok(repository) => repository,
            // With no git or no such folder, the command fails by itself, unless an earlier one makes the folder.
            Err(GitError::Start(error)) if error.kind() == ErrorKind::NotFound && !context.has_written => {
                return false;
            }
            Err(error) => {
                self.unknown_git_output(format!("The repository could not be checked: {error}"));
                return false;
            }
        };
        let reason = match repository.programs.iter().find(|program| read.needs(program)) {
            _ if context.is_allowed => return false,
            Some(program) => {
                format!(
                    "The repository's own configuration names a program in {}",
                    one_line(&program.key, 60)
                )
            }
            None if repository.has_distant_work_tree() => {
                "The repository's own configuration points git at another folder".to_owned()
            }

            None => return false,
        };
        self.found.sensitive.push(reason);
        true
    }

    fn git_output(
        &mut self,
        read: &GitRead,
        repository: &Repository,
        has_written: bool,
    ) -> Result<(), GitError> {
        if self.mode == Mode::Yolo && !self.policy.stops_some_files(Use::Read) {
            return Ok(());
        }
        match read.output(repository, has_written)? {
            GitOutput::Unknown => {
                self.unknown_git_output("It shows text from files that cannot be told".to_owned())
            }
            GitOutput::Credentials => {
                self.found.sensitive.push("It prints an address with a password or a token in it".to_owned());
                self.found.has_no_rule = true;
            }
            GitOutput::Files(paths) => {
                for path in paths {
                    match self.policy.ruling(SHELL, Use::Read, &path) {
                        Ruling::Denied(rule) => {
                            let name = self.policy.workspace.name(&path);
                            self.found.denial.get_or_insert(format!(
                                "it would show {name}, which the rule {rule} covers. You may name the other files"
                            ));
                        }
                        Ruling::Outside | Ruling::Ordinary | Ruling::Allowed => {}
                        guarded => self.note(guarded, Use::Read, &path),
                    }
                }
            }
        }
        Ok(())
    }

    fn unknown_git_output(&mut self, reason: String) {
        if self.policy.stops_some_files(Use::Read) {
            self.found.insisted.push(reason);
        } else {
            self.found.sensitive.push(reason);
        }
        self.found.has_no_rule = true;
    }
}
