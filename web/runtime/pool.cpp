// The thread pool behind mote_options.parallel_for. An instance runs one model, so it has one pool.
//
// A job's tiles are dealt into one lane for each thread, so that from step to step a core tends to meet the data that
// it wrote. A thread claims half of what is left of its own lane, again and again, and then of the other lanes. So the
// caller never waits for a helper that is asleep or has not started, only for one that is inside a task. It waits by
// spinning, since a page's main thread may not block.
#include <atomic>

#include "mote/mote.h"

namespace {

constexpr uint32_t kMaxThreads = 32;
constexpr size_t kCacheLine = 128;
// A few hundred microseconds: longer than most gaps between two steps, each of which would otherwise cost a wake-up.
constexpr uint32_t kSpinsBeforeSleep = 1 << 19;

struct alignas(kCacheLine) Lane {
  // The tiles [end - left, end) are unclaimed.
  std::atomic<uint32_t> left;
  uint32_t end;
};

struct Pool {
  // These and Lane::end are read only under a claim, and the next job is not posted until every claim is done.
  mote_task task;
  void* job;
  uint32_t threads;
  alignas(kCacheLine) std::atomic<int32_t> generation;
  std::atomic<uint32_t> sleepers;
  std::atomic<bool> stopped;
  alignas(kCacheLine) std::atomic<uint32_t> unfinished;
  std::atomic<bool> failed;
  Lane lanes[kMaxThreads];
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

[[gnu::noinline]] void take_tiles(uint32_t thread) {
  for (uint32_t turn = 0; turn < pool.threads; ++turn) {
    Lane& lane = pool.lanes[(thread + turn) % pool.threads];
    for (uint32_t left = lane.left; left != 0;) {
      const uint32_t kept = left / 2;
      if (!lane.left.compare_exchange_weak(left, kept)) continue;
      pool.task(pool.job, thread, lane.end - left, lane.end - kept);
      pool.unfinished -= left - kept;
      left = lane.left;
    }
  }
}

void parallel_for(void*, mote_task task, void* job, uint32_t count) {
  pool.task = task;
  pool.job = job;
  pool.unfinished = count;
  uint32_t begin = 0;
  for (uint32_t thread = 0; thread < pool.threads; ++thread) {
    Lane& lane = pool.lanes[thread];
    lane.end = static_cast<uint32_t>(uint64_t{count} * (thread + 1) / pool.threads);
    lane.left = lane.end - begin;
    begin = lane.end;
  }
  wake_helpers();
  take_tiles(0);
  while (pool.unfinished != 0) {
    if (pool.failed) __builtin_trap();
  }
}

}  // namespace

extern "C" {

[[clang::export_name("mote_pool_start")]] mote_parallel_for mote_pool_start(uint32_t threads) {
  pool.threads = threads < kMaxThreads ? threads : kMaxThreads;
  return parallel_for;
}

// A helper thread's whole life.
[[clang::export_name("mote_pool_work")]] void mote_pool_work(uint32_t thread) {
  for (;;) {
    const int32_t seen = pool.generation;
    if (pool.stopped) return;
    take_tiles(thread);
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
