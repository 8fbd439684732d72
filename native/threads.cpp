#include "mote/threads.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include "runtime/core/lanes.h"

namespace mote {
namespace {

// Longer than most gaps between two steps, each of which would otherwise cost a wake-up.
constexpr std::chrono::microseconds kSpinBeforeSleep(300);

class Pool {
 public:
  explicit Pool(uint32_t threads) {
    lanes_.set_threads(threads);
    try {
      for (uint32_t thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
    } catch (const std::exception&) {
      // Those that have started take the lanes of the rest.
      return;
    }
  }

  ~Pool() {
    stopped_ = true;
    wake();
    for (std::thread& helper : helpers_) helper.join();
  }

  uint32_t threads() const { return static_cast<uint32_t>(helpers_.size()) + 1; }

  void run(mote_task task, void* job, uint32_t count) {
    lanes_.post(task, job, count);
    wake();
    lanes_.take_tiles(0);
    const auto start = std::chrono::steady_clock::now();
    while (!lanes_.is_finished()) {
      if (has_spun_enough(start)) std::this_thread::yield();
    }
  }

 private:
  static bool has_spun_enough(std::chrono::steady_clock::time_point start) {
    return std::chrono::steady_clock::now() - start > kSpinBeforeSleep;
  }

  void wake() {
    ++generation_;
    generation_.notify_all();
  }

  void help(uint32_t thread) {
    for (int32_t seen = generation_; !stopped_; seen = generation_) {
      lanes_.take_tiles(thread);
      const auto start = std::chrono::steady_clock::now();
      while (generation_ == seen && !has_spun_enough(start)) continue;
      generation_.wait(seen);
    }
  }

  Lanes lanes_;
  std::atomic<int32_t> generation_ = 0;
  std::atomic<bool> stopped_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace
}  // namespace mote

void mote_start_threads(mote_options* options, uint32_t threads) {
  auto* pool = threads > 1 ? new (std::nothrow) mote::Pool(std::min(threads, mote::Lanes::kMaxThreads)) : nullptr;
  options->threads = pool != nullptr ? pool->threads() : 1;
  options->pool = pool;
  options->parallel_for = [](void* own, mote_task task, void* job, uint32_t count) {
    static_cast<mote::Pool*>(own)->run(task, job, count);
  };
}

void mote_stop_threads(mote_options* options) {
  delete static_cast<mote::Pool*>(options->pool);
  options->threads = 1;
  options->pool = nullptr;
}
