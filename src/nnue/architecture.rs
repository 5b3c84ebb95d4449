//! The network's architecture: its layers, their sizes, and where their weights lie in memory.
//!
//! # The forward pass
//!
//! Both heads share one layer, the trunk. It is NNUE's feature transformer, with the weights
//! `TRUNK` and the activations `trunk` (Nasu, "Efficiently Updatable Neural-Network-based
//! Evaluation Functions for Computer Shogi", 2018). With the clipped ReLU
//! `crelu(x) = clamp(x, 0, CLIP)`, and `s` the number of steps used in the turn:
//!
//! ```text
//! accumulator = sum of TRUNK[f] over the position's active features f        (width)
//! trunk       = activation(accumulator)
//!
//! hidden      = relu(VALUE_HIDDEN[s] * trunk + VALUE_BIAS[s])                (HIDDEN)
//! value       = tanh(VALUE_OUT[s] . hidden)
//!
//! context     = POLICY_CONTEXT * trunk                                       (HIDDEN)
//! hidden(a)   = crelu(context + sum of POLICY_HIDDEN[f] over the features f of action a)
//! logit(a)    = POLICY_OUT . hidden(a) + POLICY_SKIP[a] . trunk
//!
//! auxiliary   = sigmoid(AUXILIARY * trunk + AUXILIARY_BIAS)                  (AUXILIARY_OUTPUTS)
//! ```
//!
//! An [`Architecture`] chooses the width, the activation and the optional groups of features.
//! The value's hidden unit 0 skips the ReLU, which gives the value a linear path from the trunk.
//! `nnue/inference.rs` computes this in integers for play, and `train/backward.rs` in floats.

use std::ops::{Deref, DerefMut, Range};

use aligned_vec::{AVec, ConstAlign, RuntimeAlign};

use super::activation::Activation;
pub use super::activation::{CLIP, MAX_ACTIVATION, QUANT_SCALE};
use super::features::{
    BASIC_POLICY_ROWS, BASIC_TRUNK_ROWS, GroupSet, OptionalGroup, POLICY_ROWS, TRUNK_ROWS,
    policy_rows_of, trunk_rows_of,
};
use crate::rules::NUM_ACTIONS;
use crate::runtime::{HUGE_PAGE, prefer_huge_pages};

/// The number of units in the hidden layer of each head.
pub const HIDDEN: usize = 32;
/// The value head has separate weights (an output bucket) for each number of steps used.
const VALUE_BUCKETS: usize = 4;
/// The places of the auxiliary outputs, which `train/targets.rs` defines: the length of the rest of the
/// game, the value's error, and for the mover and its enemy, how soon it loses a piece in each trap.
pub const GAME_LENGTH: usize = 0;
pub const VALUE_ERROR: usize = 1;
pub const PIECE_LOSSES: Range<usize> = 2..10;
pub const AUXILIARY_OUTPUTS: usize = PIECE_LOSSES.end;
/// The logits of their usual targets. Without these, a first fit would upset a trained trunk.
pub const AUXILIARY_BIAS: [f32; AUXILIARY_OUTPUTS] =
    [0.5, -2.7, -3.2, -3.2, -3.2, -3.2, -3.2, -3.2, -3.2, -3.2];

/// Every row of weights is a whole number of these. Loops run over blocks, so the compiler
/// vectorises their fixed-size bodies once for all widths.
pub type Block<T> = [T; HIDDEN];

/// A vector that begins on a cache line, so that no SIMD load straddles two lines.
pub type AlignedVec<T> = AVec<T, ConstAlign<64>>;

/// `count` blocks of zeros.
pub fn zero_blocks<T: Copy + Default>(count: usize) -> AlignedVec<Block<T>> {
    AVec::from_iter(64, std::iter::repeat_n([T::default(); HIDDEN], count))
}

/// The number of units in the trunk: a multiple of [`HIDDEN`], from that up to [`Width::MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width {
    blocks: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("width must be a multiple of {HIDDEN} from {HIDDEN} to {max}, not {0}", max = Width::MAX)]
pub struct BadWidth(pub usize);

impl Width {
    /// The width of an untrained network, unless another is asked for.
    pub const DEFAULT: Self = Self { blocks: 160 / HIDDEN };
    pub const MAX: usize = 2048;

    pub fn new(units: usize) -> Result<Self, BadWidth> {
        if units.is_multiple_of(HIDDEN) && (HIDDEN..=Self::MAX).contains(&units) {
            Ok(Self { blocks: units / HIDDEN })
        } else {
            Err(BadWidth(units))
        }
    }

    pub const fn units(self) -> usize {
        self.blocks * HIDDEN
    }

    #[inline(always)]
    pub const fn blocks(self) -> usize {
        self.blocks
    }
}

