// Random choices for the mutators.
#pragma once

#include <cstdint>
#include <iterator>
#include <limits>
#include <random>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace mote::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  bool one_in(size_t odds) { return below(odds) == 0; }

  // Null when the list is empty.
  template <class List>
  auto* pick(List& list) {
    return std::size(list) == 0 ? nullptr : &list[below(std::size(list))];
  }

  // Moves a number a little, or to where arithmetic tends to break.
  template <class Integer>
  void nudge(Integer& number) {
    static constexpr int64_t kEdges[] = {255,       256,       32767,     65535,      65536,
                                         1 << 30,   INT32_MAX, INT32_MIN, UINT32_MAX, int64_t{1} << 32,
                                         INT64_MAX, INT64_MIN};
    const size_t way = below(4);
    const uint64_t base = way == 0 ? *pick(kEdges) : way == 1 ? below(8) : static_cast<uint64_t>(number);
    number = static_cast<Integer>(base + below(5) - 2);
  }

  void nudge(float& number) {
    using Limits = std::numeric_limits<float>;
    static constexpr float kEdges[] = {0, -1, 0.5f, 3, 1e-30f, 1e9f, -1e30f, Limits::infinity(), Limits::quiet_NaN()};
    number = *pick(kEdges);
  }

  // Changes, drops, adds or swaps an element.
  template <class T>
  void change(std::vector<T>& list) {
    const size_t way = list.empty() ? 0 : below(8);
    if (way == 0) {
      list.push_back(list.empty() ? T() : *pick(list));
    } else if (way == 1) {
      list.erase(list.begin() + below(list.size()));
    } else if (way == 2) {
      std::swap(*pick(list), *pick(list));
    } else {
      nudge(*pick(list));
    }
  }

  // Changes one of the numbers of this type that the bytes hold.
  template <class T>
  void nudge_stored(void* bytes, size_t size) {
    if (size < sizeof(T)) return;
    auto* place = static_cast<uint8_t*>(bytes) + below(size / sizeof(T)) * sizeof(T);
    T number;
    __builtin_memcpy(&number, place, sizeof number);
    nudge(number);
    __builtin_memcpy(place, &number, sizeof number);
  }

 private:
  std::mt19937 random_;
};

}  // namespace mote::fuzz
