//! This module finds, among the user's edits, those that changed what other code relies on: a name, a signature or a type.

use ropey::Rope;

use super::blocks::indentation;
use super::history::{Edit, difference};
use super::tokens::{Token, Zone, declared_name, nesting_of, tokenize};

const FUNCTION_WORDS: &[&str] = &["def", "fn", "func", "function"];
const TYPE_WORDS: &[&str] = &["class", "struct", "enum", "interface", "trait", "type", "union", "record"];
const STATEMENT_WORDS: &[&str] = &[
    "return", "new", "await", "if", "else", "throw", "yield", "not", "in", "assert", "import", "from", "use",
];
/// Python and JavaScript declare a field by setting it in one of these.
const CONSTRUCTORS: &[&str] = &["__init__", "constructor"];
/// The heading above a parameter or a field is looked for this far.
const MAX_LINES_UP: usize = 60;

pub struct Declaration {
    pub old_name: String,
    /// This is `None` if the declaration has been removed.
    pub new_name: Option<String>,
    /// The line on which the name stands now, from 0.
    pub line: usize,
}

/// What a line declares.
#[derive(PartialEq)]
struct Heading<'a> {
    name: &'a str,
    /// Its tokens up to the body or the value.
    signature: Vec<&'a str>,
    /// Whether the lines below it are its parameters or its fields.
    has_parts_below: bool,
}

/// Returns the declaration that the edit changed. `rope` is the present text of its buffer.
pub fn changed_by(edit: &Edit, rope: &Rope) -> Option<Declaration> {
    let same = edit
        .before
        .split_inclusive('\n')
        .zip(edit.after.split_inclusive('\n'))
        .take_while(|(old, new)| old == new)
        .count();
    let line = rope.try_byte_to_line(edit.lines.start).ok()? + same;
    let [old, new] = [&edit.before, &edit.after].map(|text| text.lines().nth(same).unwrap_or_default());
    let (removed, added) = difference(&edit.before, &edit.after);
    let only_adds_lines = removed.is_empty() && added.contains('\n');
    let (old_tokens, new_tokens) = (code_of(old), code_of(new));

    let enclosing = heading_above(rope, line, if new.trim().is_empty() { old } else { new });
    let enclosing_tokens = enclosing.as_ref().map(|(_, text)| code_of(text));
    let owner = enclosing_tokens.as_ref().and_then(|tokens| heading(tokens, false));
    if let Some(before) = heading(&old_tokens, enclosing.is_none()).filter(|_| !only_adds_lines) {
        let is_removed = added.is_empty() && removed.contains('\n');
        let after = heading(&new_tokens, enclosing.is_none()).filter(|_| !is_removed);
        let new_name = after.as_ref().map(|after| after.name.to_owned());
        return (after.as_ref() != Some(&before)).then(|| Declaration {
            old_name: before.name.to_owned(),
            new_name,
            line,
        });
    }

    if owner.as_ref().is_some_and(|owner| CONSTRUCTORS.contains(&owner.name))
        && let (Some(old), Some(new)) = (field_set_in(&old_tokens), field_set_in(&new_tokens))
    {
        let is_renamed = old != new && edit.before.lines().count() == edit.after.lines().count();
        return is_renamed.then(|| Declaration {
            old_name: old.to_owned(),
            new_name: Some(new.to_owned()),
            line,
        });
    }

    let owner = owner.filter(|owner| owner.has_parts_below)?;
    let texts = |tokens: &[Token<'_>]| {
        tokens
            .iter()
            .take_while(|token| token.text != "=")
            .map(|token| token.text.to_owned())
            .collect::<Vec<_>>()
    };
    if texts(&old_tokens) == texts(&new_tokens)
        || new_tokens.is_empty() && old_tokens.is_empty()
        || heading(&new_tokens, false).is_some()
    {
        return None;
    }
    let is_field = owner.signature.iter().any(|word| TYPE_WORDS.contains(word));
    match (declared_name(&old_tokens), declared_name(&new_tokens)) {
        (Some(old), Some(new)) if is_field && edit.before.lines().count() == edit.after.lines().count() => {
            Some(Declaration { old_name: old.to_owned(), new_name: Some(new.to_owned()), line })
        }
        _ => Some(Declaration {
            old_name: owner.name.to_owned(),
            new_name: Some(owner.name.to_owned()),
            line: enclosing.as_ref()?.0,
        }),
    }
}

