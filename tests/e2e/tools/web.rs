//! `web_fetch` and `web_search`, against a server on loopback. Other addresses are judged in unit tests alone.

use crate::support::*;

fn fetch(url: &str) -> Reply {
    call("web_fetch", json!({ "url": url, "prompt": "what does it say?" }))
}

fn redirect(to: &str) -> Reply {
    Reply::page(302, "text/plain", b"").header("location", to)
}

/// A site that the rules open, and one that they do not.
fn sites(rules: &str) -> (Project, Model, Model) {
    let open = Model::new(Vec::new());
    let closed = Model::new(Vec::new());
    let rule = format!("'WebFetch({})'", open.origin());
    (
        Project::new(Vec::new()).with(CONFIG, format!("[permissions]\n{}", rules.replace("{}", &rule))),
        open,
        closed,
    )
}

#[test]
fn a_page_comes_as_markdown_and_what_is_no_page_is_named() {
    let (project, site, _) = sites("allow = [{}]");
    site.route("/old", redirect("/page"));
    site.route(
        "/page",
        Reply::page(
            200,
            "text/html; charset=latin1",
            b"<script>no()</script><h1>Caf\xe9</h1><p>A <a href='/b'>link</a>&#44; <code>code</code>",
        ),
    );
    site.route("/zip", Reply::page(200, "application/zip", b"PK"));
    site.route("/huge", Reply::page(200, "text/plain", &vec![b'a'; 6 << 20]));
    for _ in 0..12 {
        site.route("/loop", redirect("/loop"));
    }
    project.model.extend(
        ["/old", "/zip", "/huge", "/loop", "/none"].map(|path| fetch(&(site.origin().to_owned() + path))),
    );
    project.model.extend([fetch("file:///etc/hostname")]);
    project.run(&[]);
    let expected = [
        "/page:\n\n# Café\n\nA [link](/b), `code`",
        "application/zip",
        "limit of 5 MiB",
        "more than 10",
        "404",
        "must start with http",
    ];
    assert_each_has(&project.model.results(), &expected);
    assert_lacks(&project.model.results()[0], "no()");
}

#[test]
fn a_private_address_is_closed_in_every_mode_and_by_way_of_a_redirect() {
    let (project, site, closed) = sites("allow = ['WebFetch', {}]");
    site.route("/", redirect(closed.origin()));
    project.model.extend([fetch(closed.origin()), fetch(site.origin())]);
    assert_each_has(&project.results(), &["127.0.0.1 is a private address"; 2]);
    assert_eq!((site.visits().len(), closed.visits().len()), (1, 0));
}

#[test]
fn an_approval_is_for_one_host_and_a_denied_host_is_closed_to_curl() {
    let (project, site, other) = sites("allow = ['WebFetch(127.0.0.1)']\nask = ['WebFetch']");
    site.route("/", redirect(other.origin()));
    project.model.extend([fetch(site.origin())]);
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open(FILE);
    editor.prompt("go");
    editor.approval(&format!("Fetch {}", site.origin()));
    assert!(site.visits().is_empty());
    editor.choose(FILE, "Allow");
    editor.finish();
    assert_has(&project.model.results()[0], "That is another host");
    assert!(other.visits().is_empty());

    let (project, site, _) = sites("deny = [{}]");
    project.model.extend([shell(&format!("curl -s {}/a", site.origin()))]);
    assert_has(&project.results()[0], "the rule WebFetch(");
}

#[test]
fn a_search_goes_to_the_configured_service_with_the_query_as_text() {
    let search = || call("web_search", json!({ "query": "a&b=é" }));
    let project = Project::new(vec![search(), say("."), search(), say("."), search(), search()])
        .with_variable("SEARCH_KEY", "k-0123456789");
    assert_has(&project.results()[0], "No search service");
    assert_lacks(&project.model.messages("system")[0], "web_search");

    let service = Model::new(Vec::new());
    project.write(
        CONFIG,
        format!("[webSearch]\nurl = '{}/s?format=json'\nheaders.X-Token = '$SEARCH_KEY'", service.origin()),
    );
    project.run(&[]);
    assert!(service.visits().is_empty());
    let found = json!({ "web": { "results": [{ "title": "T", "url": "https://example.com", "description": "D\nd" }] } });
    service.route("/s?format=json&q=a%26b%3D%C3%A9", Reply::json(200, found));
    let results = project.results();
    assert_eq!(results[0], "T\nhttps://example.com\nD d");
    assert_has(&results[1], "answered 404");
    assert_has(&service.visits()[0], "x-token: k-0123456789");

    project.write(CONFIG, format!("webSearch = {{ url = '{}/p', method = 'post' }}", service.origin()));
    service.route("/p", Reply::json(200, json!({ "results": [] })));
    project.model.extend([search()]);
    assert_eq!((&*project.results()[0], &*service.forms()[2]), ("No results.", r#"{"query":"a&b=é"}"#));
}
