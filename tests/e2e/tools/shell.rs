//! `run_shell_command`.

use crate::support::*;

#[test]
fn it_reports_the_exit_code_and_both_streams_in_order() {
    let here = call("run_shell_command", json!({ "command": "basename \"$PWD\"", "directory": "sub" }));
    let project = Project::new(vec![
        shell("printf 'a\\tb\\n'; printf '\\033[31mred\\033[0m\\n' >&2; echo c; exit 3"),
        here,
    ])
    .with("sub/a", "");
    assert_eq!(project.results(), ["Exit code: 3\na\tb\nred\nc\n", "Exit code: 0\nsub\n"]);
}

#[test]
fn long_output_keeps_its_start_and_its_end_and_the_rest_can_be_read() {
    let project = Project::new(vec![shell("seq 1 500000")]);
    let result = project.results().remove(0);
    assert!(
        result.starts_with("Exit code: 0\n1\n2\n")
            && result.ends_with("499999\n500000\n")
            && result.len() <= 25_000
    );
    let page = json!({ "file_path": output_file(&result), "offset": 250_000, "limit": 1 });
    project.model.extend([call("read_file", page)]);
    project.run(&["--continue"]);
    assert!(project.model.results()[1].ends_with("\n250001\t250000\n"));
}

#[test]
fn it_sees_no_key_and_cannot_read_the_protocol() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell("cat; env")]);
    editor.ask("go");
    assert_has(&project.model.results()[0], "OPENAI_MODEL=scripted");
    assert_lacks(&project.model.results()[0], KEY);
}

#[test]
fn a_timeout_ends_the_whole_group_and_keeps_the_output() {
    let project = Project::new(vec![call(
        "run_shell_command",
        json!({ "command": format!("echo early; {STUBBORN}"), "timeout": 1500 }),
    )]);
    let advice = "Give it a longer timeout, in milliseconds, or use is_background";
    assert_eq!(project.results(), [format!("Timed out after 1500 ms, and was ended. {advice}\nearly\n")]);
    project.wait_for_child_to_end();
}

#[test]
fn what_a_command_leaves_running_is_ended_and_the_model_is_told() {
    let project =
        Project::new(vec![shell("nohup sleep 600 >/dev/null 2>&1 & echo $! > pid"), shell("true & wait")]);
    let results = project.results();
    assert_has(&results[0], "were ended with it. To keep one, such as a server, run it with is_background");
    assert_eq!(results[1], "Exit code: 0\n(no output)");
    project.wait_for_child_to_end();
}

#[test]
fn the_group_ends_on_cancel_on_exit_and_when_the_server_is_killed() {
    let ways: [fn(&mut Editor); 3] = [
        |editor| editor.command("emend.cancel", json!([])),
        |editor| drop(editor.process.stdin.take()),
        |editor| editor.process.kill().unwrap(),
    ];
    for end in ways {
        let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell(STUBBORN)]);
        editor.prompt("go");
        project.wait_for_child();
        end(&mut editor);
        project.wait_for_child_to_end();
    }
}

#[test]
fn a_child_in_a_process_group_of_its_own_is_ended_too() {
    let project = Project::new(vec![shell("set -m; sleep 600 & echo $! > pid")]);
    project.results();
    project.wait_for_child_to_end();
}

#[test]
fn the_middle_of_one_long_line_can_be_searched() {
    let project = Project::new(vec![shell("seq -s , -f item%g 1 20000")]);
    let file = output_file(&project.results()[0]);
    project.model.extend([call("grep_search", json!({ "pattern": "item9999,", "path": file }))]);
    project.run(&["--continue"]);
    assert_has(&project.model.results()[1], "item9999,");
}

#[test]
fn git_opens_no_editor_but_the_one_that_a_command_names() {
    let project = Project::new(Vec::new()).committed().with_variable("EDITOR", "touch opened; false");
    project
        .sh("git config core.editor 'touch opened; false'; git config sequence.editor 'touch opened; false'");
    let results = project.results_in("yolo", [
        shell("git commit -q --allow-empty -m second && git commit --amend --allow-empty && git rebase -i HEAD~1"),
        shell("git -c sequence.editor='sed -i s/pick/drop/' rebase -i HEAD~1"),
    ]);
    assert_each_has(&results, &[RAN, RAN]);
    assert!(!project.has("opened"));
    assert_eq!(project.git("log --format=%s"), "first\n");
}

#[test]
fn a_flood_of_tabs_or_zero_bytes_fits_in_little_memory() {
    let floods = ["'\\t'", "'\\0'", "'\\r'"]
        .map(|byte| shell(&format!("head -c 12000000 /dev/zero | tr '\\0' {byte}; echo END")));
    assert_each_has(&Project::new(floods.into()).with_memory_cap(400).results(), &["END"; 3]);
}
