//! A tool's JSON Schema is derived from the type of its arguments. A field's doc comment is its description
//! for the model, and a field that is marked `hidden` is accepted but not offered.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

pub fn schema_of<Arguments: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
    schema.remove("description");
    // Some servers refuse a tool whose schema lacks `properties` or `required`.
    let fields = schema.ensure_object();
    fields.entry("properties").or_insert(json!({}));
    fields.entry("required").or_insert(json!([]));
    schema.into()
}

/// Returns the schema as the model is shown it.
pub fn offered(schema: &Value) -> Value {
    let mut schema = schema.clone();
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|_, property| property["hidden"] != true);
    }
    schema
}

/// Keeps to the keywords that every provider takes. An optional argument is left out, and is never null.
fn simplify(schema: &mut Schema) {
    for keyword in ["title", "format", "minimum", "default", "additionalProperties"] {
        schema.remove(keyword);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some(first) = kind.get(0)
    {
        *kind = first.clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code)]
    enum Colour {
        Red,
    }

    /// This is for the reader of the code.
    #[derive(JsonSchema)]
    #[expect(dead_code)]
    struct Arguments {
        /// This is for the model.
        format: String,
        limit: Option<usize>,
        colour: Option<Colour>,
        #[schemars(extend("hidden" = true))]
        hidden: Option<bool>,
    }

    #[test]
    fn a_schema_has_plain_types_and_the_comments_of_the_fields() {
        let properties = json!({
            "format": { "type": "string", "description": "This is for the model." },
            "limit": { "type": "integer" },
            "colour": { "type": "string", "enum": ["Red"] },
        });
        assert_eq!(
            offered(&schema_of::<Arguments>()),
            json!({ "type": "object", "properties": properties, "required": ["format"] })
        );
    }
}
