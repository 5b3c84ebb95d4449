//! Powers and logarithms from a float's bits (Schraudolph, 1999). They are linear between powers of
//! two, and so within about 6%. Unlike the system's, they are the same on every platform.

/// What one more in a float's exponent adds to its bits.
const EXPONENT_UNIT: f32 = (1 << 23) as f32;
const EXPONENT_BIAS: f32 = 127.0;

#[inline(always)]
pub fn exp2(exponent: f32) -> f32 {
    f32::from_bits(((EXPONENT_BIAS + exponent) * EXPONENT_UNIT) as u32)
}

#[inline(always)]
pub fn log2(positive: f32) -> f32 {
    positive.to_bits() as i32 as f32 * (1.0 / EXPONENT_UNIT) - EXPONENT_BIAS
}
