//! NumPy arrays in and out.

use bytemuck::Pod;
use numpy::npyffi::flags::{NPY_ARRAY_ALIGNED, NPY_ARRAY_WRITEABLE};
use numpy::prelude::*;
use numpy::{Element, PyArrayDescr, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::args::{no_such_action, type_error};
use crate::encode::{Dtype, Format};
use crate::rules::Action;

/// The sizes of new arrays that are aligned to a cache line. A smaller one is not worth the second
/// object, and a larger one is limited by memory bandwidth anyway.
const ALIGNED_BYTES: std::ops::Range<usize> = 1 << 17..1 << 26;

fn shape_text(shape: &[usize]) -> String {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", sizes.join(", "), if shape.len() == 1 { "," } else { "" })
}

fn check_shape(name: &str, array: &Bound<PyUntypedArray>, shape: &[usize]) -> PyResult<()> {
    if array.shape() == shape {
        return Ok(());
    }
    let (wanted, found) = (shape_text(shape), shape_text(array.shape()));
    Err(PyValueError::new_err(format!("{name} must have shape {wanted}, not {found}")))
}

fn descr(py: Python<'_>, dtype: Dtype) -> PyResult<Bound<'_, PyArrayDescr>> {
    static DESCRS: [PyOnceLock<Py<PyArrayDescr>>; 4] = [const { PyOnceLock::new() }; 4];
    let make = || PyArrayDescr::new(py, dtype.name()).map(Bound::unbind);
    Ok(DESCRS[dtype as usize].get_or_try_init(py, make)?.bind(py).clone())
}

/// The layout that a `dtype` and a `channels_last` argument ask for.
pub fn format(
    dtype: Option<&Bound<PyAny>>,
    default: Dtype,
    channels_last: bool,
) -> PyResult<Format> {
    let Some(value) = dtype else { return Ok(Format { dtype: default, channels_last }) };
    let given = PyArrayDescr::new(value.py(), value)?;
    for dtype in Dtype::ALL {
        if given.is_equiv_to(&descr(value.py(), dtype)?) {
            return Ok(Format { dtype, channels_last });
        }
    }
    Err(PyTypeError::new_err(format!("dtype must be float32, float16, uint8 or bool, not {given}")))
}

/// The dtype and shape of an array to fill.
pub struct Layout<'py>(Bound<'py, PyArrayDescr>, arrayvec::ArrayVec<usize, 4>);

impl<'py> Layout<'py> {
    pub fn of<T: Element>(py: Python<'py>, shape: &[usize]) -> Self {
        Self::new(&numpy::dtype::<T>(py), shape)
    }

    pub fn new(dtype: &Bound<'py, PyArrayDescr>, shape: &[usize]) -> Self {
        Self(dtype.clone(), shape.iter().copied().collect())
    }

    /// The layout of `rows` observations, or for `None` of a single one with no batch axis.
    pub fn observations(py: Python<'py>, format: Format, rows: Option<usize>) -> PyResult<Self> {
        Ok(Self(descr(py, format.dtype)?, rows.into_iter().chain(format.shape()).collect()))
    }

    /// Allocates an uninitialised array. Unlike NumPy's own, a large one begins on a cache line, so
    /// that no store straddles two.
    pub fn fresh(self) -> PyResult<Output<'py>> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = self.0.py();
        // Unlike the constructors in the numpy crate, this raises MemoryError and never panics.
        let empty = EMPTY.import(py, "numpy", "empty")?;
        let bytes =
            self.1.iter().fold(self.0.itemsize(), |bytes, &size| bytes.saturating_mul(size));
        let shape = PyTuple::new(py, self.1)?;
        if !ALIGNED_BYTES.contains(&bytes) {
            return Ok(Output(empty.call1((shape, self.0))?.cast_into()?));
        }
        let memory = Output(empty.call1((bytes + 63, numpy::dtype::<u8>(py)))?.cast_into()?);
        let offset = memory.extent().0.addr().wrapping_neg() % 64;
        Ok(Output(memory.0.get_type().call1((shape, self.0, &memory.0, offset))?.cast_into()?))
    }

    /// Checks that the caller's array can be filled in place.
    ///
    /// # Safety
    ///
    /// The result's [slice](Output::slice) must not be in use together with that of another
    /// output that [overlaps](Output::overlaps) it.
    pub unsafe fn given(self, name: &str, value: &Bound<'py, PyAny>) -> PyResult<Output<'py>> {
        let array =
            value.cast::<PyUntypedArray>().map_err(|_| type_error(name, "a NumPy array", value))?;
        if !array.dtype().is_equiv_to(&self.0) {
            let message = format!("{name} must have dtype {}, not {}", self.0, array.dtype());
            return Err(PyTypeError::new_err(message));
        }
        check_shape(name, array, &self.1)?;
        // SAFETY: the pointer is to an array object that `array` keeps alive.
        let flags = unsafe { (*array.as_array_ptr()).fields.flags };
        if flags & NPY_ARRAY_WRITEABLE == 0 {
            Err(PyValueError::new_err(format!("{name} is read-only")))
        } else if !array.is_c_contiguous() || flags & NPY_ARRAY_ALIGNED == 0 {
            Err(PyValueError::new_err(format!("{name} must be C-contiguous and aligned")))
        } else {
            Ok(Output(array.clone()))
        }
    }
}

/// A writable, aligned, C-contiguous array that shares its memory with no other in use.
///
/// The numpy crate's typed borrows cannot view float16 or bool as bytes, and do not notice two
/// arrays over one foreign buffer, so the checks and the one cast are here.
pub struct Output<'py>(Bound<'py, PyUntypedArray>);

