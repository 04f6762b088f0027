//! Snapshot tests of every packet kind and every validation error message.

use insta::assert_snapshot;
use rungs_packet::{
    Case, Digest, Estimate, Interface, Origin, Packet, Payload, Role, Sealed, Uncertainty,
    Upstream, clic, list_kinds, optic, regime, relic,
};
use serde_json::{Value, json};

#[test]
fn all_kinds_round_trip_and_match_snapshots() {
    for kind in list_kinds() {
        let example = (kind.example)();
        let parsed = Sealed::from_json(&example.to_line()).unwrap();
        assert_eq!((parsed.validate_contents(), &parsed), (Ok(()), &example));
        assert_snapshot!(kind.name, serde_json::to_string_pretty(&example).unwrap());
    }
}

#[test]
fn digest_covers_all_other_fields() {
    let case = Some(Case { split: "admission".into(), index: 3, arm: "active".into() });
    let examples = list_kinds().iter().map(|kind| (kind.example)());
    for sealed in
        examples.chain([build_clic_verdict(Origin { case, ..build_origin() }, 0.95).seal()])
    {
        let mut fields = json!(sealed);
        fields.as_object_mut().unwrap().remove("digest");
        let canonical = serde_json_canonicalizer::to_vec(&fields).unwrap();
        assert_eq!(sealed.digest, Digest::from_bytes(&canonical), "{}", sealed.kind);
    }
}

fn build_uncertainty(level: f64) -> Uncertainty {
    let name = "witness".into();
    let interval =
        Estimate { name, estimate: 0.04, low: 0.02, high: 0.06, samples: 80, threshold: None };
    Uncertainty::Estimated { method: "normal".into(), level, intervals: vec![interval] }
}

fn build_origin() -> Origin {
    Origin::new_unregistered("test")
}

fn build_clic_verdict(origin: Origin, level: f64) -> Packet<clic::Verdict> {
    Packet::new(origin, vec![], build_uncertainty(level), Payload::build_example())
}

fn get_error_after_edit(pointer: &str, replacement: Value) -> String {
    let mut value = json!(build_clic_verdict(build_origin(), 0.95).seal());
    *value.pointer_mut(pointer).expect("the field exists") = replacement;
    assert_eq!(Sealed::from_json(&value.to_string()), Sealed::from_value(value.clone()));
    let opened = Sealed::from_value(value).and_then(|sealed| sealed.open::<clic::Verdict>());
    opened.expect_err("the modified packet must fail validation").to_string()
}

#[test]
fn rejects_modified_packets_with_cause() {
    let errors = [
        get_error_after_edit("/version", json!(2)),
        get_error_after_edit("/kind", json!("clic.verdikt")),
        get_error_after_edit("/kind", json!(regime::Truth::KIND)),
        get_error_after_edit("/body/verdict", json!("accepted")),
        get_error_after_edit("/uncertainty/level", json!(95)),
        get_error_after_edit("/uncertainty/type", json!("roughly")),
        get_error_after_edit("/uncertainty/intervals/0/low", json!(0.05)),
        get_error_after_edit("/parents", json!([Digest::from_bytes(b"another")])),
        get_error_after_edit("/parents", json!(["abc"])),
        get_error_after_edit("/body/extension/actions/0", json!(2)),
    ];
    assert_snapshot!(errors.join("\n"));
}

fn open_optic_input(
    clic: Packet<clic::Verdict>,
    parent: &Packet<clic::Verdict>,
) -> Result<(), String> {
    let task =
        Packet::new_exact(build_origin(), parent.collect_links(), optic::Task::build_example());
    Interface::default().open::<optic::Optic>(task, clic).map(drop).map_err(|e| e.to_string())
}

fn open_relic_input(level: f64, parent: &Packet<clic::Verdict>) -> Result<(), String> {
    let probe = Packet::new(
        build_origin(),
        parent.collect_links(),
        build_uncertainty(level),
        optic::Verdict::build_example(),
    );
    let upstream = (build_clic_verdict(build_origin(), 0.95), probe);
    let task =
        Packet::new_exact(build_origin(), upstream.collect_links(), relic::Task::build_example());
    Interface::default().open::<relic::Relic>(task, upstream).map(drop).map_err(|e| e.to_string())
}

#[test]
fn interfaces_accept_live_and_deserialized_packets() {
    let live = build_clic_verdict(build_origin(), 0.95);
    assert_eq!(open_optic_input(live.clone(), &live), Ok(()));
    assert_eq!(open_optic_input(live.seal().open().unwrap(), &live), Ok(()));
    assert_eq!(open_relic_input(0.95, &live), Ok(()));
}

#[test]
fn interfaces_reject_invalid_upstream_with_cause() {
    let open_with_own_parent =
        |packet: Packet<clic::Verdict>| open_optic_input(packet.clone(), &packet);
    let case = Some(Case { split: "admission".into(), index: 3, arm: "active".into() });
    let abstention = clic::Verdict::Abstained { reason: clic::Reason::Witness };
    let errors = [
        open_with_own_parent(Packet::new_exact(build_origin(), vec![], abstention)),
        open_with_own_parent(build_clic_verdict(build_origin(), 0.8)),
        open_with_own_parent(build_clic_verdict(Origin { case, ..build_origin() }, 0.95)),
        open_with_own_parent(build_clic_verdict(
            Origin { registration: Digest::from_bytes(b"x"), ..build_origin() },
            0.95,
        )),
        open_optic_input(
            build_clic_verdict(build_origin(), 0.95),
            &build_clic_verdict(build_origin(), 0.99),
        ),
        open_relic_input(0.8, &build_clic_verdict(build_origin(), 0.95)),
        open_relic_input(0.95, &build_clic_verdict(build_origin(), 0.99)),
    ];
    assert_snapshot!(errors.map(Result::unwrap_err).join("\n"));
}

#[test]
fn rejects_infeasible_sum_of_squares() {
    let is_valid = |reward_range, sum, squares| {
        let batch = relic::Batch { sum, squares, ..relic::Evidence::build_example().batches[0] };
        let evidence = relic::Evidence { batches: vec![batch], means: vec![] };
        let task = relic::Task { reward_range, ..Payload::build_example() };
        relic::Relic::check_evidence(&task, &Payload::build_example(), &evidence).is_ok()
    };
    // 20 rewards with mean 0.5: `squares` ranges from 5 (all equal) to 10 (ten at each bound).
    let unit_range_results =
        [0.0, 4.9, 5.0, 10.0, 10.1, f64::NAN].map(|squares| is_valid([0.0, 1.0], 10.0, squares));
    assert_eq!(unit_range_results, [false, false, true, true, false, false]);
    assert_eq!(
        [0.0, 80.0, 81.0].map(|squares| is_valid([-2.0, 2.0], 0.0, squares)),
        [true, true, false]
    );
}
