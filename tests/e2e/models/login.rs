//! `emend login`: the device flow, the browser's, the token's file, and its renewal.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use sha2::{Digest, Sha256};

use crate::support::browser::{Fields, WaitingLogin, fields_of};
use crate::support::*;

const SETTINGS: &str = "[models.work]\nbaseUrl = '{url}'\n\
    oauth = { deviceUrl = '{origin}/device', tokenUrl = '{origin}/token', clientId = 'a&b', scope = 'chat more' }";
const WORK: &[&str] = &["--model", "work"];

fn service(script: Vec<Reply>, answers: Vec<Reply>) -> Project {
    let project = Project::new(script).with_config(SETTINGS);
    let device = json!({ "device_code": "dev", "user_code": "AB\u{1b}CD", "verification_uri": "https://example.com/go", "interval": 0 });
    project.model.route("/device", Reply::json(200, device));
    for answer in answers {
        project.model.route("/token", answer);
    }
    project
}

fn refusal(error: &str) -> Reply {
    Reply::json(400, json!({ "error": error }))
}

fn grant(access: &str, refresh: Option<&str>, seconds: u64) -> Reply {
    Reply::json(200, json!({ "access_token": access, "refresh_token": refresh, "expires_in": seconds }))
}

fn forms(project: &Project) -> Vec<Fields> {
    project.model.forms().iter().map(|form| fields_of(form)).collect()
}

#[test]
fn a_login_waits_for_the_user_proves_itself_and_keeps_its_token_private() {
    let project = service(Vec::new(), vec![refusal("authorization_pending"), grant("token-one", None, 3600)]);
    assert_has(project.run(WORK).stderr, "You are not logged in. Run `emend login work`.");
    let ran = project.invoke(&["login"]);
    assert_has(&ran.stdout, "Open https://example.com/go and enter or confirm the code AB\\u{1b}CD");
    assert_lacks(ran.stdout + &ran.stderr, "token-one");

    let [start, _, poll] = &forms(&project)[..] else { panic!("{:?}", project.model.forms()) };
    let challenge = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&poll["code_verifier"]));
    assert_eq!(
        [&start["client_id"], &start["scope"], &start["code_challenge_method"]],
        ["a&b", "chat more", "S256"]
    );
    assert_eq!((&start["code_challenge"], poll["code_verifier"].len()), (&challenge, 43));
    assert_eq!(
        [&poll["grant_type"], &poll["device_code"]],
        ["urn:ietf:params:oauth:grant-type:device_code", "dev"]
    );
    assert_eq!(project.state_file("logins").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    project.run(WORK);
    assert_has(project.model.headers(), "authorization: bearer token-one");
    assert_eq!(project.invoke(&["logout", "work"]).stdout, "Logged out for work.\n");
    assert_has(project.run(WORK).stderr, "not logged in");
}

#[test]
fn a_token_is_renewed_when_it_ends_or_is_refused() {
    let answers = vec![
        grant("one", Some("r1"), 5),
        grant("two", Some("r2"), 3600),
        grant("three", None, 3600),
        refusal("invalid_grant"),
    ];
    let project =
        service(vec![say("A."), Reply::error(401, "old"), say("B."), Reply::error(401, "old")], answers);
    project.invoke(&["login", "work"]);
    for token in ["two", "three"] {
        assert_eq!(project.run(WORK).code, Some(0));
        assert_has(project.model.headers(), &format!("bearer {token}"));
    }
    assert_has(project.run(WORK).stderr, "The login has expired (invalid_grant). Run `emend login work`.");
    assert_eq!(
        forms(&project)[2..].iter().map(|form| &form["refresh_token"]).collect::<Vec<_>>(),
        ["r1", "r2", "r2"]
    );
}

#[test]
fn servers_that_start_together_renew_a_token_once() {
    let project = service(Vec::new(), vec![grant("one", Some("r1"), 0), grant("two", Some("r2"), 3600)]);
    project.invoke(&["login"]);
    let codes = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| project.run(WORK).code)).map(|run| run.join().unwrap())
    });
    assert_eq!((codes, forms(&project).len()), ([Some(0); 4], 3));
}

#[test]
fn a_login_that_fails_says_why() {
    for (error, expected) in [
        ("access_denied", "access was denied"),
        ("expired_token", "has expired"),
        ("invalid_client", "invalid_client"),
    ] {
        let ran = service(Vec::new(), vec![refusal(error)]).invoke(&["login"]);
        assert_eq!(ran.code, Some(1));
        assert_has(ran.stderr, expected);
    }
    assert_has(Project::new(Vec::new()).invoke(&["login"]).stderr, "scripted has no login. Set model.oauth");
}

