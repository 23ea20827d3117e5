//! The screening kernels in plain Rust.

use bytemuck::cast_slice;

use super::{Block, CLASSES, Line, PANEL, Screen, Strip};

pub fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub fn fill(screen: &mut Screen, strip: &Strip, block: &Block, minima: &mut [Line]) {
    // Products of 16-bit rows are what compilers vectorise best, so the words are taken apart.
    let queries = strip.queries().map(|words| {
        let bytes = cast_slice::<_, i8>(words).iter();
        bytes.map(|&byte| byte.into()).collect::<Vec<i16>>()
    });
    let mut target = vec![0_i16; queries[0].len()];
    for (panel, ((offsets, words), minima)) in block.panels().zip(minima).enumerate() {
        for lane in 0..PANEL {
            for (values, line) in target.as_chunks_mut().0.iter_mut().zip(words) {
                *values = line.0[lane].to_ne_bytes().map(i16::from);
            }
            for (place, query) in queries.iter().enumerate() {
                let products =
                    (query.iter().zip(&target)).map(|(&q, &t)| i32::from(q) * i32::from(t));
                let dot = products.fold(0, i32::wrapping_add);
                let norms = strip.norms[place].wrapping_add(offsets.0[lane]);
                let distance = norms.wrapping_sub(dot.wrapping_mul(2));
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
