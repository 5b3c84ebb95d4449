//! The trunk's activation function: in integers for play, and in floats, with its derivative, for
//! training.
//!
//! Both passes first clip the accumulator to `0..=CLIP`. An activation maps that range into itself,
//! which the bounds of `headroom.rs` rely on.

/// The upper bound of the clipped ReLU. Training also keeps each weight within `-CLIP..=CLIP`.
pub const CLIP: f32 = 8.0;
/// The integer that stands for 1.0 in quantised weights and activations.
pub const QUANT_SCALE: f32 = 1024.0;
/// The greatest quantised activation.
pub const MAX_ACTIVATION: i16 = (CLIP * QUANT_SCALE) as i16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// The clipped ReLU: `clamp(x, 0, CLIP)`.
    Crelu,
    /// The squared clipped ReLU: `min(max(x, 0)^2, CLIP)`.
    Screlu,
}

impl Activation {
    pub const ALL: [Self; 2] = [Self::Crelu, Self::Screlu];

    /// Its name in a network file and in Python.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Crelu => "crelu",
            Self::Screlu => "screlu",
        }
    }

    /// Turns clipped sums into activations.
    #[inline(always)]
    pub fn forward(self, units: &mut [f32]) {
        match self {
            Self::Crelu => {}
            Self::Screlu => {
                for unit in units {
                    *unit = (*unit * *unit).min(CLIP);
                }
            }
        }
    }

    /// [`Self::forward`] on quantised numbers.
    #[inline(always)]
    pub fn forward_quantised(self, units: &mut [i16]) {
        const SCALE: u32 = QUANT_SCALE as u32;
        match self {
            Self::Crelu => {}
            Self::Screlu => {
                for unit in units {
                    let square = (u32::from(unit.unsigned_abs()).pow(2) + SCALE / 2) / SCALE;
                    *unit = square.min(MAX_ACTIVATION as u32) as i16;
                }
            }
        }
    }

    /// Multiplies gradients by the activation's slope at these `outputs`. The caller has zeroed those
    /// of the outputs that are 0 or `CLIP`.
    #[inline(always)]
    pub fn backward(self, gradients: &mut [f32], outputs: &[f32]) {
        let units = gradients.iter_mut().zip(outputs);
        match self {
            Self::Crelu => {}
            Self::Screlu => {
                for (gradient, output) in units {
                    *gradient *= 2.0 * output.sqrt();
                }
            }
        }
    }
}
