//! The screening kernels in plain Rust.

use super::{Block, CLASSES, Line, PANEL, STRIP, Screen, Strip};

pub fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub fn fill(screen: &mut Screen, strip: &Strip, block: &Block, minima: &mut [Line]) {
    // Products of 16-bit rows are what compilers vectorise best, so the words are taken apart.
    let length = 4 * strip.words.len();
    let queries: [Vec<i16>; STRIP] = std::array::from_fn(|place| {
        let bytes = (strip.words.iter()).flat_map(|words| words[place].to_le_bytes());
        bytes.map(|byte| byte.cast_signed().into()).collect()
    });
    let mut target = vec![0_i16; length];
    for (panel, ((offsets, words), minima)) in block.panels().zip(minima).enumerate() {
        for lane in 0..PANEL {
            for (values, line) in target.as_chunks_mut().0.iter_mut().zip(words) {
                *values = line.0[lane].to_le_bytes().map(i16::from);
            }
            for (place, query) in queries.iter().enumerate() {
                let products = query.iter().zip(&target);
                let dot: i32 = products.map(|(&q, &t)| i32::from(q) * i32::from(t)).sum();
                let distance = strip.norms[place] + offsets.0[lane] - 2 * dot;
                screen.distances[place * screen.stride + panel].0[lane] = distance;
                let class_minimum = &mut screen.class_minima[place][lane % CLASSES];
                *class_minimum = distance.min(*class_minimum);
                minima.0[lane] = distance.min(minima.0[lane]);
            }
        }
    }
}

pub fn lanes_within(line: &Line, limit: i32) -> u32 {
    (0..PANEL).fold(0, |lanes, lane| {
        lanes | u32::from(line.0[lane] <= limit) << lane
    })
}
