#include "converter/convert.h"

#include "converter/bands/fit.h"
#include "converter/bands/stream.h"
#include "converter/import/import.h"
#include "converter/passes/passes.h"
#include "converter/passes/state.h"
#include "converter/quantize/compress.h"

namespace mote::convert {

Conversion convert(const OnnxModel& model, const Options& options) {
  const Compression compression = choose_compression(model, options);
  Graph graph(options);
  import_model(model, graph);
  keep_state(graph);
  simplify_graph(graph);
  Report report = compress(graph, compression);
  choose_kernels(graph);
  if (compression.calibration) list_float_nodes(graph, report.kept);
  report.notes = stream_inputs(graph);
  return {write_within_arena(graph), std::move(report)};
}

Conversion convert(std::span<const uint8_t> onnx, const Options& options) {
  return convert(read_onnx(onnx, options.external_data), options);
}

}  // namespace mote::convert
