//! The names by which rules and hooks know tools.

pub const SHELL: &str = "run_shell_command";
pub const AGENT: &str = "agent";
pub const MONITOR: &str = "monitor";
pub const WEB_FETCH: &str = "web_fetch";
pub const EXIT_PLAN_MODE: &str = "exit_plan_mode";
pub const ASK_USER_QUESTION: &str = "ask_user_question";
pub const TOOL_SEARCH: &str = "tool_search";
pub const TOOL_CALL: &str = "tool_call";
pub const APPLY_PATCH: &str = "apply_patch";
pub const READERS: &[&str] = &["read_file", "grep_search", "glob", "list_directory", "lsp"];
pub const EDITORS: &[&str] =
    &["edit", "write_file", "notebook_edit", "move_file", "delete_file", APPLY_PATCH];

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
    (APPLY_PATCH, &[]),
    ("cron_delete", &[]),
    ("cron_list", &[]),
    ("exit_worktree", &[]),
    ("list_agents", &[]),
    ("request_shutdown", &[]),
    ("structured_output", &[]),
    ("task_create", &[]),
    ("task_list", &[]),
    ("task_output", &[]),
    ("task_update", &[]),
    ("team_delete", &[]),
    ("team_plan_approval", &[]),
    (TOOL_CALL, &[]),
];

/// Models also call tools by these names, which they know from other agents. Rules do not take them.
const HABITS: &[(&str, &str)] = &[
    ("LS", "list_directory"),
    ("list_dir", "list_directory"),
    ("KillBash", "task_stop"),
    ("KillShell", "task_stop"),
    ("BashOutput", "task_output"),
    ("MultiEdit", "edit"),
    ("exec_command", SHELL),
    ("shell_command", SHELL),
    ("container.exec", SHELL),
    ("grep_files", "grep_search"),
    ("update_plan", "todo_write"),
    ("view_image", "read_file"),
];

/// Tools that only Qwen Code or Claude Code has. A rule about one is no typo, and has no effect here.
const FOREIGN: &[&str] = &[
    "artifact",
    "bash_output",
    "create_sub_session",
    "display_image",
    "enter_plan_mode",
    "exec",
    "get_goal",
    "image_gen",
    "kill_bash",
    "kill_shell",
    "loop_wakeup",
    "ls",
    "multi_edit",
    "notebook_read",
    "propose_goal",
    "read_many_files",
    "record_artifact",
    "record_source",
    "report_findings",
    "slash_command",
    "task_get",
    "todo_read",
    "update_goal",
    "zoom_image",
];

/// Whether the two are one name in different styles, as `cron_list` and `CronListTool` are.
fn is_same_name(written: &str, known: &str) -> bool {
    let folded = |name: &str| name.replace('_', "").to_lowercase();
    folded(written.trim_end_matches("Tool")) == folded(known)
}

pub fn is_foreign(name: &str) -> bool {
    name.starts_with("omni_") || FOREIGN.iter().any(|known| is_same_name(name, known))
}

/// Returns the tool's own name, for any of its aliases.
pub fn canonical(name: &str) -> Option<&'static str> {
    let is_it = |known: &str| is_same_name(name, known);
    ALIASES
        .iter()
        .find(|(own, aliases)| is_it(own) || aliases.iter().any(|alias| is_it(alias)))
        .map(|found| found.0)
}

/// Returns the name of the tool that a model means. A name that is not known here may be another program's tool.
pub fn meant_by(called: &str) -> &str {
    let bare = called.trim().trim_start_matches("functions.");
    let by_habit = || HABITS.iter().find(|(habit, _)| *habit == bare).map(|(_, own)| *own);
    canonical(bare).or_else(by_habit).unwrap_or(bare)
}

pub fn spellings() -> impl Iterator<Item = &'static str> {
    ALIASES.iter().flat_map(|(own, aliases)| aliases.iter().copied().chain([*own]))
}
