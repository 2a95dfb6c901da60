//! This module turns what a program wrote for a terminal into plain text. No printed word is lost in silence, and no
//! two are joined.

use std::sync::LazyLock;

use regex::Regex;

/// Of a line that is redrawn often, this many of its first states are kept, and as many of its last.
const KEPT_FRAMES: usize = 5;
/// Unicode has a picture for each control character, in their order.
const CONTROL_PICTURES: u32 = 0x2400;

/// A command string such as a window title counts only if it ends on its line. Otherwise it would swallow the rest.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
        .expect("it is valid")
});

pub fn terminal_text(written: &str) -> String {
    // Moving the cursor to a column starts the line again, as a carriage return does.
    let stripped = ESCAPE.replace_all(written, |found: &regex::Captures<'_>| {
        if found[0].starts_with("\x1b[") && found[0].ends_with('G') { "\r" } else { "" }
    });
    let mut text = String::with_capacity(stripped.len());
    for line in stripped.split_inclusive('\n') {
        let content = line.trim_end_matches('\n');
        let frames = || content.split('\r').filter(|frame| !frame.is_empty());
        let left_out = KEPT_FRAMES..frames().count().saturating_sub(KEPT_FRAMES);
        for (at, frame) in frames().enumerate().filter(|(at, _)| !left_out.contains(at)) {
            if at > 0 {
                text.push('\n');
            }
            if at == left_out.end && !left_out.is_empty() {
                text += &format!("[This line was redrawn {} more times.]\n", left_out.len());
            }
            push_frame(&mut text, frame);
        }
        text.push_str(&line[content.len()..]);
    }
    text
}

fn push_frame(text: &mut String, frame: &str) {
    let start = text.len();
    for character in frame.chars() {
        match character {
            '\0' => text.push('\n'),
            '\x08' if text.len() > start => drop(text.pop()),
            '\x07' | '\x08' => {}
            '\x01'..='\x1f' if character != '\t' => {
                text.extend(char::from_u32(CONTROL_PICTURES + u32::from(character)))
            }
            _ => text.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::terminal_text;

    #[test]
    fn colours_and_titles_go_and_every_word_stays_apart() {
        for (written, text) in [
            ("\x1b[1;31mred\x1b(B\x1b[0m\ta\r\n", "red\ta\n"),
            ("\x1b]0;title\x07a \x1b]8;;file:x\x1b\\link\x1b]8;;\x1b\\", "a link"),
            ("\x1b]0;cut FAILED\nFAILED too\x07", "0;cut FAILED\nFAILED too"),
            ("\r9 left\r8 left\x1b[2K\x1b[1Gdone\n\n", "9 left\n8 left\ndone\n\n"),
            ("one.c\0two.c\0", "one.c\ntwo.c\n"),
            ("a\x1fb N\x08N", "a␟b N"),
        ] {
            assert_eq!(terminal_text(written), text);
        }
    }

    #[test]
    fn a_progress_bar_is_cut_and_says_so() {
        let written: String = (1..=100).map(|percent| format!("{percent}\r")).collect();
        assert_eq!(
            terminal_text(&written),
            "1\n2\n3\n4\n5\n[This line was redrawn 90 more times.]\n96\n97\n98\n99\n100"
        );
    }
}
