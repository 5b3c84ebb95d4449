//! Evaluating positions. The arithmetic is in integers, so every processor gives the same answer.

use super::policy_features::Choices;
use super::survey::Survey;
use super::tensors::*;
use super::trunk_features::{Features, RowList};
use crate::rules::{NUM_ACTIONS, Position};
use crate::runtime::random;
use crate::simd::Isa;
use crate::simd::lanes::LANES;

/// No evaluation is as sure as a proof.
const SUREST: f32 = 0.9995;

/// Weights that can be evaluated, saved and shared between threads.
///
/// ```
/// use arimaa::nnue::{Network, Session};
/// use arimaa::rules::Board;
/// use arimaa::simd::Portable;
///
/// let (network, board) = (Network::untrained(0), Board::standard());
/// let mut logits = Vec::<f32>::new();
/// let value = Session::new(&network).judge(board.position(), Portable, |some| logits.extend(some));
/// assert!(value.abs() < 1.0);
/// assert_eq!(logits.len(), board.state().legal().len());
/// ```
pub struct Network {
    pub(super) weights: Parameters<i16>,
    /// How many rows it has been fitted to, counting repeats.
    pub(super) rows_fitted: u64,
}

#[inline(always)]
fn add<const W: usize>(sums: &mut [i16; W], row: &[i16; W]) {
    for i in 0..W {
        sums[i] = sums[i].wrapping_add(row[i]);
    }
}

#[inline(always)]
fn subtract<const W: usize>(sums: &mut [i16; W], row: &[i16; W]) {
    for i in 0..W {
        sums[i] = sums[i].wrapping_sub(row[i]);
    }
}

#[inline(always)]
fn clip<const W: usize>(sums: &mut [i16; W]) {
    for sum in sums {
        *sum = (*sum).clamp(0, (CEILING * ONE) as i16);
    }
}

/// The trunk's product with each of the [`HIDDEN`] rows.
#[inline(always)]
fn layer(trunk: &[i16; WIDTH], rows: &[[i16; WIDTH]], isa: impl Isa) -> [i32; HIDDEN] {
    let mut products = [0; HIDDEN];
    for (out, rows) in products.as_chunks_mut().0.iter_mut().zip(rows.as_chunks::<8>().0) {
        *out = isa.dots(trunk, rows.each_ref());
    }
    products
}

impl Network {
    pub fn untrained(seed: u64) -> Self {
        let (mut rng, mut weights) = (random::stream(seed, 0), Parameters::default());
        for tensor in &TENSORS {
            weights[tensor.place()].fill_with(|| tensor.spread * (2.0 * rng.f32() - 1.0));
        }
        Self::rounded(&weights, 0)
    }

    /// Rounds each weight up with a chance equal to its fraction (stochastic rounding). Rounding to
    /// the nearest would undo all of a fit that moved no weight by half a unit.
    pub fn quantised(weights: &Parameters<f32>, rows_fitted: u64) -> Self {
        let (mut rng, mut out) = (random::stream(rows_fitted, 0), Parameters::default());
        for (out, &weight) in out.iter_mut().zip(weights.iter()) {
            // Shifted by a whole number so that the cast, which truncates, rounds down.
            *out =
                ((f64::from(weight * ONE) + 32768.0 + f64::from(rng.f32())) as i32 - 32768) as i16;
        }
        Self { weights: out, rows_fitted }
    }

    pub fn rounded(weights: &Parameters<f32>, rows_fitted: u64) -> Self {
        let round = |weight: f32| (weight * ONE + 0.5_f32.copysign(weight)) as i16;
        Self { weights: weights.map(round), rows_fitted }
    }

    pub fn floats(&self) -> Parameters<f32> {
        self.weights.map(|weight| f32::from(weight) / ONE)
    }

    pub fn rows_fitted(&self) -> u64 {
        self.rows_fitted
    }
}

/// The sums of some position's rows.
#[derive(Clone)]
#[repr(C, align(64))]
struct Sums {
    units: [i16; WIDTH],
    features: Features,
}

/// One thread's use of a network. It is quickest when each position is like those before, but
/// its answers do not depend on them.
pub struct Session<'a> {
    network: &'a Network,
    /// The latest for each side to move, mirrored or not, and each number of steps used.
    sums: Vec<Sums>,
    changes: [RowList; 2],
}

impl<'a> Session<'a> {
    pub fn new(network: &'a Network) -> Self {
        let sums = vec![Sums { units: [0; WIDTH], features: Features::ABSENT }; 16];
        Self { network, sums, changes: [[0; _]; 2] }
    }

