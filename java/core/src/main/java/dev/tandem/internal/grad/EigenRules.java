package dev.tandem.internal.grad;

import static dev.tandem.internal.grad.DecompositionRules.offDiagonal;
import static dev.tandem.internal.grad.DecompositionRules.quotient;
import static dev.tandem.internal.grad.DecompositionRules.scaled;
import static dev.tandem.internal.ops.Precision.adjoint;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.Creation;
import dev.tandem.linalg.Eig;
import dev.tandem.linalg.Linalg;

/** The rules of the eigenvalues and eigenvectors of a matrix that is not defective. */
final class EigenRules {
  private EigenRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.EIG, Saves.RESULTS, EigenRules::eig);
    rules.add(Ops.EIGVALS, Saves.EVERYTHING, EigenRules::eigvals);
  }

  private static void eig(Step step) {
    Tensor values = step.result(0);
    Tensor vectors = step.result(1);
    Tensor turned = adjoint(vectors);
    Tensor ofValues = step.gradient(0);
    Tensor right = ofValues == null ? null : turned.mul(ofValues.expandDims(-1));
    Tensor g = step.gradient(1);
    if (g != null) {
      Tensor gaps = values.expandDims(-2).sub(values.expandDims(-1)).conj();
      Tensor mixed =
          quotient(offDiagonal(turned.mmul(ofDirections(vectors, g))), gaps).mmul(turned);
      right = right == null ? mixed : right.add(mixed);
    }
    if (right != null) {
      step.give(0, Linalg.solve(turned, right));
    }
  }

  /** Passes a gradient through the choice of each vector's length and phase. */
  private static Tensor ofDirections(Tensor vectors, Tensor g) {
    Tensor along = vectors.conj().mul(g).sum(-2);
    Tensor parts = vectors.real();
    Tensor rows = Creation.positions(vectors.device(), vectors.size(-2)).expandDims(-1);
    Tensor ofLargest = along.sub(along.real()).div(parts.max(-2)).expandDims(-2);
    Tensor ofPhase = Tensors.where(rows.eq(parts.argMax(-2).expandDims(-2)), ofLargest, 0.0);
    return g.sub(scaled(vectors, along.real())).sub(ofPhase);
  }

  private static void eigvals(Step step) {
    Eig eig = Linalg.eig(step.input(0));
    Tensor values = step.result();
    // A library may find them in another order this time. Equal ones keep their places.
    Tensor distances = eig.eigenvalues().expandDims(-2).sub(values.expandDims(-1)).abs();
    Tensor slack = values.abs().max(true, -1).mul(Math.sqrt(distances.dtype().epsilon()));
    Tensor own = Creation.positions(values.device(), values.size(-1));
    Tensor stays = distances.diagonal(0, -2, -1).lte(slack);
    Tensor places = Tensors.where(stays, own, distances.argMin(-1));
    Tensor turned = adjoint(eig.eigenvectors().takeAlongAxis(places.expandDims(-2), -1));
    step.give(0, Linalg.solve(turned, turned.mul(step.gradient().expandDims(-1))));
  }
}
