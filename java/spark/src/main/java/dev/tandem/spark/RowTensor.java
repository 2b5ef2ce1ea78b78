package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.Internals;
import dev.tandem.nn.Layer;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.api.java.function.Function0;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.api.java.function.Function3;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/**
 * A tensor whose rows, along axis 0, are spread over the partitions of a Spark job.
 *
 * <p>Like an RDD it is a recipe that lives on the driver. It owns no native memory: a task makes
 * one block of rows native at a time, in a scope of its own. Tensors that its methods return join
 * the caller's scope. A failure in a task arrives as Spark's {@code SparkException}.
 *
 * <p>Each row has an id, which is its number unless it came from an id column.
 */
public final class RowTensor {
  private final SparkSession spark;
  private final JavaRDD<Block> recipe;
  private final Split split;

  /** Null until a job has shown what a function makes of the rows. */
  private volatile @Nullable Form form;

  private volatile @Nullable JavaRDD<StoredBlock> stored;

  private RowTensor(SparkSession spark, JavaRDD<Block> recipe, Split split, @Nullable Form form) {
    this.spark = spark;
    this.recipe = recipe;
    this.split = split;
    this.form = form;
  }

  private RowTensor(SparkSession spark, Rows rows) {
    this(spark, rows.blocks(), rows.split(), rows.form());
  }

  /**
   * {@return the rows of npy files, in partitions of at most {@code
   * spark.sql.files.maxPartitionBytes}} Only the headers are read now. A job fails if a file has
   * changed since.
   *
   * @param spark the session to run in
   * @param path a file, a folder of {@code .npy} shards, or a glob, in any store that Hadoop reads.
   *     Shards follow each other by name, with numbers in names compared by value.
   * @throws dev.tandem.io.FormatException if a file is truncated or not npy, or if two differ in
   *     dtype or in any axis but 0
   * @throws IOException if there is no such file, or the store fails
   */
  public static RowTensor readNpy(SparkSession spark, String path) throws IOException {
    return new RowTensor(spark, NpyInput.read(spark, path, null));
  }

  /**
   * {@return the rows of npy files, in a given number of partitions}
   *
   * @param spark the session to run in
   * @param path as for {@link #readNpy(SparkSession, String)}
   * @param partitions at least 1
   * @throws IOException as that method does
   */
  public static RowTensor readNpy(SparkSession spark, String path, int partitions)
      throws IOException {
    return new RowTensor(spark, NpyInput.read(spark, path, partitions));
  }

  /**
   * {@return a copy of a tensor of the driver} It travels with the tasks, so it should be small.
   *
   * @param spark the session to run in
   * @param tensor of rank 1 or more
   * @param partitions at least 1
   */
  public static RowTensor of(SparkSession spark, Tensor tensor, int partitions) {
    return new RowTensor(spark, Rows.of(spark, tensor, partitions));
  }

  /**
   * {@return the matrix of a column, in the dataset's partitions} A job evaluates the dataset once,
   * now, which fixes the rows, their ids and their order. Spark keeps them in memory and on disk
   * for as long as the result, or anything made from it, is reachable. No rows give the shape
   * {@code [0, 0]}.
   *
   * @param dataset any, also one that would give other rows the next time
   * @param column of arrays of floats, doubles or integers, which keep their dtype, or of MLlib
   *     vectors, which give FLOAT64
   * @throws ShapeException if a row is null, holds a null or differs in length, naming the row
   * @throws dev.tandem.DTypeException if the column has another type
   */
  public static RowTensor fromColumn(Dataset<?> dataset, String column) {
    return new RowTensor(dataset.sparkSession(), ColumnInput.read(dataset, column, null));
  }

  /**
   * {@return the matrix of a column, whose rows have ids of your own}
   *
   * @param dataset as for {@link #fromColumn(Dataset, String)}
   * @param column the rows
   * @param idColumn integers without nulls, which {@link #search} and {@link #toDataFrame} give
   *     back
   */
  public static RowTensor fromColumn(Dataset<?> dataset, String column, String idColumn) {
    Objects.requireNonNull(idColumn, "idColumn");
    return new RowTensor(dataset.sparkSession(), ColumnInput.read(dataset, column, idColumn));
  }

  /** {@return the number of rows} */
  public long rowCount() {
    return split.rows();
  }

  /** {@return the number of partitions, empty ones included} */
  public int partitionCount() {
    return split.partitions();
  }

