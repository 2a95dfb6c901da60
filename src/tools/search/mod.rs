//! The `grep_search` and `glob` tools search the files that the user sees.

mod glob;
mod grep;
mod lines;
mod scope;
mod skipped;

pub use self::glob::Glob;
pub use self::grep::GrepSearch;
pub use self::scope::compile_glob;
pub use self::skipped::describe_skipped;
