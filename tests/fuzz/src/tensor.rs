//! An array on the heap, and the steps that the targets of files share.

use std::path::PathBuf;
use std::{env, fs, process, thread};

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, ErrorKind, Layout, Order, Result, with_element};
use tandem_io::{Fill, Format, Header, Mapping, Output, Target};

pub struct Tensor {
    pub dtype: DType,
    pub layout: Layout,
    capacity: usize,
    memory: Vec<u64>,
}

impl Tensor {
    pub fn zeros(dtype: DType, layout: Layout, capacity: usize) -> Self {
        Self { dtype, layout, capacity, memory: vec![0; (capacity * dtype.size()).div_ceil(8)] }
    }

    /// Its bytes follow no short pattern.
    pub fn filled(dtype: DType, layout: Layout, capacity: usize) -> Self {
        let mut tensor = Self::zeros(dtype, layout, capacity);
        let mask = if dtype == DType::Bool { 0x0101_0101_0101_0101 } else { u64::MAX };
        for (word, index) in tensor.memory.iter_mut().zip(1u64..) {
            *word = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask;
        }
        tensor
    }

    pub fn dense(dtype: DType, shape: &[usize], order: Order) -> Self {
        Self::filled(dtype, Layout::dense(shape, order), shape.iter().product())
    }

    /// One of each dtype, in several shapes and both orders.
    pub fn samples() -> Vec<Self> {
        let shapes: [&[usize]; 5] = [&[2, 3], &[], &[7], &[0, 2], &[2, 1, 2, 3]];
        let sample = |(index, dtype): (usize, DType)| {
            Self::dense(dtype, shapes[index % shapes.len()], [Order::C, Order::F][index % 2])
        };
        DType::ALL.into_iter().enumerate().map(sample).collect()
    }

    /// What `read` gives, or `None` if it blames the file. Any other error is a fault.
    pub fn read(read: impl FnOnce(&mut dyn Target) -> Result<()>) -> Option<Self> {
        let mut target = Received(None);
        accepted(read(&mut target)).map(|()| target.0.expect("a reader gives an array"))
    }

    pub fn view(&self) -> View<'_> {
        let layout = self.layout.clone();
        with_element!(self.dtype, T => {
            View::of::<T>(&cast_slice(&self.memory)[..self.capacity], layout)
        })
        .expect("the layout is inside the elements")
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let layout = self.layout.clone();
        with_element!(self.dtype, T => {
            ViewMut::of::<T>(&mut cast_slice_mut(&mut self.memory)[..self.capacity], layout)
        })
        .expect("the layout is inside the elements")
    }

    /// Each element's bytes, in C order. A bool is 0 or 1.
    pub fn elements(&self) -> impl Iterator<Item = &[u8]> {
        let (bytes, size) = (cast_slice::<_, u8>(&self.memory), self.dtype.size());
        self.layout.offsets().map(move |offset| match &bytes[offset as usize * size..][..size] {
            [1..=255] if self.dtype == DType::Bool => &[1],
            element => element,
        })
    }

    #[track_caller]
    pub fn assert_is(&self, other: &Self) {
        assert_eq!((self.dtype, &self.layout.shape), (other.dtype, &other.layout.shape));
        assert!(self.elements().eq(other.elements()), "the elements differ");
    }
}

struct Received(Option<Tensor>);

impl Target for Received {
    fn allocate(&mut self, header: &Header, fill: Fill<'_>) -> Result<()> {
        header.layout.span(header.elements).expect("a header's layout is inside its elements");
        let tensor = Tensor::zeros(header.dtype, header.layout.clone(), header.elements);
        fill(&mut cast_slice_mut(&mut self.0.insert(tensor).memory)[..header.bytes()])
    }

    fn adopt(&mut self, header: &Header, mapping: Mapping) -> Result<()> {
        let address = mapping.address();
        assert!(address.addr().get().is_multiple_of(header.dtype.size()));
        self.allocate(header, &mut |bytes| {
            // SAFETY: a reader promises that the mapping holds the header's bytes.
            unsafe { address.as_ptr().copy_to(bytes.as_mut_ptr(), bytes.len()) };
            Ok(())
        })
    }
}

/// `None` if the error blames the file. Any other error is a fault.
#[track_caller]
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        assert_eq!(error.kind(), ErrorKind::Format, "{error}");
    }
    outcome.ok()
}

pub fn written(format: Format, tensors: &[Tensor], names: &[String]) -> Vec<u8> {
    let (views, mut bytes) = (tensors.iter().map(Tensor::view).collect::<Vec<_>>(), Vec::new());
    let metadata = [("format".into(), "pt".into())];
    tandem_io::write(CONTEXT, format, &views, names, &metadata, Output::Stream(&mut bytes))
        .unwrap();
    bytes
}

/// A file that is deleted on drop. A thread has one at a time.
pub struct TemporaryFile(pub PathBuf);

impl TemporaryFile {
    pub fn holding(bytes: &[u8]) -> Self {
        let name = format!("tandem-fuzz-{}-{:?}", process::id(), thread::current().id());
        let path = env::temp_dir().join(name);
        fs::write(&path, bytes).unwrap();
        Self(path)
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
