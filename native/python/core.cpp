// mote_onnx._core: the converter and the runtime, on plain values. The package beside it speaks NumPy.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "converter/convert.h"
#include "converter/data/fit.h"
#include "converter/data/messages.h"
#include "converter/data/ports.h"
#include "native/owned_threads.h"

namespace nb = nanobind;

namespace mote::convert {
namespace {

using Buffer = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using FindFile = std::function<std::optional<Buffer>(const std::string& path)>;

std::span<const uint8_t> bytes_in(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }

Array fitted(const Array& given, const Destination& port, bool whole_numbers_as_floats) {
  std::set<std::string> notes;
  return fit_type(given, port, whole_numbers_as_floats, notes);
}

std::pair<nb::bytes, Report> convert_file(const Buffer& file, const FindFile& find_file, Options options) {
  Conversion conversion;
  {
    const nb::gil_scoped_release others_may_run;
    std::vector<Buffer> open;
    OnnxModel model = read_onnx(file_in_memory(bytes_in(file)), [&](const std::string& path) {
      const std::optional<Buffer> found = find_file(path);
      return found ? std::optional(file_in_memory(bytes_in(open.emplace_back(*found)))) : std::nullopt;
    });
    for (const DataPort& port : input_ports(model)) {
      for (size_t index = 0; options.calibration && index < options.calibration->size(); ++index) {
        Sample& sample = (*options.calibration)[index];
        // With one input, a sample need not name it.
        if (auto bare = sample.inputs.extract("")) sample.inputs[port.name] = bare.mapped();
        const auto given = sample.inputs.find(port.name);
        if (given == sample.inputs.end()) continue;
        given->second =
            about(sample.label, [&] { return fitted(given->second, {port.name, port.type.element}, false); });
      }
    }
    conversion = convert(std::move(model), options);
  }
  return {nb::bytes(conversion.file.data(), conversion.file.size()), std::move(conversion.report)};
}

class Model {
 public:
  Model(const Buffer& file, uint32_t threads, bool deterministic, uint32_t max_loop_iterations, uint32_t seed,
        size_t max_memory)
      : threads_({sizeof(mote_options), deterministic, false, max_loop_iterations, seed}, threads),
        session_(Bytes(file.data(), file.data() + file.size()), &threads_.options, max_memory),
        inputs(input_ports(session_.model())),
        outputs(output_ports(session_.model())) {}

  // An input with no value is state, or an optional one that is absent.
  std::vector<OnnxValue> run(const std::vector<std::optional<OnnxValue>>& values, const std::vector<uint32_t>& wanted) {
    try {
      for (uint32_t index = 0; index < inputs.size(); ++index) {
        session_.set_input(index, to_parts(values[index].value_or(OnnxValue{Container::kOptional}), inputs[index]));
      }
      while (!advance_a_while()) {
        const nb::gil_scoped_acquire for_signals;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      }
    } catch (...) {
      mote_cancel(session_.model());
      throw;
    }
    std::vector<OnnxValue> results;
    results.reserve(wanted.size());
    for (const uint32_t index : wanted) results.push_back(from_parts(session_.output(index), outputs[index]));
    return results;
  }

  void keep_state(uint32_t output, uint32_t input) {
    mote_error error = {};
    while (session_.must_repeat(mote_keep_state(session_.model(), output, input, &error), error)) continue;
    inputs[input].is_state = true;
  }

  std::vector<std::pair<uint32_t, uint32_t>> stored_state() const {
    std::vector<std::pair<uint32_t, uint32_t>> pairs;
    for (uint32_t output = 0, input = 0; mote_stored_state(session_.model(), pairs.size(), &output, &input);) {
      pairs.emplace_back(output, input);
    }
    return pairs;
  }

  std::map<std::string, std::string> metadata() const {
    std::map<std::string, std::string> entries;
    const char *key = nullptr, *value = nullptr;
    for (uint32_t index = 0; mote_metadata(session_.model(), index, &key, &value); ++index) entries[key] = value;
    return entries;
  }

  void reset() { mote_reset(session_.model()); }
  uint32_t threads() const { return threads_.options.threads; }

 private:
  // Stops now and then, so that Ctrl-C is heard.
  bool advance_a_while() {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    while (!session_.advance(8)) {
      if (std::chrono::steady_clock::now() > end) return false;
    }
    return true;
  }

  native::Threads threads_;
  Session session_;

