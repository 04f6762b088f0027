//! Tests of `rungs compare`, and of the designs and formats that it shares with `rungs admit`.

use serde_json::{Value, json};

use crate::support::{Sandbox, resolve_shared_path};

/// Returns each decided pair of `ranking` as `better>worse`.
fn list_decided_pairs(ranking: &Value) -> Vec<String> {
    let pairs = ranking["pairs"].as_array().unwrap().iter().filter(|pair| pair["decided"] == true);
    pairs.map(|pair| format!("{}>{}", pair["better"], pair["worse"]).replace('"', "")).collect()
}

/// Returns the values of `key` for the agents of `ranking`.
fn list_agent_values(ranking: &Value, key: &str) -> Value {
    ranking["agents"].as_array().unwrap().iter().map(|agent| agent[key].clone()).collect()
}

const AGENTS: [(&str, usize); 3] = [("a", 20), ("b", 41), ("c", 44)];

/// Whether an agent that solves `solved_count` of 60 tasks solves `task`.
fn is_solved(task: usize, solved_count: usize) -> bool {
    (task * 7 + solved_count) % 60 < solved_count
}

/// Writes the results of `AGENTS` as `long.csv`, as `wide.csv`, and as one file each.
fn create_benchmark_files() -> Sandbox {
    let (sandbox, mut long) = (Sandbox::new(), "model,task,category,solved\n".to_owned());
    let format_task = |task: usize| format!("t{task},{}", ["easy", "<hard>"][task % 2]);
    for (name, count) in AGENTS {
        let iter_rows =
            || (0..60).map(|task| format!("{},{}\n", format_task(task), is_solved(task, count)));
        long.extend(iter_rows().map(|row| format!("{name},{row}")));
        sandbox.write_file(
            &format!("{name}.csv"),
            format!("task,category,solved\n{}", iter_rows().collect::<String>()),
        );
    }
    let format_row = |task| {
        let scores = AGENTS.map(|(_, count)| u8::from(is_solved(task, count)).to_string());
        format!("{},{}\n", format_task(task), scores.join(","))
    };
    sandbox.write_file(
        "wide.csv",
        format!("task,category,a,b,c\n{}", (0..60).map(format_row).collect::<String>()),
    );
    sandbox.write_file("long.csv", long);
    sandbox
}

#[test]
fn all_layouts_give_same_ranking() {
    let sandbox = create_benchmark_files();
    let rank_agents = |files: &str| {
        let mut ranking = sandbox.capture_json(&format!("compare {files} --final"));
        ranking["reading"].take();
        ranking
    };
    let expected = rank_agents("long.csv --agent model --score solved");
    assert_eq!(list_decided_pairs(&expected), ["c>a", "b>a"]);
    sandbox.write_file(
        "verdicts.csv",
        sandbox.read_file("wide.csv").replace(",1", ",PASS").replace(",0", ",FAIL"),
    );
    let named = "a=a.csv b=b.c* c=./c*.csv";
    for files in ["long.csv", "wide.csv", "verdicts.csv", "b.csv c.csv a.csv", named] {
        assert_eq!(rank_agents(files), expected, "{files}");
    }
    let pair = sandbox.capture_json("admit wide.csv --baseline a --candidate c --final");
    assert_eq!(pair["decision"], "admit");
    assert_eq!(pair["p_value"].as_f64().unwrap() * 2.0, expected["pairs"][1]["p_value"]);
}

#[test]
fn ranking_text_and_page_match_snapshot() {
    let sandbox = create_benchmark_files();
    let commands = [
        "compare long.csv --report page.html",
        "compare wide.csv --final --agents a,b --category none",
    ];
    insta::assert_snapshot!(
        commands.map(|command| sandbox.capture_stdout(command)).join("\n-----\n")
    );
    let page = sandbox.read_file("page.html");
    assert!(
        page.contains("pairs decided") && page.contains("&lt;hard&gt;") && !page.contains("<hard>")
    );
}

