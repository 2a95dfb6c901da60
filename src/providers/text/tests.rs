use serde_json::json;

use super::*;
use crate::providers::testing::{Heard, filtered};

const CALL: &str = "<tool_call>\n<function=f>\n<parameter=text>\na\n</parameter>\n</function>\n</tool_call>";
const MADE: &str = r#"f {"text":"a"}"#;

/// Filters the text, and checks that the result is the same however the text is cut.
#[track_caller]
fn hear(text: &str) -> Heard {
    let heard = filtered(text.chars().map(|character| Delta::Text(character.into())));
    for (at, _) in text.char_indices() {
        assert_eq!(
            filtered([&text[..at], &text[at..]].map(|half| Delta::Text(half.into()))),
            heard,
            "cut at {at}"
        );
    }
    heard
}

#[track_caller]
fn check(text: &str, said: &str, calls: &[&str]) {
    let heard = hear(text);
    assert_eq!(heard.calls(), calls);
    assert_eq!(heard.text, said);
}

#[test]
fn each_format_gives_a_call_and_leaves_the_prose() {
    for written in [
        CALL,
        &CALL["<tool_call>\n".len()..],
        CALL.trim_end_matches("\n</tool_call>"),
        &CALL.replace('\n', "\r\n"),
        &CALL.replace('\n', ""),
        "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"text\": \"a\"}}\n</tool_call>",
        "<tool_call>f\n<arg_key>text</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
        r#"<tool_call>{"arguments": "{\"text\":\"a\"}", "name": "f"}"#,
        "<minimax:tool_call>\n<invoke name=\"f\">\n<parameter name=\"text\">a</parameter>\n</invoke>\n</minimax:tool_call>",
    ] {
        check(&format!("If a < b, `go`.\n{written}\n"), "If a < b, `go`.\n", &[MADE]);
        check(&format!("{written}\nThen é.\n{written}"), "Then é.\n", &[MADE, MADE]);
    }
}

#[test]
fn bare_json_and_an_undeclared_name_give_calls() {
    check("{ \"name\": \"f\", \"arguments\": {\"text\": \"a\"}}\n", "", &[MADE]);
    check(&CALL.replace("=f>", "=g>"), "", &[r#"g {"text":"a"}"#]);
}

#[test]
fn values_are_typed_by_the_schema_and_keep_their_indentation() {
    let parameters =
        [("text", "  5\n\n"), ("count", "5"), ("all", "True"), ("list", "[\"a\"]"), ("kind", "null")];
    let body: String =
        parameters.map(|(name, value)| format!("<parameter={name}>\n{value}\n</parameter>\n")).concat();
    let typed = json!({ "text": "  5\n\n", "count": 5, "all": true, "list": ["a"], "kind": "null" });
    check(&format!("<function=f>\n{body}</function>"), "", &[&format!("f {typed}")]);
    check(&CALL.replace("\na\n", "\n```\n</think>\n"), "", &[r#"f {"text":"```\n</think>"}"#]);
}

#[test]
fn a_call_that_is_shown_is_text() {
    for text in [
        format!("So:\n```xml\n{CALL}\n```\n"),
        format!("So: ```\n{CALL}\n```"),
        format!("1. So:\n   ~~~\n   {CALL}"),
        format!("````\n```\n{CALL}\n```\n````"),
        format!("```\n```xml\n{CALL}"),
        format!("> ```\n> {CALL}"),
        format!("Write `{}` there.", CALL.replace('\n', "")),
        format!("Write `{CALL}` there."),
        format!("```python\n    ```\n{CALL}\n    ```\n```"),
        format!("```\n> ```\n{CALL}"),
        format!("So:\n\n    {}", CALL.replace('\n', "\n    ")),
        r#"{"name": "Ada", "arguments": {}, "age": 36}"#.to_owned(),
        r#"{"name": "f", "arguments": {}} is one."#.to_owned(),
        "The <tool_call> tag, <think> and </think>, and <function".to_owned(),
    ] {
        check(&text, &text, &[]);
    }
    check(&format!("```\n{CALL}\n```\n{CALL}"), &format!("```\n{CALL}\n```\n"), &[MADE]);
    check(&format!("{CALL}\n```\n{CALL}\n```"), &format!("```\n{CALL}\n```"), &[MADE]);
    check(&format!("In a ``` fence.\n{CALL}"), "In a ``` fence.\n", &[MADE]);
    check(&format!("```a``` and ` b\n{CALL}"), "```a``` and ` b\n", &[MADE]);
}

#[test]
fn an_ambiguous_or_unfinished_call_is_refused() {
    for value in [
        "a</parameter>b",
        "a\n</parameter>\n<parameter=text>\nb",
        "a\n</parameter>\n</function>\n</tool_call>\nb",
        "a\n<parameter=count>\n1",
        CALL,
    ] {
        check(&CALL.replacen("\na\n", &format!("\n{value}\n"), 1), "", &["f refused"]);
    }
    check(
        "<tool_call>f<arg_key>text</arg_key><arg_value>a</arg_value>b</arg_value></tool_call>",
        "",
        &["f refused"],
    );
    check("<function=f>\n<parameter=text>\nhalf", "", &["f refused"]);
    check(r#"<tool_call>{"name": "f", "arguments": {"te"#, "", &["f refused"]);
}

#[test]
fn a_call_that_the_server_also_parsed_runs_once() {
    let real = ToolCall { id: "1".into(), name: "f".into(), ..ToolCall::default() };
    assert_eq!(filtered([Delta::Text(CALL.into()), real.into()]).calls(), ["1 f"]);
}

#[test]
fn think_blocks_are_reasoning_and_hold_no_calls() {
    for (text, reasoning, said) in [
        ("\n<think>a < b</think>\n\n  c".to_owned(), "a < b".to_owned(), "  c"),
        ("<think>cut </thi".to_owned(), "cut </thi".to_owned(), ""),
        ("a\n</think>\n\nc".to_owned(), "a\n".to_owned(), "c"),
        (format!("Do {CALL} or not.</think>c"), "Do or not.".to_owned(), "c"),
        (format!("<think>{CALL}</think>c"), CALL.to_owned(), "c"),
        (format!("a\n{CALL}\n</think>c"), "a\n".to_owned(), "c"),
    ] {
        let heard = hear(&text);
        assert_eq!((heard.calls().len(), heard.reasoning, &*heard.text), (0, reasoning, said));
    }
    check(&format!("<think>```</think>{CALL}"), "", &[MADE]);
}

#[test]
fn any_text_gives_the_same_however_it_is_cut() {
    let pieces = [
        CALL,
        "<think>",
        "</think>",
        "<",
        "`",
        "```",
        "\n",
        " ",
        "é",
        "<function=f>",
        "</function>",
        "<tool_call>",
        "{",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        hear(&(0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>());
    }
}
