//! Records from earlier releases are converted here as they are read. No other code knows an older version.

use super::record::{Record, RecordBody};
use crate::api::Content;

// Version 1 had no fields for these three states, so only its exact words identify them.
const V1_PLAN_MODE_ON: &str =
    "[Plan mode is on: you may read, but change nothing. When you have a plan, call exit_plan_mode.]";
const V1_PLAN_MODE_OFF: &str = "[Plan mode is off.]";
const V1_REJECTED: &str = "The user rejected this call, so it was not run.";

pub fn upgrade(mut record: Record) -> Record {
    if record.version == 1 {
        from_version_1(&mut record.body);
        record.version = 2;
    }
    record
}

fn from_version_1(body: &mut RecordBody) {
    match body {
        RecordBody::Note { text, plan_mode } if text == V1_PLAN_MODE_ON => *plan_mode = Some(true),
        RecordBody::Note { text, plan_mode } if text == V1_PLAN_MODE_OFF => *plan_mode = Some(false),
        RecordBody::Result { result, .. } => {
            let text = result.content.first().and_then(Content::text).unwrap_or_default();
            result.is_rejected = result.is_error && text.starts_with(V1_REJECTED);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn upgraded(version: u32, mut line: Value) -> Value {
        line["version"] = version.into();
        line["id"] = 1.into();
        line["time"] = "".into();
        json!(upgrade(serde_json::from_value(line).unwrap()))
    }

    #[test]
    fn the_words_of_version_1_become_fields_and_later_words_are_only_words() {
        let note = |text| json!({ "type": "note", "text": text });
        assert_eq!(upgraded(1, note(V1_PLAN_MODE_ON))["planMode"], true);
        assert_eq!(upgraded(1, note(V1_PLAN_MODE_OFF))["planMode"], false);
        assert_eq!(upgraded(2, note(V1_PLAN_MODE_ON))["planMode"], Value::Null);

        let result = json!({
            "type": "result", "callId": "a", "isError": true, "title": "", "status": "rejected",
            "content": [{ "text": format!("{V1_REJECTED} They said: no") }],
        });
        assert_eq!(upgraded(1, result.clone())["isRejected"], true);
        assert_eq!(upgraded(2, result)["isRejected"], Value::Null);
    }
}
