//! This module tells from a model's name what is known of its family. A name that is newer than any here counts as
//! the newest. All of it is only a first guess: what the server says or refuses comes before it.

use super::Reasoning;
use super::dialects::bare_id;

/// The window of a model that is of no known family, in tokens.
const USUAL_WINDOW: u64 = 128_000;
/// This version stands for a name that has none, such as `claude-sonnet-latest`.
const NEWEST: Version = (u32::MAX, 0);

type Version = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Family {
    pub window: u64,
    /// Whether the model reasons if a request says nothing about that.
    pub reasons_unasked: bool,
    /// The least effort of a model that cannot stop reasoning.
    pub least_effort: Option<&'static str>,
    pub takes_minimal_effort: bool,
    pub takes_effort: bool,
    pub takes_budget: bool,
    /// Whether its reasoning is empty unless the request asks to see it.
    pub hides_reasoning: bool,
    /// Whether it was trained to edit with `apply_patch`.
    pub knows_patches: bool,
}

const UNKNOWN: Family = Family {
    window: USUAL_WINDOW,
    reasons_unasked: false,
    least_effort: None,
    takes_minimal_effort: true,
    takes_effort: true,
    takes_budget: true,
    hides_reasoning: false,
    knows_patches: false,
};

impl Family {
    pub fn of(id: &str) -> Self {
        let id = bare_id(id);
        // Bedrock puts a region and the maker before the name.
        let after = |word: &str| id.split_once(word).map(|(_, rest)| rest);
        if let Some(rest) = after("claude-") {
            return claude(rest);
        }
        if let Some(rest) = after("gemini-") {
            return gemini(rest);
        }
        if let Some(rest) = after("gpt-").filter(|rest| !rest.starts_with("oss")) {
            return gpt(rest);
        }
        if ["o1", "o3", "o4"].iter().any(|start| id.starts_with(start)) {
            return Self { window: 200_000, least_effort: Some("low"), ..gpt("6") }.reasoning_unasked();
        }
        Self {
            window: window_of_other(&id),
            knows_patches: id.contains("gpt-oss") || id.contains("codex"),
            ..UNKNOWN
        }
    }

    /// Returns the nearest setting that the model accepts.
    pub fn fit(self, wanted: Reasoning) -> Reasoning {
        match (wanted, self.least_effort) {
            (Reasoning::Off, Some(least)) => Reasoning::Effort(least.to_owned()),
            (Reasoning::Effort(word), _) if word == "minimal" && !self.takes_minimal_effort => {
                Reasoning::Effort("low".to_owned())
            }
            (budget @ Reasoning::Budget(_), _) if !self.takes_budget => {
                Reasoning::Effort(budget.as_effort().to_owned())
            }
            (wanted, _) => wanted,
        }
    }

    fn reasoning_unasked(self) -> Self {
        Self { reasons_unasked: true, ..self }
    }
}

fn claude(name: &str) -> Family {
    let version = version_in(name);
    let is_usual_line = name.contains("sonnet") || name.contains("opus");
    let always_reasons = !name.contains("haiku") && version >= if is_usual_line { (5, 5) } else { (5, 0) };
    Family {
        window: if version >= (4, 6) { 1_000_000 } else { 200_000 },
        reasons_unasked: version >= (5, 0),
        least_effort: always_reasons.then_some("low"),
        takes_minimal_effort: version < (4, 6),
        takes_effort: version >= (4, 6),
        takes_budget: version <= (4, 6),
        hides_reasoning: version > (4, 6),
        knows_patches: false,
    }
}

fn gemini(name: &str) -> Family {
    let version = version_in(name);
    let always_reasons = version >= (3, 7) || (version >= (2, 5) && name.contains("pro"));
    Family {
        window: 1_048_576,
        reasons_unasked: version >= (2, 5) && !name.contains("lite"),
        least_effort: always_reasons.then_some("low"),
        takes_minimal_effort: !always_reasons,
        takes_effort: version >= (3, 0),
        hides_reasoning: true,
        ..UNKNOWN
    }
}

fn gpt(name: &str) -> Family {
    // Azure writes GPT-3.5 without its dot.
    let version = if name.starts_with("35") { (3, 5) } else { version_in(name) };
    if version < (5, 0) || name.starts_with("5-chat") {
        let window = if version == (4, 1) { 1_047_576 } else { USUAL_WINDOW };
        return Family { window, takes_effort: false, knows_patches: version >= (4, 1), ..UNKNOWN };
    }
    let always_reasons =
        name.contains("astra") || version > (6, 2) || (version >= (6, 1) && name.contains("sol"));
    let least_effort = if version == (5, 0) { Some("minimal") } else { always_reasons.then_some("low") };
    Family {
        window: if version >= (6, 0) { 922_000 } else { 272_000 },
        reasons_unasked: least_effort.is_some() || version >= (5, 5),
        least_effort,
        takes_minimal_effort: version == (5, 0),
        hides_reasoning: true,
        knows_patches: true,
        ..UNKNOWN
    }
}

