//! Stored conversations: resuming, rewinding, forking, exporting, deleting, and several at once.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::*;

fn start(project: &Project) -> Editor {
    let mut editor =
        Editor::start(project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open(FILE);
    editor
}

fn words(project: &Project) -> Vec<String> {
    project.model.messages("user").iter().map(|text| text.lines().next().unwrap().to_owned()).collect()
}

fn id_of(log: &Path) -> &str {
    log.file_stem().unwrap().to_str().unwrap()
}

fn only_log(project: &Project) -> PathBuf {
    let [log] = &project.conversations()[..] else { panic!("not one: {:?}", project.conversations()) };
    log.clone()
}

#[test]
fn a_continued_conversation_sends_what_an_unbroken_one_would() {
    let project =
        Project::new(vec![calls([think("Hm."), read(FILE)]), fix(), say("Fixed.")]).with(FILE, SOURCE);
    assert_has(project.run(&["--continue"]).stderr, "no conversation to continue");
    project.results();
    let before = project.model.requests().pop().unwrap();
    let log = only_log(&project);
    assert_eq!(project.run(&["--resume", &id_of(&log)[..4]]).stdout, "Done.\n");
    let after = project.model.requests().pop().unwrap();
    assert!(after["messages"].as_array().unwrap().starts_with(before["messages"].as_array().unwrap()));
    assert_eq!(project.model.messages("user").len(), 2);
    assert_has(project.run(&["--resume", "../x"]).stderr, "no conversation `../x`");

    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&log), mode(log.parent().unwrap())), (0o600, 0o700));
    let mut parent = Value::Null;
    for line in std::fs::read_to_string(only_log(&project)).unwrap().lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        assert_eq!((&record["version"], &record["parent"]), (&json!(2), &parent));
        parent = record["id"].clone();
    }
}

#[test]
fn a_file_cut_anywhere_keeps_every_whole_record_and_goes_on() {
    let project =
        Project::new(vec![calls([read("é"), read("b")]), say("End.")]).with("é", "μ").with("b", "B");
    project.results();
    let log = only_log(&project);
    let whole = std::fs::read(&log).unwrap();
    let ends: Vec<usize> = (0..whole.len()).filter(|&at| whole[at] == b'\n').collect();
    let mut editor = start(&project);
    // Each cut costs a run, so all are tried only near a record's ends and inside a character.
    let is_telling = |&cut: &usize| {
        cut % 23 == 0
            || cut < 3
            || ends.iter().any(|end| end.abs_diff(cut) <= 3)
            || whole.get(cut).is_some_and(|byte| !byte.is_ascii())
    };
    for (count, cut) in (0..=whole.len()).filter(is_telling).enumerate() {
        // The scripted editor slows down with all that it has received.
        if count % 40 == 39 {
            editor = start(&project);
        }
        let id = format!("cut{cut}");
        let kept = ends.iter().filter(|&&end| end <= cut).count();
        std::fs::write(log.with_file_name(format!("{id}.jsonl")), &whole[..cut]).unwrap();
        editor.command("emend.prompt", json!([{ "prompt": "next", "conversation": id }]));
        editor.finish();

        // The records are: begin, prompt, selection, two notes, the calls, two results, the answer.
        let results = project.model.results();
        let known = results.iter().filter(|result| !result.contains("may or may not have run")).count();
        assert_eq!((results.len(), known), (if kept < 6 { 0 } else { 2 }, kept.clamp(6, 8) - 6), "at {cut}");
        assert_eq!(
            (words(&project)[0] == "go", project.model.last_request().contains("End.")),
            (kept >= 2, kept == 9)
        );

        let now = std::fs::read(log.with_file_name(format!("{id}.jsonl"))).unwrap();
        assert!(now.starts_with(&whole[..cut]));
        let records =
            now.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let added: Vec<Value> = records
            .skip(kept.max(1))
            .map(|record| record["type"].clone())
            .filter(|kind| kind != "selection" && kind != "note")
            .collect();
        assert_eq!(
            added,
            [&["prompt"], &["result"].repeat(results.len() - known)[..], &["reply"]].concat(),
            "at {cut}"
        );
    }
}

