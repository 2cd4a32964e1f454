use std::time::Instant;

#[inline(never)]
fn hot_leaf(seed: u64) -> u64 {
    (0..100_000).fold(seed, |value, _| (value ^ (value >> 29)).wrapping_mul(6364136223846793005) | 1)
}

#[inline(never)]
fn hot_caller(seed: u64) -> u64 {
    hot_leaf(seed) ^ 1
}

fn main() {
    let (start, mut seed) = (Instant::now(), 1);
    while start.elapsed().as_millis() < 1000 {
        seed = hot_caller(seed);
    }
    println!("{seed}");
}
