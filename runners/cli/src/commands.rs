//! The list of subcommands. Each has an `Args` type with a `run_command` method.

use crate::components::{conform, serve};
use crate::console::Console;
use crate::runs::{ablate, diff, list, merge, register, replay, run, show, verify};
use crate::{admit, alfworld, augment, diagnose, extend, packets, power, simulate};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Extend(extend::command::Args),
    Policy(extend::policy::Args),
    Run(run::Args),
    List(list::Args),
    Show(show::Args),
    Register(register::Args),
    Ablate(ablate::Args),
    Diff(diff::Args),
    Diagnose(diagnose::Args),
    Augment(augment::Args),
    Admit(admit::Args),
    Compare(admit::compare::Args),
    Power(power::Args),
    Simulate(simulate::Args),
    #[command(subcommand)]
    Alfworld(AlfworldCommand),
    Packet(packets::Args),
    Conform(conform::Args),
    Serve(serve::Args),
    Verify(verify::Args),
    Replay(replay::Args),
    Merge(merge::Args),
}

/// Play ALFWorld's text games, or evaluate an admitted policy on them
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  rungs alfworld play game.tw-pddl")]
pub(crate) enum AlfworldCommand {
    Play(alfworld::play::Args),
    Eval(alfworld::eval::Args),
}

impl Command {
    pub(crate) fn run_command(self, console: &Console) -> anyhow::Result<()> {
        match self {
            Self::Extend(args) => args.run_command(console),
            Self::Policy(args) => args.run_command(),
            Self::Run(args) => args.run_command(console),
            Self::List(args) => args.run_command(console),
            Self::Show(args) => args.run_command(console),
            Self::Register(args) => args.run_command(console),
            Self::Diff(args) => args.run_command(console),
            Self::Ablate(args) => args.run_command(console),
            Self::Diagnose(args) => args.run_command(console),
            Self::Augment(args) => args.run_command(console),
            Self::Admit(args) => args.run_command(console),
            Self::Compare(args) => args.run_command(console),
            Self::Power(args) => args.run_command(console),
            Self::Simulate(args) => args.run_command(console),
            Self::Alfworld(AlfworldCommand::Play(args)) => args.run_command(console),
            Self::Alfworld(AlfworldCommand::Eval(args)) => args.run_command(console),
            Self::Packet(args) => args.run_command(console),
            Self::Conform(args) => args.run_command(console),
            Self::Serve(args) => args.run_command(),
            Self::Verify(args) => args.run_command(console),
            Self::Replay(args) => args.run_command(console),
            Self::Merge(args) => args.run_command(console),
        }
    }
}