 public:
  std::vector<DataPort> inputs;
  std::vector<DataPort> outputs;
};

void define_values(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_static("of_bytes",
                  [](uint8_t type, Ints dims, const Buffer& bytes) {
                    return Array::of_bytes(Type{type}, std::move(dims), {bytes.data(), bytes.data() + bytes.size()});
                  })
      .def_static("of_strings",
                  [](Ints dims, std::vector<std::string> strings) {
                    return Array{.type = Type::kString, .dims = std::move(dims), .strings = std::move(strings)};
                  })
      .def_prop_ro("type", [](const Array& array) { return static_cast<uint8_t>(array.type); })
      .def_ro("dims", &Array::dims)
      .def("strings",
           [](const Array& array) {
             nb::list strings;
             for (const std::string& text : array.strings) strings.append(nb::bytes(text.data(), text.size()));
             return strings;
           })
      .def("bytes", [](const Array& array) { return nb::bytearray(array.bytes->data(), array.bytes->size()); })
      .def("fitted", [](const Array& array, std::string name, uint8_t type, float scale, int32_t zero_point) {
        return fitted(array, {std::move(name), Type{type}, scale, zero_point}, true);
      });
  nb::enum_<Container>(module, "Container")
      .value("sequence", Container::kSequence)
      .value("optional", Container::kOptional)
      .value("map", Container::kMap);
  nb::class_<OnnxValue>(module, "Value")
      .def(nb::init<>())
      .def_rw("container", &OnnxValue::container)
      .def_rw("tensor", &OnnxValue::tensor)
      .def_rw("items", &OnnxValue::items);
}

void define_conversion(nb::module_& module) {
  nb::class_<Sample>(module, "Sample").def(nb::init<std::string, std::map<std::string, Array>>());
  nb::enum_<WeightFormat>(module, "Weights")
      .value("f16", WeightFormat::kFloat16)
      .value("bf16", WeightFormat::kBFloat16)
      .value("int8", WeightFormat::kInt8)
      .value("int4", WeightFormat::kInt4);
  nb::class_<Options::Stream>(module, "Stream").def(nb::init<int64_t, int64_t>(), nb::arg("axis"), nb::arg("hop"));
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("shapes", &Options::shapes)
      .def_rw("dims", &Options::dims)
      .def_rw("state", &Options::state)
      .def("find_state", [](Options& options) { options.auto_state = AutoState::kRequired; })
      .def_rw("streams", &Options::streams)
      .def_rw("values", &Options::values)
      .def_rw("outputs", &Options::outputs)
      .def_rw("last", &Options::last)
      .def_rw("weights", &Options::weights)
      .def_rw("calibration", &Options::calibration)
      .def_rw("int8_io", &Options::int8_io)
      .def_rw("max_error", &Options::max_error)
      .def_rw("max_arena", &Options::max_arena)
      .def_rw("keep_float", &Options::keep_float)
      .def_rw("rank_layers", &Options::rank_layers)
      .def_rw("on_progress", &Options::on_progress);
  nb::class_<Report::Figure>(module, "Figure")
      .def_ro("name", &Report::Figure::name)
      .def_ro("error", &Report::Figure::error);
  nb::class_<Report::Kept>(module, "Kept").def_ro("name", &Report::Kept::name).def_ro("reason", &Report::Kept::reason);
  nb::class_<Report>(module, "Report")
      .def_ro("outputs", &Report::outputs)
      .def_ro("layers", &Report::layers)
      .def_ro("kept", &Report::kept)
      .def_ro("notes", &Report::notes);
  module.def("convert", convert_file);
}

void define_model(nb::module_& module) {
  nb::class_<DataPort>(module, "Port")
      .def_ro("name", &DataPort::name)
      .def_ro("scale", &DataPort::scale)
      .def_ro("zero_point", &DataPort::zero_point)
      .def_ro("is_state", &DataPort::is_state)
      .def_prop_ro("type", [](const DataPort& port) { return static_cast<uint8_t>(port.type.element); })
      .def_prop_ro("key_type", [](const DataPort& port) { return static_cast<uint8_t>(port.type.key); })
      .def_prop_ro("containers", [](const DataPort& port) { return port.type.containers; })
      .def_prop_ro("dims", [](const DataPort& port) {
        std::optional<std::vector<std::pair<int64_t, std::string>>> dims;
        if (port.type.shape) dims.emplace();
        for (const auto& [size, name] : port.type.shape.value_or(std::vector<OnnxDim>()))
          dims->emplace_back(size, name);
        return dims;
      });
  nb::class_<Model>(module, "Model")
      .def(nb::init<const Buffer&, uint32_t, bool, uint32_t, uint32_t, size_t>())
      .def_ro("inputs", &Model::inputs)
      .def_ro("outputs", &Model::outputs)
      .def("run", &Model::run, nb::call_guard<nb::gil_scoped_release>())
      .def("keep_state", &Model::keep_state)
      .def("stored_state", &Model::stored_state)
      .def("metadata", &Model::metadata)
      .def("reset", &Model::reset)
      .def("threads", &Model::threads);
}

const char* code_of(const Error& error) {
  const auto* failure = dynamic_cast<const RuntimeFailure*>(&error);
  if (failure != nullptr && failure->status == MOTE_NEWER_FORMAT) return "NEWER_FORMAT";
  if (failure != nullptr && failure->status == MOTE_MISSING_KERNEL) return "MISSING_KERNEL";
  // By ErrorCode.
  constexpr const char* kCodes[] = {"INVALID_MODEL", "UNSUPPORTED",    "INVALID_OPTION",
                                    "INVALID_INPUT", "LIMIT_EXCEEDED", "RUN_FAILED"};
  return kCodes[static_cast<size_t>(error.code())];
}

void raise_as_mote_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("mote_onnx._errors").attr("MoteError");
    // A message may quote a damaged file.
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "replace");
    PyErr_SetObject(type.ptr(), type(code_of(error), message).ptr());
  }
}

}  // namespace
}  // namespace mote::convert

NB_MODULE(_core, module) {
  nb::register_exception_translator(mote::convert::raise_as_mote_error);
  mote::convert::define_values(module);
  mote::convert::define_conversion(module);
  mote::convert::define_model(module);
  module.def("type_name", [](uint8_t type) { return mote_type_name(static_cast<mote_type>(type)); });
}
