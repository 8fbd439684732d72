#include "runtime/core/planner.h"

#include "runtime/core/tensor.h"

namespace mote {
namespace {

constexpr uint64_t kUnplaced = ~uint64_t{0};

using Precedes = bool (*)(const Buffer& a, const Buffer& b);

// Heapsort, which needs neither recursion nor memory.
void sort(uint32_t* order, uint32_t count, const Buffer* buffers, Precedes precedes) {
  for (uint32_t unbuilt = count / 2, end = count; end > 1;) {
    uint32_t hole = 0;
    uint32_t sinking = 0;
    if (unbuilt > 0) {
      hole = --unbuilt;
      sinking = order[hole];
    } else {
      sinking = order[--end];
      order[end] = order[0];
    }
    for (uint32_t child = 2 * hole + 1; child < end; child = 2 * hole + 1) {
      if (child + 1 < end && precedes(buffers[order[child]], buffers[order[child + 1]])) ++child;
      if (!precedes(buffers[sinking], buffers[order[child]])) break;
      order[hole] = order[child];
      hole = child;
    }
    order[hole] = sinking;
  }
}

// The buffers, being sorted by `first`, form a search tree in which each range's middle is its root. With the latest
// `last` under each root, finding what overlaps a buffer costs in proportion to what is found.
struct IntervalTree {
  uint32_t build(uint32_t begin, uint32_t end) const {
    if (begin == end) return 0;
    const uint32_t root = begin + (end - begin) / 2;
    return latest[root] = max(buffers[root].last, max(build(begin, root), build(root + 1, end)));
  }

  // Lists the placed buffers that overlap `query`, and gives up once it has met kMostNeighbours, placed or not.
  uint32_t* find_placed(const Buffer& query, uint32_t begin, uint32_t end, uint32_t* found) {
    while (begin != end && met < kMostNeighbours) {
      const uint32_t root = begin + (end - begin) / 2;
      if (latest[root] < query.first) break;
      found = find_placed(query, begin, root, found);
      const Buffer& buffer = buffers[root];
      if (buffer.first > query.last) break;
      if (buffer.last >= query.first) {
        ++met;
        if (buffer.offset != kUnplaced) *found++ = root;
      }
      begin = root + 1;
    }
    return found;
  }

  const Buffer* buffers;
  uint32_t* latest;
  uint32_t met = 0;
};

}  // namespace

uint64_t place_buffers(Buffer* buffers, uint32_t count, uint32_t* work) {
  uint32_t* by_size = work;
  uint32_t* neighbours = by_size + count;
  IntervalTree tree{buffers, neighbours + count};
  tree.build(0, count);
  for (uint32_t index = 0; index < count; ++index) {
    buffers[index].offset = kUnplaced;
    by_size[index] = index;
  }
  // A tensor that is used up from its start goes after one that grows as large, which can then start below it.
  sort(by_size, count, buffers, [](const Buffer& a, const Buffer& b) {
    const uint64_t first = a.bytes >> a.is_divided;
    const uint64_t second = b.bytes >> b.is_divided;
    return first != second ? first > second : &a < &b;
  });

  uint64_t total = 0;
  for (uint32_t index = 0; index < count; ++index) {
    Buffer* buffer = &buffers[by_size[index]];
    if (buffer->offset != kUnplaced) continue;
    // Goes round the group until every member fits at one start.
    uint64_t start = 0;
    const Buffer* last_moved = buffer;
    do {
      tree.met = 0;
      const auto found = static_cast<uint32_t>(tree.find_placed(*buffer, 0, count, neighbours) - neighbours);
      if (tree.met >= kMostNeighbours) {
        start = total;
        break;
      }
      sort(neighbours, found, buffers, [](const Buffer& a, const Buffer& b) { return a.offset < b.offset; });
      for (uint32_t next = 0; next < found; ++next) {
        const Buffer& neighbour = buffers[neighbours[next]];
        if (start + buffer->shift + buffer->bytes <= neighbour.offset) break;
        if (start + buffer->shift >= neighbour.offset + neighbour.bytes) continue;
        start = round_up<uint64_t>(neighbour.offset + neighbour.bytes - buffer->shift, 16);
        last_moved = buffer;
      }
      buffer += buffer->to_next;
    } while (buffer != last_moved);
    for (; buffer->offset == kUnplaced; buffer += buffer->to_next) {
      buffer->offset = start + buffer->shift;
      total = max(total, buffer->offset + buffer->bytes);
    }
  }
  return total;
}

}  // namespace mote
