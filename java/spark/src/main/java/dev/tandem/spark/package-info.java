/**
 * Tandem on Apache Spark. {@link dev.tandem.spark.RowTensor} is a tensor whose rows are spread over
 * a cluster, and {@link dev.tandem.spark.TandemTask} serves Spark functions of your own.
 */
@NullMarked
package dev.tandem.spark;

import org.jspecify.annotations.NullMarked;
