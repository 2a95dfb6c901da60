//! A real terminal program in a tmux server of its own.

use std::process::Command;

use super::{Project, poll};

/// Keeps the screen, and shows how the program ended.
const WRAPPER: &str = r#"trap : INT; "$@"; echo "exit status $?"; exec cat"#;

pub struct Terminal<'a> {
    project: &'a Project,
    /// Its own, because a server that is still ending would take the next one's first command.
    socket: String,
}

impl<'a> Terminal<'a> {
    pub fn start(project: &'a Project, program: &[&str]) -> Self {
        for needed in ["tmux", program[0]].into_iter().filter(|&name| name != "emend") {
            assert!(which::which(needed).is_ok(), "{needed} is not on PATH; scripts/test installs it");
        }
        project.write("../tmux.conf", "set -s escape-time 0\nset -g status off\n");
        let terminal = Self { project, socket: format!("tmux{}", fastrand::u32(..)) };
        terminal.tmux(
            &[
                &[
                    "-f",
                    "../tmux.conf",
                    "new-session",
                    "-d",
                    "-x",
                    "110",
                    "-y",
                    "44",
                    "sh",
                    "-c",
                    WRAPPER,
                    "sh",
                ],
                program,
            ]
            .concat(),
        );
        terminal
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command("tmux");
        command.arg("-u").arg("-S").arg(self.project.home.join(&self.socket)).args(arguments);
        command
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "tmux {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Each is the name of a key, such as `Enter`, or else text.
    pub fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys", "--"], keys].concat());
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-S", "-20"]).replace('\u{a0}', " ")
    }

    /// With the escape sequences of its colours.
    pub fn styled_screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }

    #[track_caller]
    pub fn see(&self, text: &str) {
        poll(|| format!("{text:?} on:\n{}", self.screen()), || self.screen().contains(text));
    }

    #[track_caller]
    pub fn see_gone(&self, text: &str) {
        poll(|| format!("{text:?} to leave:\n{}", self.screen()), || !self.screen().contains(text));
    }

    #[track_caller]
    pub fn see_exit(&self) {
        self.see("exit status 0");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).output();
    }
}
