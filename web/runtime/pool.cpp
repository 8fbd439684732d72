// The thread pool behind mote_options.parallel_for. An instance runs one model, so it has one pool.
//
// The caller waits for its helpers by spinning, since a page's main thread may not block.
#include <atomic>

#include "runtime/core/lanes.h"

namespace {

// A few hundred microseconds: longer than most gaps between two steps, each of which would otherwise cost a wake-up.
constexpr uint32_t kSpinsBeforeSleep = 1 << 19;

struct Pool {
  mote::Lanes lanes;
  std::atomic<int32_t> generation;
  std::atomic<uint32_t> sleepers;
  std::atomic<bool> stopped;
  alignas(mote::Lanes::kCacheLine) std::atomic<bool> failed;
};

constinit Pool pool{};

int32_t* generation_address() { return reinterpret_cast<int32_t*>(&pool.generation); }

void wake_helpers() {
  ++pool.generation;
  if (pool.sleepers != 0) __builtin_wasm_memory_atomic_notify(generation_address(), UINT32_MAX);
}

[[gnu::noinline]] void await_change(int32_t seen) {
  for (uint32_t spin = 0; spin < kSpinsBeforeSleep; ++spin) {
    if (pool.generation != seen) return;
  }
  ++pool.sleepers;
  __builtin_wasm_memory_atomic_wait32(generation_address(), seen, -1);
  --pool.sleepers;
}

void parallel_for(void*, mote_task task, void* job, uint32_t count) {
  pool.lanes.post(task, job, count);
  wake_helpers();
  pool.lanes.take_tiles(0);
  while (!pool.lanes.is_finished()) {
    if (pool.failed) __builtin_trap();
  }
}

}  // namespace

extern "C" {

[[clang::export_name("mote_pool_start")]] mote_parallel_for mote_pool_start(uint32_t threads) {
  pool.lanes.set_threads(threads);
  return parallel_for;
}

// A helper thread's whole life.
[[clang::export_name("mote_pool_work")]] void mote_pool_work(uint32_t thread) {
  for (;;) {
    const int32_t seen = pool.generation;
    if (pool.stopped) return;
    pool.lanes.take_tiles(thread);
    await_change(seen);
  }
}

// A helper has trapped, and will never finish its claim.
[[clang::export_name("mote_pool_fail")]] void mote_pool_fail() { pool.failed = true; }

[[clang::export_name("mote_pool_stop")]] void mote_pool_stop() {
  pool.stopped = true;
  wake_helpers();
}

}  // extern "C"
