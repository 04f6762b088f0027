//! Blocks of consecutive cases: the unit of parallelism, sharding and resumption.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use rungs_packet::run::{Plan, Sums, Tally};
use rungs_packet::{
    AnyPacket, Case, Digest, EvidenceRetention, Fault, Link, Origin, Packet, Role, TaskOutcome,
};
use rungs_stats::{Moments, Seed};

use crate::metrics::{MAX_REPORTED_COUNT, MetricSet, format_prefix};
use crate::{Error, Registration, measures::get_support, registration::format_difference_name};

/// The maximum packets kept per block. The tally lists their digests and must fit in one packet.
const MAX_KEPT_PACKETS: usize = 500_000;

/// A block's sequence number, split index and range of case indices.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct BlockSpan {
    pub number: u64,
    pub split: usize,
    pub cases: Range<u64>,
}

impl BlockSpan {
    pub(crate) fn case_count(&self) -> u64 {
        self.cases.end - self.cases.start
    }
}

/// Iterates over the blocks of `plan` in order.
pub(crate) fn iter_block_spans(plan: &Plan) -> impl Iterator<Item = BlockSpan> + Send + '_ {
    let split_into_ranges = |(split, split_plan): (usize, &rungs_packet::run::SplitPlan)| {
        let (cases, block) = (split_plan.cases, split_plan.block.max(1));
        let make_range = move |start: u64| start..cases.min(start.saturating_add(block));
        (0..cases.div_ceil(block)).map(move |i| (split, make_range(i * block)))
    };
    let ranges = plan.splits.iter().enumerate().flat_map(split_into_ranges);
    (0..).zip(ranges).map(|(number, (split, cases))| BlockSpan { number, split, cases })
}

/// A JSON Lines buffer of sealed packets, deduplicated and with parents before children.
#[derive(Default)]
pub(crate) struct PacketBuffer {
    pub text: Vec<u8>,
    pub digests: Vec<Digest>,
    digest_set: BTreeSet<Digest>,
    // Keyed by address to detect duplicates without hashing. The `Arc` prevents address reuse.
    visited: BTreeMap<usize, Arc<dyn AnyPacket>>,
}

impl PacketBuffer {
    pub(crate) fn push_packet(&mut self, link: &Link, written: &BTreeSet<Digest>) {
        let Link::Live(packet) = link else { return };
        if self.visited.insert(Arc::as_ptr(packet).addr(), packet.clone()).is_some() {
            return;
        }
        // A rung-level packet is large and usually already written, so avoid sealing it again.
        if packet.origin().case.is_none() && written.contains(&packet.digest()) {
            return;
        }
        packet.parents().iter().for_each(|parent| self.push_packet(parent, written));
        let sealed = packet.seal();
        if !written.contains(&sealed.digest) && self.digest_set.insert(sealed.digest) {
            self.text.extend(sealed.to_line().bytes().chain(*b"\n"));
            self.digests.push(sealed.digest);
        }
    }

    pub(crate) fn iter_links(&self) -> impl Iterator<Item = Link> {
        self.digests.iter().copied().map(Link::Sealed)
    }
}

/// A paired difference: `measure` in `arm` minus `measure` in `minus`. All fields are indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Difference {
    pub arm: usize,
    pub minus: usize,
    pub measure: usize,
}

/// State shared by all blocks of a rung.
pub(crate) struct RungContext<'a> {
    pub registration: &'a Registration,
    pub differences: &'a [Difference],
    pub metrics: &'a MetricSet,
    /// The `ROLE.NAME` of the values that components have reported, if a metric uses any.
    pub reported_names: Mutex<BTreeSet<String>>,
    pub plan: &'a Packet<Plan>,
    pub header: &'a BTreeSet<Digest>,
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

/// Consecutive cases of one split.
pub struct Block<'a> {
    span: BlockSpan,
    case: CaseRun<'a>,
    totals: Vec<Moments>,
    differences: Vec<Moments>,
}

/// One case, such as a world or a game, on which every arm is run.
pub struct CaseRun<'a> {
    context: &'a RungContext<'a>,
    // Per-block copies, so that threads do not contend on a shared reference count.
    split: Arc<str>,
    arms: Vec<Arc<str>>,
    split_seed: Seed,
    index: u64,
    row_length: usize,
    values: Vec<Option<f64>>,
    packets: PacketBuffer,
}

impl<'a> Block<'a> {
    pub(crate) fn new(context: &'a RungContext<'a>, span: BlockSpan) -> Self {
        let (registration, row_length) = (context.registration, context.metrics.row_length());
        let arms = &registration.arms;
        let case = CaseRun {
            context,
            split: registration.splits[span.split].name.as_str().into(),
            arms: arms.iter().map(|arm| arm.name.as_str().into()).collect(),
            split_seed: registration.derive_split_seed(span.split),
            index: 0,
            row_length,
            values: vec![None; arms.len() * row_length],
            packets: PacketBuffer::default(),
        };
        let totals = vec![Moments::default(); case.values.len()];
        let differences = vec![Moments::default(); context.differences.len()];
        Self { span, case, totals, differences }
    }

    /// The index of the block's split in the registration.
    pub fn split_index(&self) -> usize {
        self.span.split
    }

