package dev.tandem.internal.ops;

import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The subscripts of an Einstein sum, checked against its operands. Each axis has one character as
 * its label, and an ellipsis is spelled out in characters that are not letters.
 */
final class Subscripts {
  private static final String ELLIPSIS = "...";
  private static final Pattern TERM = Pattern.compile("[a-zA-Z]*+(\\.\\.\\.)?+[a-zA-Z]*+");

  /** The label of the last axis of an ellipsis. The labels before it count down. */
  private static final char LAST_HIDDEN = '@';

  final List<String> inputs = new ArrayList<>();
  final String output;

  private final String text;
  private final Tensor[] operands;
  private final Map<Character, Long> sizes = new HashMap<>();

  Subscripts(String text, Tensor[] operands) {
    this.text = text;
    this.operands = operands;
    String[] sides = text.replace(" ", "").split("->", 2);
    String[] terms = sides[0].split(",", -1);
    if (terms.length != operands.length) {
      throw invalid("there are subscripts for " + terms.length + " operands");
    }
    int hidden = 0;
    for (int i = 0; i < terms.length; i++) {
      int unnamed = operands[i].rank() - letters(terms[i]).length();
      if (unnamed < 0 || (unnamed > 0 && !terms[i].contains(ELLIPSIS))) {
        throw new ShapeException(
            about("\"" + terms[i] + "\" does not suit rank " + operands[i].rank()));
      }
      hidden = Math.max(hidden, unnamed);
      inputs.add(terms[i].replace(ELLIPSIS, hiddenLabels(unnamed)));
      measure(inputs.get(i), operands[i].shape());
    }
    output = sides.length == 1 ? implicitOutput(hidden) : explicitOutput(sides[1], hidden);
  }

  /** The size of the axes with this label, once those of size 1 are broadcast. */
  long size(char label) {
    return sizes.getOrDefault(label, 1L);
  }

  private String letters(String term) {
    if (!TERM.matcher(term).matches()) {
      throw invalid("\"" + term + "\" is not letters with at most one ellipsis");
    }
    return term.replace(ELLIPSIS, "");
  }

  private static String hiddenLabels(int count) {
    StringBuilder labels = new StringBuilder();
    for (int i = count - 1; i >= 0; i--) {
      labels.append((char) (LAST_HIDDEN - i));
    }
    return labels.toString();
  }

  private void measure(String labels, long[] shape) {
    for (int axis = 0; axis < shape.length; axis++) {
      char label = labels.charAt(axis);
      long own = shape[labels.indexOf(label)];
      long known = own != shape[axis] ? own : size(label);
      if (own != shape[axis] || (own != known && own != 1 && known != 1)) {
        String name = label > LAST_HIDDEN ? "subscript " + label : "an axis of the ellipsis";
        throw new ShapeException(about(name + " has sizes " + known + " and " + shape[axis]));
      }
      sizes.put(label, own == 1 ? known : own);
    }
  }

  /** The ellipsis, and then the letters that appear once, in the order of their codes. */
  private String implicitOutput(int hidden) {
    String all = String.join("", inputs);
    StringBuilder labels = new StringBuilder(hiddenLabels(hidden));
    for (char label = 'A'; label <= 'z'; label++) {
      if (all.indexOf(label) >= 0 && all.indexOf(label) == all.lastIndexOf(label)) {
        labels.append(label);
      }
    }
    return labels.toString();
  }

  private String explicitOutput(String term, int hidden) {
    String letters = letters(term);
    for (int i = 0; i < letters.length(); i++) {
      char label = letters.charAt(i);
      if (!sizes.containsKey(label)) {
        throw invalid("the output's subscript " + label + " is in no operand");
      } else if (letters.indexOf(label) != i) {
        throw invalid("the output repeats subscript " + label);
      }
    }
    if (hidden > 0 && !term.contains(ELLIPSIS)) {
      throw invalid("the output needs an ellipsis for the axes that the operands' stand for");
    }
    return term.replace(ELLIPSIS, hiddenLabels(hidden));
  }

  private IllegalArgumentException invalid(String problem) {
    return new IllegalArgumentException(about(problem));
  }

  private String about(String problem) {
    List<String> shapes = Arrays.stream(operands).map(t -> Arrays.toString(t.shape())).toList();
    return "einsum \"" + text + "\" of " + String.join(", ", shapes) + ": " + problem;
  }
}
