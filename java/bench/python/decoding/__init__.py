"""The race of a language model against llama.cpp."""
