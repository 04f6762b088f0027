//! Fuzzes the parser of metric expressions, and evaluates each accepted one.
#![no_main]

// The module is private to its crate, and depends on no other.
#[path = "../../runners/harness/src/expression.rs"]
#[allow(dead_code, reason = "only the parser and the evaluator are called")]
mod expression;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(parsed) = expression::Expression::parse_text(text, &mut |name| Ok(name.len())) {
        let value = parsed.compute_value(&|index| (index % 3 > 0).then_some(index as f64));
        std::hint::black_box(value);
    }
});
