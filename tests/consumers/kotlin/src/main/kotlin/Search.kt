import dev.tandem.DType
import dev.tandem.kotlin.component1
import dev.tandem.kotlin.component2
import dev.tandem.kotlin.get
import dev.tandem.kotlin.plus
import dev.tandem.kotlin.tensorScope
import dev.tandem.random.Rng
import dev.tandem.search.Metric
import dev.tandem.search.Neighbors

fun main() {
    val (_, indices) =
        tensorScope {
            val corpus = Rng.seeded(1).normal(DType.FLOAT32, 1000, 64)
            Neighbors.search(corpus, corpus[42..<44] + 0.01, 1, Metric.COSINE)
        }
    val found = indices.toLongArray().toList()
    check(found == listOf(42L, 43L)) { "found $found" }
    println("Found rows $found")
}
