// Greedy non-maximum suppression.
#include "format/contracts/indexing.h"
#include "runtime/core/step.h"
#include "runtime/kernels/indexing/ranking.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  if (!step.expect(kSuppressOverlaps.boxes, Type::kFloat32, 3) ||
      !step.expect(kSuppressOverlaps.scores, Type::kFloat32, 3) ||
      !step.expect_count(kSuppressOverlaps.most, Type::kInt64, 1) || !step.read(kSuppressOverlaps.most) ||
      !step.expect_count(kSuppressOverlaps.overlap, Type::kFloat32, 1) ||
      (step.has(kSuppressOverlaps.threshold) && !step.expect_count(kSuppressOverlaps.threshold, Type::kFloat32, 1))) {
    return false;
  }
  const Tensor& boxes = step.in(kSuppressOverlaps.boxes);
  const Tensor& scores = step.in(kSuppressOverlaps.scores);
  if (boxes.dims[0] != scores.dims[0] || boxes.dims[1] != scores.dims[2] || boxes.dims[2] != 4) {
    return step.fail("boxes % do not go with scores %", boxes, scores);
  }
  Shape shape = scores;
  shape.dims[2] = min(max<int64_t>(*step.in(kSuppressOverlaps.most).as<const int64_t>(), 0), shape.dims[2]);
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(scores.count(0, 2), 1));
  return step.set_output(0, Type::kInt32, shape) && step.reserve(uint64_t{sizeof(Ranked)} * scores.dims[2]);
}

float area(const float* box) { return (box[2] - box[0]) * (box[3] - box[1]); }

bool overlaps(const float* a, const float* b, float limit) {
  const float common[4] = {max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])};
  if (common[2] <= common[0] || common[3] <= common[1]) return false;
  return area(common) / (area(a) + area(b) - area(common)) > limit;
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto box_count = static_cast<uint32_t>(step.in(kSuppressOverlaps.scores).dims[2]);
  const auto most = static_cast<size_t>(step.out().dims[2]);
  const float overlap_limit = *step.in(kSuppressOverlaps.overlap).as<const float>();
  const float* threshold =
      step.has(kSuppressOverlaps.threshold) ? step.in(kSuppressOverlaps.threshold).as<const float>() : nullptr;
  auto* heap = reinterpret_cast<Ranked*>(step.scratch);
  for (size_t tile = begin; tile < end; ++tile) {
    const float* boxes = step.in(kSuppressOverlaps.boxes).as<const float>() +
                         tile / step.in(kSuppressOverlaps.scores).dims[1] * box_count * 4;
    const float* scores = step.in(kSuppressOverlaps.scores).as<const float>() + tile * box_count;
    size_t left = 0;
    for (uint32_t i = 0; i < box_count; ++i) {
      // The index is inverted so that, of equal scores, the earlier box comes first.
      if (threshold == nullptr || scores[i] > *threshold) heap[left++] = {order_key(scores[i]), ~i};
    }
    make_heap(heap, left);
    int32_t* kept = step.out().as<int32_t>() + tile * most;
    size_t count = 0;
    while (left > 0 && count < most) {
      const auto box = static_cast<int32_t>(~heap[0].index);
      --left;
      replace_front(heap, left, heap[left]);
      size_t clear = 0;
      while (clear < count && !overlaps(boxes + 4 * box, boxes + 4 * kept[clear], overlap_limit)) ++clear;
      if (clear == count) kept[count++] = box;
    }
    while (count < most) kept[count++] = -1;
  }
  return true;
}

}  // namespace

MOTE_KERNEL(suppress_overlaps_f32, prepare, run);

}  // namespace mote
