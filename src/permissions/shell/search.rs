//! A search is a recursive `grep` or `rg`, to which flags can be added that make it pass over guarded files.

use super::{Part, Script};

#[derive(Clone, Copy)]
pub struct Search {
    is_ripgrep: bool,
    /// The byte offset in the command line at which our flags go, chosen so that none of the command's own
    /// overrides them.
    pub insert_at: usize,
}

impl Search {
    /// Returns `None` for another program, and where it is not certain that our flags would hold.
    /// This function blocks.
    pub fn of(part: &Part, script: &Script) -> Option<Self> {
        let is_ripgrep = match part.words[0].text() {
            "rg" => true,
            "grep" | "egrep" | "fgrep" => false,
            _ => return None,
        };
        if !script.is_understood || !script.can_rewrite(part) {
            return None;
        }
        // Of the flags that choose files, the last one that matches wins.
        let is_include_flag = |word: &str| word.starts_with(if is_ripgrep { "--iglob" } else { "--inc" });
        for word in part.words.iter().filter(|word| !is_include_flag(word.text())) {
            for folder in &part.folders {
                // A wildcard can expand to a file whose name reads as such a flag.
                if word.expand(folder)?.iter().any(|argument| is_include_flag(argument)) {
                    return None;
                }
            }
        }
        let mut last = part.words.iter().rposition(|word| is_include_flag(word.text())).unwrap_or(0);
        if last > 0 && !part.words[last].text().contains('=') {
            last += 1;
            let value = part.words.get(last)?;
            if value.text().starts_with('-') {
                return None;
            }
        }
        let follows_end_of_flags = part.words[..last].iter().any(|word| word.text() == "--");
        (!follows_end_of_flags).then(|| Self { is_ripgrep, insert_at: part.words[last].span.end })
    }

    /// Returns the flag that passes over every file, or every folder, of this name.
    pub fn exclusion(self, name: &str, is_folder: bool) -> String {
        let mut pattern = String::new();
        for character in name.chars() {
            match character {
                // A byte that is not UTF-8 cannot be spelled here.
                '\u{fffd}' => pattern.push('*'),
                '*' | '?' | '[' | ']' | '{' | '}' | '\\' | ' ' | '!' | '#' => {
                    pattern.extend(['\\', character])
                }
                _ => pattern.push(character),
            }
        }
        match (self.is_ripgrep, is_folder) {
            (true, true) => format!("--iglob=!{pattern}/"),
            (true, false) => format!("--iglob=!{pattern}"),
            (false, true) => format!("--exclude-dir={pattern}"),
            (false, false) => format!("--exclude={pattern}"),
        }
    }
}
