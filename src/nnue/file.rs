//! Saving and loading a network as a safetensors file.
//!
//! The metadata describes the network's [`Architecture`], and the tensors hold the rows that it has.
//! Files before version 3 have no description, and this module alone knows what they stand for.

use safetensors::tensor::{Dtype, TensorView};
use safetensors::{SafeTensorError, SafeTensors};
use serde_json::{Value, json};

use super::activation::Activation;
use super::architecture::{AUXILIARY, Architecture, Parameters, TENSORS, TRUNK, Tensor, Width};
use super::features::{GroupSet, OptionalGroup};
use super::network::Network;
use crate::runtime::digest;

const VERSION: u64 = 3;
const VERSION_1_WIDTH: usize = 160;
/// The key of our JSON in the file's metadata.
const KEY: &str = "arimaa";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadFile {
    #[error("it is not a safetensors file")]
    NotSafetensors,
    #[error("it is cut short, or has bytes after its end")]
    CutShort,
    #[error("it is a safetensors file, but holds no arimaa.Network")]
    Foreign,
    #[error("it has format {0}, and this release of arimaa reads up to {VERSION}; upgrade arimaa")]
    Newer(u64),
    #[error("it has the {0} {1:?}, which this release of arimaa lacks; upgrade arimaa")]
    Unknown(&'static str, String),
    #[error("it is damaged: {0}")]
    Damaged(String),
}

fn diagnose(error: SafeTensorError, bytes: &[u8]) -> BadFile {
    use SafeTensorError::*;
    match error {
        _ if bytes.is_empty() => BadFile::CutShort,
        _ if bytes.get(8) != Some(&b'{') => BadFile::NotSafetensors,
        InvalidHeaderLength | MetadataIncompleteBuffer => BadFile::CutShort,
        error => BadFile::Damaged(error.to_string()),
    }
}

fn unreadable_metadata() -> BadFile {
    BadFile::Damaged("its metadata cannot be read".to_owned())
}

/// What a file of version 1 or 2 holds. Version 1 leaves out some of it, which is then zero.
fn undescribed_architecture(width: Width) -> Architecture {
    use OptionalGroup::*;
    let groups = [Captures, Goals, Blockades, Hostages, Support].into_iter().collect();
    Architecture { width, activation: Activation::Crelu, groups }
}

fn read_architecture(
    file: &SafeTensors,
    metadata: &Value,
    version: u64,
) -> Result<Architecture, BadFile> {
    let units = if version == 1 {
        VERSION_1_WIDTH
    } else {
        let columns = file.tensor(TRUNK.name).ok().and_then(|view| view.shape().get(1).copied());
        columns.ok_or_else(|| BadFile::Damaged(format!("it lacks the matrix {}", TRUNK.name)))?
    };
    let width = Width::new(units).map_err(|bad| BadFile::Damaged(format!("its {bad}")))?;
    if version < 3 {
        return Ok(undescribed_architecture(width));
    }
    let activation = metadata["activation"].as_str().ok_or_else(unreadable_metadata)?;
    let groups: Vec<String> =
        serde_json::from_value(metadata["features"].clone()).map_err(|_| unreadable_metadata())?;
    Architecture::named(width, activation, &groups)
        .map_err(|bad| BadFile::Unknown(bad.kind, bad.name))
}

/// A tensor in a file.
struct StoredTensor {
    name: &'static str,
    shape: [usize; 2],
    /// The indices of its blocks in [`Parameters`].
    blocks: Vec<usize>,
}

fn stored_tensors(
    mut architecture: Architecture,
    version: u64,
) -> impl Iterator<Item = StoredTensor> {
    if version == 1 {
        architecture.groups = GroupSet::EMPTY;
    }
    let is_stored = move |tensor: &Tensor| version > 1 || tensor.name != AUXILIARY.name;
    TENSORS.into_iter().filter(is_stored).map(move |tensor| {
        let (blocks, width) = (Vec::from_iter(architecture.blocks(tensor)), architecture.width);
        let shape = [blocks.len() / tensor.blocks_per_row(width), tensor.columns(width)];
        StoredTensor { name: tensor.name, shape, blocks }
    })
}

fn read_weights(
    file: &SafeTensors,
    architecture: Architecture,
    version: u64,
) -> Result<Parameters<i16>, BadFile> {
    let mut weights = Parameters::zeros(architecture);
    for StoredTensor { name, shape, blocks } in stored_tensors(architecture, version) {
        let fits = |view: &TensorView| view.dtype() == Dtype::I16 && view.shape() == shape;
        let view = file.tensor(name).ok().filter(fits).ok_or_else(|| {
            BadFile::Damaged(format!("it lacks {name}, of int16 and shape {shape:?}"))
        })?;
        for (block, bytes) in blocks.into_iter().zip(view.data().as_chunks().0.as_chunks().0) {
            weights.blocks_mut()[block] = bytes.map(i16::from_le_bytes);
        }
    }
    Ok(weights)
}

impl Network {
    /// The oldest version that could hold this network. Its checksum is that version's, because
    /// stored jobs know a network by it.
    fn checksum_version(&self) -> u64 {
        let has_later_weights = self.fitted_groups != GroupSet::EMPTY || self.has_auxiliary;
        if self.architecture() != undescribed_architecture(self.width()) {
            3
        } else if self.width().units() != VERSION_1_WIDTH || has_later_weights {
            2
        } else {
            1
        }
    }

    /// A hash of the weights and the architecture, which is the same on every platform.
    pub fn checksum(&self) -> String {
        let (architecture, version) = (self.architecture(), self.checksum_version());
        let mut description = String::new();
        if version >= 3 {
            let (activation, groups) = (architecture.activation.name(), architecture.group_names());
            description = format!("{activation} {}", groups.join(" "));
        }
        let word = |four: &[i16; 4]| {
            four.iter().fold(0, |word, &weight| word << 16 | u64::from(weight as u16))
        };
        let blocks = stored_tensors(architecture, version).flat_map(|tensor| tensor.blocks);
        let words = blocks.flat_map(|block| self.weights.blocks()[block].as_chunks().0).map(word);
        format!("{:016x}", digest(words.chain(description.bytes().map(u64::from))))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let architecture = self.architecture();
        let bytes_of = |&block: &usize| self.weights.blocks()[block].map(i16::to_le_bytes);
        let tensors: Vec<_> = stored_tensors(architecture, VERSION)
            .map(|tensor| (Vec::from_iter(tensor.blocks.iter().map(bytes_of)), tensor))
            .collect();
        let views = tensors.iter().map(|(bytes, tensor)| {
            let data = bytes.as_flattened().as_flattened();
            let view = TensorView::new(Dtype::I16, tensor.shape.to_vec(), data);
            (tensor.name, view.expect("a tensor's blocks fit its shape"))
        });
        let metadata = json!({
            "version": VERSION,
            "activation": architecture.activation.name(),
            "features": architecture.group_names(),
            "rows": self.samples_trained,
            "checksum": self.checksum(),
        });
        safetensors::serialize(views, Some([(KEY.to_owned(), metadata.to_string())].into()))
            .expect("the tensors are well formed")
    }

    /// The network that comes with the Python package.
    pub fn builtin() -> Self {
        Self::from_bytes(include_bytes!("../../python/arimaa/builtin.safetensors"))
            .expect("the built-in file is whole")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, BadFile> {
        let (_, header) =
            SafeTensors::read_metadata(bytes).map_err(|error| diagnose(error, bytes))?;
        let metadata =
            header.metadata().as_ref().and_then(|all| all.get(KEY)).ok_or(BadFile::Foreign)?;
        let metadata: Value = serde_json::from_str(metadata).unwrap_or_default();
        let (version, samples_trained) =
            match (metadata["version"].as_u64(), metadata["rows"].as_u64()) {
                (Some(version), _) if version > VERSION => return Err(BadFile::Newer(version)),
                (Some(version @ 1..), Some(rows)) => (version, rows),
                _ => return Err(unreadable_metadata()),
            };
        let file = SafeTensors::deserialize(bytes).map_err(|error| diagnose(error, bytes))?;
        let architecture = read_architecture(&file, &metadata, version)?;
        let network = Self::new(read_weights(&file, architecture, version)?, samples_trained);
        if metadata["checksum"] != network.checksum() {
            return Err(BadFile::Damaged("its weights do not match their checksum".to_owned()));
        }
        Ok(network)
    }
}
