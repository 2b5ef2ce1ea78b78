//! The QR, eigenvalue and singular value decompositions of balanced matrices.

use tandem_base::Result;

use super::Task;
use super::groups::{Cost, Groups, area_of};
use super::stack::Stack;

/// What Jacobi's method usually takes.
const SWEEPS: f64 = 9.0;

impl<'a> Task<'a> {
    /// The width of `q` says whether it is reduced or complete, and may be 0.
    pub fn qr(self, a: &Stack, q: &Stack, r: &Stack) -> Result<()> {
        let ([m, n], [_, width]) = (a.sizes(), q.sizes());
        let size = m.min(n);
        if size == 0 {
            return self.transfer(&Stack::identity(self.count, q.sizes()), q);
        }
        let updates = m as f64 * size as f64 * (n + width) as f64;
        if !self.qr_groups(a, q).are_slower(Cost { updates, library: 100 + 5 * size }) {
            return self.qr_by_groups([a, q, r], false);
        }
        let room = self.columns([m, n.max(width)])?;
        let factors = room.corner([m, n]);
        self.transfer(a, &factors)?;
        let weights = self.geqrf(&factors)?;
        self.transfer(&factors.corner(r.sizes()).upper(), r)?;
        if width == 0 {
            return Ok(());
        }
        self.orgqr(&room.corner([m, width]), &weights)?;
        self.transfer(&room.corner([m, width]), q)
    }

    fn qr_groups(self, a: &Stack, q: &Stack) -> Groups<'a> {
        let ([m, n], [_, width]) = (a.sizes(), q.sizes());
        Groups::of_matrices(self, [m, n.max(width)], area_of([m, n + width]) + 3 * m.min(n))
    }

    fn qr_by_groups(self, [a, q, r]: [&Stack; 3], follows_signs: bool) -> Result<()> {
        let sizes = [q.sizes()[1], r.sizes()[0], usize::from(follows_signs)];
        self.qr_groups(a, q).launch(kernel!("qr", "group"), |arguments| {
            arguments.stacks([a, q, r]).words(a.sizes()).words(sizes)
        })
    }

    /// Of a lower triangle.
    pub fn eigh(self, a: &Stack, values: &Stack, vectors: Option<Stack>) -> Result<()> {
        let [n, _] = a.sizes();
        let (places, rows) = (n.next_multiple_of(2), if vectors.is_some() { n } else { 0 });
        let area = area_of([places, places + 2]) + area_of([rows, places]);
        let groups = Groups::of_matrices(self, [n, places / 2], area);
        let updates = SWEEPS * (n as f64).powi(2) * (n + rows) as f64;
        if groups.are_slower(Cost { updates, library: 100 + 10 * n }) {
            let copy = self.copied(a)?;
            self.transfer(&self.syevd(&copy, vectors.is_some())?, values)?;
            return vectors.map_or(Ok(()), |vectors| self.transfer(&copy, &vectors));
        }
        groups.launch(kernel!("eigen", "group", "jacobi"), |arguments| {
            let stacks = [a, values, &vectors.unwrap_or_else(Stack::absent)];
            arguments.stacks(stacks).status(self).words([n, rows])
        })
    }

    /// Of any square matrix. Only cuSOLVER has it.
    pub fn eig(self, a: &Stack, values: &Stack, vectors: Option<Stack>) -> Result<()> {
        let (sizes @ [n, _], complex) = (a.sizes(), Self { dtype: self.dtype.complex(), ..self });
        let found = vectors.as_ref().map(|_| self.columns(sizes)).transpose()?;
        let own = complex.columns([n, 1])?;
        self.geev(&self.copied(a)?, &own, found.as_ref())?;
        self.transfer(&own, values)?;
        let (Some(found), Some(vectors)) = (found, vectors) else { return Ok(()) };
        let groups = Groups::of_lines(complex, self.count * n, n.min(1024));
        groups.launch(kernel!("eigenvectors", "group"), |arguments| {
            arguments
                .stacks([&own, &found, &vectors])
                .words([n, usize::from(!self.dtype.is_complex())])
        })
    }

    /// The vectors are U and V, whose shapes say whether they are thin or full.
    pub fn svd(self, a: &Stack, values: &Stack, vectors: Option<[Stack; 2]>) -> Result<()> {
        let [m, n] = a.sizes();
        if m < n {
            return self.svd(&a.adjoint(), values, vectors.map(|[u, v]| [v, u]));
        }
        if n == 0 {
            let Some([u, _]) = vectors else { return Ok(()) };
            return self.transfer(&Stack::identity(self.count, u.sizes()), &u);
        }
        if m >= 2 * n && m > 32 {
            return self.tall_svd(a, values, vectors);
        }
        let rows = if vectors.is_some() { n } else { 0 };
        let groups = Groups::of_matrices(self, [m, n.div_ceil(2)], area_of([m + rows, n]) + 2 * n);
        let updates = SWEEPS * (n as f64).powi(2) * (2 * m + rows) as f64;
        if groups.are_slower(Cost { updates, library: 2000 + 30 * n }) {
            return self.library_svd(a, values, vectors);
        }
        let (turned, none) = (self.columns([m, rows])?, Stack::absent());
        groups.launch(kernel!("singular", "group", "jacobi"), |arguments| {
            let v = vectors.as_ref().map_or(&none, |[_, v]| v);
            arguments.stacks([a, values, &turned, v]).status(self).words([m, n, rows])
        })?;
        // This scales the turned columns to length 1, and finds others for those that are zero.
        vectors.map_or(Ok(()), |[u, _]| self.qr_by_groups([&turned, &u, &none], true))
    }

    /// Decomposes the triangle of the QR factors.
    fn tall_svd(self, a: &Stack, values: &Stack, vectors: Option<[Stack; 2]>) -> Result<()> {
        let [m, n] = a.sizes();
        let width = vectors.as_ref().map_or(0, |[u, _]| u.sizes()[1]);
        let (q, r) = (self.columns([m, width])?, self.columns([n, n])?);
        self.qr(a, &q, &r)?;
        let Some([u, v]) = vectors else { return self.svd(&r, values, None) };
        let small = self.columns([n, n])?;
        self.svd(&r, values, Some([small.clone(), v]))?;
        if width > n {
            self.transfer(&q, &u)?;
        }
        self.transfer(&self.product(&q.corner([m, n]), &small)?, &u.corner([m, n]))
    }

    fn library_svd(self, a: &Stack, values: &Stack, vectors: Option<[Stack; 2]>) -> Result<()> {
        let (copy, [m, n]) = (self.copied(a)?, a.sizes());
        let Some([u, v]) = vectors else { return self.transfer(&self.gesvd(&copy, None)?, values) };
        let (left, right) = (self.columns([m, u.sizes()[1]])?, self.columns([n, n])?);
        self.transfer(&self.gesvd(&copy, Some([&left, &right]))?, values)?;
        self.transfer(&left, &u)?;
        self.transfer(&right.adjoint(), &v)
    }
}
