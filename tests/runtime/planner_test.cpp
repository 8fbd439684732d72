#include "runtime/core/planner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "runtime/core/heap.h"

namespace mote {
namespace {

uint64_t place(std::vector<Buffer>& buffers) {
  std::vector<uint32_t> work(buffers.size() * kPlannerWordsPerBuffer);
  return place_buffers(buffers.data(), static_cast<uint32_t>(buffers.size()), work.data());
}

TEST(Planner, NeedsNothingForNothing) {
  std::vector<Buffer> none;
  EXPECT_EQ(place(none), 0U);
}

TEST(Planner, AlternatesBetweenTwoPlacesAlongAChain) {
  std::vector<Buffer> chain;
  chain.reserve(50);
  for (uint32_t step = 0; step < 50; ++step) chain.push_back({64, step, step + 1});
  EXPECT_EQ(place(chain), 128U);
}

TEST(Planner, PutsSmallBuffersInTheGapsThatLargeOnesLeave) {
  std::vector<Buffer> buffers = {{160, 0, 1}, {128, 1, 3}, {64, 2, 3}, {96, 2, 3}};
  EXPECT_EQ(place(buffers), 288U);
}

TEST(Planner, LaysAGrowingTensorOverOneThatIsUsedUp) {
  // One loses 64 bytes from its start at each step, and the other gains 48 at its end.
  std::vector<Buffer> buffers = {
      {192, 0, 0, 0, 1, 0}, {128, 1, 1, 0, 2, 64}, {48, 1, 1, 0, 2, 0}, {64, 2, 2, 0, -3, 128}, {96, 2, 2, 0, -2, 0}};
  EXPECT_EQ(place(buffers), 192U);
  EXPECT_EQ(buffers[3].offset, 128U);
  EXPECT_EQ(buffers[4].offset, 0U);
}

TEST(Planner, NeverOverlapsBuffersThatAreNeededTogether) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<Buffer> buffers(1 + random() % 60);
    uint32_t step = 0;
    for (Buffer& buffer : buffers) {
      step += random() % 2;
      buffer = {16 * (random() % 20), step, step + static_cast<uint32_t>(random() % (random() % 8 == 0 ? 40 : 3))};
    }
    // Every other round has groups of three.
    const auto group_of = [&](const Buffer& buffer) { return (&buffer - buffers.data()) / (round % 2 != 0 ? 3 : 1); };
    for (size_t index = 0; round % 2 != 0 && index < buffers.size(); ++index) {
      const bool is_last = index % 3 == 2 || index + 1 == buffers.size();
      buffers[index].to_next = is_last ? -static_cast<int32_t>(index % 3) : 1;
      buffers[index].shift = index % 3 != 0 ? random() % 200 : 0;
    }
    const uint64_t total = place(buffers);
    for (const Buffer& a : buffers) {
      ASSERT_LE(a.offset + a.bytes, total);
      ASSERT_EQ((a.offset - a.shift) % 16, 0U);
      ASSERT_EQ(a.offset - a.shift, (&a)[a.to_next].offset - (&a)[a.to_next].shift);
      for (const Buffer& b : buffers) {
        const bool together = group_of(a) != group_of(b) && a.first <= b.last && b.first <= a.last;
        ASSERT_FALSE(together && std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes));
      }
    }
  }
}

TEST(Planner, ABufferWithTooManyNeighboursGoesAboveThem) {
  // The second lives beside a long chain, and is placed after all of it. A search would put it at 64.
  std::vector<Buffer> buffers = {{1024, 0, 0}, {16, 1, 2 * kMostNeighbours}};
  for (uint32_t step = 1; step < 2 * kMostNeighbours; ++step) buffers.push_back({32, step, step + 1});
  EXPECT_EQ(place(buffers), 1024U + 16);
  EXPECT_EQ(buffers[1].offset, 1024U);
  for (size_t index = 2; index < buffers.size(); ++index) ASSERT_EQ(buffers[index].offset, index % 2 * 32);
}

TEST(Heap, MergesWhatIsGivenBackInAnyOrder) {
  alignas(16) uint8_t memory[256];
  std::vector<int> order = {0, 1, 2, 3};
  do {
    Heap heap;
    heap.add(memory, sizeof memory);
    uint8_t* pieces[4];
    for (uint8_t*& piece : pieces) ASSERT_NE(piece = heap.take(64), nullptr);
    EXPECT_EQ(heap.take(16), nullptr);
    for (const int index : order) heap.give_back(pieces[index], 64);
    EXPECT_EQ(heap.take(256), memory);
    EXPECT_EQ(heap.peak(), 256U);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Heap, JoinsAdjoiningRegionsAndAlignsOthers) {
  alignas(16) uint8_t memory[256];
  Heap heap;
  heap.add(memory + 1, 63);
  EXPECT_EQ(heap.take(64), nullptr);
  heap.add(memory + 64, 16);
  EXPECT_EQ(heap.take(64), memory + 16);
}

}  // namespace
}  // namespace mote