impl<'py> Output<'py> {
    fn extent(&self) -> (*mut u8, usize) {
        // SAFETY: the pointer is to an array object that `self` keeps alive.
        let data = unsafe { (*self.0.as_array_ptr()).fields.data };
        (data.cast(), self.0.len() * self.0.dtype().itemsize())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let ((a, a_len), (b, b_len)) = (self.extent(), other.extent());
        a.addr() < b.addr() + b_len && b.addr() < a.addr() + a_len
    }

    pub fn slice<T: Pod>(&mut self) -> &mut [T] {
        let (data, bytes) = self.extent();
        if bytes == 0 {
            return &mut [];
        }
        assert!(data.cast::<T>().is_aligned());
        // SAFETY: the array is writable, contiguous and `bytes` long, and `self` keeps it alive.
        // It is fresh, or the caller of `given` has ruled out a second slice of its memory.
        // Another Python thread could still write to it, as with any NumPy operation that
        // releases the GIL; we only store to it, so that cannot steer us.
        unsafe { std::slice::from_raw_parts_mut(data.cast(), bytes / size_of::<T>()) }
    }

    pub fn into_any(self) -> Bound<'py, PyAny> {
        self.0.into_any()
    }
}

pub fn as_array<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    match value.cast::<PyUntypedArray>() {
        Ok(array) => Ok(array.clone()),
        Err(_) => {
            Ok(AS_ARRAY.import(value.py(), "numpy", "asarray")?.call1((value,))?.cast_into()?)
        }
    }
}

/// Converts anything array-like to a contiguous array of `T`. It must have this shape, and a dtype
/// of one of NumPy's `kinds`, which `wanted` describes for the error.
fn input<'py, T: Element>(
    name: &str,
    value: &Bound<'py, PyAny>,
    shape: &[usize],
    (kinds, wanted): (&str, &str),
) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
    let (py, array) = (value.py(), as_array(value)?);
    // bfloat16, from JAX, has the kind of a raw record.
    let is_bfloat = || kinds.contains('f') && array.dtype().to_string() == "bfloat16";
    // An empty list becomes an array of floats.
    if !kinds.contains(char::from(array.dtype().kind())) && !is_bfloat() && !array.is_empty() {
        return Err(PyTypeError::new_err(format!(
            "{name} must hold {wanted}, not {}",
            array.dtype()
        )));
    }
    check_shape(name, &array, shape)?;
    let ready = array.cast::<PyArrayDyn<T>>().ok().filter(|array| array.is_c_contiguous());
    if let Some(values) =
        ready.and_then(|array| array.try_readonly().ok()).filter(|array| array.as_slice().is_ok())
    {
        return Ok(values);
    }
    let converted = array.call_method1("astype", (numpy::dtype::<T>(py), "C"))?;
    Ok(converted.cast::<PyArrayDyn<T>>()?.try_readonly()?)
}

pub fn float_array<'py>(
    name: &str,
    value: &Bound<'py, PyAny>,
    shape: &[usize],
) -> PyResult<PyReadonlyArrayDyn<'py, f32>> {
    input(name, value, shape, ("fiu", "real numbers"))
}

pub fn floats(name: &str, value: &Bound<PyAny>, shape: &[usize]) -> PyResult<Vec<f32>> {
    Ok(float_array(name, value, shape)?.to_vec()?)
}

pub fn integers(name: &str, value: &Bound<PyAny>, len: usize) -> PyResult<Vec<i64>> {
    Ok(input(name, value, &[len], ("iu", "integers"))?.to_vec()?)
}

/// The bytes of a uint8 array with any number of rows of this width.
pub fn byte_rows(name: &str, value: &Bound<PyAny>, width: usize) -> PyResult<Vec<u8>> {
    let array = as_array(value)?;
    if !array.dtype().is_equiv_to(&numpy::dtype::<u8>(value.py())) || array.ndim() != 2 {
        let (shape, dtype) = (shape_text(array.shape()), array.dtype());
        let message = format!("{name} must be uint8 of shape (N, {width}), not {dtype} of {shape}");
        return Err(PyValueError::new_err(message));
    }
    Ok(input(name, &array, &[array.shape()[0], width], ("u", "bytes"))?.to_vec()?)
}

pub fn flags(name: &str, value: &Bound<PyAny>, len: usize) -> PyResult<Vec<bool>> {
    let bytes: Vec<u8> = input(name, value, &[len], ("b", "booleans"))?.to_vec()?;
    Ok(bytes.into_iter().map(|byte| byte != 0).collect())
}

/// An action for each of so many games, or `None` where the mask leaves one out. `noun` is what an
/// error calls a game.
pub fn actions(
    noun: &str,
    actions: &Bound<PyAny>,
    mask: Option<&Bound<PyAny>>,
    games: usize,
) -> PyResult<Vec<Option<Action>>> {
    let numbers = integers("actions", actions, games)?;
    let selected = mask.map(|mask| flags("where", mask, games)).transpose()?;
    let mut actions: Vec<_> = numbers.iter().map(|&number| Action::new(number)).collect();
    let acts = |index: usize| selected.as_ref().is_none_or(|selected| selected[index]);
    if actions.iter().fold(false, |any, action| any | action.is_none())
        && let Some(index) = (0..games).find(|&i| actions[i].is_none() && acts(i))
    {
        return Err(no_such_action(format!("{noun} {index}: action {}", numbers[index])));
    }
    for (action, &acts) in actions.iter_mut().zip(selected.iter().flatten()) {
        *action = action.filter(|_| acts);
    }
    Ok(actions)
}
