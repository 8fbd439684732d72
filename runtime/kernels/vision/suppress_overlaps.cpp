// Greedy non-maximum suppression.
#include "format/contracts/indexing.h"
#include "runtime/core/step.h"
#include "runtime/kernels/indexing/tournament.h"

namespace mote {
namespace {

// Four boxes, a lane each.
struct Boxes {
  F32x4 area() const { return (bottom - top) * (right - left); }

  F32x4 top, left, bottom, right;
};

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
  return step.set_output(0, Type::kInt32, shape) &&
         step.reserve(ceil_div<uint64_t>(shape.dims[2], kLanes) * sizeof(Boxes)) &&
         step.reserve(Tournament::scratch_bytes(scores.dims[2]));
}

// Whether a box, which fills every lane, overlaps any of the `count` kept by more than the limit.
bool overlaps(const Boxes box, const Boxes* kept, size_t count, float limit) {
  const F32x4 area = box.area();
  for (const Boxes* end = kept + ceil_div(count, kLanes); kept != end; ++kept) {
    const Boxes common = {at_least(box.top, kept->top), at_least(box.left, kept->left),
                          at_most(box.bottom, kept->bottom), at_most(box.right, kept->right)};
    const I32x4 meets = (common.bottom > common.top) & (common.right > common.left);
    if (any_lane(meets & (common.area() / (area + kept->area() - common.area()) > limit))) return true;
  }
  return false;
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto box_count = static_cast<uint32_t>(step.in(kSuppressOverlaps.scores).dims[2]);
  const auto most = static_cast<size_t>(step.out().dims[2]);
  const float overlap_limit = *step.in(kSuppressOverlaps.overlap).as<const float>();
  const float* threshold =
      step.has(kSuppressOverlaps.threshold) ? step.in(kSuppressOverlaps.threshold).as<const float>() : nullptr;
  auto* kept_boxes = reinterpret_cast<Boxes*>(step.scratch);
  Tournament tournament(step.scratch + ceil_div(most, kLanes) * sizeof(Boxes), box_count);
  for (size_t tile = begin; tile < end; ++tile) {
    const float* boxes = step.in(kSuppressOverlaps.boxes).as<const float>() +
                         tile / step.in(kSuppressOverlaps.scores).dims[1] * box_count * 4;
    const float* scores = step.in(kSuppressOverlaps.scores).as<const float>() + tile * box_count;
    tournament.enter(scores, true, threshold);
    int32_t* kept = step.out().as<int32_t>() + tile * most;
    size_t count = 0;
    while (count < most) {
      const int32_t index = tournament.take();
      if (index < 0) break;
      const float* corners = boxes + size_t{4} * static_cast<size_t>(index);
      const Boxes box = {splat(corners[0]), splat(corners[1]), splat(corners[2]), splat(corners[3])};
      if (overlaps(box, kept_boxes, count, overlap_limit)) continue;
      // A box fills the lanes after its own too, which does no harm until others take them.
      Boxes& group = kept_boxes[count / kLanes];
      const I32x4 is_free = I32x4{0, 1, 2, 3} >= static_cast<int32_t>(count % kLanes);
      group = {select(is_free, box.top, group.top), select(is_free, box.left, group.left),
               select(is_free, box.bottom, group.bottom), select(is_free, box.right, group.right)};
      kept[count++] = index;
    }
    while (count < most) kept[count++] = -1;
  }
  return true;
}

}  // namespace

MOTE_KERNEL(suppress_overlaps_f32, prepare, run);

}  // namespace mote