    /// Calls `run_case` on each case in order, and tallies the observed values.
    ///
    /// # Errors
    /// Fails if `run_case` faults, a value is outside its measure's scale, or the job is stopped.
    pub fn for_each_case(
        &mut self,
        mut run_case: impl FnMut(&mut CaseRun) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        for index in self.span.cases.clone() {
            if (self.case.context.should_stop)() {
                return Err(Error::Interrupted);
            }
            let _span = tracing::debug_span!("world", split = &*self.case.split, index).entered();
            self.case.index = index;
            run_case(&mut self.case).and_then(|()| self.tally_case()).map_err(|fault| {
                // Stopping the job aborts pending process reads; do not report that as a fault.
                if (self.case.context.should_stop)() {
                    return Error::Interrupted;
                }
                let party = format!("{} (case {index} of `{}`)", fault.party, self.case.split);
                Fault { party, ..fault }.into()
            })?;
            if self.case.packets.digests.len() > MAX_KEPT_PACKETS {
                let cause = format!("a block keeps more than {MAX_KEPT_PACKETS} packets");
                return Err(Error::Input(format!("{cause}: lower --keep")));
            }
        }
        Ok(())
    }

    fn tally_case(&mut self) -> Result<(), Fault> {
        let CaseRun { context, values, row_length, .. } = &mut self.case;
        let measures = &context.plan.body().measures;
        values
            .chunks_mut(*row_length)
            .try_for_each(|row| context.metrics.fill_row(row, measures))?;
        for (total, pair) in self.differences.iter_mut().zip(context.differences) {
            let get_value = |arm: usize| values[arm * *row_length + pair.measure];
            if let (Some(left), Some(right)) = (get_value(pair.arm), get_value(pair.minus)) {
                total.add_value(left - right);
            }
        }
        for (totals, row) in self.totals.chunks_mut(*row_length).zip(values.chunks_mut(*row_length))
        {
            // Reported values follow the measures, and are not tallied.
            for ((total, value), measure) in totals.iter_mut().zip(&*row).zip(measures) {
                let Some(value) = *value else { continue };
                if !get_support(measure.scale, false).contains(value) {
                    return Err(Fault::new("the ladder", format!("`{}` is {value}", measure.name)));
                }
                total.add_value(value);
            }
            row.fill(None);
        }
        Ok(())
    }

    /// Returns the kept packets as JSON Lines, followed by the block's tally.
    pub(crate) fn into_json_lines(self) -> Vec<u8> {
        let CaseRun { context, arms, row_length, mut packets, .. } = self.case;
        let mut tally =
            Tally { block: self.span.number, arms: BTreeMap::new(), differences: BTreeMap::new() };
        let insert_sums =
            |table: &mut BTreeMap<_, BTreeMap<_, _>>, row, measure: usize, total: Moments| {
                if total.count > 0 {
                    let name = context.plan.body().measures[measure].name.to_string();
                    let sums = Sums(total.count, total.sum, total.squares);
                    table.entry(row).or_default().insert(name, sums);
                }
            };
        for (cell, total) in self.totals.into_iter().enumerate() {
            insert_sums(
                &mut tally.arms,
                arms[cell / row_length].to_string(),
                cell % row_length,
                total,
            );
        }
        for (total, pair) in self.differences.into_iter().zip(context.differences) {
            let name = format_difference_name(&arms[pair.arm], &arms[pair.minus]);
            insert_sums(&mut tally.differences, name, pair.measure, total);
        }
        let parents = [Link::Sealed(context.plan.digest())].into_iter().chain(packets.iter_links());
        let tally = Packet::new_exact(context.plan.origin().clone(), parents.collect(), tally);
        packets.push_packet(&tally.to_link(), &BTreeSet::new());
        packets.text
    }
}

impl CaseRun<'_> {
    /// The index of the case within its split.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// Returns the root seed of the case's random streams, which all arms share.
    pub fn derive_seed(&self) -> Seed {
        self.split_seed.derive_index(self.index)
    }

    /// Returns the origin for a packet that `producer` creates for the arm at index `arm`.
    pub fn make_origin(&self, arm: usize, producer: impl Into<Arc<str>>) -> Origin {
        let case =
            Case { split: self.split.clone(), index: self.index, arm: self.arms[arm].clone() };
        let registration = self.context.plan.origin().registration;
        Origin { producer: producer.into(), registration, case: Some(case) }
    }

    /// The retention mode of this case: whether its packets are kept.
    pub fn get_retention(&self) -> EvidenceRetention {
        if self.index < self.context.plan.body().kept {
            EvidenceRetention::Retain
        } else {
            EvidenceRetention::Discard
        }
    }

    /// Saves `packet` and its ancestors to the run directory if this case's packets are kept.
    pub fn keep_packet(&mut self, packet: &Link) {
        if self.get_retention() == EvidenceRetention::Retain {
            self.packets.push_packet(packet, self.context.header);
        }
    }

    /// Records in `arm` the measures that the component reported with `outcome`.
    pub fn record_component_measures<R: Role>(&mut self, arm: usize, outcome: &TaskOutcome<R>) {
        self.record_reported_values(arm, R::NAME, &outcome.measures);
    }

    /// Returns whether the job is stopped. A long case polls this, and then returns any fault.
    pub fn should_stop(&self) -> bool {
        (self.context.should_stop)()
    }

    /// Records in `arm` the named `values` that the component of `role` reported.
    pub fn record_reported_values(&mut self, arm: usize, role: &str, values: &[(String, f64)]) {
        let RungContext { metrics, reported_names, .. } = self.context;
        if values.is_empty() || !metrics.uses_reported_values() {
            return;
        }
        let mut names = reported_names.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, value) in values {
            let index = metrics.find_reported_index(role, name);
            if index.is_some() || names.len() < MAX_REPORTED_COUNT {
                names.insert(format_prefix(role) + name);
            }
            if let Some(index) = index {
                self.record_value(arm, index, *value);
            }
        }
    }

    /// Records `value` for `measure` in `arm`. A case without a value is excluded from the mean.
    #[inline]
    pub fn record_value(&mut self, arm: usize, measure: impl Into<usize>, value: impl Into<f64>) {
        self.values[arm * self.row_length + measure.into()] = Some(value.into());
    }
}
