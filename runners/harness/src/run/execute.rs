//! Execution of one rung: prepare, write the header, run the blocks in parallel, summarise.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{Read, Seek, SeekFrom, Write},
    path::Path,
    sync::{Mutex, PoisonError},
};

use rayon::iter::{ParallelBridge, ParallelIterator};
use rungs_packet::run::{Plan, SplitPlan};
use rungs_packet::{Digest, Packet};

use super::directory::{PACKETS, REGISTRATION, format_input_name};
use super::journal::Journal;
use super::lines::ValidationMode;
use crate::block::{BlockSpan, PacketBuffer, RungContext};
use crate::files::write_file_atomically;
use crate::{Block, Design, Error, Event, Experiment, Job, Preamble, RungSummary, Shard};

/// Writes the registration of `design` to the rung's `directory`.
pub(super) fn write_registration(design: &Design, directory: &Path) -> Result<(), Error> {
    write_file_atomically(
        &directory.join(REGISTRATION),
        design.registration().to_toml()?.as_bytes(),
    )
}

/// Runs `design` in the rung's `directory`, with the experiment that `prepare` returns.
pub(super) fn execute_rung<'a>(
    job: &Job,
    design: &Design,
    directory: &Path,
    prepare: impl FnOnce() -> Result<(Box<dyn Experiment + 'a>, Preamble), Error>,
) -> Result<Option<RungSummary>, Error> {
    let registration = design.registration();
    let span = tracing::info_span!("rung", id = registration.id);
    let _entered = span.enter();
    write_registration(design, directory)?;
    (job.on_event)(Event::Preparing(&registration.id));
    let (experiment, preamble) = prepare()?;

    let mut header = PacketBuffer::default();
    preamble.packets.iter().for_each(|packet| header.push_packet(packet, &BTreeSet::new()));
    let plan = build_plan(job, design, &*experiment, &preamble);
    let plan =
        Packet::new_exact(design.make_origin("harness"), header.iter_links().collect(), plan);
    header.push_packet(&plan.to_link(), &BTreeSet::new());

    let path = directory.join(PACKETS);
    let iter_blocks = || Shard::iter_spans(job.shard, plan.body());
    let (file, completed_count) = open_journal(job, &path, &header.text, iter_blocks())?;
    for bytes in design.inputs.values() {
        write_file_atomically(
            &directory.join(format_input_name(Digest::from_bytes(bytes))),
            bytes,
        )?;
    }
    for (name, bytes) in &preamble.files {
        write_file_atomically(&directory.join(name), bytes)?;
    }

    (job.on_event)(Event::CasesStarted(
        iter_blocks().skip(completed_count).map(|block| block.case_count()).sum(),
    ));
    let written = header.digests.iter().copied().collect();
    let context = RungContext {
        registration,
        differences: &design.differences,
        metrics: &design.metrics,
        reported_names: Mutex::default(),
        plan: &plan,
        header: &written,
        should_stop: job.should_stop,
    };
    let writer = Mutex::new(OrderedWriter { file: &file, next_index: 0, pending: BTreeMap::new() });
    // Blocks are dispatched in order, so few are buffered before they can be written.
    iter_blocks().skip(completed_count).enumerate().par_bridge().try_for_each(
        |(index, block_span)| {
            let _entered = span.enter();
            let mut block = Block::new(&context, block_span.clone());
            experiment.run_block(&mut block)?;
            let text = block.into_json_lines();
            (job.on_event)(Event::CasesCompleted(block_span.case_count()));
            let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
            writer.write_section(index, text).map_err(Error::wrap_write_error(&path))
        },
    )?;
    file.sync_all().map_err(Error::wrap_write_error(&path))?;
    // The blocks that were completed before a resumption may have reported other names.
    let names = context.reported_names.into_inner().unwrap_or_else(PoisonError::into_inner);
    if completed_count == 0
        && let Some(warning) = design.metrics.describe_unreported(&names)
    {
        (job.on_event)(Event::Warning(&warning));
    }

    let check_interrupt = &mut |_: &str| job.check_interrupt();
    let totals = Journal::open(&path, ValidationMode::TerminatorsOnly, check_interrupt)?
        .read_totals(job.shard, check_interrupt)?;
    Ok(job.shard.is_none().then(|| RungSummary::from_totals(registration, plan.body(), &totals)))
}

fn build_plan(
    job: &Job,
    design: &Design,
    experiment: &dyn Experiment,
    preamble: &Preamble,
) -> Plan {
    let registration = design.registration();
    let plan_split = |(index, split): (usize, &crate::Split)| {
        let cases = experiment.count_cases(index, registration.get_case_count(index));
        // Balances parallelism across threads and shards against the per-block tally overhead.
        let block = (cases / 64).clamp(4, 1024);
        SplitPlan { name: split.name.clone(), cases, block }
    };
    let departure = design.find_lock_deviation().map(str::to_owned);
    Plan {
        rung: registration.id.clone(),
        locked: design.locked,
        departures: departure.into_iter().chain(preamble.departures.iter().cloned()).collect(),
        inputs: design.compute_input_digests(),
        notes: preamble.notes.clone(),
        files: preamble
            .files
            .iter()
            .map(|(name, bytes)| (name.clone(), Digest::from_bytes(bytes)))
            .collect(),
        measures: design.measures.clone(),
        splits: registration.splits.iter().enumerate().map(plan_split).collect(),
        kept: job.keep.min(u32::MAX.into()),
    }
}

/// Opens the journal, truncates it after its last complete section, and counts its blocks.
fn open_journal(
    job: &Job,
    path: &Path,
    header: &[u8],
    blocks: impl Iterator<Item = BlockSpan>,
) -> Result<(File, usize), Error> {
    let opened = File::options().read(true).write(true).create(true).truncate(false).open(path);
    let mut file = opened.map_err(Error::wrap_write_error(path))?;
    let mut prefix = Vec::new();
    (&file)
        .take(header.len() as u64)
        .read_to_end(&mut prefix)
        .map_err(Error::wrap_read_error(path))?;
    if !header.starts_with(&prefix) {
        let cause = "its data, its components, the packets kept or the program have changed";
        return Err(Error::Input(format!("cannot resume {}: {cause}", path.display())));
    }
    file.write_all(&header[prefix.len()..]).map_err(Error::wrap_write_error(path))?;
    let (mut end, mut completed_count) = (header.len() as u64, 0);
    if prefix.len() == header.len() {
        let check_interrupt = &mut |_: &str| job.check_interrupt();
        let mut journal = Journal::open(path, ValidationMode::Full, check_interrupt)?;
        for span in blocks {
            match journal.read_block(&span, check_interrupt) {
                Ok(_) => (end, completed_count) = (journal.lines.offset, completed_count + 1),
                Err(Error::Check(_)) => break,
                Err(error) => return Err(error),
            }
        }
    }
    file.set_len(end)
        .and_then(|()| file.seek(SeekFrom::End(0)))
        .map_err(Error::wrap_write_error(path))?;
    Ok((file, completed_count))
}

/// Writes sections in index order, buffering those that complete out of order.
struct OrderedWriter<'a> {
    file: &'a File,
    next_index: usize,
    pending: BTreeMap<usize, Vec<u8>>,
}

impl OrderedWriter<'_> {
    fn write_section(&mut self, index: usize, text: Vec<u8>) -> std::io::Result<()> {
        self.pending.insert(index, text);
        while let Some(text) = self.pending.remove(&self.next_index) {
            self.file.write_all(&text)?;
            self.next_index += 1;
        }
        Ok(())
    }
}
