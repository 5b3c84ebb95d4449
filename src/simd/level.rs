//! The instruction sets that there is code for, and the choice among them.

use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
pub type Portable = fearless_simd::Sse2;
#[cfg(target_arch = "aarch64")]
pub type Portable = fearless_simd::Neon;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub type Portable = fearless_simd::Fallback;

/// The instruction set that needs no detection: SSE2 on x86-64, NEON on 64-bit ARM, and elsewhere
/// plain Rust.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
// SAFETY: each of the two is part of its architecture.
pub const PORTABLE: Portable = unsafe { Portable::assume_supported() };
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub const PORTABLE: Portable = Portable::new();

/// An instruction set that this processor has. Its token is the proof of that.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// That of Ice Lake, Zen 4 and later. Earlier processors slow their clock for AVX-512.
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    /// The same code as the portable level.
    #[cfg(target_arch = "aarch64")]
    Neon,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("ARIMAA_SIMD is {given:?}, but this processor has only {available}")]
pub struct BadLevel {
    given: String,
    available: String,
}

static CHOSEN: LazyLock<Result<Level, BadLevel>> = LazyLock::new(|| {
    Level::named(&std::env::var_os("ARIMAA_SIMD").unwrap_or_default().to_string_lossy())
});

impl Level {
    /// Those of this processor, the fastest last.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            Some(Self::Neon),
        ]
        .into_iter()
        .flatten()
    }

    /// The level with this name. An empty name stands for the fastest.
    pub fn named(name: &str) -> Result<Self, BadLevel> {
        let is_meant = |level: &Self| name.is_empty() || name.eq_ignore_ascii_case(level.name());
        Self::available().filter(is_meant).last().ok_or_else(|| BadLevel {
            given: name.to_owned(),
            available: Self::available().map(Self::name).collect::<Vec<_>>().join(", "),
        })
    }

    /// The level that the environment variable `ARIMAA_SIMD` named when this was first asked.
    pub fn chosen() -> Result<Self, BadLevel> {
        CHOSEN.clone()
    }

    /// [`Self::chosen`], for a program that has checked it.
    #[inline(always)]
    pub fn current() -> Self {
        *CHOSEN.as_ref().expect("ARIMAA_SIMD names a level of this processor")
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon => "neon",
        }
    }

    /// The token whose bit instructions scalar code may use. AVX-512 adds none to those of AVX2.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn bit_instructions(self) -> Option<fearless_simd::Avx2> {
        match self {
            Self::Portable => None,
            Self::Avx2(avx2) => Some(avx2),
            Self::Avx512(avx512) => fearless_simd::Simd::level(avx512).as_avx2(),
        }
    }

    /// Other processors have theirs from the start.
    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    pub fn bit_instructions(self) -> Option<Portable> {
        None
    }
}
