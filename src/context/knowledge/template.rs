//! This module fills in a custom command's placeholders. The template is scanned once, so text that is put in
//! is never taken for a placeholder.

use std::sync::LazyLock;

use regex::Regex;

use crate::permissions::SHELLS;

const ARGUMENTS: &str = "{{args}}";
const CLAUDES_ARGUMENTS: &str = "$ARGUMENTS";
/// Like shells, these programs read their arguments a second time, as code.
const SECOND_READERS: [&str; 2] = ["ssh", "watch"];

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// The template names a file as `@{path}`.
    File(String),
    /// The template names a shell command as `!{command}`.
    Command(String),
}

/// Puts the arguments into the template, and splits it into pieces. An error completes a sentence that starts
/// with the command's name.
pub fn fill(template: &str, arguments: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some(start) = ["@{", "!{"].iter().filter_map(|opening| rest.find(opening)).min() {
        let (opening, inside) = rest[start..].split_at(2);
        let length =
            closing_brace(inside).ok_or_else(|| format!("has a `{opening}` that is never closed"))?;
        let content = inside[..length].trim();
        pieces.push(Piece::Text(rest[..start].replace(ARGUMENTS, arguments)));
        pieces.push(match opening {
            "@{" => Piece::File(content.replace(ARGUMENTS, arguments)),
            _ => Piece::Command(in_shell(content, arguments)?),
        });
        rest = &inside[length + 1..];
    }
    pieces.push(Piece::Text(rest.replace(ARGUMENTS, arguments)));
    if !template.contains(ARGUMENTS) && !arguments.is_empty() {
        pieces.push(Piece::Text(format!("\n\n{arguments}")));
    }
    Ok(pieces)
}

/// Works like `fill` for Claude Code's form: `$ARGUMENTS`, `$1` to `$9`, and a command as ``!`command` ``.
pub fn fill_claudes(template: &str, arguments: &str) -> Result<Vec<Piece>, String> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"!`([^`\n]+)`|\$ARGUMENTS|\$([1-9])\b").expect("the pattern is fixed"));
    let words =
        shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
    let mut pieces = Vec::new();
    let mut read = 0;
    let mut has_used_arguments = template.contains(CLAUDES_ARGUMENTS);
    for found in PLACEHOLDER.captures_iter(template) {
        let whole = found.get_match();
        let word = found.get(2).and_then(|number| words.get(number.as_str().parse::<usize>().ok()? - 1));
        has_used_arguments |= word.is_some();
        pieces.push(Piece::Text(template[read..whole.start()].to_owned()));
        pieces.push(match (found.get(1), found.get(2)) {
            (Some(command), _) => {
                let mut command = command.as_str().replace(CLAUDES_ARGUMENTS, ARGUMENTS);
                for (number, word) in (1..=9).zip(&words) {
                    if command.contains(&format!("${number}")) {
                        if !is_plain_word(word) {
                            return Err(format!(
                                "puts its argument {number} in a command, so that must be one plain word"
                            ));
                        }
                        command = command.replace(&format!("${number}"), word);
                        has_used_arguments = true;
                    }
                }
                Piece::Command(in_shell(&command, arguments)?)
            }
            // With no such argument, it is more likely a price or a part of some code.
            (None, Some(_)) => Piece::Text(word.map_or(whole.as_str(), String::as_str).to_owned()),
            (None, None) => Piece::Text(arguments.to_owned()),
        });
        read = whole.end();
    }
    pieces.push(Piece::Text(template[read..].to_owned()));
    if !has_used_arguments && !arguments.is_empty() {
        pieces.push(Piece::Text(format!("\n\n{arguments}")));
    }
    Ok(pieces)
}

/// A skill's text is no template, but it may say where its arguments go.
pub fn fill_skill(text: &str, arguments: &str) -> String {
    if text.contains(CLAUDES_ARGUMENTS) {
        text.replace(CLAUDES_ARGUMENTS, arguments)
    } else {
        format!("{text}\n\n{arguments}").trim_end().to_owned()
    }
}

fn is_plain_word(text: &str) -> bool {
    text.chars().all(|character| character.is_alphanumeric() || "_-./:=,@+".contains(character))
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })
}

