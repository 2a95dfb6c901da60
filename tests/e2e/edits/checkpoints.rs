//! Undoing and redoing what commands did, and what is stored for that.

use std::path::PathBuf;

use crate::support::*;

/// Lists every file's permissions, link target and content.
fn tree(project: &Project) -> String {
    let script = "find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort";
    String::from_utf8(project.command("bash").args(["-c", script]).output().unwrap().stdout).unwrap()
}

fn state(project: &Project, pattern: &str) -> Vec<PathBuf> {
    let pattern = project.home.join(".local/state/emend").join(pattern);
    glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap).collect()
}

fn run(project: &Project, command: &str) -> Ran {
    project.model.extend([shell(command)]);
    project.run(&["--mode", "yolo"])
}

#[test]
fn all_that_a_command_did_is_undone_and_redone_byte_for_byte() {
    let project = Project::new(Vec::new())
        .with("crlf é.txt", "\u{feff}one\r\ntwo")
        .with("data.bin", [0, 159, 146, 150])
        .with("latin1.txt", b"caf\xe9\n")
        .with("old/deep/a.txt", "a\n")
        .with("becomes-a-folder", "file\n")
        .with("nested/inner.txt", "inner\n")
        .with("private.txt", "mine\n")
        .with("tool.sh", "true\n")
        .with(".gitattributes", "* text=auto eol=lf ident\n");
    project.sh("rm -r .git; git init -q nested; chmod 600 private.txt; ln -s tool.sh link");
    let before = tree(&project);
    let ran = run(
        &project,
        "sed -i s/one/1/ crlf*; printf '\\0x' >> data.bin; echo more >> latin1.txt; mv old new; rm private.txt nested/inner.txt; \
         rm becomes-a-folder; mkdir -p becomes-a-folder made/here; touch becomes-a-folder/x made/here/-y; \
         echo false > tool.sh; chmod +x tool.sh; ln -sf data.bin link",
    );
    assert_has(ran.stderr, "emend: 12 files, +");
    let after = tree(&project);
    for _ in 0..2 {
        let undone = project.invoke(&["undo", "--yes"]);
        assert_eq!((undone.code, tree(&project)), (Some(0), before.clone()), "{}", undone.stderr);
        assert_has(undone.stderr, "Undo leaves commits, and files that are ignored");
        assert_has(project.invoke(&["redo", "--yes"]).stdout, "Redid the run in 12 files");
        assert_eq!(tree(&project), after);
    }
}

#[test]
fn the_users_repository_is_left_alone_and_none_of_its_programs_runs() {
    let project = Project::new(Vec::new()).with("a.txt", "a\r\n").with("forced.log", "kept\n").committed();
    project.write(".gitignore", "*.log\n");
    project.write(".gitattributes", "* filter=trap\n");
    project.write_program(".git/hooks/post-index-change", "touch ../ran");
    project
        .sh("git config filter.trap.clean 'touch ../ran; cat'; git config core.fsmonitor 'touch ../ran'; \
         git config --global core.autocrlf input; git config --global core.safecrlf true");
    let repository = || {
        project
            .command("bash")
            .args(["-c", "find .git -type f -exec cksum {} + | sort"])
            .output()
            .unwrap()
            .stdout
    };
    let before = repository();
    run(&project, "rm a.txt forced.log");
    project.invoke(&["undo", "--yes"]);
    assert_eq!([project.read("a.txt"), project.read("forced.log")], ["a\r\n", "kept\n"]);
    assert!(repository() == before && !project.has("../ran"));
}

#[test]
fn a_file_that_only_came_into_view_is_not_deleted() {
    let project = Project::new(Vec::new())
        .with(".gitignore", "local/\n")
        .with("local/notes.txt", "mine\n")
        .with("../elsewhere.txt", "mine too\n")
        .with("soon-ignored.txt", "stays\n");
    run(&project, "sed -i s/mine/Mine/ local/notes.txt; echo 'soon-*' > .gitignore");
    project.invoke(&["undo", "--yes"]);
    assert_eq!([project.read(".gitignore"), project.read("local/notes.txt")], ["local/\n", "Mine\n"]);
    assert_has(run(&project, "mv ../elsewhere.txt .; touch made").stderr, "elsewhere.txt, which was moved");
    project.invoke(&["undo", "--yes"]);
    assert!(project.has("elsewhere.txt") && project.has("soon-ignored.txt") && !project.has("made"));
}

#[test]
fn what_is_left_out_is_named_and_no_key_is_copied() {
    let project = Project::new(Vec::new())
        .with("big.dat", vec![b'x'; (16 << 20) + 1])
        .with(".env", "TOKEN=1\n")
        .with("settings.py", format!("KEY = '{KEY}'\n"));
    let ran = run(&project, "echo x > big.dat; rm .env; echo '# more' >> settings.py; touch made");
    for part in [
        "big.dat, which is over 16 MiB",
        ".env, which may hold secrets",
        "settings.py, which holds an API key",
    ] {
        assert_has(&ran.stderr, part);
    }
    let store = state(&project, "checkpoints/*").remove(0);
    let objects =
        project.git(&format!("--git-dir {} cat-file --batch-all-objects --batch-check", store.display()));
    for id in objects.lines().filter(|line| line.contains(" blob ")).filter_map(|line| line.split(' ').next())
    {
        let content = project.git(&format!("--git-dir {} cat-file blob {id}", store.display()));
        assert!(!content.contains(KEY) && !content.contains("TOKEN"));
    }
    project.invoke(&["undo", "--yes"]);
    assert!(project.has("big.dat") && !project.has("made"));
}

