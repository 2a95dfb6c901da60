//! Keys and other text that must not be shown.

use std::fmt;

const SECRET_WORDS: &[&str] =
    &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "_KEY", "APIKEY", "AUTHORIZATION", "COOKIE"];

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[secret]")
    }
}

/// Returns whether the name of a variable or a header suggests that its value is secret.
pub fn looks_secret(name: &str) -> bool {
    let name = name.to_uppercase().replace('-', "_");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}