#[test]
fn unbounded_scores_are_decided_within_horizon() {
    let sandbox = Sandbox::new();
    let write_batch = |name: &str, header: &str, offsets: &[usize], start: usize| {
        let format_row = |row: usize| {
            let scores = offsets
                .iter()
                .map(|offset| format!(",{}.5", offset + (start + row) * (37 + offset) % 101));
            format!("{row}{}\n", scores.collect::<String>())
        };
        sandbox
            .write_file(name, format!(",{header}\n{}", (0..5).map(format_row).collect::<String>()));
    };
    write_batch("1.csv", "x,y,z", &[0, 3, 900], 0);
    write_batch("2.csv", "x,y,z", &[0, 3, 900], 5);
    write_batch("3.csv", "x,y", &[0, 3], 10);
    let ranking = sandbox.capture_json("compare 1.csv 2.csv --horizon 15");
    assert_eq!((list_decided_pairs(&ranking).len(), &ranking["paired"]), (2, &json!(false)));
    assert_eq!(list_agent_values(&ranking, "next"), json!([0, 5, 5]));
    assert_eq!(ranking["tests"][0]["name"], "permutation");
    let ranking = sandbox.capture_json("compare 1.csv 2.csv 3.csv --horizon 15 --lower-is-better");
    assert_eq!(list_agent_values(&ranking, "episodes"), json!([15, 15, 10]));
    assert_eq!(list_agent_values(&ranking, "next"), json!([0, 0, 0]));
    assert!(list_decided_pairs(&ranking).iter().all(|pair| pair.ends_with(">z")));
    let command = "admit 1.csv 2.csv 3.csv --baseline x --candidate";
    assert_eq!(sandbox.capture_json(&format!("{command} z"))["decision"], "admit");
    assert_eq!(
        sandbox.capture_json(&format!("{command} y --horizon 15"))["reason"]["type"],
        "inconclusive"
    );
    assert!(
        sandbox
            .capture_stderr(2, &format!("{command} y --horizon 10"))
            .contains("exceeds the --horizon")
    );
}

#[test]
fn missing_results_keep_pair_undecided() {
    let sandbox = create_benchmark_files();
    let solved = sandbox
        .read_file("a.csv")
        .lines()
        .filter(|row| !row.ends_with("false"))
        .collect::<Vec<_>>()
        .join("\n");
    sandbox.write_file("survivor.csv", solved);
    let ranking = sandbox.capture_json("compare a.csv b.csv survivor.csv --final");
    assert_eq!(list_decided_pairs(&ranking), ["b>a"]);
    assert_eq!(list_agent_values(&ranking, "missing"), json!([40, 0, 0]));
}

#[test]
fn invalid_comparison_reports_cause() {
    let sandbox = create_benchmark_files();
    sandbox.write_file("metrics.csv", "task,f1,cost\nt1,0.5,3\nt2,0.7,4\n");
    let commands = [
        "compare a.csv",
        "compare metrics.csv",
        "compare long.csv --agents a,d",
        "compare long.csv --cluster user",
        "compare long.csv --report a.csv",
        "compare long.csv --budget 9",
        "admit long.csv --action model --reward solved --final",
    ];
    insta::assert_snapshot!(
        commands.map(|line| format!("{line}\n{}", sandbox.capture_stderr(2, line))).join("\n")
    );
}

#[test]
fn reads_inspect_epochs_as_repeats_and_errors_as_missing() {
    let sandbox = Sandbox::new();
    for (file, model, grades) in
        [("1.json", "small", ["I", "P", "C", "N"]), ("2.json", "large", ["C", "C", "C", ""])]
    {
        let build_sample = |(index, grade): (usize, &str)| {
            let scores = if grade.is_empty() {
                json!({})
            } else {
                json!({"a": {"value": 0}, "match": {"value": grade}})
            };
            json!({"id": index / 2, "epoch": index % 2 + 1, "scores": scores, "total_time": "@"})
        };
        let samples: Vec<Value> = grades.into_iter().enumerate().map(build_sample).collect();
        let eval = json!({"task": "quiz", "model": model, "scorers": [{"name": "match"}]});
        let log = json!({"version": 2, "eval": eval, "samples": samples});
        sandbox.write_file(file, log.to_string().replace("\"@\"", "NaN"));
    }
    let ranking = sandbox.capture_json("compare 1.json 2.json");
    assert_eq!(list_agent_values(&ranking, "name"), json!(["large", "small"]));
    assert_eq!(list_agent_values(&ranking, "mean"), json!([1.0, 0.375]));
    assert_eq!(list_agent_values(&ranking, "episodes"), json!([2, 2]));
    assert_eq!(list_agent_values(&ranking, "missing"), json!([1, 0]));
}

