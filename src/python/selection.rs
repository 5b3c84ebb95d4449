//! An index into a batch, as NumPy would read it.

use numpy::prelude::*;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PySlice, PyTuple};

use super::{args, arrays};

pub enum Selection {
    One(usize),
    Many(Vec<usize>),
}

impl Selection {
    /// Reads an integer, a slice, a mask or an array of integers, for so many boards.
    pub fn read(index: &Bound<PyAny>, len: usize) -> PyResult<Self> {
        let wrong = || {
            PyTypeError::new_err(
                "a batch has one axis, so its index is an integer, a slice, a mask or a list of \
                 integers",
            )
        };
        // `np.where` and `np.nonzero` give a tuple with an array for each axis.
        let only = index.cast::<PyTuple>().ok().filter(|axes| axes.len() == 1);
        let index = &only.map_or_else(|| Ok(index.clone()), |axes| axes.get_item(0))?;
        if let Ok(slice) = index.cast::<PySlice>() {
            let range = slice.indices(len as isize)?;
            let indices = (0..range.slicelength as isize).map(|i| range.start + i * range.step);
            return Ok(Self::Many(indices.map(|index| index as usize).collect()));
        } else if index.is_instance_of::<PyBool>() || index.is_instance_of::<PyTuple>() {
            return Err(wrong());
        } else if index.is_instance_of::<pyo3::types::PyInt>() {
            return Ok(Self::One(args::index("boards", index, len)?));
        }
        let array = arrays::as_array(index)?;
        match (array.shape(), array.dtype().kind()) {
            ([], b'i' | b'u') => Ok(Self::One(args::index("boards", &array, len)?)),
            (&[given], b'b') if given != len => {
                Err(PyIndexError::new_err(format!("the mask has {given} entries for {len} boards")))
            }
            ([_], b'b') => {
                let mask = arrays::flags("the mask", &array, len)?;
                Ok(Self::Many((0..len).filter(|&index| mask[index]).collect()))
            }
            ([0], _) => Ok(Self::Many(Vec::new())),
            (&[given], kind @ (b'i' | b'u')) => {
                let place = |number: i64| {
                    // An unsigned number is negative here only if it overflowed.
                    let wraps = number < 0 && kind == b'i';
                    let index = if wraps { number + len as i64 } else { number };
                    usize::try_from(index).ok().filter(|&index| index < len).ok_or_else(|| {
                        let message = format!("index {number} is out of range for {len} boards");
                        PyIndexError::new_err(message)
                    })
                };
                let numbers = arrays::integers("the index", &array, given)?;
                Ok(Self::Many(numbers.into_iter().map(place).collect::<PyResult<_>>()?))
            }
            _ => Err(wrong()),
        }
    }
}
