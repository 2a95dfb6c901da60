//! Prompts that come due.

use crate::support::*;

fn schedule(prompt: &str, recurring: bool, durable: bool) -> Reply {
    call(
        "cron_create",
        json!({ "cron": "* * * * *", "prompt": prompt, "recurring": recurring, "durable": durable }),
    )
}

fn list() -> Reply {
    call("cron_list", json!({}))
}

#[test]
fn it_fires_between_runs_and_through_the_gate() {
    let project = Project::new(vec![schedule("x", true, true)]).with(FILE, SOURCE).with("notes", "private");
    project.results();
    // Both are overdue, so no test waits for the clock. One recurs in a year at most.
    let jobs = json!([
        { "id": "once", "cron": "0 0 1 1 *", "prompt": "tidy @notes", "due": 1, "expires": null },
        { "id": "yearly", "cron": "0 0 1 1 *", "prompt": "again", "due": 2, "expires": i64::MAX },
    ]);
    std::fs::write(
        project.state_file("schedules"),
        json!({ "version": 1, "project": "", "jobs": jobs }).to_string(),
    )
    .unwrap();
    let gate = Gate::default();
    project.model.extend([
        read("a").pause(&gate),
        say("First run over."),
        shell("touch ran"),
        say("Tidied."),
        list(),
    ]);
    let earlier = project.model.request_count();
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open(FILE);
    editor.prompt("go");
    poll(
        || "a prompt to come due".to_owned(),
        || {
            editor.command("emend.status", json!([]));
            editor
                .messages()
                .iter()
                .any(|status| status.contains("running") && status.ends_with("a prompt is due"))
        },
    );
    gate.open();
    editor.finish();
    assert_lacks(project.model.requests()[earlier + 1].to_string(), "is due");

    editor.approval("touch ran");
    editor.choose(FILE, "Reject");
    editor.finish();
    editor.finish();
    let request = project.model.leaders_request().to_string();
    assert!(
        request.contains("is due] tidy @notes")
            && request.contains("is due] again")
            && !request.contains("private")
    );
    assert_eq!((project.model.results()[2].lines().count(), project.has("ran")), (1, false));
}

#[test]
fn a_schedule_is_checked_listed_and_deleted() {
    let yearly = |durable: bool| {
        call("cron_create", json!({ "cron": "0 9 29 2 *", "prompt": "leap", "durable": durable }))
    };
    let bad = call("cron_create", json!({ "cron": "soon", "prompt": "x" }));
    let (project, mut editor) =
        desk(Profile::Helix, "default", vec![calls([bad, yearly(false), yearly(true), list()])]);
    editor.prompt("go");
    for title in ["Schedule a prompt", "Schedule a lasting prompt"] {
        editor.approval(title);
        editor.choose(FILE, "Allow");
    }
    editor.finish();
    assert_each_has(
        &project.model.results(),
        &["not five fields", "-02-29 09:00: leap", "Scheduled", "durable"],
    );
    let ids: Vec<String> = project.model.results()[3].lines().map(|line| line[..8].to_owned()).collect();

    editor.command("emend.stop", json!([ids[1]]));
    editor.message("Deleted the schedule");
    let delete = || call("cron_delete", json!({ "id": ids[0] }));
    project.model.extend([calls([delete(), delete(), list()])]);
    editor.prompt("clear");
    editor.approval("Delete the schedule");
    editor.choose(FILE, "Allow");
    editor.finish();
    assert_each_has(&project.model.results()[4..], &["Deleted", "no schedule", "Nothing is scheduled"]);
}

#[test]
fn a_stored_schedule_of_the_first_version_fires_in_just_one_window() {
    let project = Project::new(vec![schedule("x", true, true)]);
    assert_each_has(&project.results(), &["while emend is in use in an editor"]);
    std::fs::write(project.state_file("schedules"), include_str!("../../fixtures/schedules-v1.json"))
        .unwrap();
    let fired = || {
        project
            .model
            .requests()
            .iter()
            .filter(|request| request.to_string().contains("is due] Check the build"))
            .count()
    };
    project.results();
    assert_eq!(fired(), 0);

    let mut windows = [(); 2].map(|()| Editor::start(&project, Profile::Helix, json!({})));
    for editor in &mut windows {
        editor.prompt("hello");
    }
    windows.iter_mut().for_each(Editor::finish);
    poll(|| "it to fire".to_owned(), || fired() > 0);
    for editor in &mut windows {
        editor.command("emend.agents", json!([]));
        let list = editor.wait("the list", |editor| {
            Some(editor.sent("window/showDocument").first()?["uri"].as_str()?.to_owned())
        });
        assert!(
            editor.text(&list).contains("Plan the year") && !editor.text(&list).contains("Check the build")
        );
    }
    assert_eq!(fired(), 1);
}
