// Devices, contexts, streams and events, and the tests' controls.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "mock.h"

static const long long MEMORY = getenv("DOUBLE_LISTING") ? 64ll << 30 : 4ll << 30;

std::recursive_mutex everything;
long long counters[COUNTERS], free_bytes[2] = {MEMORY, MEMORY};

static Context primaries[] = {{0}, {1}};
static thread_local std::vector<Context*> stack;
static std::vector<Stream*> streams;
static bool initialised;

struct Event {
  Context* context;
  Stream* stream = nullptr;
  u64 count = 0;
  // When the stream got to it, unless it was made without timing.
  std::shared_ptr<std::chrono::steady_clock::time_point> time = nullptr;
};

int setting(const char* name, int otherwise) {
  const char* value = getenv(name);
  return value ? atoi(value) : otherwise;
}

int breach(int code, const char* rule) {
  counters[BREACHES]++;
  fprintf(stderr, "CUDA mock: breach: %s\n", rule);
  return code;
}

bool skips(const char* call) {
  static const char* skipped = getenv("DOUBLE_SKIP");
  return skipped && strstr(skipped, call);
}

Context* current() { return stack.empty() ? nullptr : stack.back(); }

int admit(const char* call, const Stream* stream) {
  if (!current() || (stream && stream->context != current())) {
    fprintf(stderr, "CUDA mock: in %s\n", call);
    return breach(INVALID_CONTEXT, "the right context is current");
  }
  if (int code = admit_during_capture(call, stream)) return code;
  return current()->failure;
}

void Stream::push(std::function<void()> step) {
  if (listing) return;
  if (capture) return capture->work.push_back(std::move(step));
  work.push_back(std::move(step));
  if (work.size() > 4096) run_until(done + 1);
}

void Stream::run_until(u64 count) {
  while (done < count) {
    auto step = std::move(work.front());
    work.pop_front();
    done++;
    if (!context->failure) step();
  }
}

API int cuDriverGetVersion(int* version) { return *version = setting("DOUBLE_VERSION", 13000), SUCCESS; }

API int cuInit(unsigned flags) {
  REQUIRE(flags == 0, INVALID_VALUE);
  if (int code = setting("DOUBLE_INIT", SUCCESS)) return code;
  initialised = setting("DOUBLE_DEVICES", 2) > 0;
  return initialised ? SUCCESS : NO_DEVICE;
}

// NVIDIA's own NVRTC asks for the driver's cache, and crashes if this function is missing.
API int cuGetExportTable(const void**, const void*) { return NOT_FOUND; }

API int cuDeviceGetCount(int* count) {
  REQUIRE(initialised, NOT_INITIALIZED);
  return *count = setting("DOUBLE_DEVICES", 2), SUCCESS;
}

// A handle is not an ordinal, so that a caller cannot mix them up unnoticed.
constexpr int FIRST_HANDLE = 40;

API int cuDeviceGet(int* handle, int ordinal) { return *handle = FIRST_HANDLE + ordinal, SUCCESS; }
API int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = MEMORY, SUCCESS; }

API int cuDeviceGetName(char* name, int room, int handle) {
  return snprintf(name, room, "Mock %d", handle - FIRST_HANDLE), SUCCESS;
}

API int cuDeviceGetAttribute(int* value, int attribute, int handle) {
  int device = handle - FIRST_HANDLE;
  REQUIRE(device == 0 || device == 1, INVALID_VALUE);
  switch (attribute) {
    case 16: *value = device == 0 ? setting("DOUBLE_PROCESSORS", 2) : 2; break;  // multiprocessors
    case 75: *value = CAPABILITIES[device] / 10; break;
    case 76: *value = CAPABILITIES[device] % 10; break;
    case 89: *value = device == 0; break;  // concurrent managed access
    case 97: *value = SHARED_LIMITS[device]; break;
    default: return breach(INVALID_VALUE, "the attribute is known");
  }
  return SUCCESS;
}