/// All that tells one kind of network from another. Its file records it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Architecture {
    pub width: Width,
    pub activation: Activation,
    pub groups: GroupSet,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("there is no {kind} {name:?}; choose from {}", known.join(", "))]
pub struct BadName {
    pub kind: &'static str,
    pub name: String,
    known: Vec<&'static str>,
}

fn find_named<T: Copy>(
    kind: &'static str,
    name: &str,
    all: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<T, BadName> {
    all.iter().copied().find(|&each| name_of(each) == name).ok_or_else(|| BadName {
        kind,
        name: name.to_owned(),
        known: all.iter().copied().map(name_of).collect(),
    })
}

impl Architecture {
    /// The default, at this width.
    pub const fn of_width(width: Width) -> Self {
        Self { width, activation: Activation::Crelu, groups: GroupSet::ALL }
    }

    /// The one whose activation and groups have these names.
    pub fn named(width: Width, activation: &str, groups: &[String]) -> Result<Self, BadName> {
        let group = |name: &String| {
            find_named("feature group", name, &OptionalGroup::ALL, OptionalGroup::name)
        };
        Ok(Self {
            width,
            activation: find_named("activation", activation, &Activation::ALL, Activation::name)?,
            groups: groups.iter().map(group).collect::<Result<_, _>>()?,
        })
    }

    pub fn group_names(self) -> Vec<&'static str> {
        self.groups.iter().map(OptionalGroup::name).collect()
    }

    /// The indices in [`Parameters`] of the blocks of a tensor that such a network has, in order.
    pub fn blocks(self, tensor: Tensor) -> impl Iterator<Item = usize> {
        let optional: Vec<_> = self.groups.iter().flat_map(tensor.group_rows).collect();
        let has = move |row: &usize| {
            *row < tensor.basic_rows || optional.iter().any(|rows| rows.contains(row))
        };
        let first = move |row| tensor.first_block(self.width, row);
        (0..tensor.rows).filter(has).flat_map(move |row| first(row)..first(row + 1))
    }
}

/// The length of a tensor's rows.
#[derive(Clone, Copy)]
enum Columns {
    /// The trunk's [`Width`].
    Wide,
    /// [`HIDDEN`], which is one block.
    Narrow,
}

/// One weight matrix, and its place among [`Parameters`] of any width.
#[derive(Clone, Copy)]
pub struct Tensor {
    /// Its name in a network file.
    pub name: &'static str,
    rows: usize,
    /// How many of them every network has, and which of the others each optional group adds.
    basic_rows: usize,
    group_rows: fn(OptionalGroup) -> Vec<Range<usize>>,
    columns: Columns,
    /// At the default width, an untrained weight is uniform within this distance of zero.
    init_range: f32,
    wide_rows_before: usize,
    narrow_rows_before: usize,
}

pub const TRUNK: Tensor = Tensor {
    name: "trunk",
    rows: TRUNK_ROWS,
    basic_rows: BASIC_TRUNK_ROWS,
    group_rows: trunk_rows_of,
    columns: Columns::Wide,
    init_range: 0.04,
    wide_rows_before: 0,
    narrow_rows_before: 0,
};
pub const VALUE_HIDDEN: Tensor =
    TRUNK.then("value.hidden", VALUE_BUCKETS * HIDDEN, Columns::Wide, 0.12);
pub const VALUE_BIAS: Tensor = VALUE_HIDDEN.then("value.bias", VALUE_BUCKETS, Columns::Narrow, 0.0);
pub const VALUE_OUT: Tensor = VALUE_BIAS.then("value.out", VALUE_BUCKETS, Columns::Narrow, 0.2);
pub const POLICY_CONTEXT: Tensor = VALUE_OUT.then("policy.context", HIDDEN, Columns::Wide, 0.08);
/// The accumulator's direct part in each logit. Stored files know it by this other name.
pub const POLICY_SKIP: Tensor =
    POLICY_CONTEXT.then("policy.pointer", NUM_ACTIONS, Columns::Wide, 0.0);
pub const POLICY_HIDDEN: Tensor = Tensor {
    basic_rows: BASIC_POLICY_ROWS,
    group_rows: policy_rows_of,
    ..POLICY_SKIP.then("policy.hidden", POLICY_ROWS, Columns::Narrow, 0.06)
};
pub const POLICY_OUT: Tensor = POLICY_HIDDEN.then("policy.out", 1, Columns::Narrow, 0.4);
pub const AUXILIARY: Tensor = POLICY_OUT.then("auxiliary", AUXILIARY_OUTPUTS, Columns::Wide, 0.0);

