// Runs a grid, a block at a time, with a fibre for each thread. Blocks, warps and lanes take their
// turns in an order that changes each time, and each runs as far ahead of the others as it may.

#include "grid.h"

#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

constexpr size_t STACK_BYTES = 256 << 10, GUARD_BYTES = 4 << 10;
// Shared memory that nothing has written holds NaNs.
constexpr char UNWRITTEN = -1, GUARD = 0x5a;

// A `cp.async` that has not landed.
struct Copy {
  void* to;
  char bytes[16];
  int group;
};

static struct Fibre {
  void* place[5];
  std::vector<Copy> copies;
  int groups;
} fibres[MOST_THREADS];

static Offer offers[MOST_THREADS];

// Each is a mask of lanes. A lane that is in none has exited.
static struct Warp {
  unsigned ready, meeting, at_barrier;
} warps[MOST_THREADS / WARP];

static struct {
  int line, votes, last_votes;
} barrier;

static void* scheduler[5];
static const Module* running;
static const void* arguments;
alignas(16) static char dynamic_space[MOST_SHARED_BYTES + GUARD_BYTES];
static size_t dynamic_bytes;
static std::minstd_rand chance(setting("DOUBLE_SEED", 1));

static void fail(const char* rule) {
  if (!running->context->failure) running->context->failure = breach(LAUNCH_FAILED, rule);
}

// The compiler's own jumps save no signal mask and few registers, but cannot share a function.
[[gnu::noipa]] static void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] static void swap(void** from, void** to) {
  if (!__builtin_setjmp(from)) jump(to);
}

static void leave() { swap(fibres[runtime.thread.x].place, scheduler); }

static void wait_in(unsigned Warp::*state) {
  warps[runtime.thread.x / WARP].*state |= 1u << runtime.thread.x % WARP;
  leave();
}

