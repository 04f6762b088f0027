//! The fingerprint of a command line: a digest of its words and of the files that they name.
//!
//! A file is represented by its contents, so the fingerprint does not depend on where it is stored.
//! Output files are omitted, because they change while the program runs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs::File};

use rungs_packet::Digest;
use serde_json::{Value, json};

use crate::shell::{Token, expand_variables, split_tokens};

/// Words that are followed by another command.
const COMMAND_PREFIXES: [&str; 6] = ["exec", "env", "command", "nice", "nohup", "time"];
/// Shells, whose `-c` option takes a nested command line.
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// An option takes an output path if its name has one of these words, as in `--log-file`.
const OUTPUT_OPTION_WORDS: [&str; 7] = ["o", "out", "output", "outfile", "log", "logfile", "trace"];
const OUTPUT_EXTENSIONS: [&str; 3] = [".log", ".out", ".err"];

pub(crate) fn compute_fingerprint(command: &str) -> Digest {
    Digest::from_json(&describe_command_line(command, PathBuf::new()).into())
}

/// Returns one value for each token of `line` that identifies the program. Relative paths are
/// resolved in `directory`.
fn describe_command_line(line: &str, mut directory: PathBuf) -> Vec<Value> {
    let (mut values, mut tokens) = (Vec::new(), split_tokens(line).into_iter());
    // The base name of the current command, and the previous word.
    let (mut program, mut previous) = (None::<String>, String::new());
    while let Some(token) = tokens.next() {
        let word = match token {
            Token::Word(word) => word,
            Token::Input => continue,
            Token::Output => {
                tokens.next();
                continue;
            }
            Token::Separator(separator) => {
                program = None;
                values.push(json!({ "separator": separator }));
                continue;
            }
        };
        match program.as_deref() {
            None if word == "cd" => program = Some(word.clone()),
            None if COMMAND_PREFIXES.contains(&&*word) => {}
            None if word.starts_with('-') || is_assignment(&word) => {
                values.push(describe_argument(&word, &previous, &directory));
            }
            None => {
                let executable = find_executable(&expand_variables(&word), &directory);
                values.push(executable.and_then(|path| hash_file(&path)).unwrap_or(json!(word)));
                program = word.rsplit('/').next().map(str::to_owned);
            }
            Some("cd") => directory.push(expand_variables(&word)),
            Some("tee") => {}
            Some(name) if SHELLS.contains(&name) && previous == "-c" => {
                values.push(describe_command_line(&word, directory.clone()).into());
            }
            Some(_) => values.push(describe_argument(&word, &previous, &directory)),
        }
        previous = word;
    }
    values
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| !name.contains('/'))
}

fn is_output_option(option: &str) -> bool {
    option.starts_with('-')
        && !option.contains('=')
        && option.split(['-', '_']).any(|word| OUTPUT_OPTION_WORDS.contains(&word))
}

/// Describes the argument `word`, which follows `previous`.
fn describe_argument(word: &str, previous: &str, directory: &Path) -> Value {
    if is_assignment(word)
        && !directory.join(word).is_file()
        && let Some((option, value)) = word.split_once('=')
    {
        return json!([option, describe_value(value, option, directory)]);
    }
    describe_value(word, previous, directory)
}

/// Describes `value`, which follows `option`, by the file that it names or else by its text.
fn describe_value(value: &str, option: &str, directory: &Path) -> Value {
    let expanded = expand_variables(value);
    let path = directory.join(&expanded);
    let is_script = path.extension().is_some_and(|extension| {
        ["py", "sh", "js", "jl", "r", "rb", "pl"].iter().any(|x| extension.eq_ignore_ascii_case(x))
    });
    if is_output_option(option) && !is_script && !value.starts_with('-')
        || OUTPUT_EXTENSIONS.iter().any(|extension| value.ends_with(extension))
    {
        return Value::Null;
    }
    let mut candidates = vec![path.clone()];
    if option == "-m" {
        let module = directory.join(expanded.replace('.', "/"));
        candidates = vec![module.with_added_extension("py"), module.join("__main__.py")];
    }
    candidates.iter().find_map(|path| hash_file(path)).unwrap_or_else(|| {
        // A directory's location differs between machines, but its name identifies it.
        let name = path.file_name().filter(|_| !expanded.is_empty() && path.is_dir());
        name.map_or(json!(value), |name| json!(name.to_string_lossy()))
    })
}

/// Resolves the command `name` as the shell does.
fn find_executable(name: &str, directory: &Path) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(directory.join(name));
    }
    let is_executable = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let search_path = env::var_os("PATH")?;
    env::split_paths(&search_path).map(|entry| directory.join(entry).join(name)).find(is_executable)
}

/// Returns the digest of `path` if it is a readable regular file. A pipe or device is not opened.
fn hash_file(path: &Path) -> Option<Value> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    Some(json!({ "file": Digest::from_reader(file).ok()? }))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Describes `line` in a new directory, whose path replaces `DIR` and which has `files`.
    fn describe_with_files(line: &str, files: &[(&str, &str)]) -> Vec<Value> {
        let directory = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        let line = line.replace("DIR", directory.path().to_str().unwrap());
        describe_command_line(&line, directory.path().to_owned())
    }

    #[test]
    fn depends_on_file_contents_and_not_on_location() {
        for (line, file) in [
            ("sh DIR/a.sh", "a.sh"),
            ("DIR/program --fast", "program"),
            ("exec env X=1 ./program", "program"),
            ("cat|sh 'my file.sh';true", "my file.sh"),
            (r#"sh my\ "file".sh 2>&1"#, "my file.sh"),
            ("cd DIR/sub && sh a.sh", "sub/a.sh"),
            ("sh -c 'sh DIR/a.sh'", "a.sh"),
            ("interpreter -m team.relic", "team/relic.py"),
            ("interpreter --trace a.py", "a.py"),
            ("interpreter --weights=DIR/model.pt", "model.pt"),
            ("interpreter <config", "config"),
            ("sh ${RUNGS_UNSET_VARIABLE}a.sh", "a.sh"),
        ] {
            let describe = |contents| describe_with_files(line, &[(file, contents)]);
            assert_eq!(describe("one"), describe("one"), "{line}");
            assert_ne!(describe("one"), describe("two"), "{line}");
        }
    }

    #[test]
    fn ignores_output_files_and_comments() {
        for line in [
            "tee -a file | cat",
            "cat 2>>file",
            "cat --log-file file",
            "cat --out=DIR/file",
            "cat file.log",
            "cat # file",
        ] {
            let files = [("file", "output"), ("file.log", "output")];
            assert_eq!(describe_with_files(line, &[]), describe_with_files(line, &files), "{line}");
        }
    }

    #[test]
    fn depends_on_arguments() {
        assert_ne!(compute_fingerprint("cat --level 1"), compute_fingerprint("cat --level 2"));
        assert_ne!(compute_fingerprint("LEVEL=1 cat"), compute_fingerprint("LEVEL=2 cat"));
    }
}
