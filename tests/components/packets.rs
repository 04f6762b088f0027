//! Tests of `rungs packet`.

use rungs_packet::{Digest, Sealed};
use rungs_testkit::fixtures::{clic_verdict, optic_verdict};

use crate::support::Sandbox;

fn edit_and_reseal_packet(mut packet: Sealed, edit: impl FnOnce(&mut Sealed)) -> String {
    edit(&mut packet);
    Sealed { digest: packet.compute_content_digest(), ..packet }.to_line()
}

#[test]
fn reads_packets_in_all_encodings_and_layouts() {
    let (sandbox, packets) = (Sandbox::new(), [optic_verdict().seal(), clic_verdict().seal()]);
    let lines = packets.each_ref().map(Sealed::to_line);
    let pretty = packets.each_ref().map(|packet| serde_json::to_string_pretty(packet).unwrap());
    let encode_utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let encodings: [Vec<u8>; 5] = [
        lines.join("\n").into(),
        format!("\u{feff}\r\n{}\r\n\r\n", lines.join("\r\n\r\n")).into(),
        encode_utf16(format!("\u{feff}{}", lines.join("\r\n"))),
        pretty.join("\n").into(),
        serde_json::to_vec_pretty(&packets).unwrap(),
    ];
    for bytes in encodings {
        sandbox.write_file("packets", bytes);
        let checked = sandbox.capture_json("packet check packets");
        assert_eq!([&checked["packets"], &checked["parents"]], [2, 1]);
    }
    let piped = sandbox.run_with_input("packet check", &pretty[0]);
    insta::assert_snapshot!(piped.stdout, @"Valid. Packets: 1. Parents checked: 0. Parents not in the source: 1.");
}

#[test]
fn validation_and_parse_errors_report_line_number() {
    let (sandbox, clic) = (Sandbox::new(), clic_verdict().seal().to_line());
    let foreign_packet = edit_and_reseal_packet(optic_verdict().seal(), |packet| {
        packet.registration = Digest::from_bytes(b"x");
    });
    let cases = [
        (1, format!("{clic}\n\n{}\n{{}}", clic.replace("0.04", "0.05"))),
        (1, clic.replace("\"version\":1", "\"version\":9")),
        (1, format!("{clic}\n{foreign_packet}")),
        (2, format!("{clic}\n{{\n\"kind\": 1,\n}}")),
        (2, format!("{{\"a\":{}", "[".repeat(100_000))),
        (2, format!("{{\"a\":[{}", "{},".repeat(500_000))),
        (2, format!("[{clic},")),
        (2, format!("{}\n{clic}", &clic[..12])),
        (1, r#"{"kind":"\\\"}","version":1}"#.into()),
        (2, "context,action,reward".into()),
        (2, " \n".into()),
    ];
    let messages = cases.map(|(status, text)| {
        sandbox.write_file("packets.jsonl", text);
        sandbox.capture_stderr(status, "packet check packets.jsonl")
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn run_packet_file_must_contain_all_parents() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("run agentic-0d --replications 1 --out run");
    assert_eq!(sandbox.capture_json("packet check run")["parents_elsewhere"], 0);
    let path = "run/rungs/agentic-0d/packets.jsonl";
    let contents = sandbox.read_file(path);
    let kept: Vec<_> = contents.lines().filter(|line| !line.contains("clic.evidence")).collect();
    sandbox.write_file(path, kept.join("\n"));
    assert!(
        sandbox.capture_stderr(1, "packet check run").contains("line 3: provenance check: parent")
    );
}

#[test]
fn show_and_diff_output_matches_snapshot() {
    let sandbox = Sandbox::new();
    sandbox.write_file("a.json", optic_verdict().seal().to_line());
    sandbox.write_file(
        "b.json",
        edit_and_reseal_packet(optic_verdict().seal(), |packet| {
            packet.body["extension"]["sequence"][1] = 0.into();
        }),
    );
    sandbox.write_file(
        "c.json",
        edit_and_reseal_packet(optic_verdict().seal(), |packet| packet.parents.clear()),
    );
    sandbox.write_file("d.json", sandbox.read_file("a.json") + &clic_verdict().seal().to_line());
    let commands =
        ["show a.json", "diff a.json b.json", "diff a.json c.json", "diff a.json d.json"];
    insta::assert_snapshot!(
        commands.map(|command| sandbox.capture_stdout(&format!("packet {command}"))).concat()
    );
}