#[test]
fn after_a_kill_the_open_call_is_answered_and_the_run_can_be_undone() {
    let script = vec![fix(), delete("gone.bin"), write("new/n.txt", "n\n"), shell(STUBBORN)];
    let project = Project::new(script).with(FILE, SOURCE).with("gone.bin", b"\0\xff");
    let mut killed = project
        .emend()
        .args(["run", "--mode", "yolo", "go"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    project.wait_for_child();
    killed.kill().unwrap();
    killed.wait().unwrap();

    let mut editor = start(&project);
    editor.append(FILE, "# mine\n");
    editor.undo_despite("It is from before emend started", "Undo it");
    assert_eq!(editor.text(FILE), SOURCE.to_owned() + "# mine\n");
    assert!(std::fs::read(project.root.join("gone.bin")).unwrap() == b"\0\xff" && !project.has("new"));
    editor.ask("and now?");
    assert_has(&project.model.results()[3], "may or may not have run");
    assert_has(project.model.last_request(), "has undone");
    drop(editor);
    let mut editor = start(&project);
    editor.undo();
    editor.message("nothing to undo");
}

/// Returns a project whose only conversation is in version 1, with its undo steps.
fn with_version_1() -> Project {
    let project = Project::new(Vec::new())
        .with(FILE, SOURCE)
        .with("a.txt", "new\n")
        .with("made.txt", "m\n")
        .with("to.txt", "t");
    project.results();
    let log = only_log(&project);
    let fixture = include_str!("../../fixtures/conversation-v1.jsonl");
    std::fs::write(&log, fixture).unwrap();
    let steps: Vec<Value> = serde_json::from_str(
        &include_str!("../../fixtures/undo-v1.json").replace("/project", project.root.to_str().unwrap()),
    )
    .unwrap();
    for (at, step) in steps.iter().enumerate() {
        project.write(
            log.with_extension("").join(format!("undo/{}.json", at + 1)).to_str().unwrap(),
            step.to_string(),
        );
    }
    project
}

#[test]
fn a_rewind_says_that_it_cannot_place_the_steps_of_version_1() {
    let project = with_version_1();
    let ran = project.invoke(&["run", "--continue", "/rewind 1 both"]);
    assert_has(ran.stdout + &ran.stderr, "Changes that emend 0.1.0 made stay");
    assert_eq!(project.read("a.txt"), "new\n");
}

#[test]
fn version_1_opens_whole_and_a_later_one_is_refused() {
    let project = with_version_1();
    let mut editor = start(&project);
    editor.undo_despite("holds a key", "Undo the rest");
    assert_eq!(["a.txt", "from.txt", "gone.txt"].map(|name| project.read(name)), ["old\n", "t", "g\n"]);
    assert!(!project.has("made.txt"));
    editor.message("key.txt holds a key");
    editor.ask("next");
    let sent = project.model.last_request();
    for part in [
        "A summary.",
        "Second.",
        "read_file",
        "The text.",
        "A note.",
        "An answer.",
        "data:image/png;base64,AAAA",
    ] {
        assert_has(&sent, part);
    }
    for part in ["First.", "Taken back."] {
        assert_lacks(&sent, part);
    }
    assert_lacks(editor.messages().concat(), "damaged");
    editor.command("emend.status", json!([]));
    editor.message("tokens 1300 in");
    drop(editor);

    let fixture = include_str!("../../fixtures/conversation-v1.jsonl");
    std::fs::write(only_log(&project), fixture.replace("\"version\":1", "\"version\":3")).unwrap();
    let ran = project.run(&["--continue"]);
    assert_eq!(ran.code, Some(1));
    assert_has(ran.stderr, "newer emend");
}

#[test]
fn rewinding_and_forking_branch_the_conversation_and_leave_files_alone() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![say("1"), fix(), say("2")]);
    editor.ask("one");
    editor.ask("two");
    editor.command("emend.rewind", json!([3]));
    editor.message("has 2 prompts");
    editor.command("emend.rewind", json!([]));
    editor.message("Rewound to before \"two\"");
    editor.ask("three");
    assert_eq!(project.model.messages("assistant"), ["1"]);
    assert_lacks(project.model.last_request(), "two\\n");
    assert_eq!(editor.text(FILE), FIXED);

    let original = only_log(&project);
    editor.command("emend.fork", json!([]));
    editor.ask("four");
    assert_eq!(words(&project).len(), 3);
    editor.command("emend.resume", json!([id_of(&original)]));
    editor.ask("five");
    assert_eq!(
        (project.model.messages("assistant").len(), words(&project).pop().unwrap()),
        (2, "five".to_owned())
    );
    assert_lacks(project.model.last_request(), "four");
}

