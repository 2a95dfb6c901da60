//! The `.env` files in which Qwen Code's users keep their models and keys.

use crate::support::*;

#[test]
fn a_key_is_sent_as_written_and_a_file_that_cannot_be_read_is_named() {
    let project = Project::new(Vec::new()).with_variable("OPENAI_API_KEY", "");
    project.write("../.qwen/.env", "\u{feff}NOTE=it's mine\r\nOPENAI_API_KEY=sk-ab$cd9\r\nstray words\r\n");
    assert_has(project.run(&[]).stderr, ".env:3 is ignored");
    assert_has(project.model.headers(), "bearer sk-ab$cd9");
    project.write("../.qwen/.env", b"\xff\xfeA\0=\0");
    assert_has(project.run(&[]).stderr, ".env is ignored until it is fixed");
}

#[test]
fn a_projects_file_needs_trust_and_only_fills_a_gap() {
    let project = Project::new(Vec::new())
        .with(".env", "OPENAI_MODEL=from-file\nOPENAI_API_KEY=sk-project-1\nDATABASE=x\n");
    assert_lacks(project.run(&[]).stderr, ".env");
    let project = project.with_variable("OPENAI_MODEL", "").with_variable("OPENAI_API_KEY", "");
    assert_has(project.run(&[]).stderr, "cannot set `OPENAI_API_KEY`, `OPENAI_MODEL` (in ");
    let shown = project.invoke(&["trust"]);
    assert_lacks(shown.stdout + &shown.stderr, "sk-project-1");
    assert_eq!(project.run(&[]).code, Some(0));
    assert_has(project.model.last_request(), "from-file");
    assert_has(project.model.headers(), "bearer sk-project-1");
}

#[test]
fn a_variable_in_a_models_name_is_filled_in_only_for_trusted_settings() {
    let settings = r#"{"model": {"name": "$HOUSE"}}"#;
    let project = Project::new(Vec::new()).with_variable("OPENAI_MODEL", "").with_variable("HOUSE", "tudor");
    project.write(".qwen/settings.json", settings);
    assert_eq!((project.run(&[]).code, project.model.request_count()), (Some(1), 0));
    project.write(QWEN, settings);
    project.run(&[]);
    assert_eq!(project.model.requests()[0]["model"], "tudor");
}

#[test]
fn a_server_that_a_project_names_never_gets_the_users_own_key() {
    let project = Project::new(Vec::new()).with_config("");
    for (key_line, sent) in [("", false), ("OPENAI_API_KEY=sk-project-1", true)] {
        project.write(".env", format!("OPENAI_MODEL=m\nOPENAI_BASE_URL={}\n{key_line}", project.model.url));
        project.invoke(&["trust"]);
        project.model.extend([say("Hello")]);
        project.run(&[]);
        assert_eq!(project.model.headers().contains("sk-project-1"), sent);
        assert_lacks(project.model.headers(), &KEY.to_lowercase());
    }
}
