//! The entry point: global flags, tracing and the exit status.

use std::{ffi::OsString, io};

use clap::{ArgAction, Parser};
use rungs_api::{Error, ErrorClass};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::{commands, console::Console, control::EXIT_INTERRUPTED};

/// Diagnoses what an agent's model lacks, and admits extensions only through preregistered gates.
#[derive(Parser)]
#[command(name = "rungs", version, after_help = "Example:\n  rungs run agentic-0d.2")]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Trace on stderr: -v rungs, -vv worlds, -vvv components
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 901)]
    verbose: u8,
}

/// Runs the command line `argv`, which starts with the program name. Returns the exit status: 0 on
/// success, 2 for invalid input, 1 for a failed check or a fault, and 130 on interruption.
pub fn main(argv: Vec<OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(&argv) {
        Ok(arguments) => arguments,
        Err(usage_error) if usage_error.use_stderr() => {
            drop(usage_error.print());
            return 2;
        }
        Err(help) => {
            return report_exit_status(
                help.print().map_err(|error| Error::from_write_error(error).into()),
                &Console { json: false, argv },
            );
        }
    };
    if let Some(&level) =
        [Level::INFO, Level::DEBUG, Level::TRACE].iter().take(arguments.verbose.into()).next_back()
    {
        // Otherwise the subscriber reports a closed stderr to stderr, and panics.
        let subscriber = tracing_subscriber::fmt().log_internal_errors(false);
        let subscriber = subscriber.with_writer(io::stderr).with_target(false);
        drop(subscriber.with_max_level(level).with_span_events(FmtSpan::CLOSE).try_init());
    }
    let console = Console { json: arguments.json, argv };
    report_exit_status(arguments.command.run_command(&console), &console)
}

fn report_exit_status(result: anyhow::Result<()>, console: &Console) -> u8 {
    let Err(error) = result else { return 0 };
    let status = get_exit_status(&error);
    if status != 0 {
        console.print_diagnostic(format!("error: {error:#}"));
    }
    status
}

/// Returns the exit status for `error`. An error that has no class is invalid input.
fn get_exit_status(error: &anyhow::Error) -> u8 {
    match error.downcast_ref().map_or(ErrorClass::Input, Error::class) {
        // A consumer that closes the pipe early, such as `head`, is not a failure.
        ErrorClass::BrokenPipe => 0,
        ErrorClass::Check | ErrorClass::Fault | ErrorClass::Write => 1,
        ErrorClass::Input => 2,
        ErrorClass::Interrupted => EXIT_INTERRUPTED,
    }
}
