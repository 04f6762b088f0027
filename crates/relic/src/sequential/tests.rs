use rand::RngExt;
use rungs_stats::{Level, Moments, Seed, Stream};

use super::*;

/// Runs the gate on Bernoulli rewards with means `rates`. Returns its decision and trial count.
fn run_until_decision(rates: &[&[f64]], design: &Design, stream: &mut Stream) -> (Step, u64) {
    let mut gate = SequentialGate::new(rates.len(), rates[0].len(), design.clone());
    loop {
        let batches = match gate.compute_next_step() {
            Step::Continue(batches) => batches,
            decision => return (decision, gate.compute_total().count),
        };
        for Batch { context, action, trials } in batches {
            let sample_reward = |_| f64::from(stream.random_bool(rates[context][action]));
            gate.record_rewards(context, action, (0..trials).map(sample_reward).collect());
        }
    }
}

fn simulate_runs(rates: &[&[f64]], design: &Design, count: usize) -> Vec<(Step, u64)> {
    let mut stream = Seed::new("sequential gate").to_stream();
    (0..count).map(|_| run_until_decision(rates, design, &mut stream)).collect()
}

fn count_admissions(runs: &[(Step, u64)]) -> usize {
    runs.iter().filter(|run| matches!(run.0, Step::Admit(_))).count()
}

/// Creates a gate with `count` recorded trials per cell, whose sample means are exactly `rates`.
fn create_gate_with_trials(rates: &[&[f64]], count: u64, design: Design) -> SequentialGate {
    let mut gate = SequentialGate::new(rates.len(), rates[0].len(), design);
    for (context, row) in rates.iter().enumerate() {
        for (action, rate) in row.iter().enumerate() {
            let sum = rate * count as f64;
            gate.record_rewards(context, action, Moments { count, sum, squares: sum });
        }
    }
    gate
}

#[test]
fn admits_optimal_policy_when_gaps_are_large() {
    let runs = simulate_runs(&[&[0.7, 0.3], &[0.3, 0.7]], &Design::default(), 300);
    assert!(runs.iter().filter(|run| run.0 == Step::Admit(vec![0, 1])).count() >= 298);
    assert!(runs.iter().map(|run| run.1).sum::<u64>() < 300 * 140);
}

#[test]
fn null_worlds_terminate_within_type_i_error_rate() {
    let design = Design { level: Level::new(0.8).unwrap(), ..Design::default() };
    let nulls: [&[&[f64]]; 5] = [
        &[&[0.7, 0.3], &[0.5, 0.5]],
        &[&[0.7, 0.3], &[0.1, 0.1]],
        &[&[0.52, 0.48], &[0.52, 0.48]],
        &[&[0.7, 0.3, 0.3], &[0.5, 0.5, 0.3], &[0.5, 0.5, 0.5]],
        &[&[0.0, 0.0], &[0.0, 0.0]],
    ];
    for rates in nulls {
        let runs = simulate_runs(rates, &design, 100);
        assert!(count_admissions(&runs) <= 20, "{rates:?}");
        assert!(runs.iter().all(|run| run.1 < 30_000), "{rates:?}");
    }
}

#[test]
fn terminates_when_best_actions_are_tied() {
    let runs = simulate_runs(&[&[0.8, 0.8, 0.2], &[0.2, 0.2, 0.8]], &Design::default(), 50);
    assert_eq!(count_admissions(&runs), 50);
    assert!(runs.iter().all(|run| run.1 < 6000));
}

#[test]
fn adaptive_allocation_does_not_starve_other_contexts() {
    let rows: [&[f64]; 3] = [&[0.55, 0.45, 0.45], &[0.45, 0.55, 0.45], &[0.45, 0.45, 0.55]];
    // Returns whether only context 0, which has 10^8 trials per cell, gets more trials.
    let starves_other_contexts = |allocation, count| {
        let design = Design { allocation, ..Design::default() };
        let mut gate = create_gate_with_trials(&rows.repeat(4), count, design);
        for (action, wins) in [55, 45, 45].into_iter().enumerate() {
            gate.record_rewards(0, action, Moments::from_successes(wins * 1_000_000, 100_000_000));
        }
        matches!(gate.compute_next_step(), Step::Continue(batches) if batches.iter().all(|batch| batch.context == 0))
    };
    let iter_counts = || (30..70).map(|multiplier| 20 * multiplier);
    assert!(iter_counts().any(|count| starves_other_contexts(Allocation::OpenOnly, count)));
    assert!(!iter_counts().any(|count| starves_other_contexts(Allocation::Adaptive, count)));
}

#[test]
fn admission_requires_gain_over_best_single_action() {
    let design = Design { tolerance: Some(0.1), ..Design::default() };
    let compute_step = |gap: f64| {
        create_gate_with_trials(&[&[0.7, 0.3, 0.3], &[0.5, 0.5 + gap, 0.3]], 4000, design.clone())
            .compute_next_step()
    };
    assert_eq!(compute_step(0.01), Step::Abstain(StopReason::OneActionSuffices(0)));
    assert_eq!(compute_step(0.08), Step::Admit(vec![0, 1]));
}

