//! The training step, and the weight average that becomes the fitted network.

use super::backward::Gradients;
use super::config::FitConfig;
use super::fixed_point::Magnitude;
use super::loss::Losses;
use super::optimiser::RmsProp;
use super::targets::Example;
use crate::data::Window;
use crate::dispatch;
use crate::nnue::architecture::HIDDEN;
use crate::nnue::{Network, Parameters, TENSORS};
use crate::runtime::Workers;
use crate::simd::Level;

/// Each thread's gradients are as large as the network, so more would cost too much to sum.
pub const MAX_FITTING_THREADS: usize = 8;
/// The number of steps between two updates of the weight average.
const AVERAGE_INTERVAL: u64 = 16;
/// The longest span of the weight average, in steps. Beyond it, rounding would swallow an update.
const MAX_AVERAGE_SPAN: f32 = 400_000.0;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadStep {
    #[error("this window derives no value targets; open it with the field td_value")]
    NoValueTargets,
    #[error("the gradient diverged; look for huge weights of rows in the data")]
    Diverged,
}

/// All that a [`Learner`] needs besides its network, in order to go on as if it had never stopped.
/// Like a file, it has only the rows of the network's own groups, so a new group leaves it valid.
pub struct LearnerState {
    pub weights: Vec<f32>,
    pub average: Vec<f32>,
    pub mean_squares: Vec<f32>,
    pub bias_corrections: Vec<f32>,
    pub steps: u64,
}

/// The state of training: the weights in floats, their average and the optimiser.
pub struct Learner {
    pub config: FitConfig,
    weights: Parameters<f32>,
    /// A moving average of `weights`, which has less of the noise of single batches.
    average: Parameters<f32>,
    optimiser: RmsProp,
    /// One for each thread.
    gradients: Vec<Gradients>,
    losses: Losses,
    steps: u64,
    samples_trained: u64,
}

impl Learner {
    pub fn new(network: &Network, config: FitConfig) -> Self {
        Self {
            config,
            weights: network.dequantised(),
            average: network.dequantised(),
            optimiser: RmsProp::new(network.architecture()),
            gradients: Vec::new(),
            losses: Losses::default(),
            steps: 0,
            samples_trained: network.samples_trained(),
        }
    }

    /// The indices of the blocks that a [`LearnerState`] holds.
    fn stored_blocks(&self) -> Vec<usize> {
        TENSORS.into_iter().flat_map(|tensor| self.weights.architecture().blocks(tensor)).collect()
    }

    pub fn state(&self) -> LearnerState {
        let blocks = self.stored_blocks();
        let gather = |all: &[f32], size: usize| {
            Vec::from_iter(blocks.iter().map(|block| &all[block * size..][..size])).concat()
        };
        LearnerState {
            weights: gather(&self.weights, HIDDEN),
            average: gather(&self.average, HIDDEN),
            mean_squares: gather(&self.optimiser.mean_squares, HIDDEN),
            bias_corrections: gather(&self.optimiser.bias_corrections, 1),
            steps: self.steps,
        }
    }

    /// Takes another learner's state. `None` if that has another size, and then nothing is changed.
    pub fn restore(&mut self, state: &LearnerState) -> Option<()> {
        let blocks = self.stored_blocks();
        let parts: [(&mut [f32], &[f32], usize); 4] = [
            (&mut self.weights, &state.weights, HIDDEN),
            (&mut self.average, &state.average, HIDDEN),
            (&mut self.optimiser.mean_squares, &state.mean_squares, HIDDEN),
            (&mut self.optimiser.bias_corrections, &state.bias_corrections, 1),
        ];
        parts.iter().all(|(_, stored, size)| stored.len() == blocks.len() * size).then_some(())?;
        for (own, stored, size) in parts {
            for (block, stored) in blocks.iter().zip(stored.chunks(size)) {
                own[block * size..][..size].copy_from_slice(stored);
            }
        }
        self.steps = state.steps;
        Some(())
    }

