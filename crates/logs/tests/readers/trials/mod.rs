//! Tests of reading trials and episode results.

mod layouts;
mod rows;
