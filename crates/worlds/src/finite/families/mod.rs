//! The built-in worlds, by name.

mod continuous;
mod discrete;

use super::{Behaviour, Model};
use continuous::Dynamics;
use rungs_packet::dial::{Episodes, ProcessType};
use rungs_stats::Stream;

/// A source of episodes: one finite model, a family of them, or continuous dynamics.
#[derive(Debug, Clone)]
pub struct World(Kind);

#[derive(Debug, Clone)]
enum Kind {
    Finite(Model),
    /// Every log comes from a model wired afresh.
    Sparse {
        observations: u32,
    },
    Continuous {
        dynamics: Dynamics,
        both: bool,
    },
}

/// A name that no built-in world has.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is neither a .pomdp file nor a built-in world ({names})", names = BUILT_IN.map(|world| world.0).join(", "))]
pub struct WorldError(String);

type BuiltIn = (&'static str, ProcessType, fn() -> Kind);

const BUILT_IN: [BuiltIn; 12] = {
    use Dynamics::{Fold, Pendulum, Switch, Volatility};
    use Kind::{Continuous, Finite, Sparse};
    use ProcessType::{Mdp, Pomdp, Posmdp, Smdp};
    [
        ("direct", Mdp, || Finite(discrete::ring(false))),
        ("quotient", Mdp, || Finite(discrete::hidden_bit(false, false))),
        ("pomdp", Pomdp, || Finite(discrete::hidden_bit(true, false))),
        ("smdp", Smdp, || Finite(discrete::ring(true))),
        ("composite", Posmdp, || Finite(discrete::hidden_bit(true, true))),
        ("sparse", Mdp, || Sparse { observations: 60 }),
        ("aliased", Pomdp, || Sparse { observations: 20 }),
        ("long-memory", Pomdp, || Finite(discrete::long_memory())),
        ("fold", Mdp, || Continuous { dynamics: Fold, both: false }),
        ("pendulum", Pomdp, || Continuous { dynamics: Pendulum, both: false }),
        ("switch", Pomdp, || Continuous { dynamics: Switch, both: false }),
        ("volatility", Pomdp, || Continuous { dynamics: Volatility, both: false }),
    ]
};

impl From<Model> for World {
    fn from(model: Model) -> Self {
        Self(Kind::Finite(model))
    }
}

impl World {
    /// The built-in world of this name, and the type that it was built to have.
    ///
    /// # Errors
    /// When there is none; the message lists the names.
    pub fn named(name: &str) -> Result<(Self, ProcessType), WorldError> {
        let world = BUILT_IN.iter().find(|world| world.0.eq_ignore_ascii_case(name));
        world
            .map(|&(_, truth, build)| (Self(build()), truth))
            .ok_or_else(|| WorldError(name.into()))
    }

    /// The same world with its whole state in the observation, so without memory.
    pub fn revealed(self) -> Self {
        Self(match self.0 {
            Kind::Finite(model) => Kind::Finite(model.revealed()),
            Kind::Sparse { .. } => Kind::Sparse { observations: 60 },
            Kind::Continuous { dynamics, .. } => Kind::Continuous { dynamics, both: true },
        })
    }

    /// One member of a family, so that several samples come from the same model.
    pub fn settled(self, stream: &mut Stream) -> Self {
        match self.0 {
            Kind::Sparse { observations } => discrete::sparse(observations, stream).into(),
            _ => self,
        }
    }

    /// The world's model, if it is a single finite one.
    pub fn model(&self) -> Option<&Model> {
        match &self.0 {
            Kind::Finite(model) => Some(model),
            _ => None,
        }
    }

    /// Whether its observations are continuous.
    pub fn is_continuous(&self) -> bool {
        matches!(self.0, Kind::Continuous { .. })
    }

    /// Records `episodes` episodes of `steps` steps each.
    pub fn sample(
        &self,
        episodes: u32,
        steps: u32,
        behaviour: Behaviour,
        stream: &mut Stream,
    ) -> Episodes {
        match &self.0 {
            Kind::Finite(model) => model.sample(episodes, steps, behaviour, stream),
            Kind::Sparse { observations } => {
                discrete::sparse(*observations, stream).sample(episodes, steps, behaviour, stream)
            }
            Kind::Continuous { dynamics, both } => {
                dynamics.sample(*both, [episodes, steps], behaviour, stream)
            }
        }
    }
}
