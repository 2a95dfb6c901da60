//! The names by which rules and hooks know tools.

pub const SHELL: &str = "run_shell_command";
pub const AGENT: &str = "agent";
pub const MONITOR: &str = "monitor";
pub const WEB_FETCH: &str = "web_fetch";
pub const EXIT_PLAN_MODE: &str = "exit_plan_mode";
pub const ASK_USER_QUESTION: &str = "ask_user_question";
pub const TOOL_SEARCH: &str = "tool_search";
pub const TOOL_CALL: &str = "tool_call";
pub const READERS: &[&str] = &["read_file", "grep_search", "glob", "list_directory", "lsp"];
pub const EDITORS: &[&str] = &["edit", "write_file", "notebook_edit", "move_file", "delete_file"];

const ALIASES: &[(&str, &[&str])] = &[
    (SHELL, &["Bash", "Shell"]),
    ("read_file", &["Read", "ReadFile"]),
    ("grep_search", &["Grep", "SearchFiles", "search_file_content"]),
    ("glob", &["Glob", "FindFiles"]),
    ("list_directory", &["ListFiles"]),
    ("lsp", &["Lsp"]),
    ("edit", &["Edit", "EditFile", "replace"]),
    ("write_file", &["Write", "WriteFile"]),
    ("notebook_edit", &["NotebookEdit"]),
    ("move_file", &["MoveFile"]),
    ("delete_file", &["DeleteFile"]),
    (EXIT_PLAN_MODE, &["ExitPlanMode"]),
    ("todo_write", &["TodoWrite", "TodoList"]),
    (WEB_FETCH, &["WebFetch"]),
    ("web_search", &["WebSearch"]),
    (MONITOR, &["Monitor"]),
    ("task_stop", &["TaskStop"]),
    (TOOL_SEARCH, &["ToolSearch"]),
    (ASK_USER_QUESTION, &["AskUserQuestion"]),
    ("save_memory", &["SaveMemory"]),
    ("read_mcp_resource", &["ReadMcpResource"]),
    (AGENT, &["Agent", "Task"]),
    ("workflow", &["Workflow"]),
    ("send_message", &["SendMessage"]),
    ("cron_create", &["CronCreate"]),
    ("enter_worktree", &["EnterWorktree"]),
    ("team_create", &["TeamCreate"]),
    ("skill", &["Skill"]),
];

/// The tool's own name, for any of its aliases.
pub fn canonical(name: &str) -> Option<&'static str> {
    let is_it = |known: &str| {
        [name, name.trim_end_matches("Tool")].iter().any(|name| known.eq_ignore_ascii_case(name))
    };
    ALIASES
        .iter()
        .find(|(own, aliases)| is_it(own) || aliases.iter().any(|alias| is_it(alias)))
        .map(|found| found.0)
}

pub fn spellings() -> impl Iterator<Item = &'static str> {
    ALIASES.iter().flat_map(|(own, aliases)| aliases.iter().copied().chain([*own]))
}
