//! The plain twin, which defines the result.

use std::array;

use super::{Sampler, Target};
use crate::synthesis::sprite::{Rgba, SOLID_ALPHA, multiply};

pub(super) fn paint(sampler: &Sampler, target: Target) {
    let [width, height] = target.size;
    let words = width.div_ceil(64);
    for y in 0..height {
        let (row, _) = target.pixels[y * target.stride..][..3 * width].as_chunks_mut::<3>();
        for (x, pixel) in row.iter_mut().enumerate() {
            let item = sample(sampler, x, y);
            *pixel = array::from_fn(|c| item[c] + multiply(pixel[c], 255 - item[3]));
            target.covered[y * words + x / 64] |= u64::from(item[3] >= SOLID_ALPHA) << (x % 64);
        }
    }
}

#[inline(always)]
fn sample(sampler: &Sampler, x: usize, y: usize) -> Rgba {
    let [u, v] = sampler.clamped(x, y);
    let (texels, stride) = (sampler.texture.framed(), sampler.texture.stride());
    let corner = (v >> 16) as usize * stride + (u >> 16) as usize;
    let (right_weight, lower_weight) = ((u as u64 >> 10) & 63, (v as u64 >> 1) & 0x7FFF);
    // Two channels ride in each u64, far enough apart that neither carries into the other.
    let [red_blue, green_alpha] = [0, 1].map(|first| {
        let pair =
            |at: usize| u64::from(texels[at][first]) | u64::from(texels[at][first + 2]) << 32;
        let across = |at: usize| pair(at) * (64 - right_weight) + pair(at + 1) * right_weight;
        let sum = across(corner) * (0x8000 - lower_weight) + across(corner + stride) * lower_weight;
        // Rounds as the vector twins' two steps do: to 15 bits, then to 6.
        (sum + (0x4000 + (32 << 15)) * 0x1_0000_0001) >> 21
    });
    [red_blue, green_alpha, red_blue >> 32, green_alpha >> 32].map(|channel| channel as u8)
}
