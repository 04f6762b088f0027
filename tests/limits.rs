//! Tests that input over each documented limit is rejected by name, within 2 GB of memory.

use std::fs::File;

use insta::assert_snapshot;

use crate::{registration::RUNG, support::Sandbox};

const MEMORY_ULIMIT: &str = "-v 2000000";

fn concat_items(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// Returns a TOML table nested 6,000 levels deep, in which each dotted key and the inline table
/// nesting stay within the parser's depth limit.
fn build_deeply_nested_table() -> String {
    format!("{}1{}", format!("{{ {}a = ", "a.".repeat(77)).repeat(78), "}".repeat(78))
}

/// Extends the file `name` to a 1 GiB sparse file, creating it if necessary.
fn extend_sparse_file(sandbox: &Sandbox, name: &str) {
    let file = File::options().append(true).create(true).open(sandbox.resolve_path(name));
    file.unwrap().set_len(1 << 30).unwrap();
}

#[test]
fn rejects_oversized_registration_or_lock_file() {
    let sandbox = Sandbox::new();
    let with_option = |value: String| RUNG.replace("trials = 40", &format!("options = {value}"));
    let with_arms = |rung: &str, count| {
        rung.to_owned() + &concat_items(count, |i| format!("[[arms]]\nname = 'a{i}'\n"))
    };
    let splits = concat_items(1000, |i| format!("{{ name = 's{i}' }},"));
    let endpoints = "[[endpoints]]\narm = 'active'\nmeasure = 'trials'\n".repeat(100);
    let texts = [
        format!("{RUNG}#{}", " ".repeat(4 << 20)),
        with_option(format!("[{}]", "{},".repeat(1_000_000))),
        with_option("[".repeat(100_000)),
        with_option(format!("{}{}", "[".repeat(40), "]".repeat(40))),
        with_option(build_deeply_nested_table()),
        with_option(format!("{{ '{}a' = 1 }}", "a.".repeat(100_000))),
        with_arms(RUNG, 10_000),
        with_arms(&with_option(format!("'{}'", "x".repeat(1 << 20))), 5000),
        RUNG.replace(r#"{ name = "admission" }"#, &splits) + &endpoints,
        RUNG.replace("replications = 8", "replications = 100000001"),
    ];
    let errors = texts.map(|text| {
        sandbox.write_file("mine.toml", text);
        sandbox.run_with_ulimit(MEMORY_ULIMIT, 2, "run mine.toml --dry-run")
    });
    sandbox.write_file("mine.toml", RUNG);
    extend_sparse_file(&sandbox, "rungs.lock");
    assert_snapshot!(
        errors.concat() + &sandbox.run_with_ulimit(MEMORY_ULIMIT, 2, "register mine.toml")
    );
}

#[test]
fn rejects_oversized_option() {
    let sandbox = Sandbox::new();
    let large = format!("name = \"active\"\nset.relic.options.x = '{}'", "x".repeat(3 << 20));
    sandbox.write_file("large.toml", RUNG.replace(r#"name = "active""#, &large));
    let format_values = |count| concat_items(count, |i| format!("{},", i + 1));
    let lines = [
        "run agentic-0d --replications 18446744073709551615".to_owned(),
        "run agentic-0d --threads 1025".into(),
        "conform --budget 50001 --component dial-url=true".into(),
        "run agentic-0d --shard 1/1001".into(),
        "run agentic-0d --slurm --shards 1001".into(),
        format!("run agentic-0d --set relic.options{}=1", ".a".repeat(50_000)),
        format!("run agentic-0d --set relic.trials='{}'", build_deeply_nested_table()),
        format!(
            "ablate agentic-0d {}",
            concat_items(9, |i| format!("--vary k{i}={} ", format_values(999)))
        ),
        format!("ablate agentic-0d --swap relic={}", format_values(1001)),
        format!("ablate agentic-0d --vary relic.batch={}", "9".repeat(300)),
        format!(
            "ablate agentic-0d --vary relic.batch={} --measure {}",
            format_values(999),
            format_values(101)
        ),
        format!("ablate large.toml --vary relic.batch={}", format_values(999)),
    ];
    let capture_first_line = |line: String| {
        sandbox
            .run_with_ulimit(MEMORY_ULIMIT, 2, &line)
            .lines()
            .next()
            .unwrap()
            .chars()
            .take(140)
            .collect::<String>()
    };
    assert_snapshot!(lines.map(capture_first_line).join("\n"));
    let job = rungs_harness::Job { threads: usize::MAX, ..Default::default() };
    assert_eq!(job.summarise(&[]).unwrap_err().to_string(), "`threads` must be at most 1024");
}

#[test]
fn rejects_oversized_packet_or_run_file() {
    let (sandbox, mut errors) = (Sandbox::new(), String::new());
    sandbox.write_file("mine.toml", RUNG);
    sandbox.capture_stdout("run mine.toml --keep 0 --out run");
    let packets = "run/rungs/mine/packets.jsonl";
    for (name, bytes) in sandbox.read_files("run") {
        let name = format!("run/{name}");
        extend_sparse_file(&sandbox, &name);
        // The HTML and CSV files are only hashed, which uses constant memory.
        if !name.ends_with(".html") && !name.ends_with(".csv") {
            let line =
                if name == packets { "verify run" } else { "run mine.toml --out run --resume" };
            let status = if name.ends_with(".json") { 2 } else { 1 };
            errors += &sandbox.run_with_ulimit(MEMORY_ULIMIT, status, line);
        }
        sandbox.write_file(&name, bytes);
    }
    let oversized_packet =
        format!("{{\"kind\":\"run.plan\",\"body\":[{}1]}}\n", r#"{"":1},"#.repeat(5_000_000));
    sandbox.write_file(packets, oversized_packet);
    errors += &sandbox.run_with_ulimit(MEMORY_ULIMIT, 1, "verify run");
    errors += &sandbox.run_with_ulimit(MEMORY_ULIMIT, 2, &format!("packet check {packets}"));
    sandbox.write_file("endless.json", "{");
    extend_sparse_file(&sandbox, "endless.json");
    errors += &sandbox.run_with_ulimit(MEMORY_ULIMIT, 2, "packet show endless.json");
    sandbox.write_file("many.json", "{}".repeat(1_000_000));
    errors +=
        sandbox.run_with_ulimit(MEMORY_ULIMIT, 1, "packet check many.json").lines().next().unwrap();
    assert_snapshot!(errors);
}