    /// The fitted network: the weight average, quantised. Asking for it does not change training.
    pub fn network(&self) -> Network {
        let mut average = self.average.map(|weight| weight);
        blend(&mut average, &self.weights, self.average_share(self.steps % AVERAGE_INTERVAL));
        Network::quantised(&average, self.samples_trained)
    }

    /// The losses of the batches since the last call, each measured before its own step.
    pub fn take_losses(&mut self) -> Losses {
        std::mem::take(&mut self.losses)
    }

    /// Takes one optimiser step on the window's next batch, and returns the number of its rows.
    pub fn step(&mut self, window: &mut Window, workers: &mut Workers) -> Result<usize, BadStep> {
        window.config().lambda.ok_or(BadStep::NoValueTargets)?;
        let config = self.config;
        let count = window.remaining().min(config.batch_size);
        let sample = window.samples(count);
        let threads = workers.threads().min(MAX_FITTING_THREADS);
        self.gradients.resize_with(threads, || Gradients::new(self.weights.architecture()));
        // Sums the batch in one unit, and gives the finest in which those sums are right.
        let mut sum_in = |unit: f32, gradients: &mut [Gradients]| {
            workers.for_each(gradients.iter_mut().enumerate(), |(thread, gradients)| {
                let indices = count * thread / threads..count * (thread + 1) / threads;
                (gradients.by_weight.unit, gradients.magnitude) = (unit, Magnitude::default());
                dispatch!(|| for index in indices {
                    gradients.add(
                        &self.weights,
                        &Example::new(&sample(index), &config),
                        Level::current(),
                    );
                })
            });
            gradients.iter().fold(Magnitude::default(), |all, one| all.and(one.magnitude)).unit()
        };
        // The batch alone decides its unit, which is nearly always that of the batch before.
        let guess = self.gradients[0].by_weight.unit;
        let unit = sum_in(guess, &mut self.gradients);
        if unit != Some(guess) {
            self.gradients.iter_mut().for_each(Gradients::clear);
            sum_in(unit.ok_or(BadStep::Diverged)?, &mut self.gradients);
        }
        let mut batch_losses = Losses::default();
        for gradients in &mut self.gradients {
            batch_losses += std::mem::take(&mut gradients.losses);
        }
        self.losses += batch_losses;

        let learning_rate = config.learning_rate_after(self.samples_trained);
        self.optimiser.step(
            &mut self.weights,
            &mut self.gradients,
            learning_rate,
            &config,
            workers,
        );
        self.steps = self.steps.saturating_add(1);
        self.samples_trained = self.samples_trained.saturating_add(count as u64);
        if self.steps.is_multiple_of(AVERAGE_INTERVAL) {
            let share = self.average_share(AVERAGE_INTERVAL);
            blend(&mut self.average, &self.weights, share);
        }
        Ok(count)
    }

    /// The share of the present weights in the next update of the weight average. That is an
    /// exponential moving average whose span grows with the network's life (after Polyak and
    /// Juditsky, 1992). With `life` and `new_steps` counted in steps:
    ///
    /// ```text
    /// span     = min(average_span * life, this learner's steps, MAX_AVERAGE_SPAN)
    /// average += min(new_steps / span, 1) * (weights - average)
    /// ```
    ///
    /// The span is long because the noise in a weight fades only as fast as weight decay removes
    /// it. It is at most this learner's steps, or a short fit would leave an old network as it was.
    fn average_share(&self, new_steps: u64) -> f32 {
        let life = self.samples_trained as f32 / self.config.batch_size as f32;
        let span = (self.config.average_span * life).min(self.steps as f32).min(MAX_AVERAGE_SPAN);
        let new_steps = new_steps as f32;
        new_steps / span.max(new_steps).max(1.0)
    }
}

/// Moves `average` toward `weights`, by this share of the way.
fn blend(average: &mut [f32], weights: &[f32], share: f32) {
    for (average, weight) in average.iter_mut().zip(weights) {
        *average += share * (weight - *average);
    }
}
