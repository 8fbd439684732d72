#include "converter/quantize/recurrence.h"

#include <algorithm>

#include "converter/passes/matching.h"
#include "converter/quantize/rounding.h"
#include "format/contracts/linear.h"
#include "runtime/product/table.h"

namespace mote::convert {

Values int8_recurrence(const Node& layer) {
  const Array panels = layer.in(kRecurrent.weights).array();
  const auto depth = static_cast<size_t>(panels.dims[1]), columns = static_cast<size_t>(panels.dims[2]);
  std::vector<float> matrix(depth * columns);
  for (size_t index = 0; index < matrix.size(); ++index) {
    const size_t column = index % columns, first = column / kPanelWidth * kPanelWidth;
    const size_t width = std::min(kPanelWidth, columns - first);
    matrix[index] = panels.view<float>()[first * depth + index / columns * width + column - first];
  }
  const Scales scales = int8_column_scales(matrix, columns);
  const std::vector<int8_t> levels = round_weights(matrix, columns, scales, Rounding::kNearest);

  const size_t pitch = int8::weight_pitch(depth), height = pitch + ceil_div(int8::kWeightSlack, columns);
  std::vector<int8_t> rows(height * columns);
  for (size_t index = 0; index < levels.size(); ++index)
    rows[index % columns * pitch + index / columns] = levels[index];
  Node node = layer;
  node.kernel = layer.kernel == &slot::lstm_f32 ? &slot::lstm_i8 : &slot::gru_i8;
  node.inputs.resize(kRecurrent.scales + 1);
  node.inputs[kRecurrent.weights] = constant({1, static_cast<int64_t>(height), panels.dims[2]}, rows);
  node.inputs[kRecurrent.scales] = constant({panels.dims[2]}, scales.values);
  return emit_again(std::move(node));
}

}  // namespace mote::convert