#[test]
fn what_the_user_saves_during_a_command_stays_theirs() {
    let command =
        "touch ../started; until [ -e ../go ]; do sleep 0.01; done; sed -i s/two/2/ both.txt; rm gone.txt";
    let (project, mut editor) = desk(Profile::VsCode, "yolo", vec![shell(command)]);
    for name in ["both.txt", "gone.txt"] {
        project.write(name, "one\n\ntwo\n");
        editor.open(name);
    }
    editor.prompt("go");
    editor.serve_until(|| project.has("../started"));
    for name in [FILE, "both.txt", "gone.txt"] {
        editor.type_over(name, "", "# mine\n");
        editor.save(name);
    }
    editor.close("both.txt");
    editor.perform("emend.mcp", json!([]));
    project.write("../go", "");
    editor.finish();
    assert_has(editor.undo(), "Undid the last run in 2 files");
    assert_eq!(project.read(FILE), format!("# mine\n{SOURCE}"));
    assert_eq!([project.read("both.txt"), project.read("gone.txt")], ["# mine\none\n\ntwo\n"; 2]);
}

#[test]
fn an_edit_and_a_formatter_are_undone_whether_or_not_the_buffer_was_reloaded() {
    for is_reloaded in [true, false] {
        let (project, mut editor) =
            desk(Profile::Helix, "yolo", vec![fix(), shell("sed -i 's/def /def  /' *.py")]);
        editor.prompt("go");
        editor.approval("Save");
        editor.save(FILE);
        editor.finish();
        if is_reloaded {
            editor.reload(FILE);
        }
        editor.append(FILE, "mine()\n");
        assert_has(editor.undo(), "to undo it on disk too");
        assert_eq!(editor.text(FILE), format!("{SOURCE}mine()\n"));
        assert_eq!(project.read(FILE).contains("def  "), is_reloaded);
    }
}

#[test]
fn a_terminal_asks_first_and_a_conflict_takes_more_than_yes() {
    let project = Project::new(Vec::new()).with("a.txt", "a\n").with("b.txt", "b\n");
    assert_has(project.invoke(&["undo"]).stderr, "no stored conversation");
    run(&project, "echo A > a.txt; echo B > b.txt");
    assert_has(
        project.invoke(&["undo"]).stderr,
        "That would undo the run \"go\". It is from before emend started. --yes goes",
    );
    project.write("b.txt", "mine\n");
    let refused = project.invoke(&["undo", "--yes"]);
    assert_has(refused.stderr, "b.txt has changed since, at line 1");
    assert_eq!((refused.code, project.read("a.txt")), (Some(1), "A\n".to_owned()));

    let terminal = Terminal::start(&project, &["bash", "-c", "emend undo; echo ended; read"]);
    terminal.see("[y/N]");
    terminal.keys(&["y", "Enter"]);
    terminal.see("ended");
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["a\n", "mine\n"]);
    assert_has(project.invoke(&["undo", "--yes"]).stdout, "There is nothing to undo");
}

#[test]
fn a_run_with_no_writing_command_takes_no_checkpoint() {
    let project = Project::new(vec![fix(), shell("ls | wc -l")]).with(FILE, SOURCE);
    project.run(&["--mode", "yolo"]);
    assert_eq!(state(&project, "checkpoints"), [""; 0].map(PathBuf::from));
}

#[test]
fn with_no_git_edits_are_covered_and_the_user_is_told_once() {
    let project = Project::new(vec![fix(), shell(": > one"), shell(": > two")]).with(FILE, SOURCE);
    project.sh("mkdir ../bin; for name in bash sh sleep; do ln -s $(command -v $name) ../bin; done");
    let folder = project.home.join("bin");
    let project = project.with_variable("PATH", folder.to_str().unwrap());
    assert_eq!(project.run(&["--mode", "yolo"]).stderr.matches("git is not installed").count(), 1);
    project.invoke(&["undo", "--yes"]);
    assert!(project.read(FILE) == SOURCE && project.has("two"));
}

