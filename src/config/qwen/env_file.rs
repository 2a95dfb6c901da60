//! This module reads a `.env` file as Qwen Code does. Values are taken as written: `$` means nothing.

pub struct EnvFile {
    pub variables: Vec<(String, String)>,
    /// The numbers of the lines that are neither a variable, a comment nor blank.
    pub unread_lines: Vec<usize>,
}

pub fn parse(text: &str) -> EnvFile {
    let mut file = EnvFile { variables: Vec::new(), unread_lines: Vec::new() };
    let lines: Vec<&str> = text.lines().collect();
    let mut at = 0;
    while let Some(line) = lines.get(at).map(|line| line.trim()) {
        at += 1;
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let Some((name, start)) = assignment(line) else {
            file.unread_lines.push(at);
            continue;
        };
        let (value, more_lines) = quoted(start, &lines[at..])
            .unwrap_or_else(|| (start.split('#').next().unwrap_or_default().trim().to_owned(), 0));
        at += more_lines;
        file.variables.push((name.to_owned(), value));
    }
    file
}

/// Splits `NAME=value`, `export NAME=value` or `NAME: value`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.strip_prefix("export ").unwrap_or(line);
    let (name, value) = line.split_once(['=', ':'])?;
    let name = name.trim();
    let is_name = |character: char| character.is_ascii_alphanumeric() || "_.-".contains(character);
    (!name.is_empty() && name.chars().all(is_name)).then_some((name, value.trim_start()))
}

/// Returns a value in quotes, and how many of the `following` lines it takes up.
fn quoted(start: &str, following: &[&str]) -> Option<(String, usize)> {
    let quote = start.chars().next().filter(|first| ['"', '\'', '`'].contains(first))?;
    let mut value = String::new();
    for (more_lines, line) in [&start[1..]].iter().chain(following).enumerate() {
        let Some((last, after)) = line.split_once(quote) else {
            value += &format!("{line}\n");
            continue;
        };
        value += last;
        let value = if quote == '"' { value.replace("\\n", "\n") } else { value };
        let after = after.trim_start();
        return (after.is_empty() || after.starts_with('#')).then_some((value, more_lines));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_taken_as_written_and_a_bad_line_costs_no_other() {
        let text = "NOTE=it's mine\r\nexport A = sk-ab$cd # why\n\n# c\nB='x # ${y}'\nno value\nC=\"1\n2\"\nD='open\nE: é='";
        let file = parse(&format!("{text}x\n"));
        let found: Vec<(&str, &str)> =
            file.variables.iter().map(|(name, value)| (&**name, &**value)).collect();
        assert_eq!(
            found,
            [
                ("NOTE", "it's mine"),
                ("A", "sk-ab$cd"),
                ("B", "x # ${y}"),
                ("C", "1\n2"),
                ("D", "'open"),
                ("E", "é='x")
            ]
        );
        assert_eq!(file.unread_lines, [6]);
    }
}
