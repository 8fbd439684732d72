#include "cli/model.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "cli/board.h"
#include "cli/data/inputs.h"
#include "cli/data/samples.h"
#include "cli/report.h"
#include "cli/text.h"
#include "converter/onnx/identify.h"
#include "firmware/host/files.h"

#ifndef __EMSCRIPTEN__
#include "native/owned_threads.h"
#endif

namespace mote::cli {
namespace {

using convert::Bytes;
using convert::WeightFormat;

// Names may hold any character, so the last separator is the one that divides.
std::pair<std::string, std::string> split_setting(const std::string& text, const char* option, const char* example,
                                                  char separator = '=') {
  const size_t equals = text.rfind(separator);
  if (equals == std::string::npos) wrong_usage(option, " takes a setting such as ", example, ", not \"", text, "\"");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// Takes 1,3,96,96 and 1x3x96x96, and the brackets and spaces that come with a pasted shape.
convert::Ints parse_shape(std::string text) {
  std::erase_if(text, [](char c) { return std::string_view(" []()").find(c) != std::string_view::npos; });
  convert::Ints dims;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(",x", begin), text.size());
    dims.push_back(parse_integer(text.substr(begin, end - begin), "each dimension of --shape", -1, INT32_MAX));
  }
  return dims;
}

// Takes true, false, a number, numbers with commas between them, or a file.
convert::Array parse_value(const std::string& name, const std::string& given) {
  std::string text = lower_case(given);
  if (text == "true" || text == "false") return convert::Array::of<int64_t>({}, {text == "true" ? 1 : 0});
  const bool is_list = text.find_first_of(",[") != std::string::npos;
  std::erase_if(text, [](char c) { return c == ' ' || c == '[' || c == ']'; });
  convert::Ints integers;
  std::vector<double> reals;
  for (size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find(',', begin), text.size());
    char* stop = nullptr;
    reals.push_back(std::strtod(&text[begin], &stop));
    if (begin == end || stop != &text[end]) {
      if (!is_file(given))
        wrong_usage("--value takes numbers, true, false or a file, and there is no file \"", given, "\"");
      return read_array(given, name);
    }
    int64_t integer = 0;
    const auto [rest, status] = std::from_chars(&text[begin], stop, integer);
    if (status == std::errc() && rest == stop) integers.push_back(integer);
  }
  const convert::Ints dims = is_list ? convert::Ints{std::ssize(reals)} : convert::Ints{};
  return integers.size() == reals.size() ? convert::Array::of(dims, integers) : convert::Array::of(dims, reals);
}

WeightFormat parse_weights(const std::string& name) {
  if (name == "f16") return WeightFormat::kFloat16;
  if (name == "bf16") return WeightFormat::kBFloat16;
  if (name == "int8") return WeightFormat::kInt8;
  if (name == "int4") return WeightFormat::kInt4;
  wrong_usage("--weights must be f16, bf16, int8 or int4, not \"", name, "\"");
}

double parse_max_error(const std::string& text) {
  char* end = nullptr;
  const double error = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(error > 0 && error < 1)) {
    wrong_usage("--max-error must be a fraction between 0 and 1, such as 0.05, not \"", text, "\"");
  }
  return error;
}

std::string checked_pass(const std::string& name) {
  const std::vector<std::string> names = convert::pass_names();
  if (name != "all" && std::find(names.begin(), names.end(), name) == names.end()) {
    wrong_usage("there is no pass \"", name, "\". Give \"all\", or one of: ", joined(names));
  }
  return name;
}

bool is_inside(const std::string& path, const std::string& folder) {
  return path.starts_with(folder.ends_with('/') ? folder : folder + "/");
}

convert::InputFile open_input(const std::string& path) {
  if (is_file(path)) {
    return {size_of_file(path), [path](uint64_t offset, std::span<uint8_t> into) { read_part(path, offset, into); }};
  }
  // A pipe can be read only once.
  const auto bytes = std::make_shared<const Bytes>(read_file(path));
  return {bytes->size(),
          [bytes](uint64_t offset, std::span<uint8_t> into) { convert::file_in_memory(*bytes).read(offset, into); }};
}

// A symbolic link may lead only to the model's folder, or to where the model's own link leads, as in a download cache.
convert::ExternalData files_beside(const std::string& model) {
  return [model](const std::string& name) -> std::optional<convert::InputFile> {
    const std::string path = join_path(folder_of(model), name);
    if (!is_file(path)) return std::nullopt;
    const std::string real = real_path(path);
    if (!is_inside(real, real_path(folder_of(model))) && !is_inside(real, folder_of(real_path(model)))) {
      convert::invalid("the external file \"", name, "\" is a link to ", real, ", outside the model's folder");
    }
    return open_input(path);
  };
}

