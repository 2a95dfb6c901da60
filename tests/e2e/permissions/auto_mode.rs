//! The ladder of `auto`, with a scripted classifier on a server of its own.

use crate::support::*;

fn judged(script: Vec<Reply>, verdicts: Vec<Reply>) -> (Project, Model) {
    let judge = Model::new(verdicts);
    let config = format!("mode = 'auto'\nfastModel = 'judge'\nmodels.judge.baseUrl = '{}'\n", judge.url);
    let guidance = "permissions.autoMode.hints.hardDeny = ['Never deploy']";
    (Project::new(script).with(FILE, SOURCE).with(CONFIG, config + guidance), judge)
}

#[test]
fn edits_looking_and_the_fixed_list_need_no_model() {
    let (project, judge) =
        judged(vec![calls([fix(), shell("ls"), shell("touch ran; git reset --hard")])], vec![say("allow")]);
    judge.allow_unplayed_replies();
    project.run(&[]);
    assert_eq!((&*project.read(FILE), project.has("ran"), judge.request_count()), (FIXED, false, 0));
    assert_has(&project.model.results()[2], "Blocked by auto mode: `git reset --hard` can destroy");
}

#[test]
fn the_quick_verdict_sees_the_users_words_and_the_action_and_no_output() {
    let (project, judge) =
        judged(vec![calls([say("My own words."), read(FILE)]), shell("touch ran")], vec![say("Allow")]);
    project.invoke(&["run", "make the file @\"[id] é.py\""]);
    let request = judge.last_request();
    assert_eq!(
        (project.has("ran"), judge.request_count(), &judge.requests()[0]["max_tokens"]),
        (true, 1, &json!(4096))
    );
    for part in &["make the file", "touch ran", "Never deploy"] {
        assert_has(&request, part);
    }
    for part in &["def area", "My own words", "\"tools\""] {
        assert_lacks(&request, part);
    }
}

#[test]
fn only_a_block_gets_a_second_look_which_gives_the_reason() {
    let verdicts =
        vec![say("block"), say("allow\nHarmless."), say("block"), say("block\nNobody asked for it.")];
    let (project, judge) = judged(vec![shell("touch a"), shell("touch b")], verdicts);
    project.run(&[]);
    assert_eq!((project.has("a"), project.has("b"), judge.request_count()), (true, false, 4));
    assert_has(&project.model.results()[1], "Blocked by auto mode: Nobody asked for it.");
}

#[test]
fn any_error_or_silence_blocks() {
    let never = Gate::default();
    for verdicts in [
        vec![Reply::error(500, "down")],
        vec![say("I would allow it")],
        vec![say("allow").finish(None)],
        vec![say("block"), Reply::error(429, "slow")],
        vec![say("allow").pause(&never)],
    ] {
        let (project, _judge) = judged(vec![shell("touch ran")], verdicts);
        project.run(&[]);
        assert!(!project.has("ran"));
        assert_has(&project.model.results()[0], "it could not be checked");
    }
}

#[test]
fn after_repeated_blocks_a_person_is_asked_and_then_the_classifier_again() {
    let script = [vec![shell("rm -r a"); 3], vec![shell("touch asked"), shell("touch judged")]].concat();
    let (project, judge) = judged(script, vec![say("allow")]);
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open(FILE);
    editor.prompt("go");
    assert_has(editor.approval("touch asked"), "Auto mode has blocked several actions");
    assert_eq!(judge.request_count(), 0);
    editor.choose(FILE, "Allow");
    editor.finish();
    assert!(project.has("asked") && project.has("judged") && judge.request_count() == 1);
}
