// Allocations and copies.

#include <cstdlib>
#include <map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "mock.h"

// A device address is this bit, which no host address has, a number and an offset.
constexpr u64 DEVICE_BIT = 1ull << 62;
constexpr int OFFSET_BITS = 34;

struct Allocation {
  Context* context;
  char* host;
  size_t bytes;
};

// Numbers are never used again, so a stale address reaches nothing.
static std::vector<Allocation> on_device;
static std::map<u64, Allocation> shared, pinned;

static char* inside(const std::map<u64, Allocation>& all, u64 address, size_t bytes) {
  auto found = all.upper_bound(address);
  if (found == all.begin()) return nullptr;
  --found;
  return address + bytes <= found->first + found->second.bytes ? (char*)address : nullptr;
}

void* reach(Context* context, u64 address, size_t bytes, size_t alignment) {
  u64 number = (address ^ DEVICE_BIT) >> OFFSET_BITS, offset = address & ((1ull << OFFSET_BITS) - 1);
  char* host = nullptr;
  if (number >= on_device.size()) {
    host = inside(shared, address, bytes);
    // With unified addressing, a kernel reaches pinned memory by the host's address.
    if (!host) host = inside(pinned, address, bytes);
  } else if (on_device[number].context == context && offset + bytes <= on_device[number].bytes) {
    host = on_device[number].host + offset;
  }
  if (host && !(address & (alignment - 1))) return host;
  if (!context->failure) {
    context->failure = host ? breach(MISALIGNED_ADDRESS, "an access is aligned")
                            : breach(ILLEGAL_ADDRESS, "an access is inside live memory of its context");
  }
  return nullptr;
}

size_t traffic_floor = 0;

// A GPU moves memory in sectors, and a block finds in the cache those that it has touched.
constexpr u64 SECTOR_BYTES = 32;
static std::unordered_set<u64> touched;

void empty_cache() { touched.clear(); }

void count_traffic(u64 address, size_t bytes) {
  u64 number = (address ^ DEVICE_BIT) >> OFFSET_BITS;
  if (number < on_device.size() && on_device[number].bytes < traffic_floor) return;
  for (u64 sector = address / SECTOR_BYTES; sector * SECTOR_BYTES < address + bytes; sector++) {
    if (touched.insert(sector).second) counters[TRAFFIC] += SECTOR_BYTES;
  }
}

API void Java_dev_tandem_cuda_Driver_countTrafficFrom(void*, void*, long long bytes) {
  LOCKED;
  traffic_floor = bytes;
}

static int allocate(Allocation& made, size_t bytes, bool uses_device) {
  REQUIRE(bytes > 0, INVALID_VALUE);
  long long& room = free_bytes[current()->device];
  if (uses_device && (long long)bytes > room) return OUT_OF_MEMORY;
  made = {current(), (char*)aligned_alloc(256, (bytes + 255) / 256 * 256), bytes};
  if (!made.host) return OUT_OF_MEMORY;
  if (!listing) memset(made.host, 0xa5, bytes);
  room -= uses_device ? bytes : 0;
  counters[ALLOCATIONS]++;
  return SUCCESS;
}

API int cuMemAlloc_v2(u64* address, size_t bytes) {
  ENTER();
  Allocation made;
  if (int code = allocate(made, bytes, true)) return code;
  *address = DEVICE_BIT | (u64)on_device.size() << OFFSET_BITS;
  return on_device.push_back(made), SUCCESS;
}

API int cuMemAllocManaged(u64* address, size_t bytes, unsigned flags) {
  ENTER();
  REQUIRE(flags == 1 || flags == 2, INVALID_VALUE);
  Allocation made;
  if (int code = allocate(made, bytes, true)) return code;
  return shared[*address = (u64)made.host] = made, SUCCESS;
}

API int cuMemHostAlloc(u64* address, size_t bytes, unsigned flags) {
  ENTER();
  REQUIRE(flags < 8, INVALID_VALUE);
  Allocation made;
  if (int code = allocate(made, bytes, false)) return code;
  return pinned[*address = (u64)made.host] = made, SUCCESS;
}

// It does not wait, so queued work that still uses the block faults.
API int cuMemFree_v2(u64 address) {
  ENTER();
  u64 number = (address ^ DEVICE_BIT) >> OFFSET_BITS;
  bool is_start = number < on_device.size() && address << (64 - OFFSET_BITS) == 0;
  REQUIRE(is_start || shared.count(address), INVALID_VALUE);
  Allocation& freed = is_start ? on_device[number] : shared[address];
  REQUIRE(freed.context == current(), INVALID_VALUE);
  free_bytes[current()->device] += freed.bytes;
  free(freed.host);
  freed = {};
  return shared.erase(address), SUCCESS;
}

API int cuMemFreeHost(u64 address) {
  ENTER();
  REQUIRE(pinned.erase(address), INVALID_VALUE);
  return free((void*)address), SUCCESS;
}

// An end of a copy: memory of a context, or pinned memory if there is none.
struct End {
  Context* context;
  u64 address;

  void* find(size_t bytes) const {
    if (context) return reach(context, address, bytes, 1);
    char* host = inside(pinned, address, bytes);
    if (!host) breach(INVALID_VALUE, "the host's side of a queued copy is pinned");
    return host;
  }
};

static long long copies_before_refusal = -1;

API long long Java_dev_tandem_cuda_Driver_refuseCopyAfter(void*, void*, long long copies) {
  LOCKED;
  return std::exchange(copies_before_refusal, copies);
}

static int copy(Stream* stream, End to, End from, size_t bytes) {
  if (copies_before_refusal-- == 0) return INVALID_VALUE;
  REQUIRE(stream && bytes > 0, INVALID_VALUE);
  if (!to.find(bytes) || !from.find(bytes)) return INVALID_VALUE;
  stream->push([=] {
    void *target = to.find(bytes), *source = from.find(bytes);
    if (target && source) memcpy(target, source, bytes);
  });
  return SUCCESS;
}

API int cuMemcpyHtoDAsync_v2(u64 to, u64 from, size_t bytes, Stream* stream) {
  ENTER(stream);
  return copy(stream, {current(), to}, {nullptr, from}, bytes);
}

API int cuMemcpyDtoHAsync_v2(u64 to, u64 from, size_t bytes, Stream* stream) {
  ENTER(stream);
  return copy(stream, {nullptr, to}, {current(), from}, bytes);
}

API int cuMemcpyDtoDAsync_v2(u64 to, u64 from, size_t bytes, Stream* stream) {
  ENTER(stream);
  return copy(stream, {current(), to}, {current(), from}, bytes);
}

API int cuMemcpyPeerAsync(u64 to, Context* target, u64 from, Context* source, size_t bytes, Stream* stream) {
  ENTER(stream);
  return copy(stream, {target, to}, {source, from}, bytes);
}

API int cuMemsetD8Async(u64 to, unsigned char value, size_t bytes, Stream* stream) {
  ENTER(stream);
  REQUIRE(stream && bytes > 0, INVALID_VALUE);
  stream->push([=] {
    if (void* target = reach(stream->context, to, bytes, 1)) memset(target, value, bytes);
  });
  return SUCCESS;
}
