//! A leader and its teammates.

use crate::support::*;

fn team() -> Reply {
    call("team_create", json!({ "team_name": "crew" }))
}

fn task(subject: &str) -> Reply {
    call("task_create", json!({ "subject": subject, "description": "x" }))
}

fn update(id: u64, mut fields: Value) -> Reply {
    fields["taskId"] = id.to_string().into();
    call("task_update", fields)
}

fn teammate(name: &str) -> Reply {
    agent(&name.to_uppercase(), json!({ "name": name }))
}

#[test]
fn tasks_go_to_their_owners_as_they_become_ready_and_mail_gets_through() {
    let project = Project::new(vec![
        calls([team(), task("Write"), task("Check"), teammate("writer"), teammate("checker")]),
        calls([
            update(2, json!({ "owner": "checker", "addBlockedBy": ["1"] })),
            update(1, json!({ "owner": "Writer" })),
        ]),
    ]);
    let to = |name: &str, message: &str| call("send_message", json!({ "to": name, "message": message }));
    let done = |id| update(id, json!({ "status": "completed" }));
    project.model.cast(
        "WRITER",
        [
            say("Ready."),
            calls([done(2), write("a.txt", "text\n"), done(1), to("checker", "Mind the accents")]),
        ],
    );
    project.model.cast(
        "CHECKER",
        [
            say("Ready."),
            read("a.txt"),
            calls([
                done(2),
                to("leader", "It is sound"),
                call("task_list", json!({ "status": "completed" })),
            ]),
        ],
    );
    project.results();

    assert_each_has(
        &project.model.results_of("WRITER"),
        &["belongs to checker", "Created", "checker has been told", "Sent"],
    );
    let checked = project.model.results_of("CHECKER");
    assert_has(&checked[0], "text");
    assert_eq!(checked[3].lines().count(), 2);
    assert_has(project.model.requests_of("CHECKER").last().unwrap().to_string(), "A message from writer");
    assert_has(project.model.leaders_request().to_string(), "It is sound");
}

#[test]
fn the_list_refuses_cycles_blocked_work_and_strangers() {
    let steps = [
        (task("Early"), "There is no team"),
        (team(), "You lead"),
        (team(), "already"),
        (task("One"), "task 1"),
        (task("Two"), "task 2"),
        (update(1, json!({ "addBlocks": ["2"] })), "pending"),
        (update(1, json!({ "subject": "Lost", "addBlockedBy": [2] })), "would wait for itself"),
        (update(2, json!({ "status": "in_progress" })), "waits for task 1"),
        (update(2, json!({ "owner": "nobody" })), "no teammate"),
        (update(3, json!({})), "no task 3"),
        (call("task_list", json!({ "blockedBy": "1" })), r#"{"id":"2","subject":"Two""#),
        (update(1, json!({ "status": "deleted" })), "deleted"),
        (update(2, json!({ "status": "in_progress" })), r#""blockedBy":[]"#),
        (agent("STRANGER", json!({})), "Done."),
        (agent("x", json!({ "name": "leader" })), "not the leader's"),
    ];
    let project = Project::new(steps.iter().map(|step| step.0.clone()).collect());
    project.model.cast("STRANGER", [task("Mine"), call("team_delete", json!({}))]);
    assert_each_has(&project.results(), &steps.map(|step| step.1));
    assert_each_has(&project.model.results_of("STRANGER"), &["in no team", "A subagent cannot"]);
}

#[test]
fn a_teammate_only_reads_until_its_plan_is_approved() {
    let project = Project::new(vec![
        team(),
        agent("PLANNER", json!({ "name": "planner", "plan_mode_required": true })),
    ])
    .with(FILE, SOURCE);
    let plan = |text: &str| call("exit_plan_mode", json!({ "plan": text }));
    project.model.cast("PLANNER", [fix(), plan("A bad plan"), fix(), plan("A good plan"), fix()]);
    project.model.answer_with(|request| {
        let last = request["messages"].as_array()?.last()?["content"].as_str()?;
        let id = last.split([' ', '.']).find(|word| word.starts_with("plan-"))?;
        let action = if last.contains("good") { "approve" } else { "reject" };
        Some(call(
            "team_plan_approval",
            json!({ "request_id": id, "action": action, "message": "Says the leader" }),
        ))
    });
    project.results();
    assert_each_has(
        &project.model.results_of("PLANNER"),
        &["only read", "has your plan", "only read", "has your plan", "Edited"],
    );
    assert_has(project.model.requests_of("PLANNER")[2].to_string(), "Says the leader");
    assert_eq!(project.read(FILE), FIXED);
}

#[test]
fn a_shutdown_lets_a_teammate_wind_up_and_frees_its_tasks() {
    let gate = Gate::default();
    let busy = agent("BUSY", json!({ "name": "busy", "run_in_background": true }));
    let (project, mut editor) = desk(
        Profile::Helix,
        "yolo",
        vec![calls([team(), task("One"), teammate("idle"), busy]), teammate("idle")],
    );
    project.model.cast("IDLE", [update(1, json!({ "status": "in_progress" }))]);
    project.model.cast("BUSY", [say("Nearly.").pause(&gate), say("Wound up.")]);
    editor.ask("go");
    assert_has(&project.model.results()[4], "named idle already");
    assert_has(&project.model.results_of("IDLE")[0], r#""owner":"idle""#);

    let (shutdown, delete) =
        (|name: &str| call("request_shutdown", json!({ "to": name })), || call("team_delete", json!({})));
    project.model.extend([
        calls([shutdown("idle"), shutdown("busy"), call("task_list", json!({})), delete()]),
        say("Waiting."),
    ]);
    editor.ask("end it");
    assert_each_has(
        &project.model.results()[5..],
        &["has shut down", "will shut down", r#""status":"pending","owner":null"#, "busy is at work"],
    );
    project.model.extend([calls([call("list_agents", json!({})), delete()])]);
    gate.open();
    editor.until("the end", |_| project.model.results().len() == 11);
    assert_has(project.model.leaders_request().to_string(), "Wound up.");
    assert_each_has(&project.model.results()[9..], &["There are no agents", "has ended"]);
}
