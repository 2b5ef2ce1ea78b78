/** Tensors for the JVM, with NumPy's results, on a native backend. */
@SuppressWarnings("module") // The friends of the internal package are compiled after it.
module dev.tandem {
  requires static java.desktop;
  requires static java.management;
  requires static jdk.jfr;
  requires static org.jspecify;

  exports dev.tandem;
  exports dev.tandem.backend;
  exports dev.tandem.io;
  exports dev.tandem.linalg;
  exports dev.tandem.memory;
  exports dev.tandem.nn;
  exports dev.tandem.random;
  exports dev.tandem.search;
  exports dev.tandem.internal to
      dev.tandem.junit,
      dev.tandem.kotlin,
      dev.tandem.nd4j,
      dev.tandem.spark;
  exports dev.tandem.internal.io to
      dev.tandem.spark;
}
