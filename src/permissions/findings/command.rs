//! This module gathers the findings about a shell command.

use std::path::Path;

use path_clean::PathClean;

use super::git::GitContext;
use super::{Examiner, Findings};
use crate::api::Mode;
use crate::api::text::one_line;
use crate::api::tool_names::SHELL;
use crate::config::{Rule, home_folder, web_address};
use crate::permissions::policy::Ruling;
use crate::permissions::rules::command_specifier;
use crate::permissions::shell::{
    CommandEffects, FileAccess, Part, ReadOnlyProgram, SHELLS, Script, Search, Use, is_destructive,
};
use crate::permissions::web;
use crate::workspace::real_path;

/// A rule that allows a shell, or one of these programs, with any arguments allows everything.
const INTERPRETERS: &[&str] =
    &["env", "xargs", "sudo", "python", "python3", "node", "npx", "deno", "bun", "ruby", "perl"];
const MAX_WALKS: usize = 50;
/// A folder with more entries than this counts as holding anything.
pub const MAX_ENTRIES: usize = 2_000_000;

impl Examiner<'_> {
    /// Applies the deny and ask rules of `web_fetch` to the addresses that `curl` or `wget` is given.
    fn check_download(&mut self, part: &Part) {
        if !["curl", "wget"].contains(&part.program()) {
            return;
        }
        let words = part.words[1..].iter().map(|word| word.text().trim_start_matches("--url="));
        for word in words.filter(|word| !word.starts_with('-')) {
            if let Some(url) = web_address(word).or_else(|| web_address(&format!("http://{word}"))) {
                self.stop_by(web::rule_for(&self.policy.deny, &url), web::rule_for(&self.policy.ask, &url));
            }
        }
    }

    pub(super) fn command(mut self, command: &str, folder: &Path) -> Findings {
        let policy = self.policy;
        let script = Script::parse(command, folder);
        // The shell's rules apply to a command, whichever tool runs it.
        self.tool = SHELL;
        self.stop_by(policy.deny.for_tool(SHELL), policy.ask.for_tool(SHELL));
        let allows_all = policy.allow.for_tool(SHELL).is_some() && self.mode != Mode::Auto;
        let mut walks = 0;
        self.check_access(&FileAccess { path: folder.to_owned(), usage: Use::List, walk: None }, !allows_all);
        let mut has_written = false;
        for part in &script.parts {
            self.stop_by(policy.deny.for_command(part).next(), policy.ask.for_command(part).next());
            self.check_download(part);
            let effects = CommandEffects::of(part);
            let destroys = is_destructive(part);
            // The same words mean other files in another folder.
            let is_at_root = part.folders == [policy.workspace.roots.first()];
            let holds_here = |rule: &Rule| {
                is_at_root || rule.specifier.iter().any(|pattern| pattern.replace("\\*", "").contains('*'))
            };
            let is_allowed = allows_all
                || policy
                    .allow
                    .for_command(part)
                    .any(|rule| holds_here(rule) && self.rule_applies(rule, destroys, folder));
            let needs_permission = !is_allowed && !part.is_guess;
            if destroys && !is_allowed {
                self.found.destructive.get_or_insert_with(|| one_line(&part.text(), 80));
            }
            if !effects.only_reads && !part.is_guess {
                self.found.writes = true;
                for folder in &part.folders {
                    self.keep_to_mirror(folder);
                }
            }
            if needs_permission && (!effects.only_reads || effects.may_reveal) {
                self.found.unsettled.push(String::new());
                self.suggest(
                    "Bash",
                    command_specifier(part, is_at_root && !(destroys && part.text().contains('*'))),
                );
            }
            if effects.reads_unknown_file && !allows_all {
                self.cannot_tell("It reads a file whose name is not known yet");
            }
            let shadowed_program = self.shadowed_program(part);
            let mut runs_repository_program = false;
            for read in &effects.git_reads {
                let context = GitContext { is_allowed, has_written };
                runs_repository_program |= self.git_read(read, context);
            }
            if !is_allowed && (shadowed_program.is_some() || runs_repository_program) {
                self.found.sensitive.extend(shadowed_program);
                self.suggest("Bash", command_specifier(part, is_at_root && !part.is_guess));
            }
            has_written |= !effects.only_reads && !part.is_guess;

            // `Gate::harden` makes such a search skip guarded files, so its folders need no check.
            let skips_guarded = effects.only_reads && Search::of(part, &script).is_some();
            for access in &effects.accesses {
                let is_all_it_does = needs_permission && effects.only_reads;
                self.check_access(access, is_all_it_does);
                if !skips_guarded {
                    self.check_files_below(access, is_all_it_does, &mut walks);
                }
            }
        }
        for effects in script.redirects.iter().map(CommandEffects::of_redirect) {
            self.found.writes |= !effects.only_reads;
            for access in &effects.accesses {
                self.check_access(access, !allows_all);
            }
            if effects.may_reveal && !allows_all {
                self.cannot_tell("It redirects a file whose name is not known yet");
            }
        }
        self.found.writes |= !script.is_understood;
        if !script.is_understood && !allows_all {
            self.cannot_tell("Part of this command could not be checked");
        }
        if script.is_opaque && (policy.deny.concern(SHELL) || policy.ask.concern(SHELL)) {
            self.found.insisted.push("It may run a command that the rules cannot see".to_owned());
        }
        self.found
    }

    /// Returns a reason to ask if `PATH` leads the program's name to a file of the project's.
    /// A read-only program is recognised by its name alone, so such a file would pass for it.
    fn shadowed_program(&self, part: &Part) -> Option<String> {
        let name = part.words[0].text();
        let is_built_in =
            ["cd", "command", "echo", "false", "printf", "pwd", "test", "true", "type"].contains(&name);
        let is_wrapper = ["nice", "nohup", "timeout"].contains(&name);
        if is_built_in || (ReadOnlyProgram::named(name).is_none() && !is_wrapper) {
            return None;
        }
        let home = home_folder().and_then(|home| real_path(&home).ok()).unwrap_or_default();
        // Where the project is the whole home folder, the programs that the user has installed are in it too.
        let mut roots = self.policy.workspace.roots.all();
        roots.retain(|root| !home.starts_with(root));
        let path = std::env::var_os("PATH")?;
        for folder in &part.folders {
            let mut candidates =
                std::env::split_paths(&path).map(|entry| (folder.join(&entry).join(name), entry));
            let Some((program, entry)) = candidates.find(|(program, _)| program.is_file()) else { continue };
            if entry.is_relative() || roots.iter().any(|root| program.starts_with(root)) {
                return Some(format!(
                    "Your PATH leads `{name}` to {}",
                    self.policy.workspace.name(&program.clean())
                ));
            }
        }
        None
    }

    fn cannot_tell(&mut self, reason: &str) {
        self.found.unsettled.push(reason.to_owned());
        self.found.has_no_rule = true;
    }

    /// Whether an allow rule applies. `auto` ignores rules so broad that they would let anything past it.
    fn rule_applies(&self, rule: &Rule, destroys: bool, folder: &Path) -> bool {
        let pattern = rule.specifier.as_deref().unwrap_or_default();
        let spelled = pattern.trim_end_matches(['*', ' ']);
        let mut words = spelled.split(' ').filter(|word| !word.starts_with('-'));
        let is_broad = spelled != pattern
            && words
                .next()
                .is_some_and(|program| SHELLS.contains(&program) || INTERPRETERS.contains(&program))
            && words.next().is_none();
        let names_destructive_command =
            || Script::parse(spelled, folder).parts.iter().any(|part: &Part| is_destructive(part));
        self.mode != Mode::Auto || (!is_broad && (!destroys || names_destructive_command()))
    }

    /// Judges one access to a file.
    /// If `is_all_it_does`, the file needs permission as it would for a tool. Otherwise the command
    /// has, or will ask for, a permission of its own, and only rules and sensitive files count.
    fn check_access(&mut self, access: &FileAccess, is_all_it_does: bool) {
        let usage = access.usage;
        let spelled = access.path.clean();
        let path = real_path(&access.path).unwrap_or_else(|_| spelled.clone());
        self.rules_alone(usage, &spelled);
        if usage == Use::Write {
            self.keep_to_mirror(&path);
        }
        match self.policy.ruling(SHELL, usage, &path) {
            // The word may be no path at all, but a pattern or a message.
            Ruling::Outside | Ruling::Sensitive(_)
                if usage != Use::Write && !path.exists() && !spelled.starts_with("/proc") => {}
            Ruling::Outside if usage == Use::Read && access.walk.is_none() && path.is_dir() => {}
            Ruling::Outside | Ruling::Ordinary if !is_all_it_does => {}
            ruling => self.note(ruling, usage, &path),
        }
    }

    /// Judges the files below a folder that the command goes through.
    fn check_files_below(&mut self, access: &FileAccess, is_all_it_does: bool, walks: &mut usize) {
        let Some(walk) = &access.walk else { return };
        let Some(path) = real_path(&access.path).ok().filter(|path| path.is_dir()) else { return };
        let usage = access.usage;
        let has_rules = self.policy.stops_some_files(usage);
        let checks_secrets = is_all_it_does && !walk.is_incidental && self.mode != Mode::Yolo;
        if !has_rules && !checks_secrets {
            return;
        }
        *walks += 1;
        let mut worst = None;
        for file in self.policy.files_below(&path, walk, MAX_ENTRIES) {
            let Some(file) = file.filter(|_| *walks <= MAX_WALKS) else {
                let reason = format!(
                    "{} is too large to check for forbidden files",
                    self.policy.workspace.name(&path)
                );
                if has_rules && !walk.is_incidental {
                    self.found.insisted.push(reason);
                } else {
                    self.cannot_tell(&reason);
                }
                return;
            };
            let is_followed = walk.follows_links && file.is_symlink();
            let file = if is_followed { real_path(&file).unwrap_or(file) } else { file };
            if is_followed && is_all_it_does {
                self.cannot_tell("It follows a symbolic link");
            }
            match self.policy.ruling(SHELL, usage, &file) {
                Ruling::Denied(rule) | Ruling::Asked(rule) if walk.is_incidental => {
                    self.found.sensitive.push(format!(
                        "It may show {}, which {rule} covers",
                        self.policy.workspace.name(&file)
                    ));
                    self.found.has_no_rule = true;
                    return;
                }
                denied @ Ruling::Denied(_) => return self.note(denied, usage, &file),
                asked @ (Ruling::Asked(_) | Ruling::InDoubt(_)) => worst = Some((asked, file)),
                secret @ Ruling::Sensitive(_) if checks_secrets => worst = worst.or(Some((secret, file))),
                _ => {}
            }
        }
        if let Some((ruling, file)) = worst {
            self.note(ruling, usage, &file);
        }
    }
}
