#include "converter/quantize/samples.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/core/model.h"

namespace mote::convert {
namespace {

template <class... Pieces>
[[noreturn]] void refuse(const Sample& sample, const Pieces&... pieces) {
  throw Error(ErrorCode::kInvalidInput, text_of(sample.label, ": ", pieces...));
}

Array quantized_for(const mote_port& port, const Array& reals) {
  std::vector<int8_t> stored;
  for (const float real : reals.view<float>()) {
    const float level = std::nearbyint(real / port.scale) + static_cast<float>(port.zero_point);
    stored.push_back(static_cast<int8_t>(std::clamp(level, -128.0F, 127.0F)));
  }
  return Array::of(reals.dims, stored);
}

Array dequantized_from(const mote_port& port, const Array& stored) {
  std::vector<float> reals;
  for (const int64_t level : stored.to_ints())
    reals.push_back(static_cast<float>(level - port.zero_point) * port.scale);
  return Array::of(stored.dims, reals);
}

Session::Parts parts_for(const mote_port& port, const Sample& sample) {
  const auto found = sample.inputs.find(port.name);
  if (found == sample.inputs.end()) refuse(sample, "there is no value for the input \"", port.name, "\"");
  if (port.container_count > 0) refuse(sample, "the input \"", port.name, "\" is not a tensor, and samples must be");
  const Array& array = found->second;
  const auto type = static_cast<Type>(port.type);
  if (port.scale != 0 && type == Type::kInt8 && array.type == Type::kFloat32) return {quantized_for(port, array)};
  if (array.type != type) refuse(sample, "the input \"", port.name, "\" must be ", type, ", not ", array.type);
  return type == Type::kString ? string_parts(array) : Session::Parts{array};
}

// The sums of squares behind one relative error.
struct Energy {
  void add(const Array& expected, const Array& found) {
    if (expected.dims != found.dims) {
      error = std::numeric_limits<double>::infinity();
      return;
    }
    const std::vector<double> wanted = expected.to_reals();
    const std::vector<double> got = found.to_reals();
    for (size_t index = 0; index < wanted.size(); ++index) {
      if (std::isfinite(wanted[index])) signal += wanted[index] * wanted[index];
      if (wanted[index] == got[index] || (std::isnan(wanted[index]) && std::isnan(got[index]))) continue;
      const double difference = got[index] - wanted[index];
      error += std::isnan(difference) ? std::numeric_limits<double>::infinity() : difference * difference;
    }
  }
  double relative() const { return error == 0 ? 0 : std::sqrt(error / signal); }

  double signal = 0;
  double error = 0;
};

}  // namespace

std::vector<Array> run_sample(Session& session, const Sample& sample) {
  mote_port port;
  std::vector<Session::Parts> inputs;
  std::set<std::string> names;
  for (uint32_t index = 0; mote_input_port(session.model(), index, &port); ++index) {
    inputs.push_back(parts_for(port, sample));
    names.insert(port.name);
  }
  for (const auto& [name, array] : sample.inputs) {
    if (!names.contains(name)) refuse(sample, "the model has no input \"", name, "\"");
  }

  std::vector<Session::Parts> results;
  try {
    results = session.run(inputs);
  } catch (const Error& error) {
    refuse(sample, error.what());
  }
  std::vector<Array> outputs;
  for (uint32_t index = 0; mote_output_port(session.model(), index, &port); ++index) {
    if (port.part_count != 1) {
      outputs.push_back(Array::of<float>({0}, {}));
    } else {
      outputs.push_back(port.scale != 0 ? dequantized_from(port, results[index][0]) : results[index][0]);
    }
  }
  return outputs;
}

void check_samples(const std::vector<Sample>& samples) {
  if (samples.empty()) throw Error(ErrorCode::kInvalidInput, "calibration needs samples, and there are none");
  for (const Sample& sample : samples) {
    for (const auto& [name, array] : sample.inputs) {
      if (!is_float(array.type)) continue;
      const std::vector<double> values = array.to_reals();
      const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
      if (bad == values.end()) continue;
      refuse(sample, "element ", bad - values.begin(), " of \"", name, "\" is ", std::isnan(*bad) ? "NaN" : "infinite",
             ", and samples must be finite");
    }
  }
}

Yardstick::Yardstick(Bytes reference, const std::vector<Sample>& samples, const Options& options)
    : samples_(samples), options_(options) {
  Session session(std::move(reference));
  mote_port port;
  for (uint32_t index = 0; mote_output_port(session.model(), index, &port); ++index) {
    if (port.part_count == 1 && is_float(static_cast<Type>(port.type))) float_outputs_.emplace_back(index, port.name);
  }
  for (const Sample& sample : samples) {
    expected_.push_back(run_sample(session, sample));
    show_progress(options, "running the float model", expected_.size(), samples.size());
  }
  for (const StepState& step : std::span(session.model()->steps, session.model()->step_count)) {
    multiply_adds_ += static_cast<double>(step.needs.multiply_adds);
  }
}

std::vector<Report::Figure> Yardstick::errors(Bytes model, size_t count, const char* stage) const {
  Session session(std::move(model));
  std::vector<Energy> energies(float_outputs_.size());
  for (size_t done = 0; done < count; ++done) {
    const auto sample = static_cast<size_t>(uint64_t{done} * samples_.size() / count);
    const std::vector<Array> outputs = run_sample(session, samples_[sample]);
    for (size_t entry = 0; entry < energies.size(); ++entry) {
      const size_t output = float_outputs_[entry].first;
      energies[entry].add(expected_[sample][output], outputs[output]);
    }
    show_progress(options_, stage, done + 1, count);
  }
  std::vector<Report::Figure> figures;
  for (size_t entry = 0; entry < energies.size(); ++entry) {
    figures.push_back({float_outputs_[entry].second, energies[entry].relative()});
  }
  return figures;
}

double worst_of(const std::vector<Report::Figure>& figures) {
  double worst = 0;
  for (const Report::Figure& figure : figures) worst = std::max(worst, figure.error);
  return worst;
}

}  // namespace mote::convert
