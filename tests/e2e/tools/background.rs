//! Commands in the background, `monitor` and `task_stop`.

use crate::support::*;

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

fn background(command: &str) -> Reply {
    call("run_shell_command", json!({ "command": command, "is_background": true }))
}

#[test]
fn a_command_outlives_its_run_and_its_end_wakes_the_model() {
    let (project, mut editor) = desk(
        Profile::Helix,
        "yolo",
        vec![background(&format!("echo early; {UNTIL_GO}; printf late; exit 3"))],
    );
    editor.ask("go");
    let file = output_file(&project.model.results()[0]);
    poll(|| "the first line".to_owned(), || project.peek(&file) == "early\n");
    project.write("go", "");
    editor.message("has ended (exit status: 3)");
    editor.finish();
    assert_eq!(project.model.request_count(), 3);
    assert_has(project.model.last_prompt(), "early\nlate\n</output>");
}

#[test]
fn task_stop_an_idle_cancel_and_a_kill_each_end_it() {
    let ways: [fn(&Project, &mut Editor); 3] = [
        |project, editor| {
            let id = project.model.results()[0].split([' ', '.']).nth(1).unwrap().to_owned();
            project.model.extend([
                call("task_stop", json!({ "task_id": id })),
                call("task_stop", json!({ "task_id": id })),
            ]);
            editor.ask("stop it");
            assert_has(&project.model.results()[2], "is not running");
        },
        |_, editor| {
            editor.command("emend.new", json!([]));
            editor.command("emend.cancel", json!([]));
            editor.message("Stopped 1 background command");
        },
        |_, editor| editor.process.kill().unwrap(),
    ];
    for end in ways {
        let (project, mut editor) = desk(Profile::Helix, "yolo", vec![background(STUBBORN)]);
        editor.ask("go");
        project.wait_for_child();
        end(&project, &mut editor);
        project.wait_for_child_to_end();
    }
}

#[test]
fn a_monitor_wakes_the_model_until_it_reaches_its_limit() {
    let command = format!("echo $$ > pid; {UNTIL_GO}; printf 'one\\n\\ntwo\\nthree\\n'; sleep 600");
    let (project, mut editor) =
        desk(Profile::Helix, "yolo", vec![call("monitor", json!({ "command": command, "max_events": 2 }))]);
    editor.ask("watch");
    project.write("go", "");
    editor.finish();
    assert_has(project.model.last_request(), "one\\ntwo\\n</output>");
    editor.message("reached max_events");
    project.wait_for_child_to_end();

    let (_project, mut editor) = desk(
        Profile::Helix,
        "yolo",
        vec![call("monitor", json!({ "command": "sleep 600", "idle_timeout_ms": 50 }))],
    );
    editor.prompt("watch");
    editor.message("printed nothing for too long");
}

#[test]
fn what_guards_the_shell_guards_a_monitor() {
    let hook = "[[hooks.PreToolUse]]\nmatcher = 'Bash'\nhooks = [{ type = 'command', command = 'exit 2' }]";
    for (config, mode) in [
        ("permissions.deny = ['Bash']", "yolo"),
        ("permissions.deny = ['Bash(touch *)']", "yolo"),
        (hook, "yolo"),
        ("", "plan"),
        ("", "default"),
    ] {
        let project =
            Project::new(vec![call("monitor", json!({ "command": "touch ran" }))]).with(CONFIG, config);
        project.run(&["--mode", mode]);
        assert!(project.model.results()[0].starts_with("Denied"), "{config} {mode}");
    }
}

#[test]
fn a_flood_keeps_its_end_and_says_what_was_left_out() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![background("seq 1 2000000; echo FINAL")]);
    editor.ask("go");
    editor.message("has ended");
    let stored = std::fs::read_to_string(output_file(&project.model.results()[0])).unwrap();
    assert!(
        stored.starts_with("1\n2\n")
            && stored.ends_with("2000000\nFINAL\n")
            && stored.contains("is left out")
    );
}

#[test]
fn in_a_terminal_the_answer_waits_for_a_command_and_gives_up_on_one_that_never_ends() {
    let gate = Gate::default();
    let project = Project::new(vec![
        background(&format!("{UNTIL_GO}; echo BUILT")),
        say("Started.").pause(&gate),
        say("It is built."),
    ]);
    let ran = std::thread::scope(|scope| {
        let run = scope.spawn(|| project.run(&["--mode", "yolo"]));
        poll(|| "the first answer".to_owned(), || project.model.request_count() == 2);
        gate.open();
        project.write("go", "");
        run.join().unwrap()
    });
    assert_eq!(ran.stdout, "It is built.\n");
    assert_has(project.model.last_prompt(), "BUILT");

    let endless = json!({ "command": STUBBORN, "run_in_background": true, "timeout": 200 });
    let project = Project::new(vec![call("Bash", endless), shell("until [ -e pid ]; do sleep 0.02; done")]);
    assert_has(project.run(&["--mode", "yolo"]).stderr, "is still running, and is stopped when emend exits");
    assert_has(&project.model.results()[0], "waits up to 200ms for that; after that the command is stopped");
    project.wait_for_child_to_end();
}

#[test]
fn task_output_shows_a_command_so_far_and_waits_for_its_end() {
    let (project, mut editor) =
        desk(Profile::Helix, "yolo", vec![background(&format!("echo early; {UNTIL_GO}; echo late"))]);
    editor.ask("go");
    let started = &project.model.results()[0];
    poll(|| "the first line".to_owned(), || project.peek(output_file(started)) == "early\n");
    let id = started.split([' ', '.']).nth(1).unwrap();
    project.model.extend([
        call("BashOutput", json!({ "bash_id": id, "block": false })),
        calls([shell("touch go"), call("task_output", json!({ "task_id": id }))]),
    ]);
    editor.ask("and?");
    let results = project.model.results();
    assert_has(&results[1], "Its output so far:\nearly\n");
    assert_has(&results[3], "early\nlate\n</output>");
}
