//! The `rungs` program.

#[global_allocator]
static ALLOCATOR: rungs_api::ExitOnFailure = rungs_api::ExitOnFailure;

fn main() -> std::process::ExitCode {
    rungs_cli::main(std::env::args_os().collect()).into()
}
