//! What `scripts/fuzz` tries on the parsers that are our own. Each takes any bytes, and panics at a fault.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use futures::FutureExt;
use serde_json::{Value, json};

use crate::api::{Action, Effect, Mode};
use crate::config::{Permissions, Rule};
use crate::context::mentions::parse::mentions_in;
use crate::permissions::{Decision, Gate};
use crate::providers::Delta;
use crate::providers::testing::{Heard, filtered, hear_chunks, model};
use crate::syntax::Language;
use crate::workspace::{Roots, Workspace};
use crate::{edits, sys};

/// Parts the fields of an input.
const SEPARATOR: char = '¦';

fn fields<const N: usize>(data: &[u8]) -> Option<[&str; N]> {
    str::from_utf8(data).ok()?.splitn(N, SEPARATOR).collect::<Vec<_>>().try_into().ok()
}

/// Reading always gets on, and any message can be written and read again.
pub fn frames(mut data: &[u8]) {
    let mut left = data.len();
    while let Some(Ok(frame)) = sys::frames::read(&mut data).now_or_never() {
        assert!(std::mem::replace(&mut left, data.len()) > data.len());
        if let Ok(message) = frame {
            let mut bytes = Vec::new();
            assert!(matches!(sys::frames::write(&mut bytes, &message).now_or_never(), Some(Ok(()))));
            let again = sys::frames::read(&mut &bytes[..]).now_or_never().unwrap().unwrap().unwrap();
            assert_eq!(without_floats(again), without_floats(message));
        }
    }
}

/// Reading a float may round it.
fn without_floats(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_floats).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, value)| (name, without_floats(value))).collect()
        }
        _ if value.is_f64() => Value::Null,
        _ => value,
    }
}

/// In each protocol, a stream of text gives the same reply however it is cut.
pub fn streams(data: &[u8]) {
    for protocol in ["chat-completions", "responses", "anthropic", "gemini"] {
        let model = model(protocol);
        let [whole, cut] = [data.len().max(1), 7].map(|size| hear_chunks(&model, data.chunks(size)));
        let is_complete = |heard: &Heard| matches!(heard.end, Some(Ok(_)));
        assert_eq!(is_complete(&whole), is_complete(&cut));
        assert!(!is_complete(&whole) || (whole.calls(), whole.text) == (cut.calls(), cut.text));
    }
}

/// Text gives the same calls and words however it is cut.
pub fn text_calls(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let whole = filtered([Delta::Text(text.into())]);
    let cut = filtered(text.chars().map(|character| Delta::Text(character.into())));
    assert_eq!((whole.calls(), whole.text.trim()), (cut.calls(), cut.text.trim()));
}

/// A rule, and a command or a path. Whatever it takes the rule to allow, the rule denies when it is in both lists.
pub fn rules(data: &[u8]) {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| std::env::temp_dir().join("emend-no-such-project"));
    let Some((Ok(rule), call)) = fields(data).map(|[rule, call]| (Rule::parse(rule), call)) else { return };
    // A pattern with one of these could have the gate list this machine's folders.
    if call.contains(['*', '?', '[']) && (call.contains(['/', '~']) || call.contains("cd")) {
        return;
    }
    let decide = |tool: &str, effect: &Effect, allow: Vec<Rule>, deny: Vec<Rule>| {
        let gate = Gate::new(Workspace::new(Roots::new(Vec::new(), ROOT.clone()), None));
        gate.configure(Mode::Default, Permissions { allow, deny, ..Permissions::default() });
        gate.decide(tool, &json!({}), &Action::new(String::new(), effect.clone()))
    };
    let command = Effect::Command { command: call.to_owned(), directory: ROOT.clone() };
    let read = |folder: &Path| ("read_file", Effect::Read { paths: vec![folder.join(call)] });
    for (tool, effect) in [("run_shell_command", command), read(&ROOT), read(Path::new("/no-such-place"))] {
        let is_allowed = |allow| matches!(decide(tool, &effect, allow, Vec::new()), Decision::Allow);
        if is_allowed(vec![rule.clone()]) && !is_allowed(Vec::new()) {
            assert!(matches!(
                decide(tool, &effect, vec![rule.clone()], vec![rule.clone()]),
                Decision::Deny(_)
            ));
        }
    }
}

