package dev.tandem.examples.text;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How a family of models marks a question and its answer. A chat template is a program in Jinja, so
 * it is only searched for each family's mark.
 */
record ChatFormat(String mark, String before, String after, String end) {
  private static final List<ChatFormat> KNOWN =
      List.of(
          new ChatFormat(
              "<|im_start|>",
              "<|im_start|>user\n",
              "<|im_end|>\n<|im_start|>assistant\n",
              "<|im_end|>"),
          new ChatFormat(
              "<|start_header_id|>",
              "<|start_header_id|>user<|end_header_id|>\n\n",
              "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
              "<|eot_id|>"),
          new ChatFormat("<|user|>", "<|user|>\n", "</s>\n<|assistant|>\n", "</s>"),
          new ChatFormat("[INST]", "[INST] ", " [/INST]", "</s>"));

  /** A model without a known template continues the text. */
  static final ChatFormat PLAIN = new ChatFormat("", "", "", "");

  /** A system message that is spelt out in the template. */
  private static final Pattern SYSTEM =
      Pattern.compile("<\\|im_start\\|>system\n[^'\"{<]+<\\|im_end\\|>\n");

  static ChatFormat of(String template) {
    ChatFormat known =
        KNOWN.stream().filter(format -> template.contains(format.mark)).findFirst().orElse(PLAIN);
    Matcher system = SYSTEM.matcher(template.replace("\\n", "\n"));
    return system.find()
        ? new ChatFormat(known.mark, system.group() + known.before, known.after, known.end)
        : known;
  }

  String prompt(String question) {
    return before + question + after;
  }
}
