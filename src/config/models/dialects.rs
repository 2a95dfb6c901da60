//! A dialect says what one provider's servers want. To support another provider, add an entry to `DIALECTS`.

use url::Url;

use super::Cloud;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
}

#[derive(Debug, PartialEq)]
pub struct Dialect {
    pub name: &'static str,
    pub protocol: Protocol,
    pub base_url: &'static str,
    /// The patterns by which an address is known to be this provider's: `domain`, `domain/path`, or `:port`.
    pub addresses: &'static [&'static str],
    /// The first of these variables that is set holds the key.
    pub key_variables: &'static [&'static str],
    pub variables: Option<Variables>,
    /// The prefixes of the names of the provider's own models, in lower case.
    pub models: &'static [&'static str],
    /// Whether its models have the same needs on other people's servers.
    pub travels_with_models: bool,
    pub headers: &'static [(&'static str, &'static str)],
    /// A cloud has no `base_url`, and its protocol depends on the model.
    pub cloud: Option<Cloud>,

    // The remaining fields concern Chat Completions alone.
    pub output_limit_field: &'static str,
    /// Whether usage has to be asked for. A server that always sends it may refuse the field.
    pub asks_for_usage: bool,
    pub reasoning_in_history: PassBack,
    pub reasoning: ReasoningFields,
    /// The start of the names of the models whose prompts are cached only where marked.
    pub cache_marks_for: Option<&'static str>,
    pub needs_short_call_ids: bool,
    pub needs_signed_calls: bool,
    /// Whether a user's message cannot follow a tool's.
    pub needs_reply_after_results: bool,
    /// Whether a prompt that is too long is cut and not refused.
    pub truncates_silently: bool,
}

#[derive(Debug, PartialEq)]
pub struct Variables {
    pub base_url: &'static str,
    pub model: &'static str,
}

/// How a model's own reasoning goes back to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PassBack {
    Never,
    /// The reasoning goes back in the field that it came in.
    AsReceived,
    /// The reasoning goes back in `reasoning_content`, which every reply must have, even if empty.
    Required,
    /// The reasoning goes back as it was received, and `<think>` text stays in the content.
    WithTags,
}

/// JSON to add to a request for the `reasoning` setting, whose value stands in for `$`.
#[derive(Debug, PartialEq)]
pub struct ReasoningFields {
    pub off: &'static str,
    pub effort: &'static str,
    /// The JSON for a budget of tokens. It is empty if a budget is to be sent as an effort.
    pub budget: &'static str,
}

/// The dialect of a server that speaks Chat Completions and has no entry in `DIALECTS`.
pub const COMPATIBLE: Dialect = Dialect {
    name: "openai-compatible",
    protocol: Protocol::ChatCompletions,
    base_url: "",
    addresses: &[],
    key_variables: &[],
    variables: None,
    models: &[],
    travels_with_models: false,
    headers: &[],
    cloud: None,
    output_limit_field: "max_tokens",
    asks_for_usage: true,
    reasoning_in_history: PassBack::AsReceived,
    reasoning: ReasoningFields {
        off: r#"{"reasoning_effort":"none"}"#,
        effort: r#"{"reasoning_effort":$}"#,
        budget: "",
    },
    cache_marks_for: None,
    needs_short_call_ids: false,
    needs_signed_calls: false,
    needs_reply_after_results: false,
    truncates_silently: false,
};

pub const OPENAI: Dialect = Dialect {
    name: "openai",
    protocol: Protocol::Responses,
    base_url: "https://api.openai.com/v1",
    addresses: &["api.openai.com"],
    key_variables: &["OPENAI_API_KEY"],
    variables: Some(Variables { base_url: "OPENAI_BASE_URL", model: "OPENAI_MODEL" }),
    models: &["gpt-5", "gpt-6", "gpt-7", "o1", "o3", "o4"],
    travels_with_models: true,
    output_limit_field: "max_completion_tokens",
    ..COMPATIBLE
};

/// OpenAI's models, paid for by the user's ChatGPT plan.
pub const CHATGPT: Dialect =
    Dialect { name: "chatgpt", protocol: Protocol::Responses, base_url: OPENAI.base_url, ..COMPATIBLE };

const THINKING_SWITCH: ReasoningFields = ReasoningFields {
    off: r#"{"thinking":{"type":"disabled"}}"#,
    effort: r#"{"thinking":{"type":"enabled"},"reasoning_effort":$}"#,
    budget: r#"{"thinking":{"type":"enabled"}}"#,
};

const ENABLE_THINKING: ReasoningFields = ReasoningFields {
    off: r#"{"enable_thinking":false}"#,
    effort: r#"{"enable_thinking":true}"#,
    budget: r#"{"enable_thinking":true,"thinking_budget":$}"#,
};