  /**
   * {@return the type of the elements} After {@link #map}, a job computes one block to learn it.
   */
  public DType dtype() {
    return form().dtype();
  }

  /** {@return the size of each axis} After {@link #map}, a job computes one block to learn it. */
  public long[] shape() {
    return form().shape(rowCount());
  }

  /**
   * {@return the rows that a function makes of these, with the same ids} Nothing runs now.
   *
   * @param function gets a block, on the task's device and in a scope of its own, and may overwrite
   *     it. It returns a row for each row, in one dtype and row shape for all blocks. Tensors that
   *     it captures are copied now and again for each task; a {@link BroadcastTensor} is not.
   */
  public RowTensor map(Function<Tensor, Tensor> function) {
    return new RowTensor(spark, blocks().map(new Mapping(function)), split, null);
  }

  /**
   * {@return the product of the rows with a matrix} Nothing is multiplied now.
   *
   * @param matrix of shape {@code [d, m]} or {@code [d]}, open for as long as the result is used
   * @throws ShapeException if {@code d} is not the size of the rows' last axis
   */
  public RowTensor mmul(BroadcastTensor matrix) {
    matrix.checkOpen();
    Rows rows = rows();
    long[] shape = rows.form().shape(rowCount());
    long[] other = matrix.shape();
    if (shape.length < 2
        || other.length < 1
        || other.length > 2
        || shape[shape.length - 1] != other[0]) {
      throw new ShapeException(
          "mmul: rows of shape %s cannot be multiplied by shape %s"
              .formatted(Arrays.toString(shape), Arrays.toString(other)));
    }
    try (Scope scope = Scope.open()) {
      Form product = Form.of(noRows().mmul(Tensors.zeros(matrix.dtype()).broadcastTo(other)));
      Mapping multiply = new Mapping(block -> block.mmul(matrix.value()));
      return new RowTensor(spark, rows.blocks().map(multiply), split, product);
    }
  }

  /**
   * {@return one tensor that sums up all rows} Summaries are merged in a tree, in the rows' order.
   *
   * @param ofBlock gives the summary of a block, and is called as {@link #map}'s function is. If
   *     there are no rows, it gets one empty block.
   * @param merge gives the summary of an earlier and a later one, and may overwrite both. It must
   *     be associative.
   */
  public Tensor reduce(Function<Tensor, Tensor> ofBlock, Function2<Tensor, Tensor, Tensor> merge) {
    Aggregation own =
        new Reduction(
            Objects.requireNonNull(ofBlock, "ofBlock"), Objects.requireNonNull(merge, "merge"));
    try (Scope scope = Scope.open()) {
      return aggregate(own, 0).get(0).keep();
    }
  }

  /**
   * {@return the mean loss over all rows, and its gradients} The parameters are broadcast, each
   * block is differentiated where it lies, and the results are merged as by {@link #reduce}.
   *
   * @param parameters floating-point tensors of the driver
   * @param loss gets a read-only copy of each parameter, a block, and the INT64 ids of its rows. It
   *     gives the mean loss of those rows, and is called as {@link #map}'s function is.
   * @throws ShapeException if there are no rows
   */
  public Gradients gradients(
      List<Tensor> parameters, Function3<List<Tensor>, Tensor, Tensor, Tensor> loss) {
    Objects.requireNonNull(loss, "loss");
    return gradients(parameters, parameters, MeanGradient.ofTensors(parameters, loss));
  }

  /**
   * {@return the mean loss of a model over all rows, and the gradients of its parameters} What the
   * tasks do to their own models, such as to batch norm's running statistics, stays there.
   *
   * @param model of the driver
   * @param blank makes a model of the same kind for a task, which loads the state of {@code model}
   *     into it, and closes it at the end
   * @param loss gets that model, and the rest as for {@link #gradients(List, Function3)}
   * @throws ShapeException if there are no rows
   */
  public Gradients gradients(
      Layer model, Function0<Layer> blank, Function3<Layer, Tensor, Tensor, Tensor> loss) {
    Map<String, Tensor> state = model.state();
    MeanGradient.Replicator replicator =
        MeanGradient.ofLayer(
            List.copyOf(state.keySet()),
            Objects.requireNonNull(blank, "blank"),
            Objects.requireNonNull(loss, "loss"));
    return gradients(model.parameters(), List.copyOf(state.values()), replicator);
  }

