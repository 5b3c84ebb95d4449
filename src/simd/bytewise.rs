//! The primitive operations on vectors of 32 bytes, each in portable code and in AVX2.

use super::dispatch::Portable;

pub const LANES: usize = 32;
pub(super) type Bytes = [u8; LANES];

/// Declares each operation by two expressions: its portable definition for lane `i`, and its AVX2
/// version for all lanes.
macro_rules! operations {
    ($($name:ident($($argument:ident: $type:ty),*) -> $out:ty {
        |$i:ident| $one:expr, $all:expr
    })*) => {
        /// The primitives from which [`Lanes`](super::Lanes) is built.
        pub trait Bytewise: Copy {
            $(#[inline(always)]
            fn $name(self, $($argument: $type),*) -> [$out; LANES] {
                let mut out = [0; LANES];
                for $i in 0..LANES {
                    out[$i] = $one;
                }
                out
            })*

            /// The top bit of each byte, with lane 0 in the lowest bit.
            #[inline(always)]
            fn movemask(self, bytes: Bytes) -> u32 {
                bytes.iter().rev().fold(0, |bits, byte| bits << 1 | u32::from(byte >> 7))
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl Bytewise for super::dispatch::Avx2 {
            $(#[inline(always)]
            fn $name(self, $($argument: $type),*) -> [$out; LANES] {
                use std::arch::x86_64::*;
                use bytemuck::cast;
                // SAFETY: `self` proves AVX2.
                cast(unsafe { $all })
            })*

            #[inline(always)]
            fn movemask(self, bytes: Bytes) -> u32 {
                // SAFETY: `self` proves AVX2.
                unsafe { std::arch::x86_64::_mm256_movemask_epi8(bytemuck::cast(bytes)) as u32 }
            }
        }
    };
}

operations! {
    splat(a: u8) -> u8 { |i| a, _mm256_set1_epi8(a as i8) }
    add(a: Bytes, b: Bytes) -> u8 { |i| a[i].wrapping_add(b[i]), _mm256_add_epi8(cast(a), cast(b)) }
    sub(a: Bytes, b: Bytes) -> u8 { |i| a[i].wrapping_sub(b[i]), _mm256_sub_epi8(cast(a), cast(b)) }
    bitand(a: Bytes, b: Bytes) -> u8 { |i| a[i] & b[i], _mm256_and_si256(cast(a), cast(b)) }
    bitor(a: Bytes, b: Bytes) -> u8 { |i| a[i] | b[i], _mm256_or_si256(cast(a), cast(b)) }
    bitxor(a: Bytes, b: Bytes) -> u8 { |i| a[i] ^ b[i], _mm256_xor_si256(cast(a), cast(b)) }
    min(a: Bytes, b: Bytes) -> u8 { |i| a[i].min(b[i]), _mm256_min_epu8(cast(a), cast(b)) }
    max(a: Bytes, b: Bytes) -> u8 { |i| a[i].max(b[i]), _mm256_max_epu8(cast(a), cast(b)) }
    eq(a: Bytes, b: Bytes) -> u8 {
        |i| u8::from(a[i] == b[i]).wrapping_neg(), _mm256_cmpeq_epi8(cast(a), cast(b))
    }
    gt(a: Bytes, b: Bytes) -> u8 {
        |i| u8::from(a[i] as i8 > b[i] as i8).wrapping_neg(), _mm256_cmpgt_epi8(cast(a), cast(b))
    }
    // AVX2 multiplies pairs of bytes, so a product past 255 would carry into the next lane.
    mul(a: Bytes, by: u8) -> u8 {
        |i| a[i].wrapping_mul(by), _mm256_mullo_epi16(cast(a), _mm256_set1_epi16(by.into()))
    }
    shr(a: Bytes, bits: u8) -> u8 {
        |i| a[i] >> bits,
        _mm256_and_si256(
            _mm256_srl_epi16(cast(a), _mm_cvtsi32_si128(bits.into())),
            _mm256_set1_epi8((255_u8 >> bits) as i8),
        )
    }
    select(mask: Bytes, a: Bytes, b: Bytes) -> u8 {
        |i| if mask[i] >= 128 { a[i] } else { b[i] }, _mm256_blendv_epi8(cast(b), cast(a), cast(mask))
    }
    // A look-up in a table of 16 entries.
    shuffle(table: [u8; 16], at: Bytes) -> u8 {
        |i| table[usize::from(at[i] & 15)],
        _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(table)), cast(at))
    }
    // A look-up in a table of 64 entries.
    gather(table: &[u8; 64], at: Bytes) -> u8 {
        |i| table[usize::from(at[i] & 63)],
        {
            let (quarters, index) = (cast::<_, [__m128i; 4]>(*table), cast(at));
            let (odd, upper) = (_mm256_slli_epi16::<3>(index), _mm256_slli_epi16::<2>(index));
            let a = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[0]), index);
            let b = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[1]), index);
            let c = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[2]), index);
            let d = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(quarters[3]), index);
            _mm256_blendv_epi8(_mm256_blendv_epi8(a, b, odd), _mm256_blendv_epi8(c, d, odd), upper)
        }
    }
    // In each of four bitboards, the squares that are adjacent to a set one.
    neighbours(a: Bytes) -> u8 {
        |i| a[i] << 1 | a[i] >> 1 | if i % 8 > 0 { a[i - 1] } else { 0 } | if i % 8 < 7 { a[i + 1] } else { 0 },
        {
            let a = cast(a);
            let right = _mm256_and_si256(_mm256_srli_epi64::<1>(a), _mm256_set1_epi8(127));
            let rows = _mm256_or_si256(_mm256_slli_epi64::<8>(a), _mm256_srli_epi64::<8>(a));
            _mm256_or_si256(rows, _mm256_or_si256(_mm256_add_epi8(a, a), right))
        }
    }
    widening_mul_add(sums: [u16; LANES], a: Bytes, by: u16) -> u16 {
        |i| sums[i].wrapping_add(u16::from(a[i]).wrapping_mul(by)),
        {
            let ([low, high], [first, second]) = (cast(a), cast(sums));
            let (low, high) = (_mm256_cvtepu8_epi16(low), _mm256_cvtepu8_epi16(high));
            let by = _mm256_set1_epi16(by as i16);
            [
                _mm256_add_epi16(first, _mm256_mullo_epi16(low, by)),
                _mm256_add_epi16(second, _mm256_mullo_epi16(high, by)),
            ]
        }
    }
    eq_u16(a: [u16; LANES], b: [u16; LANES]) -> u8 {
        |i| u8::from(a[i] == b[i]).wrapping_neg(),
        {
            let ([a, b], [c, d]) = (cast(a), cast(b));
            let packed = _mm256_packs_epi16(_mm256_cmpeq_epi16(a, c), _mm256_cmpeq_epi16(b, d));
            _mm256_permute4x64_epi64::<0b11_01_10_00>(packed)
        }
    }
}

impl Bytewise for Portable {}