API int cuDevicePrimaryCtxRetain(Context** context, int handle) {
  REQUIRE(handle == FIRST_HANDLE || handle == FIRST_HANDLE + 1, INVALID_VALUE);
  return *context = &primaries[handle - FIRST_HANDLE], SUCCESS;
}

API int cuCtxGetCurrent(Context** context) { return *context = current(), SUCCESS; }

API int cuCtxPushCurrent_v2(Context* context) {
  LOCKED;
  counters[PUSHES]++;
  if (!skips(__func__)) stack.push_back(context);
  return SUCCESS;
}

API int cuCtxPopCurrent_v2(Context** context) {
  LOCKED;
  REQUIRE(!stack.empty(), INVALID_CONTEXT);
  *context = stack.back();
  return stack.pop_back(), SUCCESS;
}

API int cuCtxGetDevice(int* handle) {
  ENTER();
  return *handle = FIRST_HANDLE + current()->device, SUCCESS;
}

API int cuStreamCreate(Stream** stream, unsigned flags) {
  ENTER();
  REQUIRE(flags <= 1, INVALID_VALUE);
  streams.push_back(*stream = new Stream{current(), {}});
  return SUCCESS;
}

API int cuCtxSynchronize() {
  ENTER();
  counters[WAITS]++;
  for (Stream* stream : streams) {
    if (stream->context != current()) continue;
    REQUIRE(!stream->capture, CAPTURE_UNSUPPORTED);
    stream->run_until(stream->queued());
  }
  return current()->failure;
}

API int cuStreamSynchronize(Stream* stream) {
  ENTER(stream);
  counters[WAITS]++;
  stream->run_until(stream->queued());
  return stream->context->failure;
}

API int cuEventCreate(Event** event, unsigned flags) {
  constexpr unsigned DISABLE_TIMING = 2;
  ENTER();
  *event = new Event{current()};
  if (!(flags & DISABLE_TIMING)) (*event)->time = std::make_shared<std::chrono::steady_clock::time_point>();
  return SUCCESS;
}

API int cuEventDestroy_v2(Event* event) {
  ENTER();
  return delete event, SUCCESS;
}

API int cuEventRecord(Event* event, Stream* stream) {
  ENTER(stream);
  REQUIRE(event->context == stream->context, INVALID_HANDLE);
  event->stream = stream;
  if (event->time) stream->push([time = event->time] { *time = std::chrono::steady_clock::now(); });
  return event->count = stream->queued(), SUCCESS;
}

API int cuEventSynchronize(Event* event) {
  ENTER();
  if (event->stream && event->stream->done < event->count) {
    counters[WAITS]++;
    event->stream->run_until(event->count);
  }
  return event->context->failure;
}

API int cuEventElapsedTime(float* milliseconds, Event* from, Event* to) {
  constexpr int NOT_READY = 600;
  ENTER();
  for (Event* event : {from, to}) {
    REQUIRE(event->time && event->stream, INVALID_HANDLE);
    REQUIRE(event->stream->done >= event->count, NOT_READY);
  }
  return *milliseconds = std::chrono::duration<float, std::milli>(*to->time - *from->time).count(), SUCCESS;
}

API int cuStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
  ENTER(stream);
  REQUIRE(flags == 0, INVALID_VALUE);
  if (event->stream) stream->push([recorded = *event] { recorded.stream->run_until(recorded.count); });
  return SUCCESS;
}

API long long Java_dev_tandem_cuda_Driver_count(void*, void*, int counter) {
  LOCKED;
  return counter == CONTEXT_DEPTH ? stack.size() : counters[counter];
}

API void Java_dev_tandem_cuda_Driver_setFreeBytes(void*, void*, int device, long long bytes) {
  LOCKED;
  free_bytes[device] = bytes;
}

API void Java_dev_tandem_cuda_Driver_fail(void*, void*, int device, int code) {
  LOCKED;
  primaries[device].failure = code;
}

API Context* Java_dev_tandem_cuda_Driver_createContext(void*, void*, int device) {
  return new Context{device};
}
