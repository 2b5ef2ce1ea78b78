package dev.tandem.backend;

/** What an {@link OpContext} runs its ops for. */
public enum ExecutionMode {
  /** Not said. Ops run as for inference. */
  UNDEFINED,
  /** An op keeps what a backward pass needs, as intermediate results. */
  TRAIN,
  /** An op gives its outputs alone. */
  INFERENCE
}