#[test]
fn a_file_of_version_1_opens_and_a_newer_one_is_left_alone() {
    let project = service(Vec::new(), vec![grant("one", None, 3600)]);
    project.invoke(&["login"]);
    let file = project.state_file("logins");
    let stored = include_str!("../../fixtures/login-v1.json");
    std::fs::write(&file, stored).unwrap();
    project.run(WORK);
    assert_has(project.model.headers(), "bearer stored-access");
    std::fs::write(&file, stored.replace("\"version\": 1", "\"version\": 2")).unwrap();
    assert_has(project.run(WORK).stderr, "from a newer emend");
    assert_has(std::fs::read_to_string(file).unwrap(), "stored-refresh");
}

const PLAN_SCOPE: &str = "openid chatgpt.tokens.use.direct";

fn chatgpt() -> Project {
    Project::new(Vec::new()).with_config(&format!(
        "[models.plan]\nprovider = 'chatgpt'\nbaseUrl = '{{url}}'\nmaxOutputTokens = 9\n[models.plan.oauth]\n\
         authorizeUrl = '{{origin}}/authorize'\ntokenUrl = '{{origin}}/token'\nclientId = 'dynamic_agent_client'\n\
         scope = '{PLAN_SCOPE}'\nresource = 'https://api.example/v1'"
    ))
}

fn grant_for_plan(nonce: &str, scope: &str) -> Reply {
    let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(json!({ "nonce": nonce }).to_string());
    let id_token = format!("head.{claims}.signature");
    Reply::json(
        200,
        json!({ "access_token": "a1", "refresh_token": "r1", "expires_in": 0, "scope": scope, "id_token": id_token }),
    )
}

#[test]
fn signing_in_with_chatgpt_registers_once_and_sends_what_a_plan_takes() {
    let project = chatgpt();
    let login = WaitingLogin::start(&project, "plan");
    let asked = login.asked.clone();
    assert_has(login.redirect("state=guessed&code=stolen&client_id=theirs"), "400 Bad Request");
    project.model.route("/token", grant_for_plan(&asked["nonce"], PLAN_SCOPE));
    assert_has(login.finish("code=c1&client_id=issued"), "Logged in for plan");
    project.model.route("/token", grant("token-two", None, 3600));
    assert_eq!(project.run(&["--model", "plan"]).code, Some(0));

    let [exchange, renewal] = &forms(&project)[..] else { panic!("{:?}", project.model.forms()) };
    let challenge =
        base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&exchange["code_verifier"]));
    assert_eq!(
        [&exchange["code"], &exchange["redirect_uri"], &challenge],
        ["c1", &asked["redirect_uri"], &asked["code_challenge"]]
    );
    for form in [exchange, renewal] {
        assert_eq!([&form["client_id"], &form["resource"]], ["issued", "https://api.example/v1"]);
    }
    let request = &project.model.requests()[0];
    assert!(
        request["tools"].is_null()
            && request["max_output_tokens"].is_null()
            && request["input"][0]["tools"].is_array()
    );
    assert_has(project.model.headers(), "bearer token-two");

    let again = WaitingLogin::start(&project, "plan");
    assert_eq!(
        [&again.asked["client_id"], &again.asked["ext_agent_host_id"]],
        ["issued", &asked["ext_agent_host_id"]]
    );
    assert_has(again.finish("error=access_denied"), "access_denied");
}

#[test]
fn a_sign_in_for_another_login_or_without_the_plan_is_not_stored() {
    for (is_own_nonce, scope, problem) in
        [(false, PLAN_SCOPE, "another login"), (true, "openid", "ChatGPT plan")]
    {
        let project = chatgpt();
        let login = WaitingLogin::start(&project, "plan");
        project.model.route(
            "/token",
            grant_for_plan(if is_own_nonce { &login.asked["nonce"] } else { "other" }, scope),
        );
        assert_has(login.finish("code=c1&client_id=issued"), problem);
        assert_has(project.run(&["--model", "plan"]).stderr, "You are not logged in");
    }
}

#[test]
fn an_installations_id_of_version_1_is_used() {
    let project = chatgpt();
    WaitingLogin::start(&project, "plan").finish("error=cancelled");
    std::fs::write(project.state_file("logins"), include_str!("../../fixtures/login-host-v1.json")).unwrap();
    let login = WaitingLogin::start(&project, "plan");
    assert_eq!(login.asked["ext_agent_host_id"], "urn:uuid:3f2b8c1e-5a47-4d09-9b6e-7c1d2e3f4a5b");
    login.finish("error=cancelled");
}
