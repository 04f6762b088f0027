//! DIAL-URL as a component: it makes one evidence request and returns a verdict.

use crate::{ValidatedSettings, Variant, classify_episodes, diagnose_distribution};
use rungs_packet::dial::{
    Bounds, Diagnosis, DialUrl, Estimator, Evidence, Finding, HISTORY_GAIN, ProcessClassification,
    Reason, Request, Verdict,
};
use rungs_packet::{Component, Estimate, Fault, Input, Role, Step, Uncertainty};

/// The DIAL-URL component.
#[derive(Debug, Clone)]
pub struct Diagnoser {
    settings: ValidatedSettings,
}

impl Diagnoser {
    /// Creates a component with `settings`.
    pub fn new(settings: ValidatedSettings) -> Self {
        Self { settings }
    }
}

impl Component<DialUrl> for Diagnoser {
    fn start(&mut self, input: &Input<DialUrl>) -> Result<Step<DialUrl>, Fault> {
        Ok(Step::Request(match self.settings.variant {
            Variant::Exact => Request::Exact,
            Variant::HeldOut | Variant::Scan => Request::Episodes { count: input.task().episodes },
        }))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<DialUrl>, Fault> {
        let diagnosis = match (&evidence.logs[..], &evidence.law) {
            ([log], None) => classify_episodes(log, &self.settings),
            ([], Some(law)) => diagnose_distribution(law, &self.settings),
            _ => {
                return Err(Fault::new(
                    DialUrl::NAME,
                    "the evidence must have exactly one of a log and a `law`",
                ));
            }
        };
        let diagnosis = &diagnosis.map_err(|error| Fault::new(DialUrl::NAME, error))?;
        Ok(Step::Conclude(build_verdict(diagnosis), build_uncertainty(diagnosis)))
    }
}

fn build_verdict(Diagnosis { process, memory, holding_times, .. }: &Diagnosis) -> Verdict {
    if let Some(process) = *process {
        return Verdict::Admitted {
            extension: ProcessClassification { process, memory: memory.strongest },
        };
    }
    let reason = match (memory.finding, holding_times.as_ref().map(|times| times.finding)) {
        (Finding::Undecided, Some(Finding::Undecided)) => Reason::Both,
        (Finding::Undecided, _) => Reason::Memory,
        _ => Reason::HoldingTimes,
    };
    Verdict::Abstained { reason }
}

fn build_uncertainty(diagnosis: &Diagnosis) -> Uncertainty {
    let Diagnosis { memory, holding_times, level, episodes, transitions, .. } = diagnosis;
    let method = match memory.estimator {
        Estimator::Exact => return Uncertainty::Exact,
        Estimator::HeldOut => "held-out",
        Estimator::Counts => "counts",
        Estimator::Regression => "regression",
    };
    // Bounds in a packet must be finite, so `f64::MAX` represents a missing upper bound.
    let build_estimate =
        |name: &'static str, Bounds { estimate, low, high }, samples, threshold| Estimate {
            name: name.into(),
            estimate,
            low,
            high: high.unwrap_or(f64::MAX),
            samples,
            threshold: Some(threshold),
        };
    let gain = build_estimate(HISTORY_GAIN, memory.gain, *episodes, memory.threshold);
    let rate = holding_times.iter().map(|times| {
        build_estimate("unusual durations", times.rate, *transitions, times.threshold)
    });
    Uncertainty::Estimated {
        method: method.into(),
        level: *level,
        intervals: [gain].into_iter().chain(rate).collect(),
    }
}
