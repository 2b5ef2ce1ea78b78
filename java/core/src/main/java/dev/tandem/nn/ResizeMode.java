package dev.tandem.nn;

/** How {@link Nn#resize} computes a pixel. The conventions are those of PyTorch's interpolate. */
public enum ResizeMode {
  /** The input pixel under the new pixel's upper left corner. */
  NEAREST,
  /** A blend of the four pixels around the new pixel's centre; the images' edges coincide. */
  BILINEAR,
  /** As {@link #BILINEAR}, but it is the centres of the corner pixels that coincide. */
  BILINEAR_ALIGN_CORNERS,
  /** As {@link #BILINEAR}, but widened when shrinking so that every pixel counts, as in Pillow. */
  BILINEAR_ANTIALIASED,
  /** Pillow's bicubic filter. It is sharper, and can overshoot the input's range. */
  BICUBIC_ANTIALIASED
}
