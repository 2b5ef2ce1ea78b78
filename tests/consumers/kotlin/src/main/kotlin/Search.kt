import dev.tandem.DType
import dev.tandem.io.Npz
import dev.tandem.kotlin.component1
import dev.tandem.kotlin.component2
import dev.tandem.kotlin.get
import dev.tandem.kotlin.tensorScope
import dev.tandem.search.Metric
import dev.tandem.search.Neighbors
import java.nio.file.Path

/** Labels each digit after the first 1000 as its nearest among those. NumPy gets 770 right. */
fun main() {
    val hits =
        tensorScope {
            Npz.open(Path.of("digits.npz")).use { digits ->
                val pixels = digits.get("images").reshape(-1, 64).castTo(DType.FLOAT32)
                val labels = digits.get("labels")
                val (_, nearest) = Neighbors.search(pixels[0..<1000], pixels[1000..<1797], 1, Metric.COSINE)
                labels.take(nearest.reshape(-1), 0).eq(labels[1000..<1797])
            }
        }
    val result = "${hits.sum().getLong()} of ${hits.size(0)}"
    check(result == "770 of 797") { result }
    println("$result correct")
}
