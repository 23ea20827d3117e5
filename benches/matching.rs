//! The matcher on one thread, at each SIMD level: `cargo bench --bench matching`.

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use shelfcore::{
    matching::{Cpu, Descriptors, Filters, match_descriptors, nearest_descriptors},
    parallel::Threads,
    simd::Simd,
};

/// Bell-shaped like real descriptors, which are harder to screen than uniform ones.
fn noise(count: usize) -> Vec<f32> {
    let mut state = 1_u64;
    let mut uniform = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 40) as f32 / (1 << 24) as f32
    };
    let bell = |_| (0..12).map(|_| uniform()).sum::<f32>() - 6.0;
    (0..count).map(bell).collect()
}

fn split<T>(values: &[T], rows_of_a: usize, length: usize) -> Descriptors<'_, T> {
    let (a, b) = values.split_at(rows_of_a * length);
    Descriptors { a, b, length }
}

fn matcher(criterion: &mut Criterion) {
    let mutual = Filters {
        mutual: true,
        ratio: None,
        max_distance: None,
    };
    for simd in Simd::available() {
        let threads = Threads::ONE;
        let cpu = Cpu { simd, threads };
        let mut group = criterion.benchmark_group(simd.name());
        for (n, m, length) in [(2000, 2000, 256), (4000, 4000, 64), (2000, 8000, 128)] {
            let floats = noise((n + m) * length);
            group.bench_function(format!("mutual float32 {n} x {m} x {length}"), |bencher| {
                bencher.iter(|| match_descriptors(split(&floats, n, length), mutual, cpu));
            });
        }
        for (n, m) in [(2000, 1500), (60_000, 4000)] {
            let floats = noise((n + m) * 128);
            let bytes: Vec<u8> = floats.iter().map(|x| (128.0 + 30.0 * x) as u8).collect();
            group.bench_function(format!("8 nearest uint8 {n} x {m} x 128"), |bencher| {
                bencher.iter(|| nearest_descriptors(split(&bytes, n, 128), 8, cpu));
            });
        }
        group.finish();
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    targets = matcher
}
criterion_main!(benches);