/// A file, and the old and the new text. An edit that lands can be shown, is the same below a new line, and
/// if it is exact is a plain replacement.
pub fn matcher(data: &[u8]) {
    let Some([file, old, new]) = fields(data) else { return };
    let is_plain = [file, old, new].iter().all(|text| !text.contains(['\r', '\u{feff}']));
    for all in [false, true] {
        match edits::replace(
            file.into(),
            old,
            new,
            edits::Options { all, grammar: Some(&Language::JavaScript), hunk: None },
        ) {
            Ok(edits::Replacement { patch, count, level, .. }) => {
                let result = patch.result();
                assert!(all || count == 1);
                assert!(result == file || !patch.diff().is_empty());
                let moved = patch.moved_onto(format!("{SEPARATOR}\n{file}").into());
                assert_eq!(moved.map(|moved| moved.result()), Some(format!("{SEPARATOR}\n{result}")));
                if is_plain && level.to_string() == "exact" && file.find(old) == file.rfind(old) {
                    let replaced = file.replacen(old, new, 1);
                    assert_eq!(result.trim_end_matches('\n'), replaced.trim_end_matches('\n'));
                }
            }
            Err(refusal) => assert!(!refusal.to_string().is_empty()),
        }
    }
}

/// A patch reads the same with a BOM and CRLF, and each of its files has a name.
pub fn patches(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let sections = edits::envelope::parse(text);
    if !text.contains(['\r', '\u{feff}']) {
        assert_eq!(sections, edits::envelope::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    }
    assert!(sections.iter().flatten().all(|section| !section.path.is_empty()));
}

/// A line of words before a prompt changes none of its mentions, and each reading of one is a start of it.
pub fn mentions(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let found = mentions_in(text);
    assert_eq!(found, mentions_in(&format!("Look here:\n{text}")));
    for mention in &found {
        for (name, lines) in mention.readings() {
            assert!(mention.word.starts_with(name) && lines.is_none_or(|lines| !lines.is_empty()));
        }
    }
}

#[test]
fn patches_and_mentions_hold_for_any_mix_of_their_marks() {
    let pieces = "\n|\n|\n|*** Add File: |*** Update File: |*** Delete File: |*** Move to: |*** End of File|@@|+|-| |a.py|é|\
        @|@|\"|:|#L|1|99999999999|–|\\|'|，|```|(|/";
    let pieces = pieces.split('|').collect::<Vec<_>>();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14)).filter_map(|_| random.choice(&pieces).copied()).collect();
        mentions(text.as_bytes());
        patches(format!("*** Begin Patch\n{text}\n*** End Patch").as_bytes());
    }
}

#[test]
fn any_mix_of_tags_reads_the_same_however_it_is_cut() {
    let pieces = "<think>|</think>|<th|</thin|<tool_call>|</tool_call>|<function=f>|</function>|<parameter=a>|</parameter>|\
        <invoke name=\"f\">|</invoke>|<function_calls>|{\"name\":\"f\",\"arguments\":{}}|`|```|~~~|\n|\n|\r\n| |    |é|<|>|\\";
    let pieces = pieces.split('|').collect::<Vec<_>>();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let text: String = (0..random.usize(..12)).filter_map(|_| random.choice(&pieces).copied()).collect();
        text_calls(text.as_bytes());
    }
}

#[test]
fn the_seeds_and_what_has_been_found_pass() {
    let targets = [
        ("frames", frames as fn(&[u8])),
        ("streams", streams),
        ("text_calls", text_calls),
        ("rules", rules),
        ("matcher", matcher),
        ("patches", patches),
        ("mentions", mentions),
    ];
    for (name, target) in targets {
        for seed in std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            target(&std::fs::read(seed.unwrap().path()).unwrap());
        }
    }
}
