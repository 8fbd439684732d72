// The converter as web/src/converter.js calls it. JavaScript pushes byte strings, and each call pops its operands.
// An instance does one conversion.
#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "converter/convert.h"

#define MOTE_EXPORT(name) extern "C" [[clang::export_name(#name)]]
#define MOTE_IMPORT(name) extern "C" [[clang::import_module("host"), clang::import_name(#name)]]

// The files stay in JavaScript's memory. An empty path is the model's own; one that is missing has a negative size.
MOTE_IMPORT(file_size) double host_file_size(const char* path);
MOTE_IMPORT(read) void host_read(const char* path, double offset, uint8_t* into, size_t bytes);
MOTE_IMPORT(progress) void host_progress(const char* stage, double done, double total);
MOTE_IMPORT(output_error) void host_output_error(const char* name, double error);
MOTE_IMPORT(layer_error) void host_layer_error(const char* name, double error);
MOTE_IMPORT(kept) void host_kept(const char* name, const char* reason);
MOTE_IMPORT(note) void host_note(const char* note);
MOTE_IMPORT(succeed) void host_succeed(double file_bytes);
MOTE_IMPORT(write) void host_write(const uint8_t* piece, size_t bytes);
MOTE_IMPORT(fail) void host_fail(mote::convert::ErrorCode code, const char* message);

