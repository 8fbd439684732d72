#include "converter/convert.h"

#include "converter/import/import.h"
#include "converter/passes/passes.h"
#include "converter/write/write.h"

namespace mote::convert {

Conversion convert(const OnnxModel& model, const Options& options) {
  Graph graph(options);
  import_model(model, graph);
  simplify_graph(graph);
  choose_kernels(graph);
  return {write_model(graph), {}};
}

Conversion convert(std::span<const uint8_t> onnx, const Options& options) {
  return convert(read_onnx(onnx, options.external_data), options);
}

}  // namespace mote::convert