    #[inline(always)]
    pub fn value(&mut self, position: &Position, isa: impl Isa) -> f32 {
        let survey = Survey::new(position, isa);
        let trunk = self.trunk(&survey, isa);
        self.network.value(&survey, &trunk, isa)
    }

    /// Gives `logits` one for each possible action, in order and some at a time.
    #[inline(always)]
    pub fn policy(&mut self, position: &Position, isa: impl Isa, logits: impl FnMut(&[f32])) {
        let survey = Survey::new(position, isa);
        let trunk = self.trunk(&survey, isa);
        self.network.policy(&survey, &trunk, isa, logits);
    }

    /// Both at once.
    #[inline(always)]
    pub fn judge(&mut self, position: &Position, isa: impl Isa, logits: impl FnMut(&[f32])) -> f32 {
        let survey = Survey::new(position, isa);
        let trunk = self.trunk(&survey, isa);
        self.network.policy(&survey, &trunk, isa, logits);
        self.network.value(&survey, &trunk, isa)
    }

    #[inline(always)]
    fn trunk(&mut self, survey: &Survey, isa: impl Isa) -> [i16; WIDTH] {
        let frame = 2 * survey.position.side() as usize + usize::from(survey.is_mirrored);
        let latest = &mut self.sums[4 * frame + survey.used()];
        let [gained, lost] = latest.features.update(survey, &mut self.changes, isa);
        let (mut units, rows) = (latest.units, self.network.weights.rows(TRUNK));
        for &row in gained {
            add(&mut units, &rows[usize::from(row)]);
        }
        for &row in lost {
            subtract(&mut units, &rows[usize::from(row)]);
        }
        latest.units = units;
        clip(&mut units);
        units
    }
}

impl Network {
    #[inline(always)]
    fn value(&self, survey: &Survey, trunk: &[i16; WIDTH], isa: impl Isa) -> f32 {
        let (weights, used) = (&self.weights, survey.used());
        let hidden = layer(trunk, &weights.rows(VALUE_HIDDEN)[used * HIDDEN..], isa);
        let (bias, out) = (&weights.rows(VALUE_BIAS)[used], &weights.rows(VALUE_OUT)[used]);
        let mut sum = 0;
        for unit in 0..HIDDEN {
            let input = (hidden[unit] / ONE as i32) + i32::from(bias[unit]);
            // The first unit is linear.
            sum += i64::from(if unit == 0 { input } else { input.max(0) }) * i64::from(out[unit]);
        }
        (sum as f32 / (ONE * ONE)).tanh().clamp(-SUREST, SUREST)
    }

    #[inline(always)]
    fn policy(
        &self,
        survey: &Survey,
        trunk: &[i16; WIDTH],
        isa: impl Isa,
        mut logits: impl FnMut(&[f32]),
    ) {
        let (choices, rows) = (Choices::new(survey, isa), self.weights.rows(POLICY));
        let (pointers, out) = (self.weights.rows(POINTER), &self.weights.rows(POLICY_OUT)[0]);
        let mut context = [0; HIDDEN];
        for (unit, product) in context.iter_mut().zip(layer(trunk, self.weights.rows(CONTEXT), isa))
        {
            *unit = (product / ONE as i32) as i16;
        }
        let mut list = [0; NUM_ACTIONS + 8];
        for actions in survey.position.possible_actions().list(&mut list).chunks(LANES) {
            let (described, mut answers) = (choices.describe(actions, isa), [0.0; LANES]);
            let (mut hidden, mut pointer) = ([context; LANES], [&pointers[0]; LANES]);
            for lane in 0..actions.len().min(LANES) {
                let mut sums = context;
                for feature in &described.rows {
                    add(&mut sums, &rows[usize::from(feature[lane])]);
                }
                clip(&mut sums);
                (hidden[lane], pointer[lane]) =
                    (sums, &pointers[usize::from(described.actions[lane])]);
            }
            // Eight actions at a time share the cost of summing across a vector.
            for eight in 0..actions.len().div_ceil(8).min(LANES / 8) {
                let deep = isa.dots(out, hidden.as_chunks::<8>().0[eight].each_ref());
                let direct = isa.dots(trunk, pointer.as_chunks().0[eight]);
                for i in 0..8 {
                    answers[8 * eight + i] = (deep[i] as f32 + direct[i] as f32) / (ONE * ONE);
                }
            }
            logits(&answers[..actions.len()]);
        }
    }
}
