package dev.tandem.spark;

import dev.tandem.Tandem;
import dev.tandem.internal.Boot;
import dev.tandem.internal.NativeOps;
import dev.tandem.memory.Memory;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;

/**
 * The native memory that an executor has for Tandem, and the cores that share it.
 *
 * @param setting what to raise for more bytes
 */
record ExecutorLimits(long bytes, int cores, String setting) {
  private static final String OVERHEAD = "spark.executor.memoryOverhead";
  private static final String OWN_LIMIT = "tandem.memory.limit";
  private static final String OWN_THREADS = "tandem.threads";

  private static final Pattern LOCAL_THREADS = Pattern.compile("local\\[(\\d+).*");

  /** In local mode, one JVM can see one Spark after another. */
  private static final Map<SparkEnv, ExecutorLimits> IN_FORCE = new WeakHashMap<>();

  private static volatile boolean enforced;

  /** This executor's limits, which the first call puts in force. */
  static ExecutorLimits inForce() {
    synchronized (IN_FORCE) {
      return IN_FORCE.computeIfAbsent(SparkEnv.get(), ExecutorLimits::enforce);
    }
  }

  /** Puts them in force if this JVM is an executor and nothing else. It costs a read after that. */
  static void enforceOnExecutor() {
    if (!enforced) {
      SparkEnv env = SparkEnv.get();
      if (env != null && isExecutor(env)) {
        inForce();
      }
    }
  }

  /** In local mode the process is the driver too, so only the tasks' budgets bind. */
  private static boolean isExecutor(SparkEnv env) {
    return !env.executorId().equals("driver");
  }

  private static ExecutorLimits enforce(SparkEnv env) {
    // An executor's settings are those of its resource profile, where that has any.
    int processors = Runtime.getRuntime().availableProcessors();
    ExecutorLimits limits = of(env.conf(), processors);
    if (System.getProperty(OWN_LIMIT) != null) {
      limits = new ExecutorLimits(Memory.limit(), limits.cores, "-D" + OWN_LIMIT);
    }
    if (isExecutor(env)) {
      Memory.setLimit(limits.bytes);
      if (System.getProperty(OWN_THREADS) == null) {
        Tandem.setThreads(Math.min(limits.cores, processors));
      }
      // Spark would encrypt what it spills, and a mapped file cannot be.
      if (!env.serializerManager().encryptionEnabled()) {
        String folder = env.blockManager().diskBlockManager().localDirs()[0].getPath();
        NativeOps.overflowTo(folder, Runtime.getRuntime().maxMemory());
      }
      enforced = true;
    }
    return limits;
  }

  static ExecutorLimits of(SparkConf conf, int processors) {
    long overhead = overheadMebibytes(conf) << 20;
    long bytes = Math.max(overhead - Boot.JVM_RESERVE, overhead / 2);
    return new ExecutorLimits(bytes, cores(conf, processors), OVERHEAD);
  }

  /** The rule by which Spark sizes an executor's container. */
  private static long overheadMebibytes(SparkConf conf) {
    if (conf.contains(OVERHEAD)) {
      return conf.getSizeAsMb(OVERHEAD);
    }
    double factor =
        conf.getDouble(
            "spark.executor.memoryOverheadFactor",
            conf.getDouble("spark.kubernetes.memoryOverheadFactor", 0.1));
    return Math.max(
        (long) (factor * conf.getSizeAsMb("spark.executor.memory", "1g")),
        conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"));
  }

  private static int cores(SparkConf conf, int processors) {
    String master = conf.get("spark.master", "");
    Matcher threads = LOCAL_THREADS.matcher(master);
    if (threads.matches()) {
      return Integer.parseInt(threads.group(1));
    } else if (master.startsWith("local[*")) {
      return processors;
    } else if (master.equals("local")) {
      return 1;
    }
    // Unless told otherwise, a standalone executor takes its whole worker, and any other one core.
    return conf.getInt("spark.executor.cores", master.startsWith("spark:") ? processors : 1);
  }

  /** An equal part for each of the tasks that can run at once. */
  long share(int taskCpus) {
    return bytes / Math.max(1, cores / taskCpus);
  }
}