/// Returns the command with the arguments quoted to suit their place. They stay literal, so the gate sees the
/// real words.
fn in_shell(command: &str, arguments: &str) -> Result<String, String> {
    if is_plain_word(arguments) {
        return Ok(command.replace(ARGUMENTS, arguments));
    }
    let quoted = format!("'{}'", arguments.replace('\'', r"'\''"));
    let mut line = String::new();
    let mut quote = None;
    let mut is_escaped = false;
    let mut read = 0;
    for (at, _) in command.match_indices(ARGUMENTS) {
        for character in command[read..at].chars() {
            match (character, quote) {
                _ if is_escaped => is_escaped = false,
                ('\\', None | Some('"')) => is_escaped = true,
                ('"' | '\'', None) => quote = Some(character),
                _ if Some(character) == quote => quote = None,
                _ => {}
            }
        }
        if is_escaped || defeats_quoting(&command[..at].replace(ARGUMENTS, "")) {
            return Err(
                "puts its arguments where the shell could take them for code, so they must be one plain word"
                    .to_owned(),
            );
        }
        let mark = quote.map(String::from).unwrap_or_default();
        line += &format!("{}{mark}{quoted}{mark}", &command[read..at]);
        read = at + ARGUMENTS.len();
    }
    Ok(line + &command[read..])
}

/// Returns whether what follows `before` may be in a substitution, a here-document or a comment, or be read
/// by a second shell.
fn defeats_quoting(before: &str) -> bool {
    let is_open = |opening, closing| before.matches(opening).count() > before.matches(closing).count();
    let mut words =
        before.split(|character: char| !character.is_alphanumeric() && !"._-".contains(character));
    (before.contains("$(") && (is_open('(', ')') || before.contains('"')))
        || is_open('{', '}')
        || is_open('[', ']')
        || ["`", "<<", "$'", " #", "\n#", "(("].iter().any(|mark| before.contains(mark))
        || before.ends_with('$')
        || words.any(|word| {
            SECOND_READERS.contains(&word) || (SHELLS.contains(&word) && !["source", "."].contains(&word))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_stay_text_wherever_they_are_put() {
        let arguments = "a  'b' \"c\" $(echo no) `echo no`; * !{x} @{y}";
        for place in ["{{args}}", "\"{{args}}\"", "'{{args}}'", "$(true){{args}}"] {
            let pieces = fill(&format!("{{{{args}}}}!{{printf %s {place}}}"), arguments).unwrap();
            let [Piece::Text(text), Piece::Command(line), _] = &pieces[..] else { panic!("{pieces:?}") };
            let printed = std::process::Command::new("bash").args(["-c", line]).output().unwrap().stdout;
            assert_eq!([text, &String::from_utf8(printed).unwrap()], [arguments; 2], "{line}");
        }
    }

    #[test]
    fn where_no_quoting_is_safe_only_a_plain_word_is_taken() {
        for command in [
            "sh -c 'echo {{args}}'",
            "/bin/bash -c {{args}}",
            "echo \"$(echo {{args}})\"",
            "cat <<E\n{{args}}\nE",
            "echo \\{{args}}",
        ] {
            let template = format!("!{{{command}}}");
            assert!(fill(&template, "a; b").is_err() && fill(&template, "a/b.rs").is_ok(), "{command}");
        }
    }

    #[test]
    fn a_numbered_argument_reaches_a_command_only_as_a_plain_word() {
        let pieces = fill_claudes("!`gh pr diff $1` costs $5", "12").unwrap();
        assert_eq!(
            [&pieces[1], &pieces[3]],
            [&Piece::Command("gh pr diff 12".into()), &Piece::Text("$5".into())]
        );
        assert!(fill_claudes("!`echo $1`", "'a; b'").is_err());
    }

    #[test]
    fn braces_nest_and_unused_arguments_follow() {
        let pieces = fill("!{awk '{print}'}@{ a.md }", "x").unwrap();
        assert_eq!(pieces[1], Piece::Command("awk '{print}'".into()));
        assert_eq!([&pieces[3], &pieces[5]], [&Piece::File("a.md".into()), &Piece::Text("\n\nx".into())]);
        assert!(fill("!{ls", "").unwrap_err().contains("never closed"));
    }
}
