//! The one place that decides whether a launch is in the foreground or the background.

use crate::api::ExecutionMode::{self, Background, Foreground};

#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    pub is_headless: bool,
    pub is_top_level: bool,
    pub is_fork: bool,
    pub has_working_dir: bool,
    pub has_name: bool,
    /// The call's `run_in_background` argument.
    pub argument: Option<bool>,
    /// The `background` setting of the agent's definition.
    pub definition: Option<bool>,
}

/// Decides where the agent runs. An error says why the launch is refused.
pub fn decide(launch: Circumstances) -> Result<ExecutionMode, &'static str> {
    let by_default = !(launch.is_fork || launch.has_working_dir || launch.has_name);
    let is_wanted =
        (launch.is_headless && launch.is_fork) || launch.argument.or(launch.definition).unwrap_or(by_default);
    match launch {
        Circumstances { is_top_level: false, argument: Some(true), .. } => Err(
            "Only the top-level conversation can start an agent in the background. Leave out run_in_background",
        ),
        _ if !is_wanted || !launch.is_top_level => Ok(Foreground),
        Circumstances { has_working_dir: true, is_headless: true, is_fork: true, .. } => Err(
            "A fork runs in the background here, and so cannot have a working_dir. Use another subagent_type",
        ),
        Circumstances { has_working_dir: true, .. } => {
            Err("An agent with a working_dir cannot run in the background. Set run_in_background to false")
        }
        _ => Ok(Background),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first row that fits decides. Each column is `y`, `n`, `-` for unset, or `*` for any.
    const TABLE: &[(&str, Option<ExecutionMode>)] = &[
        // Top level, headless, fork, working_dir, name, argument, definition.
        ("n * * * * y *", None),
        ("n * * * * * *", Some(Foreground)),
        ("y y y y * * *", None),
        ("y y y n * * *", Some(Background)),
        ("y * * y * y *", None),
        ("y * * n * y *", Some(Background)),
        ("y * * * * n *", Some(Foreground)),
        ("y * * y * - y", None),
        ("y * * n * - y", Some(Background)),
        ("y * * * * - n", Some(Foreground)),
        ("y n y * * - -", Some(Foreground)),
        ("y * n y * - -", Some(Foreground)),
        ("y * n n y - -", Some(Foreground)),
        ("y * n n n - -", Some(Background)),
    ];

    #[test]
    fn every_launch_gets_the_mode_of_its_row() {
        let mut uses = vec![0; TABLE.len()];
        let settings = [None, Some(true), Some(false)];
        for (bits, at) in (0..32).flat_map(|bits| (0..9).map(move |at| (bits, at))) {
            let flags = [1, 2, 4, 8, 16].map(|bit| bits & bit != 0);
            let [is_top_level, is_headless, is_fork, has_working_dir, has_name] = flags;
            let argument = settings[at / 3];
            let definition = settings[at % 3];
            let columns = flags.map(Some).into_iter().chain([argument, definition]);
            let columns = columns.map(|value| value.map_or("-", |is_set| if is_set { "y" } else { "n" }));
            let fits = |row: &str| {
                row.split(' ').zip(columns.clone()).all(|(cell, value)| cell == "*" || cell == value)
            };
            let row = TABLE.iter().position(|(row, _)| fits(row)).unwrap();
            let launch = Circumstances {
                is_headless,
                is_top_level,
                is_fork,
                has_working_dir,
                has_name,
                argument,
                definition,
            };
            assert_eq!(decide(launch).ok(), TABLE[row].1, "{launch:?}");
            uses[row] += 1;
        }
        assert!(!uses.contains(&0), "{uses:?}");
    }
}
