//! Tests of malformed and oversized files.

use rungs_logs::limits;
use serde_json::json;

use super::text_formats::compress_gzip;
use crate::support::{capture_parse_error, render_parse_errors, try_parse_log};

#[test]
fn errors_report_location_and_fix() {
    let cases: &[&[u8]] = &[
        b"",
        b"0,s1,a1\n0,s2,a1\n0,s1,a2\n",
        b"obs,obs\n1,2\n",
        b"obs,action,reward\n1,a,0\n2,b\n",
        b"obs,action\n1,a\n2,\"b\n3,c\n",
        b"obs\ncaf\xe9\nbar\n",
        b"o\0b\0s\0\n\x001\0\n\0",
        b"obs;reward\n1;1,234\n2;7\n",
        b"obs,action\n\"3,4\",a\n\"3,5\",a\n",
        b"date,obs\n01/02/2024,a\n01/03/2024,b\n",
        b"obs,action\n[0.1 ... 0.2],a\n",
        b"{\"obs\": 1}\n{\"obs\": 2\n",
        b"[\n{\"obs\": 1},\n{\"obs\": 2},\n]",
        b"{\"obs\": 1, \"obs\": 2}\n",
        b"PK\x03\x04",
    ];
    insta::assert_snapshot!(render_parse_errors(cases));
}

#[test]
fn rejects_input_over_limits() {
    let long_line = format!("obs\n1\n{}", "x".repeat(limits::MAX_LINE_BYTES + (1 << 20)));
    let deep = format!("{{\"obs\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let wide = format!("{{\"obs\": {:?}}}", vec![0; limits::MAX_COLUMNS + 1]);
    let gzip_bomb = [
        compress_gzip(b"obs,note\n"),
        compress_gzip(format!("1,{}\n", "0".repeat(1 << 20)).as_bytes()).repeat(1000),
    ]
    .concat();
    let truncated = compress_gzip(b"obs\n1\n2\n")[..15].to_vec();
    let long_name = format!("{{\"obs\": {{\"{}\": 1}}}}", "k".repeat(limits::MAX_NAME_BYTES));
    let texts = [long_line, deep, wide, long_name].map(String::into_bytes);
    let messages: Vec<_> =
        texts.into_iter().chain([gzip_bomb, truncated]).map(capture_parse_error).collect();
    insta::assert_snapshot!(messages.join("\n"));
    let huge_index =
        try_parse_log(format!("obs[0],obs[{}]\n1,2\n", usize::MAX), json!({"sequences": true}));
    insta::assert_snapshot!(huge_index.unwrap_err(), @"FILE: the input exceeds the limit of 200000000 rows");
}
