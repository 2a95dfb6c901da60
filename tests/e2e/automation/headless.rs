//! `emend run`.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::*;

#[test]
fn the_answer_goes_to_stdout_and_the_steps_to_stderr() {
    let project =
        Project::new(vec![calls([say("Looking."), read(FILE)]), fix(), shell("exit 2"), say("Fixed.")])
            .with(FILE, SOURCE);
    let ran = project.run(&["--mode", "yolo"]);
    assert_eq!((ran.code, &*ran.stdout, &*project.read(FILE)), (Some(0), "Fixed.\n", FIXED));
    let steps: Vec<_> = ran.stderr.lines().filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(
        steps,
        [
            "- Read [id] é.py",
            "- Edit [id] é.py (+1 -1)",
            "- Run exit 2: Exit code: 2",
            "emend: 1 file, +1 −1"
        ]
    );
    assert_has(&ran.stderr, "total = w + h\n  +    label");
    assert_lacks(&ran.stderr, "\x1b");
}

#[test]
fn with_nobody_there_an_approval_is_denied_and_the_run_goes_on() {
    let project = Project::new(vec![fix(), say("I could not.")]).with(FILE, SOURCE);
    let ran = project.run(&[]);
    assert_eq!((ran.code, &*ran.stdout, &*project.read(FILE)), (Some(0), "I could not.\n", SOURCE));
    assert_has(&project.model.results()[0], "nobody is there");
}

