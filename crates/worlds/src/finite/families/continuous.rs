//! Nonlinear, noisy worlds with continuous observations.

use crate::finite::behaviour::{Behaviour, LoggingPolicy};
use crate::finite::model::make_index_labels;
use libm::{cos, log, sin, sqrt, tanh};
use rand::RngExt;
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_stats::Stream;

/// Dynamics of two state variables, driven by a control input of -1 or +1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dynamics {
    /// An angle and its velocity.
    Pendulum,
    /// A folded map of one variable with state-dependent noise. The second variable is its lag.
    Fold,
    /// A position, and a persistent sign that reverses the control input.
    Switch,
    /// A position, and a persistent sign that sets the noise scale.
    Volatility,
}

fn sample_normal(stream: &mut Stream) -> f64 {
    sqrt(-2.0 * log(1.0 - stream.random::<f64>()))
        * cos(std::f64::consts::TAU * stream.random::<f64>())
}

impl Dynamics {
    fn has_sign_variable(self) -> bool {
        matches!(self, Self::Switch | Self::Volatility)
    }

    fn sample_next_state(self, [x, y]: [f64; 2], control: f64, stream: &mut Stream) -> [f64; 2] {
        let noise = sample_normal(stream);
        let sign = if stream.random_bool(0.03) { -y } else { y };
        match self {
            Self::Pendulum => {
                let velocity = 0.95 * y - 0.6 * sin(x) + 0.2 * control + 0.1 * noise;
                [x + 0.3 * velocity + 0.02 * sample_normal(stream), velocity]
            }
            Self::Fold => [1.5 * sin(3.0 * x) + 0.3 * control + (0.1 + 0.1 * x.abs()) * noise, x],
            Self::Switch => [tanh(x) + 0.5 * y * control + 0.4 * noise, sign],
            Self::Volatility => [tanh(x) + 0.3 * control + (0.6 + 0.45 * y) * noise, sign],
        }
    }

    /// Samples episodes that observe the first variable, and also the second if `observe_both`.
    pub(super) fn sample_episodes(
        self,
        observe_both: bool,
        [episodes, steps]: [u32; 2],
        behaviour: Behaviour,
        stream: &mut Stream,
    ) -> Episodes {
        let row_count = episodes as usize * (steps as usize + 1);
        let [mut first, mut second, mut rewards] = [(); 3].map(|()| Vec::with_capacity(row_count));
        let (mut actions, mut ends) = (Vec::with_capacity(row_count), Vec::new());
        for _ in 0..episodes {
            let mut policy = LoggingPolicy::new(behaviour, 2, stream);
            let mut state = [sample_normal(stream), sample_normal(stream)];
            if self.has_sign_variable() {
                state[1] = state[1].signum();
            }
            for _ in 0..=steps {
                let action = policy.select_action(stream);
                let reward = cos(2.0 * state[0]) + 0.3 * sample_normal(stream);
                policy.update_preference(action, reward);
                first.push(state[0]);
                second.push(state[1]);
                actions.push(action);
                rewards.push(reward);
                state = self.sample_next_state(state, 2.0 * f64::from(action) - 1.0, stream);
            }
            ends.push(first.len() as u32);
        }
        let make_column = |name: &str, values| Column { name: name.into(), values };
        let make_binary_values = |codes| Values::Discrete { codes, labels: make_index_labels(2) };
        let mut observation = vec![make_column("obs_0", Values::Continuous(first))];
        if observe_both && self.has_sign_variable() {
            observation.push(make_column(
                "obs_1",
                make_binary_values(second.iter().map(|&y| u32::from(y > 0.0)).collect()),
            ));
        } else if observe_both {
            observation.push(make_column("obs_1", Values::Continuous(second)));
        }
        let action = vec![make_column("action", make_binary_values(actions))];
        let reward = vec![make_column("reward", Values::Continuous(rewards))];
        Episodes { ends, observation, action, reward, ..Episodes::default() }
    }
}
