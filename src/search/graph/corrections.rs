//! Policy corrections: what the searches of one game learn about the policy's mistakes.
//!
//! A position's tactics recur all over its graph and in the next turns, and a policy that misses one
//! misses it everywhere. Alpha-beta search has killer moves and the history heuristic for that. Here
//! an action has a correction in each of three contexts, and a new node adds these to its logit:
//!
//! - the turn so far: the steps used, and the last of them;
//! - the pieces beside the step's two squares;
//! - the pieces in its quarter of the board, which has one trap.
//!
//! Whenever a node's visits double, its edges' corrections `c` take a step of gradient descent on the
//! cross-entropy between its priors `P` and its best edge. That counts for more the clearer it is:
//!
//! ```text
//! clarity  = MIN_CLARITY + clamp((the best edge's Q - the next Q) / CLEAR_GAP, 0, 1)
//! gradient = clarity * ((1 for the best edge, else 0) - P / sum of the edges' P)
//! c       += correction_rate * (gradient - |gradient| * c / MAX_CORRECTION)
//! ```
//!
//! Each new search of the game begins with `KEPT_SHARE` of every correction.
//!
//! Corrections only order the search, so unlike nodes they may share a slot by their hashes, and
//! threads may overwrite one another's.

use std::sync::atomic::{AtomicI16, Ordering::Relaxed};

use super::node::Node;
use crate::rules::bits::neighbours;
use crate::rules::{NUM_ACTIONS, Position, Step};
use crate::runtime::scramble;
use crate::search::params::SearchParams;

/// The nodes from which a search makes corrections. In a smaller one they gain about what they cost.
pub const MIN_CORRECTED_NODES: u64 = 2048;
/// The visits from which a node's best edge is believed.
const MIN_VISITS: u32 = 4;
const MIN_CLARITY: f32 = 0.15;
const CLEAR_GAP: f32 = 0.15;
const MAX_CORRECTION: f32 = 2.5;
const KEPT_SHARE: f32 = 0.85;
/// The stored integer that stands for one unit of a logit.
const SCALE: f32 = 4096.0;
const SLOT_BITS: u32 = 15;
const SLOTS: usize = 1 << SLOT_BITS;

const QUARTERS: [u64; 4] = [0x0f0f_0f0f, 0xf0f0_f0f0, 0x0f0f_0f0f << 32, 0xf0f0_f0f0 << 32];
const MULTIPLIERS: [u64; 4] = [scramble(1) | 1, scramble(2) | 1, scramble(3) | 1, scramble(4) | 1];

/// For each action, the squares beside a step's origin or target, which include those two.
static SURROUNDINGS: [u64; NUM_ACTIONS] = {
    let (mut surroundings, mut number) = ([0; NUM_ACTIONS], 0);
    while number < 256 {
        let step = Step(number as u8);
        surroundings[number] = neighbours(step.from().bit() | step.to().bit());
        number += 1;
    }
    surroundings
};

/// The hashes of a position's contexts, as far as its actions share them.
struct Contexts {
    pieces: [u64; 4],
    side: usize,
    turn: usize,
    quarters: [usize; 4],
}

/// A hash of the pieces on these squares.
#[inline(always)]
fn pattern(pieces: &[u64; 4], squares: u64) -> usize {
    let mut sum = 0_u64;
    for (word, multiplier) in pieces.iter().zip(MULTIPLIERS) {
        // A high bit would reach few bits of the product, so the squares are moved down.
        let bits = (word & squares).wrapping_shr(squares.trailing_zeros());
        sum = sum.wrapping_add(bits.wrapping_mul(multiplier));
    }
    (sum >> (64 - SLOT_BITS)) as usize
}

impl Contexts {
    #[inline(always)]
    fn of(position: &Position) -> Self {
        let (pieces, used) = (position.pieces().words(), position.used() as u64);
        let last = position.path().last().filter(|_| used > 0).map_or(0, |step| step.0);
        let mut quarters = [0; 4];
        for (hash, squares) in quarters.iter_mut().zip(QUARTERS) {
            *hash = pattern(&pieces, squares) + 2 * NUM_ACTIONS * (1 + used as usize);
        }
        let turn = scramble(1 << 16 | used << 8 | u64::from(last)) as usize % SLOTS;
        Self { pieces, side: position.side() as usize * NUM_ACTIONS, turn, quarters }
    }

    /// The slots of the action with this number.
    #[inline(always)]
    fn slots(&self, action: usize) -> [usize; 3] {
        let quarter = self.quarters[action >> 4 & 2 | action >> 2 & 1];
        let slot = |context: usize| (context + self.side + action) % SLOTS;
        [slot(self.turn), slot(pattern(&self.pieces, SURROUNDINGS[action])), slot(quarter)]
    }
}

pub struct Corrections(Box<[AtomicI16]>);

impl Default for Corrections {
    fn default() -> Self {
        Self((0..SLOTS).map(|_| AtomicI16::new(0)).collect())
    }
}

impl Corrections {
    pub const BYTES: usize = SLOTS * size_of::<AtomicI16>();

    pub fn fade(&mut self) {
        for correction in self.0.iter_mut().map(AtomicI16::get_mut) {
            *correction = ((i32::from(*correction) * (KEPT_SHARE * 256.0) as i32) / 256) as i16;
        }
    }

    /// Corrects the logits of a position's possible actions.
    #[inline(always)]
    pub fn apply(&self, position: &Position, logits: &mut [f32]) {
        let (contexts, table) = (Contexts::of(position), &self.0[..SLOTS]);
        let mut actions = [0; NUM_ACTIONS + 8];
        for (logit, &action) in
            logits.iter_mut().zip(position.possible_actions().list(&mut actions))
        {
            let mut sum = 0;
            for slot in contexts.slots(action.into()) {
                sum += i32::from(table[slot].load(Relaxed));
            }
            *logit += sum as f32 / SCALE;
        }
    }

    /// Learns from a node whose visits have just passed a power of two, and otherwise does nothing.
    #[inline(always)]
    pub fn learn(
        &self,
        position: &Position,
        node: &Node,
        visits_before: u32,
        params: &SearchParams,
    ) {
        if node.visits < MIN_VISITS || node.visits.leading_zeros() == visits_before.leading_zeros()
        {
            return;
        }
        let (Some(best), 2..) = (node.best_edge(params), node.edges.len()) else { return };
        let (mut next_value, mut total_prior) = (-1.0_f32, 0.0);
        for edge in &node.edges {
            total_prior += node.priors.probability(edge.prior);
            if edge.action() != best.action() {
                next_value = next_value.max(edge.value);
            }
        }
        let clarity = MIN_CLARITY + ((best.value - next_value) / CLEAR_GAP).clamp(0.0, 1.0);
        let contexts = Contexts::of(position);
        for edge in &node.edges {
            let target = f32::from(edge.action() == best.action());
            let gradient = clarity * (target - node.priors.probability(edge.prior) / total_prior);
            for slot in contexts.slots(edge.action().index()) {
                let old = f32::from(self.0[slot].load(Relaxed)) / SCALE;
                let step = gradient - gradient.abs() * old / MAX_CORRECTION;
                self.0[slot].store(((old + params.correction_rate * step) * SCALE) as i16, Relaxed);
            }
        }
    }
}
