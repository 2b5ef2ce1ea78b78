package dev.tandem.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DeviceException;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  /** The machine has 8 processors. Sizes are in MiB. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          master=yarn                                                    | 1 | 192  | 192
          master=spark://127.0.0.1:1                                     | 1 | 192  | 24
          master=yarn executor.cores=4 executor.memoryOverhead=4g        | 2 | 3904 | 1952
          master=yarn executor.cores=5 executor.memoryOverhead=200       | 2 | 100  | 50
          master=yarn executor.memory=20g                                | 1 | 1856 | 1856
          master=yarn executor.memory=2g executor.memoryOverheadFactor=1 | 1 | 1856 | 1856
          master=yarn executor.minMemoryOverhead=1g                      | 1 | 832  | 832
          master=k8s://x kubernetes.memoryOverheadFactor=2               | 1 | 1856 | 1856
          master=local                                                   | 1 | 192  | 192
          master=local[3,2]                                              | 1 | 192  | 64
          master=local[*]                                                | 4 | 192  | 96
          """)
  void limitsFollowTheOverhead(String settings, int taskCpus, long limit, long share) {
    SparkConf conf = new SparkConf(false);
    for (String setting : settings.split(" ", -1)) {
      String[] parts = setting.split("=", 2);
      conf.set("spark." + parts[0], parts[1]);
    }
    ExecutorLimits limits = ExecutorLimits.of(conf, 8);
    assertThat(limits.bytes()).isEqualTo(limit << 20);
    assertThat(limits.share(taskCpus)).isEqualTo(share << 20);
  }

  @ParameterizedTest
  @CsvSource({"3,,3", "3,'2,3',1", "GPU-b,'GPU-a,GPU-b',1", "1,'GPU-a,GPU-b',1"})
  void anAddressBecomesAnOrdinal(String address, String visible, int ordinal) {
    assertThat(Gpus.ordinal(address, visible)).isEqualTo(ordinal);
  }

  @ParameterizedTest
  @CsvSource({"GPU-a,", "0,'2,3'", "0,''"})
  void anotherGpuIsNeverTakenInstead(String address, String visible) {
    assertThatThrownBy(() -> Gpus.ordinal(address, visible))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("'" + address + "'");
  }
}