#[test]
fn a_write_keeps_the_bom_the_permissions_and_the_symlink() {
    let project = Project::new(vec![edit("link", "a", "b")]).with("real", "\u{feff}a\r\n");
    std::fs::set_permissions(project.root.join("real"), PermissionsExt::from_mode(0o751)).unwrap();
    std::os::unix::fs::symlink("real", project.root.join("link")).unwrap();
    project.results();
    assert_eq!(project.read("real"), "\u{feff}b\r\n");
    assert_eq!(project.root.join("real").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert!(project.root.join("link").is_symlink() && project.root.read_dir().unwrap().count() == 3);
}

#[test]
fn a_person_at_the_terminal_is_asked_and_ctrl_c_cancels() {
    let project = Project::new(vec![shell("touch no"), fix(), shell(STUBBORN)]).with(FILE, SOURCE);
    let terminal = Terminal::start(&project, &["emend", "run", "fix it"]);
    for (question, answer) in
        [("touch no\nAllow?", ""), ("return total\nAllow?", "y"), ("& wait\nAllow?", "Y")]
    {
        terminal.see(question);
        terminal.keys(&[answer, "Enter"]);
    }
    project.wait_for_child();
    assert_has(terminal.styled_screen(), "\x1b[32m+    label");
    terminal.keys(&["C-c"]);
    terminal.see("status 130");
    project.wait_for_child_to_end();
    assert!(project.read(FILE) == FIXED && !project.has("no"));
}

#[test]
fn stdin_is_the_prompt_or_is_attached_to_it() {
    let project = Project::new(vec![]).with("secret", "hidden words");
    let run = |words: &[&str], input: &[u8]| finish(project.emend().arg("run").args(words), input);
    run(&[], "\u{feff}é\r\nb\r\n".as_bytes());
    assert_eq!(project.model.last_prompt(), "é\nb");
    run(&["review", "-"], b"a diff with @secret");
    assert_has(project.model.last_request(), "a diff with");
    assert_lacks(project.model.last_request(), "hidden words");
    for (input, code, problem) in
        [(&b" \n"[..], 2, "empty"), (b"\xff\xfea\0", 1, "not UTF-8"), (&[b'x'; 2 << 20], 1, "1 MiB")]
    {
        let ran = run(&[], input);
        assert_eq!(ran.code, Some(code));
        assert_has(ran.stderr, problem);
    }
    assert_eq!(project.model.request_count(), 2);
}

#[test]
fn json_and_stream_json_hold_the_same_messages() {
    for format in ["json", "stream-json"] {
        let project = Project::new(vec![read(FILE), say("It adds.")]).with(FILE, SOURCE);
        let output = project.run(&["--output-format", format]).stdout;
        let array =
            if format == "json" { output } else { format!("[{}]", output.trim_end().replace('\n', ",")) };
        let messages: Vec<Value> = serde_json::from_str(&array).unwrap();
        let kinds: Vec<_> = messages.iter().map(|message| &message["type"]).collect();
        assert_eq!(kinds, ["system", "assistant", "user", "assistant", "result"]);
        assert_eq!(
            messages[1]["message"]["content"][0]["id"],
            messages[2]["message"]["content"][0]["tool_use_id"]
        );
        assert_eq!(messages[4]["result"], "It adds.");
    }
}

#[test]
fn each_limit_has_its_exit_code() {
    for (flag, code) in [("--max-turns=1", 53), ("--max-tool-calls=1", 55)] {
        let project = Project::new(vec![shell("touch yes"), shell("touch no")]);
        project.model.allow_unplayed_replies();
        assert_eq!(project.run(&["--yolo", flag]).code, Some(code));
        assert!(project.has("yes") && !project.has("no"), "{flag}");
    }
    let project = Project::new(vec![say("Never").pause(&Gate::default())]);
    // On a busy machine the time is up before the model is asked.
    project.model.allow_unplayed_replies();
    let ran = project.run(&["--max-time", "50ms"]);
    assert_eq!((ran.code, &*ran.stdout), (Some(55), ""));
}

#[test]
fn the_time_limit_holds_when_nobody_reads_the_output() {
    for format in ["text", "json", "stream-json"] {
        let numbers: Vec<String> = (0..30_000).map(|number| number.to_string()).collect();
        let project = Project::new(vec![say(&numbers.join(" "))]);
        project.model.allow_unplayed_replies();
        let mut command = project.emend();
        command.args(["run", "--max-time=1s", "--output-format", format, "go"]);
        let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(exit_code(&mut process), Some(55), "{format}");
    }
}

#[test]
fn flags_that_make_no_sense_are_refused_before_any_request() {
    let project = Project::new(vec![]);
    for flags in [
        "--max-turns=0",
        "--max-time=soon",
        "--fork-session",
        "--session-id=../x",
        "--input-format=stream-json -o json",
    ] {
        assert_eq!(project.run(&flags.split(' ').collect::<Vec<_>>()).code, Some(2), "{flags}");
    }
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"source <(emend completions bash); COMP_WORDS=(emend run --max-tu) COMP_CWORD=2
        _emend emend --max-tu run; echo "${COMPREPLY[@]}""#;
    let project = Project::new(vec![]);
    assert_eq!(finish(project.command("bash").args(["-c", script]), b"").stdout, "--max-turns\n");
}

#[test]
fn with_the_worktree_flag_the_project_is_untouched_and_only_a_changed_tree_is_kept() {
    let project = Project::new(vec![say("Nothing."), fix()]).with(FILE, SOURCE).committed();
    project.run(&["--yolo", "--worktree", "--session-id=first"]);
    assert!(project.worktrees().is_empty());
    assert_has(project.invoke(&["conversations"]).stdout, "first");
    let ran = project.run(&["--yolo", "--worktree"]);
    let kept = project.worktrees().remove(0);
    assert_has(ran.stderr, kept.strip_prefix(&project.home).unwrap().to_str().unwrap());
    assert_eq!([project.read(FILE), std::fs::read_to_string(kept.join(FILE)).unwrap()], [SOURCE, FIXED]);
}

#[test]
fn safe_mode_goes_without_hooks_and_instruction_files_but_keeps_the_rules() {
    let hooks =
        json!({ "UserPromptSubmit": [{ "hooks": [{ "type": "command", "command": "touch hooked" }] }] });
    let settings = json!({ "hooks": hooks, "permissions": { "deny": ["Bash(touch *)"] } });
    let project = Project::new(vec![shell("touch no")])
        .with(QWEN, settings.to_string())
        .with("AGENTS.md", "Be quaint.");
    project.run(&["--yolo", "--safe-mode"]);
    assert!(!project.has("hooked") && !project.has("no") && !project.model.last_request().contains("quaint"));
    project.run(&[]);
    assert!(project.has("hooked") && project.model.last_request().contains("quaint"));
}

#[test]
fn what_was_typed_before_a_question_does_not_answer_it() {
    let gate = Gate::default();
    let project = Project::new(vec![calls([say("Hm.").pause(&gate), shell("touch no")])]);
    let terminal = Terminal::start(&project, &["emend", "run", "go"]);
    terminal.keys(&["yes", "Enter", "yes"]);
    terminal.see("yes\nyes");
    gate.open();
    terminal.see("Allow?");
    terminal.keys(&["Enter"]);
    terminal.see_exit();
    assert!(!project.has("no"));
}

#[test]
fn rules_whose_brackets_do_not_pair_up_are_refused() {
    let project = Project::new(vec![]);
    let ran = project.run(&["--exclude-tools", "Bash(rm *,write_file"]);
    assert_has(ran.stderr, "has no closing bracket");
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn a_reader_that_has_gone_is_no_crash() {
    let project = Project::new(vec![]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = project.emend().arg("trust").stdout(writer).output().unwrap();
    assert!(matches!(ran.status.code(), Some(0 | 1)), "{ran:?}");
}

#[test]
fn piped_input_is_attached_and_a_silent_pipe_is_given_up_aloud() {
    let project = Project::new(Vec::new());
    finish(project.emend().args(["run", "review"]), b"+piped\r\n");
    assert_has(project.model.last_request(), "+piped\\n");

    let piped = std::process::Stdio::piped;
    let mut child = project
        .emend()
        .args(["run", "again"])
        .stdin(piped())
        .stdout(piped())
        .stderr(piped())
        .spawn()
        .unwrap();
    let _open_pipe = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.stdout, b"Done.\n");
    assert_has(String::from_utf8(output.stderr).unwrap(), "nothing came on stdin");
}

#[test]
fn a_worktree_is_made_though_git_refuses_to_convert_line_endings() {
    let project = Project::new(vec![say("Nothing.")]).with(FILE, SOURCE).committed().with("new.txt", "a\n");
    project.write("../.gitconfig", "[core]\nautocrlf = true\nsafecrlf = true\n");
    assert_eq!(project.run(&["--worktree"]).code, Some(0));
}