fn field_set_in<'a>(line: &[Token<'a>]) -> Option<&'a str> {
    let texts: Vec<&str> = line.iter().map(|token| token.text).collect();
    match texts[..] {
        ["self" | "this", ".", name, "=" | ":", ..] => Some(name),
        _ => None,
    }
}

fn code_of(line: &str) -> Vec<Token<'_>> {
    let mut tokens = tokenize(line, 0..line.len());
    tokens.retain(|token| token.zone != Zone::Comment && !token.is_line_break());
    tokens
}

/// Returns the number and the text of the nearest line above that is indented less than `own`.
fn heading_above(rope: &Rope, line: usize, own: &str) -> Option<(usize, String)> {
    let depth = indentation(own).len();
    let mut above = (line.saturating_sub(MAX_LINES_UP)..line)
        .rev()
        .filter_map(|number| Some((number, rope.get_line(number)?.to_string())));
    above.find(|(_, text)| !text.trim().is_empty() && indentation(text).len() < depth)
}

/// A variable counts only at the top level, where other code can use it.
fn heading<'a>(line: &[Token<'a>], is_top_level: bool) -> Option<Heading<'a>> {
    if STATEMENT_WORDS.contains(&line.first()?.text) {
        return None;
    }
    let mut depth = 0;
    let starts_body = |token: &Token<'_>| {
        let is_start = depth == 0 && ["{", "=", "=>", ";"].contains(&token.text);
        depth += token.nesting();
        is_start
    };
    let head = &line[..line.iter().position(starts_body).unwrap_or(line.len())];
    let opener = head.iter().position(|token| token.text == "(");
    let keyword = |words: &[&str]| {
        head.iter()
            .position(|token| words.contains(&token.text) && token.zone == Zone::Code)
            .filter(|at| opener.is_none_or(|opener| *at < opener))
    };
    let name_after = |at: usize| {
        // In Go a method's receiver comes before its name, and in Lua its table does.
        let mut depth = 0;
        let mut names = head.iter().enumerate().skip(at + 1).filter(|(_, token)| {
            depth += token.nesting();
            depth == 0 && token.is_word()
        });
        let is_qualifier = |index: usize| {
            head[at].text == "function"
                && head.get(index + 1).is_some_and(|next| [".", ":"].contains(&next.text))
        };
        names.find(|(index, _)| !is_qualifier(*index)).map(|(_, token)| token.text)
    };
    let ends_in_block = line.last().is_some_and(|last| last.text == "{");
    let mut signature: Vec<&str> = head.iter().map(|token| token.text).collect();
    let (name, has_parts_below) = if let Some(at) = keyword(FUNCTION_WORDS) {
        (name_after(at)?, nesting_of(head) > 0)
    } else if let Some(at) = keyword(TYPE_WORDS).filter(|at| head.get(at + 1).is_some_and(Token::is_word)) {
        signature = line.iter().map(|token| token.text).collect();
        (name_after(at)?, true)
    } else if let Some(opener) = opener {
        // A method in C, Java or JavaScript has no keyword. A call has no type before it, and no block after it.
        let name = head[..opener].last().filter(|name| name.is_word())?;
        let before = head[..opener - 1].last();
        let follows_type = before.is_some_and(|last| last.is_word() || ["*", ">"].contains(&last.text));
        let is_control = ["for", "while", "switch", "catch", "match", "with", "elif"].contains(&head[0].text);
        let is_method = before.is_none() && ends_in_block && nesting_of(head) == 0;
        (Some(name.text).filter(|_| (follows_type || is_method) && !is_control)?, nesting_of(head) > 0)
    } else if line.iter().any(|token| ["=>", "function"].contains(&token.text)) && is_top_level {
        signature =
            line.iter().map(|token| token.text).take_while(|text| !["=>", "{"].contains(text)).collect();
        (declared_name(line)?, false)
    } else {
        (declared_name(line).filter(|_| is_top_level && head.len() < line.len())?, false)
    };
    Some(Heading { name, signature, has_parts_below })
}
