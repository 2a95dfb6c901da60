//! Some slips are told from real differences only by a file's syntax. The `syntax` module answers these questions.

pub trait Grammar {
    /// Returns a digest that is the same for two texts only if they differ in nothing but layout, trailing commas
    /// and the kind of quotes, wherever those have no meaning. Returns `None` if the text cannot be parsed.
    fn meaning_of(&self, text: &str) -> Option<u64>;

    /// Returns what the character at each offset is part of, or `None` if the text cannot be parsed.
    fn parts_at(&self, text: &str, offsets: &[usize]) -> Option<Vec<Part>>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// An operator or a mark of punctuation.
    Punctuation,
    /// The backslash of an escape, in a literal that takes escapes.
    Escape,
    /// Something that could not be parsed.
    Error,
    Other,
}
