//! This module builds the arguments of macOS's `sandbox-exec`. Paths go in as parameters, never into the profile.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Limits;

/// The start of the profile. Later rules override these, because the last rule that matches wins.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write* appleevent-send lsopen)
(allow file-write* (regex #"^/dev/(null|zero|tty|dtracehelper|fd/.*)$"))
"#;

pub fn arguments(limits: &Limits) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut arguments = Vec::<OsString>::new();
    let temporary: Vec<PathBuf> =
        [std::env::temp_dir(), "/tmp".into()].iter().flat_map(|path| path.canonicalize()).collect();
    for (rule, paths) in [
        ("allow file-write*", &temporary),
        (if limits.is_project_read_only { "deny file-write*" } else { "allow file-write*" }, &limits.project),
        ("allow file-write*", &limits.writable),
        ("deny file-write*", &limits.protected),
        ("deny file-read* file-write*", &limits.hidden),
    ] {
        for path in paths {
            let name = format!("PATH{}", arguments.len());
            profile += &format!("({rule} (subpath (param \"{name}\")))\n");
            arguments
                .extend(["-D".into(), OsString::from_iter([name.as_ref(), "=".as_ref(), path.as_os_str()])]);
        }
    }
    if !limits.has_network {
        profile += "(deny network*)\n";
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_write_its_own_rule() {
        let odd = "/a\")) (allow network*";
        let limits =
            Limits { project: vec![odd.into()], hidden: vec!["/secret".into()], ..Limits::default() };
        let arguments: Vec<String> =
            arguments(&limits).into_iter().map(|text| text.into_string().unwrap()).collect();
        let (profile, parameters) = arguments.split_last().unwrap();
        let name = parameters.iter().find_map(|text| text.strip_suffix(odd)?.strip_suffix('=')).unwrap();
        assert!(
            profile.contains(&format!("(allow file-write* (subpath (param \"{name}\")))\n(deny file-read*"))
        );
        assert!(profile.ends_with("(deny network*)\n") && !profile.contains(odd));
    }
}