#[test]
fn low_weight_gain_does_not_offset_high_weight_uncertainty() {
    let rates: &[&[f64]] = &[&[0.5, 0.51], &[0.2, 0.8], &[0.8, 0.2]];
    let compute_step = |weights| {
        create_gate_with_trials(rates, 2000, Design { weights, ..Design::default() })
            .compute_next_step()
    };
    assert_eq!(compute_step(vec![]), Step::Admit(vec![1, 1, 0]));
    assert!(matches!(compute_step(vec![1000.0, 1.0, 1.0]), Step::Continue(_)));
}

#[test]
fn two_by_two_admission_requires_gap_order_test() {
    // Both signs are certified, but the small sample cannot exclude a small opposite difference.
    let mut gate =
        SequentialGate::new(2, 2, Design { tolerance: Some(0.001), ..Design::default() });
    let build_moments = |count, sum| Moments { count, sum, squares: sum };
    gate.record_rewards(0, 0, build_moments(20, 15.0));
    gate.record_rewards(0, 1, build_moments(20, 5.0));
    gate.record_rewards(1, 0, build_moments(20_000, 10_000.0));
    gate.record_rewards(1, 1, build_moments(20_000, 10_450.0));
    let contrast = rungs_stats::sequential::Contrast {
        first: gate.get_row(0)[0],
        second: gate.get_row(0)[1],
        mixture: &Design::default().bet_mixture,
    };
    assert!(contrast.exceeds_margin(0.0, two_by_two::compute_sign_threshold(0.05)));
    let Step::Continue(batches) = gate.compute_next_step() else {
        panic!("expected `Step::Continue`")
    };
    assert!(batches.iter().any(|batch| batch.context == 0));
}

#[test]
fn requests_trials_for_unsampled_cells() {
    let mut gate = create_gate_with_trials(&[&[0.0; 3], &[0.0; 3]], 0, Design::default());
    for (context, action, sum) in [(0, 0, 700.0), (0, 1, 100.0), (0, 2, 0.0), (1, 1, 700.0)] {
        gate.record_rewards(context, action, Moments { count: 1000, sum, squares: sum });
    }
    let build_batch = |action| Batch { context: 1, action, trials: 5 };
    assert_eq!(gate.compute_next_step(), Step::Continue(vec![build_batch(0), build_batch(2)]));
}

#[test]
fn consumes_exact_budget() {
    let design = Design { budget: 103, ..Design::default() };
    let flat: &[&[f64]] = &[&[0.5; 3], &[0.5; 3]];
    assert!(
        simulate_runs(flat, &design, 20)
            .iter()
            .all(|run| matches!(run, (Step::Abstain(StopReason::BudgetExhausted(_)), 103)))
    );
}

#[test]
fn abstains_with_single_context_or_action() {
    for (contexts, actions) in [(1, 3), (3, 1), (0, 0)] {
        let step = SequentialGate::new(contexts, actions, Design::default()).compute_next_step();
        assert_eq!(step, Step::Abstain(StopReason::NoChoice));
    }
}

#[test]
fn policy_must_also_win_at_observed_frequencies() {
    // The first context is nearly tied, and holds 98% of the trials.
    let mut gate =
        create_gate_with_trials(&[&[0.0; 2], &[0.0, 1.0], &[1.0, 0.0]], 0, Design::default());
    for (cell, wins, count) in
        [(0, 990, 2000), (1, 1010, 2000), (2, 0, 20), (3, 20, 20), (4, 20, 20), (5, 0, 20)]
    {
        gate.record_rewards(cell / 2, cell % 2, Moments::from_successes(wins, count));
    }
    assert_eq!(gate.compute_next_step(), Step::Admit(vec![1, 1, 0]));
    let mut round_count = 0;
    while let Step::Continue(batches) = gate.compute_step_at_frequencies() {
        for Batch { context, action, trials } in batches {
            assert_ne!(context, 0);
            let wins = if action == context % 2 { trials } else { 0 };
            gate.record_rewards(context, action, Moments::from_successes(wins, trials));
        }
        round_count += 1;
    }
    assert!((1..8).contains(&round_count), "{round_count}");
}

#[test]
fn single_context_admits_only_strictly_best_action() {
    let compute_step = |rates: &[f64], tolerance| {
        create_gate_with_trials(&[rates], 2000, Design { tolerance, ..Design::default() })
            .compute_best_action_step()
    };
    assert_eq!(compute_step(&[0.1, 0.2, 0.1], None), Step::Admit(vec![1]));
    assert!(matches!(compute_step(&[0.1, 0.2, 0.2], None), Step::Continue(_)));
    assert_eq!(
        compute_step(&[0.1, 0.2, 0.2], Some(0.06)),
        Step::Abstain(StopReason::OneActionSuffices(1))
    );
}
