//! The function around a line of Python. Its indentation tells that many times sooner than a parse.

use super::Function;

/// The innermost function that `line` is part of. The text must not start inside a string.
pub fn enclosing_function(text: &str, line: usize) -> Option<Function> {
    let holds_line = |function: &Function| function.lines.contains(&line);
    let (mut open, mut first_decorator) = (Vec::<(usize, Function)>::new(), None);
    for Statement { code, depth, first, last } in statements(text) {
        if !code.starts_with('#') {
            while let Some((_, ended)) = open.pop_if(|(own, _)| *own >= depth) {
                if holds_line(&ended) {
                    return Some(ended);
                }
            }
            let start = first_decorator.take().unwrap_or(first);
            if start > line && open.is_empty() {
                return None;
            }
            first_decorator = code.starts_with('@').then_some(start);
            let defined = |name: &str| Function { name: Some(name.to_owned()), lines: start..=last };
            open.extend(defined_name(code).map(|name| (depth, defined(name))));
        }
        for (_, function) in open.iter_mut().filter(|(own, _)| *own < depth) {
            function.lines = *function.lines.start()..=last;
        }
    }
    open.into_iter().map(|(_, function)| function).rfind(holds_line)
}

/// The row of the last paragraph that defines something at the left margin, or else 0. That is seldom in a string.
pub fn last_top_level_head(text: &str) -> usize {
    let mut starts = text.rmatch_indices('\n').map(|(at, _)| at + 1);
    let is_head =
        |&at: &usize| text[..at - 1].trim_end_matches('\r').ends_with('\n') && starts_definition(&text[at..]);
    starts.find(is_head).map_or(0, |at| line_endings(&text[..at]))
}

fn starts_definition(code: &str) -> bool {
    // With a space, `@` multiplies.
    !code.starts_with("@ ")
        && ["def ", "async def ", "class ", "@"].iter().any(|start| code.starts_with(start))
}

fn defined_name(code: &str) -> Option<&str> {
    let named = code.strip_prefix("async ").unwrap_or(code).strip_prefix("def ")?;
    named.split(['(', '[', '\n']).next().map(str::trim).filter(|name| !name.is_empty())
}

/// A line of code with the lines that it continues on, or a comment.
struct Statement<'a> {
    code: &'a str,
    depth: usize,
    first: usize,
    last: usize,
}

fn statements(mut text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut row = 0;
    std::iter::from_fn(move || {
        let (whole, rest) = text.split_at(statement_length(text));
        let (indented, blanks) = whole.split_at(whole.trim_ascii_end().len());
        let (code, first, last) = (indented.trim_ascii_start(), row, row + line_endings(indented));
        (text, row) = (rest, last + line_endings(blanks));
        (!whole.is_empty()).then_some(Statement { code, depth: indented.len() - code.len(), first, last })
    })
    .filter(|statement| !statement.code.is_empty())
}

fn line_endings(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

fn statement_length(text: &str) -> usize {
    let (bytes, mut at, mut brackets) = (text.as_bytes(), 0, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            // A bracket that is still being typed does not swallow the next definition.
            b'\n' if brackets == 0 || starts_definition(text[at + 1..].trim_start_matches([' ', '\t'])) => {
                return at + 1;
            }
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        at += match byte {
            b'#' => text[at..].find('\n').unwrap_or(text.len()),
            b'"' | b'\'' => string_length(&bytes[at..]),
            b'\\' => escape_length(&bytes[at..]),
            _ => 1,
        };
    }
    text.len()
}

fn string_length(bytes: &[u8]) -> usize {
    let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += escape_length(&bytes[at..]),
            b'\n' if quote.len() == 1 => break,
            _ if byte == quote[0] && bytes[at..].starts_with(quote) => return at + quote.len(),
            _ => at += 1,
        }
    }
    at
}

fn escape_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\\\r\n") { 3 } else { 2 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line starts with the name of its function, or with `-`.
    const MARKED: &str = r#"-|"""Use:
-|def example():
-|"""
-|@register
-|class A:
f|    @cache(
f|size=1)
f|    # Why.
f|    @other
f|    async def f[T](
f|    ):
f|        a = '''it's
f|def text():
f|''' + "(\"" + \
f|'é\
f|#'  # (
f|
f|# h()
g|        def g(): pass
f|        return g
f|        # The end.
-|
-|    # Next.
h|    def h():
h|        unfinished(1, "é
-|
-|class B:
i|    def i(): j(a
i|    @ b
é|@cache
é|def é():
é|	return \é"#;

    #[test]
    fn strings_comments_and_unfinished_code_do_not_move_a_functions_ends() {
        let (marks, lines): (Vec<_>, Vec<_>) = MARKED.lines().filter_map(|line| line.split_once('|')).unzip();
        for text in [lines.join("\n"), lines.join("\r\n") + "\r\n"] {
            for (line, &mark) in marks.iter().enumerate() {
                let is_marked = |other: &&str| *other == mark;
                let lines =
                    marks.iter().position(is_marked).unwrap()..=marks.iter().rposition(is_marked).unwrap();
                let expected = (mark != "-").then(|| Function { name: Some(mark.to_owned()), lines });
                assert_eq!(enclosing_function(&text, line), expected, "line {line}");
            }
        }
    }
}
