package dev.tandem.arrow;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.BOOL;
import static dev.tandem.DType.COMPLEX64;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Budget;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.hash.ArrowBufHasher;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.junit.jupiter.api.Test;

/** Shapes, dtypes, nulls and refusals. */
class ColumnsTest extends WithArrow {
  private static final Field VARIABLE =
      new Field(
          "x",
          FieldType.nullable(ArrowType.List.INSTANCE),
          List.of(Arrows.listField("item", FLOAT32)));

  @Test
  void emptyShapesComeBack() {
    for (DType dtype : List.of(FLOAT32, BOOL)) {
      for (long[] shape : new long[][] {{0}, {0, 3}, {3, 0}, {0, 2, 3}, {2, 0, 3}}) {
        Tensor empty = Tensors.zeros(dtype, shape);
        assertEqual(empty, Arrows.wrap(vector(empty, "x")));
      }
    }
    assertThat(Arrows.wrap(closedLater(VARIABLE.createVector(allocator))).shape())
        .containsExactly(0, 0);
  }

  @Test
  void booleansOfEveryLengthArePacked() {
    for (int length = 1; length <= 70; length++) {
      Tensor flags = Tensors.arange(INT32, length).remainder(3).eq(0);
      FieldVector vector = vector(flags, "x");
      for (int i = 0; i < length; i++) {
        assertThat(vector.getObject(i)).isEqualTo(i % 3 == 0);
      }
      assertEqual(flags, Arrows.wrap(vector));
    }
  }

  @Test
  void bfloat16BecomesFloat32() {
    Tensor values = Tensors.of(new float[] {1.5f, -0x1p100f});
    assertEqual(values, Arrows.wrap(vector(values.castTo(BFLOAT16), "x")));
  }

  @Test
  void aNullIsNamedByItsIndicesInTheTensor() {
    Tensor zeros = Tensors.zeros(FLOAT32, 50, 4, 2, 3);
    Field nested = Arrows.listField("x", FLOAT32, 4, 2, 3);
    FieldVector lists = closedLater(Arrows.toVector(zeros, allocator, nested));
    child(child(child(lists))).setNull(41 * 24 + 17);
    refuses(lists, "wrap: 'x' has a null at [41, 2, 1, 2]; pass a fill");
    child(lists).setNull(7);
    refuses(lists, "a null at [1, 3];");
    lists.setNull(49);
    refuses(lists, "a null at [49];");

    Field permuted = Arrows.tensorField("x", FLOAT32, new long[] {2, 3, 4}, new int[] {2, 0, 1});
    FieldVector tensors = closedLater(Arrows.toVector(zeros, allocator, permuted));
    child(tensors).setNull(5 * 24 + 12 + 2 * 4 + 3);
    refuses(tensors, "a null at [5, 3, 1, 2];");
    assertThat(Arrows.wrap(tensors, 9).getDouble(5, 3, 1, 2)).isEqualTo(9);
    assertThat(zeros.sum().getDouble()).isZero();
  }

  @Test
  void aFillMustFitAndCopiesOnlyIfItIsUsed() {
    FieldVector integers = vector(Tensors.of(new long[] {1, 2}), "x");
    Tensor shared = Arrows.wrap(integers, 0);
    assertThat(address(shared)).isEqualTo(integers.getDataBufferAddress());
    assertThat(shared.isReadOnly()).isTrue();
    for (double fill : new double[] {Double.NaN, Double.POSITIVE_INFINITY, 0.5, 0x1p63}) {
      assertThatThrownBy(() -> Arrows.wrap(integers, fill))
          .isInstanceOf(DTypeException.class)
          .hasMessage("wrap: int64 cannot hold the fill " + fill);
    }
    integers.setNull(0);
    assertThat(Arrows.wrap(integers, Long.MAX_VALUE - 1).toLongArray())
        .containsExactly(Long.MAX_VALUE - 1, 2);
  }

  @Test
  void aFillOfFloatsIsRoundedButNotOutOfRange() {
    FieldVector halves = vector(Tensors.ones(DType.FLOAT16, 1), "x");
    halves.setNull(0);
    assertThat(Arrows.wrap(halves, -65519).getDouble(0)).isEqualTo(-65504);
    assertThat(Arrows.wrap(halves, 0x1.1p-25).getDouble(0)).isEqualTo(0x1p-24);
    assertThat(Arrows.wrap(halves, Double.NEGATIVE_INFINITY).getDouble(0)).isInfinite();
    assertThatThrownBy(() -> Arrows.wrap(halves, -99999))
        .isInstanceOf(DTypeException.class)
        .hasMessage("wrap: float16 cannot hold the fill -99999");
    for (double fill : new double[] {65520, 0x1p-25}) {
      assertThatThrownBy(() -> Arrows.wrap(halves, fill)).isInstanceOf(DTypeException.class);
    }
    VectorSchemaRoot singles = VectorSchemaRoot.of(vector(Tensors.ones(FLOAT32, 1), "x"));
    for (double fill : new double[] {Double.MAX_VALUE, Double.MIN_VALUE}) {
      assertThatThrownBy(() -> Arrows.stack(singles, fill)).isInstanceOf(DTypeException.class);
    }
  }

