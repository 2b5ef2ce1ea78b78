// What modules, the running of a grid and the instructions of a warp share.
#pragma once

#include <span>

#include "mock.h"
#include "runtime.h"

constexpr unsigned WARP = 32, MOST_THREADS = 1024;
// What a block has without asking for more.
constexpr size_t PLAIN_SHARED_BYTES = 48 << 10;

struct Module {
  Context* context;
  void (*kernel)(const void*) = nullptr;
  size_t argument_bytes = 0, most_threads = MOST_THREADS, most_dynamic_bytes = 0;
  std::span<char> shared = {};
  bool is_loaded = true;
  // Its number in a listing.
  u64 number = 0;
};

// A thread's part in a collective instruction.
struct Offer {
  mock::Collective what;
  unsigned mask;
  u64 word;
  int lane, width;
  u64 result;
};

extern mock::Runtime runtime;

void run_grid(const Module* module, unsigned blocks, unsigned threads, unsigned shared_bytes, const void* arguments);
// Whether these 16 bytes are aligned, and in the running block's shared memory.
bool is_shared_row(const void* row);
// Runs the instruction that the lanes in `present` have come to. Gives the rule that they breach, if any.
const char* resolve(Offer* lanes, unsigned present);
