//! CLIC's anytime-valid gate.
//!
//! Half the product of two episodes' differences has a covariance as its mean, and is in
//! [-0.5, 0.5]. So each pair of new episodes gives one bounded sample of each witness to bet on.
//! Admission requires both, and a false admission is false in a witness that the world fixed in
//! advance, so each is tested at the full error rate (an intersection-union test).

use rungs_packet::clic::{Clic, Distinction, Evidence, Reason, Verdict};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty};
use rungs_stats::sequential::{Histogram, METHOD, MeanTest, Sample};

use crate::ValidatedSettings;
use crate::settings::ACTION_PAIR;
use crate::witness::{WITNESS_NAMES, compute_covariance_terms};

const REASONS: [Reason; 2] = [Reason::Witness, Reason::CounterWitness];

pub(crate) struct Sequential {
    validated: ValidatedSettings,
    test: MeanTest,
    /// Each witness's samples, shifted by 0.5 into [0, 1].
    witnesses: [Histogram; 2],
    certified: [bool; 2],
}

impl Sequential {
    pub(crate) fn new(validated: &ValidatedSettings) -> Self {
        // Union bound over the two witnesses, either of which can cause a false futility stop.
        let test = MeanTest::new(validated.0.level.alpha(), validated.0.power.alpha() / 2.0);
        Self {
            validated: validated.clone(),
            test,
            witnesses: Default::default(),
            certified: [false; 2],
        }
    }

    /// Requests the next pairs of episodes. Returns `None` once `max_episodes` is reached.
    fn request_next_batch(&self) -> Option<Step<Clic>> {
        let settings = &self.validated.0;
        let remaining = settings.max_episodes / 2 - self.witnesses[0].moments().count as u32;
        let pairs = settings.batch.div_ceil(2).min(remaining);
        (pairs > 0).then(|| Step::Request(self.validated.build_request(Some(2 * pairs))))
    }

    /// Returns the reason for the first uncertified witness that satisfies `predicate`.
    fn find_uncertified_witness(&self, predicate: impl Fn(&Histogram) -> bool) -> Option<Reason> {
        let index =
            (0..2).find(|&index| !self.certified[index] && predicate(&self.witnesses[index]))?;
        Some(REASONS[index].clone())
    }

    /// The intervals have simultaneous coverage, so they are wider than the gate's bounds.
    fn build_conclusion(&self, verdict: Verdict) -> Step<Clic> {
        let settings = &self.validated.0;
        let to_estimate = |(name, witness): (&'static str, &Histogram)| {
            let shifted = MeanTest::from_joint_level(settings.level, 2.0).compute_interval(witness);
            Estimate {
                name: name.into(),
                estimate: shifted.estimate - 0.5,
                low: shifted.low - 0.5,
                high: shifted.high - 0.5,
                samples: witness.moments().count,
                threshold: None,
            }
        };
        let intervals = WITNESS_NAMES.into_iter().zip(&self.witnesses).map(to_estimate).collect();
        let level = settings.level.get();
        Step::Conclude(verdict, Uncertainty::Estimated { method: METHOD.into(), level, intervals })
    }
}

impl Component<Clic> for Sequential {
    fn start(&mut self, _: &Input<Clic>) -> Result<Step<Clic>, Fault> {
        (self.witnesses, self.certified) = Default::default();
        self.request_next_batch()
            .ok_or_else(|| Fault::new("clic", "`max_episodes` must be at least 2"))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Clic>, Fault> {
        for [first, second] in evidence.episodes.as_chunks::<2>().0 {
            for (witness, term) in
                self.witnesses.iter_mut().zip(compute_covariance_terms(first, second))
            {
                witness.add_value(0.5 + term / 2.0);
            }
        }
        let shifted_threshold = 0.5 + self.validated.0.threshold;
        for (certified, witness) in self.certified.iter_mut().zip(&self.witnesses) {
            *certified = *certified || self.test.is_above(witness, shifted_threshold);
        }
        let Some(undecided) = self.find_uncertified_witness(|_| true) else {
            return Ok(self.build_conclusion(Verdict::Admitted {
                extension: Distinction { actions: ACTION_PAIR },
            }));
        };
        let find_witness_below = |bound: f64| {
            self.find_uncertified_witness(|witness| self.test.is_below(witness, bound))
        };
        Ok(match find_witness_below(shifted_threshold + self.validated.0.tolerance) {
            Some(reason) => self.build_conclusion(match find_witness_below(shifted_threshold) {
                Some(reason) => Verdict::Rejected { reason },
                None => Verdict::Abstained { reason },
            }),
            None => self
                .request_next_batch()
                .unwrap_or_else(|| self.build_conclusion(Verdict::Abstained { reason: undecided })),
        })
    }
}
