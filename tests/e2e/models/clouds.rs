//! Each cloud gets its own path and its own kind of key.

use crate::support::*;

#[test]
fn each_cloud_is_reached_as_it_documents() {
    const VERTEX: &str = "/v1/projects/p/locations/global";
    let bearer = "authorization: bearer cloud-key-1";
    for (provider, base, name, path, key_line) in [
        ("azure", "", "gpt-6.2-sol", "/openai/v1/responses", bearer),
        ("azure", "", "claude-sonnet-5-5", "/anthropic/v1/messages", "x-api-key: cloud-key-1"),
        ("bedrock", "", "anthropic.claude-sonnet-5-5", "/anthropic/v1/messages", bearer),
        ("bedrock", "", "openai.gpt-oss-120b", "/openai/v1/chat/completions", bearer),
        (
            "vertex",
            VERTEX,
            "gemini-3.8-flash",
            "/publishers/google/models/gemini-3.8-flash:streamgeneratecontent",
            bearer,
        ),
        (
            "vertex",
            VERTEX,
            "claude-sonnet-5-5",
            "/publishers/anthropic/models/claude-sonnet-5-5:streamrawpredict",
            bearer,
        ),
    ] {
        let project = Project::new(vec![read(FILE)])
            .with(FILE, SOURCE)
            .with_config(&format!(
                "[model]\nprovider = '{provider}'\nname = '{name}'\nbaseUrl = '{{origin}}{base}'"
            ))
            .with_variable("AZURE_OPENAI_API_KEY", "cloud-key-1")
            .with_variable("AWS_BEARER_TOKEN_BEDROCK", "cloud-key-1");
        project.write_program("../bin/gcloud", "echo cloud-key-1");
        let search_path = format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());
        let project = project.with_variable("PATH", &search_path);
        let ran = project.run(&[]);
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        let head = project.model.headers();
        assert!(
            head.contains(&format!("{base}{path}")) && head.contains(key_line) && !head.contains(KEY),
            "{head}"
        );
    }
}

#[test]
fn a_clouds_address_comes_from_its_usual_variables() {
    for (provider, variable, value, host) in [
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://mine.invalid", "mine.invalid"),
        ("bedrock", "AWS_REGION", "eu-west-1", "bedrock-runtime.eu-west-1.amazonaws.com"),
        ("vertex", "GOOGLE_CLOUD_PROJECT", "p", "aiplatform.googleapis.com"),
    ] {
        let config = format!("[models.cloud]\nprovider = '{provider}'\nkeyCommand = 'echo k'");
        let project = Project::new(Vec::new()).with(CONFIG, config);
        assert_has(project.invoke(&["doctor"]).stdout, &format!("Set {variable} or models.cloud.baseUrl"));
        assert_has(
            project.with_variable(variable, value).invoke(&["doctor"]).stdout,
            &format!("cloud at {host}"),
        );
    }
}
