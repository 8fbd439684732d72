#include "runtime/kernels/indexing/ranking.h"

namespace mote {
namespace {

bool is_above(const Ranked& a, const Ranked& b) { return a.key != b.key ? a.key > b.key : a.index > b.index; }

void sink(Ranked* heap, size_t count, size_t hole, Ranked entry) {
  for (size_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
    if (child + 1 < count && is_above(heap[child + 1], heap[child])) ++child;
    if (!is_above(heap[child], entry)) break;
    heap[hole] = heap[child];
  }
  heap[hole] = entry;
}

}  // namespace

void make_heap(Ranked* heap, size_t count) {
  for (size_t parent = count / 2; parent-- > 0;) sink(heap, count, parent, heap[parent]);
}

void replace_front(Ranked* heap, size_t count, Ranked entry) { sink(heap, count, 0, entry); }

const Ranked* sort_by_bytes(Ranked* entries, Ranked* spare, size_t count) {
  uint64_t varying = 0;
  for (size_t i = 0; i < count; ++i) varying |= entries[i].key ^ entries[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((varying >> shift & 0xff) == 0) continue;
    uint32_t starts[257] = {};
    for (size_t i = 0; i < count; ++i) ++starts[(entries[i].key >> shift & 0xff) + 1];
    for (size_t byte = 1; byte < 256; ++byte) starts[byte] += starts[byte - 1];
    for (size_t i = 0; i < count; ++i) spare[starts[entries[i].key >> shift & 0xff]++] = entries[i];
    Ranked* const sorted = spare;
    spare = entries;
    entries = sorted;
  }
  return entries;
}

}  // namespace mote
