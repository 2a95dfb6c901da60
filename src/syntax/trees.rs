//! One syntax tree for each buffer in use. A tree is brought up to date only when it is asked for, by
//! parsing what has changed since, so a keystroke costs nothing here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tree_sitter::{InputEdit, Point, Tree};

use super::Language;

/// A tree takes some tens of times the memory of its text, so the oldest are dropped past this much text.
const MAX_TOTAL_BYTES: usize = 6 << 20;

#[derive(Clone, Default)]
pub struct SyntaxTrees {
    /// The cached trees, with the most recently used one at the end.
    parsed: Arc<Mutex<Vec<Parsed>>>,
}

struct Parsed {
    key: PathBuf,
    language: Language,
    text: Arc<str>,
    tree: Tree,
}

impl SyntaxTrees {
    /// Returns the tree for a buffer's text, or `None` if that is too large or takes too long to parse.
    /// Call it on a worker thread.
    pub fn tree_of(&self, key: &Path, language: Language, text: &Arc<str>) -> Option<Tree> {
        // The earlier tree is taken out, so that no lock is held while parsing.
        let earlier = self.take(key).filter(|earlier| earlier.language == language);
        if text.len() > MAX_TOTAL_BYTES {
            return None;
        }
        let tree = match earlier {
            Some(earlier) if earlier.text == *text => earlier.tree,
            Some(mut earlier) => {
                earlier.tree.edit(&edit_between(earlier.text.as_bytes(), text.as_bytes()));
                language.reparse(text, Some(&earlier.tree))?
            }
            None => language.parse(text)?,
        };
        let mut parsed = self.parsed.lock();
        parsed.retain(|other| other.key != key);
        parsed.push(Parsed { key: key.to_owned(), language, text: text.clone(), tree: tree.clone() });
        while parsed.iter().map(|each| each.text.len()).sum::<usize>() > MAX_TOTAL_BYTES {
            parsed.remove(0);
        }
        Some(tree)
    }

    pub fn forget(&self, key: &Path) {
        self.take(key);
    }

    fn take(&self, key: &Path) -> Option<Parsed> {
        self.parsed.lock().extract_if(.., |parsed| parsed.key == key).next()
    }
}

/// Returns the one edit that covers all the differences.
fn edit_between(old: &[u8], new: &[u8]) -> InputEdit {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let same_ending =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let old_end = old.len() - same_ending;
    let new_end = new.len() - same_ending;
    InputEdit {
        start_byte: start,
        old_end_byte: old_end,
        new_end_byte: new_end,
        start_position: end_of(&old[..start]),
        old_end_position: end_of(&old[..old_end]),
        new_end_position: end_of(&new[..new_end]),
    }
}

fn end_of(text: &[u8]) -> Point {
    let line_start = memchr::memrchr(b'\n', text).map_or(0, |at| at + 1);
    Point::new(memchr::memchr_iter(b'\n', text).count(), text.len() - line_start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::enclosing_function;

    #[test]
    fn an_updated_tree_gives_the_same_functions_as_a_fresh_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let trees = SyntaxTrees::default();
        let mut functions = vec![String::new(); 6];
        for _ in 0..100 {
            let body = ["    g('é')\n", "    g('è')\r\n"][random.usize(..2)].repeat(random.usize(1..4));
            functions[random.usize(..6)] = format!("def f{}():\n{body}\n", random.u8(..));
            let text: Arc<str> = functions.concat().into();
            let updated = trees.tree_of(Path::new("a"), Language::Python, &text).unwrap();
            let fresh = Language::Python.parse(&text).unwrap();
            assert!(enclosing_function(&updated, &text, 0).is_some());
            for line in 0..text.lines().count() {
                assert_eq!(
                    enclosing_function(&updated, &text, line),
                    enclosing_function(&fresh, &text, line)
                );
            }
        }
    }
}