  private Gradients gradients(
      List<Tensor> parameters, List<Tensor> state, MeanGradient.Replicator replicator) {
    needRows("gradients", 1);
    List<Tensor> inputs = MeanGradient.distinct(parameters);
    try (Scope scope = Scope.open();
        BroadcastTensors shared = BroadcastTensors.of(spark, state)) {
      MeanGradient mean = new MeanGradient(shared, replicator, rowCount());
      return MeanGradient.result(inputs, aggregate(mean, MeanGradient.bytes(inputs))).keep();
    }
  }

  /**
   * {@return the sum, mean, variance and extremes of each column, from one pass}
   *
   * @throws ShapeException if there are no rows
   */
  public ColumnStatistics columnStatistics() {
    needRows("columnStatistics", 1);
    try (Scope scope = Scope.open()) {
      double bytes = 4.0 * Double.BYTES * form().real("columnStatistics").rowLength();
      return ColumnStatistics.of(aggregate(Moments.COLUMNS, bytes)).keep();
    }
  }

  /**
   * {@return the transpose of this matrix times the matrix, in FLOAT64} Every product and sum is in
   * FLOAT64 too.
   *
   * @throws ShapeException if the rank is not 2
   */
  public Tensor gram() {
    try (Scope scope = Scope.open()) {
      return aggregate(new Gram(), Gram.bytes(form().real("gram").width("gram"))).get(0).keep();
    }
  }

  /**
   * {@return the sample covariance of each pair of columns, in FLOAT64, from one pass} It divides
   * by one less than the number of rows.
   *
   * @throws ShapeException if the rank is not 2, or there are fewer than 2 rows
   */
  public Tensor covariance() {
    try (Scope scope = Scope.open()) {
      return covariance(moments("covariance")).keep();
    }
  }

  /**
   * {@return the principal components, from one pass} The driver decomposes the covariance.
   *
   * @param k how many, from 1 to the number of columns
   * @throws ShapeException if the rank is not 2, or there are fewer than 2 rows
   * @throws ArithmeticException if the rows hold NaN or infinity
   */
  public Pca pca(int k) {
    long width = form().width("pca");
    if (k < 1 || k > width) {
      throw new IllegalArgumentException(
          "pca: k must be from 1 to the %d columns, not %d".formatted(width, k));
    }
    try (Scope scope = Scope.open()) {
      List<Tensor> moments = moments("pca");
      return Pca.of(moments.get(Moments.SUM).div(rowCount()), covariance(moments), k).keep();
    }
  }

  /**
   * Finds the rows that are nearest to each query, exactly, as {@link Neighbors#search} does.
   *
   * @param queries of shape {@code [q, d]}, or one vector of shape {@code [d]}
   * @param k how many to find for each query, from 0 to the number of rows
   * @param metric what nearness means
   * @return scores and row ids of shape {@code [q, k]}, or {@code [k]} for one vector. The nearest
   *     comes first, a tie goes to the earlier row, and a score of NaN comes last.
   */
  public TopK search(Tensor queries, int k, Metric metric) {
    long width = form().width("search");
    if (queries.rank() < 1 || queries.rank() > 2 || queries.size(-1) != width) {
      throw new ShapeException(
          "search: queries of shape %s do not match rows of %d elements"
              .formatted(Arrays.toString(queries.shape()), width));
    } else if (k < 0 || k > rowCount()) {
      throw new IllegalArgumentException(
          "search: k must be from 0 to the %d rows, not %d".formatted(rowCount(), k));
    }
    Objects.requireNonNull(metric, "metric");
    double bytes = 2.0 * Long.BYTES * k * (queries.rank() == 1 ? 1 : queries.size(0));
    try (Scope scope = Scope.open();
        BroadcastTensor shared = BroadcastTensor.of(spark, queries)) {
      List<Tensor> best = aggregate(new Nearest(shared, k, metric), bytes);
      return Internals.topK(best.get(0), best.get(1)).keep();
    }
  }

  /**
   * {@return all rows as one tensor of the driver} They count against its {@code maxResultSize}.
   */
  public Tensor collect() {
    try (Scope scope = Scope.open()) {
      Tensor all = Tensors.zeros(dtype(), shape());
      for (StoredBlock block : rows().blocks().map(StoredBlock::of).collect()) {
        try (Tensor rows = block.rows.unpack();
            Tensor place = all.get(Index.interval(block.firstRow, block.firstRow + rows.size(0)))) {
          place.assign(rows);
        }
      }
      return all.keep();
    }
  }

