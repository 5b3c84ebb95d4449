//! A network as a safetensors file.

use std::fmt;

use safetensors::tensor::{Dtype, TensorView};
use safetensors::{SafeTensorError, SafeTensors};
use serde_json::{Value, json};

use super::{Network, Parameters, TENSORS};
use crate::runtime::digest;

/// Of the features and the tables together.
const VERSION: u64 = 1;
const KEY: &str = "arimaa";

#[derive(Debug, PartialEq)]
pub enum BadFile {
    NotSafetensors,
    CutShort,
    Foreign,
    Newer(u64),
    Damaged(String),
}

impl fmt::Display for BadFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSafetensors => f.write_str("it is not a safetensors file"),
            Self::CutShort => f.write_str("it is cut short, or has bytes after its end"),
            Self::Foreign => f.write_str("it is a safetensors file, but holds no arimaa.Network"),
            Self::Newer(version) => write!(
                f,
                "it has format {version}, and this release of arimaa reads up to {VERSION}; \
                 upgrade arimaa"
            ),
            Self::Damaged(how) => write!(f, "it is damaged: {how}"),
        }
    }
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

impl Network {
    /// The same for equal weights, on every platform.
    pub fn checksum(&self) -> String {
        let word = |four: &[i16; 4]| {
            four.iter().fold(0, |word, &weight| word << 16 | u64::from(weight as u16))
        };
        format!("{:016x}", digest(self.weights.as_chunks().0.iter().map(word)))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes: Vec<[u8; 2]> = self.weights.iter().map(|weight| weight.to_le_bytes()).collect();
        let views = TENSORS.iter().map(|tensor| {
            let data = bytes[tensor.place()].as_flattened();
            let view = TensorView::new(Dtype::I16, tensor.shape.to_vec(), data);
            (tensor.name, view.expect("a tensor's place fits its shape"))
        });
        let about =
            json!({"version": VERSION, "rows": self.rows_fitted, "checksum": self.checksum()});
        safetensors::serialize(views, Some([(KEY.to_owned(), about.to_string())].into()))
            .expect("the tensors are well formed")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, BadFile> {
        let (_, header) =
            SafeTensors::read_metadata(bytes).map_err(|error| diagnose(error, bytes))?;
        let about =
            header.metadata().as_ref().and_then(|all| all.get(KEY)).ok_or(BadFile::Foreign)?;
        let about: Value = serde_json::from_str(about).unwrap_or_default();
        let rows_fitted = match (about["version"].as_u64(), about["rows"].as_u64()) {
            (Some(version), _) if version > VERSION => return Err(BadFile::Newer(version)),
            (Some(VERSION), Some(rows)) => rows,
            _ => return Err(BadFile::Damaged("its metadata cannot be read".to_owned())),
        };
        let file = SafeTensors::deserialize(bytes).map_err(|error| diagnose(error, bytes))?;
        let mut weights = Parameters::default();
        for tensor in &TENSORS {
            let view = file.tensor(tensor.name).ok();
            let view =
                view.filter(|view| view.dtype() == Dtype::I16 && view.shape() == tensor.shape);
            let (name, shape) = (tensor.name, tensor.shape);
            let lacks =
                || BadFile::Damaged(format!("it lacks {name}, of int16 and shape {shape:?}"));
            let data = view.ok_or_else(lacks)?.data().as_chunks().0;
            for (weight, &bytes) in weights[tensor.place()].iter_mut().zip(data) {
                *weight = i16::from_le_bytes(bytes);
            }
        }
        let network = Self { weights, rows_fitted };
        if about["checksum"] != network.checksum() {
            return Err(BadFile::Damaged("its weights do not match their checksum".to_owned()));
        }
        Ok(network)
    }
}
