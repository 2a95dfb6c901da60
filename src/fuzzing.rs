//! What `scripts/fuzz` tries on the parsers that are our own. Each takes any bytes, and panics at a fault.

use std::path::PathBuf;
use std::sync::LazyLock;

use futures::FutureExt;
use serde_json::json;

use crate::config::{Permissions, Rule};
use crate::permissions::{Decision, Gate};
use crate::protocol::{Action, Effect, Mode};
use crate::providers::Delta;
use crate::providers::testing::{Heard, filtered, hear_chunks, model};
use crate::workspace::{Roots, Workspace};
use crate::{edits, lsp};

/// Parts the fields of an input.
const SEPARATOR: char = '¦';

fn fields<const N: usize>(data: &[u8]) -> Option<[&str; N]> {
    str::from_utf8(data).ok()?.splitn(N, SEPARATOR).collect::<Vec<_>>().try_into().ok()
}

/// Reading always gets on, and any message can be written and read again.
pub fn frames(mut data: &[u8]) {
    let mut left = data.len();
    while let Some(Ok(frame)) = lsp::frames::read(&mut data).now_or_never() {
        assert!(std::mem::replace(&mut left, data.len()) > data.len());
        if let Ok(message) = frame {
            let mut bytes = Vec::new();
            assert!(matches!(lsp::frames::write(&mut bytes, &message).now_or_never(), Some(Ok(()))));
            assert!(matches!(lsp::frames::read(&mut &bytes[..]).now_or_never(), Some(Ok(Ok(_)))));
        }
    }
}

/// In each protocol, a stream of text gives the same reply however it is cut.
pub fn streams(data: &[u8]) {
    for protocol in ["chat-completions", "responses", "anthropic", "gemini"] {
        let model = model(protocol);
        let [whole, cut] = [data.len().max(1), 7].map(|size| hear_chunks(&model, data.chunks(size)));
        let is_complete = |heard: &Heard| matches!(heard.end, Some(Ok(_)));
        assert!(
            !(is_complete(&whole) && is_complete(&cut))
                || (whole.calls(), whole.text) == (cut.calls(), cut.text)
        );
    }
}

/// Text gives the same calls however it is cut.
pub fn text_calls(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let whole = filtered([Delta::Text(text.into())]);
    assert_eq!(whole.calls(), filtered(text.chars().map(|character| Delta::Text(character.into()))).calls());
}

/// A rule, and a command or a path. What one list denies, the same rule in another never allows.
pub fn rules(data: &[u8]) {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| std::env::temp_dir().join("emend-no-such-project"));
    let Some((Ok(rule), call)) = fields(data).map(|[rule, call]| (Rule::parse(rule), call)) else { return };
    // A pattern with one of these could have the gate list this machine's folders.
    if call.contains(['*', '?', '[']) && call.contains(['/', '~']) || call.contains("cd") {
        return;
    }
    let decide = |tool: &str, effect: &Effect, allow: Vec<Rule>, deny: Vec<Rule>| {
        let gate = Gate::new(Workspace::new(Roots::new(Vec::new(), ROOT.clone()), None));
        gate.configure(Mode::Default, Permissions { allow, deny, ..Permissions::default() });
        matches!(gate.decide(tool, &json!({}), &Action::new(String::new(), effect.clone())), Decision::Allow)
    };
    let command = Effect::Command { command: call.to_owned(), directory: ROOT.clone() };
    for (tool, effect) in
        [("run_shell_command", command), ("read_file", Effect::Read { paths: vec![ROOT.join(call)] })]
    {
        if decide(tool, &effect, vec![rule.clone()], vec![rule.clone()]) {
            assert!(decide(tool, &effect, Vec::new(), Vec::new()));
        }
    }
}

/// A file, and the old and the new text. An edit that lands can be shown, and is the same on an equal file.
pub fn matcher(data: &[u8]) {
    let Some([file, old, new]) = fields(data) else { return };
    for all in [false, true] {
        match edits::replace(file.into(), old, new, all) {
            Ok(edits::Replacement { patch, count, .. }) => {
                assert!(all || count == 1);
                assert!(patch.result() == file || !patch.diff().is_empty());
                assert_eq!(
                    patch.clone().moved_onto(file.into()).map(|moved| moved.result()),
                    Some(patch.result())
                );
            }
            Err(refusal) => assert!(!refusal.to_string().is_empty()),
        }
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
    ];
    for (name, target) in targets {
        for seed in std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            target(&std::fs::read(seed.unwrap().path()).unwrap());
        }
    }
}
