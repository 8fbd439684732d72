#include "converter/convert.h"

#include "converter/bands/fit.h"
#include "converter/bands/stream.h"
#include "converter/import/import.h"
#include "converter/passes/passes.h"
#include "converter/passes/state.h"
#include "converter/quantize/compress.h"
#include "converter/write/write.h"

namespace mote::convert {

Pieces convert_to_pieces(OnnxModel model, const Options& options, Report& report) {
  const Compression compression = choose_compression(model, options);
  Graph graph(options);
  import_model(std::move(model), graph);
  keep_state(graph);
  simplify_graph(graph);
  report = compress(graph, compression);
  choose_kernels(graph);
  if (compression.calibration) list_float_nodes(graph, report.kept);
  report.notes = stream_inputs(graph);
  if (!options.max_arena && !options.wanted_arena) return write_pieces(graph);
  return {std::make_shared<const Bytes>(write_within_arena(graph))};
}

Conversion convert(OnnxModel model, const Options& options) {
  Conversion conversion;
  conversion.file = whole_file(convert_to_pieces(std::move(model), options, conversion.report));
  return conversion;
}

Conversion convert(std::span<const uint8_t> onnx, const Options& options) {
  return convert(read_onnx(file_in_memory(onnx), options.external_data), options);
}

}  // namespace mote::convert
