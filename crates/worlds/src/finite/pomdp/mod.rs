//! Cassandra's `.pomdp` format.

mod checks;
mod error;
mod header;
mod limits;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;

pub use error::{ParseError, ParseErrorKind};

use super::model::{Categorical, FIRST_OBSERVATION, Model, Names, ObservedState, Step};
use checks::CellBudget;
use header::Header;
use limits::ROW_CELLS;
use tables::{Distributions, Rewards, to_sparse_row};
use tokens::Tokens;

impl Model {
    /// The maximum size of a `.pomdp` file. Decoding can triple the size in memory.
    pub const MAX_FILE_MEGABYTES: u64 = 64;

    /// Parses `bytes`, the contents of the `.pomdp` file `name`.
    ///
    /// # Errors
    /// As [`Self::parse_pomdp`], or if the file is too large. The message starts with `name`.
    pub fn parse_file(name: &str, bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() as u64 > Self::MAX_FILE_MEGABYTES << 20 {
            return Err(format!("{name} is over the limit of {} MB", Self::MAX_FILE_MEGABYTES));
        }
        // Decode lossily: comments in published files use any encoding, and all else is ASCII.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        Self::parse_pomdp(&text).map_err(|error| format!("{name}, {error}"))
    }

    /// Parses `text` in `.pomdp` format. A file without observations describes an MDP.
    ///
    /// # Errors
    /// If `text` is not a valid model or exceeds a limit: one million states, actions or
    /// observations, or twenty million cells.
    pub fn parse_pomdp(text: &str) -> Result<Self, ParseError> {
        let tokens = &mut Tokens::new(text);
        let header = Header::parse_header(tokens)?;
        let Header { states, actions, observations, sign, discount, start } = &header;
        let budget = &mut CellBudget::default();
        budget.consume_cells(
            (ROW_CELLS * states.names.len()).saturating_mul(actions.names.len()),
            tokens,
        )?;

        let reset = to_sparse_row(start);
        let mut transitions = Distributions::new("T", [actions, states, states]);
        let mut emissions =
            observations.as_ref().map(|axis| Distributions::new("O", [actions, states, axis]));
        let mut rewards = Rewards::default();
        let reward_axes: Vec<_> =
            [actions, states, states].into_iter().chain(observations).collect();
        loop {
            if tokens.consume_key("T") {
                transitions.parse_entry(tokens, &reset, budget)?;
            } else if tokens.consume_key("O") {
                let emissions = emissions
                    .as_mut()
                    .ok_or_else(|| tokens.make_error(ParseErrorKind::Missing("observations")))?;
                emissions.parse_entry(tokens, &[], budget)?;
            } else if tokens.consume_key("R") {
                rewards.parse_entry(&reward_axes, tokens, budget)?;
            } else if tokens.consume_key("OO") {
                return Err(tokens.make_error(ParseErrorKind::Extension));
            } else if let found @ Some(_) = tokens.next() {
                return Err(tokens.make_unexpected_error("`T:`, `O:` or `R:`", found));
            } else {
                break;
            }
        }
        transitions.validate_row_sums(tokens.line)?;
        emissions.iter().try_for_each(|emissions| emissions.validate_row_sums(tokens.line))?;

        let default_emission = [(0, 1.0)].into();
        let get_emission_row = |action, state| {
            emissions.as_ref().map_or(&default_emission, |table| table.get_row(action, state))
        };
        for action in 0..actions.len() {
            let next_states =
                (0..states.len()).flat_map(|state| transitions.get_row(action, state).keys());
            budget.consume_cells(
                next_states.map(|&next| get_emission_row(action, next).len()).sum(),
                tokens,
            )?;
        }

        let mut labels = observations.as_ref().map_or_else(Vec::new, |axis| axis.names.clone());
        let observation = labels.len() as u32;
        labels.push(FIRST_OBSERVATION.into());
        let names = Names {
            states: states.names.clone(),
            actions: actions.names.clone(),
            observations: labels,
        };
        let start = Categorical::new(
            (0..).zip(start).map(|(state, &p)| (ObservedState { state, observation }, p)),
        );
        let mut model = Self::new(names, start, false, |from, action| {
            let mut steps = Vec::new();
            for (&state, p) in transitions.get_row(action, from) {
                let total: f64 = get_emission_row(action, state).values().sum();
                for (&observation, q) in get_emission_row(action, state) {
                    let reward = sign * rewards.get_reward([action, from, state, observation]);
                    let to = ObservedState { state, observation };
                    steps.push((Step { to, reward, ticks: 1 }, p * q / total));
                }
            }
            steps
        });
        model.discount = *discount;
        Ok(if observations.is_some() { model } else { model.into_fully_observable() })
    }
}