convert::OnnxModel parse_onnx(const std::string& path, const convert::InputFile& file) {
  return about(path, [&] { return convert::read_onnx(file, files_beside(path)); });
}

void lend_threads([[maybe_unused]] mote_options& options, uint32_t count) {
#ifdef __EMSCRIPTEN__
  if (count > 1) wrong_usage("--threads needs the native mote command");
#else
  // A command runs one model at a time, so they share a pool.
  static const native::Threads pool({}, count);
  options.threads = pool.options.threads;
  options.parallel_for = pool.options.parallel_for;
  options.pool = pool.options.pool;
#endif
}

}  // namespace

OptionList conversion_option_list() {
  return {
      {"--shape", "NAME=1,3,96,96", "fix an input's shape; -1 leaves a size open", true},
      {"--dim", "NAME=N", "fix a named dynamic dimension", true},
      {"--state", "OUTPUT=INPUT|auto",
       "make an output that input's value in the next run; auto pairs present* with past*", true},
      {"--stream", "INPUT:AXIS=HOP", "take HOP new entries a run, and give the result on the latest window", true},
      {"--value", "NAME=N|FILE.npy", "make an input a constant, so that branches on it fold away", true},
      {"--output", "NAME", "keep only these outputs, which may be inner tensors; use it beside -o", true},
      {"--last", "OUTPUT:AXIS", "compute only the last index on that axis of that output", true},
      {"--weights", "f16|bf16|int8|int4", "store weights in a smaller type"},
      {"--calibrate", "DIR", "quantise to int8, with ranges from the samples in DIR"},
      {"--io", "float|int8", "the type of a calibrated model's inputs and outputs"},
      {"--max-error", "FRACTION", "keep layers in float until the outputs' relative error is below this"},
      {"--keep-float", "NODE", "leave a node out of quantisation", true},
      {"--max-arena", "BYTES", "run layers in bands of rows until the arena is no larger"},
      {"--strip-names", nullptr, "leave node names out of the file, and so out of messages"},
      {"--disable-pass", "NAME|all", "switch an optimisation off, to find a faulty one", true},
      {"--dump-passes", "DIR", "write the graph as text after each pass"},
  };
}

OptionList runtime_option_list() {
  return {
      {"--deterministic", nullptr, "use only algorithms that give the same bits on every target"},
      {"--threads", "N", "share a run among this many threads; for the native command"},
      {"--seed", "N", "the seed for random operators"},
      {"--max-memory", "BYTES", "refuse to use a larger arena"},
      {"--max-loop-iterations", "N", "the limit for all the loops of one run"},
  };
}

convert::Options conversion_options(const Arguments& arguments) {
  convert::Options options;
  for (const std::string& setting : arguments.values("--shape")) {
    const auto [name, shape] = split_setting(setting, "--shape", "x=1,3,96,96");
    if (!options.shapes.emplace(name, parse_shape(shape)).second) wrong_usage("--shape names \"", name, "\" twice");
  }
  for (const std::string& setting : arguments.values("--dim")) {
    const auto [name, size] = split_setting(setting, "--dim", "batch=1");
    if (!options.dims.emplace(name, parse_integer(size, "the size in --dim", 0, INT32_MAX)).second) {
      wrong_usage("--dim names \"", name, "\" twice");
    }
  }
  for (const std::string& setting : arguments.values("--state")) {
    if (setting == "auto") {
      options.auto_state = convert::AutoState::kRequired;
    } else if (!options.state.insert(split_setting(setting, "--state", "stateN=state, or auto")).second) {
      wrong_usage("--state names the output of \"", setting, "\" twice");
    }
  }
  for (const std::string& setting : arguments.values("--stream")) {
    const auto [place, hop] = split_setting(setting, "--stream", "audio:1=320");
    const size_t colon = place.rfind(':');
    if (colon == std::string::npos) wrong_usage("--stream takes a setting such as audio:1=320, not \"", setting, "\"");
    const convert::Options::Stream stream = {
        parse_integer(place.substr(colon + 1), "the axis in --stream", -MOTE_MAX_RANK, MOTE_MAX_RANK - 1),
        parse_integer(hop, "the hop in --stream", 1, INT32_MAX)};
    if (!options.streams.emplace(place.substr(0, colon), stream).second)
      wrong_usage("--stream names \"", place.substr(0, colon), "\" twice");
  }
  for (const std::string& setting : arguments.values("--value")) {
    const auto [name, value] = split_setting(setting, "--value", "sr=16000 or mask=mask.npy");
    if (!options.values.emplace(name, parse_value(name, value)).second)
      wrong_usage("--value names \"", name, "\" twice");
  }
  options.outputs = arguments.values("--output");
  for (const std::string& setting : arguments.values("--last")) {
    const auto [name, axis] = split_setting(setting, "--last", "logits:1", ':');
    if (!options.last.emplace(name, parse_integer(axis, "the axis in --last", -MOTE_MAX_RANK, MOTE_MAX_RANK - 1))
             .second) {
      wrong_usage("--last names \"", name, "\" twice");
    }
  }
  if (const auto weights = arguments.value("--weights")) options.weights = parse_weights(*weights);
  if (const auto io = arguments.value("--io")) {
    if (io != "float" && io != "int8") wrong_usage("--io must be float or int8, not \"", *io, "\"");
    options.int8_io = io == "int8";
  }
  if (const auto error = arguments.value("--max-error")) options.max_error = parse_max_error(*error);
  for (const std::string& name : arguments.values("--keep-float")) options.keep_float.insert(name);
  options.for_microcontroller = chosen_processor(arguments).has_value() || arguments.has("--port");
  options.max_arena = arguments.integer("--max-arena", 1, INT64_MAX);
  if (const auto board = chosen_board(arguments)) options.wanted_arena = room_for_arena(*board);
  options.strip_names = arguments.has("--strip-names");
  for (const std::string& name : arguments.values("--disable-pass")) options.disabled_passes.insert(checked_pass(name));
  if (const auto folder = arguments.value("--dump-passes")) {
    options.on_pass = [folder = *folder, number = 0](const std::string& pass, const std::string& graph) mutable {
      make_folder(folder);
      write_file(join_path(folder, text_of(number < 10 ? "0" : "", number, "-", pass, ".txt")), graph);
      ++number;
    };
  }
  return options;
}

