//! The conformance checks for regime worlds.

use rungs_packet::clic::{self, Clic};
use rungs_packet::optic::{self, Operation, Optic, Script};
use rungs_packet::regime::{Simulator, Truth};
use rungs_packet::relic::{self, Order, Relic};
use rungs_packet::{Payload, Role, Source};
use rungs_worlds::regime::{Family, Settings, SimulatorSource};

use crate::{Check, Failure, Report, suite::derive_world_seed};

const WORLD_COUNT: u64 = 8;
const SAMPLE_COUNT: u32 = 4000;
/// The probability that one comparison fails for a correct world.
const FALSE_FAILURE_RATE: f64 = 1e-9;

/// Runs the conformance checks on the worlds of `simulator`. `settings` is the registration's
/// `world` table, which specifies the number of responses and actions, and the reward range.
///
/// # Errors
/// Returns the first check that fails, with its message.
pub fn check_world(simulator: &dyn Simulator, settings: Settings) -> Result<Report, Failure> {
    let family = &settings.into_family().map_err(|error| Check::Protocol.into_failure(error))?;
    let sample_world = |index| WorldSample::new(simulator, family, index);
    let samples = (0..WORLD_COUNT).map(sample_world).collect::<Result<Vec<_>, _>>()?;
    if sample_world(0)? != samples[0] {
        let message = "the same draw produced a different response; seed all randomness from `draw.world` and `draw.sample`";
        return Err(Check::Deterministic.into_failure(message));
    }
    samples.iter().try_for_each(|sample| sample.check_against_truth(family.reward_range()))?;
    let findings = vec![format!(
        "in {WORLD_COUNT} worlds, the evidence for each role is valid, repeatable and true to the world's own account"
    )];
    Ok(Report { findings })
}

/// The ground truth and the sampled evidence of one world.
#[derive(PartialEq)]
struct WorldSample {
    index: u64,
    truth: Truth,
    /// For each action, episodes in which it is the first of CLIC's two.
    episodes: Vec<clic::Evidence>,
    repeated: clic::Evidence,
    /// The probe, followed by action 0 and by action 1.
    probed: optic::Evidence,
    trials: relic::Evidence,
}

fn request_evidence<R: Role>(
    mut source: impl Source<R>,
    task: &R::Task,
    requests: &[R::Request],
) -> Result<Vec<R::Evidence>, Failure> {
    let request_one = |request| {
        let evidence = source.collect_evidence(request)?;
        let to_failure = |cause| {
            Check::Protocol.into_failure(format!("invalid evidence for {}: {cause}", R::NAME))
        };
        R::check_evidence(task, request, &evidence).map(|()| evidence).map_err(to_failure)
    };
    requests.iter().map(request_one).collect()
}

impl WorldSample {
    fn new(simulator: &dyn Simulator, family: &Family, index: u64) -> Result<Self, Failure> {
        let world =
            family.build_simulator_world(simulator, index, derive_world_seed("world", index))?;
        let create_source = |role| SimulatorSource::new(simulator, &world, index, role, None);
        let (contexts, actions) = (family.response_count(), family.action_count());

        let build_pair_request = |first| clic::Request {
            actions: [first % actions, (first + 1) % actions],
            pulls: 1,
            episodes: Some(SAMPLE_COUNT),
        };
        let pairs: Vec<_> = (0..=actions).map(build_pair_request).collect();
        let mut episodes =
            request_evidence::<Clic>(create_source(Clic::NAME), &Payload::build_example(), &pairs)?;
        let repeated = episodes.remove(actions as usize);

        let build_script = |(probe, action): (&[u32], u32)| Script {
            operations: vec![Operation::Run(probe.to_vec()), Operation::Pull { action, times: 1 }],
            episodes: Some(SAMPLE_COUNT),
        };
        let probes =
            family.registered_probe().into_iter().flat_map(|probe| [(probe, 0), (probe, 1)]);
        let scripts = [optic::Request { scripts: probes.map(build_script).collect() }];
        let probed = request_evidence::<Optic>(
            create_source(Optic::NAME),
            &Payload::build_example(),
            &scripts,
        )?
        .remove(0);

        let build_order =
            |i| Order { context: i / actions, action: i % actions, trials: SAMPLE_COUNT };
        let orders =
            [relic::Request::Trials { orders: (0..contexts * actions).map(build_order).collect() }];
        let task = relic::Task { reward_range: family.reward_range(), ..Payload::build_example() };
        let trials =
            request_evidence::<Relic>(create_source(Relic::NAME), &task, &orders)?.remove(0);
        Ok(Self { index, truth: world.build_truth(), episodes, repeated, probed, trials })
    }

    fn check_against_truth(&self, [min, max]: [f64; 2]) -> Result<(), Failure> {
        let Truth { means, response_rates, baseline_value, .. } = &self.truth;
        if self.repeated == self.episodes[0] {
            let message =
                "two requests returned identical episodes; seed the sampling from `draw.sample`";
            return Err(Check::Truthful.into_failure(message));
        }
        let (width, sample_count) = (max - min, f64::from(SAMPLE_COUNT));
        for batch in &self.trials.batches {
            let quantity =
                format!("the mean trial in {}", relic::cell_name(batch.context, batch.action));
            let expected = means[batch.context as usize][batch.action as usize];
            self.compare_mean(
                &quantity,
                [batch.sum / sample_count, expected],
                sample_count,
                width,
            )?;
        }
        let compute_mean = |evidence: &clic::Evidence| {
            evidence.episodes.iter().map(|episode| episode[0][0]).sum::<f64>() / sample_count
        };
        let best = min + width * self.episodes.iter().map(compute_mean).fold(0.0, f64::max);
        self.compare_mean(
            "the best action's mean without a probe",
            [best, *baseline_value],
            sample_count,
            width,
        )?;
        for (action, readings) in self.probed.readings.iter().enumerate() {
            for (response, &rate) in (0..).zip(response_rates) {
                let matching_episodes = readings
                    .iter_episodes()
                    .filter(|(responses, ..)| responses[0] == Some(response));
                let (count, sum) = matching_episodes
                    .fold((0.0, 0.0), |(n, sum), (_, rewards, _)| (n + 1.0, sum + rewards[0]));
                let quantity = format!("the rate of response {response}");
                self.compare_mean(&quantity, [count / sample_count, rate], sample_count, 1.0)?;
                let quantity = format!("the mean of action {action} after response {response}");
                let expected = means[response as usize][action];
                self.compare_mean(&quantity, [min + width * sum / count, expected], count, width)?;
            }
        }
        Ok(())
    }

    /// Compares the `observed` mean of values that span `width` with `expected` (Hoeffding).
    fn compare_mean(
        &self,
        quantity: &str,
        [observed, expected]: [f64; 2],
        sample_count: f64,
        width: f64,
    ) -> Result<(), Failure> {
        let radius = width * (libm::log(2.0 / FALSE_FAILURE_RATE) / (2.0 * sample_count)).sqrt();
        if sample_count == 0.0 || (observed - expected).abs() <= radius {
            return Ok(());
        }
        Err(Check::Truthful.into_failure(format!(
            "in world {}, {quantity} is {observed:.3} over {sample_count} samples, but the ground truth is {expected:.3}",
            self.index
        )))
    }
}