const TEMPLATE_SWITCH: ReasoningFields = ReasoningFields {
    off: r#"{"chat_template_kwargs":{"enable_thinking":false}}"#,
    effort: r#"{"chat_template_kwargs":{"enable_thinking":true,"reasoning_effort":$}}"#,
    budget: r#"{"chat_template_kwargs":{"enable_thinking":true}}"#,
};

/// The known providers. An address belongs to the first entry that matches it.
pub static DIALECTS: &[Dialect] = &[
    OPENAI,
    Dialect {
        name: "anthropic",
        protocol: Protocol::Anthropic,
        base_url: "https://api.anthropic.com",
        addresses: &["api.anthropic.com"],
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        variables: Some(Variables { base_url: "ANTHROPIC_BASE_URL", model: "ANTHROPIC_MODEL" }),
        models: &["claude-"],
        ..COMPATIBLE
    },
    Dialect {
        name: "gemini-openai",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        addresses: &["generativelanguage.googleapis.com/v1beta/openai"],
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        needs_signed_calls: true,
        ..COMPATIBLE
    },
    Dialect {
        name: "gemini",
        protocol: Protocol::Gemini,
        base_url: "https://generativelanguage.googleapis.com",
        addresses: &["generativelanguage.googleapis.com"],
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        variables: Some(Variables { base_url: "GOOGLE_GEMINI_BASE_URL", model: "GEMINI_MODEL" }),
        models: &["gemini-"],
        ..COMPATIBLE
    },
    Dialect {
        name: "dashscope",
        base_url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        addresses: &[
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "dashscope-us.aliyuncs.com",
            "coding-intl.dashscope.aliyuncs.com",
            "maas.aliyuncs.com",
        ],
        key_variables: &["DASHSCOPE_API_KEY", "BAILIAN_CODING_PLAN_API_KEY", "BAILIAN_TOKEN_PLAN_API_KEY"],
        models: &["qwen"],
        headers: &[("x-dashscope-cachecontrol", "enable")],
        reasoning: ENABLE_THINKING,
        cache_marks_for: Some(""),
        ..COMPATIBLE
    },
    Dialect {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        addresses: &["api.deepseek.com"],
        key_variables: &["DEEPSEEK_API_KEY"],
        models: &["deepseek-"],
        travels_with_models: true,
        reasoning_in_history: PassBack::Required,
        reasoning: THINKING_SWITCH,
        ..COMPATIBLE
    },
    Dialect {
        name: "mimo",
        base_url: "https://api.xiaomimimo.com/v1",
        addresses: &["xiaomimimo.com"],
        key_variables: &["MIMO_API_KEY"],
        models: &["mimo-"],
        travels_with_models: true,
        reasoning_in_history: PassBack::Required,
        reasoning: ReasoningFields { effort: THINKING_SWITCH.budget, ..THINKING_SWITCH },
        ..COMPATIBLE
    },
    Dialect {
        name: "modelscope",
        base_url: "https://api-inference.modelscope.cn/v1",
        addresses: &["modelscope.cn", "modelscope.ai"],
        key_variables: &["MODELSCOPE_API_KEY"],
        reasoning: ENABLE_THINKING,
        ..COMPATIBLE
    },
    Dialect {
        name: "minimax",
        base_url: "https://api.minimax.io/v1",
        addresses: &["minimax.io", "minimaxi.com"],
        key_variables: &["MINIMAX_API_KEY"],
        models: &["minimax-"],
        travels_with_models: true,
        reasoning_in_history: PassBack::WithTags,
        reasoning: ReasoningFields { off: "{}", effort: "{}", budget: "{}" },
        ..COMPATIBLE
    },
    Dialect {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        addresses: &["mistral.ai"],
        key_variables: &["MISTRAL_API_KEY"],
        models: &["mistral-", "ministral-", "magistral-", "devstral-", "codestral-"],
        travels_with_models: true,
        asks_for_usage: false,
        reasoning_in_history: PassBack::Never,
        needs_short_call_ids: true,
        needs_reply_after_results: true,
        ..COMPATIBLE
    },
    Dialect {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        addresses: &["openrouter.ai"],
        key_variables: &["OPENROUTER_API_KEY"],
        reasoning: ReasoningFields {
            off: r#"{"reasoning":{"enabled":false}}"#,
            effort: r#"{"reasoning":{"effort":$}}"#,
            budget: r#"{"reasoning":{"max_tokens":$}}"#,
        },
        cache_marks_for: Some("anthropic/"),
        ..COMPATIBLE
    },
    Dialect {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        addresses: &["api.groq.com"],
        key_variables: &["GROQ_API_KEY"],
        output_limit_field: "max_completion_tokens",
        reasoning_in_history: PassBack::Never,
        ..COMPATIBLE
    },
    Dialect {
        name: "xai",
        base_url: "https://api.x.ai/v1",
        addresses: &["api.x.ai"],
        key_variables: &["XAI_API_KEY"],
        models: &["grok-"],
        reasoning_in_history: PassBack::Never,
        ..COMPATIBLE
    },
    CHATGPT,
    Dialect {
        name: "azure",
        key_variables: &["AZURE_OPENAI_API_KEY"],
        cloud: Some(Cloud::Azure),
        output_limit_field: "max_completion_tokens",
        ..COMPATIBLE
    },
    Dialect {
        name: "bedrock",
        key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        cloud: Some(Cloud::Bedrock),
        ..COMPATIBLE
    },
    Dialect { name: "vertex", cloud: Some(Cloud::Vertex), ..COMPATIBLE },
    Dialect {
        name: "ollama",
        base_url: "http://localhost:11434/v1",
        addresses: &[":11434"],
        truncates_silently: true,
        ..COMPATIBLE
    },
    Dialect {
        name: "lm-studio",
        base_url: "http://localhost:1234/v1",
        addresses: &["localhost:1234", "127.0.0.1:1234"],
        ..COMPATIBLE
    },
    Dialect {
        name: "vllm",
        base_url: "http://localhost:8000/v1",
        addresses: &["localhost:8000", "127.0.0.1:8000"],
        reasoning: TEMPLATE_SWITCH,
        ..COMPATIBLE
    },
    Dialect {
        name: "llama.cpp",
        base_url: "http://localhost:8080/v1",
        addresses: &["localhost:8080", "127.0.0.1:8080"],
        reasoning: TEMPLATE_SWITCH,
        ..COMPATIBLE
    },
];

