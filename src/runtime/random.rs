//! Random streams, and the distributions that searches draw from.

pub use fastrand::Rng;

use super::digest;

/// The random stream with this index, such as one game's. Hashing keeps the streams of neighbouring
/// seeds unrelated.
pub fn stream(seed: u64, index: u64) -> Rng {
    Rng::with_seed(digest([seed, index]))
}

/// The 64-bit seed that an integer of any size stands for, given its little-endian magnitude.
pub fn integer_seed(is_negative: bool, magnitude: &[u8]) -> u64 {
    digest([0, is_negative.into()].into_iter().chain(magnitude.iter().map(|&byte| byte.into())))
}

/// The 64-bit seed that a sequence of seeds stands for.
pub fn sequence_seed(parts: &[u64]) -> u64 {
    digest([1].iter().chain(parts).copied())
}

/// A uniform draw that is strictly between 0 and 1.
#[inline]
fn open_unit(rng: &mut Rng) -> f32 {
    ((rng.u32(..) >> 9) as f32 + 0.5) / (1 << 23) as f32
}

/// Gumbel noise at this temperature. At 0 it is never -0.0, whose sign would break ties at random.
#[inline]
pub fn scaled_gumbel(temperature: f32, rng: &mut Rng) -> f32 {
    temperature * gumbel(rng) + 0.0
}

/// A draw from the standard Gumbel distribution: `-ln(-ln(u))`, with `u` uniform.
#[inline]
pub fn gumbel(rng: &mut Rng) -> f32 {
    -(-open_unit(rng).ln()).ln()
}

/// The logarithm of a Gamma(shape, 1) draw, by Marsaglia and Tsang's method. With a small shape,
/// the draw itself would underflow.
pub fn log_gamma(shape: f32, rng: &mut Rng) -> f32 {
    let d = shape + 1.0 - 1.0 / 3.0;
    loop {
        let normal =
            (-2.0 * open_unit(rng).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
        let v = (1.0 + normal / (9.0 * d).sqrt()).powi(3);
        if v > 0.0 && open_unit(rng).ln() < 0.5 * normal * normal + d * (1.0 - v + v.ln()) {
            return (d * v).ln() + open_unit(rng).ln() / shape;
        }
    }
}
