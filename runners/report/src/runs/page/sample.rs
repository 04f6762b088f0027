//! The packets that the page displays for a rung. Only a prefix of the file is read.

use std::collections::BTreeSet;

use rungs_harness::{Error, StoredRung};
use rungs_packet::extend::{Outcome, Policy};
use rungs_packet::run::{Curve, Plan, Tally};
use rungs_packet::text_game::Transcript;
use rungs_packet::{Case, Payload, Sealed};

use super::curves::Curves;
use super::trace::TraceEntry;

/// The read limit, which far exceeds the first case's packet count at the maximum arm count.
const MAX_PACKETS: usize = 100_000;

#[derive(Default)]
pub(super) struct Sample {
    pub curves: Curves,
    pub game: Option<(Case, Transcript)>,
    /// The outcome and the policy of `extend` in the first case.
    pub outcome: Option<Outcome>,
    pub policy: Option<Policy>,
    /// The first case, with the arm that `chain` belongs to.
    pub case: Option<Case>,
    /// That arm's packets in that case and their ancestors, parents first.
    pub chain: Vec<TraceEntry>,
}

fn open_body<T: Payload + Clone>(packet: &Sealed) -> Option<T> {
    packet.open::<T>().ok().map(|opened| opened.body().clone())
}

impl Sample {
    /// Reads the first case's packets for `arm`, or for the first arm if `arm` has none.
    pub(super) fn from_rung(rung: &StoredRung, arm: &str) -> Result<Self, Error> {
        let mut sample = Self::default();
        // A third-party ladder may write packet kinds that this build cannot parse. Skip them, so
        // that they are omitted from the page instead of failing the run.
        for packet in rung.read_packets()?.take(MAX_PACKETS).flatten() {
            if let Some(case) = &packet.case {
                let first = sample.case.get_or_insert_with(|| case.clone());
                if case.index != first.index {
                    break;
                }
                if *case.arm == *arm {
                    first.arm = case.arm.clone();
                }
            }
            match packet.kind.as_str() {
                Tally::KIND => break,
                Plan::KIND => {}
                Curve::KIND => {
                    packet.open().iter().for_each(|curve| sample.curves.add_curve(curve.body()));
                }
                Policy::KIND if packet.case == sample.case => sample.policy = open_body(&packet),
                Outcome::KIND if packet.case == sample.case => {
                    // A policy follows its outcome, so an earlier one belongs to another arm.
                    (sample.outcome, sample.policy) = (open_body(&packet), None);
                }
                kind => {
                    if kind == Transcript::KIND && packet.case == sample.case {
                        sample.game = packet.case.clone().zip(open_body(&packet));
                    }
                    sample.chain.push(TraceEntry::new(packet));
                }
            }
        }
        sample.drop_other_arms();
        Ok(sample)
    }

    fn drop_other_arms(&mut self) {
        let mut ancestors = BTreeSet::new();
        self.chain.reverse();
        self.chain.retain(|TraceEntry { packet, .. }| {
            let is_selected_case = packet.case.is_some() && packet.case == self.case;
            let keep = is_selected_case || ancestors.contains(&packet.digest);
            ancestors.extend(packet.parents.iter().copied().filter(|_| keep));
            keep
        });
        self.chain.reverse();
    }
}
