#include "format/contracts/movement.h"
#include "format/movement_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/movement/strided.h"

namespace mote {
namespace {

// Whether a piece adds to the result's length along the axis.
bool has_length(const Tensor& piece, int axis) { return axis < piece.rank && piece.dims[axis] != 0; }

// pieces... -> joined along an axis. A piece with no elements is skipped if it has no length there, or another rank.
bool prepare_concat(Step& step) {
  const auto* params = checked_params(step, kConcat);
  if (params == nullptr) return false;
  const int axis = params->axis();
  const auto weight = [&](int index) {
    return step.in(index).count() != 0 ? 2 : int{has_length(step.in(index), axis)};
  };
  int leader = 0;
  for (int index = 1; index < step.input_count; ++index) {
    if (weight(index) > weight(leader)) leader = index;
  }
  const Tensor& first = step.in(leader);
  if (axis >= first.rank) return step.fail("axis % is out of range for shape %", axis, first);
  Shape shape = first;
  shape.dims[axis] = 0;
  for (int index = 0; index < step.input_count; ++index) {
    if (!step.expect(index, first.type)) return false;
    Tensor piece = step.in(index);
    if (piece.count() == 0 && (piece.rank != first.rank || piece.dims[axis] == 0)) continue;
    shape.dims[axis] += piece.dims[axis];
    piece.dims[axis] = first.dims[axis];
    if (!piece.same_shape(first))
      return step.fail("shapes % and % do not join along axis %", first, step.in(index), axis);
  }
  if (!step.set_output(0, first.type, shape)) return false;
  step.needs.tiles = copy_tiles(step.out());
  return true;
}

bool run_concat(const Step& step, uint32_t begin, uint32_t end) {
  const Tensor& output = step.out();
  const int axis = params_of(step, kConcat).axis();
  const size_t size = size_of(output.type);
  const size_t entry = output.count(axis + 1, output.rank);
  const size_t pitch = entry * static_cast<size_t>(output.dims[axis]);
  const uint64_t rows = output.count(0, axis);
  const auto end_row = static_cast<size_t>(rows * end / step.needs.tiles);
  // Each piece in turn fills its columns of a band of rows, which stays in cache meanwhile.
  const size_t band = 16384 / (pitch * size + 1) + 1;
  for (auto row = static_cast<size_t>(rows * begin / step.needs.tiles); row < end_row; row += band) {
    uint8_t* to = output.as<uint8_t>() + row * pitch * size;
    for (int index = 0; index < step.input_count; ++index) {
      const Tensor& piece = *step.inputs[index];
      if (piece.count() == 0) continue;
      const size_t width = entry * static_cast<size_t>(piece.dims[axis]);
      const Plane plane = {min(band, end_row - row), width, pitch, static_cast<ptrdiff_t>(width), 1};
      copy_plane(to, piece.as<uint8_t>() + row * width * size, plane, size);
      to += width * size;
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(concat, prepare_concat, run_concat);

}  // namespace mote
