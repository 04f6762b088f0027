//! Tests the ladder and the default rule on worlds of known type.

mod continuous;
mod discrete;
mod ladder;
mod logs;
mod outliers;
mod published;
mod rule;
