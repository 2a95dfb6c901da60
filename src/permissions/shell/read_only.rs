//! This module lists the programs that only read, and the flags with which they do more.

#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Nothing,
    /// The program reads the names, sizes and times of files.
    Names,
    Content,
}

pub struct ReadOnlyProgram {
    names: &'static [&'static str],
    pub reads: Reads,
    /// `short` and `long` hold the flags that write, run another program, or read files that are not named.
    short: &'static str,
    long: &'static [&'static str],
}

const fn read_only(
    names: &'static [&'static str],
    reads: Reads,
    short: &'static str,
    long: &'static [&'static str],
) -> ReadOnlyProgram {
    ReadOnlyProgram { names, reads, short, long }
}

const TAKES_ANYTHING: &[&str] =
    &["echo", "true", "false", "pwd", "whoami", "id", "uname", "basename", "dirname", "tr", "sleep"];
const READ_ONLY_PROGRAMS: &[ReadOnlyProgram] = &[
    read_only(TAKES_ANYTHING, Reads::Nothing, "", &[]),
    read_only(&["which", "type", "seq", "nproc", "command"], Reads::Nothing, "", &[]),
    read_only(&["printf"], Reads::Nothing, "v", &[]),
    read_only(&["date"], Reads::Nothing, "sfr", &["set", "file", "reference"]),
    read_only(&["cd", "ls", "stat", "df", "realpath", "readlink"], Reads::Names, "", &[]),
    read_only(&["test"], Reads::Names, "vR", &[]),
    read_only(&["find"], Reads::Names, "", &[]),
    read_only(&["du"], Reads::Names, "", &["files0-from"]),
    read_only(&["tree"], Reads::Names, "oRl", &["fromfile"]),
    read_only(
        &["cat", "head", "tail", "nl", "tac", "cut", "paste", "comm", "cmp", "od", "rev", "uniq", "column"],
        Reads::Content,
        "",
        &[],
    ),
    read_only(&["md5sum", "sha1sum", "sha256sum"], Reads::Content, "c", &["check"]),
    read_only(&["wc"], Reads::Content, "", &["files0-from"]),
    read_only(&["file"], Reads::Content, "CfpzZ", &["compile", "files-from", "preserve-date", "uncompress"]),
    read_only(
        &["sort"],
        Reads::Content,
        "oT",
        &["output", "compress-program", "temporary-directory", "files0-from"],
    ),
    read_only(&["diff"], Reads::Content, "l", &["paginate"]),
    read_only(&["grep", "egrep", "fgrep"], Reads::Content, "R", &["dereference-recursive"]),
    read_only(&["rg"], Reads::Content, "Lz", &["pre", "hostname-bin", "follow", "search-zip"]),
    read_only(&["sed", "jq", "git"], Reads::Content, "", &[]),
];

const FIND_ACTIONS: &[&str] =
    &["-delete", "-exec", "-ok", "-fprint", "-fls", "-files0-from", "-L", "-follow"];

impl ReadOnlyProgram {
    pub fn named(program: &str) -> Option<&'static Self> {
        READ_ONLY_PROGRAMS.iter().find(|read_only| read_only.names.contains(&program))
    }

    /// Whether no argument at all could make the program do more than print.
    pub fn takes_anything(program: &str) -> bool {
        TAKES_ANYTHING.contains(&program)
    }

    pub fn accepts(&self, program: &str, arguments: &[String]) -> bool {
        let operands = || arguments.iter().filter(|argument| !argument.starts_with('-'));
        !has_flag(arguments, self.short, self.long)
            && match program {
                "find" => !arguments
                    .iter()
                    .any(|argument| FIND_ACTIONS.iter().any(|action| argument.starts_with(action))),
                // A second name is where the output goes.
                "uniq" => {
                    operands().count() < 2
                        && !arguments.iter().any(|argument| argument == "-" || argument == "--")
                }
                "date" => operands().all(|operand| operand.starts_with('+')),
                "command" => arguments.first().is_some_and(|flag| flag == "-v"),
                // With a subscript, a variable's name can run a command.
                "printf" => arguments.iter().all(|argument| !argument.contains("%n")),
                "jq" => {
                    let may_load = |text: &String| {
                        ["env", "ENV", "import", "include"].iter().any(|word| text.contains(word))
                    };
                    !has_flag(arguments, "f", &["from-file"]) && !arguments.iter().any(may_load)
                }
                "sed" => {
                    let is_plain = |flag: &String| ["-n", "-E", "-r"].contains(&flag.as_str());
                    arguments.iter().filter(|argument| argument.starts_with('-')).all(is_plain)
                        && operands().next().is_some_and(|script| is_plain_sed(script))
                }
                _ => true,
            }
    }
}

/// Whether any of the flags is among the arguments. Short flags can be bundled, and long ones shortened.
pub fn has_flag(arguments: &[String], short: &str, long: &[&str]) -> bool {
    arguments.iter().any(|argument| match argument.strip_prefix("--") {
        Some(flag) => {
            let name = flag.split('=').next().unwrap_or_default();
            !name.is_empty() && long.iter().any(|known| known.starts_with(name))
        }
        None => argument.starts_with('-') && argument.contains(|letter| short.contains(letter)),
    })
}

/// Whether a sed script only prints some lines or makes one substitution.
/// Other scripts can also write files and run commands.
fn is_plain_sed(script: &str) -> bool {
    let consists_of =
        |text: &str, letters: &str| text.chars().all(|c| c.is_ascii_digit() || letters.contains(c));
    let is_simple = !script.contains(['[', '\n']) && !script.contains("\\/");
    match script.split('/').collect::<Vec<_>>()[..] {
        [lines] => consists_of(lines, ",$;pqd "),
        ["", _, command] | ["", _, ",", _, command] => is_simple && consists_of(command, ",+$pd"),
        ["s", _, _, flags] => is_simple && consists_of(flags, "gip"),
        _ => false,
    }
}