[[gnu::noipa]] static void start_fibre(unsigned thread) {
  static char* stacks[MOST_THREADS];
  if (!stacks[thread]) stacks[thread] = (char*)malloc(STACK_BYTES);
  ucontext_t context;
  getcontext(&context);
  // The tops are staggered, or they would all compete for the same lines of the cache.
  context.uc_stack = {stacks[thread], 0, STACK_BYTES - thread % 64 * 320};
  makecontext(&context, [] { for (;; running->kernel(arguments)) leave(); }, 0);
  runtime.thread.x = thread;
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

bool is_shared_row(const void* row) {
  auto lies_in = [=](const char* start, size_t bytes) { return row >= start && (const char*)row + 16 <= start + bytes; };
  return (size_t)row % 16 == 0 && (lies_in(dynamic_space, dynamic_bytes) || lies_in(running->shared.data(), running->shared.size()));
}

static void* reach_global(u64 address, unsigned long bytes, unsigned long alignment) {
  alignas(64) static char nowhere[4096];
  void* host = reach(running->context, address, bytes, alignment);
  if (traffic_floor) count_traffic(address, bytes);
  return host ? host : nowhere;
}

mock::Runtime runtime = {
    {}, {}, {}, {},
    reach_global,
    [](unsigned long bytes) -> void* {
      if (bytes > dynamic_bytes) fail("the launch has the dynamic shared memory that the kernel takes");
      return dynamic_space;
    },
    [](int line, bool vote) {
      if (barrier.line && barrier.line != line) fail("all threads of a block come to the same barrier");
      barrier.line = line, barrier.votes += vote;
      wait_in(&Warp::at_barrier);
      return barrier.last_votes;
    },
    [](mock::Collective what, unsigned mask, u64 word, int lane, int width) {
      Offer& own = offers[runtime.thread.x] = {what, mask, word, lane, width, 0};
      if (!(mask >> runtime.thread.x % WARP & 1)) fail("a lane is in the mask that it gives");
      wait_in(&Warp::meeting);
      return own.result;
    },
    // The copy spoils its target at once, and lands as late as it may.
    [](void* to, u64 from, bool reads) {
      if (!is_shared_row(to)) return fail("the target of cp.async is aligned, and in shared memory");
      Fibre& self = fibres[runtime.thread.x];
      Copy& copy = self.copies.emplace_back(Copy{memset(to, UNWRITTEN, 16), {}, self.groups});
      if (reads) memcpy(copy.bytes, reach_global(from, 16, 16), 16);
    },
    [] { fibres[runtime.thread.x].groups++; },
    [](int pending) {
      Fibre& self = fibres[runtime.thread.x];
      std::erase_if(self.copies, [&](const Copy& copy) { return copy.group < self.groups - pending && memcpy(copy.to, copy.bytes, 16); });
    },
    from_half, to_half};

// Visits each number under `count` once.
template <class Visit> static void in_any_order(unsigned count, Visit visit) {
  u64 at = chance() % count, step = chance() % count;
  while (std::gcd(step, (u64)count) != 1) step++;
  for (unsigned i = 0; i < count && !running->context->failure; i++, at = (at + step) % count) visit(at);
}

// Frees each set of lanes that wait for nothing more: all of their mask that have not exited are at
// the same instruction, with the same mask.
static void settle(Warp& warp, Offer* lanes) {
  unsigned alive = warp.meeting | warp.at_barrier;
  for (unsigned rest = warp.meeting; rest;) {
    const Offer& first = lanes[std::countr_zero(rest)];
    unsigned alike = 0;
    for (unsigned lane = 0; lane < WARP; lane++) alike |= unsigned(lanes[lane].what == first.what && lanes[lane].mask == first.mask) << lane;
    alike &= rest, rest &= ~alike;
    if (alike != (first.mask & alive)) continue;
    if (const char* rule = resolve(lanes, alike)) fail(rule);
    warp.meeting &= ~alike, warp.ready |= alike;
  }
  if (!warp.ready) fail("all lanes of a mask come to the same instruction, with the same mask");
}

// Until each of its lanes has exited or is at a barrier.
static void run_warp(unsigned number) {
  for (Warp& warp = warps[number]; warp.ready && !running->context->failure;) {
    unsigned ready = warp.ready, draw = chance(), lane = draw >> 8, step = draw >> 16 | 1;
    warp.ready = 0;
    for (unsigned i = 0; i < WARP; i++, lane += step) {
      if (!(ready >> lane % WARP & 1)) continue;
      runtime.thread.x = number * WARP + lane % WARP;
      swap(scheduler, fibres[runtime.thread.x].place);
    }
    if (warp.meeting) settle(warp, offers + number * WARP);
  }
}

static void run_block(unsigned threads) {
  unsigned count = (threads + WARP - 1) / WARP;
  if (traffic_floor) empty_cache();
  std::ranges::fill(running->shared, UNWRITTEN);
  memset(dynamic_space, UNWRITTEN, dynamic_bytes);
  for (unsigned thread = 0; thread < threads; thread++) fibres[thread].copies.clear(), fibres[thread].groups = 0;
  for (unsigned i = 0; i < count; i++) warps[i] = {0, 0, ~0u >> (WARP - std::min(WARP, threads - i * WARP))};
  // A barrier does not wait for threads that have exited.
  do {
    barrier = {0, 0, barrier.votes};
    for (unsigned i = 0; i < count; i++) warps[i] = {warps[i].at_barrier, 0, 0};
    in_any_order(count, run_warp);
  } while (barrier.line && !running->context->failure);
}

void run_grid(const Module* module, unsigned blocks, unsigned threads, unsigned shared_bytes, const void* given) {
  static unsigned started = 0;
  while (started < threads) start_fibre(started++);
  running = module, arguments = given, dynamic_bytes = shared_bytes;
  if (!module->is_loaded) fail("a module is loaded while its kernel runs");
  runtime.blocks.x = blocks, runtime.threads.x = threads;
  std::span guard(dynamic_space + shared_bytes, shared_bytes ? GUARD_BYTES : 0);
  std::ranges::fill(guard, GUARD);
  in_any_order(blocks, [=](unsigned block) { runtime.block.x = block, run_block(threads); });
  if (std::ranges::count(guard, GUARD) != std::ssize(guard)) fail("a write is inside the dynamic shared memory");
  // A failure leaves fibres in the middle of the kernel.
  if (module->context->failure) started = 0;
}
