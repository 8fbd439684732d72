// How a pool of threads shares out a job's tiles.
//
// They are dealt into one lane for each thread, so that from step to step a core tends to meet the data that it wrote.
// A thread claims half of what is left of its own lane, again and again, and then of the other lanes. So the caller
// never waits for a helper that is asleep or has not started, only for one that is inside a task.
#pragma once

#include <atomic>

#include "mote/mote.h"

namespace mote {

class Lanes {
 public:
  static constexpr uint32_t kMaxThreads = 32;
  static constexpr size_t kCacheLine = 128;

  void set_threads(uint32_t threads) { threads_ = threads < kMaxThreads ? threads : kMaxThreads; }

  // The job before must be finished.
  void post(mote_task task, void* job, uint32_t count) {
    task_ = task;
    job_ = job;
    unfinished_ = count;
    uint32_t begin = 0;
    for (uint32_t thread = 0; thread < threads_; ++thread) {
      Lane& lane = lanes_[thread];
      lane.end = static_cast<uint32_t>(uint64_t{count} * (thread + 1) / threads_);
      lane.left = lane.end - begin;
      begin = lane.end;
    }
  }

  [[gnu::noinline]] void take_tiles(uint32_t thread) {
    for (uint32_t turn = 0; turn < threads_; ++turn) {
      Lane& lane = lanes_[(thread + turn) % threads_];
      for (uint32_t left = lane.left; left != 0;) {
        const uint32_t kept = left / 2;
        if (!lane.left.compare_exchange_weak(left, kept)) continue;
        task_(job_, thread, lane.end - left, lane.end - kept);
        unfinished_ -= left - kept;
        left = lane.left;
      }
    }
  }

  bool is_finished() const { return unfinished_ == 0; }

 private:
  struct alignas(kCacheLine) Lane {
    // The tiles [end - left, end) are unclaimed.
    std::atomic<uint32_t> left = 0;
    uint32_t end = 0;
  };

  // These two and Lane::end are read only under a claim.
  mote_task task_ = nullptr;
  void* job_ = nullptr;
  uint32_t threads_ = 0;
  alignas(kCacheLine) std::atomic<uint32_t> unfinished_ = 0;
  Lane lanes_[kMaxThreads];
};

}  // namespace mote
