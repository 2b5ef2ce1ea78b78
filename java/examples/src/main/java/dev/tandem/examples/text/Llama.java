package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.examples.text.LlamaWeights.Block;
import dev.tandem.nn.KvCache;
import dev.tandem.nn.Nn;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One conversation with a Llama-style decoder. It runs on the device of its weights. */
public final class Llama implements AutoCloseable {
  /** A long prompt is read in runs of this many tokens, which bounds the activations. */
  private static final int RUN = 512;

  private final LlamaWeights weights;
  private final LlamaConfig config;
  private final List<KvCache> caches;

  /** Starts with no tokens, and with room for the keys and values of {@code capacity}. */
  public Llama(LlamaWeights weights, DType cacheType, long capacity) {
    this.weights = weights;
    config = weights.config();
    caches = weights.blocks.stream().map(block -> KvCache.of(cacheType, capacity)).toList();
  }

  /** Reads more tokens, and returns the logits of the one after them: {@code [vocabulary]}. */
  public Tensor next(long... tokens) {
    int last = (tokens.length - 1) / RUN * RUN;
    for (int start = 0; start < last; start += RUN) {
      read(Arrays.copyOfRange(tokens, start, start + RUN)).close();
    }
    try (Scope scope = Scope.open()) {
      Tensor states = read(Arrays.copyOfRange(tokens, last, tokens.length));
      return logits(states.get(Index.point(-1))).keep();
    }
  }

  /** Reads more tokens, and returns the state after each: {@code [tokens, width]}. */
  public Tensor read(long... tokens) {
    try (Scope scope = Scope.open()) {
      Tensor x = weights.embeddings.rows(Tensors.of(tokens));
      for (int i = 0; i < caches.size(); i++) {
        Block block = weights.blocks.get(i);
        try (Scope half = Scope.open()) {
          x.addi(attention(block, caches.get(i), norm(x, block.attentionNorm())));
        }
        try (Scope half = Scope.open()) {
          x.addi(feedForward(block, norm(x, block.feedNorm())));
        }
      }
      return x.keep();
    }
  }

  /** Returns the logits of the token that follows each state. */
  public Tensor logits(Tensor states) {
    try (Tensor normed = norm(states, weights.norm)) {
      return weights.output.apply(normed);
    }
  }

  private Tensor attention(Block block, KvCache cache, Tensor x) {
    Tensor queries = heads(block.query().apply(x), block.queryNorm());
    Tensor keys = heads(block.key().apply(x), block.keyNorm());
    long position = cache.length();
    cache.append(Nn.rope(keys, config.rope(), position), heads(block.value().apply(x), null));
    Tensor mixed = Nn.attention(Nn.rope(queries, config.rope(), position), cache);
    return block.out().apply(mixed.swapAxes(0, 1).reshape(x.size(0), -1));
  }

  private Tensor feedForward(Block block, Tensor x) {
    return block.down().apply(block.gate().apply(x).silui().muli(block.up().apply(x)));
  }

  /** Splits {@code [tokens, features]} into {@code [heads, tokens, features of a head]}. */
  private Tensor heads(Tensor x, @Nullable Tensor scale) {
    Tensor split = x.reshape(x.size(0), -1, config.headWidth());
    return (scale == null ? split : norm(split, scale)).swapAxes(0, 1);
  }

  private Tensor norm(Tensor x, Tensor scale) {
    return Nn.rmsNorm(x, scale, config.epsilon());
  }

  /** Forgets all but the first tokens. */
  public void truncate(long length) {
    caches.forEach(cache -> cache.truncate(length));
  }

  /** Returns the memory of the keys and values. */
  public long cacheBytes() {
    return caches.stream().mapToLong(KvCache::byteSize).sum();
  }

  /** Frees the keys and values, and not the weights. */
  @Override
  public void close() {
    caches.forEach(KvCache::close);
  }
}
