//! The log that users attach to a report.

use crate::support::*;

#[test]
fn it_follows_a_run_and_holds_no_key_and_no_text_of_a_file() {
    let busy = Reply::error(503, &format!("busy for {KEY}")).header("retry-after", "0");
    let project = Project::new(vec![busy, read(FILE), fix(), shell("touch μ😀")])
        .with(FILE, SOURCE)
        .with_variable("EMEND_LOG", "trace");
    project.run(&["--mode", "auto-edit", "--session-id", "mine"]);
    assert_has(project.invoke(&["doctor"]).stdout, "~/.local/state/emend/logs");

    let files = std::fs::read_dir(project.home.join(".local/state/emend/logs")).unwrap();
    let log: String = files.map(|file| project.peek(file.unwrap().path())).collect();
    for part in [
        "conversation{id=mine}:run:call{id=2 tool=\"edit\"}",
        "retrying",
        "applied an edit",
        "decision=\"ask\"",
        "outcome=\"unattended\"",
    ] {
        assert_has(&log, part);
    }
    for part in [KEY, "w * h", "μ😀"] {
        assert_lacks(&log, part);
    }
}