  @Test
  void listsThatAreAllNullHaveNoKnownLength() {
    FieldVector lists = closedLater(VARIABLE.createVector(allocator));
    lists.allocateNew();
    lists.setValueCount(2);
    assertThatThrownBy(() -> Arrows.wrap(lists, 0))
        .isInstanceOf(ShapeException.class)
        .hasMessageContaining("the length of the lists in 'x' is unknown");
    VectorSchemaRoot root = VectorSchemaRoot.of(vector(Tensors.ones(FLOAT32, 2), "price"), lists);
    assertThatThrownBy(() -> Arrows.stack(root, Double.NaN)).isInstanceOf(ShapeException.class);
  }

  @Test
  void listsWithOffsetsShareMemoryIfTheyAreOfOneLength() {
    Tensor values = Tensors.arange(FLOAT32, 12).reshape(4, 3);
    ListVector lists = closedLater((ListVector) Arrows.toVector(values, allocator, VARIABLE));
    assertThat(address(Arrows.wrap(lists))).isEqualTo(address(values));
    // The elements that no list has may be null.
    child(lists).setNull(0);
    setOffsets(lists, 2, 4, 6, 8, 10);
    assertEqual(values.ravel().get("2:10").reshape(4, 2), Arrows.wrap(lists));
    setOffsets(lists, 2, 4, 6, 9, 11);
    assertThatThrownBy(() -> Arrows.wrap(lists))
        .isInstanceOf(ShapeException.class)
        .hasMessage("wrap: 'x' has a list of 3 at [2], but the lists before it have 2");
    BitVectorHelper.unsetBit(lists.getValidityBuffer(), 2);
    assertEqual(
        Tensors.of(new float[][] {{2, 3}, {4, 5}, {-1, -1}, {9, 10}}), Arrows.wrap(lists, -1));
  }

