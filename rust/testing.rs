//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests run the same cases every time, so that a failure can be repeated.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    }
}
