// A libcuda.so.1 of CUDA 11.4, on which no build of perdix can start. It runs no kernel, and only copies.
//
// Its GPU's memory is the host's, at addresses with a bit added, so that reading one directly is a crash. The CUDA
// stream 99 is being captured into its one graph. A replay of that stays queued until somebody has waited for it.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): NVIDIA's names.
long copied_bytes = 0;
long copies = 0;
_Thread_local long contexts = 0;
long pinned_bytes = 0;
long may_pin = 1;
long is_hung = 0;
_Atomic long queued_replays = 0;

// A copy, or with a function a call of that for `to`.
static struct Node {
  void (*function)(void*);
  void* to;
  uintptr_t from;
  size_t bytes;
} graph[4096];
static int nodes = 0;

static void run(struct Node node) {
  if (node.function != NULL) {
    node.function(node.to);
    return;
  }
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*)
  memcpy(node.to, (const void*)(node.from ^ (1ULL << 62)), node.bytes);
  copied_bytes += (long)node.bytes;
  ++copies;
}

static int queue(struct Node node, uintptr_t stream) {
  if (contexts == 0 || nodes == sizeof graph / sizeof node) return 1;
  if (stream == 99) {
    graph[nodes++] = node;
  } else {
    run(node);
  }
  return 0;
}

// The producer's own thread asks about events too, and only one of those who wait runs the replays.
static pthread_mutex_t replaying = PTHREAD_MUTEX_INITIALIZER;

static void replay_and_unlock(void) {
  for (; queued_replays != 0; --queued_replays) {
    for (int i = 0; i < nodes; ++i) run(graph[i]);
  }
  pthread_mutex_unlock(&replaying);
}

void finish_replays(void) {
  pthread_mutex_lock(&replaying);
  replay_and_unlock();
}

long contexts_pushed(void) { return contexts; }
void replay(int times) { queued_replays += times; }

static int give(int* place, int value) {
  *place = value;
  return 0;
}

int cuDriverGetVersion(int* version) { return give(version, 11040); }
int cuDeviceGet(int* device, int ordinal) { return ordinal == 0 ? give(device, 0) : 101; }
int cuCtxGetDevice(int* device) { return contexts != 0 ? give(device, 0) : 201; }
int cuPointerGetAttribute(int* ordinal) { return give(ordinal, 0); }
int cuStreamIsCapturing(uintptr_t stream, int* status) { return give(status, stream == 99); }
int cuStreamGetCaptureInfo(uintptr_t stream, int* status) { return give(status, stream == 99); }
int cuCtxPushCurrent_v2(void) { return ++contexts == 0; }
int cuCtxPopCurrent_v2(void) { return contexts-- == 0; }

int cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t bytes, uintptr_t stream) {
  return queue((struct Node){NULL, to, from, bytes}, stream);
}

int cuLaunchHostFunc(uintptr_t stream, void (*function)(void*), void* data) {
  return queue((struct Node){function, data, 0, 0}, stream);
}

int cuMemHostAlloc(void** memory, size_t bytes) {
  if (!may_pin) return 2;
  *memory = malloc(bytes);
  pinned_bytes += (long)bytes;
  return 0;
}

int cuStreamSynchronize(uintptr_t stream) {
  if (stream == 99) abort();
  finish_replays();
  return 0;
}

// An event is behind the queued replays if the graph records it, or a CUDA stream that has waited for such a one.
enum { kBehindNothing, kInGraph, kWaitedFor };

int cuEventCreate(int** event) { return (*event = calloc(1, sizeof(int))) == NULL; }
int cuEventRecordWithFlags(int* event) { return give(event, kInGraph); }
int cuEventRecord(int* event, uintptr_t stream) { return give(event, stream == 98 ? kWaitedFor : kBehindNothing); }

int cuStreamCreate(uintptr_t* stream) {
  *stream = 98;
  return 0;
}

int cuEventQuery(const int* event) {
  if (*event == kWaitedFor && !is_hung && pthread_mutex_trylock(&replaying) == 0) replay_and_unlock();
  return *event != kBehindNothing && queued_replays != 0 ? 600 : 0;
}

int cuCtxGetCurrent(void) { return 0; }
int cuStreamWaitEvent(void) { return 0; }
int cuStreamDestroy_v2(void) { return 0; }
int cuDevicePrimaryCtxRetain(void) { return 0; }
int cuDevicePrimaryCtxRelease_v2(void) { return 0; }
int cuThreadExchangeStreamCaptureMode(void) { return 0; }
int cuEventDestroy_v2(void) { return 0; }
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
