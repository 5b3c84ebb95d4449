//! Saving and loading a network as a safetensors file.
//!
//! The version in the metadata fixes the input features and the tensors. Version 1 has the first
//! [`Generation`] of both, and a trunk 160 wide. Version 2 has the second, and its width is the number
//! of columns of the tensor `trunk`. A network is saved in the oldest version that can hold it, so that
//! older releases can read it.

use safetensors::tensor::{Dtype, TensorView};
use safetensors::{SafeTensorError, SafeTensors};
use serde_json::{Value, json};

use super::architecture::{Parameters, TENSORS, TRUNK, Tensor, Width};
use super::features::Generation;
use super::network::Network;
use crate::runtime::digest;

const NEWEST_VERSION: u64 = 2;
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
    #[error(
        "it has format {0}, and this release of arimaa reads up to {NEWEST_VERSION}; upgrade arimaa"
    )]
    Newer(u64),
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

fn read_width(file: &SafeTensors, version: u64) -> Result<Width, BadFile> {
    let units = if version == 1 {
        VERSION_1_WIDTH
    } else {
        let columns = file.tensor(TRUNK.name).ok().and_then(|view| view.shape().get(1).copied());
        columns.ok_or_else(|| BadFile::Damaged(format!("it lacks the matrix {}", TRUNK.name)))?
    };
    Width::new(units).map_err(|bad| BadFile::Damaged(format!("its {bad}")))
}

/// The parts of the tensors that a file of this version holds.
fn stored_tensors(version: u64) -> impl Iterator<Item = Tensor> {
    let generation = if version == 1 { Generation::First } else { Generation::Second };
    let parts = TENSORS.into_iter().map(move |tensor| tensor.of(generation));
    parts.filter(|part| !part.range(Width::DEFAULT).is_empty())
}

fn read_weights(file: &SafeTensors, version: u64) -> Result<Parameters<i16>, BadFile> {
    let width = read_width(file, version)?;
    let mut weights = Parameters::zeros(width);
    for tensor in stored_tensors(version) {
        let (name, shape) = (tensor.name, tensor.shape(width));
        let fits = |view: &TensorView| view.dtype() == Dtype::I16 && view.shape() == shape;
        let view = file.tensor(name).ok().filter(fits).ok_or_else(|| {
            BadFile::Damaged(format!("it lacks {name}, of int16 and shape {shape:?}"))
        })?;
        for (weight, &bytes) in
            weights[tensor.range(width)].iter_mut().zip(view.data().as_chunks().0)
        {
            *weight = i16::from_le_bytes(bytes);
        }
    }
    Ok(weights)
}

impl Network {
    fn file_version(&self) -> u64 {
        if (self.generation, self.width().units()) == (Generation::First, VERSION_1_WIDTH) {
            1
        } else {
            2
        }
    }

    /// A hash of the weights, which is the same on every platform.
    pub fn checksum(&self) -> String {
        let word = |four: &[i16; 4]| {
            four.iter().fold(0, |word, &weight| word << 16 | u64::from(weight as u16))
        };
        let stored = stored_tensors(self.file_version())
            .flat_map(|tensor| self.weights[tensor.range(self.width())].as_chunks().0);
        format!("{:016x}", digest(stored.map(word)))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (width, version) = (self.width(), self.file_version());
        let bytes: Vec<[u8; 2]> = self.weights.iter().map(|weight| weight.to_le_bytes()).collect();
        let views = stored_tensors(version).map(|tensor| {
            let data = bytes[tensor.range(width)].as_flattened();
            let view = TensorView::new(Dtype::I16, tensor.shape(width).to_vec(), data);
            (tensor.name, view.expect("a tensor's range fits its shape"))
        });
        let metadata =
            json!({"version": version, "rows": self.samples_trained, "checksum": self.checksum()});
        safetensors::serialize(views, Some([(KEY.to_owned(), metadata.to_string())].into()))
            .expect("the tensors are well formed")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, BadFile> {
        let (_, header) =
            SafeTensors::read_metadata(bytes).map_err(|error| diagnose(error, bytes))?;
        let metadata =
            header.metadata().as_ref().and_then(|all| all.get(KEY)).ok_or(BadFile::Foreign)?;
        let metadata: Value = serde_json::from_str(metadata).unwrap_or_default();
        let (version, samples_trained) =
            match (metadata["version"].as_u64(), metadata["rows"].as_u64()) {
                (Some(version), _) if version > NEWEST_VERSION => {
                    return Err(BadFile::Newer(version));
                }
                (Some(version @ 1..), Some(rows)) => (version, rows),
                _ => return Err(BadFile::Damaged("its metadata cannot be read".to_owned())),
            };
        let file = SafeTensors::deserialize(bytes).map_err(|error| diagnose(error, bytes))?;
        let network = Self::new(read_weights(&file, version)?, samples_trained);
        if metadata["checksum"] != network.checksum() {
            return Err(BadFile::Damaged("its weights do not match their checksum".to_owned()));
        }
        Ok(network)
    }
}
