//! External simulator worlds, with the same scoring and controls as the built-in worlds.

use rand::{Rng, RngExt};
use rungs_packet::regime::{Draw, Simulator, Truth};
use rungs_packet::relic::{Batch, Order};
use rungs_packet::{Fault, Role, Source, clic, optic, relic};
use rungs_stats::{Seed, Stream};

use super::{Control, Family, World};

/// Adapts a simulator's world to an evidence source for one task.
pub struct SimulatorSource<'a> {
    simulator: &'a dyn Simulator,
    world: &'a World,
    control: Option<Control>,
    index: u64,
    seeds: Stream,
}

fn make_draw(index: u64, world: Seed, seeds: &mut Stream) -> Draw {
    let world = world.to_stream().next_u64().to_string();
    Draw { index, world, sample: seeds.next_u64().to_string() }
}

impl Family {
    /// Builds the world at `index` from the ground truth of `simulator`, for scoring by evaluators.
    ///
    /// # Errors
    /// If `simulator` returns a fault, or its ground truth is inconsistent with the settings.
    pub fn build_simulator_world(
        &self,
        simulator: &dyn Simulator,
        index: u64,
        seed: Seed,
    ) -> Result<World, Fault> {
        let truth = simulator.truth(&make_draw(
            index,
            seed,
            &mut seed.derive_child("truth").to_stream(),
        ))?;
        self.validate_truth(&truth)
            .map_err(|message| Fault::new("world", format!("invalid ground truth: {message}")))?;
        let mut world = self.build_world(index, seed);
        world.payoff.set_rewards(truth.means.iter().flatten().copied());
        Ok(World { boundary: truth.boundary, simulator_truth: Some(Box::new(truth)), ..world })
    }

    fn validate_truth(&self, truth: &Truth) -> Result<(), String> {
        let (responses, actions) = (self.response_count() as usize, self.action_count() as usize);
        let (Truth { means, response_rates: rates, .. }, [min, max]) = (truth, self.reward_range());
        let mut rewards = means.iter().flatten().chain([&truth.baseline_value]);
        if means.len() != responses || means.iter().any(|row| row.len() != actions) {
            Err(format!(
                "`means` needs {responses} rows (world.responses) of {actions} (world.actions)"
            ))
        } else if !rewards.all(|reward| (min..=max).contains(reward)) {
            Err(format!("mean rewards must lie between {min} and {max} (world.reward_range)"))
        } else if rates.len() != responses
            || !rates.iter().all(|&rate| rate >= 0.0)
            || rates.iter().sum::<f64>() > 1.0 + 1e-9
        {
            Err(format!("`response_rates` needs {responses} probabilities that sum to at most 1"))
        } else {
            Ok(())
        }
    }

    fn build_world_for_draw(&self, draw: &Draw) -> World {
        World {
            seed: Seed::new(&draw.sample),
            ..self.build_world(draw.index, Seed::new(&draw.world))
        }
    }
}

/// Exposes the built-in worlds as a simulator that external simulators can wrap or compare with.
impl Simulator for Family {
    fn truth(&self, draw: &Draw) -> Result<Truth, Fault> {
        Ok(self.build_world_for_draw(draw).build_truth())
    }

    fn clic(&self, draw: &Draw, request: &clic::Request) -> Result<clic::Evidence, Fault> {
        Source::<clic::Clic>::collect_evidence(
            &mut self.build_world_for_draw(draw).create_episode_source(clic::Clic::NAME),
            request,
        )
    }

    fn optic(&self, draw: &Draw, request: &optic::Request) -> Result<optic::Evidence, Fault> {
        Source::<optic::Optic>::collect_evidence(
            &mut self.build_world_for_draw(draw).create_episode_source(optic::Optic::NAME),
            request,
        )
    }

    fn relic(&self, draw: &Draw, request: &relic::Request) -> Result<relic::Evidence, Fault> {
        self.build_world_for_draw(draw).create_trial_source(None).collect_evidence(request)
    }
}

impl<'a> SimulatorSource<'a> {
    /// Creates a source for `world`, which [`Family::build_simulator_world`] built from `simulator`
    /// at `index`. `purpose` names the seed stream, which keeps the roles' evidence independent.
    pub fn new(
        simulator: &'a dyn Simulator,
        world: &'a World,
        index: u64,
        purpose: &str,
        control: Option<Control>,
    ) -> Self {
        Self {
            simulator,
            world,
            control,
            index,
            seeds: world.seed.derive_child(purpose).to_stream(),
        }
    }

    fn next_draw(&mut self) -> Draw {
        make_draw(self.index, self.world.seed, &mut self.seeds)
    }

    /// Returns the orders that replace `order` under the active control.
    fn remap_order(&mut self, order: Order) -> Result<Vec<Order>, Fault> {
        let (contexts, actions) = (self.world.payoff.regime_count, self.world.payoff.action_count);
        match self.control {
            Some(Control::ForcedNull) => Ok(vec![Order { context: 0, ..order }]),
            Some(Control::ShuffledRewards) => {
                let make_order = |i| Order { context: i / actions, action: i % actions, trials: 0 };
                let mut cells: Vec<_> = (0..contexts * actions).map(make_order).collect();
                for _ in 0..order.trials {
                    cells[self.seeds.random_range(0..contexts * actions) as usize].trials += 1;
                }
                cells.retain(|cell| cell.trials > 0);
                Ok(cells)
            }
            _ => Err(Fault::new("world", "this control applies only to the built-in worlds")),
        }
    }
}

impl Source<clic::Clic> for SimulatorSource<'_> {
    fn collect_evidence(&mut self, request: &clic::Request) -> Result<clic::Evidence, Fault> {
        self.simulator.clic(&self.next_draw(), request)
    }
}

impl Source<optic::Optic> for SimulatorSource<'_> {
    fn collect_evidence(&mut self, request: &optic::Request) -> Result<optic::Evidence, Fault> {
        self.simulator.optic(&self.next_draw(), request)
    }
}

impl Source<relic::Relic> for SimulatorSource<'_> {
    fn collect_evidence(&mut self, request: &relic::Request) -> Result<relic::Evidence, Fault> {
        if self.control.is_none() {
            return self.simulator.relic(&self.next_draw(), request);
        } else if *request == relic::Request::Exact {
            return self.world.create_trial_source(self.control).collect_evidence(request);
        }
        let run_order = |&order: &Order| {
            let orders = self.remap_order(order)?;
            let parts =
                self.simulator.relic(&self.next_draw(), &relic::Request::Trials { orders })?;
            let sum_field =
                |get_field: fn(&Batch) -> f64| parts.batches.iter().map(get_field).sum::<f64>();
            Ok(Batch {
                context: order.context,
                action: order.action,
                trials: sum_field(|part| part.trials.into()) as u32,
                sum: sum_field(|part| part.sum),
                squares: sum_field(|part| part.squares),
            })
        };
        let batches = request.orders().iter().map(run_order).collect::<Result<_, Fault>>()?;
        Ok(relic::Evidence { batches, means: Vec::new() })
    }
}
