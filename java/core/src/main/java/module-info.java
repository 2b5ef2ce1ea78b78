/** Tensors for the JVM, with NumPy's results, on a native backend. */
// The friends of the internal package are compiled after it, and Kryo has no descriptor.
@SuppressWarnings({"module", "requires-automatic"})
module dev.tandem {
  requires static com.esotericsoftware.kryo;
  requires static java.desktop;
  requires static java.management;
  requires static jdk.jfr;
  requires static org.jspecify;

  exports dev.tandem;
  exports dev.tandem.backend;
  exports dev.tandem.grad;
  exports dev.tandem.io;
  exports dev.tandem.kryo;
  exports dev.tandem.linalg;
  exports dev.tandem.memory;
  exports dev.tandem.nn;
  exports dev.tandem.plot;
  exports dev.tandem.profile;
  exports dev.tandem.random;
  exports dev.tandem.search;
  exports dev.tandem.signal;
  exports dev.tandem.train;
  exports dev.tandem.internal to
      dev.tandem.arrow,
      dev.tandem.junit,
      dev.tandem.kotlin,
      dev.tandem.nd4j,
      dev.tandem.spark;
  exports dev.tandem.internal.lifetime to
      dev.tandem.arrow,
      dev.tandem.junit,
      dev.tandem.kotlin,
      dev.tandem.nd4j,
      dev.tandem.spark;
  exports dev.tandem.internal.grad to
      dev.tandem.spark;
  exports dev.tandem.internal.ops to
      dev.tandem.spark;
  exports dev.tandem.internal.io to
      dev.tandem.spark;
}