/// Returns the model's id in lower case and without a router's prefix, such as `anthropic/`.
pub fn bare_id(id: &str) -> String {
    id.rsplit('/').next().unwrap_or(id).to_lowercase()
}

impl Dialect {
    pub fn named(name: &str) -> Option<&'static Self> {
        let bare = |name: &str| name.to_lowercase().replace(['.', '-', '_', ' '], "");
        DIALECTS.iter().chain([&COMPATIBLE]).find(|dialect| bare(dialect.name) == bare(name))
    }

    pub fn at(url: &Url) -> Option<&'static Self> {
        DIALECTS.iter().find(|dialect| dialect.serves(url))
    }

    pub fn of_model(id: &str) -> Option<&'static Self> {
        let id = bare_id(id);
        DIALECTS.iter().find(|dialect| dialect.models.iter().any(|start| id.starts_with(start)))
    }

    /// Whether the provider is a company's service, which always wants a key, and not a server that users run.
    pub fn is_hosted(&self) -> bool {
        !self.key_variables.is_empty() || self.cloud.is_some() || *self == CHATGPT
    }

    pub fn serves(&self, url: &Url) -> bool {
        self.addresses.iter().any(|address| {
            let (place, path) = address.split_at(address.find('/').unwrap_or(address.len()));
            let (domain, port) = place.split_once(':').unwrap_or((place, ""));
            let host = format!(".{}", url.host_str().unwrap_or_default());
            (domain.is_empty() || host.ends_with(&format!(".{domain}")))
                && (port.is_empty() || url.port() == port.parse().ok())
                && url.path().starts_with(path)
        })
    }
}

impl Protocol {
    pub const ALL: [Self; 4] = [Self::ChatCompletions, Self::Responses, Self::Anthropic, Self::Gemini];

    pub fn name(self) -> &'static str {
        match self {
            Self::ChatCompletions => "chat-completions",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(url: &str) -> Option<&'static str> {
        Dialect::at(&url.parse().unwrap()).map(|dialect| dialect.name)
    }

    #[test]
    fn every_entry_is_found_by_its_own_address_and_holds_valid_json() {
        for dialect in DIALECTS {
            assert!(dialect.addresses.is_empty() || at(dialect.base_url) == Some(dialect.name));
            for fields in [dialect.reasoning.off, dialect.reasoning.effort, dialect.reasoning.budget]
                .into_iter()
                .filter(|fields| !fields.is_empty())
            {
                serde_json::from_str::<serde_json::Value>(&fields.replace('$', "1")).unwrap();
            }
        }
    }

    #[test]
    fn a_lookalike_host_is_not_the_provider() {
        assert_eq!(at("https://coding.dashscope.aliyuncs.com/v1"), Some("dashscope"));
        assert_eq!(at("http://gpu-box:11434/v1"), Some("ollama"));
        for url in ["https://notmistral.ai/v1", "https://api.x.ai.example/v1", "https://example/api.groq.com"]
        {
            assert_eq!(at(url), None, "{url}");
        }
    }
}
