//! Fitting: RMSProp on the rows that a batch touches, and a running average of the weights.

use super::tensors::{CEILING, HIDDEN, Parameters};
use super::{Example, Gradient, Losses, Network};
use crate::dispatch;
use crate::runtime::Workers;

/// Each thread has a gradient as large as the network, and summing more would cost more.
const MOST_THREADS: usize = 8;
/// Runs of [`HIDDEN`] weights that a thread updates at a time.
const STRETCH: usize = 2048;
const FIRST_RATE: f32 = 0.0015;
const VARIANCE_DECAY: f32 = 0.995;
/// Keeps a gradient that is only rounding error from being scaled up to a full step.
const VARIANCE_FLOOR: f32 = 1e-3;
/// The rows of a game share one result, so without it the value learns to recognise games.
const WEIGHT_DECAY: f32 = 0.1;
/// The steps between two updates of the average.
const AVERAGE_EVERY: u64 = 16;
/// In steps. Beyond it, an update would be lost in rounding.
const LONGEST_AVERAGE: f32 = 400_000.0;

pub struct Learner {
    weights: Parameters<f32>,
    /// The network that is handed out. It has less of the noise of single batches.
    average: Parameters<f32>,
    /// The mean square of each weight's gradient, over the steps that touched it.
    variance: Parameters<f32>,
    /// For each [`HIDDEN`] weights, the share of that mean which such steps have made up so far.
    settled: Vec<f32>,
    gradients: Vec<Gradient>,
    steps: u64,
    /// The steps that the average has taken in.
    averaged_steps: u64,
    rows_fitted: u64,
}

/// The same stretch of everything that an update changes.
struct Stretch<'a> {
    weights: &'a mut [[f32; HIDDEN]],
    variance: &'a mut [[f32; HIDDEN]],
    settled: &'a mut [f32],
    gradients: Vec<(&'a mut [[f32; HIDDEN]], &'a mut [bool])>,
}

impl Stretch<'_> {
    #[inline(always)]
    fn update(&mut self, rate: f32) {
        for run in 0..self.weights.len() {
            if !self.gradients.iter().any(|(_, touched)| touched[run]) {
                continue;
            }
            let mut slopes = [0.0; HIDDEN];
            for (sums, touched) in &mut self.gradients {
                if std::mem::take(&mut touched[run]) {
                    slopes.iter_mut().zip(&sums[run]).for_each(|(slope, sum)| *slope += sum);
                    sums[run] = [0.0; HIDDEN];
                }
            }
            self.settled[run] += (1.0 - VARIANCE_DECAY) * (1.0 - self.settled[run]);
            let newest = (1.0 - VARIANCE_DECAY) / self.settled[run];
            let (weights, variance) = (&mut self.weights[run], &mut self.variance[run]);
            for i in 0..HIDDEN {
                variance[i] += newest * (slopes[i] * slopes[i] + VARIANCE_FLOOR - variance[i]);
                let step = slopes[i] / variance[i].sqrt() + WEIGHT_DECAY * weights[i];
                weights[i] = (weights[i] - rate * step).clamp(-CEILING, CEILING);
            }
        }
    }
}

impl Learner {
    /// The examples in a step.
    pub const BATCH: usize = 512;

    pub fn new(network: &Network) -> Self {
        let variance = Parameters::default();
        Self {
            weights: network.floats(),
            average: network.floats(),
            settled: vec![0.0; variance.len() / HIDDEN],
            variance,
            gradients: Vec::new(),
            steps: 0,
            averaged_steps: 0,
            rows_fitted: network.rows_fitted(),
        }
    }

    pub fn network(&mut self) -> Network {
        self.update_average();
        Network::quantised(&self.average, self.rows_fitted)
    }

    /// It falls as the network learns, so a trained one can go on without being upset. In the end
    /// it falls as fast as the rows grow, and the decay forgets all but a steady share of them.
    fn usual_rate(&self) -> f32 {
        let rows = self.rows_fitted as f32;
        FIRST_RATE / ((1.0 + rows / 4e6) * (1.0 + rows / 1e8)).sqrt()
    }

    /// Learns from the examples with indices below `count`, and gives their losses beforehand.
    pub fn step(
        &mut self,
        count: usize,
        example: impl Fn(usize) -> Example + Sync,
        rate: Option<f32>,
        workers: &mut Workers,
    ) -> Losses {
        let threads = workers.threads().min(MOST_THREADS);
        self.gradients.resize_with(threads, Gradient::default);
        workers.for_each(self.gradients.iter_mut().enumerate(), |(thread, gradient)| {
            dispatch!(|isa| for index in count * thread / threads..count * (thread + 1) / threads {
                gradient.add(&self.weights, &example(index), isa);
            })
        });
        let mut losses = Losses::default();
        self.gradients
            .iter_mut()
            .for_each(|gradient| losses += std::mem::take(&mut gradient.losses));
        self.update(rate.unwrap_or(self.usual_rate()), workers);
        (self.steps, self.rows_fitted) =
            (self.steps + 1, self.rows_fitted.saturating_add(count as u64));
        if self.steps.is_multiple_of(AVERAGE_EVERY) {
            self.update_average();
        }
        losses
    }

    fn update(&mut self, rate: f32, workers: &mut Workers) {
        fn runs(parameters: &mut Parameters<f32>) -> std::slice::ChunksMut<'_, [f32; HIDDEN]> {
            parameters.as_chunks_mut().0.chunks_mut(STRETCH)
        }
        let mut gradients: Vec<_> = (self.gradients.iter_mut())
            .map(|gradient| runs(&mut gradient.sums).zip(gradient.touched.chunks_mut(STRETCH)))
            .collect();
        let stretches: Vec<_> = (runs(&mut self.weights).zip(runs(&mut self.variance)))
            .zip(self.settled.chunks_mut(STRETCH))
            .map(|((weights, variance), settled)| {
                let gradients = gradients.iter_mut().filter_map(Iterator::next).collect();
                Stretch { weights, variance, settled, gradients }
            })
            .collect();
        workers.for_each(stretches.into_iter(), |mut stretch| dispatch!(|_| stretch.update(rate)));
    }

    /// The average spans about the last eighth of the network's life. Much of each weight is noise,
    /// which changes only as fast as the decay forgets, so a short average would keep it. It spans
    /// no more than this learner's own steps, or a short fit would leave an old network as it was.
    fn update_average(&mut self) {
        let life = self.rows_fitted as f32 / Self::BATCH as f32;
        let span = (life / 8.0).min(self.steps as f32).min(LONGEST_AVERAGE);
        let new_steps = (self.steps - self.averaged_steps) as f32;
        let share = new_steps / span.max(new_steps).max(1.0);
        for (average, weight) in self.average.iter_mut().zip(&*self.weights) {
            *average += share * (weight - *average);
        }
        self.averaged_steps = self.steps;
    }
}
