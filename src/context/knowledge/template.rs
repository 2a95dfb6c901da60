//! A custom command's placeholders. The text is read once, so nothing that is put in is read as one.

const ARGUMENTS: &str = "{{args}}";

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// `@{path}`
    File(String),
    /// `!{command}`
    Command(String),
}

/// An error completes a sentence that starts with the command's name.
pub fn fill(template: &str, arguments: &str) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut rest) = (Vec::new(), template);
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

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })
}

/// The arguments go into a variable, because no quoting of them is safe in every place: in quotes,
/// in a substitution, in a here-document. Plain words need none, and so still match the user's rules.
fn in_shell(command: &str, arguments: &str) -> Result<String, String> {
    let is_plain =
        arguments.chars().all(|character| character.is_alphanumeric() || "_-./:=,@+".contains(character));
    if is_plain || !command.contains(ARGUMENTS) {
        return Ok(command.replace(ARGUMENTS, arguments));
    }
    let quoted = shlex::try_quote(arguments).map_err(|_| "cannot pass these arguments to a shell")?;
    let (mut line, mut quote, mut is_escaped) = (format!("args={quoted}; "), None, false);
    for (at, part) in command.split(ARGUMENTS).enumerate() {
        line += match quote {
            _ if at == 0 => "",
            Some('"') => "${args}",
            Some(_) => "'\"${args}\"'",
            None => "\"${args}\"",
        };
        for character in part.chars() {
            match (character, quote) {
                _ if std::mem::take(&mut is_escaped) => {}
                ('\\', None | Some('"')) => is_escaped = true,
                ('"' | '\'', None) => quote = Some(character),
                _ if Some(character) == quote => quote = None,
                _ => {}
            }
        }
        line += part;
    }
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_stay_text_wherever_they_are_put() {
        let arguments = "a  'b' \"c\" $(echo no) `echo no`; * !{x} @{y}";
        for place in ["{{args}}", "\"{{args}}\"", "'{{args}}'", "\"$(echo {{args}} >/dev/null)\"{{args}}"] {
            let pieces = fill(&format!("{{{{args}}}}!{{printf %s {place}}}"), arguments).unwrap();
            let [Piece::Text(text), Piece::Command(line), _] = &pieces[..] else { panic!("{pieces:?}") };
            let printed = std::process::Command::new("bash").args(["-c", line]).output().unwrap().stdout;
            assert_eq!([text, &String::from_utf8(printed).unwrap()], [arguments; 2], "{line}");
        }
    }

    #[test]
    fn braces_nest_and_unused_arguments_follow() {
        let pieces = fill("!{awk '{print}'}@{ a.md }", "x").unwrap();
        assert_eq!(pieces[1], Piece::Command("awk '{print}'".into()));
        assert_eq!([&pieces[3], &pieces[5]], [&Piece::File("a.md".into()), &Piece::Text("\n\nx".into())]);
        assert!(fill("!{ls", "").unwrap_err().contains("never closed"));
    }
}
