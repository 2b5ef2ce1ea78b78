//! cuSOLVER's routines, called for each matrix of stacks that are dense by columns and not empty.

use std::ffi::c_int;

use tandem_base::{DType, Result, error};
use tandem_memory::gpu::Gpu;

use super::Task;
use super::faults::Fault;
use super::stack::Stack;
use crate::kernels::job::Arguments;
use crate::kernels::tensor::{Tensor, stored};
use crate::solver::{self, Address, Pointer, Solver, Type};

const LOWER: c_int = 0;
const NOT_TRANSPOSED: c_int = 0;

/// What a routine gets beside its matrices: workspaces with their bytes, and where `info` goes.
struct Extras(Address, usize, Pointer, usize, Address);

fn code_of(dtype: DType) -> Type {
    Type::from(dtype.part() == DType::F64) + 4 * Type::from(dtype.is_complex())
}

fn sizes(stack: &Stack) -> [i64; 2] {
    stack.sizes().map(|size| size as i64)
}

impl Task<'_> {
    fn code(self) -> Type {
        code_of(self.dtype)
    }

    /// Calls `run` with each index, and the workspaces on the device and the host that `size` asks
    /// for. It gives each matrix's `info`.
    fn each_matrix(
        self,
        name: &str,
        size: impl FnOnce(&Solver<'_>, &mut usize, &mut usize) -> c_int,
        mut run: impl FnMut(&Solver<'_>, usize, Extras) -> c_int,
    ) -> Result<Tensor> {
        let (device, mut bytes, mut host_bytes) = (self.job.device, 0, 0);
        // An allocation may wait for other threads, so it is not made during a turn with the handle.
        device.solver().and_then(|s| s.check(name, size(&s, &mut bytes, &mut host_bytes)))?;
        let workspace = self.job.temporary(DType::U8, &[bytes.max(1)])?;
        let outcomes = self.job.temporary(DType::I32, &[self.count])?;
        let mut host = Vec::<u128>::new();
        host.try_reserve_exact(host_bytes.div_ceil(16)).map_err(|_| {
            error!(Memory, "cuSOLVER's {name} needs {host_bytes} bytes on the host")
        })?;
        let (solver, host) = (device.solver()?, host.as_mut_ptr().cast());
        for index in 0..self.count {
            let info = outcomes.address() + index * size_of::<c_int>();
            let extras = Extras(workspace.address(), bytes, host, host_bytes, info);
            solver.check(name, run(&solver, index, extras))?;
            // Queued work may still use the host's workspace.
            if host_bytes > 0 {
                device.synchronize()?;
            }
        }
        Ok(outcomes)
    }

    /// Reports each matrix whose `info` is not 0, or that has an unfit pivot among Cholesky `factors`.
    fn report(self, outcomes: &Tensor, fault: Fault, factors: &Stack) -> Result<()> {
        let (arguments, [side, _]) = (Arguments::default().stacks([factors]), factors.sizes());
        self.job.launch(
            kernel!("outcomes"),
            format_args!("typedef {} T;", stored(self.dtype)),
            self.count * (side + 1),
            arguments.operands([outcomes]).status(self).words([side, fault as usize]),
        )
    }

    /// Replaces `a` with its LU factors, and gives the row that each step took, counted from 1.
    pub fn getrf(self, a: &Stack) -> Result<Tensor> {
        let (t, [m, n]) = (self.code(), sizes(a));
        let rows = self.job.temporary(DType::I64, &[self.count, m.min(n) as usize])?;
        let each = Stack::dense(&rows, self.count, [m.min(n) as usize, 1]);
        self.each_matrix(
            "getrf",
            // SAFETY: here and below, the sizes are those of the stacks, and the workspaces are as
            // large as it asked for.
            |s, bytes, host| unsafe {
                let a = a.address(0);
                (s.functions.getrf_size)(s.handle, s.parameters, m, n, t, a, m, t, bytes, host)
            },
            // SAFETY: as above.
            |s, index, Extras(w, x, y, z, info)| unsafe {
                let (a, rows) = (a.address(index), each.address(index));
                let run = s.functions.getrf;
                run(s.handle, s.parameters, m, n, t, a, m, rows, t, w, x, y, z, info)
            },
        )?;
        Ok(rows)
    }

    /// Replaces `b` with the solution.
    pub fn getrs(self, factors: &Stack, rows: &Tensor, b: &Stack) -> Result<()> {
        let (t, [n, k]) = (self.code(), sizes(b));
        let each = Stack::dense(rows, self.count, [n as usize, 1]);
        // SAFETY: as in `getrf`.
        let run = |s: &Solver<'_>, index, Extras(.., info)| unsafe {
            let [a, rows, b] = [factors, &each, b].map(|stack| stack.address(index));
            let getrs = s.functions.getrs;
            getrs(s.handle, s.parameters, NOT_TRANSPOSED, n, k, t, a, n, rows, t, b, n, info)
        };
        self.each_matrix("getrs", |_, _, _| 0, run).map(drop)
    }

    /// Replaces the lower triangle of `a` with its Cholesky factor.
    pub fn potrf(self, a: &Stack) -> Result<()> {
        let (t, [n, _]) = (self.code(), sizes(a));
        let outcomes = self.each_matrix(
            "potrf",
            // SAFETY: as in `getrf`.
            |s, bytes, host| unsafe {
                let a = a.address(0);
                (s.functions.potrf_size)(s.handle, s.parameters, LOWER, n, t, a, n, t, bytes, host)
            },
            // SAFETY: as in `getrf`.
            |s, index, Extras(w, x, y, z, info)| unsafe {
                let a = a.address(index);
                (s.functions.potrf)(s.handle, s.parameters, LOWER, n, t, a, n, t, w, x, y, z, info)
            },
        )?;
        self.report(&outcomes, Fault::Indefinite, a)
    }

    /// Replaces `a` with R and the vectors of the reflections, and gives their weights.
    pub fn geqrf(self, a: &Stack) -> Result<Stack> {
        let (t, [m, n]) = (self.code(), sizes(a));
        let weights = self.columns([m.min(n) as usize, 1])?;
        self.each_matrix(
            "geqrf",
            // SAFETY: as in `getrf`.
            |s, bytes, host| unsafe {
                let (size, a, tau) = (s.functions.geqrf_size, a.address(0), weights.address(0));
                size(s.handle, s.parameters, m, n, t, a, m, t, tau, t, bytes, host)
            },
            // SAFETY: as in `getrf`.
            |s, index, Extras(w, x, y, z, info)| unsafe {
                let (run, a, tau) = (s.functions.geqrf, a.address(index), weights.address(index));
                run(s.handle, s.parameters, m, n, t, a, m, t, tau, t, w, x, y, z, info)
            },
        )?;
        Ok(weights)
    }

    /// Replaces the vectors that `q` starts with by the product of their reflections.
    pub fn orgqr(self, q: &Stack, weights: &Stack) -> Result<()> {
        let ([rows, columns], [count, _]) = (q.sizes(), weights.sizes());
        let m = c_int::try_from(rows)
            .map_err(|_| error!(Shape, "cuSOLVER takes under 2^31 rows, and not {rows}"))?;
        let (n, k) = (columns as c_int, count as c_int);
        let functions = |s: &Solver<'_>| match self.dtype {
            DType::F32 => (s.functions.sorgqr_size, s.functions.sorgqr),
            DType::F64 => (s.functions.dorgqr_size, s.functions.dorgqr),
            DType::C64 => (s.functions.cungqr_size, s.functions.cungqr),
            _ => (s.functions.zungqr_size, s.functions.zungqr),
        };
        self.each_matrix(
            "orgqr",
            |s, bytes, _| {
                let (size, _) = functions(s);
                let (q, tau, mut length) = (q.address(0), weights.address(0), 0);
                // SAFETY: as in `getrf`.
                let status = unsafe { size(s.handle, m, n, k, q, m, tau, &mut length) };
                *bytes = length as u32 as usize * self.dtype.size();
                status
            },
            |s, index, Extras(work, bytes, .., info)| {
                let (_, run) = functions(s);
                let (q, tau) = (q.address(index), weights.address(index));
                let length = (bytes / self.dtype.size()) as c_int;
                // SAFETY: as in `getrf`.
                unsafe { run(s.handle, m, n, k, q, m, tau, work, length, info) }
            },
        )
        .map(drop)
    }

    /// Gives the eigenvalues of the lower triangle of `a`, and perhaps replaces it with the vectors.
    pub fn syevd(self, a: &Stack, wants_vectors: bool) -> Result<Stack> {
        let (t, [n, _], mode) = (self.code(), sizes(a), c_int::from(wants_vectors));
        let (values, r) = (self.real_column(n as usize)?, code_of(self.dtype.part()));
        let outcomes = self.each_matrix(
            "syevd",
            // SAFETY: as in `getrf`.
            |s, bytes, host| unsafe {
                let (size, a, d) = (s.functions.syevd_size, a.address(0), values.address(0));
                size(s.handle, s.parameters, mode, LOWER, n, t, a, n, r, d, t, bytes, host)
            },
            // SAFETY: as in `getrf`.
            |s, index, Extras(w, x, y, z, info)| unsafe {
                let (run, a, d) = (s.functions.syevd, a.address(index), values.address(index));
                run(s.handle, s.parameters, mode, LOWER, n, t, a, n, r, d, t, w, x, y, z, info)
            },
        )?;
        self.report(&outcomes, Fault::NotConverged, &Stack::absent()).map(|()| values)
    }

    /// Finds the complex eigenvalues of `a`, which is destroyed, and perhaps its right vectors. Those
    /// of a real matrix are packed.
    #[rustfmt::skip]
    pub fn geev(self, a: &Stack, values: &Stack, vectors: Option<&Stack>) -> Result<()> {
        let (t, c, [n, _]) = (self.code(), code_of(self.dtype.complex()), sizes(a));
        let mode = c_int::from(vectors.is_some());
        let functions = solver::general().expect("an op suits the device only if it has them");
        let at = |index| [a.address(index), values.address(index), vectors.map_or(0, |v| v.address(index))];
        let outcomes = self.each_matrix(
            "geev",
            // SAFETY: as in `getrf`.
            |s, bytes, host| unsafe {
                let [a, d, v] = at(0);
                (functions.geev_size)(
                    s.handle, s.parameters, 0, mode, n, t, a, n, c, d, t, 0, n, t, v, n, t, bytes, host,
                )
            },
            // SAFETY: as in `getrf`.
            |s, index, Extras(w, x, y, z, info)| unsafe {
                let [a, d, v] = at(index);
                (functions.geev)(
                    s.handle, s.parameters, 0, mode, n, t, a, n, c, d, t, 0, n, t, v, n, t, w, x, y, z, info,
                )
            },
        )?;
        self.report(&outcomes, Fault::NotConverged, &Stack::absent())
    }

    /// Gives the singular values of `a`, which is not wide and is destroyed, and perhaps U and Vᴴ.
    #[rustfmt::skip]
    pub fn gesvd(self, a: &Stack, vectors: Option<[&Stack; 2]>) -> Result<Stack> {
        let (t, [m, n]) = (self.code(), sizes(a));
        let (values, r) = (self.real_column(n as usize)?, code_of(self.dtype.part()));
        let mode = vectors.map_or(b'N', |[u, _]| if sizes(u)[1] > n { b'A' } else { b'S' }) as i8;
        let at = |index| {
            let [u, vt] = vectors.map_or([0; 2], |both| both.map(|side| side.address(index)));
            [a.address(index), values.address(index), u, vt]
        };
        let outcomes = self.each_matrix(
            "gesvd",
            // SAFETY: as in `getrf`.
            |s, bytes, host| unsafe {
                let [a, d, u, vt] = at(0);
                (s.functions.gesvd_size)(
                    s.handle, s.parameters, mode, mode, m, n, t, a, m, r, d, t, u, m, t, vt, n, t,
                    bytes, host,
                )
            },
            // SAFETY: as in `getrf`.
            |s, index, Extras(w, x, y, z, info)| unsafe {
                let [a, d, u, vt] = at(index);
                (s.functions.gesvd)(
                    s.handle, s.parameters, mode, mode, m, n, t, a, m, r, d, t, u, m, t, vt, n, t,
                    w, x, y, z, info,
                )
            },
        )?;
        self.report(&outcomes, Fault::NotConverged, &Stack::absent()).map(|()| values)
    }
}