#[test]
fn the_list_resumes_exports_and_deletes_by_code_action() {
    let hook = "[[hooks.SessionDelete]]\nhooks = [{ type = 'command', command = 'cat >> told' }]";
    let project = Project::new(vec![read(FILE), say("It adds.")]).with(FILE, SOURCE).with(CONFIG, hook);
    project.invoke(&["run", "what\nis this?"]);
    let log = only_log(&project);
    assert_has(project.invoke(&["conversations"]).stdout, "  what is this? (just now)\n");
    let exported = project.invoke(&["conversations", "export", id_of(&log)]).stdout;
    for part in ["## You\n\nwhat\nis this?", "### Read [id]", &numbered(SOURCE), "It adds."] {
        assert_has(&exported, part);
    }

    let mut editor = start(&project);
    let mut shown = |command: &str, name: &str| {
        editor.command(command, json!([]));
        let is_it = |params: &&Value| params["uri"].as_str().unwrap().contains(name);
        editor.wait(name, |editor| {
            Some(editor.sent("window/showDocument").into_iter().find(is_it)?["uri"].as_str()?.to_owned())
        })
    };
    let chat = shown("emend.chat", "chat.md");
    let list = shown("emend.conversations", "conversations-");
    let actions = editor.actions(&list, 2);
    editor.pick(&actions, "Resume");
    editor.until("the recap", |editor| {
        editor.text(&chat).contains("is this?\n\n## emend\n\n- Read [id] é.py\n\nIt adds.")
    });
    assert_has(project.invoke(&["conversations", "delete", id_of(&log)]).stderr, "open in another emend");
    editor.pick(&actions, "Export");
    let export = editor.wait("the export", |editor| {
        editor.sent("window/showDocument").last()?["uri"]
            .as_str()
            .filter(|uri| uri.contains("conversation-"))
            .map(str::to_owned)
    });
    assert_eq!(editor.text(&export), exported);
    editor.pick(&actions, "Delete");
    editor.message("Deleted");
    assert!(project.conversations().is_empty());
    poll(|| "the hook".to_owned(), || project.peek("told").contains(id_of(&log)));

    project.results();
    let log = only_log(&project);
    assert_eq!(project.invoke(&["conversations", "delete", id_of(&log)]).code, Some(0));
    assert_has(project.read("told"), id_of(&log));
}

#[test]
fn two_run_at_once_each_with_its_own_progress_approvals_and_undo() {
    let gate = Gate::default();
    let (project, mut editor) = desk(
        Profile::Helix,
        "default",
        vec![fix().pause(&gate), write("b.txt", "b\n"), say("B."), say("A.")],
    );
    editor.prompt("task a");
    poll(|| "the first request".to_owned(), || project.model.request_count() == 1);
    editor.command("emend.new", json!([]));
    editor.prompt("task b");
    editor.approval("Create b.txt");
    gate.open();
    assert_has(editor.approval("Edit [id]"), "For the conversation \"task a\"");
    editor.choose(FILE, "Allow create");
    editor.finish();
    assert_eq!(words(&project), ["task b"]);
    editor.choose(FILE, "Allow edit");
    editor.finish();
    editor.message("In \"task a\": A.");
    let tokens =
        |kind| editor.progress(kind).iter().map(|params| params["token"].clone()).collect::<Vec<_>>();
    assert_eq!(tokens("begin"), tokens("end").into_iter().rev().collect::<Vec<_>>());

    editor.undo();
    assert!(!project.has("b.txt") && editor.text(FILE) == FIXED);
    editor.command("emend.resume", json!([]));
    editor.undo();
    assert_eq!(editor.text(FILE), SOURCE);
}