#[test]
fn a_damaged_index_is_made_again_and_old_checkpoints_are_pruned() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell("echo first > a.txt")]);
    project.write("a.txt", "zero\n");
    editor.ask("old");
    poll(String::new, || !state(&project, "checkpoints/*/pruned").is_empty());
    project.sh(
        "cd ../.local/state/emend/checkpoints; cp -r * ../unused; mv ../unused .; \
         for store in *; do echo junk > $store/index; : > $store/index.lock; done; find . -exec touch -d '31 days ago' {} +",
    );
    project.model.extend([shell("echo second > a.txt")]);
    editor.ask("new");
    poll(String::new, || state(&project, "checkpoints/*").len() == 1);
    assert_has(editor.undo(), "Undid the last run in a.txt");
    editor.undo();
    editor.approval("its checkpoint has been pruned");
    assert_eq!((project.read("a.txt"), project.conversations().len()), ("first\n".to_owned(), 1));
}

#[test]
fn many_edits_of_a_large_file_store_it_once() {
    let text: String = (0..40_000).map(|row| format!("{row},some,columns\n")).collect();
    let project = Project::new(Vec::new()).with("d.csv", &text);
    for row in 1..=6 {
        project.model.extend([edit("d.csv", &format!("\n{row}00,some"), &format!("\n{row}00,other"))]);
        project.run(&["--mode", "auto-edit", "--continue"][..2 + usize::from(row > 1)]);
    }
    let stored: u64 = state(&project, "**/*").iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!(stored < text.len() as u64 * 5 / 4, "{stored}");
    project.invoke(&["run", "--continue", "/rewind 6 files"]);
    assert!(project.read("d.csv") == text);
}

#[test]
fn version_2_of_the_steps_opens_whole() {
    let project = Project::new(Vec::new())
        .with("a.txt", "one\nnew\n")
        .with("sed.txt", "before\n")
        .with("back.txt", "b\n");
    run(&project, "echo after > sed.txt");
    let folder = project.conversations()[0].with_extension("").join("undo");
    let fixture =
        include_str!("../../fixtures/undo-v2.json").replace("/project", project.root.to_str().unwrap());
    for (name, content) in serde_json::from_str::<serde_json::Map<String, Value>>(&fixture).unwrap() {
        project.write(
            folder.join(name).to_str().unwrap(),
            content.as_str().map_or(content.to_string(), str::to_owned),
        );
    }
    assert_has(project.invoke(&["redo", "--yes"]).stdout, "Redid the run in back.txt (\"second\")");
    assert!(!project.has("back.txt"));
    project.invoke(&["undo", "--yes"]);
    assert_has(project.invoke(&["undo", "--yes"]).stdout, "in 2 files (\"first\")");
    assert_eq!(
        ["a.txt", "sed.txt", "back.txt"].map(|name| project.read(name)),
        ["one\nold\n", "before\n", "b\n"]
    );
}

/// Makes the project's files older than any checkpoint's margin for a file system's clock.
fn age_files(project: &Project) {
    project.sh("sleep 0.1");
}

#[test]
fn undo_never_destroys_the_only_copy_of_a_file_that_it_does_not_cover() {
    let project = Project::new(Vec::new())
        .with(".gitignore", "*.local\n")
        .with("c.local", "only copy\n")
        .with("c.cfg", "old\n")
        .with(".env", "TOKEN=1\n");
    age_files(&project);
    let ran = run(&project, "mv c.local c.cfg; mv .env app.cfg; sed -i s/1/2/ app.cfg; touch made");
    assert_has(&ran.stderr, "c.cfg, which was moved");
    assert_has(&ran.stderr, "app.cfg, which may have been made from");
    project.invoke(&["undo", "--yes"]);
    assert_eq!([project.read("c.cfg"), project.read("app.cfg")], ["only copy\n", "TOKEN=2\n"]);
    assert!(!project.has("made"));
}

#[test]
fn a_file_that_is_moved_and_then_written_in_place_is_undone() {
    let project = Project::new(Vec::new()).with("a.py", "x\ny\n").with("private/notes.txt", "mine\n");
    project.sh("chmod 700 private");
    age_files(&project);
    assert_lacks(run(&project, "mv a.py b.py; echo z >> b.py; rm -r private").stderr, "does not cover");
    project.invoke(&["undo", "--yes"]);
    assert!(project.read("a.py") == "x\ny\n" && !project.has("b.py"));
    assert_has(tree(&project), "./private/notes.txt f 600");
}

#[test]
fn a_folder_that_would_stay_in_a_files_place_is_a_conflict() {
    let project = Project::new(Vec::new()).with(".gitignore", "*.pyc\n").with("tool", "code\n");
    run(&project, "mv tool t; mkdir tool; mv t tool/main.py; echo z > tool/main.pyc");
    assert_has(project.invoke(&["undo", "--yes"]).stderr, "tool is a folder now");
    assert_eq!(project.read("tool/main.py"), "code\n");
}

#[test]
fn each_change_to_a_file_that_holds_secrets_is_named() {
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\n";
    let project =
        Project::new(vec![shell("echo 1 >> .kube/config"), shell("echo 2 >> .kube/config; rm deploy")])
            .with(".kube/config", "token: 1\n")
            .with("deploy", key);
    let said = project.run(&["--mode", "yolo"]).stderr;
    assert_eq!(said.matches(".kube/config, which may hold secrets").count(), 2, "{said}");
    assert_has(said, "deploy, which may hold secrets");
}
