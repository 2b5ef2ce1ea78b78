package dev.tandem;

import dev.tandem.backend.ShapeInfo;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Owner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * ND4J's tensors along dimensions (TADs): the views that keep some axes, one for each index of the
 * others, last axis fastest. The TADs of a matrix along axis 1 are its rows.
 */
public sealed interface AlongDimensions permits Tensor {
  /**
   * {@return one of the views that {@link #tads} lists}
   *
   * @param index its position in that list; negative values count from the end
   * @param dims the axes that it keeps; none for all
   */
  default Tensor tensorAlongDimension(long index, int... dims) {
    Owner pack = pack(dims);
    try {
      long first = index < 0 ? index + pack.call("tads", NativeOps::getNumberOfTads) : index;
      return views(pack, first, 1).get(0);
    } finally {
      pack.close();
    }
  }

  /**
   * {@return every view that keeps the given axes, each a new owner}
   *
   * @param dims the axes that each keeps; none for all
   */
  default List<Tensor> tads(int... dims) {
    Owner pack = pack(dims);
    try {
      return views(pack, 0, Bulk.arrayLength(pack.call("tads", NativeOps::getNumberOfTads)));
    } finally {
      pack.close();
    }
  }

  private Owner pack(int[] dims) {
    Internals.owner((Tensor) this).handle("tads");
    long[] parent = ShapeInfo.of((Tensor) this).toLongArray();
    return Owner.of(NativeOps.tadOnlyShapeInfo(parent, Layout.widen(dims)));
  }

  private List<Tensor> views(Owner pack, long first, int count) {
    Tensor self = (Tensor) this;
    long[] offsets = new long[count];
    pack.run("tads", handle -> NativeOps.getPrimaryOffsets(handle, first, offsets));
    ShapeInfo info = ShapeInfo.parse(pack.call("tads", NativeOps::getPrimaryShapeInfo));
    Layout each = new Layout(info.shape(), info.strides(), 0);
    List<Tensor> views = new ArrayList<>(count);
    for (long offset : offsets) {
      views.add(Internals.view(self, each.at(self.offset() + offset)));
    }
    return Collections.unmodifiableList(views);
  }
}