fn window_of_other(id: &str) -> u64 {
    let version = version_in(id);
    let has_any = |words: &[&str]| words.iter().any(|word| id.contains(word));
    match id.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default() {
        "deepseek"
            if id.contains("-flash")
                || id.ends_with("-pro")
                || (id.starts_with("deepseek-v") && version >= (4, 0)) =>
        {
            1_000_000
        }
        "qwen" if id.starts_with("qwen-") => USUAL_WINDOW,
        "qwen" if version >= (3, 5) && has_any(&["-max", "-plus", "-flash"]) => 991_808,
        "mistral" if version == NEWEST && has_any(&["medium", "large"]) => 262_144,
        "grok" if version >= (4, 7) => 500_000,
        "grok" if version >= (4, 0) => 256_000,
        "mimo" if version >= (2, 6) => 1_000_000,
        "minimax" if version >= (3, 0) => 1_000_000,
        _ => USUAL_WINDOW,
    }
}

/// Returns the first version in the name, which is written as in `5`, `5.5` or `5-5`. A date is no part of it.
fn version_in(name: &str) -> Version {
    let Some(start) = name.find(|character: char| character.is_ascii_digit()) else { return NEWEST };
    let mut parts = name[start..].split(['.', '-', '@', ':']);
    let major = parts.next().unwrap_or_default().split(|character: char| !character.is_ascii_digit()).next();
    let minor = parts.next().filter(|part| part.len() <= 2);
    let number = |text: Option<&str>| text.and_then(|text| text.parse().ok()).unwrap_or(0);
    (number(major), number(minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_known_however_the_name_is_written() {
        for (id, window) in [
            ("claude-sonnet-5-5", 1_000_000),
            ("us.anthropic.claude-opus-4-6-v1:0", 1_000_000),
            ("~anthropic/claude-sonnet-latest", 1_000_000),
            ("claude-newline-9", 1_000_000),
            ("claude-haiku-4-5@20251001", 200_000),
            ("claude-sonnet-4-20250514", 200_000),
            ("claude-3-7-sonnet-latest", 200_000),
            ("gpt-6.2-sol", 922_000),
            ("gpt-5-2025-08-07", 272_000),
            ("gpt-4o", 128_000),
            ("gpt-35-turbo", 128_000),
            ("openai/gpt-oss-120b", 128_000),
            ("deepseek-flash", 1_000_000),
            ("deepseek-r1:14b", 128_000),
            ("qwen3.8-max", 991_808),
            ("qwen3-coder", 128_000),
            ("qwen-max", 128_000),
            ("deepseek-llm-67b", 128_000),
            ("MiniMax-M3", 1_000_000),
        ] {
            assert_eq!(Family::of(id).window, window, "{id}");
        }
    }

    #[test]
    fn a_setting_becomes_the_nearest_that_the_model_accepts() {
        let effort = |word: &str| Reasoning::Effort(word.to_owned());
        for (id, wanted, fitted) in [
            ("claude-sonnet-5-5", Reasoning::Off, effort("low")),
            ("claude-fable-5-1", Reasoning::Off, effort("low")),
            ("claude-haiku-5-5", Reasoning::Off, Reasoning::Off),
            ("claude-opus-5", Reasoning::Off, Reasoning::Off),
            ("anthropic/claude-sonnet-5.5", Reasoning::Budget(8_000), effort("medium")),
            ("claude-sonnet-4-5", Reasoning::Budget(8_000), Reasoning::Budget(8_000)),
            ("gpt-6.2-sol", Reasoning::Off, effort("low")),
            ("gpt-5.4", Reasoning::Off, Reasoning::Off),
            ("gpt-5.4", effort("minimal"), effort("low")),
            ("gemini-3.1-pro-preview", Reasoning::Off, effort("low")),
            ("gemini-3.8-flash", effort("minimal"), effort("low")),
            ("gemini-2.5-flash", Reasoning::Off, Reasoning::Off),
        ] {
            assert_eq!(Family::of(id).fit(wanted), fitted, "{id}");
        }
    }
}
