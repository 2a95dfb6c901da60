//! `emend try` opens an editor on a throwaway project, set up with the files in `editors`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use include_dir::{Dir, include_dir};

use super::editor::Editor;
use crate::config::state::LOGINS;
use crate::config::{Sources, state_folder};

static PLUGIN: [Dir<'_>; 4] = [
    include_dir!("$CARGO_MANIFEST_DIR/editors/neovim/doc"),
    include_dir!("$CARGO_MANIFEST_DIR/editors/neovim/lsp"),
    include_dir!("$CARGO_MANIFEST_DIR/editors/neovim/lua"),
    include_dir!("$CARGO_MANIFEST_DIR/editors/neovim/plugin"),
];
const PLUGIN_FOLDERS: [&str; 4] = ["doc", "lsp", "lua", "plugin"];
const INIT: &str = "vim.opt.runtimepath:prepend(vim.fs.dirname(vim.fn.getcwd()) .. '/plugin')\n";

const FILES: &[(&str, &str)] = &[
    ("project/basket.py", include_str!("sample/basket.py")),
    ("project/test_basket.py", include_str!("sample/test_basket.py")),
    ("project/.helix/languages.toml", include_str!("../../editors/helix/languages.toml")),
    ("project/.gitignore", "__pycache__\n.helix\n"),
    ("helix.toml", include_str!("../../editors/helix/config.toml")),
    ("init.lua", INIT),
    ("replay.toml", include_str!("sample/replay.toml")),
];

const REPLAY_NOTICE: &str = "\
REPLAY: no model is configured, so the agent's words and steps are a fixed
script, whatever you ask. The tools, approvals and edits are real.
Set OPENAI_API_KEY and OPENAI_MODEL to try a real model.";

impl Editor {
    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Neovim => &["--clean", "-n", "-u", "../init.lua"],
            Self::Helix => &["--config", "../helix.toml"],
        }
    }

    fn steps(self) -> &'static str {
        match self {
            Self::Neovim => {
                "\
1. Type  :Emend fix the failing test
2. At each \"Allow?\", type  :Emend  and press y.
3. :Emend undo takes the edit back, :qa! leaves."
            }
            Self::Helix => {
                "\
1. Press space i i, type  fix the failing test  and press Enter.
2. At each \"Allow?\", press space i w, which saves and allows.
3. space k shows the answer, u undoes the edit, :qa! leaves."
            }
        }
    }
}

pub fn run(wanted: Option<Editor>) -> io::Result<ExitCode> {
    let candidates = wanted.map_or(vec![Editor::Neovim, Editor::Helix], |editor| vec![editor]);
    let installed = candidates.iter().find_map(|&editor| Some((editor, editor.program()?)));
    let (editor, program) = installed.ok_or_else(|| {
        let names: Vec<&str> = candidates.iter().map(|editor| editor.program_names()[0]).collect();
        let needed: Vec<String> = candidates.iter().map(|editor| editor.needed()).collect();
        io::Error::other(format!("{} is not on PATH. Install {}.", names.join(" or "), needed.join(", or ")))
    })?;
    which::which("python3").map_err(|_| {
        io::Error::other("python3 is not on PATH. Install it: the sample project's tests need it.")
    })?;
    if !io::stdin().is_terminal() {
        return Err(io::Error::other(
            "`emend try` opens an editor, so it needs a terminal. Without one, use `emend run`.",
        ));
    }

    let folder = tempfile::Builder::new().prefix("emend-try-").tempdir()?;
    let project = folder.path().join("project");
    let model = Sources { project: project.clone(), ..Sources::default() }
        .load(None)
        .models
        .chosen()
        .map(str::to_owned);
    let notice =
        model.as_ref().map_or_else(|| REPLAY_NOTICE.to_owned(), |name| format!("The model is {name}."));
    write_files(folder.path(), &format!("{notice}\n\n{}", editor.steps()))?;

    // The snippets start `emend` from PATH, and that must be this very program.
    let bin = folder.path().join("bin");
    fs::create_dir(&bin)?;
    crate::sys::platform::symlink(
        &std::env::current_exe()?,
        &bin.join("emend").with_extension(std::env::consts::EXE_EXTENSION),
    )?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([bin].into_iter().chain(std::env::split_paths(&inherited)))
        .map_err(io::Error::other)?;

    let mut command = Command::new(program);
    command
        .args(editor.arguments())
        .arg("basket.py")
        .current_dir(&project)
        .env("PWD", &project)
        .env("PATH", path)
        .env("XDG_STATE_HOME", make_state_folder(folder.path())?);
    // Python would run stale bytecode after an edit of the same size within one second.
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    if model.is_none() {
        command.env("EMEND_REPLAY", folder.path().join("replay.toml"));
        // The replay has no use for a language server, and the question about one would come in its way.
        command.env("EMEND_DETECT_LANGUAGE_SERVERS", "false");
    }
    eprintln!("{notice}");
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns a state folder that goes when the editor closes. It shares the user's logins, which the model may need.
fn make_state_folder(folder: &Path) -> io::Result<PathBuf> {
    let state = folder.join("state");
    fs::create_dir_all(state.join("emend"))?;
    if let Some(logins) = state_folder().map(|real| real.join(LOGINS)).filter(|logins| logins.is_dir()) {
        crate::sys::platform::symlink(&logins, &state.join("emend").join(LOGINS))?;
    }
    Ok(state)
}

/// The guide goes at the top of the file that opens, where it will be read.
fn write_files(folder: &Path, guide: &str) -> io::Result<()> {
    let comment: String =
        guide.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n").collect();
    for (name, files) in PLUGIN_FOLDERS.iter().zip(&PLUGIN) {
        let target = folder.join("plugin").join(name);
        fs::create_dir_all(&target)?;
        files.extract(target)?;
    }
    for (name, text) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        if *name == "project/basket.py" {
            fs::write(path, format!("{comment}\n\n{text}"))?;
        } else {
            fs::write(path, text)?;
        }
    }
    Ok(())
}
