//! Harness overhead on 0D.2: compares a full run with a bare loop over its components and worlds.
//!
//! Run with `cargo bench -p rungs-agentic`.

use std::{error::Error, hint::black_box, time::Instant};

use rand::seq::SliceRandom;
use rungs_agentic::Agentic;
use rungs_harness::{Catalog, Job, Overrides};
use rungs_packet::{
    Component, Input, Interface, Origin, Packet, Payload, Role, Source, Step, Upstream, Verdict,
    clic, optic, relic,
};
use rungs_relic::Variant;
use rungs_stats::Seed;
use rungs_worlds::regime::{self, Boundary, Control};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WORLD_COUNT: u64 = 20_000;

/// Runs `component` without packets, validation or tallies, and returns whether it admitted.
fn run_component<R: Role>(
    component: &mut dyn Component<R>,
    input: &Input<R>,
    mut source: impl Source<R>,
    mut on_request: impl FnMut(&R::Request),
) -> Result<bool> {
    let mut step = component.start(input)?;
    while let Step::Request(request) = &step {
        on_request(request);
        step = component.observe(&source.collect_evidence(request)?)?;
    }
    Ok(matches!(black_box(step), Step::Conclude(Verdict::Admitted { .. }, _)))
}

fn build_input<R: Role>(upstream: R::Upstream, task: R::Task) -> Result<Input<R>> {
    let task = Packet::new_exact(Origin::new_unregistered("bench"), upstream.collect_links(), task);
    Ok(Interface::default().open(task, upstream)?)
}

fn run_bare_loop() -> Result<()> {
    let boundary =
        Boundary { share: 0.25, good: Some(0.64), poor: Some(0.36), ..Boundary::default() };
    let family = regime::Settings { boundary, ..Default::default() }.into_family()?;
    let distinction = Packet::new_exact(
        Origin::new_unregistered("bench"),
        vec![],
        clic::Verdict::build_example(),
    );
    let probe = Packet::new_exact(
        Origin::new_unregistered("bench"),
        distinction.collect_links(),
        optic::Verdict::build_example(),
    );
    let clic_input = build_input::<clic::Clic>((), Payload::build_example())?;
    let optic_input = build_input::<optic::Optic>(distinction.clone(), Payload::build_example())?;
    let build_relic_input = |granted| {
        build_input::<relic::Relic>(
            (distinction.clone(), probe.clone()),
            relic::Task { granted, ..Payload::build_example() },
        )
    };
    let relic_input = build_relic_input(vec![])?;

    let mut clic = rungs_clic::Settings::default().into_validated()?.create_component();
    let mut optic = rungs_optic::Settings::default().into_validated()?.create_component();
    let build_relic = |variant| {
        rungs_relic::Settings { variant, ..Default::default() }
            .into_validated()
            .map(|gate| gate.create_component())
    };
    let (mut active, mut random) =
        (build_relic(Variant::Active)?, build_relic(Variant::MatchedRandom)?);
    let mut others =
        vec![(build_relic(Variant::Fixed)?, None), (build_relic(Variant::Uniform)?, None)];
    for control in [Control::ShuffledRewards, Control::ForcedNull] {
        others.extend([
            (build_relic(Variant::Active)?, Some(control)),
            (build_relic(Variant::PointEstimate)?, Some(control)),
        ]);
    }

    for split in ["admission", "confirmation"] {
        let seed = Seed::new("agentic-0d.2").derive_child(split);
        let (mut evaluated, mut extras) = (Vec::new(), Vec::new());
        for index in 0..WORLD_COUNT {
            let world = family.build_world(index, seed.derive_index(index));
            if !run_component(&mut *clic, &clic_input, world.create_episode_source("clic"), |_| {})?
                || !run_component(
                    &mut *optic,
                    &optic_input,
                    world.create_episode_source("optic"),
                    |_| {},
                )?
            {
                continue;
            }
            let mut trial_counts = [0; 2];
            run_component(
                &mut *active,
                &relic_input,
                world.create_trial_source(None),
                |request| {
                    request
                        .orders()
                        .iter()
                        .for_each(|order| trial_counts[order.context as usize] += order.trials);
                },
            )?;
            for (component, control) in &mut others {
                run_component(
                    &mut **component,
                    &relic_input,
                    world.create_trial_source(*control),
                    |_| {},
                )?;
            }
            extras.extend(trial_counts.map(|trials| trials / 2 - 80));
            evaluated.push(world);
        }
        extras.shuffle(&mut seed.to_stream());
        for (world, granted) in evaluated.iter().zip(extras.chunks(2)) {
            run_component(
                &mut *random,
                &build_relic_input(granted.to_vec())?,
                world.create_trial_source(None),
                |_| {},
            )?;
        }
    }
    Ok(())
}

fn run_with_harness(threads: usize) -> Result<()> {
    let catalog = Catalog::default().with(Agentic::default());
    let overrides = Overrides { replications: Some(WORLD_COUNT), ..Overrides::default() };
    let designs = catalog.select_designs(&["agentic-0d.2"], &overrides)?;
    Job { threads, ..Job::default() }.run_designs(
        &catalog,
        &designs,
        tempfile::tempdir()?.path(),
    )?;
    Ok(())
}

fn main() -> Result<()> {
    let mut best = [f64::INFINITY; 3];
    for _ in 0..3 {
        for (threads, best) in best.iter_mut().enumerate() {
            let start = Instant::now();
            if threads == 0 { run_bare_loop() } else { run_with_harness(threads) }?;
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    let [bare, one_thread, two_threads] = best;
    println!("agentic-0d.2, {WORLD_COUNT} worlds in each of two splits, best of three");
    println!("bare loop            {bare:.2} s");
    println!(
        "whole run, 1 thread  {one_thread:.2} s  ({:.2} times the bare loop)",
        one_thread / bare
    );
    println!(
        "whole run, 2 threads {two_threads:.2} s  ({:.2} times as fast as 1)",
        one_thread / two_threads
    );
    Ok(())
}