namespace mote::convert {
namespace {

struct Request {
  std::vector<Bytes> operands;
  Options options;
  std::vector<Sample> samples;
  bool calibrates = false;
};

Request& request() {
  static Request the_request;
  return the_request;
}

Bytes pop() {
  Bytes bytes = std::move(request().operands.back());
  request().operands.pop_back();
  return bytes;
}

std::string pop_text() {
  const Bytes bytes = pop();
  return {bytes.begin(), bytes.end()};
}

Ints pop_ints() {
  const Bytes bytes = pop();
  Ints ints(bytes.size() / sizeof(int64_t));
  std::memcpy(ints.data(), bytes.data(), bytes.size());
  return ints;
}

std::optional<InputFile> host_file(const std::string& path) {
  const double size = host_file_size(path.c_str());
  if (size < 0) return std::nullopt;
  return InputFile{static_cast<uint64_t>(size), [path](uint64_t offset, std::span<uint8_t> into) {
                     host_read(path.c_str(), static_cast<double>(offset), into.data(), into.size());
                   }};
}

// Pops the elements and the shape.
Array pop_array(Type type) {
  Bytes elements = pop();
  return Array::of_bytes(type, pop_ints(), std::move(elements));
}

// The shape of a bare array of `count` elements, where the input leaves at most one dimension open.
Ints infer_dims(const OnnxModel& model, const std::string& name, int64_t count) {
  const auto port = std::ranges::find(model.graph.inputs, name, &OnnxPort::name);
  // Calibration refuses an unknown name in its own words.
  if (port == model.graph.inputs.end()) return {count};
  const Options& options = request().options;
  Ints dims;
  for (const OnnxDim& dim : port->type.shape.value_or(std::vector<OnnxDim>(2))) {
    dims.push_back(options.dims.contains(dim.name) ? options.dims.at(dim.name) : dim.size);
  }
  if (options.shapes.contains(name)) dims = options.shapes.at(name);
  double fixed = 1;
  for (const int64_t size : dims) fixed *= size < 0 ? 1 : static_cast<double>(size);
  const auto open = std::ranges::count(dims, -1);
  const auto rest = open == 1 && fixed > 0 ? static_cast<int64_t>(static_cast<double>(count) / fixed) : 1;
  if (open > 1 || fixed * static_cast<double>(rest) != static_cast<double>(count)) {
    throw Error(ErrorCode::kInvalidInput, text_of("input \"", name, "\" of a calibration sample needs { data, dims }: ",
                                                  count, " values do not settle the shape ", dims));
  }
  std::ranges::replace(dims, int64_t{-1}, rest);
  return dims;
}

Pieces convert_request(Report& report) {
  Options& options = request().options;
  options.on_progress = [](const std::string& stage, size_t done, size_t total) {
    host_progress(stage.c_str(), done, total);
  };
  OnnxModel model = read_onnx(host_file("").value_or(InputFile()), host_file);
  for (Sample& sample : request().samples) {
    for (auto& [name, array] : sample.inputs) {
      if (array.dims != Ints{-1}) continue;
      array.dims = infer_dims(model, name, static_cast<int64_t>(array.bytes->size() / size_of(array.type)));
    }
  }
  if (request().calibrates) options.calibration = std::move(request().samples);
  return convert_to_pieces(std::move(model), options, report);
}

}  // namespace

// Where to write the next operand; null when there is no memory for it.
MOTE_EXPORT(push) uint8_t* mote_push(size_t bytes) {
  try {
    Bytes& operand = request().operands.emplace_back();
    operand.reserve(std::max<size_t>(bytes, 1));
    operand.resize(bytes);
    return operand.data();
  } catch (const std::exception&) {
    return nullptr;
  }
}

// Pops the sizes and the input's name.
MOTE_EXPORT(fix_shape) void mote_fix_shape() {
  Ints dims = pop_ints();
  request().options.shapes[pop_text()] = std::move(dims);
}

// Pops the size and the dimension's name.
MOTE_EXPORT(fix_dim) void mote_fix_dim() {
  const int64_t size = pop_ints().front();
  request().options.dims[pop_text()] = size;
}

// Pops the input's name and the output's.
MOTE_EXPORT(pair_state) void mote_pair_state() {
  std::string input = pop_text();
  request().options.state[pop_text()] = std::move(input);
}

MOTE_EXPORT(find_state) void mote_find_state(AutoState how) { request().options.auto_state = how; }

// Pops the node's name.
MOTE_EXPORT(keep_float) void mote_keep_float() { request().options.keep_float.insert(pop_text()); }

MOTE_EXPORT(rank_layers) void mote_rank_layers() { request().options.rank_layers = true; }

// Pops the axis and the hop, and the input's name.
MOTE_EXPORT(stream) void mote_stream() {
  const Ints numbers = pop_ints();
  request().options.streams[pop_text()] = {numbers[0], numbers[1]};
}

MOTE_EXPORT(limit_arena) void mote_limit_arena(double bytes) {
  request().options.max_arena = static_cast<uint64_t>(bytes);
}

// Pops the elements, the shape and the input's name.
MOTE_EXPORT(fix_value) void mote_fix_value(Type type) {
  Array array = pop_array(type);
  request().options.values[pop_text()] = std::move(array);
}

// Pops the tensor's name.
MOTE_EXPORT(keep_output) void mote_keep_output() { request().options.outputs.push_back(pop_text()); }

// Pops the output's name.
MOTE_EXPORT(keep_last) void mote_keep_last(int32_t axis) { request().options.last[pop_text()] = axis; }

MOTE_EXPORT(calibrate) void mote_calibrate() { request().calibrates = true; }

MOTE_EXPORT(add_sample) void mote_add_sample() {
  request().samples.push_back({.label = text_of("sample ", request().samples.size())});
}

// Pops the elements, the shape ([-1] for a bare array) and the input's name.
MOTE_EXPORT(add_sample_input) void mote_add_sample_input(Type type) {
  Array array = pop_array(type);
  request().samples.back().inputs[pop_text()] = std::move(array);
}

// Ends by calling `fail`, or `succeed` and then `write` for each piece of the file. A negative `max_error` is none.
MOTE_EXPORT(convert) void mote_convert(WeightFormat weights, bool int8_io, double max_error) {
  Options& options = request().options;
  options.weights = weights;
  options.int8_io = int8_io;
  if (max_error >= 0) options.max_error = max_error;
  try {
    Report report;
    const Pieces file = convert_request(report);
    for (const auto& [name, error] : report.outputs) host_output_error(name.c_str(), error);
    for (const auto& [name, error] : report.layers) host_layer_error(name.c_str(), error);
    for (const auto& [name, reason] : report.kept) host_kept(name.c_str(), reason.c_str());
    for (const std::string& note : report.notes) host_note(note.c_str());
    host_succeed(static_cast<double>(file_size(file)));
    for (const auto& piece : file) host_write(piece->data(), piece->size());
  } catch (const Error& error) {
    host_fail(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    host_fail(ErrorCode::kLimitExceeded, "the converter ran out of memory; the native mote command has no 4 GB limit");
  } catch (const std::exception& error) {
    host_fail(ErrorCode::kInvalidModel, error.what());
  }
}

}  // namespace mote::convert
