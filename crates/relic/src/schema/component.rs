//! Proposes a composition on discovery games, and then evaluates it once at the gate.

use rungs_packet::candidate::{Clause, ClauseStatus, Comparison, Outcomes, Pairs};
use rungs_packet::text_game::{
    Composer, Evidence, Plan, Reason, Request, Stage, TaskKind, Verdict,
};
use rungs_packet::{Component, Estimate, Fault, Input, Role, Step, Uncertainty};

use super::search::Search;
use super::{Error, FeasibilityError, Grammar, Settings, Variant};
use crate::candidate::{Admitted, ThresholdGate};

/// RELIC in the [`Composer`] role.
#[derive(Debug, Clone)]
pub struct Relic {
    settings: Settings,
    grammar: Grammar,
    gate: ThresholdGate,
    phase: Phase,
}

#[derive(Debug, Clone)]
enum Phase {
    Idle,
    Searching(TaskKind, Search),
    Admitting(TaskKind, Vec<Stage>),
}

impl Relic {
    /// Creates the component from `settings`. It proposes only compositions that `grammar` accepts.
    ///
    /// # Errors
    /// Returns an error for the first invalid setting.
    pub fn new(settings: Settings, grammar: Grammar) -> Result<Self, Error> {
        Ok(Self { gate: settings.build_gate(grammar)?, settings, grammar, phase: Phase::Idle })
    }

    /// Returns the validated settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Checks that a schema can be admitted with a limit of `steps` steps per game, and with
    /// `discovery` and `admission` games per task type.
    ///
    /// # Errors
    /// Returns an error if even a schema that won every game would not be admitted.
    pub fn check_feasibility(
        &self,
        steps: u32,
        discovery: u32,
        admission: u32,
    ) -> Result<(), FeasibilityError> {
        let Settings { trigger, variant, .. } = self.settings;
        if trigger >= steps {
            return Err(FeasibilityError::Steps { trigger, steps });
        }
        if variant == Variant::Searched && discovery == 0 {
            return Err(FeasibilityError::Discovery);
        }
        let outcomes = Outcomes::Paired(Pairs { candidate: admission.into(), ..Pairs::default() });
        let best_case =
            Comparison { outcomes, triggered: Some(admission.into()), invalid: Some(0) };
        let clauses = self.gate.evaluate_comparison(best_case).clauses;
        let unmet = clauses.into_iter().find(|clause| clause.standing != ClauseStatus::Met);
        unmet.map_or(Ok(()), |clause| Err(FeasibilityError::Admission { games: admission, clause }))
    }

    /// Freezes `schema` if `comparison` passes this gate, regardless of the proposing component.
    pub fn freeze_schema<S>(&self, schema: S, comparison: Comparison) -> Option<Admitted<S>> {
        self.gate.admit_candidate(schema, comparison)
    }

    fn advance_search(&mut self, kind: TaskKind, mut search: Search) -> Step<Composer> {
        let compositions = search.expand_frontier(&self.settings, self.grammar);
        if !compositions.is_empty() {
            self.phase = Phase::Searching(kind, search);
            return Step::Request(Request::Discovery { compositions });
        }
        if let Some(stages) = search.select_proposal(self.settings.gate.success) {
            return self.request_admission(kind, stages.to_vec());
        }
        let Search { tried, best, .. } = search;
        let reason = Reason::NoComposition { tried, won: best.won, games: best.games };
        Step::Conclude(Verdict::Abstained { reason }, Uncertainty::Exact)
    }

    fn request_admission(&mut self, kind: TaskKind, stages: Vec<Stage>) -> Step<Composer> {
        self.phase = Phase::Admitting(kind, stages.clone());
        Step::Request(Request::Admission { stages, trigger: self.settings.trigger })
    }

    fn build_conclusion(
        &self,
        kind: TaskKind,
        stages: Vec<Stage>,
        observed: Comparison,
    ) -> Step<Composer> {
        let judgement = self.gate.evaluate_comparison(observed);
        let worst = judgement.clauses.iter().find(|clause| clause.standing == judgement.standing);
        let verdict = match worst {
            Some(&clause) if clause.standing == ClauseStatus::Missed => {
                Verdict::Rejected { reason: Reason::Gate { stages, clause } }
            }
            Some(&clause) if clause.standing == ClauseStatus::Open => {
                Verdict::Abstained { reason: Reason::Gate { stages, clause } }
            }
            _ => {
                let trigger = self.settings.trigger;
                Verdict::Admitted {
                    extension: Plan { kind, stages, trigger, comparison: observed },
                }
            }
        };
        let estimate = |&Clause { criterion, threshold, estimate, low, high, .. }| Estimate {
            name: criterion.to_string().into(),
            estimate,
            low,
            high,
            samples: observed.count_candidate_outcomes().episode_count(),
            threshold: Some(threshold),
        };
        let uncertainty = Uncertainty::Estimated {
            method: "wilson, and bonett-price for the gain; each on its own".into(),
            level: self.settings.gate.level.get(),
            intervals: judgement.clauses.iter().map(estimate).collect(),
        };
        Step::Conclude(verdict, uncertainty)
    }
}

