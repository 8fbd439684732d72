#include "converter/convert.h"

#include "converter/import/import.h"
#include "converter/passes/passes.h"
#include "converter/quantize/compress.h"
#include "converter/write/write.h"

namespace mote::convert {

Conversion convert(const OnnxModel& model, const Options& options) {
  const auto read_and_simplify = [&](Graph& graph) {
    import_model(model, graph);
    simplify_graph(graph);
  };
  const auto pack_and_write = [](Graph& graph) {
    choose_kernels(graph);
    return write_model(graph);
  };
  return compress({read_and_simplify, pack_and_write}, options);
}

Conversion convert(std::span<const uint8_t> onnx, const Options& options) {
  return convert(read_onnx(onnx, options.external_data), options);
}

}  // namespace mote::convert
