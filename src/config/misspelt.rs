//! This module words the message about a key that is no setting.

use super::keys::KEYS;
use super::models;

/// Returns the message about an unknown key. Sets `is_address` if the key may have been meant for a model's address.
pub fn complain(name: &str, table: &str, is_address: &mut bool) -> String {
    if name.to_lowercase().replace(['_', '-'], "").ends_with("apikey") {
        return "is not a setting; name the key's variable in `envKey`, or use `keyCommand`".to_owned();
    }
    let nearest = nearest(name, table);
    *is_address |= nearest.ends_with(".baseUrl") || nearest.ends_with(".provider");
    // In TOML, a line that is added at the end of a file belongs to its last table.
    if !nearest.contains('.') && name.ends_with(&format!(".{nearest}")) {
        return format!("is not a setting; move `{nearest}` above the first [table]");
    }
    format!("is not a setting; the nearest is `{nearest}`")
}

/// Returns the known key that is most like `name`. `table` is the prefix of the keys that describe a model.
fn nearest(name: &str, table: &str) -> String {
    let name = name.to_lowercase();
    let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let is_in_table = name.starts_with(&table.to_lowercase());
    let distance = |key: &String| {
        let key = key.to_lowercase();
        let first = key.split('.').next().unwrap_or_default();
        // A key may be misspelt, in the wrong table, or a misspelt table.
        let tries =
            [(leaf(&name), leaf(&key)), (name.clone(), first.to_owned()), (name.clone(), key.clone())];
        let likeness = |(a, b): &(String, String)| {
            let is_part = a.len() >= 3 && b.ends_with(a.as_str());
            strsim::normalized_damerau_levenshtein(a, b).max(if is_part { 0.7 } else { 0.0 })
        };
        let best = tries.iter().take(if is_in_table { 1 } else { 3 }).map(likeness).fold(0.0, f64::max);
        ((1.0 - best) * 1000.0) as u32
    };
    let general = KEYS.iter().map(|key| key.name).chain(["models"]).filter(|_| table == "model.");
    let of_model = models::KEYS.iter().map(|key| format!("{table}{}", key.name));
    of_model.chain(general.map(str::to_owned)).min_by_key(distance).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn the_nearest_key_is_the_one_that_was_meant() {
        for (typed, meant) in [
            ("mdoe", "mode"),
            ("Mode", "mode"),
            ("model.mode", "mode"),
            ("model.base_url", "model.baseUrl"),
            ("baseUrl", "model.baseUrl"),
            ("dialogs", "approvals.dialogs"),
            ("aprovals", "approvals.dialogs"),
        ] {
            assert_eq!(nearest(typed, "model."), meant, "{typed}");
        }
        assert_eq!(nearest("models.a.url", "models.a."), "models.a.baseUrl");
    }
}