impl Component<Composer> for Relic {
    fn start(&mut self, input: &Input<Composer>) -> Result<Step<Composer>, Fault> {
        self.phase = Phase::Idle;
        Ok(match self.settings.variant {
            Variant::Supplied => {
                self.request_admission(input.task().kind, self.settings.supplied.clone())
            }
            Variant::Searched => self.advance_search(input.task().kind, Search::new()),
        })
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Composer>, Fault> {
        match (std::mem::replace(&mut self.phase, Phase::Idle), evidence.comparison) {
            (Phase::Searching(kind, mut search), None) => {
                search.record_results(&evidence.rehearsals, self.settings.gate.success);
                Ok(self.advance_search(kind, search))
            }
            (Phase::Admitting(kind, stages), Some(observed)) => {
                Ok(self.build_conclusion(kind, stages, observed))
            }
            _ => Err(Fault::new(Composer::NAME, "`evidence` does not match the last request")),
        }
    }
}

#[cfg(test)]
mod tests {
    use rungs_packet::text_game::{CompositionResult, Task};
    use rungs_packet::{EvidenceRetention, Interface, Origin, Packet, Payload, Source, converse};

    use super::*;
    use Stage::{Find, Place, Reach, Take, Use};

    /// A mock source of eight games, won only by `WINNING_STAGES`, which no real task requires.
    struct MockSource {
        admission_wins: u64,
    }

    const WINNING_STAGES: [Stage; 5] = [Reach, Use, Find, Place, Take];

    /// A grammar in which no stage repeats.
    fn count_distinct_stages(stages: &[Stage]) -> usize {
        (0..stages.len()).take_while(|&index| !stages[..index].contains(&stages[index])).count()
    }

    impl Source<Composer> for MockSource {
        fn collect_evidence(&mut self, request: &Request) -> Result<Evidence, Fault> {
            let Request::Discovery { compositions } = request else {
                let (candidate, neither) = (self.admission_wins, 8 - self.admission_wins);
                let outcomes = Outcomes::Paired(Pairs { candidate, neither, ..Pairs::default() });
                let comparison = Some(Comparison { outcomes, ..Comparison::build_example() });
                return Ok(Evidence { rehearsals: Vec::new(), comparison });
            };
            let simulate_games = |stages: &Vec<Stage>| {
                let won = 8 * u32::from(stages.starts_with(&WINNING_STAGES));
                CompositionResult { stages: stages.clone(), games: 8, won, survived: 8, steps: 0 }
            };
            let rehearsals = compositions.iter().map(simulate_games).collect();
            Ok(Evidence { rehearsals, comparison: None })
        }
    }

    fn run_to_verdict(withheld: &[Stage], admission_wins: u64) -> Verdict {
        let settings = Settings { withheld: withheld.to_vec(), longest: 5, ..Settings::default() };
        let (mut relic, origin) = (
            Relic::new(settings, count_distinct_stages).unwrap(),
            Origin::new_unregistered("test"),
        );
        let task = Packet::new_exact(origin.clone(), Vec::new(), Task::build_example());
        let input = Interface::default().open(task, ()).unwrap();
        let outcome = converse(
            &mut relic,
            &input,
            &mut MockSource { admission_wins },
            origin,
            EvidenceRetention::Discard,
        );
        outcome.unwrap().verdict.body().clone()
    }

    #[test]
    fn search_finds_arbitrary_winning_composition() {
        assert_eq!(run_to_verdict(&[], 7).as_admitted().unwrap().stages, WINNING_STAGES);
    }

    #[test]
    fn feasibility_check_fails_at_exact_boundaries() {
        let mut settings = Settings::default();
        settings.gate.variant = crate::candidate::Variant::Interval;
        let relic = Relic::new(settings, count_distinct_stages).unwrap();
        assert_eq!(relic.check_feasibility(4, 1, 12), Ok(()));
        assert_eq!(
            relic.check_feasibility(3, 1, 12),
            Err(FeasibilityError::Steps { trigger: 3, steps: 3 })
        );
        assert_eq!(relic.check_feasibility(4, 0, 12), Err(FeasibilityError::Discovery));
        assert!(matches!(
            relic.check_feasibility(4, 1, 11),
            Err(FeasibilityError::Admission { .. })
        ));
    }

    #[test]
    fn abstains_when_required_stage_is_withheld() {
        insta::assert_snapshot!(run_to_verdict(&[Use], 7), @"abstained: the best of 3619 compositions won 0 of 8 discovery games");
    }

    #[test]
    fn rejects_discovery_winner_that_fails_admission() {
        insta::assert_snapshot!(run_to_verdict(&[], 5), @"rejected: success: 0.625 [0.306, 0.863], against at least 0.75");
    }
}