/// All the tensors, in their order in memory.
pub const TENSORS: [Tensor; 9] = [
    TRUNK,
    VALUE_HIDDEN,
    VALUE_BIAS,
    VALUE_OUT,
    POLICY_CONTEXT,
    POLICY_SKIP,
    POLICY_HIDDEN,
    POLICY_OUT,
    AUXILIARY,
];

impl Tensor {
    /// Declares the tensor that follows this one in memory.
    const fn then(
        mut self,
        name: &'static str,
        rows: usize,
        columns: Columns,
        init_range: f32,
    ) -> Self {
        match self.columns {
            Columns::Wide => self.wide_rows_before += self.rows,
            Columns::Narrow => self.narrow_rows_before += self.rows,
        }
        let group_rows = |_| Vec::new();
        Self { name, rows, basic_rows: rows, group_rows, columns, init_range, ..self }
    }

    #[inline(always)]
    pub fn blocks_per_row(self, width: Width) -> usize {
        match self.columns {
            Columns::Wide => width.blocks,
            Columns::Narrow => 1,
        }
    }

    /// The index, among all the blocks of [`Parameters`], of a row's first block.
    #[inline(always)]
    pub fn first_block(self, width: Width, row: usize) -> usize {
        let before = self.wide_rows_before * width.blocks + self.narrow_rows_before;
        before + row * self.blocks_per_row(width)
    }

    pub fn columns(self, width: Width) -> usize {
        self.blocks_per_row(width) * HIDDEN
    }

    /// The indices of this tensor's weights in [`Parameters`].
    pub fn range(self, width: Width) -> Range<usize> {
        self.first_block(width, 0) * HIDDEN..self.first_block(width, self.rows) * HIDDEN
    }

    /// The indices of those of them that an optional group adds.
    pub fn group_ranges(self, width: Width, group: OptionalGroup) -> Vec<Range<usize>> {
        let first = |row| self.first_block(width, row) * HIDDEN;
        (self.group_rows)(group)
            .into_iter()
            .map(|rows| first(rows.start)..first(rows.end))
            .collect()
    }

    /// How far from zero an untrained weight can be. In the layers that read the trunk it goes as
    /// `1 / sqrt(width)`, so that their outputs begin with the same variance at any width.
    pub fn init_range(self, width: Width) -> f32 {
        let reads_trunk = matches!(self.columns, Columns::Wide) && self.name != TRUNK.name;
        let fan_in_ratio = Width::DEFAULT.units() as f32 / width.units() as f32;
        if reads_trunk { self.init_range * fan_in_ratio.sqrt() } else { self.init_range }
    }
}

/// One number for each weight of a network: the weight itself, its gradient or an optimiser's
/// state. It dereferences to a flat slice, with the [`TENSORS`] end to end. The rows of
/// a group that the architecture lacks keep their place, unused.
pub struct Parameters<T> {
    blocks: AVec<Block<T>, RuntimeAlign>,
    architecture: Architecture,
}

impl<T: Copy + Default> Parameters<T> {
    pub fn zeros(architecture: Architecture) -> Self {
        let count = TENSORS[TENSORS.len() - 1].range(architecture.width).end / HIDDEN;
        let room = count.next_multiple_of(HUGE_PAGE / size_of::<Block<T>>());
        let mut blocks = AVec::with_capacity(HUGE_PAGE, room);
        prefer_huge_pages(blocks.as_mut_ptr(), room);
        blocks.resize(count, [T::default(); HIDDEN]);
        Self { blocks, architecture }
    }

    pub fn map<U: Copy + Default>(&self, mut convert: impl FnMut(T) -> U) -> Parameters<U> {
        let mut converted = Parameters::zeros(self.architecture);
        converted.iter_mut().zip(&**self).for_each(|(new, &old)| *new = convert(old));
        converted
    }

    #[inline(always)]
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    #[inline(always)]
    pub fn width(&self) -> Width {
        self.architecture.width
    }

    #[inline(always)]
    pub fn blocks(&self) -> &[Block<T>] {
        &self.blocks
    }

    #[inline(always)]
    pub fn blocks_mut(&mut self) -> &mut [Block<T>] {
        &mut self.blocks
    }

    /// All of a tensor's blocks, row after row. In a narrow tensor each block is a row.
    #[inline(always)]
    pub fn tensor(&self, tensor: Tensor) -> &[Block<T>] {
        let length = tensor.rows * tensor.blocks_per_row(self.width());
        &self.blocks[tensor.first_block(self.width(), 0)..][..length]
    }

    #[inline(always)]
    pub fn row(&self, tensor: Tensor, row: usize) -> &[Block<T>] {
        &self.blocks[tensor.first_block(self.width(), row)..][..tensor.blocks_per_row(self.width())]
    }
}

impl<T> Deref for Parameters<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.blocks.as_flattened()
    }
}

impl<T> DerefMut for Parameters<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.blocks.as_flattened_mut()
    }
}
