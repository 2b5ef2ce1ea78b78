@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Complex
import dev.tandem.Histogram
import dev.tandem.Histogram2d
import dev.tandem.Tensor
import dev.tandem.TopK
import dev.tandem.UniqueAll
import dev.tandem.UniqueCounts
import dev.tandem.linalg.Eig
import dev.tandem.linalg.Eigh
import dev.tandem.linalg.Lstsq
import dev.tandem.linalg.Lu
import dev.tandem.linalg.LuFactors
import dev.tandem.linalg.Qr
import dev.tandem.linalg.Slogdet
import dev.tandem.linalg.Svd

// Results destructure in the order of NumPy's tuples: `val (u, s, vh) = Linalg.svd(a)`.

/** [Complex.real]. */
public operator fun Complex.component1(): Double = real

/** [Complex.imag]. */
public operator fun Complex.component2(): Double = imag

/** [TopK.values]. */
public operator fun TopK.component1(): Tensor = values()

/** [TopK.indices]. */
public operator fun TopK.component2(): Tensor = indices()

/** [Histogram.counts]. */
public operator fun Histogram.component1(): Tensor = counts()

/** [Histogram.edges]. */
public operator fun Histogram.component2(): Tensor = edges()

/** [Histogram2d.counts]. */
public operator fun Histogram2d.component1(): Tensor = counts()

/** [Histogram2d.xEdges]. */
public operator fun Histogram2d.component2(): Tensor = xEdges()

/** [Histogram2d.yEdges]. */
public operator fun Histogram2d.component3(): Tensor = yEdges()

/** [UniqueCounts.values]. */
public operator fun UniqueCounts.component1(): Tensor = values()

/** [UniqueCounts.counts]. */
public operator fun UniqueCounts.component2(): Tensor = counts()

/** [UniqueAll.values]. */
public operator fun UniqueAll.component1(): Tensor = values()

/** [UniqueAll.indices]. */
public operator fun UniqueAll.component2(): Tensor = indices()

/** [UniqueAll.inverse]. */
public operator fun UniqueAll.component3(): Tensor = inverse()

/** [UniqueAll.counts]. */
public operator fun UniqueAll.component4(): Tensor = counts()

/** [Eig.eigenvalues]. */
public operator fun Eig.component1(): Tensor = eigenvalues()

/** [Eig.eigenvectors]. */
public operator fun Eig.component2(): Tensor = eigenvectors()

/** [Lu.p]. */
public operator fun Lu.component1(): Tensor = p()

/** [Lu.l]. */
public operator fun Lu.component2(): Tensor = l()

/** [Lu.u]. */
public operator fun Lu.component3(): Tensor = u()

/** [LuFactors.lu]. */
public operator fun LuFactors.component1(): Tensor = lu()

/** [LuFactors.order]. */
public operator fun LuFactors.component2(): Tensor = order()

/** [Qr.q]. */
public operator fun Qr.component1(): Tensor = q()

/** [Qr.r]. */
public operator fun Qr.component2(): Tensor = r()

/** [Svd.u]. */
public operator fun Svd.component1(): Tensor = u()

/** [Svd.s]. */
public operator fun Svd.component2(): Tensor = s()

/** [Svd.vh]. */
public operator fun Svd.component3(): Tensor = vh()

/** [Eigh.eigenvalues]. */
public operator fun Eigh.component1(): Tensor = eigenvalues()

/** [Eigh.eigenvectors]. */
public operator fun Eigh.component2(): Tensor = eigenvectors()

/** [Slogdet.sign]. */
public operator fun Slogdet.component1(): Tensor = sign()

/** [Slogdet.logAbsDet]. */
public operator fun Slogdet.component2(): Tensor = logAbsDet()

/** [Lstsq.solution]. */
public operator fun Lstsq.component1(): Tensor = solution()

/** [Lstsq.residuals]. */
public operator fun Lstsq.component2(): Tensor = residuals()

/** [Lstsq.rank]. */
public operator fun Lstsq.component3(): Tensor = rank()

/** [Lstsq.singularValues]. */
public operator fun Lstsq.component4(): Tensor = singularValues()