  /**
   * {@return this matrix as a column of ids and a column of arrays} No value is rounded: FLOAT32
   * and narrower floats give {@code array<float>}, INT64 {@code array<bigint>}, UINT64 {@code
   * array<decimal(20,0)>}, and any other dtype {@code array<double>}.
   *
   * @param column the name for the rows
   * @param idColumn the name for their ids
   * @throws ShapeException if the rank is not 2
   */
  public Dataset<Row> toDataFrame(String column, String idColumn) {
    return ColumnOutput.arrays(spark, rows(), column, idColumn);
  }

  /**
   * {@return this matrix as a column of ids and a column of MLlib's dense vectors} A task fails at
   * an integer that a double cannot hold.
   *
   * @param column the name for the rows
   * @param idColumn the name for their ids
   * @throws ShapeException if the rank is not 2
   */
  public Dataset<Row> toVectorDataFrame(String column, String idColumn) {
    return ColumnOutput.OfVectors.vectors(spark, rows(), column, idColumn);
  }

  /**
   * Saves the rows, without their ids, as an npy shard for each partition that has any. The shards
   * appear when the job commits, and a job that fails leaves none.
   *
   * @param folder in any store that Hadoop writes
   * @throws java.nio.file.FileAlreadyExistsException if there are files in it
   * @throws IOException if the store fails
   * @throws dev.tandem.DTypeException for bfloat16, which npy lacks
   */
  public void writeNpy(String folder) throws IOException {
    NpyOutput.write(spark, rows(), folder);
  }

  /**
   * {@return the same rows, whose tasks run with a resource profile} So do those of the tensors
   * made from the result. Their threads, budget and device follow it.
   *
   * @param profile as for {@code RDD.withResources}, which local mode does not support
   */
  public RowTensor withResources(ResourceProfile profile) {
    Objects.requireNonNull(profile, "profile");
    // An RDD of its own, since Spark sets the profile in place.
    return new RowTensor(spark, blocks().map(block -> block).withResources(profile), split, form);
  }

  /**
   * Has Spark keep the blocks from the next job on, in its own storage and not in native memory.
   * They serve this tensor, and those made from it after this call.
   *
   * @param level such as {@code StorageLevel.MEMORY_AND_DISK()}
   * @return this tensor
   */
  public synchronized RowTensor persist(StorageLevel level) {
    JavaRDD<StoredBlock> old = stored;
    stored = (old == null ? recipe.map(StoredBlock::of) : old).persist(level);
    return this;
  }

  /**
   * Has Spark drop what {@link #persist} kept, without waiting for that.
   *
   * @return this tensor
   */
  public synchronized RowTensor unpersist() {
    JavaRDD<StoredBlock> old = stored;
    stored = null;
    if (old != null) {
      old.unpersist(false);
    }
    return this;
  }

  /** {@return the rows, the partitions and, if they are known, the rows' dtype and shape} */
  @Override
  public String toString() {
    return "RowTensor(%d rows%s in %d partitions)"
        .formatted(rowCount(), form == null ? "" : " of " + form, partitionCount());
  }

  private JavaRDD<Block> blocks() {
    JavaRDD<StoredBlock> kept = stored;
    return kept == null ? recipe : kept.flatMap(block -> block.toBlocks(BlockSize.ANY).iterator());
  }

  private Form form() {
    Form known = form;
    if (known == null) {
      known = Mapping.probe(blocks(), split);
      form = known;
    }
    return known;
  }

  /** The blocks, each of which fails unless it has the form of the first. */
  private Rows rows() {
    Form known = form();
    return new Rows(
        blocks().map(block -> block.then(rows -> known.check(rows, block))), split, known);
  }

  private Tensor noRows() {
    return Tensors.zeros(dtype(), form().shape(0));
  }

  private List<Tensor> aggregate(Aggregation how, double summaryBytes) {
    return Tree.aggregate(rows().blocks(), how, summaryBytes);
  }

  private List<Tensor> moments(String op) {
    needRows(op, 2);
    return aggregate(Moments.PAIRS, Gram.bytes(form().real(op).width(op)));
  }

  private Tensor covariance(List<Tensor> moments) {
    return moments.get(Moments.PRODUCTS).divi(rowCount() - 1);
  }

  private void needRows(String op, int least) {
    if (rowCount() < least) {
      throw new ShapeException(
          "%s: needs %d or more rows, but there are %d".formatted(op, least, rowCount()));
    }
  }
}
