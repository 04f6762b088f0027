//! Tests of the decisions and error rates of agent comparisons.

use rand::RngExt;
use rungs_stats::{FrequencyTable, Seed, Stream};

use super::*;
use crate::sequential::Design;

type Draw = fn(&mut Stream) -> f64;

fn build_paired_sample([wins, losses, ties]: [u64; 3]) -> PairSample {
    PairSample::Paired(FrequencyTable::from_counts([(1.0, wins), (-1.0, losses), (0.0, ties)]))
}

fn create_procedure(schedule: Schedule) -> Procedure {
    Procedure::new(Design::default(), schedule, true, 2)
}

fn decide_comparison(
    schedule: Schedule,
    margin: f64,
    evidence: impl Into<PairEvidence>,
) -> ComparisonResult {
    let procedure = &create_procedure(schedule);
    CandidateGate { procedure, margin }.decide_comparison(&evidence.into())
}

#[test]
fn paired_test_detects_gain_that_unpaired_test_misses() {
    let decide = |margin, sample| decide_comparison(Schedule::Anytime, margin, sample);
    assert_eq!(decide(0.0, build_paired_sample([10, 0, 90])), ComparisonResult::Better);
    assert_eq!(decide(0.3, build_paired_sample([10, 0, 90])), ComparisonResult::TooSmall);
    assert_eq!(decide(0.0, build_paired_sample([0, 10, 90])), ComparisonResult::Worse);
    let unpaired = [45, 55].map(|wins| FrequencyTable::from_successes(wins, 100));
    assert_eq!(decide(0.0, PairSample::Unpaired(unpaired)), ComparisonResult::Undecided([10, 10]));
}

#[test]
fn fewer_looks_need_less_evidence() {
    let schedules = [Schedule::Anytime, Schedule::Horizon(500), Schedule::Final];
    let count_required_wins = |schedule| {
        let procedure = &create_procedure(schedule);
        let gate = CandidateGate { procedure, margin: 0.0 };
        let decide =
            |wins| gate.decide_comparison(&build_paired_sample([wins, 80 - wins, 420]).into());
        assert_eq!(decide(40) == ComparisonResult::Inconclusive, schedule != Schedule::Anytime);
        (0..=80).find(|&wins| decide(wins) == ComparisonResult::Better).unwrap()
    };
    let [anytime, horizon, single] = schedules.map(count_required_wins);
    // scipy.stats.binom.isf(0.05, 80, 0.5) is 47.
    assert!(anytime > horizon && horizon > single && single == 48, "{anytime} {horizon} {single}");
}

#[test]
fn missing_results_block_decision_in_both_directions() {
    for [wins, losses] in [[30, 5], [5, 30]] {
        let extremes = [[wins, losses + 25, 0], [wins + 25, losses, 0]].map(build_paired_sample);
        let observed = build_paired_sample([wins, losses, 0]);
        let evidence = PairEvidence { observed, extremes: Some(extremes) };
        assert_eq!(
            decide_comparison(Schedule::Final, 0.0, evidence),
            ComparisonResult::DependsOnMissing
        );
    }
}

#[test]
fn futility_needs_stated_tolerance_and_bounds_gain() {
    let design = Design { tolerance: Some(0.05), ..Design::default() };
    let procedure = &Procedure::new(design, Schedule::Anytime, true, 2);
    let (gate, mut futile_count) = (CandidateGate { procedure, margin: 0.0 }, 0);
    for count in (10..400).step_by(5) {
        let evidence: PairEvidence = build_paired_sample([count, count, 5 * count]).into();
        if gate.decide_comparison(&evidence) == ComparisonResult::TooSmall {
            let (unclamped, _) = gate.estimate_gain(&evidence, ComparisonResult::Inconclusive);
            assert!(unclamped.interval.high < 0.0501);
            futile_count += 1;
        }
        let result = decide_comparison(Schedule::Anytime, 0.0, evidence);
        assert!(matches!(result, ComparisonResult::Undecided(_)));
    }
    assert!(futile_count > 0);
}

#[test]
fn projected_count_is_where_same_rates_decide() {
    let procedure = &create_procedure(Schedule::Anytime);
    let gate = CandidateGate { procedure, margin: 0.0 };
    let build_evidence =
        |count: u64| build_paired_sample([2, 1, 17].map(|n| n * count / 20)).into();
    let result = gate.decide_comparison(&build_evidence(100));
    let count = gate.estimate_gain(&build_evidence(100), result).0.projected_count.unwrap();
    assert_eq!(gate.decide_comparison(&build_evidence(count + 40)), ComparisonResult::Better);
    assert_ne!(gate.decide_comparison(&build_evidence(count - 60)), ComparisonResult::Better);
}

/// Returns whether the gate ever admits one of two equal agents, with a look after every unit.
fn simulate_null(procedure: &Procedure, count: u64, draw: &mut dyn FnMut() -> f64) -> bool {
    let mut differences = Vec::new();
    (0..count).any(|_| {
        differences.push(draw() - draw());
        let evidence = PairSample::Paired(differences.iter().copied().collect()).into();
        CandidateGate { procedure, margin: 0.0 }.decide_comparison(&evidence)
            == ComparisonResult::Better
    })
}

#[test]
fn repeated_looks_preserve_error_rate() {
    let mut stream = Seed::new("agent nulls").to_stream();
    let distributions: [(bool, Draw); 2] = [
        (true, |stream| f64::from(stream.random_bool(0.4))),
        (false, |stream| libm::pow(stream.random(), -1.0)),
    ];
    for (is_bounded, draw) in distributions {
        for schedule in [Schedule::Anytime, Schedule::Horizon(18)] {
            let procedure = Procedure::new(Design::default(), schedule, is_bounded, 2);
            let is_error = |_: &u32| simulate_null(&procedure, 18, &mut || draw(&mut stream));
            let error_count = (0..1000).filter(is_error).count();
            assert!((1..=60).contains(&error_count), "{schedule:?} {is_bounded}: {error_count}");
        }
    }
}

#[test]
fn ranking_controls_family_wise_error_rate() {
    let mut stream = Seed::new("ranking nulls").to_stream();
    let procedure = Procedure::new(Design::default(), Schedule::Final, false, 4);
    let (mut error_count, mut detection_count) = (0, 0);
    for _ in 0..1000 {
        // Only the last agent differs, so the first three pairs are null.
        let scores = [0.0, 0.0, 0.0, 3.0]
            .map(|shift| [0; 12].map(|_| shift - libm::log(stream.random::<f64>())));
        let pairs =
            [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3)].map(|(a, b): (usize, usize)| {
                PairSample::Paired((0..12).map(|unit| scores[b][unit] - scores[a][unit]).collect())
                    .into()
            });
        let decisions = decide_pairs(&procedure, &pairs);
        error_count += u32::from(decisions[..3].iter().any(|pair| pair.is_decided));
        detection_count += u32::from(decisions[3].is_decided && decisions[3].is_candidate_ahead);
    }
    assert!((20..=60).contains(&error_count), "{error_count}");
    assert!(detection_count > 900, "{detection_count}");
}
