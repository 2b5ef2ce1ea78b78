// A stand-in for NVIDIA's driver, NVRTC and cuBLAS that is harsher than a GPU. Work runs only when
// something waits for it, device addresses are not the host's, and each breach of CUDA's rules is
// counted, printed and refused.
//
// DOUBLE_VERSION and DOUBLE_DEVICES set what the driver reports, and DOUBLE_INIT the code that it
// starts with. DOUBLE_SKIP names calls that do nothing, as if they had been left out of the caller.
// DOUBLE_CAPABILITY and DOUBLE_PROCESSORS describe the first GPU, and DOUBLE_SEED picks the orders
// that threads run in. With DOUBLE_LISTING no work runs: see listing.cpp.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

using u64 = unsigned long long;

enum Code {
  SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, NO_DEVICE = 100,
  INVALID_CONTEXT = 201, NO_BINARY = 209, INVALID_HANDLE = 400, NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700, MISALIGNED_ADDRESS = 716, LAUNCH_FAILED = 719,
  ILLEGAL_STATE = 401, CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED = 901, CAPTURE_WRONG_THREAD = 908,
};

struct Context {
  int device;
  // A sticky error.
  int failure = SUCCESS;
};

struct Graph {
  Context* context;
  std::vector<std::function<void()>> work;
  // A call that a capture forbids spoils it.
  bool is_spoiled = false;
};

struct Stream {
  Context* context;
  std::deque<std::function<void()>> work;
  u64 done = 0;
  // While it is being captured, this takes its work.
  Graph* capture = nullptr;

  u64 queued() const { return done + work.size(); }
  void push(std::function<void()> step);
  void run_until(u64 count);
};

// The order is that of `Driver.Counter` in Java.
enum Counter { BREACHES, WAITS, LAUNCHES, PRODUCTS, COMPILATIONS, ALLOCATIONS, TRAFFIC, PUSHES, CONTEXT_DEPTH, CAPTURES, GRAPH_LAUNCHES, GRAPHS, COUNTERS };

int setting(const char* name, int otherwise);

inline const int CAPABILITIES[] = {setting("DOUBLE_CAPABILITY", 90), 75};
constexpr size_t MOST_SHARED_BYTES = 227 << 10;
inline const size_t SHARED_LIMITS[] = {CAPABILITIES[0] == 90 ? MOST_SHARED_BYTES : CAPABILITIES[0] == 80 ? 163 << 10 : 64 << 10, 64 << 10};

extern std::recursive_mutex everything;
extern long long counters[COUNTERS], free_bytes[2];
// Unless it is 0, kernels' accesses to allocations of at least this many bytes count as traffic.
extern size_t traffic_floor;

int breach(int code, const char* rule);
bool skips(const char* call);
Context* current();
// Checks that a live context is current, and that it is the stream's if there is one.
int admit(const char* call, const Stream* stream = nullptr);
// Checks the rules of capture, for `admit`.
int admit_during_capture(const char* call, const Stream* stream);
// Where the host holds device or shared memory of `context`. Anything else ends the context.
void* reach(Context* context, u64 address, size_t bytes, size_t alignment);
void count_traffic(u64 address, size_t bytes);
void empty_cache();
// The folder that DOUBLE_LISTING names, if any.
extern const char* const listing;
// Gives an image that stands for the kernel.
std::string list_source(const std::string& source, int count, const char** options);
void list_launch(u64 kernel, unsigned blocks, unsigned threads);
float from_half(unsigned short bits);
unsigned short to_half(double value);

#define API extern "C" __attribute__((visibility("default")))
#define LOCKED std::lock_guard<std::recursive_mutex> lock(everything)
#define ENTER(...)                                                       \
  LOCKED;                                                                \
  if (skips(__func__)) return SUCCESS;                                   \
  if (int code = admit(__func__ __VA_OPT__(, ) __VA_ARGS__)) return code
#define REQUIRE(rule, code) \
  if (!(rule)) return breach(code, #rule)
