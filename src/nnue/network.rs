//! A network's integer weights: their initialisation, and their quantisation from floats.
//!
//! Quantisation is fixed-point, with one scale for all weights and activations, as in the
//! "Quantization" section of Stockfish's `nnue-pytorch/docs/nnue.md`:
//!
//! ```text
//! quantised = round(float * QUANT_SCALE), as i16
//! ```
//!
//! A product of two quantised numbers has the scale `QUANT_SCALE^2`, so inference divides each dot
//! product by `QUANT_SCALE` before the next layer.

use std::ops::Range;

use super::architecture::{
    AUXILIARY, Architecture, Parameters, QUANT_SCALE, TENSORS, TRUNK, Width,
};
use super::features::GroupSet;
use super::headroom::Headroom;
use crate::runtime::random;

/// A network that has been fitted to fewer rows cannot yet tell when a game is about to end.
const AUXILIARY_TRUST_ROWS: u64 = 2_000_000;

/// Quantised weights, which can be evaluated, saved and shared between threads.
///
/// ```
/// use arimaa::nnue::{Architecture, InferenceSession, Logits, Network, Width};
/// use arimaa::rules::Board;
///
/// let network = Network::untrained(0, Architecture::of_width(Width::new(64).unwrap()));
/// let mut session = InferenceSession::new(&network);
/// let board = Board::standard();
/// let (mut value, mut logits) = (0.0, Logits::new());
/// session.run(board.position(), Some(&mut value), Some(&mut logits));
/// assert!(value.abs() < 1.0);
/// assert_eq!(logits.len(), board.state().legal().len());
/// ```
pub struct Network {
    pub(super) weights: Parameters<i16>,
    pub(super) headroom: Headroom,
    pub(super) samples_trained: u64,
    /// The optional groups with any weight but zero. Inference saves the time of the others.
    pub(super) fitted_groups: GroupSet,
    /// Whether the auxiliary head has such a weight, and has learnt enough for a search to rely on.
    pub(super) has_auxiliary: bool,
}

impl Network {
    pub(super) fn new(weights: Parameters<i16>, samples_trained: u64) -> Self {
        let Architecture { width, groups, .. } = weights.architecture();
        let is_fitted = |range: Range<usize>| weights[range].iter().any(|&weight| weight != 0);
        let fitted_groups = groups.iter().filter(|&group| {
            TENSORS.iter().flat_map(|tensor| tensor.group_ranges(width, group)).any(is_fitted)
        });
        Self {
            fitted_groups: fitted_groups.collect(),
            has_auxiliary: samples_trained >= AUXILIARY_TRUST_ROWS
                && is_fitted(AUXILIARY.range(width)),
            headroom: Headroom::of(&weights),
            weights,
            samples_trained,
        }
    }

    /// A network with uniformly random weights, rounded to the nearest integer. Those of the optional
    /// groups are zero, so that with one seed, networks that differ in their groups begin alike.
    pub fn untrained(seed: u64, architecture: Architecture) -> Self {
        let mut rng = random::stream(seed, 0);
        let mut weights = Parameters::zeros(architecture);
        for tensor in TENSORS {
            let range = tensor.init_range(architecture.width);
            for block in (Architecture { groups: GroupSet::EMPTY, ..architecture }).blocks(tensor) {
                weights.blocks_mut()[block].fill_with(|| {
                    let weight = range * (2.0 * rng.f32() - 1.0);
                    (weight * QUANT_SCALE + 0.5_f32.copysign(weight)) as i16
                });
            }
        }
        Self::new(weights, 0)
    }

    /// A network with more units in the trunk and the same outputs, or `None` if `width` is less.
    /// The new units get random inputs, and nothing reads them until it is fitted.
    pub fn widened(&self, width: Width, seed: u64) -> Option<Self> {
        let wider = Architecture { width, ..self.architecture() };
        let (old, mut weights) = (self.width(), Self::untrained(seed, wider).weights);
        (old.units() <= width.units()).then_some(())?;
        weights[TRUNK.range(width).end..].fill(0);
        for tensor in TENSORS {
            let rows = weights[tensor.range(width)].chunks_mut(tensor.columns(width));
            let old_rows = self.weights[tensor.range(old)].chunks(tensor.columns(old));
            rows.zip(old_rows).for_each(|(row, old)| row[..old.len()].copy_from_slice(old));
        }
        Some(Self::new(weights, self.samples_trained))
    }

    /// Quantises float weights by stochastic rounding (Gupta et al., "Deep Learning with Limited
    /// Numerical Precision", 2015): `floor(float * QUANT_SCALE + u)`, with `u` uniform in `[0, 1)`.
    /// Rounding to the nearest would undo all of a fit that moved no weight by half a unit.
    pub fn quantised(weights: &Parameters<f32>, samples_trained: u64) -> Self {
        let mut rng = random::stream(samples_trained, 0);
        // The offset makes the number positive, so that the cast, which truncates, rounds down.
        let weights = weights.map(|weight| {
            let shifted = f64::from(weight * QUANT_SCALE) + 32768.0 + f64::from(rng.f32());
            (shifted as i32 - 32768) as i16
        });
        Self::new(weights, samples_trained)
    }

    pub fn dequantised(&self) -> Parameters<f32> {
        self.weights.map(|weight| f32::from(weight) / QUANT_SCALE)
    }

    pub fn architecture(&self) -> Architecture {
        self.weights.architecture()
    }

    pub fn width(&self) -> Width {
        self.weights.width()
    }

    /// How many rows the network has been fitted to in its life, counting repeats.
    pub fn samples_trained(&self) -> u64 {
        self.samples_trained
    }
}