  @Test
  void aNullListCostsAFewCopiesHoweverLongTheListsAre() {
    Tensor values = Tensors.ones(FLOAT32, 1000, 384);
    FieldVector lists = closedLater(Arrows.toVector(values, allocator, VARIABLE));
    BitVectorHelper.unsetBit(lists.getValidityBuffer(), 2);
    Budget budget = Budget.of("fill", 3 * 4 * values.length());
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(budget))) {
      assertThat(Arrows.wrap(lists, 0).sum().getDouble()).isEqualTo(999 * 384.0);
    }
  }

  @Test
  void damagedVectorsAreRefused() {
    ListVector lists =
        closedLater(
            (ListVector) Arrows.toVector(Tensors.zeros(FLOAT32, 2, 3), allocator, VARIABLE));
    setOffsets(lists, 0, 4, 8);
    refuses(lists, "lists of 8 elements in all, but only 6");
    setOffsets(lists, -3, 0, 3);
    refuses(lists, "offsets out of order at [0]");

    Float4Vector cut = closedLater(new Float4Vector("x", allocator));
    try (ArrowBuf data = allocator.buffer(8)) {
      cut.loadFieldBuffers(new ArrowFieldNode(1000, 0), List.of(allocator.getEmpty(), data));
    }
    refuses(cut, "a buffer of 8 bytes where 4000 are needed");

    refuses(tensors("{\"shape\":[2,2]}"), "tensors of shape [2, 2] in lists of 6");
    for (String bad :
        List.of(
            "",
            "{",
            "{\"shape\":[-2,-3]}",
            "{\"shape\":[2.5]}",
            "{\"shape\":[2,3],\"permutation\":[1,1]}")) {
      refuses(tensors(bad), "'x' has bad parameters for arrow.fixed_shape_tensor: " + bad);
    }
  }

  @Test
  void otherWritersOfTheExtensionTypeAreUnderstood() {
    String ofRust = "{\"shape\":[2,3],\"dim_names\":null,\"permutations\":%s}";
    assertThat(Arrows.wrap(tensors(ofRust.formatted("null"))).shape()).containsExactly(1, 2, 3);
    FixedSizeListVector storage = tensors(ofRust.formatted("[1,0]"));
    Tensor expected = Tensors.of(new float[] {0, 3, 1, 4, 2, 5}, 1, 3, 2);
    assertEqual(expected, Arrows.wrap(storage));
    assertEqual(expected, Arrows.wrap(new Registered(allocator, storage)));
  }

  @Test
  void otherTypesAreRefused() {
    assertThatThrownBy(() -> Arrows.wrap(closedLater(new VarCharVector("x", allocator))))
        .isInstanceOf(DTypeException.class)
        .hasMessage("wrap: 'x' holds Utf8, not integers, floats or booleans");
    ArrowType.Int index = new ArrowType.Int(32, true);
    FieldType encoded = new FieldType(true, index, new DictionaryEncoding(1, false, index));
    refuses(closedLater(new IntVector("x", encoded, allocator)), "indices into a dictionary");

    assertThatThrownBy(() -> vector(Tensors.zeros(COMPLEX64, 2), "x"))
        .hasMessageContaining("viewAsReal");
    assertThatThrownBy(() -> vector(Tensors.zeros(FLOAT32), "x")).hasMessageContaining("rank 0");
    assertThatThrownBy(() -> vector(Tensors.zeros(FLOAT32, 1).broadcastTo(1 << 16, 1 << 15), "x"))
        .hasMessageContaining("not 2147483648");
    Field field = Arrows.listField("x", FLOAT32, 3, 2);
    assertThatThrownBy(() -> Arrows.toVector(Tensors.zeros(FLOAT64, 1, 3, 2), allocator, field))
        .isInstanceOf(DTypeException.class);
    for (long[] shape : new long[][] {{4}, {4, 3}, {4, 2, 3}, {4, 3, 1}, {4, 3, 2, 1}}) {
      assertThatThrownBy(() -> Arrows.toVector(Tensors.zeros(FLOAT32, shape), allocator, field))
          .isInstanceOf(ShapeException.class)
          .hasMessageContaining("do not fit");
    }
  }

  @Test
  void stackPutsColumnsSideBySide() {
    FieldVector counts = vector(Tensors.of(new int[] {1, 2}), "count");
    FieldVector pairs = vector(Tensors.of(new float[][] {{3, 4}, {5, 6}}), "pair");
    FieldVector flags = vector(Tensors.of(new boolean[] {true, false}), "flag");
    VectorSchemaRoot root = VectorSchemaRoot.of(counts, pairs, flags);
    assertEqual(Tensors.of(new double[][] {{1, 3, 4, 1}, {2, 5, 6, 0}}), Arrows.stack(root));
    assertEqual(
        Tensors.of(new float[][] {{1, 3, 4}, {0, 5, 6}}), Arrows.stack(root, "flag", "pair"));
    Arrows.stack(root, "count").addi(1);
    assertThat(counts.getObject(0)).isEqualTo(1);

    counts.setNull(1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Arrows.stack(root))
        .withMessageStartingWith("stack: 'count' has a null at [1]");
    assertEqual(
        Tensors.of(new double[][] {{3, 4, 1}, {5, 6, Double.NaN}}),
        Arrows.stack(root, Double.NaN, "pair", "count"));
    assertEqual(Tensors.of(new int[][] {{1}, {-1}}), Arrows.stack(root, -1, "count"));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Arrows.stack(root, "size"))
        .withMessage("stack: 0 columns are named 'size' among [count, pair, flag]");
    flags.setValueCount(1);
    assertThatThrownBy(() -> Arrows.stack(root, "flag")).isInstanceOf(ShapeException.class);
  }

  private FieldVector vector(Tensor tensor, String name) {
    return closedLater(Arrows.toVector(tensor, allocator, name));
  }

  /** One list of 0 to 5, with these parameters of the extension type. */
  private FixedSizeListVector tensors(String parameters) {
    Map<String, String> metadata =
        Map.of(
            "ARROW:extension:name",
            "arrow.fixed_shape_tensor",
            "ARROW:extension:metadata",
            parameters);
    FieldType type = new FieldType(true, new ArrowType.FixedSizeList(6), null, metadata);
    FieldVector lists = new Field("x", type, VARIABLE.getChildren()).createVector(allocator);
    vector(Tensors.arange(FLOAT32, 6).reshape(1, 6), "x").makeTransferPair(lists).transfer();
    return closedLater((FixedSizeListVector) lists);
  }

  private static FieldVector child(FieldVector lists) {
    return lists.getChildrenFromFields().get(0);
  }

  private static void setOffsets(ListVector lists, int... offsets) {
    for (int i = 0; i < offsets.length; i++) {
      lists.getOffsetBuffer().setInt(4L * i, offsets[i]);
    }
  }

  private static void refuses(FieldVector vector, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Arrows.wrap(vector))
        .withMessageContaining(message);
  }

  /** What a reader gives if an application has registered the extension type. */
  private static final class Registered extends ExtensionTypeVector<FixedSizeListVector> {
    Registered(BufferAllocator allocator, FixedSizeListVector storage) {
      super(storage.getName(), allocator, storage);
    }

    @Override
    public Object getObject(int index) {
      return getUnderlyingVector().getObject(index);
    }

    @Override
    public int hashCode(int index) {
      return getUnderlyingVector().hashCode(index);
    }

    @Override
    public int hashCode(int index, ArrowBufHasher hasher) {
      return getUnderlyingVector().hashCode(index, hasher);
    }
  }
}
