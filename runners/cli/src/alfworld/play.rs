//! `rungs alfworld play`.

use std::{
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use encoding_rs_io::DecodeReaderBytes;
use rungs_api::alfworld::{Episode, Game, TaskType, generate_game, load_game};
use serde_json::json;

use crate::console::Console;

const MAX_LINE_BYTES: u64 = 1 << 20;

/// Play one game with no step limit, reading one command per line from stdin
#[derive(clap::Args)]
#[command(
    after_help = "Type ? to list the admissible commands. With --json, the reset and each step
print one line: observation, admissible_commands and won.

Examples:
  rungs alfworld play                                a generated household
  rungs alfworld play path/to/game.tw-pddl --json < commands.txt"
)]
pub(crate) struct Args {
    /// A game.tw-pddl file, or a directory that contains one [default: a generated household]
    game: Option<PathBuf>,
    /// The seed of the generated household
    #[arg(long, value_name = "TEXT", default_value = "0", conflicts_with = "game")]
    seed: String,
    /// The generated household's task type
    #[arg(long, value_name = "TYPE", default_value_t = TaskType::PickAndPlace, conflicts_with = "game")]
    #[arg(value_parser = PossibleValuesParser::new(TaskType::ALL.map(TaskType::name)).try_map(TaskType::try_from))]
    task: TaskType,
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let mut episode = Episode::new(&self.load_game(console)?);
        let is_interactive = io::stdin().is_terminal() && !console.json;
        print_observation(&episode, console)?;
        if is_interactive {
            console.print_diagnostic("\nType a command, or ? to list them. Ctrl-D ends the game.");
        }
        let mut input =
            if is_interactive { Box::new(io::stdin().lock()) } else { open_piped_stdin()? };
        for line_number in 1_u64.. {
            if is_interactive {
                // A failure to write the prompt is not fatal.
                _ = write!(io::stderr(), "\n> ");
            }
            let Some(command) = read_command(&mut input, line_number)? else { break };
            if !console.json && !is_interactive {
                console.print_line(format!("\n> {command}"))?;
            }
            if !console.json && command == "?" {
                console.print_line(Vec::from_iter(episode.admissible().iter()).join("\n"))?;
                continue;
            }
            episode.step(&command);
            print_observation(&episode, console)?;
            if let Some(warning) = episode.take_warning() {
                console.print_diagnostic(format!("warning: {warning}"));
            }
        }
        Ok(())
    }

    fn load_game(&self, console: &Console) -> Result<Game> {
        match &self.game {
            Some(path) => Ok(load_game(path)?),
            None => {
                console.print_diagnostic("No game was specified; using a generated household.");
                Ok(generate_game(&self.seed, self.task))
            }
        }
    }
}

/// Opens stdin as UTF-8. The decoder blocks until it has three bytes, which would deadlock a client
/// whose first line is shorter, so it is used only if the first byte can start a byte order mark.
fn open_piped_stdin() -> io::Result<Box<dyn BufRead>> {
    let mut input = io::stdin().lock();
    Ok(match input.fill_buf()?.first() {
        Some(0xfe..) => Box::new(BufReader::new(DecodeReaderBytes::new(input))),
        _ => Box::new(input),
    })
}

/// Reads the next line, or `None` at end of input. `line_number` is used in error messages.
fn read_command(input: &mut impl BufRead, line_number: u64) -> Result<Option<String>> {
    let mut line = Vec::new();
    let length = input.take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? as u64;
    ensure!(length <= MAX_LINE_BYTES, "line {line_number} of the input exceeds the limit of 1 MiB");
    let text = String::from_utf8_lossy(&line);
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        !text.contains(['\0', '\r']),
        "line {line_number} of the input holds a NUL or a lone CR: commands must be UTF-8, or UTF-16 with \
         a byte order mark, in lines that end with LF or CRLF"
    );
    Ok((length > 0).then(|| text.to_owned()))
}

fn print_observation(episode: &Episode, console: &Console) -> Result<()> {
    if console.json {
        return console.print_line(
            json!({
                "observation": episode.observation(),
                "admissible_commands": Vec::from_iter(episode.admissible().iter()),
                "won": episode.won(),
            })
            .to_string(),
        );
    }
    let win_message = if episode.won() { "\nThe task is done." } else { "" };
    console.print_line(format!("{}{win_message}", episode.observation().trim_end()))
}