convert::OnnxModel read_onnx_file(const std::string& path) { return parse_onnx(path, open_input(path)); }

convert::Conversion convert_model(convert::OnnxModel model, const Arguments& arguments, convert::Options options) {
  if (const auto folder = arguments.value("--calibrate")) options.calibration = read_samples(*folder, model, options);
  ProgressBar bar;
  options.on_progress = [&](const std::string& stage, size_t done, size_t total) { bar.show(stage, done, total); };
  convert::Conversion conversion = convert::convert(std::move(model), options);
  for (const std::string& note : conversion.report.notes) print_note(note);
  return conversion;
}

Bytes load_model(const std::string& path, const Arguments& arguments) {
  return load_model(path, arguments, conversion_options(arguments));
}

Bytes load_model(const std::string& path, const Arguments& arguments, convert::Options options) {
  const convert::InputFile file = open_input(path);
  if (convert::is_mote_file(file.part(0, convert::kIdentifyingBytes))) {
    for (const Option& option : conversion_option_list()) {
      // --shape and --dim also choose the shapes at which a converted model is measured.
      const std::string name = option.name;
      if (name != "--shape" && name != "--dim" && arguments.has(name)) {
        wrong_usage(name, " is for an ONNX file, and ", path, " is converted already");
      }
    }
    if (file.size > Bytes().max_size()) fail(path, " is too large for this build: use the native mote command");
    return file.part(0, file.size);
  }
  convert::OnnxModel model = parse_onnx(path, file);
  convert::Conversion conversion =
      about(path, [&] { return convert_model(std::move(model), arguments, std::move(options)); });
  note_errors(conversion.report);
  return std::move(conversion.file);
}

std::unique_ptr<convert::Session> open_session(Bytes file, const Arguments& arguments) {
  mote_options options = {.size = sizeof(mote_options), .deterministic = arguments.has("--deterministic")};
  options.frugal = uses_board(arguments);
  options.seed = static_cast<uint32_t>(arguments.integer("--seed", 0, UINT32_MAX).value_or(0));
  options.max_loop_iterations =
      static_cast<uint32_t>(arguments.integer("--max-loop-iterations", 1, UINT32_MAX).value_or(0));
  lend_threads(options, static_cast<uint32_t>(arguments.integer("--threads", 1, UINT32_MAX).value_or(1)));
  // A corrupt file must not be able to take all of a machine's memory, so the default is what WebAssembly can address.
  const uint64_t max_memory = arguments.integer("--max-memory", 1, INT64_MAX).value_or(UINT32_MAX);
  return std::make_unique<convert::Session>(std::move(file), &options,
                                            static_cast<size_t>(std::min<uint64_t>(max_memory, SIZE_MAX)));
}

std::unique_ptr<convert::Session> open_model(const std::string& path, const Arguments& arguments) {
  Bytes file = load_model(path, arguments);
  return about(path, [&] { return open_session(std::move(file), arguments); });
}

}  // namespace mote::cli
