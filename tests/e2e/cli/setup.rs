//! `emend setup`, against what the real Helix makes of the result.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::editors::helix::FILES;
use crate::support::*;

const OWN: &str = "# My servers\n[language-server.mine]\ncommand = \"mine\"\n\n[[language]]\nname = \"rust\"\n\
    language-servers = [\"mine\"] # café\n\n[[language]]\nname = \"go\"\nauto-format = false\n";
const LUA: &str = "../.config/nvim/plugin/emend.lua";

/// The servers that Helix would start for a language.
fn servers(project: &Project, language: &str) -> Vec<String> {
    let output = project.command("hx").args(["--health", language]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let report = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(&report, "");
    let rows = report.lines().skip(1).take_while(|row| row.starts_with(' '));
    rows.map(|row| row.split_whitespace().nth(1).unwrap().trim_end_matches(':').to_owned()).collect()
}

#[test]
#[ignore = "scripts/test-slow runs it"]
fn every_language_keeps_its_servers_and_the_files_come_back_whole() {
    let own = format!("\u{feff}{}", OWN.replace('\n', "\r\n"));
    let project = Project::new(Vec::new()).with("../dotfiles/languages.toml", &own);
    std::fs::create_dir_all(project.home.join(".config/helix")).unwrap();
    symlink(project.home.join("dotfiles/languages.toml"), project.root.join(FILES[0])).unwrap();
    // The second is too long for Helix's table, and the third has no server.
    let samples = ["python", "docker-compose", "markdown-rustdoc", "go", "rust", "pkgbuild"];
    let before = samples.map(|language| servers(&project, language));
    assert_eq!((before[0].len(), &*before[4][0]), (4, "mine"));

    // A project's own list must not be taken for Helix's.
    project.write(".helix/languages.toml", "[[language]]\nname = 'python'\nlanguage-servers = []");
    let ran = project.invoke(&["setup", "helix", "--yes"]);
    std::fs::remove_dir_all(project.root.join(".helix")).unwrap();
    assert_has(&ran.stdout, "+language-servers = [\"mine\", \"emend\"] # café");
    let with_emend = before.map(|servers| [servers, vec!["emend".to_owned()]].concat());
    assert_eq!(samples.map(|language| servers(&project, language)), with_emend);
    let table = project.command("hx").args(["--health", "languages"]).output().unwrap().stdout;
    let rows: Vec<_> = str::from_utf8(&table).unwrap().lines().skip(1).collect();
    let languages = rows.iter().filter(|row| !row.starts_with(' ') && !row.is_empty()).count();
    assert_eq!(rows.iter().filter(|row| row.contains(" emend")).count(), languages);

    let written = FILES.map(|name| project.read(name));
    assert!(project.root.join(FILES[0]).is_symlink() && !written[0].replace("\r\n", "").contains('\n'));
    assert_eq!(project.read(&format!("{}.bak", FILES[0])), own);
    assert_has(project.invoke(&["setup", "helix"]).stdout, "Nothing to change.");
    assert_eq!(FILES.map(|name| project.read(name)), written);

    assert_eq!(project.invoke(&["setup", "helix", "--remove", "--yes"]).code, Some(0));
    assert_eq!((project.read(FILES[0]), project.has(FILES[1])), (own.clone(), false));
    assert_eq!(project.read(&format!("{}.bak", FILES[0])), own);
}

#[test]
fn each_offer_is_asked_about_on_a_terminal() {
    let project = Project::new(Vec::new());
    let terminal = Terminal::start(&project, &["emend", "setup", "helix"]);
    terminal.see("more lines like these");
    terminal.see("every language? [y/N]");
    assert!(!project.has(FILES[0]));
    terminal.keys(&["Y", "Enter"]);
    terminal.see("key bindings too? [y/N]");
    terminal.keys(&["Enter"]);
    terminal.see_exit();
    assert!(!project.has(FILES[1]));
    assert_eq!(servers(&project, "markdown-rustdoc"), ["emend"]);
}

#[test]
fn what_cannot_be_changed_safely_is_left_alone_with_the_reason() {
    let refusal = |project: &Project, arguments: &[&str]| {
        let ran = project.invoke(&[&["setup"], arguments].concat());
        assert_eq!(ran.code, Some(1), "{}", ran.stdout);
        ran.stderr
    };
    let project = Project::new(Vec::new());
    assert_has(refusal(&project, &["neovim"]), "Add --yes");
    assert!(!project.has(LUA));
    project.write(LUA, "-- mine\n");
    assert_has(refusal(&project, &["neovim", "--yes"]), "emend.lua is your own");
    project.write(FILES[1], "theme = 'a'\n[keys\n");
    assert_has(refusal(&project, &["helix", "--yes"]), "line 2");
    assert!(!project.has(FILES[0]));

    let project =
        Project::new(Vec::new()).with(FILES[0], "[[language]]\nname = 'c'\nlanguage-servers = ['emend']\n");
    std::fs::set_permissions(project.root.join(FILES[0]), PermissionsExt::from_mode(0o444)).unwrap();
    assert_has(refusal(&project, &["helix", "--remove", "--yes"]), "languages.toml is read-only");
    assert_has(refusal(&project.with_variable("PATH", "/nowhere"), &["helix"]), "hx is not on PATH");
}

#[test]
fn neovim_is_given_the_programs_path_as_text_and_the_file_is_removed_again() {
    let project = Project::new(Vec::new());
    let program = project.home.join("it's \\ é/emend");
    std::fs::create_dir(program.parent().unwrap()).unwrap();
    assert!(project.command("cp").arg(env!("CARGO_BIN_EXE_emend")).arg(&program).status().unwrap().success());
    let set_up =
        || project.command(program.to_str().unwrap()).args(["setup", "nvim", "-y"]).output().unwrap();
    set_up();
    assert_has(String::from_utf8(set_up().stdout).unwrap(), "Nothing to change.");
    let show = ["--headless", "-c", "lua io.write(vim.lsp.config.emend.cmd[1])", "-c", "quit"];
    assert_eq!(
        project.command("nvim").args(show).output().unwrap().stdout,
        program.to_str().unwrap().as_bytes()
    );

    project.invoke(&["setup", "neovim", "--remove", "--yes"]);
    assert!(!project.has(LUA));
}