#[test]
fn a_second_editor_gets_a_copy_of_a_conversation_that_is_open() {
    let project = Project::new(Vec::new()).with(FILE, SOURCE);
    let mut first = start(&project);
    let mut second = start(&project);
    first.ask("one");
    second.command("emend.resume", json!([]));
    second.message("so this is a copy");
    second.ask("second's");
    assert_eq!(words(&project), ["one", "second's"]);
    first.ask("first's");
    let texts: Vec<_> =
        project.conversations().iter().map(|log| std::fs::read_to_string(log).unwrap()).collect();
    assert!(
        texts.len() == 2 && texts.iter().all(|text| text.contains("first's") != text.contains("second's"))
    );
}

#[test]
fn a_disk_that_takes_no_more_is_reported_once_and_the_run_goes_on() {
    let project = Project::new(vec![read("big"), read(FILE), say("Through.")])
        .with("big", "line\n".repeat(900))
        .with(FILE, SOURCE);
    let output =
        project.command("sh").args(["-c", "trap '' XFSZ; ulimit -f 4; exec emend run go"]).output().unwrap();
    assert_eq!(output.stdout, b"Through.\n");
    assert_eq!(String::from_utf8(output.stderr).unwrap().matches("is not being stored").count(), 1);
    project.run(&["--continue"]);
    assert_eq!(project.model.messages("user").len(), 2);
}

#[test]
fn no_key_is_stored_and_storing_can_be_turned_off() {
    let project = Project::new(vec![read("k.txt"), edit("k.txt", "key", "token"), say(KEY)])
        .with("k.txt", format!("key {KEY}\n"));
    project.invoke(&["run", "--mode", "yolo", &format!("{} {KEY}", "x".repeat(60))]);
    let stored = project
        .command("sh")
        .args(["-c", "find ~/.local/state -type f | xargs cat"])
        .output()
        .unwrap()
        .stdout;
    assert_has(String::from_utf8_lossy(&stored), "key [key]");
    assert_lacks(String::from_utf8_lossy(&stored), &KEY[..12]);

    let project = Project::new(vec![fix()]).with(FILE, SOURCE).with(CONFIG, "conversation.store = false");
    project.results();
    assert!(!project.has("../.local/state/emend/conversations"));
}

#[test]
fn a_word_that_stands_in_for_a_key_is_stored_as_it_is() {
    let project = Project::new(Vec::new())
        .with_variable("OPENAI_API_KEY", "placeholder")
        .with(CONFIG, "model.headers.X-Title = 'billing-service'");
    project.invoke(&["run", "fix billing-service's placeholder"]);
    assert_has(project.invoke(&["conversations"]).stdout, "fix billing-service's placeholder");
}

#[test]
fn version_2_opens_whole() {
    let project = Project::new(Vec::new()).with(FILE, SOURCE);
    project.results();
    let fixture = include_str!("../../fixtures/conversation-v2.jsonl");
    std::fs::write(only_log(&project), fixture.replace("http://127.0.0.1:1", project.model.origin()))
        .unwrap();
    project.model.extend([shell("touch no")]);
    assert_eq!(project.run(&["--continue"]).code, Some(0));
    let request = project.model.leaders_request();
    assert_eq!(request["model"], "earlier");
    assert_eq!(request.to_string().matches("Plan mode is on").count(), 1);
    // The refusal outlasts the compression, and the stored mode still holds.
    assert_each_has(&project.model.results(), &["and never like that", "plan mode allows only reading"]);
}