#[test]
fn reads_one_filter_of_lm_eval_samples() {
    let sandbox = Sandbox::new();
    for (file, solved_count) in [("old.jsonl", 1), ("new.jsonl", 2)] {
        let format_line = |line: usize| {
            let (doc_id, is_strict) = (line % 4, line < 4);
            let sample = json!({
                "doc_id": doc_id, "doc": {"subject": format!("s{}", doc_id % 2)}, "filtered_resps": ["7"],
                "filter": if is_strict { "strict" } else { "flexible" }, "metrics": ["exact_match"],
                "exact_match": f64::from(doc_id < solved_count + usize::from(!is_strict)),
            });
            format!("{sample}\n")
        };
        sandbox.write_file(file, (0..8).map(format_line).collect::<String>());
    }
    for (flag, means) in
        [("", json!([0.5, 0.25])), ("--score exact_match,flexible", json!([0.75, 0.5]))]
    {
        let ranking = sandbox.capture_json(&format!("compare old.jsonl new.jsonl {flag}"));
        assert_eq!(list_agent_values(&ranking, "mean"), means);
        assert_eq!(ranking["categories"][1]["name"], "s1");
    }
}

#[test]
fn swebench_tasks_that_are_not_resolved_are_failures() {
    let sandbox = Sandbox::new();
    sandbox.write_file("old.json", r#"{"no_generation": ["d"], "no_logs": [], "resolved": ["a"]}"#);
    sandbox.write_file(
        "new.json",
        r#"{"no_generation": [], "no_logs": [], "resolved": ["b", "c", "e"]}"#,
    );
    sandbox.write_file("run.json", r#"{"total_instances": 5, "resolved_ids": ["a", "b"], "unresolved_ids": ["c"], "error_ids": ["d"], "incomplete_ids": ["e"]}"#);
    let ranking = sandbox.capture_json("compare old.json new.json run.json");
    assert_eq!(list_agent_values(&ranking, "mean"), json!([0.6, 0.5, 0.2]));
    assert_eq!(list_agent_values(&ranking, "missing"), json!([0, 1, 0]));
    let error = sandbox.capture_stderr(2, "admit --baseline old.json --candidate new.json");
    assert!(error.contains("pass --task-count"), "{error}");
    let result =
        sandbox.capture_json("admit --baseline old.json --candidate new.json --task-count 10");
    assert_eq!((&result["gain"], &result["candidate"]["episodes"]), (&json!(0.2), &json!(10)));
}

#[test]
fn monitor_files_of_one_agent_count_by_run() {
    let sandbox = Sandbox::new();
    for (index, run) in ["ppo/1", "ppo/2", "sac/1", "sac/2", "sac/3"].into_iter().enumerate() {
        std::fs::create_dir_all(sandbox.resolve_path(run)).unwrap();
        for rank in 0..2 {
            let rows: String =
                (0..20).map(|row| format!("{},200,{row}.5\n", 100 * index + row)).collect();
            sandbox.write_file(
                &format!("{run}/{rank}.monitor.csv"),
                format!("#{{\"t_start\": 1.0}}\nr,l,t\n{rows}"),
            );
        }
    }
    let ranking = sandbox.capture_json("compare ppo sac --final");
    assert_eq!(list_agent_values(&ranking, "name"), json!(["sac", "ppo"]));
    assert_eq!(list_agent_values(&ranking, "episodes"), json!([3, 2]));
    assert_eq!(list_decided_pairs(&ranking), [""; 0]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn reads_published_evaluations_without_flags() {
    let rank_agents = |files: &[&str], flags: &str| {
        let paths: Vec<_> =
            files.iter().map(|file| resolve_shared_path(&format!("evaluations/{file}"))).collect();
        Sandbox::new().capture_json(&format!("compare {} {flags}", paths.join(" ")))
    };
    let swebench = rank_agents(&["swebench/verified.csv"], "--final");
    assert_eq!(swebench["pairs"].as_array().unwrap().len(), 741);
    let walker = rank_agents(&["adastop/walker1.csv", "adastop/walker2.csv"], "--horizon 30");
    assert_eq!(list_decided_pairs(&walker).len(), 5);
    let towels = rank_agents(&["step/TRI_FOLD_RED_TOWEL.npy"], "--horizon 50");
    assert_eq!(list_decided_pairs(&towels), ["1>0"]);
    let logs =
        ["inspect/popularity_a.eval", "inspect/popularity_b.eval", "inspect/popularity.json"];
    // The first log was never scored, and the last was cancelled.
    let mut counts =
        list_agent_values(&rank_agents(&logs, ""), "missing").as_array().unwrap().clone();
    counts.sort_by_key(Value::as_u64);
    assert_eq!(counts, [0, 7, 10]);
}

/// Writes `header` and `row_count` rows to the file `name`.
fn write_rows(
    sandbox: &Sandbox,
    (name, header): (&str, &str),
    row_count: usize,
    format_row: impl Fn(usize) -> String,
) {
    let rows: Vec<String> = (0..row_count).map(format_row).collect();
    sandbox.write_file(name, format!("{header}\n{}\n", rows.join("\n")));
}

#[test]
fn columns_of_seeds_give_same_ranking_as_rows() {
    let sandbox = Sandbox::new();
    let get_score =
        |agent: usize, task: usize, seed: usize| 9 * task + 2 * agent + (task * seed + agent) % 4;
    let format_seeds = |agent: usize, task: usize| {
        [0, 1, 2].map(|seed| get_score(agent, task, seed).to_string()).join(",")
    };
    let names = ["a", "b"];
    write_rows(&sandbox, ("long.csv", "model,task,seed,score"), 48, |row| {
        let (agent, task, seed) = (row / 24, row / 3 % 8, row % 3);
        format!("{},t{task},{seed},{}", names[agent], get_score(agent, task, seed))
    });
    write_rows(&sandbox, ("seeds.csv", "model,task,seed_0,seed_1,seed_2,std"), 16, |row| {
        format!("{},t{},{},0.5", names[row / 8], row % 8, format_seeds(row / 8, row % 8))
    });
    let header = "task,a_seed0,a_seed1,a_seed2,b_seed0,b_seed1,b_seed2";
    write_rows(&sandbox, ("wide.csv", header), 8, |task| {
        format!("t{task},{},{}", format_seeds(0, task), format_seeds(1, task))
    });
    for (agent, file) in ["a.csv", "b.csv"].into_iter().enumerate() {
        write_rows(&sandbox, (file, "task,Seed 0,Seed 1,Seed 2"), 8, |task| {
            format!("t{task},{}", format_seeds(agent, task))
        });
    }
    let [expected, others @ ..] =
        ["long.csv", "seeds.csv", "wide.csv", "a.csv b.csv"].map(|files| {
            let mut ranking = sandbox.capture_json(&format!("compare {files} --final"));
            ranking["reading"].take();
            ranking
        });
    assert_eq!(list_decided_pairs(&expected), ["b>a"]);
    for ranking in others {
        assert_eq!(ranking, expected);
    }
    let ranking = sandbox.capture_json("compare seeds.csv --final --cluster seed");
    assert_eq!(list_agent_values(&ranking, "episodes"), json!([3, 3]));
}

#[test]
fn cost_requires_direction_wherever_it_is_named() {
    let sandbox = Sandbox::new();
    for (header, metric, flags) in [
        ("model,task,metric,score", "rmse", ""),
        ("model,task,note,brier", "x", "--score brier"),
        ("model,task,note,quality↓", "x", "--score quality↓"),
    ] {
        write_rows(&sandbox, ("costs.csv", header), 20, |row| {
            format!("{},t{},{metric},{}", ["a", "b"][row / 10], row % 10, row + 2)
        });
        let command = format!("compare costs.csv --final {flags}");
        assert!(sandbox.capture_stderr(2, &command).contains("lower values of"), "{header}");
        let ranking = sandbox.capture_json(&format!("{command} --lower-is-better"));
        assert_eq!(list_decided_pairs(&ranking), ["a>b"]);
    }
}

#[test]
fn refuses_crashed_runs_and_curves_of_several_seeds() {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, ("runs.csv", "algo,State,seed,return"), 16, |row| {
        let state = if row == 3 { "crashed" } else { "finished" };
        format!("{},{state},{},{}", ["ppo", "sac"][row / 8], row % 8, row + 10)
    });
    let error = sandbox.capture_stderr(2, "compare runs.csv --final");
    assert!(error.contains("`State` is \"crashed\""), "{error}");
    // Under another name, the column is neither a state nor a part of the id.
    sandbox.write_file("runs.csv", sandbox.read_file("runs.csv").replace("State", "Notes"));
    let ranking = sandbox.capture_json("compare runs.csv --final");
    assert_eq!(list_agent_values(&ranking, "missing"), json!([0, 0]));

    write_rows(&sandbox, ("curves.csv", "algo,seed,step,return"), 60, |row| {
        let (agent, seed, step) = (["ppo", "sac"][row / 30], row / 6 % 5, row % 6);
        format!("{agent},{seed},{},{step}.{}", 1000 * step, row % 7 + 1)
    });
    let error = sandbox.capture_stderr(2, "compare curves.csv --final");
    assert!(error.contains("differ in `step`"), "{error}");
    let ranking = sandbox.capture_json("compare curves.csv --final --ignore step");
    assert_eq!(list_agent_values(&ranking, "episodes"), json!([5, 5]));
}
